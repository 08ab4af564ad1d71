//! Writes files and folders whole or not at all, and unpacks gzip within a limit.
//!
//! What is written starts as a draft on its destination's file system, and is then moved into place. A failed write
//! drops the draft, and an interrupt clears away every draft there is.

mod drafts;
mod file;
mod folder;
pub(crate) mod gzip;
mod os_metadata;

pub(crate) use self::drafts::{abandon, hold, is_draft, scratch_folder};
pub(crate) use self::file::NewFile;
pub(crate) use self::folder::{NewFolder, files_in};
pub(crate) use self::os_metadata::is_os_metadata;
