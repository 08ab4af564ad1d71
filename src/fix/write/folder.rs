//! The folder of `fix --out`, whose files show whether anyone has edited them.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::OutputFile;
use crate::disk::{self, NewFolder};
use crate::error::Error;

/// The first line of each file, which shows whether the rest is still as we wrote it.
fn mark(text: &str) -> String {
    let digest = String::from_iter(Sha256::digest(text).iter().take(6).map(|byte| format!("{byte:02x}")));
    format!("# Written by kube-rehearse fix ({digest}).")
}

pub(super) fn write(destination: &Path, files: &[OutputFile]) -> Result<(), Error> {
    replaceable_files(destination)?;
    let failed = |cause| Error::in_file(destination.display(), cause);
    let folder = NewFolder::start(destination).map_err(failed)?;
    for (name, text) in files {
        folder.write(Path::new(name), format!("{}\n{text}", mark(text)).as_bytes()).map_err(failed)?;
    }
    let earlier = replaceable_files(folder.destination())?;
    folder.place(&earlier).map_err(failed)
}

/// The files of an earlier run, which may be replaced. It fails if any file in the folder was added
/// or edited.
fn replaceable_files(destination: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_ours = |path: &Path| {
        fs::read_to_string(path)
            .is_ok_and(|text| text.split_once('\n').is_some_and(|(first, rest)| first == mark(rest)))
    };
    let files = Vec::from_iter(disk::files_in(destination));
    match files.iter().find(|file| *file == destination || !is_ours(file)) {
        Some(other) => Err(Error::in_file(
            other.display(),
            "the fixes would replace this file, which someone has added or edited; name a new or empty folder",
        )),
        None => Ok(files),
    }
}
