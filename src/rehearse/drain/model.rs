//! All that stays the same however a roll is played: nodes, pools, pods, and what guards their eviction.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::deadlocks::DeadlockRisk;
use super::disruption_settings::DriftSettings;
use super::pod_inventory::{PodGroup, PodInventory, PodManager};
use super::pods::{DrainPod, DrainPods, PodLocation};
use crate::change::node_groups::{self, NodeGroup};
use crate::json::json;
use crate::model::cluster::world::World;
use crate::model::k8s::node::Node;
use crate::model::k8s::selector;
use crate::rehearse::cascade::cluster_services;
use crate::rehearse::state::SimulatedWorld;
use crate::simulate::admission::webhooks::{Webhook, Webhooks};
use crate::simulate::disruption::Pdb;
use crate::simulate::disruption::operators::{self, PdbOwner};
use crate::simulate::scheduler::label_index::LabelIndex;
use crate::simulate::scheduler::{PodShape, ShapeCatalog};

pub(super) struct DrainModel<'a> {
    pub(super) state: &'a SimulatedWorld,
    pub(super) nodes: &'a [Node],
    pub(super) pools: Vec<NodeGroup>,
    /// For each pool, one of its nodes for each kind that pods can tell apart.
    pub(super) kinds: Vec<Vec<usize>>,
    pub(super) drift: DriftSettings,
    pub(super) pods: DrainPods,
    /// Pods past the end of this are not in the input.
    pub(super) names: Vec<&'a str>,
    /// Manifests ask for more pods than are made up.
    pub(super) is_cut_short: bool,
    pub(super) pod_groups: Vec<PodGroup>,
    pub(super) catalog: ShapeCatalog,
    pub(super) budgets: Vec<PdbPods>,
    pub(super) guards: Vec<GuardingWebhook>,
    /// For each shape.
    pub(super) eviction_guards: Vec<EvictionGuards>,
    /// For each node, the pods that any node like it has.
    pub(super) residents: Vec<Vec<usize>>,
}

pub(super) struct PdbPods {
    pub(super) budget: Pdb,
    pub(super) pdb_owner: PdbOwner,
    pub(super) members: Vec<usize>,
}

/// A webhook that fails closed: on evictions, or on pods that its own backend needs.
pub(super) struct GuardingWebhook {
    pub(super) webhook: Arc<Webhook>,
    pub(super) has_service: bool,
    pub(super) deadlock_risk: Option<DeadlockRisk>,
}

#[derive(Clone, Default)]
pub(super) struct EvictionGuards {
    pub(super) budgets: Vec<usize>,
    /// The guards that are asked about it, and those that it is a backend of.
    pub(super) guards: Vec<usize>,
    pub(super) serves: Vec<usize>,
}

impl<'a> DrainModel<'a> {
    pub(super) fn new(today: &World, state: &'a SimulatedWorld, nodes: &'a [Node], now: jiff::Timestamp) -> Self {
        let inventory = PodInventory::take(today, state, nodes);
        let is_cut_short = inventory.room() == 0;
        let PodInventory { pods, names, mut pod_groups, shapes, .. } = { inventory };
        let world = &state.world;
        let shapes = PodShape::read_all(world, &shapes);
        let index = LabelIndex::new(shapes.iter().map(|shape| (shape.namespace.as_str(), &shape.labels)));
        let mut residents = vec![Vec::new(); nodes.len()];
        for pod_group in &mut pod_groups {
            let shape = pod_group.members.first().map(|&pod| &shapes[pods.get(pod).shape]);
            if shape.is_some_and(|shape| operators::is_node_pod(&shape.namespace, &shape.labels)) {
                pod_group.managed_by = PodManager::NodeOperator;
            }
            for &pod in pod_group
                .members
                .iter()
                .filter(|_| matches!(pod_group.managed_by, PodManager::Node | PodManager::NodeOperator))
            {
                if let PodLocation::On(node) = pods.get(pod).place {
                    residents[node].push(pod);
                }
            }
        }
        let webhooks = Webhooks::new(&world.objects);
        let mut eviction_guards = vec![EvictionGuards::default(); shapes.len()];
        let (catalog, pools) =
            (ShapeCatalog::new(world, nodes, &shapes, &index), node_groups::of(world, &state.workloads, nodes));
        let kinds = |pool: &NodeGroup| {
            let mut seen = HashSet::new();
            let mut is_new = |node: &Node| seen.insert((catalog.kind_of(node), node.allocatable.clone()));
            pool.nodes.iter().copied().filter(|&node| is_new(&nodes[node])).collect()
        };
        Self {
            kinds: pools.iter().map(kinds).collect(),
            drift: DriftSettings::new(today, world, (&pools, nodes), now),
            budgets: budgets(world, &webhooks, (&pods, &shapes), &index, &mut eviction_guards),
            guards: guards(state, &webhooks, &index, &mut eviction_guards),
            catalog,
            pools,
            nodes,
            state,
            pods,
            names,
            is_cut_short,
            pod_groups,
            eviction_guards,
            residents,
        }
    }

    pub(super) fn finishes(&self, pod: DrainPod) -> bool {
        self.managed_by(pod) == PodManager::Job || self.catalog.traits(pod.shape).finishes
    }

    pub(super) fn managed_by(&self, pod: DrainPod) -> PodManager {
        self.pod_groups[pod.pod_group].managed_by
    }
}

fn budgets(
    world: &World,
    webhooks: &Webhooks,
    (pods, shapes): (&DrainPods, &[PodShape]),
    index: &LabelIndex<'_>,
    eviction_guards: &mut [EvictionGuards],
) -> Vec<PdbPods> {
    let mut by_shape = vec![Vec::new(); shapes.len()];
    pods.iter().enumerate().for_each(|(number, pod)| by_shape[pod.shape].push(number));
    let webhooks: Vec<&str> = webhooks.all().map(|webhook| webhook.name.as_str()).collect();
    let objects: Vec<_> = world.objects.of_kind("PodDisruptionBudget").collect();
    let read = objects.into_par_iter().map(|object| {
        let value = object.value();
        let (budget, selector) = Pdb::read(object, &value, world.version);
        let selected = index.select(&object.key.namespace, &selector);
        let members: Vec<usize> = selected.iter().flat_map(|&shape| &by_shape[shape]).copied().collect();
        let pdb_owner = PdbOwner::of(&value, &webhooks, members.iter().map(|&pod| &shapes[pods.get(pod).shape].labels));
        (PdbPods { budget, pdb_owner, members }, selected)
    });
    let (budgets, selected): (Vec<_>, Vec<_>) = read.unzip();
    for (budget, shapes) in selected.into_iter().enumerate() {
        shapes.into_iter().for_each(|shape| eviction_guards[shape].budgets.push(budget));
    }
    budgets
}

/// Only those whose backend the input shows, or shows to be missing.
fn guards(
    state: &SimulatedWorld,
    webhooks: &Webhooks,
    index: &LabelIndex<'_>,
    eviction_guards: &mut [EvictionGuards],
) -> Vec<GuardingWebhook> {
    let world = &state.world;
    let network = cluster_services::network_plugins(state);
    let plugins = Vec::from_iter(state.iter().filter(|(workload, _)| network.contains(&workload.owner)));
    let mut guards = Vec::new();
    for webhook in webhooks.all().filter(|webhook| webhook.fails_closed) {
        let deadlock_risk = DeadlockRisk::of(state, webhook, &plugins);
        let Some(key) = webhook.service.as_ref().filter(|_| deadlock_risk.is_some() || webhook.intercepts_evictions())
        else {
            continue;
        };
        let service = world.objects.get(key).map(|service| service.value()["spec"]["selector"].take());
        let backends =
            service.as_ref().map_or(Vec::new(), |it| index.select(&key.namespace, &json!({"matchLabels": it})));
        let is_known = match &service {
            None => world.objects.was_deleted(key) || (world.is_listed && !world.lacks("services")),
            Some(selector) if selector.entries().next().is_none() => false,
            Some(selector) => {
                let mut neighbours =
                    state.workloads.iter().filter(|it| it.scaled_to_zero && it.namespace() == &*key.namespace);
                !backends.is_empty()
                    || (world.is_listed && !world.lacks("pods"))
                    || neighbours.any(|it| selector::has_all(&it.template()["metadata"]["labels"], selector))
            }
        };
        if is_known {
            backends.into_iter().for_each(|shape| eviction_guards[shape].serves.push(guards.len()));
            let guarded = index.namespaces().filter(|namespace| {
                webhook.intercepts_evictions() && webhook.covers(&world.namespace_labels(namespace))
            });
            let guarded = guarded.flat_map(|namespace| index.select(namespace, &json!({})));
            guarded.for_each(|shape| eviction_guards[shape].guards.push(guards.len()));
            guards.push(GuardingWebhook { webhook: webhook.clone(), has_service: service.is_some(), deadlock_risk });
        }
    }
    guards
}
