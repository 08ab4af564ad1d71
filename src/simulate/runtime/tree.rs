//! The files that a container sees: its image's, with mounts and its own writes laid over them.
//!
//! Follows no upstream file: as in mount(2), a mount hides what was under its path.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::cluster::image::{ImageContents, Inode, InodeKind};

/// What is known to be at a path.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum PathState {
    Is(Inode),
    /// If it exists, it is like this.
    Perhaps(Inode),
    Absent,
    Unknown {
        is_writable: bool,
    },
}

/// A container's file system. Paths here are absolute and have no links in them. The root is the empty path.
pub(super) struct ContainerFilesystem<'a> {
    pub(super) image: &'a ImageContents,
    laid_over: BTreeMap<String, PathState>,
    /// For the folders that hide the image's, what anything in them is unless it is in `laid_over`.
    unlisted: BTreeMap<String, PathState>,
    /// The mount points, with whether each is read-only.
    mounts: BTreeMap<String, bool>,
}

fn upwards(path: &str) -> impl Iterator<Item = &str> {
    std::iter::once(path).chain(path.rmatch_indices('/').map(|(end, _)| &path[..end]))
}

impl<'a> ContainerFilesystem<'a> {
    pub(super) fn new(image: &'a ImageContents, has_read_only_root: bool) -> Self {
        Self {
            image,
            laid_over: BTreeMap::new(),
            unlisted: BTreeMap::new(),
            mounts: [(String::new(), has_read_only_root)].into(),
        }
    }

    pub(super) fn get(&self, path: &str) -> PathState {
        let hidden = || upwards(path).skip(1).find_map(|folder| self.unlisted.get(folder));
        let of_image = || match self.image.files.get(path) {
            Some(inode) => PathState::Is(inode.clone()),
            None if path.is_empty() => PathState::Is(Inode::of_root(InodeKind::Folder, 0o755)),
            None => PathState::Absent,
        };
        self.laid_over.get(path).or_else(hidden).cloned().unwrap_or_else(of_image)
    }

    /// Puts something in a path's place. Whatever was under it goes, and `unlisted` stands for what is there now.
    pub(super) fn replace(&mut self, path: &str, seen: PathState, unlisted: PathState) {
        let start = format!("{path}/");
        let mounts = &self.mounts;
        // A mount further in stays where it is.
        let stays = |other: &String| {
            !other.starts_with(&start) || upwards(other).any(|it| it.len() > path.len() && mounts.contains_key(it))
        };
        self.laid_over.retain(|other, _| stays(other));
        self.unlisted.retain(|other, _| stays(other));
        self.unlisted.insert(path.into(), unlisted);
        self.set(path, seen);
    }

    /// Sets what is at a path, and makes any missing folders on the way.
    pub(super) fn set(&mut self, path: &str, seen: PathState) {
        for folder in upwards(path).skip(1) {
            if matches!(self.get(folder), PathState::Absent | PathState::Perhaps(_)) {
                self.laid_over.insert(folder.into(), PathState::Is(Inode::of_root(InodeKind::Folder, 0o755)));
            }
        }
        self.laid_over.insert(path.into(), seen);
    }

    pub(super) fn mark_mount(&mut self, path: &str, is_read_only: bool) {
        self.mounts.insert(path.into(), is_read_only);
    }

    /// The innermost mount point that holds a path. It is empty for the root file system.
    pub(super) fn mount_of<'p>(&self, path: &'p str) -> &'p str {
        upwards(path).find(|folder| self.mounts.contains_key(*folder)).unwrap_or_default()
    }

    /// Whether a path is under a mount whose files are not the image's.
    pub(super) fn is_in_a_volume(&self, path: &str) -> bool {
        let mount = self.mount_of(path);
        !mount.is_empty() && self.unlisted.contains_key(mount)
    }

    pub(super) fn is_read_only(&self, path: &str) -> bool {
        self.mounts.get(self.mount_of(path)) == Some(&true)
    }

    /// Everything known to be under a folder, each folder before its contents.
    pub(super) fn beneath(&self, folder: &str) -> BTreeSet<String> {
        let start = format!("{folder}/");
        let added = self.laid_over.keys().map(String::as_str).filter(|path| path.starts_with(&start));
        self.image
            .beneath(folder)
            .chain(added)
            .filter(|path| matches!(self.get(path), PathState::Is(_)))
            .map(String::from)
            .collect()
    }
}
