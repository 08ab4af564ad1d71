//! Finds kustomizations. They are not applied, and the patches that they name are no objects.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Input, InputFiles};
use crate::json::Value;
use crate::model::k8s::object::FileLocation;

pub(super) const GROUP: &str = "kustomize.config.k8s.io";
const RESOURCES: [&str; 2] = ["resources", "bases"];
/// The fields that leave a kustomization's objects as they are. Every other one changes objects or
/// adds some.
const PASSIVE_FIELDS: [&str; 10] = [
    "apiVersion",
    "kind",
    "metadata",
    "buildMetadata",
    "configurations",
    "crds",
    "generatorOptions",
    "openapi",
    "sortOptions",
    "validators",
];

/// A kustomization or Kustomize component in the input.
pub(crate) struct Kustomization {
    pub(crate) origin: FileLocation,
    content: Value,
}

impl Kustomization {
    /// Recognises one in a document under any file name. It need not state its kind. Flux's
    /// resource of the same name has a `spec`.
    pub(crate) fn of(document: &Value, origin: FileLocation) -> Option<Self> {
        let is_one = match (document["apiVersion"].text(), document["kind"].text()) {
            ("", "") => RESOURCES.iter().any(|list| document[list].texts().any(is_resource)),
            ("", "Kustomization" | "Component") => document.get("spec").is_none(),
            (version, _) => version.starts_with(GROUP),
        };
        if is_one { Some(Self { origin, content: document.clone() }) } else { None }
    }

    /// Whether it is a component, which gives nothing by itself: the kustomization that includes it
    /// is the one to render.
    pub(crate) fn is_component(&self) -> bool {
        self.content["kind"] == "Component"
    }

    /// Why its objects are not those in its files, if they are not.
    pub(crate) fn unrendered(&self, files: &InputFiles) -> Option<String> {
        let is_active = |(field, value): &(&str, &Value)| {
            let is_empty = value.is_null() || *value == "" || value.as_array().is_some_and(Vec::is_empty);
            !RESOURCES.contains(field) && !PASSIVE_FIELDS.contains(field) && !is_empty
        };
        let active = Vec::from_iter(self.content.entries().filter(is_active).map(|(field, _)| field));
        let mut resources = RESOURCES.iter().flat_map(|list| self.content[list].texts());
        if !active.is_empty() {
            Some(format!("it sets {}", active.join(", ")))
        } else if !self.content.is_object() && !self.content.is_null() {
            Some("it cannot be parsed".into())
        } else if resources.any(|resource| !files.has_all_of(&self.path_of(resource))) {
            // A remote one is not quoted, as its address may hold a token.
            Some("it lists resources that are remote, or not in the input".into())
        } else {
            None
        }
    }

    fn path_of(&self, name: &str) -> PathBuf {
        Path::new(&*self.origin.file).with_file_name(name)
    }

    fn patches(&self) -> impl Iterator<Item = PathBuf> {
        let lists = ["patches", "patchesStrategicMerge", "patchesJson6902"];
        let entries = lists.into_iter().flat_map(|list| self.content[list].items());
        let names = entries.filter_map(|entry| entry.as_str().or(entry["path"].as_str()));
        names.filter_map(|name| self.path_of(name).canonicalize().ok())
    }
}

/// Whether a name looks like one of Kustomize's resources. Other tools' files have a list called
/// `resources` too.
fn is_resource(name: &str) -> bool {
    name.starts_with("../") || name.starts_with("github.com/") || super::walk::is_manifest(Path::new(name))
}

pub(super) fn is_named_as_one(file: &Path) -> bool {
    let names = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
    file.file_name().is_some_and(|name| names.iter().any(|it| name == *it))
}

/// Takes the files that are named as kustomizations, and their patches, out of `inputs`.
pub(super) fn take_from(inputs: &mut Vec<Input>) -> Vec<Kustomization> {
    let mut found = Vec::new();
    inputs.retain(|input| {
        let Some(kustomization) = input.path().filter(|path| is_named_as_one(path)).and_then(read) else { return true };
        found.push(kustomization);
        false
    });
    let patches: HashSet<PathBuf> = found.iter().flat_map(Kustomization::patches).collect();
    if !patches.is_empty() {
        let is_patch = |path: &Path| path.canonicalize().is_ok_and(|path| patches.contains(&path));
        inputs.retain(|input| !input.path().is_some_and(is_patch));
    }
    found
}

/// Reads a kustomization file. `None` for one that cannot be opened, which the loader reports, and
/// for Flux's resource.
fn read(file: &Path) -> Option<Kustomization> {
    let text = super::read_text(file).ok()?;
    let mut documents = super::parse_yaml(&text).unwrap_or_else(|fault| vec![fault.into()]);
    documents.retain(|document| !document.is_null());
    if documents.iter().any(|document| document.get("spec").is_some()) {
        return None;
    }
    let origin = FileLocation { file: file.display().to_string().into(), line: 1 };
    Some(Kustomization { origin, content: documents.pop().unwrap_or_default() })
}
