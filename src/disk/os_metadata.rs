//! Files that appear in a folder because someone looked at it.

use std::path::Path;

/// Whether an editor or a file manager left it: a lock, a swap file, a backup, or a folder's settings.
/// Git's placeholder for an empty folder counts too.
pub(crate) fn is_os_metadata(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_swap = name.starts_with('.') && [".swp", ".swo", ".swn", ".swx"].iter().any(|it| name.ends_with(it));
    // macOS writes `._name` beside each file in an archive, to hold its attributes.
    [".#", "._", ".~", "~$"].iter().any(|start| name.starts_with(start))
        || (name.starts_with('#') && name.ends_with('#'))
        || name.ends_with('~')
        || is_swap
        || [".DS_Store", ".gitkeep", "Thumbs.db", "desktop.ini"].contains(&&*name)
}
