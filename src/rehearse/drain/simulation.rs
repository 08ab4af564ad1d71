//! Plays a roll through, pool by pool and wave by wave.
//!
//! A node that stalls is opened again and passed over, so that one playing finds every stall and breaks no budget.

use std::collections::{HashMap, VecDeque};

use super::cluster::DrainingCluster;
use super::log::{DrainLog, PendingUntil};
use super::model::DrainModel;
use super::pod_inventory::PodManager;
use super::pods::PodLocation;
use super::queue::SchedulingQueue;
use super::scale_up::ScaleUp;
use super::waves;
use crate::change::drain_procedure::{BarePodPolicy, DrainConcurrency, DrainProcedure};
use crate::model::cluster::live_pod::PodPhase;
use crate::model::result::drain_summary::NodeUpgradeMethod;
use crate::simulate::scheduler::NodeAvailability;

pub(super) struct DrainSimulation<'a> {
    pub(super) cluster: DrainingCluster<'a>,
    pub(super) queue: SchedulingQueue,
    pub(super) growth: ScaleUp,
    pub(super) record: DrainLog,
    /// Takes nodes, pods and ties in the opposite order.
    pub(super) is_reversed: bool,
    pub(super) wave: u32,
    pub(super) procedure: &'a DrainProcedure,
    /// The old nodes whose replacement has already joined.
    successors: HashMap<usize, usize>,
}

/// A node that is being drained, and the pods that are still to go.
struct DrainingNode {
    node: usize,
    pods: Vec<usize>,
}

impl<'a> DrainSimulation<'a> {
    pub(super) fn run(
        model: &'a DrainModel<'a>,
        procedure: &'a DrainProcedure,
        chosen: &[bool],
        takes_every_node: bool,
        is_reversed: bool,
    ) -> Self {
        let mut simulation = Self {
            cluster: DrainingCluster::new(model, is_reversed),
            queue: SchedulingQueue::default(),
            growth: ScaleUp::new(model),
            record: DrainLog::default(),
            is_reversed,
            wave: 0,
            procedure,
            successors: HashMap::new(),
        };
        simulation.settle_in();
        if takes_every_node {
            simulation.try_the_unplaced();
        }
        if procedure.method == NodeUpgradeMethod::Drain {
            let nodes: Vec<usize> = (0..chosen.len()).filter(|&node| chosen[node]).collect();
            simulation.record.nodes_at_once = nodes.len();
            simulation.drain(0, &nodes);
            return simulation;
        }
        for (number, pool) in model.pools.iter().enumerate() {
            let mut nodes: Vec<usize> = pool.nodes.iter().copied().filter(|&node| chosen[node]).collect();
            if is_reversed {
                nodes.reverse();
            }
            match pool.karpenter().filter(|_| procedure.has_drift) {
                Some(spec) => simulation.drift(number, spec, nodes),
                None => simulation.drain_pool(number, nodes.into()),
            }
        }
        simulation.note_pods_without_node();
        simulation
    }

    fn drain_pool(&mut self, pool: usize, mut nodes: VecDeque<usize>) {
        let model = self.cluster.model;
        let by_zone: Vec<Vec<usize>> = Vec::from(nodes.clone())
            .chunk_by(|&a, &b| model.nodes[a].zone() == model.nodes[b].zone())
            .map(<[usize]>::to_vec)
            .collect();
        let pace = match model.pools[pool].is_control_plane {
            true => DrainConcurrency { surge: 0, width: 1 },
            false => self.procedure.pace(nodes.len(), by_zone.len()),
        };
        self.record.surge = self.record.surge.max(pace.surge);
        // One from each zone, and then a second from each.
        let models = (0..nodes.len()).flat_map(|round| by_zone.iter().filter_map(move |zone| zone.get(round).copied()));
        let spares = if self.procedure.method == NodeUpgradeMethod::Replace { 0 } else { pace.surge };
        let spares: Vec<usize> = models.take(spares).map(|like_node| self.open_new_node(pool, like_node)).collect();
        if self.procedure.cordons_pool {
            nodes.iter().for_each(|&node| self.cluster.placement.set_standing(node, NodeAvailability::Cordoned));
        }
        self.record.has_zone_without_surge |= (1..by_zone.len()).contains(&spares.len());
        // Which nodes an upgrader takes together is luck, unless it takes them all.
        let is_careful =
            pace.width > 1 && (self.procedure.is_planned || (!self.is_reversed && pace.width < nodes.len()));
        while !nodes.is_empty() {
            let wave = match is_careful {
                true => waves::careful(&self.cluster, &mut nodes, pace.width),
                false => nodes.drain(..pace.width.min(nodes.len())).collect(),
            };
            if self.procedure.method == NodeUpgradeMethod::Replace {
                for &node in wave.iter().chain(&nodes).take(pace.surge) {
                    if !self.successors.contains_key(&node) {
                        let successor = self.open_new_node(pool, node);
                        self.successors.insert(node, successor);
                    }
                }
            }
            self.record.nodes_at_once = self.record.nodes_at_once.max(wave.len());
            self.drain(pool, &wave);
        }
        spares.into_iter().for_each(|spare| self.drain(pool, &[spare]));
    }

    /// A node that is empty goes on without waiting for the rest of its wave, which may be waiting for it.
    pub(super) fn drain(&mut self, pool: usize, nodes: &[usize]) {
        self.wave += 1;
        nodes.iter().for_each(|&node| self.cluster.placement.set_standing(node, NodeAvailability::Cordoned));
        let mut draining: Vec<DrainingNode> =
            nodes.iter().map(|&node| DrainingNode { node, pods: self.to_evict(node) }).collect();
        let mut done = Vec::new();
        loop {
            while self.evict_what_may_go(&mut draining) | self.schedule(false) || self.end_grace(&mut draining) {}
            self.note_the_waiting(PendingUntil::NodeReturns);
            let emptied: Vec<usize> = draining.extract_if(.., |it| it.pods.is_empty()).map(|it| it.node).collect();
            if emptied.is_empty() || self.procedure.method == NodeUpgradeMethod::Drain {
                break;
            }
            emptied.iter().for_each(|&node| self.finish(pool, node));
            self.schedule(true);
            done.extend(emptied.into_iter().filter(|&node| node < self.cluster.model.nodes.len()));
            if draining.is_empty() {
                break;
            }
        }
        for DrainingNode { node, pods } in &draining {
            pods.iter().for_each(|&pod| self.note_stall(pod, *node));
            self.record.stalled_nodes.push(*node);
        }
        if self.procedure.method != NodeUpgradeMethod::Drain {
            draining.iter().for_each(|stalled| self.reopen(stalled.node));
            self.schedule(!draining.is_empty());
            self.park();
        }
        done.sort_unstable();
        self.record.course.push((pool, nodes.to_vec()));
        self.record.waves.extend((!done.is_empty()).then_some((pool, done)));
    }

    /// Returns whether any pod was deleted.
    fn end_grace(&mut self, draining: &mut [DrainingNode]) -> bool {
        let mut has_deleted = false;
        for DrainingNode { node, pods } in draining {
            has_deleted |= pods.extract_if(.., |pod| self.outlasts_its_grace(*pod, *node)).count() > 0;
        }
        has_deleted
    }

    /// The backends of guards go last, or in the unkind order first.
    fn to_evict(&self, node: usize) -> Vec<usize> {
        let (model, pods) = (self.cluster.model, &self.cluster.pods);
        let mut listed = self.cluster.evictable(node);
        listed.retain(|&pod| {
            self.procedure.bare_pods != BarePodPolicy::Ignored || model.managed_by(pods.get(pod)) != PodManager::Nobody
        });
        listed.retain(|&pod| !self.is_drifting() || !self.stays_to_the_end(pod));
        listed.sort_by_key(|&pod| !model.eviction_guards[pods.get(pod).shape].serves.is_empty());
        if self.is_reversed {
            listed.reverse();
        }
        listed
    }

    /// kubectl asks for all of a node's pods at once, so none of their replacements is ready yet.
    fn evict_what_may_go(&mut self, draining: &mut [DrainingNode]) -> bool {
        let mut has_evicted = false;
        for DrainingNode { node, pods } in draining {
            pods.retain(|&pod| {
                let is_still_there = self.cluster.pods.get(pod).place == PodLocation::On(*node);
                let is_denied = is_still_there
                    && (self.is_held(pod) || self.cluster.denial(pod, self.procedure.bare_pods).is_some());
                if is_still_there && !is_denied {
                    self.evict(pod, *node);
                    has_evicted = true;
                }
                is_denied
            });
        }
        has_evicted
    }

    fn evict(&mut self, number: usize, node: usize) {
        let (model, pod) = (self.cluster.model, self.cluster.pods.get(number));
        let pod_group = &model.pod_groups[pod.pod_group];
        if self.cluster.remove(number) {
            self.queue.fresh.push(number);
        }
        if pod.phase == PodPhase::Finished {
            return;
        }
        self.record.displaced.insert(pod.pod_group);
        if pod.is_ready {
            self.note_backend_outages(number, node);
        }
        let has_its_controller = matches!(pod_group.managed_by, PodManager::Controller | PodManager::NodeName);
        if pod.is_ready && self.cluster.ready[pod.pod_group] == 0 && has_its_controller {
            let is_scored = |&member: &usize| self.cluster.histories[member].by_scoring;
            let is_certain = pod_group.members.len() == 1 || !pod_group.members.iter().any(is_scored);
            let known = self.record.outages.entry(pod.pod_group).or_insert((node, is_certain));
            known.1 |= is_certain;
        }
        if pod_group.managed_by == PodManager::NodeName {
            self.cluster.start(number, PodLocation::On(node));
        }
    }

    fn finish(&mut self, pool: usize, node: usize) {
        let model = self.cluster.model;
        let is_spare = node >= model.nodes.len();
        if !is_spare && self.procedure.method == NodeUpgradeMethod::InPlace {
            return self.reopen(node);
        }
        // A pod that tolerates the cordon may have come back, and ends with the machine.
        let left = self.cluster.evictable(node);
        let (named, others): (Vec<_>, Vec<_>) =
            left.into_iter().partition(|&it| model.managed_by(self.cluster.pods.get(it)) == PodManager::NodeName);
        for pod in others {
            if model.managed_by(self.cluster.pods.get(pod)) == PodManager::Nobody {
                self.cluster.remove(pod);
            } else {
                self.take_by_force(pod);
            }
        }
        self.retire(node);
        match self.procedure.method {
            _ if is_spare || self.is_drifting() || self.successors.contains_key(&node) => {}
            NodeUpgradeMethod::Reimage => {
                let like_node = &model.nodes[node];
                let reborn = self.join(pool, model.pools[pool].new_node(like_node, &like_node.name), node);
                named.into_iter().for_each(|pod| self.cluster.start(pod, PodLocation::On(reborn)));
                self.offer_to_parked(reborn);
            }
            _ => {
                self.open_new_node(pool, node);
            }
        }
    }

    /// A node that was cordoned before the roll stays so.
    fn reopen(&mut self, node: usize) {
        let model = self.cluster.model;
        if model.nodes.get(node).is_some_and(|node| node.is_cordoned) {
            return;
        }
        self.cluster.placement.set_standing(node, NodeAvailability::Open);
        for &resident in model.residents.get(node).into_iter().flatten() {
            if self.cluster.pods.get(resident).place == PodLocation::Gone
                && model.managed_by(model.pods.get(resident)) == PodManager::NodeOperator
            {
                self.cluster.set(resident, model.pods.get(resident));
            }
        }
        self.offer_to_parked(node);
    }

    pub(super) fn open_new_node(&mut self, pool: usize, like_node: usize) -> usize {
        let model = self.cluster.model;
        let fresh = model.pools[pool].new_node(&model.nodes[like_node], &self.growth.next_name());
        let node = self.join(pool, fresh, like_node);
        self.offer_to_parked(node);
        node
    }
}
