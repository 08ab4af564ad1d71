//! Remembers which files the input had, for a kustomization or an Application that names some.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{files_under, walk};

/// The paths of the files in an input.
#[derive(Default)]
pub(crate) struct InputFiles {
    given: Vec<PathBuf>,
    /// The same paths made canonical, which is done on demand as few inputs need it.
    canonical: OnceLock<BTreeSet<PathBuf>>,
}

impl InputFiles {
    pub(crate) fn new(given: Vec<PathBuf>) -> Self {
        Self { given, canonical: OnceLock::new() }
    }

    fn canonical(&self) -> &BTreeSet<PathBuf> {
        self.canonical.get_or_init(|| self.given.iter().filter_map(|path| path.canonicalize().ok()).collect())
    }

    /// Whether the input had this file, or every manifest in this folder.
    pub(crate) fn has_all_of(&self, path: &Path) -> bool {
        let has = |file: &Path| file.canonicalize().is_ok_and(|file| self.canonical().contains(&file));
        if !path.is_dir() {
            return has(path);
        }
        let mut sources = files_under(path).unwrap_or_default();
        sources.retain(|file| walk::is_manifest(file) || file.extension().is_some_and(|it| it == "jsonnet"));
        !sources.is_empty() && sources.iter().all(|file| has(file))
    }

    /// The folder that a path within a repository names, if the input had all of it.
    pub(crate) fn folder_at(&self, path: &str) -> Option<&Path> {
        let path = Path::new(path.trim_start_matches("./").trim_start_matches('/'));
        path.file_name()?;
        let folders = self.canonical().iter().flat_map(|file| file.ancestors().skip(1));
        let named: BTreeSet<&Path> = folders.filter(|folder| folder.ends_with(path)).collect();
        named.into_iter().find(|folder| self.has_all_of(folder))
    }
}
