//! A file that is written in full before it takes its name.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use super::drafts::{DraftPath, hold};
use crate::error::Error;

/// A file that is written in full, and waits to be renamed to its destination.
pub(crate) struct NewFile {
    draft: DraftPath,
    destination: PathBuf,
}

impl NewFile {
    /// Writes the draft. A file that is already there passes on its mode and owner, and a link to
    /// one stays a link.
    pub(crate) fn write(destination: &Path, content: &[u8]) -> io::Result<Self> {
        let destination = super::folder::resolved(destination)?;
        let old = fs::metadata(&destination).ok();
        let made =
            DraftPath::file_in(destination.parent().unwrap_or(&destination), if old.is_some() { 0o600 } else { 0o666 });
        let (draft, mut file) =
            made.map_err(|cause| io::Error::other(format!("cannot write in its folder: {}", cause.kind())))?;
        file.write_all(content)?;
        if let Some(old) = old {
            // Only root may give a file away, but anyone may keep a group that they belong to.
            fchown(&file, None, Some(old.gid())).ok();
            fchown(&file, Some(old.uid()), None).ok();
            file.set_permissions(old.permissions())?;
        }
        // Some file systems tell of a full disk only now.
        file.sync_all()?;
        Ok(Self { draft, destination })
    }

    /// Renames the files into place. An interrupt comes before all of them or after.
    pub(crate) fn place_all(files: &[Self]) -> Result<(), Error> {
        let held = hold();
        for (done, Self { draft, destination }) in files.iter().enumerate() {
            fs::rename(draft.path(), destination).map_err(|cause| {
                Error::in_file(destination.display(), format!("{cause}; {done} of {} files were written", files.len()))
            })?;
        }
        drop(held);
        // The files are already in place, and not every system can sync a folder.
        for folder in std::collections::BTreeSet::from_iter(files.iter().filter_map(|it| it.destination.parent())) {
            File::open(folder).and_then(|folder| folder.sync_all()).ok();
        }
        Ok(())
    }
}
