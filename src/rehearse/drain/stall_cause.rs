//! Works out why a pod cannot be evicted.

use std::collections::HashMap;

use super::eviction::EvictionDenial;
use super::log::{BlockedEviction, PendingUntil, StallCause};
use super::pod_inventory::PodManager;
use super::pods::{PodLocation, ReplacementStart};
use super::simulation::DrainSimulation;
use crate::model::cluster::live_pod::PodPhase;
use crate::simulate::disruption::operators::EvictionAllowed;
use crate::simulate::disruption::{ControllerScale, PdbStatus};

impl DrainSimulation<'_> {
    /// Some node has these pods, though the input does not say which. Only a refusal that is for good counts.
    pub(super) fn try_the_unplaced(&mut self) {
        // Each answer goes over all of a budget's pods.
        let mut spent = HashMap::new();
        for pod in 0..self.cluster.pods.len() {
            let it = self.cluster.pods.get(pod);
            let mut is_for_good = |denial| match denial {
                EvictionDenial::Budget(budget) => *spent
                    .entry(budget)
                    .or_insert_with(|| self.cluster.status(budget).is_none() || self.is_always_spent(budget)),
                _ => true,
            };
            let is_unplaced =
                it.place == PodLocation::Elsewhere && self.cluster.model.managed_by(it) != PodManager::Node;
            let is_told = |denial| self.record.stalls.contains_key(&(it.pod_group, denial));
            let denial = is_unplaced.then(|| self.cluster.denial_by_budgets(pod)).flatten();
            if let Some(denial) = denial.filter(|&denial| !is_told(denial) && is_for_good(denial)) {
                self.note_denial(pod, None, denial);
            }
        }
    }

    pub(super) fn note_stall(&mut self, pod: usize, node: usize) {
        if let Some(denial) = self.cluster.denial(pod, self.procedure.bare_pods) {
            self.note_denial(pod, Some(node), denial);
        }
    }

    pub(super) fn note_denial(&mut self, number: usize, node: Option<usize>, denial: EvictionDenial) {
        let pod = self.cluster.pods.get(number);
        if let Some(known) = self.record.stalls.get_mut(&(pod.pod_group, denial)) {
            return known.nodes.extend(node.filter(|node| known.nodes.last() != Some(node)));
        }
        let model = self.cluster.model;
        let (status, why) = match denial {
            EvictionDenial::SeveralBudgets | EvictionDenial::Unmanaged => (None, StallCause::Always),
            EvictionDenial::Budget(budget) => (self.cluster.status(budget), self.why_spent(budget)),
            EvictionDenial::Webhook(guard) => {
                let serves = |&pod: &usize| model.eviction_guards[model.pods.get(pod).shape].serves.contains(&guard);
                let backends: Vec<usize> = (0..model.pods.len()).filter(serves).collect();
                (None, self.why_unready(&backends).unwrap_or(StallCause::Always))
            }
        };
        let (order, pod_name) = (self.record.stalls.len(), self.cluster.name(number).map(String::from));
        let (nodes, shape, is_ready) = (node.into_iter().collect(), pod.shape, pod.is_ready);
        let stall = BlockedEviction { order, nodes, pod: pod_name, shape, is_ready, status, why };
        self.record.stalls.insert((pod.pod_group, denial), stall);
    }

    fn is_always_spent(&self, budget: usize) -> bool {
        let model = self.cluster.model;
        let counts = |&&pod: &&usize| {
            model.pods.get(pod).phase != PodPhase::Finished && model.pods.get(pod).place != PodLocation::Gone
        };
        let with_all_ready = |status: PdbStatus| {
            let pods = model.budgets[budget].members.iter().filter(counts).count();
            PdbStatus { healthy: pods.max(status.expected.min(pods + self.missing_replicas(budget))), ..status }
        };
        self.cluster.status(budget).is_some_and(|status| status.allowed() == 0 && with_all_ready(status).allowed() == 0)
    }

    /// The replicas that the budget's workloads ask for, and had no pod for at the start.
    fn missing_replicas(&self, budget: usize) -> usize {
        let model = self.cluster.model;
        let mut pod_groups: Vec<usize> =
            model.budgets[budget].members.iter().map(|&pod| model.pods.get(pod).pod_group).collect();
        pod_groups.sort_unstable();
        pod_groups.dedup();
        let missing = |pod_group: usize| match model.pod_groups[pod_group].scale {
            ControllerScale::Replicas { replicas, .. } => {
                replicas.saturating_sub(model.pod_groups[pod_group].members.len())
            }
            _ => 0,
        };
        pod_groups.into_iter().map(missing).sum()
    }

    fn why_spent(&mut self, budget: usize) -> StallCause {
        let model = self.cluster.model;
        let members = &model.budgets[budget].members;
        if self.cluster.status(budget).is_none() {
            let present =
                members.iter().map(|&pod| self.cluster.pods.get(pod)).filter(|pod| pod.place != PodLocation::Gone);
            let suspicion = |&pod_group: &usize| match model.pod_groups[pod_group].scale {
                ControllerScale::Unscalable => 3,
                ControllerScale::Replicas { is_custom: true, .. } => 2,
                ControllerScale::NoController => 1,
                ControllerScale::Replicas { .. } => 0,
            };
            return present
                .map(|pod| pod.pod_group)
                .max_by_key(suspicion)
                .map_or(StallCause::Always, StallCause::Uncountable);
        }
        if !self.is_always_spent(budget) {
            return self.why_unready(members).unwrap_or(StallCause::Short);
        }
        // An operator that waits for its other replicas is held up by whatever ails them.
        let waits = model.budgets[budget]
            .pdb_owner
            .operator_rule()
            .is_some_and(|operator_rule| operator_rule.gives_way != EvictionAllowed::Never);
        let replicas =
            members.first().filter(|_| waits).map(|&pod| &model.pod_groups[model.pods.get(pod).pod_group].members);
        replicas.and_then(|replicas| self.why_unready(replicas)).unwrap_or(StallCause::Always)
    }

    /// The roll's own doing comes before what is wrong today.
    fn why_unready(&mut self, pods: &[usize]) -> Option<StallCause> {
        let model = self.cluster.model;
        let is_missed = |&pod: &usize| {
            !self.cluster.pods.get(pod).is_ready
                && model.pods.get(pod).phase != PodPhase::Finished
                && model.pods.get(pod).place != PodLocation::Gone
        };
        let was_ready = |&pod: &usize| model.pods.get(pod).is_ready || pod >= model.names.len();
        let number = pods.iter().copied().filter(is_missed).min_by_key(|pod| !was_ready(pod))?;
        let pod = self.cluster.pods.get(number);
        Some(match (pod.start, pod.place) {
            _ if self.cluster.histories[number].has_room_today => StallCause::Starting(model.names[number].to_string()),
            _ if !was_ready(&number) => {
                StallCause::UnreadyPods(pod.pod_group, model.names.get(number).map(ToString::to_string))
            }
            (ReplacementStart::Stuck | ReplacementStart::Refused, _) => StallCause::CannotStart(pod.pod_group),
            (_, PodLocation::Unscheduled) => StallCause::Unschedulable(
                pod.pod_group,
                Box::new(self.unschedulable(number, PendingUntil::NodeReturns)),
            ),
            _ => StallCause::Short,
        })
    }
}
