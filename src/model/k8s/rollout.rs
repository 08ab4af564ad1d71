//! How a controller moves its pods to a new template.

use crate::json::Value;
use crate::quantity::IntOrPercent;

/// How a workload's controller replaces its pods when the template changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RolloutStrategy {
    /// How many pods there may be above and below the number wanted.
    Rolling {
        surge: usize,
        unavailable: usize,
    },
    Recreate,
    /// Only a pod that is deleted is replaced.
    OnDelete,
    /// A paused Deployment, or a StatefulSet whose partition spares every pod.
    Held,
}

impl RolloutStrategy {
    /// `None` for a kind that has no rollouts. `pods` is the number wanted.
    pub(crate) fn of(object: &Value, pods: usize) -> Option<Self> {
        let kind = object["kind"].text();
        let spec = &object["spec"];
        let strategy = spec["strategy"].present().unwrap_or(&spec["updateStrategy"]);
        let amount = |field: &str, usual| IntOrPercent::of(&strategy["rollingUpdate"][field]).unwrap_or(usual);
        let was_manual = matches!(object["apiVersion"].text(), "extensions/v1beta1" | "apps/v1beta1");
        let (surge, unavailable) = match (kind, strategy["type"].text()) {
            ("Deployment" | "StatefulSet", _) if is_held(object) => return Some(Self::Held),
            ("Deployment", "Recreate") => return Some(Self::Recreate),
            ("DaemonSet" | "StatefulSet", "OnDelete") => return Some(Self::OnDelete),
            ("DaemonSet" | "StatefulSet", "") if was_manual => return Some(Self::OnDelete),
            ("Deployment", _) => {
                let unavailable = match amount("maxUnavailable", IntOrPercent::Percent(25)) {
                    IntOrPercent::Percent(share) => pods * share as usize / 100,
                    count => count.rounded_up(pods),
                };
                (amount("maxSurge", IntOrPercent::Percent(25)).rounded_up(pods), unavailable)
            }
            ("DaemonSet", _) => (
                amount("maxSurge", IntOrPercent::Count(0)).rounded_up(pods),
                amount("maxUnavailable", IntOrPercent::Count(1)).rounded_up(pods),
            ),
            ("StatefulSet", _) => (0, amount("maxUnavailable", IntOrPercent::Count(1)).rounded_down(pods)),
            _ => return None,
        };
        // A rollout that could move neither way takes one pod down.
        Some(Self::Rolling { surge, unavailable: unavailable.max(usize::from(surge == 0)).min(pods) })
    }
}

pub(crate) fn is_held(object: &Value) -> bool {
    let spec = &object["spec"];
    let partition = spec["updateStrategy"]["rollingUpdate"]["partition"].as_u64().unwrap_or(0);
    spec["paused"].is_true() || partition >= spec["replicas"].as_u64().unwrap_or(1).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::json;

    #[test]
    fn shares_round_as_each_controller_rounds_them() {
        let pace = |kind: &str, limits: Value, pods| {
            let field = if kind == "Deployment" { "strategy" } else { "updateStrategy" };
            match RolloutStrategy::of(&json!({"kind": kind, "spec": {field: {"rollingUpdate": limits}}}), pods) {
                Some(RolloutStrategy::Rolling { surge, unavailable }) => (surge, unavailable),
                other => panic!("{other:?}"),
            }
        };
        assert_eq!(pace("Deployment", json!({}), 3), (1, 0));
        assert_eq!(pace("Deployment", json!({}), 10), (3, 2));
        assert_eq!(pace("Deployment", json!({"maxSurge": 0, "maxUnavailable": "10%"}), 3), (0, 1));
        assert_eq!(pace("DaemonSet", json!({"maxUnavailable": "10%"}), 11), (0, 2));
        assert_eq!(pace("DaemonSet", json!({"maxSurge": 1, "maxUnavailable": 0}), 11), (1, 0));
        assert_eq!(pace("StatefulSet", json!({}), 5), (0, 1));
    }
}
