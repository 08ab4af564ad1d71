//! The scheduler's hard filters, on one incremental structure that can fit, bind and evict.
//!
//! The filters are exact. Which of several fitting nodes a pod gets is only a likely choice.

pub(crate) mod architectures;
mod catalog;
pub(crate) mod counts;
mod domain_counts;
mod eligible;
mod filters;
pub(crate) mod label_index;
pub(crate) mod node_constraints;
mod preemption;
mod refusal;
mod requests;
mod search;
mod shape;
#[cfg(test)]
mod tests;
mod volumes;

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::HashMap;

pub(crate) use self::catalog::ShapeCatalog;
use self::catalog::{Interner, SpreadNodes, USUAL_RESOURCES};
use self::domain_counts::DomainCounts;
pub(crate) use self::eligible::EligibleNodes;
pub(crate) use self::filters::FilterFailure;
pub(crate) use self::node_constraints::NodeConstraints;
pub(crate) use self::refusal::FitError;
pub(crate) use self::requests::of as requests;
pub(crate) use self::shape::PodShape;
use crate::json::Value;
use crate::model::k8s::node::{NAME, Node};
use crate::model::release::version::Version;

/// Nodes are numbered in the order in which they are added.
pub(crate) struct Scheduler<'a> {
    catalog: &'a ShapeCatalog,
    version: Version,
    /// Among equally loaded nodes, prefer the last rather than the first.
    is_reversed: bool,
    hosts: Vec<NodeInfo<'a>>,
    /// Nodes that are alike in taints and shared labels, each cell from the least loaded node up.
    cells: Vec<BTreeSet<NodeRank>>,
    cell_numbers: Interner<(Vec<Option<String>>, Vec<Value>)>,
    domain_numbers: Interner<(usize, String)>,
    by_fine_label: HashMap<(String, String), Vec<usize>>,
    tallies: Vec<DomainCounts>,
    /// For each scope, its nodes by domain.
    scopes: Vec<DomainCounts>,
}

/// Load, number of pods, tie-break, and the node.
type NodeRank = (u64, usize, usize, usize);

/// A pod on a node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BoundPod {
    pub(crate) pod: usize,
    pub(crate) shape: usize,
    /// The same for the replicas of one workload.
    pub(crate) pod_group: usize,
}

struct NodeInfo<'a> {
    /// Most are the cluster's own, and a roll adds the others.
    node: Cow<'a, Node>,
    standing: NodeAvailability,
    /// The cell of its kind while it is open. The next is for those that are cordoned.
    cell: usize,
    allocatable: Vec<i64>,
    /// Wide enough that no sum of requests overflows.
    used: Vec<i128>,
    /// The pod, shape and family of each.
    bound_pods: Vec<[u32; 3]>,
    /// Its domain for each topology key.
    domains: Vec<Option<usize>>,
    is_in_scope: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NodeAvailability {
    Open,
    Cordoned,
    Gone,
}

impl<'a> Scheduler<'a> {
    pub(crate) fn new(catalog: &'a ShapeCatalog, version: Version, is_reversed: bool) -> Self {
        Self {
            catalog,
            version,
            is_reversed,
            hosts: Vec::new(),
            cells: Vec::new(),
            cell_numbers: Interner::default(),
            domain_numbers: Interner::default(),
            by_fine_label: HashMap::default(),
            tallies: vec![DomainCounts::default(); catalog.tallies.len()],
            scopes: vec![DomainCounts::default(); catalog.scopes.len()],
        }
    }

    pub(crate) fn bound_pods(&self, node: usize) -> impl Iterator<Item = BoundPod> {
        self.hosts[node].bound_pods()
    }

    pub(crate) fn node(&self, node: usize) -> &Node {
        &self.hosts[node].node
    }

    pub(crate) fn standing(&self, node: usize) -> NodeAvailability {
        self.hosts[node].standing
    }

    fn present(&self) -> impl Iterator<Item = usize> + use<'_> {
        (0..self.hosts.len()).filter(|&node| self.hosts[node].standing != NodeAvailability::Gone)
    }

    pub(crate) fn add_node(&mut self, node: Node) -> usize {
        let number = self.add_absent(Cow::Owned(node));
        self.admit(number);
        number
    }

    /// They count once they are admitted. Until then it is cheap to bind pods to them.
    pub(crate) fn add_absent_nodes(&mut self, nodes: &'a [Node]) {
        self.hosts.reserve(nodes.len());
        nodes.iter().for_each(|node| _ = self.add_absent(Cow::Borrowed(node)));
    }

    pub(crate) fn admit(&mut self, node: usize) {
        self.set_standing(
            node,
            if self.node(node).is_cordoned { NodeAvailability::Cordoned } else { NodeAvailability::Open },
        );
    }

    fn add_absent(&mut self, node: Cow<'a, Node>) -> usize {
        let (catalog, number) = (self.catalog, self.hosts.len());
        let cell = 2 * self.cell_numbers.number(&catalog.kind_of(&node));
        self.cells.resize_with(self.cells.len().max(cell + 2), BTreeSet::new);
        for key in &catalog.fine_keys {
            if let Some(value) = if key == NAME { Some(node.name.as_str()) } else { node.label(key) } {
                self.by_fine_label.entry((key.clone(), value.into())).or_default().push(number);
            }
        }
        let allocatable = |name: &String| {
            let if_missing = if USUAL_RESOURCES.contains(&name.as_str()) { i64::MAX } else { 0 };
            node.allocatable.get(name).copied().unwrap_or(if_missing)
        };
        let domain = |(key, name): (usize, &String)| Some(self.domain_numbers.number(&(key, node.label(name)?.into())));
        let host = NodeInfo {
            standing: NodeAvailability::Gone,
            cell,
            allocatable: catalog.resources.iter().map(allocatable).collect(),
            used: vec![0; catalog.resources.len()],
            bound_pods: Vec::new(),
            domains: catalog.topology_keys.iter().enumerate().map(domain).collect(),
            is_in_scope: vec![false; catalog.scopes.len()],
            node,
        };
        self.hosts.push(host);
        number
    }

    /// Whatever is still on a node that goes stops counting.
    pub(crate) fn set_standing(&mut self, node: usize, standing: NodeAvailability) {
        self.count_node(node, -1);
        self.hosts[node].standing = standing;
        let host = &self.hosts[node];
        self.hosts[node].is_in_scope = self.catalog.scopes.iter().map(|scope| self.is_in(scope, host)).collect();
        self.count_node(node, 1);
    }

    fn is_in(&self, scope: &SpreadNodes, host: &NodeInfo<'_>) -> bool {
        let tolerates = |reach: &NodeConstraints| {
            reach.repelled_by(&host.node).is_none()
                && (host.standing == NodeAvailability::Open || reach.tolerates_cordon)
        };
        scope.needed_keys.iter().all(|&key| host.domains[key].is_some())
            && scope.selectors.iter().all(|terms| terms.admit(&host.node))
            && scope.tolerating.is_none_or(|reach| tolerates(&self.catalog.reaches[reach]))
    }

    fn count_node(&mut self, node: usize, step: i64) {
        if self.hosts[node].standing == NodeAvailability::Gone {
            return;
        }
        self.rank(node, step);
        let host = &self.hosts[node];
        for (number, scope) in self.catalog.scopes.iter().enumerate().filter(|(number, _)| host.is_in_scope[*number]) {
            host.domains[scope.key].into_iter().for_each(|domain| self.scopes[number].add(domain, step));
        }
        host.bound_pods().for_each(|bound_pod| host.count(self.catalog, &mut self.tallies, bound_pod.shape, step));
    }

    /// Enters a node in its cell, or takes it out.
    fn rank(&mut self, node: usize, step: i64) {
        if self.standing(node) == NodeAvailability::Gone {
            return;
        }
        let rank = self.rank_of(node);
        let host = &self.hosts[node];
        let cell = &mut self.cells[host.cell + usize::from(host.standing == NodeAvailability::Cordoned)];
        if step > 0 {
            cell.insert(rank);
        } else {
            cell.remove(&rank);
        }
    }

    fn rank_of(&self, node: usize) -> NodeRank {
        let host = &self.hosts[node];
        let millionths =
            |resource: usize| (1e6 * host.used[resource] as f64 / host.allocatable[resource] as f64) as u32;
        let load = u64::from(millionths(1)) + u64::from(millionths(2));
        (load, host.bound_pods.len(), if self.is_reversed { !node } else { node }, node)
    }

    pub(crate) fn bind(&mut self, node: usize, bound_pod: BoundPod) {
        self.rank(node, -1);
        self.hosts[node]
            .bound_pods
            .push([bound_pod.pod, bound_pod.shape, bound_pod.pod_group].map(|number| number as u32));
        self.charge(node, bound_pod.shape, 1);
    }

    pub(crate) fn unbind(&mut self, node: usize, pod: usize) {
        let Some(position) = self.bound_pods(node).position(|bound_pod| bound_pod.pod == pod) else { return };
        self.rank(node, -1);
        let [_, shape, _] = self.hosts[node].bound_pods.swap_remove(position);
        self.charge(node, shape as usize, -1);
    }

    fn charge(&mut self, node: usize, shape: usize, step: i64) {
        let host = &mut self.hosts[node];
        for &(resource, amount) in &self.catalog.demands[shape].requests {
            host.used[resource] += i128::from(amount * step);
        }
        if host.standing != NodeAvailability::Gone {
            host.count(self.catalog, &mut self.tallies, shape, step);
        }
        self.rank(node, 1);
    }
}

impl NodeInfo<'_> {
    fn bound_pods(&self) -> impl Iterator<Item = BoundPod> {
        let numbers = self.bound_pods.iter().map(|packed| packed.map(|number| number as usize));
        numbers.map(|[pod, shape, pod_group]| BoundPod { pod, shape, pod_group })
    }

    fn count(&self, catalog: &ShapeCatalog, tallies: &mut [DomainCounts], shape: usize, step: i64) {
        for &tally in &catalog.demands[shape].counted_in {
            let rule = &catalog.tallies[tally];
            if let Some(domain) =
                self.domains[rule.key].filter(|_| rule.scope.is_none_or(|scope| self.is_in_scope[scope]))
            {
                tallies[tally].add(domain, step);
            }
        }
    }
}
