//! Chooses the nodes that are drained together.

use std::collections::{HashMap, VecDeque};

use super::cluster::DrainingCluster;
use super::ids::{NodeId, PdbId, PodGroupId};

/// How many nodes are passed over before a wave is left narrower than it may be.
const MOST_PASSED_OVER: usize = 32;

/// Takes from `nodes` the next wave of at most `width`, in the most favourable order.
///
/// Nodes share a wave only if every PodDisruptionBudget can spare all of their pods at once, and every workload keeps
/// a ready pod. One node alone is always a wave: the API server lets its pods go one by one.
pub(super) fn take_safe_wave(cluster: &DrainingCluster<'_>, nodes: &mut VecDeque<NodeId>, width: usize) -> Vec<NodeId> {
    let mut wave = Vec::new();
    let mut taken = ReadyPodsLost::new();
    let mut passed_over = 0;
    while wave.len() < width && passed_over <= MOST_PASSED_OVER {
        let Some(&node) = nodes.get(passed_over) else { break };
        let losses = losses(cluster, node);
        let is_too_many = |(limit, lost): (&AvailabilityLimit, &usize)| {
            taken.get(limit).is_some_and(|already| already + lost > limit.spare(cluster))
        };
        if losses.iter().any(is_too_many) {
            passed_over += 1;
            continue;
        }
        for (limit, lost) in losses {
            *taken.entry(limit).or_default() += lost;
        }
        nodes.remove(passed_over);
        wave.push(node);
    }
    wave
}

/// A PodDisruptionBudget or pod group of which a wave must not take too many pods.
#[derive(PartialEq, Eq, Hash)]
enum AvailabilityLimit {
    Pdb(PdbId),
    PodGroup(PodGroupId),
}

/// How many ready pods are taken from each limit.
type ReadyPodsLost = HashMap<AvailabilityLimit, usize>;

impl AvailabilityLimit {
    fn spare(&self, cluster: &DrainingCluster<'_>) -> usize {
        match *self {
            Self::Pdb(pdb) => cluster.status(pdb).map_or(0, |status| status.allowed()),
            Self::PodGroup(pod_group) => cluster.ready_pods[pod_group].saturating_sub(1),
        }
    }
}

fn losses(cluster: &DrainingCluster<'_>, node: NodeId) -> ReadyPodsLost {
    let mut losses = ReadyPodsLost::new();
    for pod in cluster.evictable(node).into_iter().map(|pod| cluster.pods.get(pod)).filter(|pod| pod.is_ready) {
        for &pdb in &cluster.model.eviction_rules[pod.shape].pdbs {
            *losses.entry(AvailabilityLimit::Pdb(pdb)).or_default() += 1;
        }
        *losses.entry(AvailabilityLimit::PodGroup(pod.pod_group)).or_default() += 1;
    }
    losses
}
