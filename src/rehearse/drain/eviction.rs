//! What the API server answers to an eviction, once operators have had their turn.

use super::cluster::DrainingCluster;
use super::pod_inventory::PodManager;
use super::pods::PodLocation;
use crate::change::drain_procedure::BarePodPolicy;
use crate::model::cluster::live_pod::PodPhase;
use crate::model::release::kubernetes::Behaviour;
use crate::simulate::disruption::operators::{EvictionAllowed, OperatorRule};
use crate::simulate::scheduler::NodeAvailability;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EvictionDenial {
    /// A guard has no backend.
    Webhook(usize),
    SeveralBudgets,
    Budget(usize),
    /// kubectl will not evict a pod with no controller.
    Unmanaged,
}

impl DrainingCluster<'_> {
    pub(super) fn denial(&self, number: usize, bare_pods: BarePodPolicy) -> Option<EvictionDenial> {
        let down = self.model.eviction_guards[self.pods.get(number).shape]
            .guards
            .iter()
            .find(|&&guard| self.backends[guard] == 0);
        let pod = self.pods.get(number);
        let is_unmanaged = matches!(self.model.managed_by(pod), PodManager::Nobody | PodManager::LooseOwner)
            && pod.phase != PodPhase::Finished;
        down.map(|&guard| EvictionDenial::Webhook(guard))
            .or_else(|| self.denial_by_budgets(number))
            .or((is_unmanaged && bare_pods == BarePodPolicy::Refused).then_some(EvictionDenial::Unmanaged))
    }

    pub(super) fn denial_by_budgets(&self, number: usize) -> Option<EvictionDenial> {
        let gives_way = |budget: usize| {
            self.model.budgets[budget].pdb_owner.operator_rule().is_some_and(|it| self.gives_way(it, budget, number))
        };
        self.denial_before_a_cordon(number)
            .filter(|denial| !matches!(*denial, EvictionDenial::Budget(budget) if gives_way(budget)))
    }

    /// No operator has yet seen a reason to give way.
    pub(super) fn denial_before_a_cordon(&self, number: usize) -> Option<EvictionDenial> {
        let (pod, version) = (self.pods.get(number), self.version());
        match self.model.eviction_guards[pod.shape].budgets[..] {
            _ if pod.phase == PodPhase::Finished => None,
            _ if pod.phase == PodPhase::Waiting && version.has(Behaviour::PendingPodsSkipBudget) => None,
            [] => None,
            [budget] => {
                let is_allowed = self.model.budgets[budget].budget.allows(&self.counts[budget], pod.is_ready, version);
                (!is_allowed).then_some(EvictionDenial::Budget(budget))
            }
            _ => Some(EvictionDenial::SeveralBudgets),
        }
    }

    fn gives_way(&self, operator_rule: &OperatorRule, budget: usize, number: usize) -> bool {
        let pod = self.pods.get(number);
        let others = |members: &[usize]| -> Vec<usize> {
            members
                .iter()
                .copied()
                .filter(|&it| it != number && self.pods.get(it).phase != PodPhase::Finished)
                .collect()
        };
        let can_take_over = |other: usize| match self.pods.get(other).place {
            PodLocation::On(node) => {
                self.pods.get(other).is_ready && self.placement.standing(node) == NodeAvailability::Open
            }
            // With no nodes in the input, a second replica is all that we can ask for.
            place => self.pods.get(other).is_ready && place == PodLocation::Elsewhere,
        };
        let members = &self.model.budgets[budget].members;
        match operator_rule.gives_way {
            EvictionAllowed::Never => false,
            way @ (EvictionAllowed::ToAReplica | EvictionAllowed::ToAReplicaOrAlone) => {
                let replicas = others(&self.model.pod_groups[pod.pod_group].members);
                let is_unready =
                    |&other: &usize| self.pods.get(other).phase == PodPhase::Running && !self.pods.get(other).is_ready;
                (replicas.is_empty() && way == EvictionAllowed::ToAReplicaOrAlone)
                    || (replicas.iter().any(|&other| can_take_over(other)) && !replicas.iter().any(is_unready))
            }
            EvictionAllowed::ToAnotherNode => {
                let alike = self
                    .model
                    .budgets
                    .iter()
                    .filter(|it| it.pdb_owner.operator_rule().is_some_and(|it| std::ptr::eq(it, operator_rule)));
                // Pods past the cast's are those of new nodes.
                let candidates =
                    alike.flat_map(|it| it.members.iter().copied()).chain(self.model.pods.len()..self.pods.len());
                candidates
                    .filter(|&other| {
                        other != number && self.model.managed_by(self.pods.get(other)) == self.model.managed_by(pod)
                    })
                    .any(can_take_over)
            }
            EvictionAllowed::NodeByNode => {
                let shared_its_node =
                    |other: usize| self.histories[other].left().map(PodLocation::On) == Some(pod.place);
                let mut missed = others(members).into_iter().filter(|&other| !self.pods.get(other).is_ready).peekable();
                missed.peek().is_some() && missed.all(shared_its_node)
            }
            EvictionAllowed::PodByPod => others(members).into_iter().all(|other| self.pods.get(other).is_ready),
        }
    }
}
