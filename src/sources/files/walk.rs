//! Sorts the contents of a folder.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::dumps::{ClusterDump, DumpFileUse};
use super::{charts, kustomize};
use crate::disk::{is_draft, is_os_metadata};
use crate::error::Error;
use crate::sources::snapshot;

const EXTENSIONS: [&str; 5] = ["yaml", "yml", "json", "jsonl", "ndjson"];
/// What encrypting a file adds to its name.
const ENCRYPTED_EXTENSIONS: [&str; 4] = ["age", "asc", "gpg", "pgp"];
const TOOL_FOLDERS: [&str; 7] = [".git", ".hg", ".history", ".idea", ".terraform", ".venv", "node_modules"];

/// The files under a folder, sorted by how each is to be read.
#[derive(Default)]
pub(super) struct FolderContents {
    pub(super) manifests: Vec<PathBuf>,
    pub(super) image_layouts: Vec<PathBuf>,
    pub(super) snapshots: Vec<PathBuf>,
    pub(super) dumps: Vec<ClusterDump>,
    /// Files in a dump that are named as YAML or JSON, and hold something else than objects.
    pub(super) other_documents: Vec<PathBuf>,
    pub(super) others: Vec<PathBuf>,
}

pub(super) fn folder(root: &Path) -> Result<FolderContents, Error> {
    let mut found = FolderContents::default();
    let mut entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            // A link back up the tree leads only to files that we read anyway.
            Err(error) if error.loop_ancestor().is_some() => continue,
            // Emacs's lock is a link to nowhere.
            Err(error) if error.path().is_some_and(is_os_metadata) => continue,
            Err(error) => {
                let path = error.path().unwrap_or(root);
                let is_in_dump = found.dumps.last().is_some_and(|dump| dump.has(path));
                if path.is_symlink() && !path.exists() && (is_in_dump || !is_manifest(path)) {
                    found.others.push(path.into());
                    continue;
                }
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                return Err(Error::in_file(path.display(), cause));
            }
        };
        let path = entry.path().to_owned();
        if entry.file_type().is_dir() {
            if entry.depth() > 0 && is_tools_folder(&path) {
                entries.skip_current_dir();
            } else if path.join("oci-layout").is_file() {
                found.image_layouts.push(path);
                entries.skip_current_dir();
            } else if snapshot::is_snapshot(&path) {
                found.snapshots.push(path);
            } else if let Some(dump) = ClusterDump::at(&path) {
                found.dumps.push(dump);
            }
        } else if is_os_metadata(&path) || found.snapshots.last().is_some_and(|folder| snapshot::owns(folder, &path)) {
            continue;
        } else if let Some(dump) = found.dumps.last().filter(|dump| dump.has(&path)) {
            match dump.use_of(&path) {
                _ if !entry.file_type().is_file() || !is_manifest(&path) => {}
                DumpFileUse::Objects => found.manifests.push(path),
                DumpFileUse::Other => found.other_documents.push(path),
                DumpFileUse::LeftOut => {}
            }
        } else if entry.file_type().is_file() && (is_manifest(&path) || is_encrypted_manifest(&path)) {
            found.manifests.push(path);
        } else {
            found.others.push(path);
        }
    }
    Ok(found)
}

fn is_tools_folder(folder: &Path) -> bool {
    is_draft(folder) || TOOL_FOLDERS.iter().any(|name| folder.ends_with(name))
}

/// Whether an entry is one that a user means: not hidden, and not an editor's or a mounted volume's
/// own.
pub(in crate::sources) fn is_shown(path: &Path) -> bool {
    !is_os_metadata(path)
        && path.file_name().is_some_and(|name| name != "lost+found" && !name.as_encoded_bytes().starts_with(b"."))
}

/// Every shown file under a folder, in order. Any other path stands for itself.
pub(in crate::sources) fn files_under(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let shown = entries.filter_entry(|it| it.depth() == 0 || is_shown(it.path()));
    let files = shown.filter(|entry| !entry.as_ref().is_ok_and(|it| !it.file_type().is_file()));
    files
        .map(|entry| entry.map(walkdir::DirEntry::into_path).map_err(|cause| Error::in_file(path.display(), cause)))
        .collect()
}

pub(super) fn is_manifest(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extension = name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.').map(|(_, extension)| extension);
    extension.is_some_and(|extension| EXTENSIONS.contains(&extension))
        || kustomize::is_named_as_one(path)
        || charts::is_helmfile(path)
}

/// Whether it is named like `app.yaml.gpg`, with no `app.yaml` beside it.
fn is_encrypted_manifest(path: &Path) -> bool {
    let decrypted = path.with_extension("");
    path.extension().is_some_and(|extension| ENCRYPTED_EXTENSIONS.iter().any(|it| extension == *it))
        && is_manifest(&decrypted)
        && !decrypted.exists()
}
