//! A folder whose files are all written before the first of them is put in place.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::drafts::{DraftPath, hold, is_draft};

/// Files are private: what we write describes a cluster, and may hold a variable's value.
const FILE_MODE: u32 = 0o600;
const FOLDER_MODE: u32 = 0o700;

/// A folder that is being written, and will replace the contents of its destination.
pub(crate) struct NewFolder {
    /// The draft, which holds `new`, and at the very end `old`. It is inside a destination that
    /// exists, which may be a mount point.
    draft: DraftPath,
    destination: PathBuf,
}

/// One rename of a file or subfolder.
struct FileMove {
    from: PathBuf,
    to: PathBuf,
}

impl NewFolder {
    pub(crate) fn start(destination: &Path) -> io::Result<Self> {
        let destination = resolved(destination)?;
        let home = if destination.is_dir() { &destination } else { destination.parent().unwrap_or(&destination) };
        make_folders(home)?;
        let made = DraftPath::folder_in(home);
        let draft = made.map_err(|cause| io::Error::other(format!("cannot write there: {}", cause.kind())))?;
        Ok(Self { draft, destination })
    }

    pub(crate) fn destination(&self) -> &Path {
        &self.destination
    }

    fn inside(&self, name: &Path) -> PathBuf {
        self.draft.path().join("new").join(name)
    }

    /// Creates a file, or empties one that is already there. The caller syncs it.
    pub(crate) fn create(&self, name: &Path) -> io::Result<File> {
        let path = self.inside(name);
        let _held = hold();
        if let Some(parent) = path.parent() {
            make_folders(parent)?;
        }
        File::options().write(true).create(true).truncate(true).mode(FILE_MODE).open(path)
    }

    pub(crate) fn write(&self, name: &Path, content: &[u8]) -> io::Result<()> {
        let mut file = self.create(name)?;
        file.write_all(content).and_then(|()| file.sync_all())
    }

    pub(crate) fn remove(&self, name: &Path) -> io::Result<()> {
        let _held = hold();
        fs::remove_file(self.inside(name))
    }

    /// Moves the new files into place. The files in `earlier`, which lie under
    /// [`Self::destination`], are removed with the subfolders that they are in. The destination
    /// itself stays.
    pub(crate) fn place(self, earlier: &[PathBuf]) -> io::Result<()> {
        let held = hold();
        if !self.destination.exists() {
            return fs::rename(self.draft.path().join("new"), &self.destination);
        }
        // Two runs must not mix their files. Not every file system can lock or sync a folder.
        let folder = File::open(&self.destination)?;
        folder.lock().ok();
        let moves = self.moves(earlier)?;
        for (done, step) in moves.iter().enumerate() {
            let Err(cause) = fs::rename(&step.from, &step.to) else { continue };
            if moves[..done].iter().rev().try_for_each(|step| fs::rename(&step.to, &step.from)).is_ok() {
                return Err(cause);
            }
            let old = self.draft.keep(held).join("old");
            return Err(io::Error::other(format!("{cause}; the earlier files are now in {}", old.display())));
        }
        folder.sync_all().ok();
        Ok(())
    }

    /// The renames, in order: subfolders leave first and arrive last. So if the machine stops in
    /// between, an index beside them finds its files missing, and is never joined with those of
    /// another run.
    fn moves(&self, earlier: &[PathBuf]) -> io::Result<Vec<FileMove>> {
        let new = self.draft.path().join("new");
        let old = self.draft.path().join("old");
        make_folders(&old)?;
        let mut leaving = Vec::new();
        let mut arriving = Vec::new();
        for name in names_in(&self.destination)? {
            let from = self.destination.join(&name);
            if new.join(&name).exists() || earlier.iter().any(|file| file.starts_with(&from)) {
                leaving.push(FileMove { from, to: old.join(name) });
            }
        }
        for name in names_in(&new)? {
            arriving.push(FileMove { from: new.join(&name), to: self.destination.join(name) });
        }
        leaving.sort_by_key(|step| !step.from.is_dir());
        arriving.sort_by_key(|step| step.from.is_dir());
        Ok(leaving.into_iter().chain(arriving).collect())
    }
}

fn names_in(folder: &Path) -> io::Result<BTreeSet<std::ffi::OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

fn make_folders(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(FOLDER_MODE).create(path)
}

/// The files that replacing `path` would remove, less drafts and editors' files, or `path` itself
/// if it is a file.
pub(crate) fn files_in(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(path).into_iter();
    entries
        .filter_entry(|entry| entry.depth() == 0 || !(is_draft(entry.path()) || super::is_os_metadata(entry.path())))
        .flatten()
        .filter(|entry| !entry.path().is_dir() || (entry.depth() > 0 && entry.path_is_symlink()))
        .map(walkdir::DirEntry::into_path)
}

/// The absolute path with links followed, so that a draft is on its destination's file system.
pub(super) fn resolved(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| std::path::absolute(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(destination: &Path, text: &str) -> NewFolder {
        let folder = NewFolder::start(destination).unwrap();
        for name in ["index", "objects/a"] {
            folder.write(Path::new(name), text.as_bytes()).unwrap();
        }
        folder
    }

    #[test]
    fn at_no_moment_are_there_objects_without_their_own_index() {
        let home = tempfile::tempdir().unwrap();
        filled(home.path(), "old").place(&[]).unwrap();
        let read = |name: &str| fs::read_to_string(home.path().join(name)).ok();
        let folder = filled(home.path(), "new");
        for step in folder.moves(&[]).unwrap() {
            fs::rename(step.from, step.to).unwrap();
            assert!(read("objects/a").is_none() || read("objects/a") == read("index"));
        }
        assert_eq!(read("objects/a").as_deref(), Some("new"));
    }

    #[test]
    fn a_move_that_fails_puts_the_earlier_files_back() {
        let home = tempfile::tempdir().unwrap();
        filled(home.path(), "old").place(&[]).unwrap();
        let folder = filled(home.path(), "new");
        // A file cannot take a folder's name, so the second move fails.
        fs::create_dir_all(folder.draft.path().join("old/index")).unwrap();
        folder.place(&[]).unwrap_err();
        let texts = Vec::from_iter(files_in(home.path()).map(|file| fs::read_to_string(file).unwrap()));
        assert_eq!((texts, names_in(home.path()).unwrap().len()), (vec!["old".to_owned(); 2], 2));
    }
}
