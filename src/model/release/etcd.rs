//! etcd's version numbers, and what each release does, from `data/etcd.toml`.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::version::Version;
use crate::model::embedded;

pub(crate) static ETCD: LazyLock<EtcdTable> =
    LazyLock::new(|| embedded::table(include_str!("../../../data/etcd.toml")));

/// The contents of `data/etcd.toml`.
#[derive(Deserialize)]
pub(crate) struct EtcdTable {
    pub(crate) newest: EtcdVersion,
    shipped: Vec<ShippedEtcd>,
    strict_folders: Vec<EtcdVersionRange>,
    pub(crate) prerequisite: Vec<EtcdPrerequisite>,
    removed_flags: Vec<RemovedEtcdFlags>,
}

/// The etcd that kubeadm installs with the first and the last patch of one Kubernetes minor.
#[derive(Deserialize)]
struct ShippedEtcd {
    release: u16,
    first: EtcdVersion,
    last: EtcdVersion,
}

/// A range of etcd versions, both ends included.
#[derive(Deserialize)]
struct EtcdVersionRange {
    from: EtcdVersion,
    to: EtcdVersion,
}

/// The version that etcd must have reached before it moves to a minor release.
#[derive(Deserialize)]
pub(crate) struct EtcdPrerequisite {
    pub(crate) minor: EtcdVersion,
    pub(crate) needs: EtcdVersion,
    pub(crate) why: String,
}

/// The flags that a minor release of etcd removed, and the exceptions to their patterns.
#[derive(Deserialize)]
struct RemovedEtcdFlags {
    minor: EtcdVersion,
    names: Vec<String>,
    #[serde(default)]
    kept: Vec<String>,
}

/// A release of etcd 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EtcdVersion {
    pub(crate) minor: u16,
    patch: u16,
}

/// A version with no patch number stands for the minor's newest.
const NEWEST_PATCH: u16 = u16::MAX;

impl EtcdVersion {
    pub(crate) fn shipped_by_kubeadm(release: Version) -> Option<Self> {
        let row = ETCD.shipped.iter().find(|row| row.release == release.minor)?;
        Some(if release.patch == Some(0) { row.first } else { row.last })
    }

    pub(crate) fn refuses_open_folders(self) -> bool {
        ETCD.strict_folders.iter().any(|range| (range.from..=range.to).contains(&self))
    }

    /// Whether it only warns of a data folder that others can read. The check stayed when the refusal went.
    pub(crate) fn warns_of_open_folders(self) -> bool {
        let last = ETCD.strict_folders.iter().rfind(|range| range.to.minor <= self.minor);
        last.is_some_and(|range| self > range.to)
    }

    pub(crate) fn refuses_flag(self, flag: &str) -> bool {
        let matches = |name: &String| name.strip_suffix('*').map_or(name == flag, |start| flag.starts_with(start));
        let mut rows = ETCD.removed_flags.iter().filter(|row| row.minor.minor <= self.minor);
        rows.any(|row| row.names.iter().any(matches) && !row.kept.iter().any(matches))
    }
}

impl FromStr for EtcdVersion {
    type Err = String;

    /// Reads `3.5`, `v3.5.21`, and image tags such as `3.5.21-0`.
    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.trim().trim_start_matches(['v', 'V']).split(['-', '+', '_']).next().unwrap_or_default();
        match numbers.split('.').map(str::parse).collect::<Result<Vec<u16>, _>>().as_deref() {
            Ok(&[3, minor]) => Ok(Self { minor, patch: NEWEST_PATCH }),
            Ok(&[3, minor, patch]) => Ok(Self { minor, patch }),
            _ => Err(format!("{text:?} is not an etcd version such as 3.5.21")),
        }
    }
}

impl fmt::Display for EtcdVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.patch {
            NEWEST_PATCH => write!(f, "3.{}", self.minor),
            patch => write!(f, "3.{}.{patch}", self.minor),
        }
    }
}

impl<'de> Deserialize<'de> for EtcdVersion {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}

impl Serialize for EtcdVersion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
