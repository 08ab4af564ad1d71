//! Kubernetes version numbers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A release of Kubernetes 1.x, with its patch number if one was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Version {
    pub(crate) minor: u16,
    pub(crate) patch: Option<u16>,
}

impl Version {
    pub(crate) const fn minor(minor: u16) -> Self {
        Self { minor, patch: None }
    }

    pub(crate) fn is_older_than(self, other: Self) -> bool {
        match (self.patch, other.patch) {
            (Some(_), Some(_)) => self < other,
            _ => self.minor < other.minor,
        }
    }
}

impl FromStr for Version {
    type Err = String;

    /// Reads `1.25`, `v1.25.3` and providers' forms such as `v1.30.4-eks-a737599`.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.trim().trim_start_matches(['v', 'V']).split(['-', '+']).next().unwrap_or_default();
        let parts: Result<Vec<u16>, _> = numbers.split('.').map(str::parse).collect();
        match parts.as_deref() {
            Ok(&[1, minor]) => Ok(Self::minor(minor)),
            Ok(&[1, minor, patch]) => Ok(Self { minor, patch: Some(patch) }),
            _ => Err(format!("{text:?} is not a Kubernetes version such as 1.34 or v1.34.3")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_providers_print() {
        for (text, read) in [
            ("1.25", "1.25"),
            ("v1.30.4-eks-a737599", "1.30.4"),
            ("v1.31.1-gke.1678000", "1.31.1"),
            ("v1.29.3+k3s1", "1.29.3"),
            ("1.30+", "1.30"),
        ] {
            assert_eq!(text.parse::<Version>().unwrap().to_string(), read);
        }
        for text in ["", "1", "latest", "2.0", "1.x", "1.25.3.1", "1.99999"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_missing_patch_is_no_downgrade() {
        let older = |a: &str, b: &str| a.parse::<Version>().unwrap().is_older_than(b.parse().unwrap());
        assert!(older("1.9", "1.10"));
        assert!(older("1.24.2", "1.24.3"));
        assert!(!older("1.24", "1.24.3"));
    }
}
