//! The cluster in the middle of a roll: where each pod is, and the counts that follow from that.

use std::num::NonZeroU32;

use super::model::DrainModel;
use super::pod_inventory::PodManager;
use super::pods::{DrainPod, DrainPods, PodLocation, ReplacementStart};
use crate::model::cluster::live_pod::PodPhase;
use crate::model::k8s::node::Node;
use crate::model::release::version::Version;
use crate::simulate::disruption::{PdbPodCount, PdbStatus};
use crate::simulate::scheduler::{BoundPod, NodeAvailability, Scheduler};

pub(super) struct DrainingCluster<'a> {
    pub(super) model: &'a DrainModel<'a>,
    pub(super) placement: Scheduler<'a>,
    pub(super) pods: DrainPods,
    pub(super) histories: Vec<PodHistory>,
    pub(super) counts: Vec<PdbPodCount>,
    /// Ready pods, for each family and for each guard.
    pub(super) ready: Vec<usize>,
    pub(super) backends: Vec<usize>,
    /// The finished pods on each of the first nodes. The scheduler does not see them, but a drain does.
    pub(super) finished: Vec<Vec<usize>>,
    /// Each change of a pod, for a test to replay.
    #[cfg(test)]
    pub(super) trace: Vec<(usize, DrainPod)>,
}

/// Its numbers are narrow, since there is one for each pod in each playing.
#[derive(Clone, Copy, Default)]
pub(super) struct PodHistory {
    /// One more than the node's number.
    left: Option<NonZeroU32>,
    pub(super) placed_in_wave: Option<u32>,
    /// It could have been given another node.
    pub(super) by_scoring: bool,
    /// It is Pending for no reason that we see, perhaps only because it is new.
    pub(super) has_room_today: bool,
}

impl PodHistory {
    /// The node that it last had to leave.
    pub(super) fn left(&self) -> Option<usize> {
        self.left.map(|node| node.get() as usize - 1)
    }
}

impl<'a> DrainingCluster<'a> {
    pub(super) fn new(model: &'a DrainModel<'a>, is_reversed: bool) -> Self {
        let mut cluster = Self {
            model,
            placement: Scheduler::new(&model.catalog, model.state.world.version, is_reversed),
            pods: DrainPods::with_capacity(model.pods.len()),
            histories: Vec::with_capacity(model.pods.len()),
            counts: vec![PdbPodCount::default(); model.budgets.len()],
            ready: vec![0; model.pod_groups.len()],
            backends: vec![0; model.guards.len()],
            finished: vec![Vec::new(); model.nodes.len()],
            #[cfg(test)]
            trace: Vec::new(),
        };
        cluster.placement.add_absent_nodes(model.nodes);
        model.pods.iter().for_each(|pod| cluster.create(pod));
        (0..model.nodes.len()).for_each(|node| cluster.placement.admit(node));
        cluster
    }

    pub(super) fn version(&self) -> Version {
        self.model.state.world.version
    }

    pub(super) fn status(&self, budget: usize) -> Option<PdbStatus> {
        self.model.budgets[budget].budget.status(&self.counts[budget], self.version())
    }

    fn create(&mut self, pod: DrainPod) {
        self.pods.push(DrainPod { place: PodLocation::Gone, ..pod });
        self.histories.push(PodHistory::default());
        self.set(self.pods.len() - 1, pod);
    }

    pub(super) fn set(&mut self, number: usize, pod: DrainPod) {
        self.count(number, -1);
        self.pods.set(number, DrainPod { is_ready: pod.is_ready && pod.place != PodLocation::Gone, ..pod });
        self.count(number, 1);
        #[cfg(test)]
        self.trace.push((number, self.pods.get(number)));
    }

    fn count(&mut self, number: usize, step: isize) {
        let pod = self.pods.get(number);
        match (pod.place, pod.phase, step > 0) {
            (PodLocation::Gone, ..) => return,
            (PodLocation::On(node), PodPhase::Finished, true) => self.finished[node].push(number),
            (PodLocation::On(node), PodPhase::Finished, false) => self.finished[node].retain(|&other| other != number),
            (PodLocation::On(node), _, true) => {
                self.placement.bind(node, BoundPod { pod: number, shape: pod.shape, pod_group: pod.pod_group })
            }
            (PodLocation::On(node), _, false) => self.placement.unbind(node, number),
            _ => {}
        }
        let eviction_guards = &self.model.eviction_guards[pod.shape];
        for &budget in &eviction_guards.budgets {
            self.counts[budget].add(self.model.pod_groups[pod.pod_group].scale, pod.is_ready, step);
        }
        if pod.is_ready {
            self.ready[pod.pod_group] = self.ready[pod.pod_group].saturating_add_signed(step);
            eviction_guards
                .serves
                .iter()
                .for_each(|&guard| self.backends[guard] = self.backends[guard].saturating_add_signed(step));
        }
    }

    /// Starts a pod, or its replacement, on a node.
    pub(super) fn start(&mut self, number: usize, place: PodLocation) {
        let pod = self.pods.get(number);
        let phase = if pod.start == ReplacementStart::Stuck { PodPhase::Waiting } else { PodPhase::Running };
        let place = if pod.start == ReplacementStart::Refused { PodLocation::Gone } else { place };
        self.set(number, DrainPod { place, phase, is_ready: pod.start == ReplacementStart::Ready, ..pod });
    }

    /// Takes a pod off its node. Returns whether a replacement now waits for the scheduler.
    pub(super) fn remove(&mut self, number: usize) -> bool {
        let pod = self.pods.get(number);
        if let PodLocation::On(node) = pod.place {
            self.histories[number].left = NonZeroU32::new(node as u32 + 1);
        }
        let is_replaced = pod.phase != PodPhase::Finished
            && pod.start != ReplacementStart::Refused
            && matches!(self.model.managed_by(pod), PodManager::Controller | PodManager::Job | PodManager::LooseOwner);
        let place = if is_replaced { PodLocation::Unscheduled } else { PodLocation::Gone };
        self.set(number, DrainPod { place, phase: PodPhase::Waiting, is_ready: false, ..pod });
        is_replaced
    }

    /// The pods on a node that a drain evicts.
    pub(super) fn evictable(&self, node: usize) -> Vec<usize> {
        let running = self.placement.bound_pods(node).map(|bound_pod| bound_pod.pod);
        let mut pods: Vec<usize> =
            running.filter(|&pod| self.model.managed_by(self.pods.get(pod)) != PodManager::Node).collect();
        pods.extend(self.finished.get(node).into_iter().flatten());
        pods.sort_unstable();
        pods
    }

    /// Adds a node, with the per-node pods that the first node `like_node` has.
    pub(super) fn add_node(&mut self, node: Node, like_node: usize) -> usize {
        let number = self.placement.add_node(node);
        for &resident in &self.model.residents[like_node] {
            let pod = self.model.pods.get(resident);
            if pod.phase != PodPhase::Finished {
                self.create(DrainPod { place: PodLocation::On(number), ..pod });
            }
        }
        number
    }

    /// Its per-node pods go with it.
    pub(super) fn remove_node(&mut self, node: usize) {
        let pods: Vec<usize> = self.placement.bound_pods(node).map(|bound_pod| bound_pod.pod).collect();
        pods.into_iter().for_each(|pod| self.set(pod, DrainPod { place: PodLocation::Gone, ..self.pods.get(pod) }));
        self.placement.set_standing(node, NodeAvailability::Gone);
    }

    /// `None` for a pod that the input does not show, such as a replacement.
    pub(super) fn name(&self, pod: usize) -> Option<&'a str> {
        self.model.names.get(pod).filter(|_| self.histories[pod].left.is_none()).copied()
    }
}
