//! Small functions on text: plurals and lists, name patterns, Linux paths and shell quoting.

pub(crate) mod linux_path;
pub(crate) mod pattern;
pub(crate) mod plural;
pub(crate) mod shell;
