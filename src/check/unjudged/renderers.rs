//! The resources from which a controller renders other objects, and the signs that the input holds what it rendered.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use super::is_workload;
use super::repositories::GitOpsRepositories;
use crate::json::Value;
use crate::model::embedded;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::release::provider::mark;
use crate::sources::files::InputFiles;

/// The labels and annotations that name a Helm release. Helm writes the first, and charts by
/// convention the others.
const RELEASE_MARKS: [&str; 3] = ["meta.helm.sh/release-name", "app.kubernetes.io/instance", "release"];
const CHART_MARKS: [&str; 2] = ["helm.sh/chart", "chart"];

/// These are given a release's marks by hand, for Helm to adopt them, and stand beside it in a repository.
const ADOPTED_KINDS: [&str; 5] = ["ConfigMap", "Namespace", "PersistentVolumeClaim", "Secret", "ServiceAccount"];

/// The contents of `data/renderers.toml`.
#[derive(Deserialize)]
struct RendererTable {
    renderers: Vec<RendererKind>,
}

/// A kind from which a controller renders other objects, such as a HelmRelease.
/// `data/renderers.toml` describes the fields.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct RendererKind {
    group: String,
    kind: String,
    marks: Vec<String>,
    release: Vec<String>,
    target: Vec<String>,
    sources: Vec<String>,
    changes: Vec<String>,
    pub(super) render: String,
}

static TABLE: LazyLock<RendererTable> = LazyLock::new(|| embedded::table(include_str!("../../../data/renderers.toml")));

pub(super) fn of(key: &ObjectKey) -> Option<&'static RendererKind> {
    TABLE.renderers.iter().find(|it| *it.group == *key.group && *it.kind == *key.kind)
}

/// What the labels and annotations of an input's objects say about where they came from.
pub(super) struct RenderedByMarks<'a> {
    /// The namespaces of the objects that have each mark with each value.
    marks: HashMap<(&'static str, String), BTreeSet<&'a str>>,
    /// The files of workloads that name no namespace.
    unplaced: BTreeSet<&'a str>,
}

impl<'a> RenderedByMarks<'a> {
    pub(super) fn among(objects: &[&'a Arc<Object>]) -> Self {
        let own_marks = TABLE.renderers.iter().flat_map(|it| &it.marks).map(String::as_str);
        let keys = Vec::from_iter(own_marks.chain(RELEASE_MARKS).chain(CHART_MARKS));
        let mut rendered = Self { marks: HashMap::new(), unplaced: BTreeSet::new() };
        for object in objects.iter().filter(|it| !ADOPTED_KINDS.iter().any(|kind| it.key.is(kind))) {
            let metadata = object.field("metadata");
            let is_workload = is_workload(object);
            if is_workload && metadata["namespace"].text().is_empty() {
                rendered.unplaced.extend(object.origin.as_ref().map(|origin| &*origin.file));
            }
            // People give a release's labels to their own objects beside it, too.
            let is_by_helm =
                ["app.kubernetes.io/managed-by", "heritage"].iter().any(|key| mark(&metadata, key) == Some("Helm"));
            for &key in &keys {
                let is_conventional = RELEASE_MARKS[1..].contains(&key) || key == "chart";
                if let Some(value) = mark(&metadata, key).filter(|_| is_workload || is_by_helm || !is_conventional) {
                    // Argo CD's tracking id is `application:group/kind:namespace/name`.
                    let name = value.split(':').next().unwrap_or(value);
                    rendered.marks.entry((key, name.into())).or_default().insert(&object.key.namespace);
                }
            }
        }
        rendered
    }

    /// Whether an object in the `target` namespace has this mark. One in `default` counts too, as
    /// `helm template` leaves objects there unless it is told otherwise.
    fn has(&self, key: &'static str, value: &str, target: Option<&str>) -> bool {
        let Some(namespaces) = self.marks.get(&(key, value.into())) else { return false };
        target.is_none_or(|target| [target, "default", ""].iter().any(|it| namespaces.contains(it)))
    }

    /// Whether an object is labelled as from this chart. The label is the chart's name and version.
    pub(super) fn has_chart(&self, name: &str) -> bool {
        let is_version = |rest: &str| rest.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
        let is_of_it =
            |label: &str| label.strip_prefix(name).and_then(|it| it.strip_prefix('-')).is_some_and(is_version);
        self.marks.keys().any(|(key, label)| CHART_MARKS.contains(key) && is_of_it(label))
    }
}

impl RendererKind {
    /// The namespace that `resource` installs into, if it says.
    pub(super) fn target<'a>(&self, resource: &'a Value) -> Option<&'a str> {
        self.target.iter().find_map(|pointer| resource.pointer(pointer)?.as_str().filter(|it| !it.is_empty()))
    }

    pub(super) fn sources_of<'a>(&self, resource: &'a Value) -> Vec<&'a Value> {
        let described = self.sources.iter().filter_map(|pointer| resource.pointer(pointer));
        described.flat_map(|it| if it.is_array() { it.items() } else { std::slice::from_ref(it) }).collect()
    }

    /// Whether some of the objects bear the marks of what it renders.
    pub(super) fn has_marked(&'static self, resource: &Value, rendered: &RenderedByMarks<'_>) -> bool {
        let name = resource["metadata"]["name"].text();
        let namespace = resource["metadata"]["namespace"].text();
        let target = self.target(resource);
        // Outside its own namespace Argo CD puts that before the name, and Flux does so with the target.
        let own_names = [name.to_owned(), format!("{namespace}_{name}")];
        let mut releases =
            Vec::from_iter(self.release.iter().filter_map(|it| Some(resource.pointer(it)?.as_str()?.to_owned())));
        if !self.release.is_empty() {
            releases.extend([name.to_owned(), format!("{}-{name}", target.unwrap_or_default())]);
        }
        self.marks.iter().any(|key| own_names.iter().any(|name| rendered.has(key, name, target)))
            || RELEASE_MARKS.iter().any(|key| releases.iter().any(|name| rendered.has(key, name, target)))
    }

    /// Whether it applies folders of the input as they are. A kustomization or chart in one is judged by itself.
    pub(super) fn has_plain_sources(
        &self,
        resource: &Value,
        rendered: &RenderedByMarks<'_>,
        files: &InputFiles,
        repositories: &GitOpsRepositories,
    ) -> bool {
        let sources = self.sources_of(resource);
        let moves_workloads = |folder: &Path| {
            let is_inside = |file: &&str| Path::new(file).canonicalize().is_ok_and(|file| file.starts_with(folder));
            self.target(resource).is_some_and(|it| it != "default") && rendered.unplaced.iter().any(is_inside)
        };
        let is_plain = |source: &&Value| {
            let is_set =
                |field: &String| source[field].present().is_some_and(|it| !it.as_array().is_some_and(Vec::is_empty));
            let is_as_read = |folder: &Path| !moves_workloads(folder) && repositories.is_source_of(source, folder);
            !self.changes.iter().any(is_set) && files.folder_at(source["path"].text()).is_some_and(is_as_read)
        };
        !sources.is_empty() && sources.iter().all(is_plain)
    }
}
