//! Why a rehearsal could not run.

/// Bad input or a request that makes no sense. The message names the file and line where there is one.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into() }
    }

    pub(crate) fn in_file(file: impl std::fmt::Display, cause: impl std::fmt::Display) -> Self {
        Self::new(format!("{file}: {cause}"))
    }

    pub(crate) fn at_line(file: &str, line: usize, cause: impl std::fmt::Display) -> Self {
        Self::new(format!("{file}:{line}: {cause}"))
    }
}
