//! The parts of the input that gave no objects to judge. A check decides which of them keep it from passing.

use super::files::{HelmChart, InputFiles, Kustomization, UnreadInput};
use crate::model::k8s::object::{FileLocation, ObjectKey};

/// The parts of an input that gave no objects: unread files, unrendered templates and patches.
#[derive(Default)]
pub(crate) struct LeftOutInput {
    pub(crate) unread: Vec<UnreadInput>,
    pub(crate) kustomizations: Vec<Kustomization>,
    pub(crate) charts: Vec<HelmChart>,
    pub(crate) helmfiles: Vec<FileLocation>,
    /// Files in a template language, such as Jsonnet or Jinja, and packaged charts.
    pub(crate) templates: Vec<FileLocation>,
    pub(crate) patches: Vec<PartialWorkload>,
    /// Every file that was given, these included.
    pub(crate) files: InputFiles,
}

/// A workload with no containers or no image.
pub(crate) struct PartialWorkload {
    pub(crate) key: ObjectKey,
    pub(crate) origin: FileLocation,
    /// Whether it has a selector and a pod spec, and so is meant as a whole workload: some tool
    /// fills in its image, or a key is misspelt.
    pub(crate) has_selector: bool,
}

impl std::fmt::Display for PartialWorkload {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.key, self.origin)
    }
}
