//! An object as a person names it on the command line.

use super::workload::Workload;
use crate::model::k8s::object::ObjectKey;

const SHORT_NAMES: [(&str, &str); 8] = [
    ("cj", "CronJob"),
    ("dc", "DeploymentConfig"),
    ("deploy", "Deployment"),
    ("ds", "DaemonSet"),
    ("po", "Pod"),
    ("rc", "ReplicationController"),
    ("rs", "ReplicaSet"),
    ("sts", "StatefulSet"),
];

/// The kind, namespace and name that a person typed to pick an object.
#[derive(Clone, Debug)]
pub(crate) struct NamedObject {
    pub(crate) kind: String,
    pub(crate) namespace: Option<String>,
    pub(crate) name: String,
    pub(crate) wants_history: bool,
}

impl NamedObject {
    /// From `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub(crate) fn parse(text: &str, namespace: Option<String>) -> Option<Self> {
        let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [kind, name] => (kind, namespace, name),
            [kind, namespace, name] => (kind, Some(namespace.to_owned()), name),
            _ => return None,
        };
        Some(Self { kind: kind.into(), namespace, name: name.into(), wants_history: false })
    }

    pub(crate) fn is_node(&self) -> bool {
        ["no", "node", "nodes"].iter().any(|kind| kind.eq_ignore_ascii_case(&self.kind))
    }

    pub(crate) fn names(&self, workload: &Workload) -> bool {
        self.is(&workload.owner) || self.is(&workload.id.source)
    }

    pub(crate) fn is(&self, key: &ObjectKey) -> bool {
        if *key.name != self.name || self.namespace.as_deref().is_some_and(|namespace| *namespace != *key.namespace) {
            return false;
        }
        let typed = self.kind.split('.').next().unwrap_or_default();
        let kind = SHORT_NAMES.iter().find(|(short, _)| *short == typed).map_or(typed, |(_, kind)| kind);
        ["", "s", "es"].iter().any(|plural| format!("{}{plural}", key.kind).eq_ignore_ascii_case(kind))
    }
}
