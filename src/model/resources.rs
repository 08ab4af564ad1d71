//! The kinds that are listed from a live cluster, and the record of a list that failed.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::object::Key;
use super::{calls, data, node_facts};

#[derive(Deserialize)]
struct Table {
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
pub(crate) struct Resource {
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) groups: Vec<String>,
    #[serde(default)]
    pub(crate) always_served: bool,
    /// It is listed only where the server prefers an alpha version of it.
    #[serde(default)]
    pub(crate) only_alpha: bool,
    pub(crate) labels: Option<String>,
}

impl Resource {
    /// Its group and kind, as its objects' keys have them.
    pub(crate) fn key(&self) -> Key {
        Key::new(&format!("{}/v1", self.groups[0]), &self.kind, "", "")
    }
}

pub(crate) fn all() -> &'static [Resource] {
    static TABLE: LazyLock<Table> = LazyLock::new(|| data::table(include_str!("../../data/resources.toml")));
    &TABLE.resources
}

/// A resource that the cluster has and we could not see. It is not the same as there being none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Unlisted {
    /// Such as `deployments`.
    pub(crate) resource: String,
    pub(crate) group: String,
    pub(crate) cause: Failure,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Failure {
    Forbidden,
    Error(String),
    /// The tool that saved the input never asks for it.
    NotSaved,
}

impl Unlisted {
    pub(crate) fn known(&self) -> Option<&'static Resource> {
        all().iter().find(|known| known.name == self.resource)
    }

    fn permission(&self) -> String {
        if self.resource == node_facts::LOGS {
            return format!("`get` on {} in namespace {}, for node facts", self.resource, node_facts::NAMESPACE);
        }
        if self.resource == calls::METRICS {
            return "`get` on the URL /metrics".into();
        }
        let group =
            if self.group.is_empty() { "the core API group".into() } else { format!("API group {}", self.group) };
        format!("`list` on {} in {group}, in all namespaces", self.resource)
    }

    pub(crate) fn reason(&self) -> String {
        match &self.cause {
            Failure::Forbidden => format!("forbidden; it needs {}", self.permission()),
            Failure::Error(cause) => cause.clone(),
            Failure::NotSaved => "they were not saved".into(),
        }
    }
}
