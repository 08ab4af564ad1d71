//! The temporary files and folders of this process, which an interrupt must not leave behind.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use tempfile::Builder;

const PREFIX: &str = ".kube-rehearse-";

static DRAFTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// A guard that makes an interrupt wait. The thread that has it may not make or drop a draft.
pub(crate) struct InterruptGuard(MutexGuard<'static, BTreeSet<PathBuf>>);

pub(crate) fn hold() -> InterruptGuard {
    InterruptGuard(DRAFTS.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Removes every draft. None can be made or put in place while the result is kept.
pub(crate) fn abandon() -> InterruptGuard {
    let held = hold();
    for path in held.0.iter() {
        remove(path);
    }
    held
}

/// Whether it is named as a draft is: ours, another run's, or one that `kill -9` left behind.
pub(crate) fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
}

fn remove(path: &Path) {
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
}

/// A temporary file or folder, which is removed when this is dropped.
pub(crate) struct DraftPath(PathBuf);

impl DraftPath {
    pub(super) fn file_in(folder: &Path, mode: u32) -> io::Result<(Self, fs::File)> {
        let mut held = hold();
        let made = Builder::new()
            .prefix(PREFIX)
            .suffix(".tmp")
            .permissions(PermissionsExt::from_mode(mode))
            .tempfile_in(folder);
        let (file, path) = made?.keep()?;
        held.0.insert(path.clone());
        Ok((Self(path), file))
    }

    /// Makes a folder that only its owner can read.
    pub(super) fn folder_in(parent: &Path) -> io::Result<Self> {
        let mut held = hold();
        let path =
            Builder::new().prefix(PREFIX).permissions(PermissionsExt::from_mode(0o700)).tempdir_in(parent)?.keep();
        held.0.insert(path.clone());
        Ok(Self(path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    /// Leaves it on the disk, and returns where.
    pub(super) fn keep(self, mut held: InterruptGuard) -> PathBuf {
        held.0.remove(&self.0);
        drop(held);
        self.0.clone()
    }
}

impl Drop for DraftPath {
    fn drop(&mut self) {
        let mut held = hold();
        if held.0.remove(&self.0) {
            remove(&self.0);
        }
    }
}

/// A private folder that has no destination.
pub(crate) fn scratch_folder() -> io::Result<DraftPath> {
    DraftPath::folder_in(&std::env::temp_dir())
}
