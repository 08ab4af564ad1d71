//! Chooses the nodes that are drained together.

use std::collections::{HashMap, VecDeque};

use super::cluster::DrainingCluster;

/// How many nodes are passed over before a wave is left narrower than it may be.
const MOST_PASSED_OVER: usize = 32;

/// Nodes share a wave only if every budget can spare all of their pods at once, and no workload loses all of its.
/// One node alone is always a wave: the API server lets its pods go one by one.
pub(super) fn careful(cluster: &DrainingCluster<'_>, nodes: &mut VecDeque<usize>, width: usize) -> Vec<usize> {
    let mut wave = Vec::new();
    let mut taken = PodsLost::new();
    let mut passed_over = 0;
    while let Some(&node) = nodes.get(passed_over).filter(|_| wave.len() < width && passed_over <= MOST_PASSED_OVER) {
        let losses = losses(cluster, node);
        let is_too_many = |(limit, lost): (&AvailabilityLimit, &usize)| {
            taken.get(limit).is_some_and(|it| it + lost > limit.spare(cluster))
        };
        if losses.iter().any(is_too_many) {
            passed_over += 1;
        } else {
            losses.into_iter().for_each(|(limit, lost)| *taken.entry(limit).or_default() += lost);
            wave.extend(nodes.remove(passed_over));
        }
    }
    wave
}

#[derive(PartialEq, Eq, Hash)]
enum AvailabilityLimit {
    Budget(usize),
    PodGroup(usize),
}

type PodsLost = HashMap<AvailabilityLimit, usize>;

impl AvailabilityLimit {
    fn spare(&self, cluster: &DrainingCluster<'_>) -> usize {
        match *self {
            Self::Budget(budget) => cluster.status(budget).map_or(0, |status| status.allowed()),
            Self::PodGroup(pod_group) => cluster.ready[pod_group].saturating_sub(1),
        }
    }
}

fn losses(cluster: &DrainingCluster<'_>, node: usize) -> PodsLost {
    let mut losses = PodsLost::new();
    for pod in cluster.evictable(node).into_iter().map(|pod| cluster.pods.get(pod)).filter(|pod| pod.is_ready) {
        let budgets = cluster.model.eviction_guards[pod.shape].budgets.iter().copied().map(AvailabilityLimit::Budget);
        budgets
            .chain([AvailabilityLimit::PodGroup(pod.pod_group)])
            .for_each(|limit| *losses.entry(limit).or_default() += 1);
    }
    losses
}
