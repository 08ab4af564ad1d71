//! What happened in one playing of a roll. Each kind of event is kept once for each family.

use std::collections::{BTreeMap, BTreeSet};

use super::eviction::Denial;
use crate::simulate::disruption::Status;
use crate::simulate::scheduler::{Obstacle, Refusal};

#[derive(Default)]
pub(super) struct Record {
    /// Each with its pool. They hold only the first nodes, and only those that were drained.
    pub(super) waves: Vec<(usize, Vec<usize>)>,
    pub(super) stalled_nodes: Vec<usize>,
    pub(super) stalls: BTreeMap<(usize, Denial), Stall>,
    pub(super) strandings: BTreeMap<usize, Stranding>,
    /// Families that had no ready pod left, with the node and whether that is so wherever pods are placed.
    pub(super) outages: BTreeMap<usize, (usize, bool)>,
    /// By the victim's family.
    pub(super) preemptions: BTreeMap<usize, Preempted>,
    /// Families whose pods the roll itself took off a node.
    pub(super) displaced: BTreeSet<usize>,
    /// How often a pod was taken from a budget that had none to spare.
    pub(super) breaches: usize,
    /// Families with a replica that the input does not show, and that fits none of its nodes.
    pub(super) unplaced: BTreeSet<usize>,
    pub(super) surge: usize,
    /// A pool has fewer spare nodes than zones, and which zones get them is the provider's choice.
    pub(super) has_zone_without_surge: bool,
    pub(super) nodes_at_once: usize,
}

pub(super) struct Stall {
    /// Its place among the stalls of this playing.
    pub(super) order: usize,
    /// Empty where the input shows no node for the pod.
    pub(super) nodes: Vec<usize>,
    pub(super) pod: Option<String>,
    pub(super) shape: usize,
    pub(super) is_ready: bool,
    pub(super) status: Option<Status>,
    pub(super) why: Why,
}

/// Why a budget has no eviction left, or a guard no backend.
pub(super) enum Why {
    /// It would be no different with every pod ready.
    Always,
    /// The controller cannot count this family's pods.
    Uncountable(usize),
    /// A pod is not ready today, by name if it has one.
    Ailing(usize, Option<String>),
    /// A pod is Pending today, though a node has room for it.
    Starting(String),
    /// There are fewer pods than replicas.
    Short,
    CannotStart(usize),
    Stranded(usize, Box<Stranding>),
}

#[derive(Clone)]
pub(super) struct Stranding {
    /// `None` for a replica that the change adds.
    pub(super) left: Option<usize>,
    pub(super) shape: usize,
    pub(super) refusal: Refusal,
    /// It would have fitted, had other displaced pods come later or gone elsewhere.
    pub(super) is_contested: bool,
    /// It names the nodes that it can use.
    pub(super) is_pinned: bool,
    pub(super) has_no_replica_left: bool,
    pub(super) end: End,
}

impl Stranding {
    pub(super) fn is_tied_to_a_zone(&self) -> bool {
        !self.is_pinned && matches!(self.refusal.nearest, Obstacle::VolumeAffinity | Obstacle::VolumeZone)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum End {
    /// An autoscaler adds a node to this pool.
    NewNode(usize),
    NodeReturns,
    Never,
}

pub(super) struct Preempted {
    pub(super) by: usize,
    pub(super) node: usize,
    pub(super) is_certain: bool,
    pub(super) broken_budget: Option<usize>,
}

impl Record {
    pub(super) fn denials(&self) -> BTreeSet<Denial> {
        self.stalls.keys().map(|(_, denial)| *denial).collect()
    }

    pub(super) fn wants_a_zone(&self) -> bool {
        self.stalls.values().any(|stall| matches!(&stall.why, Why::Stranded(_, it) if it.is_tied_to_a_zone()))
    }

    /// The stalls that more room would prevent, and the breaches.
    pub(super) fn wants_room(&self) -> usize {
        self.breaches + self.stalls.values().filter(|stall| matches!(stall.why, Why::Stranded(..))).count()
    }
}
