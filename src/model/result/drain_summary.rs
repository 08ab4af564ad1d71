//! What a report says about the drains as a whole.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::finding::Code;
use crate::model::k8s::object::ObjectKey;

/// What happens to a node once it is drained.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(test, schemars(rename = "Method"))]
pub(crate) enum NodeUpgradeMethod {
    /// The nodes are drained together, and stay out.
    Drain,
    InPlace,
    Replace,
    /// A node keeps its name, and nothing else.
    Reimage,
}

impl NodeUpgradeMethod {
    pub(crate) fn wipes_nodes(self) -> bool {
        matches!(self, Self::Replace | Self::Reimage)
    }
}

/// The result of the simulated drains of all nodes.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Roll"))]
pub(crate) struct DrainSummary {
    pub(crate) method: NodeUpgradeMethod,
    pub(crate) nodes: usize,
    /// The most nodes that any node group drains at once.
    pub(crate) nodes_at_once: usize,
    pub(crate) surge: usize,
    /// False where PodDisruptionBudgets or pods could not be listed, so that a stall may be missed. There is then
    /// no plan.
    pub(crate) complete: bool,
    /// The nodes whose drain stalls, in the order in which the upgrade comes to them.
    pub(crate) stalled_nodes: Vec<String>,
    pub(crate) stalls: Vec<DrainStall>,
    pub(crate) stall_ends: String,
    pub(crate) evicted_pods: usize,
    pub(crate) empty_dir_pods: usize,
    pub(crate) plan: Option<DrainPlan>,
    /// The waves as they were simulated, with their stalled nodes, where `plan` has those that would do better.
    #[serde(skip)]
    pub(crate) course: Vec<DrainWave>,
}

impl DrainSummary {
    /// Counts these nodes as stalled, and takes them out of the plan.
    pub(crate) fn leave_out(&mut self, stalled: &BTreeSet<String>) {
        let join = |nodes: &mut Vec<String>| {
            let known = BTreeSet::from_iter(nodes.iter().cloned());
            nodes.extend(stalled.difference(&known).cloned());
        };
        join(&mut self.stalled_nodes);
        if let Some(plan) = &mut self.plan {
            join(&mut plan.stalled_nodes);
            plan.finishes = false;
            for wave in &mut plan.waves {
                wave.nodes.retain(|node| !stalled.contains(node));
            }
            plan.waves.retain(|wave| !wave.nodes.is_empty());
        }
    }
}

/// The first pod of a workload that holds up a drain, or a node or control plane that does not come back.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Stall"))]
pub(crate) struct DrainStall {
    /// The node. `None` for one that the upgrade itself adds, and where every node is held up.
    pub(crate) node: Option<String>,
    /// The pod. `None` for one that does not exist yet, and where no pod is the cause.
    pub(crate) pod: Option<String>,
    pub(crate) object: ObjectKey,
    pub(crate) code: Code,
    pub(crate) certain: bool,
}

/// Settings for the node upgrade, and the order in which it then drains the nodes.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Plan"))]
pub(crate) struct DrainPlan {
    /// Extra nodes for each node group.
    pub(crate) surge: u32,
    /// How many nodes of each group are drained at once, as a count or a percentage.
    pub(crate) max_unavailable: String,
    /// How many workloads have a replica that is Pending for a time.
    pub(crate) waiting_workloads: usize,
    pub(crate) finishes: bool,
    /// False where a pod is preempted, or deleted at the end of a grace period, in spite of its PodDisruptionBudget.
    pub(crate) keeps_budgets: bool,
    pub(crate) waves: Vec<DrainWave>,
    /// Karpenter replaces every node, and takes none of these settings.
    #[serde(skip)]
    pub(crate) is_karpenters: bool,
    /// It is for `roll`, which adds no nodes.
    #[serde(skip)]
    pub(crate) is_own: bool,
    /// The nodes whose drain stalls. They are in no wave.
    pub(crate) stalled_nodes: Vec<String>,
}

/// Nodes that are drained at the same time.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Wave"))]
pub(crate) struct DrainWave {
    pub(crate) pool: Option<String>,
    pub(crate) control_plane: bool,
    pub(crate) nodes: Vec<String>,
}
