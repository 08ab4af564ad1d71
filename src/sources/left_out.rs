//! The parts of the input that gave no objects to judge. A check decides which of them keep it from passing.

use super::files::{Chart, Files, Kustomization, Unread};
use crate::model::object::{Key, Origin};

#[derive(Default)]
pub(crate) struct LeftOut {
    pub(crate) unread: Vec<Unread>,
    pub(crate) kustomizations: Vec<Kustomization>,
    pub(crate) charts: Vec<Chart>,
    pub(crate) helmfiles: Vec<Origin>,
    /// Files in a template language, such as Jsonnet or Jinja, and packaged charts.
    pub(crate) templates: Vec<Origin>,
    pub(crate) patches: Vec<Patch>,
    /// Every file that was given, these included.
    pub(crate) files: Files,
}

/// A workload with no containers or no image.
pub(crate) struct Patch {
    pub(crate) key: Key,
    pub(crate) origin: Origin,
    /// It has a selector and a pod spec, so it is meant as a whole workload: some tool fills in its image, or a key is misspelt.
    pub(crate) has_selector: bool,
}

impl std::fmt::Display for Patch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.key, self.origin)
    }
}
