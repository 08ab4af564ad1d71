//! Rehearses the drains of a change, and plans them.
//!
//! The order in which pods and nodes are taken is not ours to know. So each roll is played in two opposite
//! orders, and only what happens in both is said to be certain.

mod cluster;
mod deadlocks;
mod denied_evictions;
mod disruption_settings;
mod drift;
mod eviction;
mod findings;
mod halts;
mod log;
mod model;
mod pod_inventory;
mod pods;
mod queue;
mod scale_up;
mod simulation;
mod stall_cause;
#[cfg(test)]
mod tests;
mod waves;

use std::collections::HashMap;
use std::sync::Arc;

use self::findings::DrainReporter;
pub(super) use self::halts::stops_kubelet;
use self::log::DrainLog;
use self::model::DrainModel;
use self::pod_inventory::PodManager;
use self::pods::PodLocation;
use self::simulation::DrainSimulation;
use super::cascade;
use super::cascade::backends::CascadeStart;
use super::state::{ReplacedPods, SimulatedWorld};
use crate::change::drain_procedure::DrainProcedure;
use crate::change::{Change, node_groups};
use crate::error::Error;
use crate::model::cluster::live_pod::PodPhase;
use crate::model::cluster::workload::{self, Workload};
use crate::model::cluster::world::World;
use crate::model::k8s::node::Node;
use crate::model::release::kubernetes::Behaviour;
use crate::model::result::drain_summary::{DrainPlan, DrainSummary, DrainWave, NodeUpgradeMethod};
use crate::model::result::finding::Finding;
use crate::model::result::report::{NotChecked, NotCheckedCode};
use crate::simulate::admission::webhooks::{Webhook, WebhookDeadlock};

/// Surge beyond this is not tried in search of a plan.
const MOST_SURGE: u32 = 4;
const EVICTION_BEHAVIOURS: [Behaviour; 5] = [
    Behaviour::PendingPodsSkipBudget,
    Behaviour::UnreadyPodsSpareBudget,
    Behaviour::BudgetSkipsBarePods,
    Behaviour::UnhealthyPodEvictionPolicy,
    Behaviour::EvictionHonoursEmptySelector,
];

/// The drains of one change, through each of its steps.
pub(super) struct DrainRehearsal {
    nodes: Vec<Node>,
    chosen: Vec<bool>,
    procedure: DrainProcedure,
    now: jiff::Timestamp,
    /// Every pod is on some node that is drained, whether the input shows that node or not.
    takes_every_node: bool,
    /// What the last roll hung on. A step that changes none of it would only repeat that roll.
    last_terms: Option<Vec<bool>>,
    deadlocks: Vec<(Arc<Webhook>, WebhookDeadlock)>,
    pub(super) summary: Option<DrainSummary>,
    pub(super) not_checked: Vec<NotChecked>,
}

impl DrainRehearsal {
    /// `None` for a change that drains nothing.
    pub(super) fn of(world: &World, change: &Change) -> Result<Option<Self>, Error> {
        if !change.drains() {
            return Ok(None);
        }
        let nodes = Node::all(&world.objects);
        let procedure = change.drain_options.procedure(world.distro, change.to.is_some())?;
        let mut chosen = change.drain_options.chosen(&nodes)?;
        let mut virtual_nodes = Vec::new();
        for (chosen, node) in
            chosen.iter_mut().zip(&nodes).filter(|(chosen, node)| **chosen && node_groups::is_virtual(node))
        {
            *chosen = false;
            virtual_nodes.push(node.name.clone());
        }
        let not_checked = [
            NotChecked::listing(
                NotCheckedCode::VirtualNodes,
                "drains of virtual nodes, whose pods each bring their own",
                virtual_nodes,
            ),
            nodes.is_empty().then(|| {
                NotChecked::plain(NotCheckedCode::NoNodes, "where evicted pods would go: the input has no nodes")
            }),
        ];
        Ok(Some(Self {
            takes_every_node: change.drain_options.nodes.is_empty(),
            nodes,
            chosen,
            procedure,
            now: change.now,
            last_terms: None,
            deadlocks: Vec::new(),
            summary: None,
            not_checked: not_checked.into_iter().flatten().collect(),
        }))
    }

    /// The workloads that lose pods to these drains alone.
    pub(super) fn replacing(&self, world: &World, workloads: &[Workload]) -> ReplacedPods {
        let is_drained = |name: &str| {
            self.nodes.binary_search_by(|node| node.name.as_str().cmp(name)).is_ok_and(|it| self.chosen[it])
        };
        let mut losses: HashMap<_, (bool, bool)> = HashMap::new();
        for pod in world.pods.iter().filter(|pod| pod.phase == PodPhase::Running && &*pod.owner.kind != "DaemonSet") {
            if let Some(position) = workload::position_of(pod, workloads, &world.objects) {
                let (any, all) = losses.entry(workloads[position].id.clone()).or_insert((false, true));
                let is_lost = pod.node.as_deref().is_some_and(is_drained);
                (*any, *all) = (*any || is_lost, *all && is_lost);
            }
        }
        ReplacedPods::Some(losses.into_iter().filter(|(_, (any, _))| *any).map(|(id, (_, all))| (id, all)).collect())
    }

    /// For a step that moves labels or taints. It adds no node and removes none.
    pub(super) fn relabel(&mut self, world: &World) {
        (self.nodes, self.last_terms) = (Node::all(&world.objects), None);
    }

    /// A roll that locks a webhook out changes the fates, so it is then played again with those.
    pub(super) fn rehearse_with_cascade(
        &mut self,
        today: &World,
        state: &mut SimulatedWorld,
        start: CascadeStart<'_>,
    ) -> Vec<Finding> {
        let findings = self.rehearse(today, state);
        if self.deadlocks.is_empty() {
            return findings;
        }
        cascade::lock(state, start, std::mem::take(&mut self.deadlocks));
        self.rehearse(today, state)
    }

    fn rehearse(&mut self, today: &World, state: &SimulatedWorld) -> Vec<Finding> {
        let behaviours = EVICTION_BEHAVIOURS.iter().map(|behaviour| state.world.version.has(*behaviour));
        let pins = disruption_settings::outdated_pins(&state.world);
        let terms = Some(state.fates.iter().map(|fate| fate.is_refused()).chain(behaviours).chain(pins).collect());
        let has_nothing_to_drain = self.nodes.is_empty() && state.world.objects.count("PodDisruptionBudget") == 0;
        if has_nothing_to_drain || terms == self.last_terms {
            return Vec::new();
        }
        let model = DrainModel::new(today, state, &self.nodes, self.now);
        let records = self.simulate_both_orders(&model, &self.procedure);
        let reporter =
            DrainReporter { model: &model, procedure: &self.procedure, chosen: &self.chosen, records: &records };
        let (findings, stalls) = reporter.findings();
        if self.last_terms.is_none() {
            self.not_checked.extend(reporter.not_checked());
            let message = format!(
                "the drain of replicas past the limit of {} that only manifests ask for",
                pod_inventory::MOST_PODS
            );
            self.not_checked.extend(model.is_cut_short.then(|| NotChecked::plain(NotCheckedCode::NoPods, &message)));
        }
        self.last_terms = terms;
        self.deadlocks = deadlocks::found(&model, &records);

        let is_evicted = |pod: &pods::DrainPod| {
            matches!(pod.place, PodLocation::On(node) if self.chosen[node])
                && pod.phase != PodPhase::Finished
                && model.managed_by(*pod) != PodManager::Node
        };
        let evicted = || model.pods.iter().chain(records[0].settled.iter().copied()).filter(is_evicted);
        let shown = records.iter().find(|record| !record.stalled_nodes.is_empty()).unwrap_or(&records[0]);
        let silent = reporter.silent_nodes().into_iter().filter(|node| !shown.stalled_nodes.contains(node));
        let stalled_nodes: Vec<usize> = shown.stalled_nodes.iter().copied().chain(silent).collect();
        let complete = !state.world.lacks("poddisruptionbudgets") && !state.world.lacks("pods");
        self.summary = (!self.nodes.is_empty()).then(|| DrainSummary {
            method: self.procedure.method,
            nodes: self.chosen.iter().filter(|chosen| **chosen).count(),
            nodes_at_once: records[0].nodes_at_once.max(records[1].nodes_at_once),
            surge: records[0].surge,
            stalled_nodes: self.names(&stalled_nodes),
            complete,
            stalls,
            stall_ends: self.stall_ends(&model, &stalled_nodes),
            evicted_pods: evicted().count(),
            empty_dir_pods: evicted().filter(|pod| model.catalog.traits(pod.shape).has_empty_dir).count(),
            plan: (complete && self.procedure.method != NodeUpgradeMethod::Drain).then(|| self.plan(&model, &records)),
            course: self.waves(&model, &shown.course),
        });
        findings
    }

    fn stall_ends(&self, model: &DrainModel<'_>, nodes: &[usize]) -> String {
        let is_karpenters = |node: &usize| self.procedure.has_drift && model.drift.is_karpenters(*node);
        let others = (nodes.is_empty() || !nodes.iter().all(is_karpenters)).then_some(&self.procedure);
        let ends = others.into_iter().chain(nodes.iter().any(is_karpenters).then(DrainProcedure::karpenters));
        Vec::from_iter(ends.map(|procedure| procedure.stall.as_str())).join("; ")
    }

    fn simulate_both_orders(&self, model: &DrainModel<'_>, procedure: &DrainProcedure) -> [DrainLog; 2] {
        let simulate = |is_reversed| {
            DrainSimulation::run(model, procedure, &self.chosen, self.takes_every_node, is_reversed).record
        };
        rayon::join(|| simulate(false), || simulate(true)).into()
    }

    /// Adds surge for as long as it is room that the roll lacks.
    fn plan(&self, model: &DrainModel<'_>, as_asked: &[DrainLog; 2]) -> DrainPlan {
        let cost = |record: &DrainLog| (record.stalled_nodes.len(), record.breaches);
        let mut best: Option<((usize, usize), DrainPlan)> = None;
        let mut wants_a_zone = false;
        for surge in 0..=MOST_SURGE {
            let is_as_asked = self.procedure.has_surge(surge) && as_asked[1].nodes_at_once <= 1;
            let other = (!is_as_asked).then(|| self.simulate_both_orders(model, &self.procedure.planned(surge)));
            let [first, second] = other.as_ref().unwrap_or(as_asked);
            let record = if cost(second) < cost(first) { second } else { first };
            // A plan cannot count on the spare node's landing in the right zone.
            if wants_a_zone && record.has_zone_without_surge {
                continue;
            }
            wants_a_zone |= record.wants_a_zone();
            if best.as_ref().is_none_or(|(least, _)| cost(record) < *least) {
                best = Some((cost(record), self.plan_from(model, record, surge)));
            }
            if record.wants_room() == 0 || self.procedure.is_own {
                break;
            }
        }
        best.map_or_else(|| self.plan_from(model, &as_asked[0], 0), |(_, plan)| plan)
    }

    fn waves(&self, model: &DrainModel<'_>, waves: &[(usize, Vec<usize>)]) -> Vec<DrainWave> {
        let wave = |(pool, nodes): &(usize, Vec<usize>)| DrainWave {
            pool: model.pools[*pool].name.clone(),
            control_plane: model.pools[*pool].is_control_plane,
            nodes: self.names(nodes),
        };
        waves.iter().map(wave).collect()
    }

    fn plan_from(&self, model: &DrainModel<'_>, record: &DrainLog, surge: u32) -> DrainPlan {
        DrainPlan {
            surge,
            max_unavailable: self.procedure.planned(surge).max_unavailable.to_string(),
            waiting_workloads: record.unschedulable_pods.len(),
            finishes: record.stalled_nodes.is_empty(),
            is_karpenters: self.procedure.has_drift
                && (0..self.nodes.len()).all(|node| !self.chosen[node] || model.drift.is_karpenters(node)),
            is_own: self.procedure.is_own,
            keeps_budgets: record.breaches == 0,
            waves: self.waves(model, &record.waves),
            stalled_nodes: self.names(&record.stalled_nodes),
        }
    }

    fn names(&self, nodes: &[usize]) -> Vec<String> {
        nodes.iter().filter_map(|&node| self.nodes.get(node)).map(|node| node.name.clone()).collect()
    }
}
