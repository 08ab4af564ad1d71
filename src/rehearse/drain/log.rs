//! What happened in one playing of a roll. Each kind of event is kept once for each family.

use std::collections::{BTreeMap, BTreeSet};

use super::deadlocks::LastBackendDrained;
use super::eviction::EvictionDenial;
use super::pods::DrainPod;
use crate::simulate::disruption::PdbStatus;
use crate::simulate::scheduler::{FilterFailure, FitError};

#[derive(Default)]
pub(super) struct DrainLog {
    /// Each with its pool. They hold only the first nodes, and only those that were drained.
    pub(super) waves: Vec<(usize, Vec<usize>)>,
    /// The same, with the nodes that stall.
    pub(super) course: Vec<(usize, Vec<usize>)>,
    pub(super) stalled_nodes: Vec<usize>,
    pub(super) stalls: BTreeMap<(usize, EvictionDenial), BlockedEviction>,
    pub(super) unschedulable_pods: BTreeMap<usize, UnschedulablePod>,
    /// Families that had no ready pod left, with the node and whether that is so wherever pods are placed.
    pub(super) outages: BTreeMap<usize, (usize, bool)>,
    /// By guard.
    pub(super) backend_outages: BTreeMap<usize, LastBackendDrained>,
    /// By the victim's family.
    pub(super) preemptions: BTreeMap<usize, PreemptedPod>,
    /// Families whose pods the roll itself took off a node.
    pub(super) displaced: BTreeSet<usize>,
    /// How often a pod was taken from a budget that had none to spare.
    pub(super) breaches: usize,
    /// Families with a replica that the input does not show, and that fits none of its nodes.
    pub(super) unplaced: BTreeSet<usize>,
    /// The pods that had no node in the input, where they were put before the first drain.
    pub(super) settled: Vec<DrainPod>,
    /// Each with the nodes that it keeps from Karpenter's roll.
    pub(super) holds: BTreeMap<DriftBlocker, Vec<usize>>,
    /// By family, the pods for which Karpenter found no node.
    pub(super) without_node: BTreeMap<usize, UnschedulablePod>,
    /// By family.
    pub(super) forced: BTreeMap<usize, ForcedDeletion>,
    /// Families that got a node of a kind that no pool is seen to have.
    pub(super) guessed: BTreeSet<usize>,
    pub(super) surge: usize,
    /// A pool has fewer spare nodes than zones, and which zones get them is the provider's choice.
    pub(super) has_zone_without_surge: bool,
    pub(super) nodes_at_once: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum DriftBlocker {
    /// These four name a pool.
    Image(usize),
    Budget(usize),
    UnreadyNodes(usize),
    NodeLimit(usize),
    Node(usize),
    /// `is_there` is false for a pod that only the simulation put on the node.
    Pod {
        pod_group: usize,
        shape: usize,
        is_there: bool,
    },
    NoNodeForPod(usize),
}

/// A pod that is deleted at the end of its node's grace period.
pub(super) struct ForcedDeletion {
    pub(super) node: usize,
    pub(super) broken_budget: Option<usize>,
}

pub(super) struct BlockedEviction {
    /// Its place among the stalls of this playing.
    pub(super) order: usize,
    /// Empty where the input shows no node for the pod.
    pub(super) nodes: Vec<usize>,
    pub(super) pod: Option<String>,
    pub(super) shape: usize,
    pub(super) is_ready: bool,
    pub(super) status: Option<PdbStatus>,
    pub(super) why: StallCause,
}

/// Why a budget has no eviction left, or a guard no backend.
pub(super) enum StallCause {
    /// It would be no different with every pod ready.
    Always,
    /// The controller cannot count this family's pods.
    Uncountable(usize),
    /// A pod is not ready today, by name if it has one.
    UnreadyPods(usize, Option<String>),
    /// A pod is Pending today, though a node has room for it.
    Starting(String),
    /// There are fewer pods than replicas.
    Short,
    CannotStart(usize),
    Unschedulable(usize, Box<UnschedulablePod>),
}

#[derive(Clone)]
pub(super) struct UnschedulablePod {
    /// `None` for a replica that the change adds.
    pub(super) left: Option<usize>,
    pub(super) shape: usize,
    pub(super) refusal: FitError,
    /// It would have fitted, had other displaced pods come later or gone elsewhere.
    pub(super) is_contested: bool,
    /// It names the nodes that it can use.
    pub(super) is_pinned: bool,
    pub(super) has_no_replica_left: bool,
    /// A pool that would add a node for it, but for its limit.
    pub(super) capped_by: Option<usize>,
    pub(super) end: PendingUntil,
}

impl UnschedulablePod {
    pub(super) fn is_tied_to_a_zone(&self) -> bool {
        !self.is_pinned && matches!(self.refusal.nearest, FilterFailure::VolumeAffinity | FilterFailure::VolumeZone)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PendingUntil {
    /// An autoscaler adds a node to this pool.
    NewNode(usize),
    NodeReturns,
    Never,
}

pub(super) struct PreemptedPod {
    pub(super) by: usize,
    pub(super) node: usize,
    pub(super) is_certain: bool,
    pub(super) broken_budget: Option<usize>,
}

impl DrainLog {
    pub(super) fn hold(&mut self, hold: DriftBlocker, node: usize) {
        let nodes = self.holds.entry(hold).or_default();
        nodes.extend((nodes.last() != Some(&node)).then_some(node));
    }

    /// For a node that was played as if it were free to go.
    pub(super) fn leave_out(&mut self, hold: DriftBlocker, node: usize) {
        self.hold(hold, node);
        self.stalled_nodes.extend((!self.stalled_nodes.contains(&node)).then_some(node));
        self.waves.retain_mut(|(_, nodes)| {
            nodes.retain(|&other| other != node);
            !nodes.is_empty()
        });
    }

    pub(super) fn denials(&self) -> BTreeSet<EvictionDenial> {
        self.stalls.keys().map(|(_, denial)| *denial).collect()
    }

    pub(super) fn wants_a_zone(&self) -> bool {
        self.stalls
            .values()
            .any(|stall| matches!(&stall.why, StallCause::Unschedulable(_, it) if it.is_tied_to_a_zone()))
    }

    /// The stalls that more room would prevent, and the breaches.
    pub(super) fn wants_room(&self) -> usize {
        self.breaches + self.stalls.values().filter(|stall| matches!(stall.why, StallCause::Unschedulable(..))).count()
    }
}
