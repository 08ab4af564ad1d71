//! Paths on Linux, as text. The root folder is the empty path.

/// The kernel's limits, on one path.
pub(crate) const LONGEST_PATH: usize = 4096;
pub(crate) const MOST_LINKS: usize = 40;

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
