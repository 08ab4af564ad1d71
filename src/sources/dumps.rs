//! Recognises the folders that `kubectl cluster-info dump` and OpenShift's must-gather write.

use std::path::{Path, PathBuf};

use crate::model::resources::{Failure, Unlisted};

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

pub(super) enum Dump {
    ClusterInfo,
    MustGather,
}

impl Dump {
    pub(super) fn at(folder: &Path) -> Option<Self> {
        let has = |folder: &Path, name: &str| {
            ["json", "yaml"].iter().any(|extension| folder.join(format!("{name}.{extension}")).is_file())
        };
        let has_a_namespace = || {
            folder.read_dir().into_iter().flatten().flatten().any(|entry| has(&entry.path(), "replication-controllers"))
        };
        if MUST_GATHER_FOLDERS.iter().all(|name| folder.join(name).is_dir()) {
            Some(Self::MustGather)
        } else {
            (has(folder, "nodes") && has_a_namespace()).then_some(Self::ClusterInfo)
        }
    }

    /// Whether a file under `folder` holds objects. The rest are logs, events and other tools' output.
    pub(super) fn holds_objects(&self, folder: &Path, file: &Path) -> bool {
        let is_events = file.file_stem().is_some_and(|stem| stem == "events");
        let is_among = |folders: [PathBuf; 2]| folders.iter().any(|inside| file.starts_with(inside));
        !is_events
            && match self {
                Self::ClusterInfo => true,
                Self::MustGather => {
                    file.extension().is_some_and(|extension| extension == "yaml")
                        && is_among(MUST_GATHER_FOLDERS.map(|name| folder.join(name)))
                }
            }
    }

    pub(super) fn unlisted(&self) -> Vec<Unlisted> {
        let left_out: &[_] = if matches!(self, Self::ClusterInfo) { &LEFT_OUT_OF_DUMPS } else { &[] };
        left_out
            .iter()
            .map(|&(resource, group)| Unlisted {
                resource: resource.into(),
                group: group.into(),
                cause: Failure::NotSaved,
            })
            .collect()
    }

    pub(super) fn left_out(&self) -> &'static str {
        match self {
            Self::ClusterInfo => "logs, events, and namespaces that cluster-info dump was not asked for",
            Self::MustGather => "logs, events, and namespaces that must-gather does not collect",
        }
    }
}
