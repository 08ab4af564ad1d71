//! Writes files and folders whole or not at all.
//!
//! Each is made as a draft on its destination's file system, and then moved into place. A failed write drops the draft,
//! and an interrupt clears away every draft there is.

mod drafts;
mod file;
mod folder;
mod litter;

pub(crate) use self::drafts::{abandon, hold, is_draft, scratch_folder};
pub(crate) use self::file::NewFile;
pub(crate) use self::folder::{NewFolder, files_in};
pub(crate) use self::litter::is_litter;
