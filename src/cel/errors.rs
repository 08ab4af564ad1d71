//! Why an expression has no value.

/// Why an expression has no value, as a policy sees it: a certain error, or an unknown.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CelError {
    /// The server would certainly raise an error, in these words.
    Error(String),
    /// Why we cannot tell. It never quotes a value from the cluster.
    Unknown(String),
}

/// Why an expression has no value, in the finer kinds that the evaluator tells apart.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum EvalError {
    NoKey(String),
    /// A function, and its words for a bad argument.
    Refused(String, String),
    Error(String),
    /// The name of a variable or function, which some server may have.
    Undefined(String),
    Unknown(String),
}

impl EvalError {
    pub(super) fn error(words: impl Into<String>) -> Self {
        Self::Error(words.into())
    }

    pub(super) fn no_overload() -> Self {
        Self::error("no such overload")
    }

    pub(super) fn unsupported(what: &str) -> Self {
        Self::Unknown(format!("{what} is not supported"))
    }

    pub(super) fn hidden() -> Self {
        Self::Unknown("it depends on a value that is redacted or that the server generates".into())
    }

    pub(super) fn unordered() -> Self {
        Self::Unknown("it depends on the order of a map's keys, which is random".into())
    }

    pub(super) fn is_certain(&self) -> bool {
        !matches!(self, Self::Undefined(_) | Self::Unknown(_))
    }
}

impl From<EvalError> for CelError {
    fn from(stop: EvalError) -> Self {
        match stop {
            EvalError::NoKey(key) => Self::Error(format!("no such key: {key}")),
            EvalError::Refused(_, words) | EvalError::Error(words) => Self::Error(words),
            EvalError::Undefined(name) => Self::Unknown(format!("{name} is not supported")),
            EvalError::Unknown(reason) => Self::Unknown(reason),
        }
    }
}
