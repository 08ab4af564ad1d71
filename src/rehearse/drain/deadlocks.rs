//! A webhook that has to answer before its own backend can start. It stays up only for as long as one replica does.

use std::sync::Arc;

use super::log::DrainLog;
use super::model::DrainModel;
use super::pods::{DrainPod, PodLocation};
use super::simulation::DrainSimulation;
use crate::model::cluster::workload::Workload;
use crate::model::k8s::object::ObjectKey;
use crate::rehearse::cascade::backends;
use crate::rehearse::state::SimulatedWorld;
use crate::simulate::admission::webhooks::{Webhook, WebhookDeadlock};
use crate::simulate::fate::Fate;

const RACE: &str = "its controller asks for a new pod at once, which passes if the old one still answers";
const PLACEMENT: &str = "this hangs on which nodes the scheduler picks for its replicas";

pub(super) struct DeadlockRisk {
    backends: Vec<ObjectKey>,
    /// The network plugin that it guards, unless it guards its own pods.
    network: Option<ObjectKey>,
    is_a_race: bool,
}

impl DeadlockRisk {
    /// `plugins` are the workloads of the pod network.
    pub(super) fn of(state: &SimulatedWorld, webhook: &Webhook, plugins: &[(&Workload, &Fate)]) -> Option<Self> {
        let is_guarded = |fate: &Fate| {
            fate.webhooks().any(|it| it.is(webhook))
                && !fate.path().perhaps_skipped.contains(&webhook.name)
                && !fate.is_refused()
        };
        let mut serving = backends::of(state, webhook.service.as_ref());
        serving.retain(|&index| !state.workloads[index].scaled_to_zero);
        let workloads = || serving.iter().map(|&index| &state.workloads[index]);
        let network = match serving.iter().all(|&index| is_guarded(&state.fates[index])) {
            true => None,
            false => Some(plugins.iter().find(|(_, fate)| is_guarded(fate))?.0.owner.clone()),
        };
        (!serving.is_empty()).then(|| Self {
            backends: workloads().map(|workload| workload.owner.clone()).collect(),
            is_a_race: network.is_none() && workloads().any(|it| it.controller == Some("replicaset-controller")),
            network,
        })
    }
}

/// The node whose drain left a guard with no backend.
#[derive(Clone, Copy)]
pub(super) struct LastBackendDrained {
    node: usize,
    is_by_scoring: bool,
    /// It cannot end.
    is_locked: bool,
}

impl DrainSimulation<'_> {
    /// Called once a ready pod has left its node.
    pub(super) fn note_backend_outages(&mut self, number: usize, node: usize) {
        let (model, pod) = (self.cluster.model, self.cluster.pods.get(number));
        let members = &model.pod_groups[pod.pod_group].members;
        let is_by_scoring = members.len() > 1 && members.iter().any(|&it| self.cluster.histories[it].by_scoring);
        for &guard in model.eviction_guards[pod.shape].serves.iter().filter(|&&guard| self.cluster.backends[guard] == 0)
        {
            let Some(deadlock_risk) = &model.guards[guard].deadlock_risk else { continue };
            if self.record.backend_outages.get(&guard).is_none_or(|known| !known.is_locked) {
                self.record.backend_outages.insert(
                    guard,
                    LastBackendDrained { node, is_by_scoring, is_locked: deadlock_risk.network.is_none() },
                );
            }
        }
    }

    /// Called as a node joins, which needs a pod of the network plugin. A backend with room elsewhere ends the wait.
    pub(super) fn note_join(&mut self) {
        let Self { cluster, record, .. } = self;
        for (&guard, backend_outage) in
            record.backend_outages.iter_mut().filter(|(guard, _)| cluster.backends[**guard] == 0).collect::<Vec<_>>()
        {
            let is_backend = |pod: &DrainPod| {
                pod.place == PodLocation::Unscheduled
                    && cluster.model.eviction_guards[pod.shape].serves.contains(&guard)
            };
            let waiting: Vec<_> = cluster.pods.iter().filter(is_backend).collect();
            backend_outage.is_locked |=
                waiting.iter().all(|pod| cluster.placement.find(pod.shape, pod.pod_group).is_none());
        }
    }
}

/// Those that come about whichever way the roll is played.
pub(super) fn found(model: &DrainModel<'_>, [first, second]: &[DrainLog; 2]) -> Vec<(Arc<Webhook>, WebhookDeadlock)> {
    let deadlock = |(guard, backend_outage): (&usize, &LastBackendDrained)| {
        let other = second.backend_outages.get(guard).filter(|other| other.is_locked && backend_outage.is_locked)?;
        let (webhook, deadlock_risk) = (&model.guards[*guard].webhook, model.guards[*guard].deadlock_risk.as_ref()?);
        let uncertainty = (backend_outage.is_by_scoring && other.is_by_scoring)
            .then_some(PLACEMENT)
            .or(deadlock_risk.is_a_race.then_some(RACE));
        let node = model.nodes.get(backend_outage.node).map_or("a spare node".into(), |node| node.name.clone());
        Some((
            webhook.clone(),
            WebhookDeadlock {
                backends: deadlock_risk.backends.clone(),
                node,
                network: deadlock_risk.network.clone(),
                uncertainty,
            },
        ))
    };
    first.backend_outages.iter().filter_map(deadlock).collect()
}
