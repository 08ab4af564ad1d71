//! Operators that manage their own PodDisruptionBudgets, from `data/operators.toml`.
//!
//! Follows no one upstream file: each row names its own source.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::json::Value;
use crate::model::embedded;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::views::labels::{LabelOperator, LabelSelector};
use crate::model::k8s::{selector, views};

/// The content of `data/operators.toml`, whose header explains each field.
#[derive(Deserialize)]
struct OperatorTable {
    budgets: Vec<OperatorRule>,
    node_pods: Vec<OperatorNodePods>,
}

static TABLE: LazyLock<OperatorTable> = LazyLock::new(|| embedded::table(include_str!("../../../data/operators.toml")));

/// How to recognise one operator's PodDisruptionBudgets, and when it lets their pods go.
#[derive(Deserialize)]
pub(crate) struct OperatorRule {
    pub(crate) operator: String,
    selects: BTreeMap<String, String>,
    owner: Option<OwnerPattern>,
    webhook: Option<String>,
    pub(crate) gives_way: EvictionAllowed,
    certain: Option<bool>,
    #[serde(default)]
    certain_if_single: Vec<String>,
    pub(crate) because: String,
    pub(crate) fix: String,
    pub(crate) unseen: Option<String>,
}

/// A PodDisruptionBudget's owner, as `GROUP/KIND`, and the end of its own name.
#[derive(Deserialize)]
struct OwnerPattern {
    kind: String,
    #[serde(default)]
    name_ends: String,
}

/// When an operator lets go of a pod that its PodDisruptionBudget holds.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum EvictionAllowed {
    Never,
    ToAReplica,
    ToAReplicaOrAlone,
    ToAnotherNode,
    NodeByNode,
    PodByPod,
}

/// Pods that an operator runs on each node, with no DaemonSet.
#[derive(Deserialize)]
struct OperatorNodePods {
    labels: Value,
    #[serde(default)]
    namespace_starts: String,
}

/// Who looks after a PodDisruptionBudget.
pub(crate) enum PdbOwner {
    Person,
    /// An operator in our table, with whether a stall is certain or hangs on the operator's own state.
    Known(&'static OperatorRule, bool),
    /// Another operator, with its name as well as we can tell.
    Unknown(String),
}

impl PdbOwner {
    /// Works out who looks after `budget`. `members` are the labels of each pod under it.
    pub(crate) fn of<'a>(budget: &Value, webhooks: &[&str], members: impl Iterator<Item = &'a Value> + Clone) -> Self {
        let metadata = &budget["metadata"];
        let owner = |it: &Value| {
            ObjectKey::new(it["apiVersion"].text(), it["kind"].text(), metadata["namespace"].text(), it["name"].text())
        };
        let owners: Vec<ObjectKey> = metadata["ownerReferences"].items().iter().map(owner).collect();
        let selector: LabelSelector = views::read(&budget["spec"]["selector"]);
        let name = metadata["name"].text();
        if let Some(operator_rule) = TABLE.budgets.iter().find(|it| it.fits(name, &selector, &owners, webhooks)) {
            let is_single = |label: &String| members.clone().filter(|labels| labels[label] == "true").count() == 1;
            return Self::Known(
                operator_rule,
                operator_rule.certain.unwrap_or(true) || operator_rule.certain_if_single.iter().any(is_single),
            );
        }
        let manager =
            Some(metadata["labels"]["app.kubernetes.io/managed-by"].text()).filter(|it| it.contains("operator"));
        let custom_owner = owners.iter().find(|owner| !owner.group.is_empty());
        custom_owner
            .map(|it| format!("{}.{}", it.kind, it.group))
            .or(manager.map(String::from))
            .map_or(Self::Person, Self::Unknown)
    }

    pub(crate) fn operator_rule(&self) -> Option<&'static OperatorRule> {
        if let Self::Known(operator_rule, _) = self { Some(operator_rule) } else { None }
    }
}

impl OperatorRule {
    fn fits(&self, name: &str, selector: &LabelSelector, owners: &[ObjectKey], webhooks: &[&str]) -> bool {
        let asks_for = |(key, wanted): (&String, &String)| {
            let lists =
                selector.match_expressions.iter().filter(|it| it.key == *key && it.operator == LabelOperator::In);
            let mut values = lists.flat_map(|it| &it.values).chain(selector.match_labels.get(key.as_str()));
            values.any(|value| wanted == "*" || *wanted == value.as_str())
        };
        let is_owner = |wanted: &OwnerPattern| {
            name.ends_with(&wanted.name_ends)
                && owners.iter().any(|owner| wanted.kind.split_once('/') == Some((&owner.group, &owner.kind)))
        };
        (self.selects.iter().all(asks_for) || self.owner.as_ref().is_some_and(is_owner))
            && self.webhook.as_ref().is_none_or(|name| webhooks.contains(&name.as_str()))
    }
}

/// Whether an operator runs such a pod on each node.
pub(crate) fn is_node_pod(namespace: &str, labels: &Value) -> bool {
    TABLE
        .node_pods
        .iter()
        .any(|row| namespace.starts_with(&row.namespace_starts) && selector::has_all(labels, &row.labels))
}
