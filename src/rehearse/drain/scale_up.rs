//! The nodes that autoscalers add for pods with nowhere to go, within each pool's limits.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::model::DrainModel;
use super::simulation::DrainSimulation;
use crate::change::node_groups::NodeGroupAutoscaler;
use crate::json::{Value, json};
use crate::model::addons::karpenter::{NODES, NodePool, ResourceTotals};
use crate::model::k8s::node::{HOSTNAME, Node};
use crate::simulate::karpenter::{self, NodeRequest};

/// How many of a pool's kinds of node are tried as the model for a new one.
const MOST_MODELS: usize = 12;

pub(super) struct ScaleUp {
    /// For each pool, what counts against its limits.
    pub(super) usage: Vec<ResourceTotals>,
    /// The pool of each node that counts.
    counted: HashMap<usize, usize>,
    /// Shapes that no new node would suit.
    hopeless: HashSet<usize>,
    /// By shape, the pool whose limit last kept a node from it.
    pub(super) capped: HashMap<usize, usize>,
    /// A pool that is past its limit, though the node that is about to leave no longer counts.
    pub(super) overdrawn: Option<usize>,
    nodes_added: usize,
}

/// A node that would suit a pod.
pub(super) struct CandidateNode {
    pub(super) pool: usize,
    node: Node,
    /// The node whose per-node pods it gets.
    like_node: usize,
    /// The provider may have no such machine.
    pub(super) is_guess: bool,
}

impl ScaleUp {
    pub(super) fn new(model: &DrainModel<'_>) -> Self {
        let mut growth = Self {
            usage: vec![ResourceTotals::new(); model.pools.len()],
            counted: HashMap::new(),
            hopeless: HashSet::new(),
            capped: HashMap::new(),
            overdrawn: None,
            nodes_added: 0,
        };
        for (number, pool) in model.pools.iter().enumerate().filter(|(_, pool)| pool.autoscaler.is_some()) {
            pool.nodes.iter().for_each(|&node| growth.count(number, node, &model.nodes[node]));
        }
        growth
    }

    pub(super) fn count(&mut self, pool: usize, number: usize, node: &Node) {
        if self.counted.insert(number, pool).is_none() {
            self.charge(pool, node, 1);
        }
    }

    pub(super) fn release(&mut self, number: usize, node: &Node) {
        if let Some(pool) = self.counted.remove(&number) {
            self.charge(pool, node, -1);
        }
    }

    fn charge(&mut self, pool: usize, node: &Node, step: i64) {
        for (name, amount) in karpenter::footprint(node) {
            let used = self.usage[pool].entry(name.into()).or_default();
            *used = used.saturating_add(amount.saturating_mul(step));
        }
    }

    /// What is left under each of a pool's limits.
    fn room(&self, pool: usize, autoscaler: &NodeGroupAutoscaler) -> ResourceTotals {
        let mut room = match autoscaler {
            NodeGroupAutoscaler::Cluster(most) => most.iter().map(|&most| (NODES.into(), most as i64)).collect(),
            NodeGroupAutoscaler::Karpenter(spec) => spec.limits.clone(),
        };
        room.iter_mut()
            .for_each(|(name, left)| *left = left.saturating_sub(self.usage[pool].get(name).copied().unwrap_or(0)));
        if self.overdrawn == Some(pool) || room.values().any(|left| *left < 0) {
            room.insert(NODES.into(), 0);
        }
        room
    }

    /// No real node has a space in its name.
    pub(super) fn next_name(&mut self) -> String {
        self.nodes_added += 1;
        format!("new node {}", self.nodes_added)
    }
}

impl DrainSimulation<'_> {
    /// `is_karpenters_own` leaves out the pools that Karpenter does not know of.
    pub(super) fn offer_for(&mut self, shape: usize, is_karpenters_own: bool) -> Option<CandidateNode> {
        let model = self.cluster.model;
        if model.catalog.is_pinned(shape) || self.growth.hopeless.contains(&shape) {
            return None;
        }
        self.growth.capped.remove(&shape);
        for (number, pool) in model.pools.iter().enumerate() {
            let is_asked = |it: &&NodeGroupAutoscaler| match it {
                NodeGroupAutoscaler::Cluster(_) => !is_karpenters_own,
                NodeGroupAutoscaler::Karpenter(spec) => !spec.is_static && spec.unready.is_none(),
            };
            let Some(autoscaler) = pool.autoscaler.as_ref().filter(is_asked) else { continue };
            let room = self.growth.room(number, autoscaler);
            if let Some(offer) = self.first_that_fits(shape, number, &room) {
                return Some(offer);
            }
            let is_open = !room.is_empty() && !self.growth.capped.contains_key(&shape);
            if is_open && self.first_that_fits(shape, number, &ResourceTotals::new()).is_some() {
                self.growth.capped.insert(shape, number);
            }
        }
        if !is_karpenters_own && !self.growth.capped.contains_key(&shape) {
            self.growth.hopeless.insert(shape);
        }
        None
    }

    pub(super) fn launch(&mut self, offer: CandidateNode) -> usize {
        self.join(offer.pool, offer.node, offer.like_node)
    }

    pub(super) fn join(&mut self, pool: usize, node: Node, like_node: usize) -> usize {
        self.note_join();
        let number = self.cluster.add_node(node, like_node);
        self.growth.count(pool, number, self.cluster.placement.node(number));
        number
    }

    pub(super) fn retire(&mut self, node: usize) {
        self.growth.release(node, self.cluster.placement.node(node));
        self.cluster.remove_node(node);
    }

    fn first_that_fits(&mut self, shape: usize, pool: usize, room: &ResourceTotals) -> Option<CandidateNode> {
        let (model, name) = (self.cluster.model, self.growth.next_name());
        let has_room =
            |node: &Node| karpenter::footprint(node).all(|(name, it)| room.get(name).is_none_or(|left| it <= *left));
        let mut seen = HashSet::new();
        let mut is_worth_a_try = |offer: &CandidateNode| {
            has_room(&offer.node)
                && model.catalog.reaches(shape, &offer.node)
                && seen.insert((domains(model, shape, &offer.node), offer.node.allocatable.clone()))
        };
        let requirement_sets = requirement_sets(model, shape, pool);
        let known = likes(model, pool, &requirement_sets, &name)
            .filter(&mut is_worth_a_try)
            .take(MOST_MODELS)
            .collect::<Vec<_>>();
        let guessed =
            guesses(model, shape, pool, &requirement_sets, (&name, room)).filter(is_worth_a_try).take(MOST_MODELS);
        known.into_iter().chain(guessed).find(|offer| {
            let node = self.cluster.add_node(offer.node.clone(), offer.like_node);
            let fits = self.cluster.placement.obstacle(shape, node).is_none();
            self.cluster.remove_node(node);
            fits
        })
    }
}

fn domains(model: &DrainModel<'_>, shape: usize, node: &Node) -> Vec<Option<String>> {
    model.catalog.topology_keys(shape).into_iter().map(|key| node.label(key).map(String::from)).collect()
}

fn spec<'a>(model: &'a DrainModel<'_>, pool: usize) -> Option<&'a NodePool> {
    model.pools[pool].karpenter().filter(|spec| spec.is_seen)
}

/// Each way of meeting the pod's selectors, in each domain that it could be spread to.
fn requirement_sets(model: &DrainModel<'_>, shape: usize, pool: usize) -> Vec<Vec<Value>> {
    let Some(pool) = spec(model, pool) else { return vec![Vec::new()] };
    let mut requirement_sets = model.catalog.requirement_sets(shape);
    for key in model.catalog.topology_keys(shape).into_iter().filter(|key| *key != HOSTNAME) {
        let seen: BTreeSet<&str> =
            model.kinds.iter().flatten().filter_map(|&node| model.nodes[node].label(key)).collect();
        let seen: BTreeSet<String> = seen.into_iter().map(String::from).collect();
        let in_each_domain = |requirements: &Vec<Value>| {
            let domains = NodeRequest { pool, requirements }.domains(key, seen.clone());
            let narrowed = domains.into_iter().map(|domain| [&requirements[..], &[domain]].concat());
            Vec::from_iter(narrowed.chain([requirements.clone()]))
        };
        requirement_sets = requirement_sets.iter().flat_map(in_each_domain).take(MOST_MODELS * MOST_MODELS).collect();
    }
    requirement_sets
}

/// Nodes like those that the pool has.
fn likes<'a>(
    model: &'a DrainModel<'a>,
    pool: usize,
    requirement_sets: &'a [Vec<Value>],
    name: &'a str,
) -> impl Iterator<Item = CandidateNode> {
    let pairs = model.kinds[pool]
        .iter()
        .flat_map(move |&like_node| requirement_sets.iter().map(move |requirements| (like_node, requirements)));
    pairs.filter_map(move |(like_node, requirements)| {
        let fresh = model.pools[pool].new_node(&model.nodes[like_node], name);
        let node = match spec(model, pool) {
            Some(pool) => NodeRequest { pool, requirements }.like(fresh)?,
            None => fresh,
        };
        Some(CandidateNode { pool, node, like_node, is_guess: false })
    })
}

fn guesses<'a>(
    model: &'a DrainModel<'a>,
    shape: usize,
    pool: usize,
    requirement_sets: &'a [Vec<Value>],
    (name, room): (&'a str, &'a ResourceTotals),
) -> impl Iterator<Item = CandidateNode> {
    requirement_sets.iter().filter_map(move |requirements| {
        let order = NodeRequest { pool: spec(model, pool)?, requirements };
        let known: Vec<&Node> = model.kinds[pool].iter().map(|&node| &model.nodes[node]).collect();
        let blank =
            || Node::of(&json!({"metadata": {"name": name, "labels": {HOSTNAME: name, "kubernetes.io/os": "linux"}}}));
        let mut fresh = known.first().map_or_else(blank, |like_node| model.pools[pool].new_node(like_node, name));
        // An empty pool's nodes get the per-node pods of any other, and room for those.
        let like_node = model.kinds[pool].first().or_else(|| model.kinds.iter().flatten().last()).copied()?;
        (fresh.capacity, fresh.allocatable) =
            (model.nodes[like_node].capacity.clone(), model.nodes[like_node].allocatable.clone());
        let requests = model.catalog.requests(shape).map(|(name, amount)| (name.into(), amount)).collect();
        Some(CandidateNode { pool, node: order.guess(fresh, &requests, room, &known)?, like_node, is_guess: true })
    })
}
