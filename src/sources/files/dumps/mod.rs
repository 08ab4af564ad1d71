//! Recognises the folders that `kubectl cluster-info dump`, OpenShift's must-gather and troubleshoot.sh write.
//!
//! Each is known by what only that tool writes. A file of objects is read wherever in the folder it is.

pub(super) mod support_bundle;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::model::k8s::resources::{ListFailure, ListFailureCause};
use crate::sources::files;

/// What `cluster-info dump` never saves, among the resources that decide a fate.
const LEFT_OUT_OF_DUMPS: [(&str, &str); 8] = [
    ("namespaces", ""),
    ("persistentvolumes", ""),
    ("poddisruptionbudgets", "policy"),
    ("statefulsets", "apps"),
    ("jobs", "batch"),
    ("cronjobs", "batch"),
    ("mutatingwebhookconfigurations", "admissionregistration.k8s.io"),
    ("validatingwebhookconfigurations", "admissionregistration.k8s.io"),
];

const MUST_GATHER_FOLDERS: [&str; 2] = ["cluster-scoped-resources", "namespaces"];
/// How much of a file's start and end is searched for a sign of what it holds.
const GLIMPSE: u64 = 64 << 10;

/// A folder that a diagnostic tool wrote from a cluster.
pub(super) struct ClusterDump {
    tool: DumpTool,
    folder: PathBuf,
}

/// The tool that wrote a dump.
#[derive(Clone, Copy)]
enum DumpTool {
    ClusterInfo,
    MustGather,
    SupportBundle,
}

/// What becomes of a file in a dump that is named as YAML or JSON.
pub(super) enum DumpFileUse {
    Objects,
    /// The tool's own record of something that decides no fate, such as events.
    LeftOut,
    /// It holds no objects, and is listed as not checked.
    Other,
}

impl ClusterDump {
    pub(super) fn at(folder: &Path) -> Option<Self> {
        let tool = if is_must_gather(folder) {
            DumpTool::MustGather
        } else if support_bundle::is_at(folder) {
            DumpTool::SupportBundle
        } else if is_cluster_info(folder) {
            DumpTool::ClusterInfo
        } else {
            return None;
        };
        Some(Self { tool, folder: folder.into() })
    }

    pub(super) fn has(&self, file: &Path) -> bool {
        file.starts_with(&self.folder)
    }

    pub(super) fn use_of(&self, file: &Path) -> DumpFileUse {
        let inside = file.strip_prefix(&self.folder).unwrap_or(file);
        let is_events = file.file_stem().is_some_and(|stem| stem == "events") && mentions(file, "involvedObject");
        let known = match self.tool {
            _ if is_events => Some(DumpFileUse::LeftOut),
            DumpTool::ClusterInfo => Some(DumpFileUse::Objects),
            DumpTool::MustGather => {
                let is_resource = MUST_GATHER_FOLDERS.iter().any(|name| inside.starts_with(name))
                    && inside.extension().is_some_and(|extension| extension == "yaml");
                if is_resource { Some(DumpFileUse::Objects) } else { None }
            }
            DumpTool::SupportBundle => support_bundle::use_of(&self.folder, inside),
        };
        known.unwrap_or_else(|| if mentions(file, "apiVersion") { DumpFileUse::Objects } else { DumpFileUse::Other })
    }

    pub(super) fn unlisted(&self) -> Result<Vec<ListFailure>, Error> {
        let not_saved = |(resource, group): (&str, &str)| ListFailure {
            resource: resource.into(),
            group: group.into(),
            cause: ListFailureCause::NotSaved,
        };
        match self.tool {
            DumpTool::ClusterInfo => Ok(LEFT_OUT_OF_DUMPS.map(not_saved).into()),
            DumpTool::MustGather => Ok(Vec::new()),
            DumpTool::SupportBundle => support_bundle::unlisted(&self.folder),
        }
    }

    pub(super) fn left_out(&self) -> &'static str {
        match self.tool {
            DumpTool::ClusterInfo => "logs, events, and namespaces that cluster-info dump was not asked for",
            DumpTool::MustGather => "logs, events, and namespaces that must-gather does not collect",
            DumpTool::SupportBundle => {
                "logs, events, admission policies, and namespaces that the support bundle did not collect"
            }
        }
    }
}

/// Whether must-gather wrote a folder. `oc adm inspect` leaves a timestamp and a page of events,
/// and saves each namespace's pods as the server lists them.
fn is_must_gather(folder: &Path) -> bool {
    let has_marks = || ["timestamp", "event-filter.html"].iter().all(|name| folder.join(name).is_file());
    let has_pod_list = |namespace: PathBuf| mentions(&namespace.join("core/pods.yaml"), "PodList");
    MUST_GATHER_FOLDERS.iter().any(|name| folder.join(name).is_dir())
        && (has_marks() || entries(&folder.join("namespaces")).any(has_pod_list))
}

/// Whether `cluster-info dump` wrote a folder. It saves the nodes, and each namespace's
/// ReplicationControllers even if there are none, as the server lists them.
fn is_cluster_info(folder: &Path) -> bool {
    let has_list = |folder: &Path, name: &str, kind: &str| {
        ["json", "yaml"].iter().any(|extension| mentions(&folder.join(format!("{name}.{extension}")), kind))
    };
    has_list(folder, "nodes", "NodeList")
        && entries(folder).any(|it| has_list(&it, "replication-controllers", "ReplicationControllerList"))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether a word is near the start or the end of a file. YAML has a List's kind after its items.
fn mentions(file: &Path, word: &str) -> bool {
    let has_word = |reader: &mut dyn Read| {
        let mut text = Vec::new();
        reader.take(GLIMPSE).read_to_end(&mut text).is_ok() && memchr::memmem::find(&text, word.as_bytes()).is_some()
    };
    let at_end = |mut file: File| file.seek(SeekFrom::End(-GLIMPSE.cast_signed())).is_ok() && has_word(&mut file);
    file.is_file()
        && (files::open_file(file).is_ok_and(|mut text| has_word(&mut text)) || File::open(file).is_ok_and(at_end))
}
