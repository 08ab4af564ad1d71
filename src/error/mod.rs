//! Why a rehearsal could not run.

mod cause;
mod logins;

pub(crate) use self::cause::FailureCause;
pub(crate) use self::logins::{without_logins, without_quoted_logins};

/// Why a rehearsal could not run: bad input, a request that makes no sense, or a source that
/// failed. The message names the file and line where there is one.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    /// Whether the request was sound, but the cluster could not be read.
    pub(crate) is_source_failure: bool,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: without_logins(&message.into()), is_source_failure: false }
    }

    pub(crate) fn source_failed(message: impl Into<String>) -> Self {
        Self { message: without_logins(&message.into()), is_source_failure: true }
    }

    /// A parser's complaint, at the line that holds this byte of `text`.
    pub(crate) fn at_offset(file: &str, text: &str, offset: usize, cause: &str) -> Self {
        let line = 1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        Self::at_line(file, line, without_quoted_logins(cause.trim()))
    }

    pub(crate) fn in_file(file: impl std::fmt::Display, cause: impl std::fmt::Display) -> Self {
        Self::new(format!("{file}: {cause}"))
    }

    pub(crate) fn at_line(file: &str, line: usize, cause: impl std::fmt::Display) -> Self {
        Self::new(format!("{file}:{line}: {cause}"))
    }
}
