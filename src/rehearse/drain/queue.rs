//! Finds nodes for waiting pods: by scheduling, by preemption, or from an autoscaler.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::log::{PendingUntil, PreemptedPod, UnschedulablePod};
use super::pod_inventory::PodManager;
use super::pods::{DrainPod, PodLocation, ReplacementStart};
use super::simulation::DrainSimulation;
use crate::model::cluster::live_pod::PodPhase;
use crate::simulate::scheduler::BoundPod;

#[derive(Default)]
pub(super) struct SchedulingQueue {
    /// Not yet tried.
    pub(super) fresh: Vec<usize>,
    /// They found no node in this wave.
    waiting: Vec<usize>,
    /// They outlasted a wave, so only a node that opens is worth trying.
    parked: Vec<usize>,
    /// The same, and tied to certain nodes, so they are tried only at the very end.
    pinned: Vec<usize>,
}

impl DrainSimulation<'_> {
    /// Pods that the input does not show are placed first. One that is Pending for a reason that we see waits on.
    pub(super) fn settle_in(&mut self) {
        let model = self.cluster.model;
        let has_real_pods = !model.state.world.pods.is_empty();
        for (number, pod) in model.pods.iter().enumerate().filter(|(_, pod)| pod.place == PodLocation::Unscheduled) {
            let is_real = number < model.names.len();
            let is_fixed = model.pod_groups[pod.pod_group].workload.is_some_and(|it| model.state.workloads[it].edited);
            let place = match self.cluster.placement.find(pod.shape, pod.pod_group) {
                Some(_) if is_real && !is_fixed => {
                    self.cluster.histories[number].has_room_today = true;
                    continue;
                }
                Some(choice) => PodLocation::On(choice.node),
                None if !is_real && (model.nodes.is_empty() || !has_real_pods) => {
                    self.record.unplaced.extend((!model.nodes.is_empty()).then_some(pod.pod_group));
                    PodLocation::Elsewhere
                }
                None if model.managed_by(pod) == PodManager::Node => continue,
                None => {
                    if is_real { &mut self.queue.parked } else { &mut self.queue.fresh }.push(number);
                    continue;
                }
            };
            self.cluster.start(number, place);
            self.cluster.histories[number].by_scoring = true;
            self.record.settled.push(DrainPod { place, ..pod });
            if !has_real_pods && pod.start != ReplacementStart::Ready {
                // Its pods are taken to run today: only their replacements fail.
                self.cluster.set(number, DrainPod { place, phase: PodPhase::Running, is_ready: true, ..pod });
            }
        }
        self.schedule(false);
        self.park();
    }

    /// Returns whether any pod got a node. `has_more_room` says that a node has opened or gone.
    pub(super) fn schedule(&mut self, has_more_room: bool) -> bool {
        let catalog = &self.cluster.model.catalog;
        let mut has_placed = false;
        loop {
            let pods = &self.cluster.pods;
            let is_worth_a_try = |pod: &mut usize| has_more_room || catalog.minds_other_pods(pods.get(*pod).shape);
            let mut turn: Vec<usize> = self.queue.waiting.extract_if(.., is_worth_a_try).collect();
            turn.append(&mut self.queue.fresh);
            // Large pods first is the kind order, and small pods first the unkind one.
            turn.sort_by_cached_key(|&pod| (catalog.size(pods.get(pod).shape), Reverse(pod)));
            if !self.is_reversed {
                turn.reverse();
            }
            turn.sort_by_key(|&pod| Reverse(catalog.traits(pods.get(pod).shape).priority));

            let (mut has_progress, mut failed) = (false, HashSet::default());
            for pod in turn {
                let shape = self.cluster.pods.get(pod).shape;
                if !failed.contains(&shape) && self.place(pod) {
                    has_progress = true;
                } else {
                    failed.insert(shape);
                    self.queue.waiting.push(pod);
                }
            }
            if !has_progress {
                return has_placed;
            }
            has_placed = true;
        }
    }

    fn place(&mut self, number: usize) -> bool {
        let pod = self.cluster.pods.get(number);
        let found = self.cluster.placement.find(pod.shape, pod.pod_group).map(|choice| (choice.node, choice.is_forced));
        let found = found.or_else(|| self.preempt(number)).or_else(|| self.scale_up(number));
        found.map(|(node, is_forced)| self.bind(number, node, is_forced)).is_some()
    }

    fn bind(&mut self, pod: usize, node: usize, is_forced: bool) {
        self.cluster.start(pod, PodLocation::On(node));
        let history = &mut self.cluster.histories[pod];
        (history.placed_in_wave, history.by_scoring) = (Some(self.wave), !is_forced);
    }

    fn preempt(&mut self, number: usize) -> Option<(usize, bool)> {
        let (model, pod, version) = (self.cluster.model, self.cluster.pods.get(number), self.cluster.version());
        let counts = &self.cluster.counts;
        let is_spent = |&budget: &usize| {
            model.budgets[budget].budget.status(&counts[budget], version).is_none_or(|it| it.allowed() == 0)
        };
        let is_protected = |bound_pod: &BoundPod| model.eviction_guards[bound_pod.shape].budgets.iter().any(is_spent);
        let preemption = self.cluster.placement.preempt(pod.shape, is_protected)?;
        let is_certain = preemption.is_forced && !self.is_contested(number);
        for victim in &preemption.victims {
            let broken_budget = self.take_by_force(victim.pod);
            let preempted = PreemptedPod { by: pod.pod_group, node: preemption.node, is_certain, broken_budget };
            // Pods below the default priority are there to be preempted.
            if model.catalog.traits(victim.shape).priority >= 0 || broken_budget.is_some() {
                let known = self.record.preemptions.entry(victim.pod_group).or_insert(preempted);
                known.broken_budget = known.broken_budget.or(broken_budget);
            }
        }
        Some((preemption.node, preemption.is_forced))
    }

    /// Removes a pod with no regard for its budget, and returns the budget that this breaks.
    pub(super) fn take_by_force(&mut self, pod: usize) -> Option<usize> {
        let budgets = &self.cluster.model.eviction_guards[self.cluster.pods.get(pod).shape].budgets;
        let is_spent = |budget: &usize| self.cluster.status(*budget).is_none_or(|status| status.allowed() == 0);
        let broken = budgets.iter().copied().find(is_spent).filter(|_| self.cluster.pods.get(pod).is_ready);
        self.record.breaches += usize::from(broken.is_some());
        if self.cluster.remove(pod) {
            self.queue.fresh.push(pod);
        }
        broken
    }

    fn scale_up(&mut self, number: usize) -> Option<(usize, bool)> {
        let pod = self.cluster.pods.get(number);
        let offer = self.offer_for(pod.shape, false)?;
        self.record.guessed.extend(offer.is_guess.then_some(pod.pod_group));
        self.note_unschedulable(number, PendingUntil::NewNode(offer.pool));
        Some((self.launch(offer), false))
    }

    pub(super) fn offer_to_parked(&mut self, node: usize) {
        for pod in std::mem::take(&mut self.queue.parked) {
            match self.cluster.placement.obstacle(self.cluster.pods.get(pod).shape, node) {
                None => self.bind(pod, node, false),
                Some(_) => self.queue.parked.push(pod),
            }
        }
    }

    pub(super) fn park(&mut self) {
        for pod in std::mem::take(&mut self.queue.waiting) {
            let is_pinned = self.cluster.model.catalog.is_pinned(self.cluster.pods.get(pod).shape);
            if is_pinned { &mut self.queue.pinned } else { &mut self.queue.parked }.push(pod);
        }
    }

    /// Gives every pod that still waits one more try, and notes those that are left.
    pub(super) fn note_pods_without_node(&mut self) {
        let SchedulingQueue { waiting, parked, pinned, .. } = &mut self.queue;
        waiting.extend(parked.drain(..).chain(pinned.drain(..)));
        self.schedule(true);
        self.note_the_waiting(PendingUntil::Never);
    }

    pub(super) fn note_the_waiting(&mut self, end: PendingUntil) {
        self.queue.waiting.clone().into_iter().for_each(|pod| self.note_unschedulable(pod, end));
    }

    fn note_unschedulable(&mut self, number: usize, end: PendingUntil) {
        let (model, pod) = (self.cluster.model, self.cluster.pods.get(number));
        let is_as_today = self.cluster.name(number).is_some();
        let is_by_design = model.catalog.traits(pod.shape).priority < 0;
        if !is_as_today
            && !is_by_design
            && self.record.unschedulable_pods.get(&pod.pod_group).is_none_or(|known| known.end < end)
        {
            let unschedulable = self.unschedulable(number, end);
            self.record.unschedulable_pods.insert(pod.pod_group, unschedulable);
        }
    }

    pub(super) fn unschedulable(&mut self, number: usize, end: PendingUntil) -> UnschedulablePod {
        let pod = self.cluster.pods.get(number);
        UnschedulablePod {
            left: self.cluster.histories[number].left(),
            shape: pod.shape,
            refusal: self.cluster.placement.refusal(pod.shape),
            is_contested: self.is_contested(number),
            is_pinned: self.cluster.model.catalog.is_pinned(pod.shape),
            has_no_replica_left: self.cluster.ready[pod.pod_group] == 0,
            capped_by: self.growth.capped.get(&pod.shape).copied(),
            end,
        }
    }

    /// Its own replicas are no rivals: whichever of them gets the place, the workload is one short.
    fn is_contested(&mut self, number: usize) -> bool {
        let (pod, histories) = (self.cluster.pods.get(number), &self.cluster.histories);
        let is_rival = |bound_pod: &BoundPod| {
            let history = histories[bound_pod.pod];
            bound_pod.pod_group != pod.pod_group && (history.by_scoring || history.placed_in_wave == Some(self.wave))
        };
        self.cluster.placement.fits_but_for(pod.shape, is_rival)
    }
}
