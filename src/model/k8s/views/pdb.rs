//! PodDisruptionBudgets.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::labels::LabelSelector;
use crate::json::{Text, Value};
use crate::quantity::IntOrPercent;

/// A PodDisruptionBudget, in `policy/v1` or `policy/v1beta1`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PodDisruptionBudget {
    pub(crate) api_version: Text,
    pub(crate) spec: PodDisruptionBudgetSpec,
    pub(crate) status: PodDisruptionBudgetStatus,
}

/// Which pods a budget covers, and how many of them must stay.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PodDisruptionBudgetSpec {
    /// `None` selects no pod.
    pub(crate) selector: Option<LabelSelector>,
    pub(crate) min_available: Option<PodAmount>,
    pub(crate) max_unavailable: Option<PodAmount>,
    pub(crate) unhealthy_pod_eviction_policy: UnhealthyPodEvictionPolicy,
}

/// A number of pods, which is never in quotes, or a share of them.
#[derive(Debug)]
pub(crate) struct PodAmount(pub(crate) IntOrPercent);

impl<'de> Deserialize<'de> for PodAmount {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let amount = IntOrPercent::of(&Value::deserialize(from)?);
        amount.map(Self).ok_or_else(|| D::Error::custom("a whole number with no quotes, or a share such as 25%"))
    }
}

/// When a pod that runs but is not ready may be evicted.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum UnhealthyPodEvictionPolicy {
    IfHealthyBudget,
    AlwaysAllow,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// What the disruption controller last reported.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PodDisruptionBudgetStatus {
    pub(crate) expected_pods: Option<i64>,
    pub(crate) conditions: Vec<PodDisruptionBudgetCondition>,
}

/// One of a budget's conditions.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PodDisruptionBudgetCondition {
    pub(crate) reason: Text,
}
