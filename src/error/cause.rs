//! Why a request failed, with the part that is safe to store kept apart.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

/// Why a request to a cluster or a registry failed.
///
/// It is shown in full, but serialised in our own words alone: a server's, a proxy's or a library's may hold any address.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "String")]
pub(crate) struct FailureCause {
    full: String,
    stored: String,
}

impl FailureCause {
    /// A cause that is wholly in our own words.
    pub(crate) fn own(words: impl Into<String>) -> Self {
        let full = words.into();
        Self { stored: full.clone(), full }
    }

    /// A cause that is wholly in someone else's words.
    pub(crate) fn foreign(words: impl Into<String>) -> Self {
        Self { full: words.into(), stored: "the request failed".into() }
    }

    /// Adds words that are shown after a colon, and not stored.
    pub(crate) fn with_detail(self, detail: impl fmt::Display) -> Self {
        Self { full: format!("{}: {detail}", self.full), ..self }
    }

    /// Puts words of our own in front.
    pub(crate) fn after(&self, prefix: &str) -> Self {
        self.after_private(prefix, prefix)
    }

    /// Puts words in front that are stored as `stand_in`.
    pub(crate) fn after_private(&self, prefix: &str, stand_in: &str) -> Self {
        Self { full: format!("{prefix}{}", self.full), stored: format!("{stand_in}{}", self.stored) }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.full
    }
}

/// Text that was stored is in our own words.
impl From<String> for FailureCause {
    fn from(stored: String) -> Self {
        Self::own(stored)
    }
}

impl Serialize for FailureCause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.stored)
    }
}

impl fmt::Display for FailureCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.full)
    }
}

#[test]
fn only_our_own_words_are_stored() {
    let unreachable = FailureCause::own("is unreachable").with_detail("proxy p");
    for (cause, shown, stored) in [
        (
            FailureCause::foreign("not valid for b").after("node a: "),
            "node a: not valid for b",
            "node a: the request failed",
        ),
        (
            unreachable.after_private("m:5000 ", "the mirror "),
            "m:5000 is unreachable: proxy p",
            "the mirror is unreachable",
        ),
    ] {
        assert_eq!(cause.to_string(), shown);
        assert_eq!(serde_json::to_value(&cause).unwrap(), stored);
    }
}
