//! Rehearses the drains of a change, and plans them.
//!
//! The order in which pods and nodes are taken is not ours to know. So each roll is played in two opposite
//! orders, and only what happens in both is said to be certain.

mod cast;
mod census;
mod cluster;
mod deadlocks;
mod drift;
mod eviction;
mod findings;
mod growth;
mod halts;
mod play;
mod pods;
mod queue;
mod record;
mod refused;
mod stall;
mod tenures;
#[cfg(test)]
mod tests;
mod waves;

use std::collections::HashMap;
use std::sync::Arc;

use self::cast::Cast;
use self::census::Keeper;
use self::findings::Telling;
pub(super) use self::halts::stops_kubelet;
use self::play::Play;
use self::pods::Place;
use self::record::Record;
use super::backends::Start;
use super::cascade;
use super::state::{Replacing, State};
use crate::change::Change;
use crate::change::pools;
use crate::change::roll::Procedure;
use crate::error::Error;
use crate::model::finding::Finding;
use crate::model::live_pod::Phase;
use crate::model::node::Node;
use crate::model::releases::Behaviour;
use crate::model::report::{Gap, GapCode};
use crate::model::roll::{Method, Plan, Roll, Wave};
use crate::model::workload::{self, Workload};
use crate::model::world::World;
use crate::simulate::admission::webhooks::{Deadlock, Webhook};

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
pub(super) struct Drains {
    nodes: Vec<Node>,
    chosen: Vec<bool>,
    procedure: Procedure,
    now: jiff::Timestamp,
    /// Every pod is on some node that is drained, whether the input shows that node or not.
    takes_every_node: bool,
    /// What the last roll hung on. A step that changes none of it would only repeat that roll.
    last_terms: Option<Vec<bool>>,
    deadlocks: Vec<(Arc<Webhook>, Deadlock)>,
    pub(super) summary: Option<Roll>,
    pub(super) gaps: Vec<Gap>,
}

impl Drains {
    /// `None` for a change that drains nothing.
    pub(super) fn of(world: &World, change: &Change) -> Result<Option<Self>, Error> {
        if !change.drains() {
            return Ok(None);
        }
        let nodes = Node::all(&world.objects);
        let procedure = change.roll.procedure(world.distro, change.to.is_some())?;
        let mut chosen = change.roll.chosen(&nodes)?;
        let mut virtual_nodes = Vec::new();
        for (chosen, node) in chosen.iter_mut().zip(&nodes).filter(|(chosen, node)| **chosen && pools::is_virtual(node))
        {
            *chosen = false;
            virtual_nodes.push(node.name.clone());
        }
        let gaps = [
            Gap::listing(
                GapCode::VirtualNodes,
                "drains of virtual nodes, whose pods each bring their own",
                virtual_nodes,
            ),
            nodes
                .is_empty()
                .then(|| Gap::plain(GapCode::NoNodes, "where evicted pods would go: the input has no nodes")),
        ];
        Ok(Some(Self {
            takes_every_node: change.roll.nodes.is_empty(),
            nodes,
            chosen,
            procedure,
            now: change.now,
            last_terms: None,
            deadlocks: Vec::new(),
            summary: None,
            gaps: gaps.into_iter().flatten().collect(),
        }))
    }

    /// The workloads that lose pods to these drains alone.
    pub(super) fn replacing(&self, world: &World, workloads: &[Workload]) -> Replacing {
        let is_drained = |name: &str| {
            self.nodes.binary_search_by(|node| node.name.as_str().cmp(name)).is_ok_and(|it| self.chosen[it])
        };
        let mut losses: HashMap<_, (bool, bool)> = HashMap::new();
        for pod in world.pods.iter().filter(|pod| pod.phase == Phase::Running && &*pod.owner.kind != "DaemonSet") {
            if let Some(position) = workload::position_of(pod, workloads, &world.objects) {
                let (any, all) = losses.entry(workloads[position].id.clone()).or_insert((false, true));
                let is_lost = pod.node.as_deref().is_some_and(is_drained);
                (*any, *all) = (*any || is_lost, *all && is_lost);
            }
        }
        Replacing::Some(losses.into_iter().filter(|(_, (any, _))| *any).map(|(id, (_, all))| (id, all)).collect())
    }

    /// For a step that moves labels or taints. It adds no node and removes none.
    pub(super) fn relabel(&mut self, world: &World) {
        (self.nodes, self.last_terms) = (Node::all(&world.objects), None);
    }

    /// A roll that locks a webhook out changes the fates, so it is then played again with those.
    pub(super) fn rehearse_with_cascade(&mut self, today: &World, state: &mut State, start: Start<'_>) -> Vec<Finding> {
        let findings = self.rehearse(today, state);
        if self.deadlocks.is_empty() {
            return findings;
        }
        cascade::lock(state, start, std::mem::take(&mut self.deadlocks));
        self.rehearse(today, state)
    }

    fn rehearse(&mut self, today: &World, state: &State) -> Vec<Finding> {
        let behaviours = EVICTION_BEHAVIOURS.iter().map(|behaviour| state.world.version.has(*behaviour));
        let pins = tenures::outdated_pins(&state.world);
        let terms = Some(state.fates.iter().map(|fate| fate.is_refused()).chain(behaviours).chain(pins).collect());
        let has_nothing_to_drain = self.nodes.is_empty() && state.world.objects.count("PodDisruptionBudget") == 0;
        if has_nothing_to_drain || terms == self.last_terms {
            return Vec::new();
        }
        let cast = Cast::new(today, state, &self.nodes, self.now);
        let records = self.play_both_ways(&cast, &self.procedure);
        let telling = Telling { cast: &cast, procedure: &self.procedure, chosen: &self.chosen, records: &records };
        let (findings, stalls) = telling.findings();
        if self.last_terms.is_none() {
            self.gaps.extend(telling.gaps());
            let message =
                format!("the drain of replicas past the limit of {} that only manifests ask for", census::MOST_PODS);
            self.gaps.extend(cast.is_cut_short.then(|| Gap::plain(GapCode::NoPods, &message)));
        }
        self.last_terms = terms;
        self.deadlocks = deadlocks::found(&cast, &records);

        let is_evicted = |pod: &pods::Pod| {
            matches!(pod.place, Place::On(node) if self.chosen[node])
                && pod.phase != Phase::Finished
                && cast.keeper(*pod) != Keeper::Node
        };
        let evicted = || cast.pods.iter().chain(records[0].settled.iter().copied()).filter(is_evicted);
        let shown = records.iter().find(|record| !record.stalled_nodes.is_empty()).unwrap_or(&records[0]);
        let silent = telling.silent_nodes().into_iter().filter(|node| !shown.stalled_nodes.contains(node));
        let stalled_nodes: Vec<usize> = shown.stalled_nodes.iter().copied().chain(silent).collect();
        let complete = !state.world.lacks("poddisruptionbudgets") && !state.world.lacks("pods");
        self.summary = (!self.nodes.is_empty()).then(|| Roll {
            method: self.procedure.method,
            nodes: self.chosen.iter().filter(|chosen| **chosen).count(),
            nodes_at_once: records[0].nodes_at_once.max(records[1].nodes_at_once),
            surge: records[0].surge,
            stalled_nodes: self.names(&stalled_nodes),
            complete,
            stalls,
            stall_ends: self.stall_ends(&cast, &stalled_nodes),
            evicted_pods: evicted().count(),
            empty_dir_pods: evicted().filter(|pod| cast.catalog.traits(pod.shape).has_empty_dir).count(),
            plan: (complete && self.procedure.method != Method::Drain).then(|| self.plan(&cast, &records)),
            course: self.waves(&cast, &shown.course),
        });
        findings
    }

    fn stall_ends(&self, cast: &Cast<'_>, nodes: &[usize]) -> String {
        let is_karpenters = |node: &usize| self.procedure.has_drift && cast.drift.is_karpenters(*node);
        let others = (nodes.is_empty() || !nodes.iter().all(is_karpenters)).then_some(&self.procedure);
        let ends = others.into_iter().chain(nodes.iter().any(is_karpenters).then(Procedure::karpenters));
        Vec::from_iter(ends.map(|procedure| procedure.stall.as_str())).join("; ")
    }

    fn play_both_ways(&self, cast: &Cast<'_>, procedure: &Procedure) -> [Record; 2] {
        let play = |is_reversed| Play::run(cast, procedure, &self.chosen, self.takes_every_node, is_reversed).record;
        rayon::join(|| play(false), || play(true)).into()
    }

    /// Adds surge for as long as it is room that the roll lacks.
    fn plan(&self, cast: &Cast<'_>, as_asked: &[Record; 2]) -> Plan {
        let cost = |record: &Record| (record.stalled_nodes.len(), record.breaches);
        let mut best: Option<((usize, usize), Plan)> = None;
        let mut wants_a_zone = false;
        for surge in 0..=MOST_SURGE {
            let is_as_asked = self.procedure.has_surge(surge) && as_asked[1].nodes_at_once <= 1;
            let other = (!is_as_asked).then(|| self.play_both_ways(cast, &self.procedure.planned(surge)));
            let [first, second] = other.as_ref().unwrap_or(as_asked);
            let record = if cost(second) < cost(first) { second } else { first };
            // A plan cannot count on the spare node's landing in the right zone.
            if wants_a_zone && record.has_zone_without_surge {
                continue;
            }
            wants_a_zone |= record.wants_a_zone();
            if best.as_ref().is_none_or(|(least, _)| cost(record) < *least) {
                best = Some((cost(record), self.plan_from(cast, record, surge)));
            }
            if record.wants_room() == 0 || self.procedure.is_own {
                break;
            }
        }
        best.map_or_else(|| self.plan_from(cast, &as_asked[0], 0), |(_, plan)| plan)
    }

    fn waves(&self, cast: &Cast<'_>, waves: &[(usize, Vec<usize>)]) -> Vec<Wave> {
        let wave = |(pool, nodes): &(usize, Vec<usize>)| Wave {
            pool: cast.pools[*pool].name.clone(),
            control_plane: cast.pools[*pool].is_control_plane,
            nodes: self.names(nodes),
        };
        waves.iter().map(wave).collect()
    }

    fn plan_from(&self, cast: &Cast<'_>, record: &Record, surge: u32) -> Plan {
        Plan {
            surge,
            max_unavailable: self.procedure.planned(surge).max_unavailable.to_string(),
            waiting_workloads: record.strandings.len(),
            finishes: record.stalled_nodes.is_empty(),
            is_karpenters: self.procedure.has_drift
                && (0..self.nodes.len()).all(|node| !self.chosen[node] || cast.drift.is_karpenters(node)),
            is_own: self.procedure.is_own,
            keeps_budgets: record.breaches == 0,
            waves: self.waves(cast, &record.waves),
            stalled_nodes: self.names(&record.stalled_nodes),
        }
    }

    fn names(&self, nodes: &[usize]) -> Vec<String> {
        nodes.iter().filter_map(|&node| self.nodes.get(node)).map(|node| node.name.clone()).collect()
    }
}
