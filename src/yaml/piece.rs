//! A stretch of input that can be decoded by itself.

use std::sync::Arc;

use crate::error::Error;

pub(crate) const LARGEST_TEXT: u64 = 2 * LARGEST_PIECE as u64;

/// The size limit of one piece, far above the 1.5 MiB that etcd stores by default. Lists are cut
/// into items, so they have no limit.
pub(crate) const LARGEST_PIECE: usize = 128 << 20;

/// The syntax of a file: JSON or YAML.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TextFormat {
    Json,
    Yaml,
}

/// What part of its file a piece is.
#[derive(Clone, Debug)]
pub(crate) enum PieceKind {
    /// A document, less any items that were cut out of it and sent ahead.
    Document,
    /// One element of a document's `items`, with the list's type if the file has stated it by then.
    Item(Option<Arc<ListType>>),
    /// A piece with no text, which marks the place of something that could not be read.
    Unread(UnreadCause),
    /// A piece with no text, which marks an object that a chart's notes show as an example.
    Example,
}

/// What the surroundings of a piece say about objects that do not say it themselves.
#[derive(Debug, Default)]
pub(crate) struct PieceDefaults {
    /// The namespace in the header of Helm's output.
    pub(crate) namespace: Option<String>,
    /// The type that a file's place in a support bundle implies.
    pub(crate) list: Option<ListType>,
}

/// A List's `apiVersion` and `kind`, from which items that state none get theirs.
#[derive(Debug, Default)]
pub(crate) struct ListType {
    pub(crate) api_version: String,
    pub(crate) kind: String,
}

/// One document or List item as unparsed text, with where it came from.
#[derive(Clone, Debug)]
pub(crate) struct InputPiece {
    pub(crate) file: Arc<str>,
    pub(crate) format: TextFormat,
    pub(crate) role: PieceKind,
    /// The line of the file on which `text` starts.
    pub(crate) line: usize,
    pub(crate) cut: Option<CutLines>,
    pub(crate) defaults: Option<Arc<PieceDefaults>>,
    pub(crate) text: Vec<u8>,
}

/// The lines that a document's items took up before they were cut out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CutLines {
    pub(crate) after: usize,
    pub(crate) lines: usize,
    pub(crate) items: usize,
}

impl InputPiece {
    /// An empty document at the start of a file.
    pub(crate) fn blank(file: Arc<str>, format: TextFormat) -> Self {
        Self { file, format, role: PieceKind::Document, line: 1, cut: None, defaults: None, text: Vec::new() }
    }

    /// An empty piece of the same file.
    pub(crate) fn sibling(&self, role: PieceKind, line: usize) -> Self {
        Self { role, line, defaults: self.defaults.clone(), ..Self::blank(self.file.clone(), self.format) }
    }

    /// The line of the file for a line of `text`, both counted from 1.
    pub(crate) fn file_line(&self, line: usize) -> usize {
        let missing = self.cut.filter(|cut| line > cut.after).map_or(0, |cut| cut.lines);
        self.line + line.saturating_sub(1) + missing
    }

    pub(crate) fn error(&self, line: usize, cause: impl std::fmt::Display) -> Error {
        Error::at_line(&self.file, self.file_line(line), cause)
    }

    pub(super) fn check_size(&self) -> Result<(), Error> {
        if self.text.len() > LARGEST_PIECE {
            return Err(self.error(1, format!("this document is over the limit of {} MiB", LARGEST_PIECE >> 20)));
        }
        Ok(())
    }
}

pub(crate) fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

/// Why splitting ended early.
pub(crate) enum SplitStop {
    Failed(Error),
    /// The decoder has found an error and stopped.
    NotWanted,
}

impl From<Error> for SplitStop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What was found in the place of objects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum UnreadCause {
    Empty,
    OnlyMessages,
    SavedError,
    Status,
    WebPage,
    Text,
    LfsPointer,
    /// Ciphertext, with the name of the tool that wrote it.
    Encrypted(&'static str),
    PartialList,
    HelmRelease,
}
