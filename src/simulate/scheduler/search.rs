//! Models the scheduler's choice of a node, without trying each one.
//!
//! Like the default scoring, it prefers a lightly loaded node that has no other replica. It only approximates
//! `pkg/scheduler/framework/plugins/noderesources/least_allocated.go` and the other scoring plugins.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::ids::{NodeId, PodGroupId, ShapeId};
use super::{FilterFailure, NodeAvailability, Scheduler};

/// How many nodes are tried after the first that fits, in search of a better one.
const FURTHER_TRIES: usize = 16;

/// The node that a pod gets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ChosenNode {
    pub(crate) node: NodeId,
    /// Whether no other node fits, so that scoring has no say.
    pub(crate) is_forced: bool,
}

impl Scheduler<'_> {
    pub(crate) fn find(&self, shape: ShapeId, pod_group: PodGroupId) -> Option<ChosenNode> {
        let mut shortlist = NodeShortlist::default();
        let flaws = |node: NodeId| {
            let host = &self.hosts[node];
            (
                host.standing == NodeAvailability::Cordoned,
                host.bound_pods().filter(|it| it.pod_group == pod_group).count(),
            )
        };
        if let Some(pins) = &self.catalog.demands[shape].pins {
            let mut nodes: Vec<NodeId> =
                pins.iter().filter_map(|pin| self.by_fine_label.get(pin)).flatten().copied().collect();
            nodes.retain(|&node| {
                self.hosts[node].standing != NodeAvailability::Gone && self.obstacle(shape, node).is_none()
            });
            nodes.sort_by_key(|&node| self.rank_of(node));
            nodes.dedup();
            nodes.into_iter().for_each(|node| shortlist.add(node, flaws(node)));
            return shortlist.choice(true);
        }

        // The cells are merged by load, and one is dropped as soon as it fails for a reason that its nodes share.
        let mut cells: Vec<_> = self.cells.iter().filter(|cell| !cell.is_empty()).map(|cell| cell.iter()).collect();
        let heads = cells.iter_mut().enumerate().filter_map(|(cell, ranks)| Some(Reverse((ranks.next()?, cell))));
        let mut heads: BinaryHeap<_> = heads.collect();
        let mut further_tries = 0;
        while let Some(Reverse((&(.., node), cell))) = heads.pop() {
            match self.obstacle(shape, node) {
                None => shortlist.add(node, flaws(node)),
                Some(obstacle) if self.holds_for_cell(shape, obstacle) => continue,
                Some(_) => {}
            }
            further_tries += usize::from(shortlist.fitting > 0);
            if shortlist.is_settled() || further_tries > FURTHER_TRIES {
                return shortlist.choice(false);
            }
            heads.extend(cells[cell].next().map(|rank| Reverse((rank, cell))));
        }
        shortlist.choice(true)
    }

    fn holds_for_cell(&self, shape: ShapeId, obstacle: FilterFailure) -> bool {
        use FilterFailure::*;
        let is_shared = |key: &str| self.catalog.shared_keys.contains(key);
        match obstacle {
            Cordon | Taint(_) => true,
            NodeAffinity | VolumeAffinity => !self.catalog.demands[shape].reads_fine_keys,
            VolumeZone => super::volumes::ZONE_LABELS.into_iter().flatten().all(is_shared),
            HostPort | Resources | AttachLimit => false,
            SpreadLabel(key) | Spread(key) | PodAffinity(key) | AntiAffinity(key) | OthersAntiAffinity(key) => {
                is_shared(&self.catalog.topology_keys[key])
            }
        }
    }
}

/// What speaks against a node: whether it is cordoned, and how many replicas it has already.
type NodePenalty = (bool, usize);

/// The best node so far, and how many have fitted.
#[derive(Default)]
struct NodeShortlist {
    best: Option<(NodePenalty, NodeId)>,
    fitting: usize,
}

impl NodeShortlist {
    fn add(&mut self, node: NodeId, flaws: NodePenalty) {
        self.fitting += 1;
        if self.best.is_none_or(|(least, _)| flaws < least) {
            self.best = Some((flaws, node));
        }
    }

    fn is_settled(&self) -> bool {
        self.fitting > 1 && self.best.is_some_and(|(flaws, _)| flaws == (false, 0))
    }

    fn choice(&self, saw_all: bool) -> Option<ChosenNode> {
        self.best.map(|(_, node)| ChosenNode { node, is_forced: saw_all && self.fitting == 1 })
    }
}
