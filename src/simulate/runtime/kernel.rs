//! The kernel's answer to each thing that a process does with a file.
//!
//! Follows no upstream file, but Linux's man pages: path_resolution(7), inode(7), open(2), unlink(2), chmod(2) and
//! chown(2).

use std::fmt;

use super::process::{ENTER, ProcessCredentials, READ, WRITE};
use super::tree::{ContainerFilesystem, PathState};
use crate::model::cluster::image::{Inode, InodeKind, RegularFile};
use crate::text::linux_path::{LONGEST_PATH, MOST_LINKS, parent};

const STICKY: u32 = 0o1000;
const SET_GROUP: u32 = 0o2000;

/// The error with which a system call fails.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Errno {
    Access,
    NotPermitted,
    ReadOnly,
    Missing,
    Exists,
    WrongKind,
    Loop,
}

impl fmt::Display for Errno {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Access => "Permission denied",
            Self::NotPermitted => "Operation not permitted",
            Self::ReadOnly => "Read-only file system",
            Self::Missing => "No such file or directory",
            Self::Exists => "File exists",
            Self::WrongKind => "Not a directory",
            Self::Loop => "Too many levels of symbolic links",
        })
    }
}

/// A refused system call, with the file or folder that is in the way.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FileDenial {
    pub(crate) errno: Errno,
    pub(crate) path: String,
    pub(crate) inode: Option<Inode>,
    /// It is to be written, and not only read or entered.
    pub(crate) is_for_writing: bool,
    pub(crate) is_in_a_volume: bool,
    pub(crate) is_own: bool,
    /// The process's group, unless it is in the inode's already.
    pub(crate) other_group: Option<i64>,
}

/// Why a system call does not certainly succeed.
#[derive(Debug)]
pub(super) enum SyscallError {
    Refused(FileDenial),
    /// The owners and modes there are not known.
    Unknown,
}

/// The result of a simulated system call.
pub(super) type SyscallResult<T = ()> = Result<T, SyscallError>;

/// A path with its links followed, and what is there.
pub(super) struct ResolvedPath {
    pub(super) path: String,
    pub(super) seen: PathState,
}

/// The system calls of one process on a container's files.
pub(super) struct Kernel<'a> {
    pub(super) tree: ContainerFilesystem<'a>,
    pub(super) process: ProcessCredentials,
    /// The working directory. `None` if it is not known.
    pub(super) working_folder: Option<String>,
    /// What is done now may not really be done, so it leaves the path unknown.
    pub(super) is_tentative: bool,
}

const OPEN: PathState = PathState::Unknown { is_writable: true };

impl Kernel<'_> {
    pub(super) fn refuse<T>(&self, errno: Errno, path: &str, is_for_writing: bool) -> SyscallResult<T> {
        let inode = match self.tree.get(path) {
            PathState::Is(inode) | PathState::Perhaps(inode) => Some(inode),
            _ => None,
        };
        Err(SyscallError::Refused(FileDenial {
            errno,
            path: if path.is_empty() { "/" } else { path }.into(),
            is_own: inode.as_ref().is_some_and(|inode| inode.uid == self.process.uid),
            other_group: inode.as_ref().filter(|it| !self.process.groups.contains(&it.gid)).map(|_| self.process.gid),
            inode,
            is_for_writing,
            is_in_a_volume: self.tree.is_in_a_volume(path),
        }))
    }

    /// Resolves a path. Only its last name may be absent.
    pub(super) fn locate(&self, given: &str, follows_last: bool) -> SyscallResult<ResolvedPath> {
        if given.is_empty() || given.len() > LONGEST_PATH {
            return self.refuse(Errno::Missing, "", false);
        }
        let mut path = if given.starts_with('/') {
            String::new()
        } else {
            self.working_folder.clone().ok_or(SyscallError::Unknown)?
        };
        let names = |text: &str| Vec::from_iter(text.rsplit('/').filter(|name| !name.is_empty()).map(String::from));
        let mut pending = names(given);
        let mut links = 0;
        while let Some(name) = pending.pop() {
            match self.tree.get(&path) {
                PathState::Is(folder) if !folder.is_folder() => return self.refuse(Errno::WrongKind, &path, false),
                PathState::Is(folder) if !self.process.may(ENTER, &folder) => {
                    return self.refuse(Errno::Access, &path, false);
                }
                PathState::Absent => return self.refuse(Errno::Missing, &path, false),
                _ => {}
            }
            match name.as_str() {
                "." => {}
                ".." => path.truncate(parent(&path).len()),
                name => path.extend(["/", name]),
            }
            if let PathState::Is(Inode { kind: InodeKind::Link(target), .. }) = self.tree.get(&path)
                && (follows_last || !pending.is_empty() || given.ends_with('/'))
            {
                links += 1;
                if links > MOST_LINKS {
                    return self.refuse(Errno::Loop, &path, false);
                }
                path.truncate(if target.starts_with('/') { 0 } else { parent(&path).len() });
                pending.extend(names(&target));
            }
        }
        Ok(ResolvedPath { seen: self.tree.get(&path), path })
    }

    /// Resolves a path that is to be changed. A denial says so, since that bears on the remedy.
    pub(super) fn locate_target(&self, given: &str, follows_last: bool) -> SyscallResult<ResolvedPath> {
        self.locate(given, follows_last).map_err(|fault| match fault {
            SyscallError::Refused(blocker) => SyscallError::Refused(FileDenial { is_for_writing: true, ..blocker }),
            SyscallError::Unknown => fault,
        })
    }

    pub(super) fn check(&self, access: u32, path: &str) -> SyscallResult {
        let writes = access & WRITE != 0;
        match self.tree.get(path) {
            PathState::Is(Inode { kind: InodeKind::Device, .. }) => Ok(()),
            _ if writes && self.tree.is_read_only(path) => self.refuse(Errno::ReadOnly, path, true),
            PathState::Is(inode) | PathState::Perhaps(inode) if !self.process.may(access, &inode) => {
                self.refuse(Errno::Access, path, writes)
            }
            PathState::Absent => self.refuse(Errno::Missing, path, writes),
            PathState::Unknown { is_writable: false } if writes && !self.process.overrides_modes() => {
                Err(SyscallError::Unknown)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn read(&self, given: &str) -> SyscallResult<ResolvedPath> {
        let found = self.locate(given, true)?;
        self.check(READ, &found.path).map(|()| found)
    }

    /// Opens a file for writing, and creates it if need be.
    pub(super) fn write(&mut self, given: &str, appends: bool) -> SyscallResult {
        let ResolvedPath { path, seen } = self.locate_target(given, true)?;
        match seen {
            PathState::Absent => self.create(&path, InodeKind::File(RegularFile::default()), 0o644),
            PathState::Is(inode) if inode.is_folder() => self.refuse(Errno::WrongKind, &path, true),
            // With nothing to create or cut short, the mode is looked at before the mount.
            PathState::Is(inode) if appends && !self.process.may(WRITE, &inode) => {
                self.refuse(Errno::Access, &path, true)
            }
            PathState::Is(inode) if inode.file().is_some() => {
                self.check(WRITE, &path)?;
                self.tree.set(&path, PathState::Is(Inode { kind: InodeKind::File(RegularFile::default()), ..inode }));
                Ok(())
            }
            _ => self.check(WRITE, &path),
        }
    }

    pub(super) fn touch(&mut self, given: &str) -> SyscallResult {
        let ResolvedPath { path, seen } = self.locate_target(given, true)?;
        match seen {
            PathState::Absent => self.write(given, false),
            PathState::Is(inode) if self.process.acts_as_owner(&inode) && !self.tree.is_read_only(&path) => Ok(()),
            _ => self.check(WRITE, &path),
        }
    }

    pub(super) fn make(&mut self, given: &str, kind: InodeKind) -> SyscallResult {
        let ResolvedPath { path, seen } = self.locate_target(given, false)?;
        match seen {
            PathState::Absent => self.create(&path, kind, 0o755),
            PathState::Is(_) => self.refuse(Errno::Exists, &path, true),
            _ => self.check(WRITE, &path),
        }
    }

    fn create(&mut self, path: &str, kind: InodeKind, mode: u32) -> SyscallResult {
        self.check(WRITE | ENTER, parent(path))?;
        let gid = match self.tree.get(parent(path)) {
            PathState::Is(folder) if folder.mode & SET_GROUP != 0 => folder.gid,
            _ => self.process.gid,
        };
        self.settle(path, PathState::Is(Inode { kind, uid: self.process.uid, gid, mode }));
        Ok(())
    }

    fn settle(&mut self, path: &str, seen: PathState) {
        if self.is_tentative { self.blur(path) } else { self.tree.replace(path, seen, PathState::Absent) }
    }

    /// Makes a path unknown, since the process has been at work there in ways that are not followed.
    pub(super) fn blur(&mut self, path: &str) {
        self.tree.replace(path, OPEN, OPEN);
    }

    /// Whether the name may be taken out of its folder.
    pub(super) fn may_unlink(&self, path: &str) -> SyscallResult {
        let inode = match self.tree.get(path) {
            PathState::Is(inode) => inode,
            PathState::Absent => return self.refuse(Errno::Missing, path, true),
            _ => return self.check(WRITE, path),
        };
        self.check(WRITE | ENTER, parent(path))?;
        match self.tree.get(parent(path)) {
            PathState::Is(folder)
                if folder.mode & STICKY != 0
                    && folder.uid != self.process.uid
                    && !self.process.acts_as_owner(&inode) =>
            {
                self.refuse(Errno::NotPermitted, path, true)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn unlink(&mut self, path: &str) -> SyscallResult {
        self.may_unlink(path)?;
        if matches!(self.tree.get(path), PathState::Is(_)) {
            self.settle(path, PathState::Absent);
        }
        Ok(())
    }

    /// Whether the process may change a file's owner and group or, where `owners` is `None`, its mode.
    pub(super) fn may_alter(&self, path: &str, owners: Option<(Option<i64>, Option<i64>)>) -> SyscallResult {
        let process = &self.process;
        let gives_away = owners.is_some_and(|(uid, _)| uid.is_some_and(|uid| uid != process.uid));
        let is_allowed = match (self.tree.get(path), owners) {
            (PathState::Absent, _) => return self.refuse(Errno::Missing, path, true),
            _ if self.tree.is_read_only(path) => return self.refuse(Errno::ReadOnly, path, true),
            _ if process.effective.has(if owners.is_some() { "CHOWN" } else { "FOWNER" }) => true,
            _ if gives_away => false,
            (PathState::Is(inode), None) => inode.uid == process.uid,
            (PathState::Is(inode), Some((_, gid))) => {
                inode.uid == process.uid && gid.is_none_or(|gid| gid == inode.gid || process.groups.contains(&gid))
            }
            _ => return Err(SyscallError::Unknown),
        };
        if is_allowed { Ok(()) } else { self.refuse(Errno::NotPermitted, path, true) }
    }
}
