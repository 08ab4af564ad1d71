//! What a policy's match looks at.

use crate::json::Value;
use crate::model::k8s::policy_engine_kinds::TABLE;
use crate::model::release::apis;

/// The object that a policy is matched against. It has no name, since that is often yet to be generated.
#[derive(Clone, Copy)]
pub(super) struct MatchTarget<'a> {
    pub(super) group: &'a str,
    pub(super) version: &'a str,
    pub(super) kind: &'a str,
    pub(super) namespace: &'a str,
    pub(super) labels: &'a Value,
    pub(super) namespace_labels: &'a Value,
}

impl<'a> MatchTarget<'a> {
    pub(super) fn of(object: &'a Value, namespace_labels: &'a Value) -> Self {
        let api_version = object["apiVersion"].text();
        Self {
            group: apis::group_of(api_version),
            version: api_version.rsplit('/').next().unwrap_or_default(),
            kind: object["kind"].text(),
            namespace: Some(object["metadata"]["namespace"].text()).filter(|it| !it.is_empty()).unwrap_or("default"),
            labels: &object["metadata"]["labels"],
            namespace_labels,
        }
    }

    pub(super) fn is_pod_controller(self) -> bool {
        TABLE.pod_controllers.iter().any(|kind| kind == self.kind)
    }

    pub(super) fn as_pod(self) -> Self {
        Self { group: "", version: "v1", kind: "Pod", ..self }
    }

    /// Whether `resource` is its kind's plural.
    pub(super) fn is_served_as(self, resource: &str) -> bool {
        let kind = self.kind.to_lowercase();
        resource.strip_prefix(&kind).is_some_and(|ending| ["", "s", "es"].contains(&ending))
            || kind.strip_suffix('y').is_some_and(|stem| resource.strip_prefix(stem) == Some("ies"))
    }
}

/// Whether a list allows `text`: by naming it, by `*`, or by being empty.
pub(super) fn allows(list: &Value, text: &str) -> bool {
    list.items().is_empty() || list.covers(text)
}
