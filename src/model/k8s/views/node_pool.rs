//! Karpenter's NodePools, in `karpenter.sh/v1` and `v1beta1`.

use serde::{Deserialize, Serialize};

use super::labels::{Labels, Requirement};
use super::resource_limits::ResourceList;
use crate::json::Text;

/// A NodePool: which nodes Karpenter may launch, and how fast it may replace them.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodePool {
    pub(crate) spec: NodePoolSpec,
}

/// The settings of a NodePool.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodePoolSpec {
    pub(crate) template: NodeClaimTemplate,
    pub(crate) disruption: Disruption,
    pub(crate) limits: ResourceList,
    pub(crate) weight: Option<i64>,
    /// Set only in a static pool.
    pub(crate) replicas: Option<i64>,
}

/// What each new node of a pool is made from.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeClaimTemplate {
    pub(crate) metadata: NodeClaimMetadata,
    pub(crate) spec: NodeClaimSpec,
}

/// The labels that each new node gets.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeClaimMetadata {
    pub(crate) labels: Labels,
}

/// What a new node must be like, and how long it may live.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeClaimSpec {
    pub(crate) requirements: Vec<Requirement>,
    pub(crate) taints: Vec<Taint>,
    pub(crate) node_class_ref: NodeClassReference,
    pub(crate) expire_after: Option<String>,
    pub(crate) termination_grace_period: Option<String>,
}

/// Names the provider's settings for a pool's machines.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeClassReference {
    pub(crate) group: String,
    pub(crate) kind: Option<String>,
    pub(crate) name: Option<String>,
}

/// A taint that each new node gets.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Taint {
    key: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Text>,
    effect: TaintEffect,
}

/// What a taint does to the pods that do not tolerate it.
#[derive(Debug, Default, Deserialize, Serialize)]
enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// When Karpenter may replace a pool's nodes.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Disruption {
    /// `None` for Karpenter's default. An empty list sets no limit.
    pub(crate) budgets: Option<Vec<DisruptionBudget>>,
    /// Where it was before v1.
    pub(crate) expire_after: Option<String>,
}

/// The most nodes that may be disrupted at once, always or on a schedule.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DisruptionBudget {
    /// A count or a share. Unlike a PodDisruptionBudget's, a count is in quotes.
    pub(crate) nodes: Option<Text>,
    /// `None` for every reason.
    pub(crate) reasons: Option<Vec<DisruptionReason>>,
    pub(crate) schedule: Option<String>,
    pub(crate) duration: Text,
}

/// Why Karpenter disrupts a node.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum DisruptionReason {
    Underutilized,
    Empty,
    Drifted,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}
