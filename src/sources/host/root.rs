//! The only way to the host's files. It stays inside the root, and records what it could not read.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::json::Value;
use crate::model::cluster::node_facts::UnreadHostFile;
use crate::sources::files::parse_yaml;
use crate::text::linux_path::{MOST_LINKS, parent};

const MOST_ENTRIES: usize = 10_000;
const LARGEST_FILE: u64 = 4 << 20;

/// The folder that stands for a host's `/`, and a record of the files in it that could not be read.
pub(super) struct HostRoot {
    folder: PathBuf,
    unread: RefCell<BTreeMap<String, String>>,
}

impl HostRoot {
    pub(super) fn new(folder: &Path) -> io::Result<Self> {
        let folder = folder.canonicalize()?;
        fs::read_dir(&folder)?;
        Ok(Self { folder, unread: RefCell::default() })
    }

    /// Records why a path was not read. The cause must not quote the file, which may be secret. A
    /// path keeps its first cause.
    pub(super) fn note(&self, path: &str, cause: impl ToString) {
        self.unread.borrow_mut().entry(path.into()).or_insert_with(|| cause.to_string());
    }

    pub(super) fn or_note<T>(&self, found: Option<T>, path: &str, cause: &str) -> Option<T> {
        if found.is_none() {
            self.note(path, cause);
        }
        found
    }

    pub(super) fn noting<T>(&self, path: &str, result: io::Result<T>) -> Option<T> {
        let words = |cause: &io::Error| match cause.kind() {
            ErrorKind::NotFound => "not found".into(),
            ErrorKind::PermissionDenied => "permission denied".into(),
            _ => cause.to_string(),
        };
        result.inspect_err(|cause| self.note(path, words(cause))).ok()
    }

    pub(super) fn unread(&self) -> Vec<UnreadHostFile> {
        self.unread.take().into_iter().map(|(path, cause)| UnreadHostFile { path, cause }).collect()
    }

    /// Follows links as if the root were `/`. `openat2` would do it, but the kernels of old nodes lack it.
    pub(super) fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        let backwards = |path: &Path| Vec::from_iter(path.iter().rev().map(OsString::from));
        let mut left = backwards(Path::new(path));
        let mut reached = self.folder.clone();
        let mut links = 0;
        while let Some(part) = left.pop() {
            if part == "/" {
                reached.clone_from(&self.folder);
            } else if part == ".." {
                if reached != self.folder {
                    reached.pop();
                }
            } else if part != "." {
                reached.push(part);
                if reached.symlink_metadata()?.is_symlink() {
                    links += 1;
                    if links > MOST_LINKS {
                        return Err(io::Error::other("too many levels of symbolic links"));
                    }
                    left.extend(backwards(&reached.read_link()?));
                    reached.pop();
                }
            }
        }
        Ok(reached)
    }

    /// A path's metadata. One that is absent is not recorded as unread, but one that we may not
    /// look at is.
    pub(super) fn metadata(&self, path: &str) -> Option<Metadata> {
        match self.resolve(path).and_then(fs::symlink_metadata) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
            result => self.noting(path, result),
        }
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.metadata(path).is_some()
    }

    pub(super) fn is_folder(&self, path: &str) -> bool {
        self.metadata(path).is_some_and(|found| found.is_dir())
    }

    /// Where the last part of the path points, if it is a link.
    pub(super) fn link(&self, path: &str) -> Option<PathBuf> {
        self.resolve(parent(path)).ok()?.join(file_name(path)).read_link().ok()
    }

    /// The paths in a folder, sorted. One that is missing has none.
    pub(super) fn list(&self, folder: &str) -> Vec<String> {
        if !self.is_folder(folder) {
            return Vec::new();
        }
        let read = || fs::read_dir(self.resolve(folder)?)?.take(MOST_ENTRIES + 1).collect::<io::Result<Vec<_>>>();
        let entries = self.noting(folder, read()).unwrap_or_default();
        if entries.len() > MOST_ENTRIES {
            self.note(folder, format!("only {MOST_ENTRIES} of its entries were read"));
        }
        let entries = entries.iter().take(MOST_ENTRIES);
        let mut paths = Vec::from_iter(entries.map(|entry| join(folder, &entry.file_name().to_string_lossy())));
        paths.sort();
        paths
    }

    /// What is in a folder and in those under it, each folder once however many links lead to it.
    pub(super) fn walk(&self, folders: &[&str]) -> Vec<String> {
        const MOST_FOLDERS: usize = 100;
        let mut left = Vec::from_iter(folders.iter().rev().map(ToString::to_string));
        let mut seen = Vec::new();
        let mut files = Vec::new();
        while let Some(folder) = left.pop() {
            let Some(real) = self.resolve(&folder).ok().filter(|real| !seen.contains(real)) else {
                self.metadata(&folder);
                continue;
            };
            if seen.len() == MOST_FOLDERS {
                self.note(&folder, format!("it is past the limit of {MOST_FOLDERS} folders"));
                continue;
            }
            seen.push(real);
            let (inner, plain): (Vec<_>, Vec<_>) = self.list(&folder).into_iter().partition(|it| self.is_folder(it));
            left.extend(inner.into_iter().rev());
            files.extend(plain);
        }
        files.sort();
        files
    }

    pub(super) fn open(&self, path: &str) -> Option<File> {
        let open = || {
            let real = self.resolve(path)?;
            if is_key(path) || is_key(&real.to_string_lossy()) {
                return Err(io::Error::other("it is named as a private key"));
            }
            let regular = |it: Metadata| it.is_file().then_some(()).ok_or(io::Error::other("not a regular file"));
            // Merely opening a device can set it off. The flags and the second look cover a swap in between.
            regular(real.symlink_metadata()?)?;
            let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
            let file = File::from(rustix::fs::open(&real, flags, Mode::empty())?);
            regular(file.metadata()?).map(|()| file)
        };
        self.noting(path, open())
    }

    pub(super) fn text_up_to(&self, path: &str, largest: u64) -> Option<String> {
        let mut bytes = Vec::new();
        self.noting(path, self.open(path)?.take(largest + 1).read_to_end(&mut bytes))?;
        let text = (bytes.len() as u64 <= largest).then(|| String::from_utf8_lossy(&bytes).into_owned());
        self.or_note(text, path, &format!("over the limit of {} MiB", largest >> 20))
    }

    pub(super) fn text(&self, path: &str) -> Option<String> {
        self.text_up_to(path, LARGEST_FILE)
    }

    pub(super) fn text_if_there(&self, path: &str) -> Option<String> {
        if self.has(path) { self.text(path) } else { None }
    }

    /// The first document of a YAML or JSON file, which is the one that Kubernetes' components
    /// read.
    pub(super) fn yaml(&self, path: &str) -> Option<Value> {
        let text = self.text(path)?;
        let text = text.trim_start_matches('\u{feff}');
        let documents = serde_json::from_str(text).ok().map(|json| vec![json]).or_else(|| parse_yaml(text).ok());
        let first = documents.and_then(|documents| documents.into_iter().find(|it| !it.is_null()));
        self.or_note(first.filter(Value::is_object), path, "not a YAML or JSON object")
    }
}

pub(super) fn is_key(path: &str) -> bool {
    [".key", "key.pem"].iter().any(|ending| path.ends_with(ending))
}

/// `path` as a process in `folder` means it. `..` stays, since only the links on the way can say where it leads.
pub(super) fn join(folder: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "" } else { folder };
    let parts = start.split('/').chain(path.split('/')).filter(|part| !matches!(*part, "" | "."));
    format!("/{}", Vec::from_iter(parts).join("/"))
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Lays a drop-in over a configuration: mappings merge, and all else is replaced.
pub(super) fn overlay(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (name, value) in over {
                if value.is_null() {
                    base.remove(&name);
                } else {
                    overlay(base.slot(&name), value);
                }
            }
        }
        (base, over) => *base = over,
    }
}
