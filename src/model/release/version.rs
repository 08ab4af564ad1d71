//! Kubernetes version numbers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::openshift::OPENSHIFT;

/// A release of Kubernetes 1.x, with its patch number if one was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Version {
    pub(crate) minor: u16,
    pub(crate) patch: Option<u16>,
    /// The name that it goes by on OpenShift: major, minor and patch.
    alias: Option<(u16, u16, Option<u16>)>,
}

impl Version {
    pub(crate) const fn minor(minor: u16) -> Self {
        Self { minor, patch: None, alias: None }
    }

    pub(crate) fn is_openshift(self) -> bool {
        self.alias.is_some()
    }

    /// Under its OpenShift name, if it has one. Where there are two, the one of the same major as `neighbour`.
    pub(crate) fn on_openshift(self, neighbour: Self) -> Self {
        let major = neighbour.alias.map_or(4, |(major, ..)| major);
        let derived = || OPENSHIFT.release_of(self.minor, major).map(|(major, minor)| (major, minor, None));
        Self {
            alias: self.alias.or(neighbour.alias.filter(|_| neighbour.minor == self.minor)).or_else(derived),
            ..self
        }
    }

    /// Another minor release of the same product. OpenShift passed over one.
    pub(crate) fn sibling(self, minor: u16) -> Option<Self> {
        if !self.is_openshift() {
            return Some(Self::minor(minor));
        }
        Some(Self::minor(minor).on_openshift(self)).filter(|it| it.is_openshift())
    }

    pub(crate) fn next(self) -> Self {
        let after = |step| self.sibling(self.minor.saturating_add(step));
        after(1).or_else(|| after(2)).unwrap_or(self)
    }

    pub(crate) fn is_older_than(self, other: Self) -> bool {
        if let (Some(ours), Some(theirs)) = (self.alias, other.alias) {
            return if ours.2.is_some() { ours < theirs } else { (ours.0, ours.1) < (theirs.0, theirs.1) };
        }
        match (self.patch, other.patch) {
            (Some(ours), Some(theirs)) => (self.minor, ours) < (other.minor, theirs),
            _ => self.minor < other.minor,
        }
    }
}

impl FromStr for Version {
    type Err = String;

    /// Reads `1.25`, `v1.25.3`, OpenShift's `4.11`, and providers' forms such as `v1.30.4-eks-a737599`.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.trim().trim_start_matches(['v', 'V']).split(['-', '+']).next().unwrap_or_default();
        let parts: Result<Vec<u16>, _> = numbers.split('.').map(str::parse).collect();
        let version = |major, minor, patch| match major {
            1 => Some(Self { patch, ..Self::minor(minor) }),
            _ => {
                Some(Self { alias: Some((major, minor, patch)), ..Self::minor(OPENSHIFT.kubernetes_of(major, minor)?) })
            }
        };
        let version = match parts.as_deref() {
            Ok(&[major, minor]) => version(major, minor, None),
            Ok(&[major, minor, patch]) => version(major, minor, Some(patch)),
            _ => None,
        };
        version
            .ok_or_else(|| format!("{text:?} is not a Kubernetes version such as 1.34 or v1.34.3, or OpenShift's 4.20"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor, patch) = self.alias.unwrap_or((1, self.minor, self.patch));
        write!(f, "{major}.{minor}")?;
        patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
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
    fn openshift_releases_map_to_kubernetes_and_back() {
        for (text, kubernetes, next) in
            [("4.2", 14, "4.3"), ("4.3", 16, "4.4"), ("4.10.20", 23, "4.11"), ("4.22", 35, "4.23"), ("5.0", 36, "5.1")]
        {
            let version: Version = text.parse().unwrap();
            assert_eq!(
                (version.minor, version.to_string(), version.next().to_string()),
                (kubernetes, text.into(), next.into())
            );
        }
    }

    #[test]
    fn a_missing_patch_is_no_downgrade() {
        let older = |a: &str, b: &str| a.parse::<Version>().unwrap().is_older_than(b.parse().unwrap());
        assert!(older("1.9", "1.10"));
        assert!(older("1.24.2", "1.24.3"));
        assert!(!older("1.24", "1.24.3"));
        assert!(older("4.10.3", "4.10.20") && older("4.22", "5.0") && !older("4.10", "4.10.20"));
    }
}
