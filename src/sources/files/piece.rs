//! A stretch of input that can be decoded by itself.

use std::sync::Arc;

use super::unread::Cause;
use crate::error::Error;

/// Far above the 1.5 MiB that etcd stores by default. Lists are cut into items, so they have no limit.
pub(super) const LARGEST_PIECE: usize = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::sources) enum Format {
    Json,
    Yaml,
}

#[derive(Clone, Debug)]
pub(super) enum Role {
    /// A document, less any items that were cut out of it and sent ahead.
    Document,
    /// One element of a document's `items`, with the list's type if the file has stated it by then.
    Item(Option<Arc<ListType>>),
    /// It has no text, and marks the place of something that could not be read.
    Unread(Cause),
    /// Likewise, of an object that a chart's notes show as an example.
    Example,
}

/// What the surroundings of a piece say about objects that do not say it themselves.
#[derive(Debug, Default)]
pub(super) struct Defaults {
    /// From the header of Helm's output.
    pub(super) namespace: Option<String>,
    /// From a file's place in a support bundle.
    pub(super) list: Option<ListType>,
}

#[derive(Debug, Default)]
pub(super) struct ListType {
    pub(super) api_version: String,
    pub(super) kind: String,
}

#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub(super) file: Arc<str>,
    pub(super) format: Format,
    pub(super) role: Role,
    /// The line of the file on which `text` starts.
    pub(super) line: usize,
    pub(super) cut: Option<Cut>,
    pub(super) defaults: Option<Arc<Defaults>>,
    pub(super) text: Vec<u8>,
}

/// The lines that a document's items took up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    pub(super) after: usize,
    pub(super) lines: usize,
    pub(super) items: usize,
}

impl Piece {
    /// An empty document at the start of a file.
    pub(super) fn blank(file: Arc<str>, format: Format) -> Self {
        Self { file, format, role: Role::Document, line: 1, cut: None, defaults: None, text: Vec::new() }
    }

    /// An empty piece of the same file.
    pub(super) fn sibling(&self, role: Role, line: usize) -> Self {
        Self { role, line, defaults: self.defaults.clone(), ..Self::blank(self.file.clone(), self.format) }
    }

    /// The line of the file for a line of `text`, both counted from 1.
    pub(super) fn file_line(&self, line: usize) -> usize {
        let missing = self.cut.filter(|cut| line > cut.after).map_or(0, |cut| cut.lines);
        self.line + line.saturating_sub(1) + missing
    }

    pub(super) fn error(&self, line: usize, cause: impl std::fmt::Display) -> Error {
        Error::at_line(&self.file, self.file_line(line), cause)
    }

    pub(super) fn check_size(&self) -> Result<(), Error> {
        if self.text.len() > LARGEST_PIECE {
            return Err(self.error(1, format!("this document is over the limit of {} MiB", LARGEST_PIECE >> 20)));
        }
        Ok(())
    }
}

pub(super) fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

/// Why splitting ended early.
pub(super) enum Stop {
    Failed(Error),
    /// The decoder has found a fault and gone.
    NotWanted,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
