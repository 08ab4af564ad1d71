//! Names to try that `--help` may never have listed.

use std::path::Path;

use serde::Deserialize;

use super::{Kind, Name, RELEASES};
use crate::Result;

#[derive(Deserialize)]
struct Row {
    release: u16,
    /// Rows of locks have none.
    kind: Option<Kind>,
    components: Option<Vec<String>>,
    names: Vec<String>,
}

impl Row {
    fn names(&self, component: &str) -> impl Iterator<Item = Name> {
        let kind = self.kind.unwrap_or(Kind::Gate);
        let applies = self.components.as_ref().is_none_or(|all| all.iter().any(|it| it == component))
            && kind != Kind::Config
            && (kind != Kind::Plugin || component == "kube-apiserver");
        self.names.iter().filter(move |_| applies).map(move |name| (kind, name.clone()))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Leads {
    removed: Vec<Row>,
    locked: Vec<Row>,
    unlisted: Vec<Row>,
}

impl Leads {
    pub(super) fn read(root: &Path) -> Result<Self> {
        let read = |path: &str| -> Result<Self> {
            Ok(toml::from_str(&std::fs::read_to_string(root.join(path)).map_err(|error| format!("{path}: {error}"))?)?)
        };
        Ok(Self { unlisted: read("xtask/unlisted.toml")?.unlisted, ..read("data/options/documented.toml")? })
    }

    /// A row is tried on the first binary that it speaks of. A documented one is also tried on the binary before.
    pub(super) fn to_try(&self, component: &str, minor: u16) -> impl Iterator<Item = Name> {
        let minors = || RELEASES.iter().map(|(minor, _)| *minor);
        let is_first = move |row: &&Row| minors().find(|it| *it >= row.release) == Some(minor);
        let is_before = move |row: &&Row| minors().rfind(|it| *it < row.release) == Some(minor);
        let documented = self.removed.iter().chain(&self.locked).filter(move |row| is_first(row) || is_before(row));
        documented.chain(self.unlisted.iter().filter(is_first)).flat_map(move |row| row.names(component))
    }

    /// Whether a documented row within the binaries' reach could be wrong about this name.
    pub(super) fn can_contradict(&self, component: &str, name: &Name) -> bool {
        let is_in_reach = |row: &&Row| RELEASES.iter().any(|(minor, _)| *minor >= row.release);
        let rows = self.removed.iter().chain(&self.locked).filter(is_in_reach);
        rows.flat_map(|row| row.names(component)).any(|it| it == *name)
    }
}
