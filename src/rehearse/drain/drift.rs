//! Karpenter's own roll. It takes a node only once each of its pods may go, and has somewhere to go.

use std::collections::VecDeque;

use super::eviction::EvictionDenial;
use super::log::{DriftBlocker, ForcedDeletion, PendingUntil};
use super::pod_inventory::PodManager;
use super::pods::{DrainPod, PodLocation};
use super::simulation::DrainSimulation;
use crate::change::drain_procedure::DrainProcedure;
use crate::json::json;
use crate::json::redacted::REDACTED;
use crate::model::addons::karpenter::{DISRUPTED_TAINT, NODES, NodePool, TerminationGracePeriod};
use crate::model::cluster::live_pod::PodPhase;
use crate::model::k8s::node::NodeReadiness;
use crate::simulate::scheduler::NodeAvailability;

/// Why Karpenter passes a node over.
enum DriftSkipReason {
    Held(Vec<DriftBlocker>),
    Denied(Vec<(usize, EvictionDenial)>),
}

/// Pods that were moved only to see whether they fit, each with the node that it is still on.
type TrialMoves = Vec<(usize, usize)>;

impl DrainSimulation<'_> {
    pub(super) fn drift(&mut self, pool: usize, spec: &NodePool, nodes: Vec<usize>) {
        let model = self.cluster.model;
        let usual = std::mem::replace(&mut self.procedure, DrainProcedure::karpenters());
        let members = &model.pools[pool].nodes;
        let allowed = spec.budgets.width(members.len());
        let unready = members.iter().filter(|&&node| model.nodes[node].health != NodeReadiness::Ready).count();

        // The nodes go on as if the pool's own holds were lifted, so that one playing finds every stall.
        let mut waiting = VecDeque::from(nodes.clone());
        let mut barred = self.take_in_waves(pool, spec, &mut waiting, allowed.saturating_sub(unready).max(1));
        if barred.len() < nodes.len() {
            waiting.extend(barred.drain(..).map(|(node, _)| node));
            barred = self.take_in_waves(pool, spec, &mut waiting, 1);
        }
        for (node, bar) in barred {
            match bar {
                DriftSkipReason::Held(holds) => holds.into_iter().for_each(|hold| self.record.hold(hold, node)),
                DriftSkipReason::Denied(pods) => {
                    pods.into_iter().for_each(|(pod, denial)| self.note_denial(pod, Some(node), denial))
                }
            }
            self.record.stalled_nodes.push(node);
        }
        let holds = [
            model.drift.is_closed(pool).then_some(DriftBlocker::Budget(pool)),
            ((1..=unready).contains(&allowed)).then_some(DriftBlocker::UnreadyNodes(pool)),
        ];
        for &node in &nodes {
            let pinned = model.drift.is_pinned(node).then_some(DriftBlocker::Image(pool));
            holds.into_iter().chain([pinned]).flatten().for_each(|hold| self.record.leave_out(hold, node));
        }
        self.procedure = usual;
    }

    fn take_in_waves(
        &mut self,
        pool: usize,
        spec: &NodePool,
        nodes: &mut VecDeque<usize>,
        width: usize,
    ) -> Vec<(usize, DriftSkipReason)> {
        let mut barred = Vec::new();
        while !nodes.is_empty() {
            let (mut wave, mut trial) = (Vec::new(), TrialMoves::new());
            while let Some(node) = nodes.pop_front_if(|_| wave.len() < width) {
                match self.bar(node).map_or_else(|| self.make_room(pool, spec, node, &mut trial), Err) {
                    Ok(()) => wave.push(node),
                    Err(bar) => barred.push((node, bar)),
                }
            }
            self.undo(trial);
            self.record.nodes_at_once = self.record.nodes_at_once.max(wave.len());
            self.drain(pool, &wave);
            for node in wave.into_iter().filter(|&node| self.cluster.placement.standing(node) != NodeAvailability::Gone)
            {
                self.growth.count(pool, node, self.cluster.placement.node(node));
            }
        }
        barred
    }

    /// With a grace period, only the node's own annotation counts.
    fn bar(&self, node: usize) -> Option<DriftSkipReason> {
        let (model, disruption_settings) = (self.cluster.model, self.cluster.model.drift.disruption_settings(node));
        if holds(disruption_settings.hold.as_deref()) {
            return Some(DriftSkipReason::Held(vec![DriftBlocker::Node(node)]));
        } else if matches!(disruption_settings.grace_period, TerminationGracePeriod::Of(_)) {
            return None;
        }
        let bound_pods = self.cluster.placement.bound_pods(node);
        let pods: Vec<usize> = bound_pods
            .map(|it| it.pod)
            .filter(|&pod| self.cluster.pods.get(pod).place == PodLocation::On(node))
            .collect();
        // A pod lets go as it finishes.
        let holding = pods
            .iter()
            .map(|&pod| (pod, self.cluster.pods.get(pod)))
            .filter(|(_, pod)| !model.finishes(*pod) && holds(model.catalog.traits(pod.shape).hold.as_deref()));
        let held: Vec<DriftBlocker> = holding
            .map(|(number, pod)| DriftBlocker::Pod {
                pod_group: pod.pod_group,
                shape: pod.shape,
                is_there: self.cluster.name(number).is_some(),
            })
            .collect();
        let evicted = pods.into_iter().filter(|&pod| {
            !self.stays_to_the_end(pod) && model.managed_by(self.cluster.pods.get(pod)) != PodManager::Node
        });
        let denied: Vec<_> = evicted.filter_map(|pod| Some((pod, self.cluster.denial_before_a_cordon(pod)?))).collect();
        match (held.is_empty(), denied.is_empty()) {
            (false, _) => Some(DriftSkipReason::Held(held)),
            (true, false) => Some(DriftSkipReason::Denied(denied)),
            (true, true) => None,
        }
    }

    /// Karpenter evicts no pod that would only come back.
    pub(super) fn stays_to_the_end(&self, pod: usize) -> bool {
        let taint = json!({"key": DISRUPTED_TAINT, "effect": "NoSchedule"});
        self.cluster.model.catalog.tolerates(self.cluster.pods.get(pod).shape, &taint)
    }

    /// Launches the nodes that its pods need. Its own share of the limits is theirs to use.
    fn make_room(
        &mut self,
        pool: usize,
        spec: &NodePool,
        node: usize,
        trial: &mut TrialMoves,
    ) -> Result<(), DriftSkipReason> {
        let (model, usage) = (self.cluster.model, &self.growth.usage[pool]);
        if spec.is_static {
            if spec.limits.get(NODES).is_some_and(|most| usage.get(NODES) >= Some(most)) {
                return Err(DriftSkipReason::Held(vec![DriftBlocker::NodeLimit(pool)]));
            }
            self.open_new_node(pool, node);
            return Ok(());
        }
        self.growth.overdrawn = spec.passed_limit(usage).map(|_| pool);
        let standing = self.cluster.placement.standing(node);
        let bound_pods: Vec<usize> = self.cluster.placement.bound_pods(node).map(|bound_pod| bound_pod.pod).collect();
        self.growth.release(node, &model.nodes[node]);

        let is_moved = |&pod: &usize| {
            let pod = self.cluster.pods.get(pod);
            !matches!(model.managed_by(pod), PodManager::Node | PodManager::NodeOperator | PodManager::NodeName)
        };
        let mut pods: Vec<usize> = bound_pods.into_iter().filter(is_moved).collect();
        pods.sort_by_key(|&pod| model.catalog.size(self.cluster.pods.get(pod).shape));
        let moved: TrialMoves = pods.iter().map(|&pod| (pod, node)).collect();
        pods.iter().for_each(|&pod| {
            self.cluster.set(pod, DrainPod { place: PodLocation::Unscheduled, ..self.cluster.pods.get(pod) })
        });
        self.cluster.placement.set_standing(node, NodeAvailability::Gone);
        let (mut launched, mut without_node) = (Vec::new(), Vec::new());
        for number in pods.into_iter().rev() {
            let pod = self.cluster.pods.get(number);
            let found = self.cluster.placement.find(pod.shape, pod.pod_group).map(|choice| choice.node);
            let place = found.or_else(|| {
                let offer = self.offer_for(pod.shape, true)?;
                self.record.guessed.extend(offer.is_guess.then_some(pod.pod_group));
                launched.push(self.launch(offer));
                launched.last().copied()
            });
            match place {
                Some(place) => self.cluster.set(number, DrainPod { place: PodLocation::On(place), ..pod }),
                None => without_node.push((pod.pod_group, self.unschedulable(number, PendingUntil::Never))),
            }
        }
        self.growth.overdrawn = None;
        if without_node.is_empty() {
            self.cluster.placement.set_standing(node, NodeAvailability::Cordoned);
            trial.extend(moved);
            return Ok(());
        }
        self.cluster.placement.set_standing(node, standing);
        self.undo(moved);
        launched.into_iter().for_each(|new| self.retire(new));
        self.growth.count(pool, node, &model.nodes[node]);
        let holds = without_node.iter().map(|(pod_group, _)| DriftBlocker::NoNodeForPod(*pod_group)).collect();
        self.record.without_node.extend(without_node);
        Err(DriftSkipReason::Held(holds))
    }

    fn undo(&mut self, trial: TrialMoves) {
        for (pod, node) in trial.into_iter().rev() {
            self.cluster.set(pod, DrainPod { place: PodLocation::On(node), ..self.cluster.pods.get(pod) });
        }
    }

    /// Returns whether the node has a grace period, at whose end this pod is deleted.
    pub(super) fn outlasts_its_grace(&mut self, number: usize, node: usize) -> bool {
        let (model, pod) = (self.cluster.model, self.cluster.pods.get(number));
        let has_one = self.is_drifting()
            && matches!(model.drift.disruption_settings(node).grace_period, TerminationGracePeriod::Of(_));
        if has_one && pod.phase != PodPhase::Finished {
            let broken_budget = self.take_by_force(number);
            self.record.displaced.insert(pod.pod_group);
            self.record.forced.entry(pod.pod_group).or_insert(ForcedDeletion { node, broken_budget });
        }
        has_one
    }

    /// Whether the pod's annotation keeps it on a node that is being drained.
    pub(super) fn is_held(&self, number: usize) -> bool {
        let (model, pod) = (self.cluster.model, self.cluster.pods.get(number));
        let PodLocation::On(node) = pod.place else { return false };
        self.is_drifting()
            && pod.phase != PodPhase::Finished
            && model.catalog.traits(pod.shape).hold.as_deref() == Some("true")
            && matches!(model.drift.disruption_settings(node).grace_period, TerminationGracePeriod::Of(_))
    }

    pub(super) fn is_drifting(&self) -> bool {
        std::ptr::eq(self.procedure, DrainProcedure::karpenters())
    }
}

/// A duration holds only while the pod is young. An older snapshot does not say which it was.
fn holds(annotation: Option<&str>) -> bool {
    matches!(annotation, Some("true" | REDACTED))
}
