//! Simulates the drains of a change, and plans them.
//!
//! The order in which pods and nodes are taken is not ours to know. So the drains are simulated in two opposite
//! orders, and only what happens in both is said to be certain.

mod cluster;
mod deadlocks;
mod denied_evictions;
mod disruption_settings;
mod drift;
mod eviction;
mod findings;
mod halts;
mod ids;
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

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use self::findings::DrainReporter;
pub(super) use self::halts::DrainHalt;
use self::ids::{Id, IdVec, NodeId};
use self::log::{DrainLog, NodeWave};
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
use crate::model::result::drain_summary::{DrainPlan, DrainStall, DrainSummary, DrainWave, NodeUpgradeMethod};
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
    nodes: IdVec<NodeId, Node>,
    is_drained: IdVec<NodeId, bool>,
    procedure: DrainProcedure,
    now: jiff::Timestamp,
    /// Whether every pod is on some node that is drained, be that node in the input or not.
    takes_every_node: bool,
    /// What the last simulation depended on. A step that changes none of it would only repeat that simulation.
    last_inputs: Option<Vec<bool>>,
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
        let mut is_drained = change.drain_options.chosen(&nodes)?;
        let mut virtual_nodes = Vec::new();
        for (is_drained, node) in is_drained.iter_mut().zip(&nodes) {
            if *is_drained && node_groups::is_virtual(node) {
                *is_drained = false;
                virtual_nodes.push(node.name.clone());
            }
        }
        let mut not_checked = Vec::from_iter(NotChecked::listing(
            NotCheckedCode::VirtualNodes,
            "drains of virtual nodes, where each pod has its own node",
            virtual_nodes,
        ));
        if nodes.is_empty() {
            not_checked.push(NotChecked::plain(
                NotCheckedCode::NoNodes,
                "where evicted pods would go: the input has no nodes",
            ));
        }
        Ok(Some(Self {
            takes_every_node: change.drain_options.nodes.is_empty(),
            nodes: nodes.into(),
            is_drained: is_drained.into(),
            procedure,
            now: change.now,
            last_inputs: None,
            deadlocks: Vec::new(),
            summary: None,
            not_checked,
        }))
    }

    /// The workloads that lose pods to these drains alone.
    pub(super) fn replacing(&self, world: &World, workloads: &[Workload]) -> ReplacedPods {
        let is_drained = |name: &str| {
            let position = self.nodes.as_slice().binary_search_by(|node| node.name.as_str().cmp(name));
            position.is_ok_and(|position| self.is_drained[NodeId::new(position)])
        };
        let mut losses: HashMap<_, (bool, bool)> = HashMap::new();
        for pod in world.pods.iter().filter(|pod| pod.phase == PodPhase::Running && &*pod.owner.kind != "DaemonSet") {
            if let Some(position) = workload::position_of(pod, workloads, &world.objects) {
                let (loses_any, loses_all) = losses.entry(workloads[position].id.clone()).or_insert((false, true));
                let is_lost = pod.node.as_deref().is_some_and(is_drained);
                *loses_any |= is_lost;
                *loses_all &= is_lost;
            }
        }
        losses.retain(|_, (loses_any, _)| *loses_any);
        ReplacedPods::Some(losses.into_iter().map(|(id, (_, loses_all))| (id, loses_all)).collect())
    }

    /// Reads the nodes again, after a step that moves labels or taints. Such a step adds no node and removes none.
    pub(super) fn relabel(&mut self, world: &World) {
        self.nodes = Node::all(&world.objects).into();
        self.last_inputs = None;
    }

    /// Simulates one step's drains. If they deadlock a webhook, that changes fates, so they are simulated again.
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
        let inputs = Some(state.fates.iter().map(|fate| fate.is_refused()).chain(behaviours).chain(pins).collect());
        let has_nothing_to_drain = self.nodes.is_empty() && state.world.objects.count("PodDisruptionBudget") == 0;
        if has_nothing_to_drain || inputs == self.last_inputs {
            return Vec::new();
        }
        let model = DrainModel::new(today, state, &self.nodes, self.now);
        let logs = self.simulate_both_orders(&model, &self.procedure);
        let reporter =
            DrainReporter { model: &model, procedure: &self.procedure, is_drained: &self.is_drained, logs: &logs };
        let (findings, stalls) = reporter.findings();
        if self.last_inputs.is_none() {
            self.not_checked.extend(reporter.not_checked());
            if model.is_cut_short {
                let message = format!(
                    "the drain of replicas past the limit of {} that only manifests ask for",
                    pod_inventory::MOST_PODS
                );
                self.not_checked.push(NotChecked::plain(NotCheckedCode::NoPods, &message));
            }
        }
        self.last_inputs = inputs;
        self.deadlocks = deadlocks::found(&model, &logs);
        self.summary = if self.nodes.is_empty() { None } else { Some(self.summarise(&reporter, stalls)) };
        findings
    }

    fn summarise(&self, reporter: &DrainReporter<'_>, stalls: Vec<DrainStall>) -> DrainSummary {
        let DrainReporter { model, logs, .. } = *reporter;
        let is_evicted = |pod: &pods::DrainPod| {
            matches!(pod.place, PodLocation::On(node) if self.is_drained[node])
                && pod.phase != PodPhase::Finished
                && model.managed_by(*pod) != PodManager::Node
        };
        let evicted = || model.pods.iter().chain(logs[0].placed_at_start.iter().copied()).filter(is_evicted);
        let shown = logs.iter().find(|log| !log.stalled_nodes.is_empty()).unwrap_or(&logs[0]);
        let unreachable = reporter.unreachable_nodes().into_iter().filter(|node| !shown.stalled_nodes.contains(node));
        let stalled_nodes: Vec<NodeId> = shown.stalled_nodes.iter().copied().chain(unreachable).collect();
        let world = &model.state.world;
        let complete = !world.lacks("poddisruptionbudgets") && !world.lacks("pods");
        let can_plan = complete && self.procedure.method != NodeUpgradeMethod::Drain;
        DrainSummary {
            method: self.procedure.method,
            nodes: self.is_drained.iter().filter(|is_drained| **is_drained).count(),
            nodes_at_once: logs[0].nodes_at_once.max(logs[1].nodes_at_once),
            surge: logs[0].surge,
            stalled_nodes: self.names(&stalled_nodes),
            complete,
            stalls,
            stall_ends: self.stall_ends(model, &stalled_nodes),
            evicted_pods: evicted().count(),
            empty_dir_pods: evicted().filter(|pod| model.catalog.traits(pod.shape).has_empty_dir).count(),
            plan: can_plan.then(|| self.plan(model, logs)),
            course: self.waves(model, &shown.attempted_waves),
        }
    }

    /// What the upgraders of these nodes do about a stalled drain, in words.
    fn stall_ends(&self, model: &DrainModel<'_>, nodes: &[NodeId]) -> String {
        let is_karpenters = |node: &NodeId| self.procedure.has_drift && model.drift.is_karpenters(*node);
        let mut ends = Vec::new();
        if nodes.is_empty() || !nodes.iter().all(is_karpenters) {
            ends.push(self.procedure.stall.as_str());
        }
        if nodes.iter().any(is_karpenters) {
            ends.push(DrainProcedure::karpenters().stall.as_str());
        }
        ends.join("; ")
    }

    fn simulate_both_orders(&self, model: &DrainModel<'_>, procedure: &DrainProcedure) -> [DrainLog; 2] {
        let simulate = |is_reversed| {
            DrainSimulation::run(model, procedure, &self.is_drained, self.takes_every_node, is_reversed).log
        };
        rayon::join(|| simulate(false), || simulate(true)).into()
    }

    /// The plan that stalls least. Surge is added for as long as it is room that the drains lack.
    fn plan(&self, model: &DrainModel<'_>, as_asked: &[DrainLog; 2]) -> DrainPlan {
        let cost = |log: &DrainLog| (log.stalled_nodes.len(), log.pdb_violations);
        let mut best: Option<((usize, usize), DrainPlan)> = None;
        let mut needs_surge_in_each_zone = false;
        for surge in 0..=MOST_SURGE {
            let is_as_asked = self.procedure.has_surge(surge) && as_asked[1].nodes_at_once <= 1;
            let planned;
            let [first, second] = if is_as_asked {
                as_asked
            } else {
                planned = self.simulate_both_orders(model, &self.procedure.planned(surge));
                &planned
            };
            let log = if cost(second) < cost(first) { second } else { first };
            // A plan cannot count on the surge node's landing in the right zone.
            if needs_surge_in_each_zone && log.has_zone_without_surge {
                continue;
            }
            needs_surge_in_each_zone |= log.lacks_room_in_a_zone();
            if best.as_ref().is_none_or(|(least, _)| cost(log) < *least) {
                best = Some((cost(log), self.plan_from(model, log, surge)));
            }
            if !log.lacks_room() || self.procedure.is_own {
                break;
            }
        }
        best.map_or_else(|| self.plan_from(model, &as_asked[0], 0), |(_, plan)| plan)
    }

    fn waves(&self, model: &DrainModel<'_>, waves: &[NodeWave]) -> Vec<DrainWave> {
        let named = |wave: &NodeWave| {
            let group = &model.node_groups[wave.group];
            DrainWave {
                pool: group.name.clone(),
                control_plane: group.is_control_plane,
                nodes: self.names(&wave.nodes),
            }
        };
        waves.iter().map(named).collect()
    }

    fn plan_from(&self, model: &DrainModel<'_>, log: &DrainLog, surge: u32) -> DrainPlan {
        DrainPlan {
            surge,
            max_unavailable: self.procedure.planned(surge).max_unavailable.to_string(),
            waiting_workloads: log.unschedulable_pods.len(),
            finishes: log.stalled_nodes.is_empty(),
            is_karpenters: self.procedure.has_drift
                && self.nodes.ids().all(|node| !self.is_drained[node] || model.drift.is_karpenters(node)),
            is_own: self.procedure.is_own,
            keeps_budgets: log.pdb_violations == 0,
            waves: self.waves(model, &log.waves),
            stalled_nodes: self.names(&log.stalled_nodes),
        }
    }

    fn names(&self, nodes: &[NodeId]) -> Vec<String> {
        nodes.iter().filter_map(|&node| self.nodes.get(node)).map(|node| node.name.clone()).collect()
    }
}

fn drained_names<'a>(nodes: &'a IdVec<NodeId, Node>, is_drained: &IdVec<NodeId, bool>) -> BTreeSet<&'a str> {
    nodes.entries().filter(|(id, _)| is_drained[*id]).map(|(_, node)| node.name.as_str()).collect()
}
