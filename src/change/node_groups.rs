//! Node pools, and what a pool's next node looks like.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::drain_procedure::TABLE;
use crate::json::Value;
use crate::model::addons::cluster_autoscaler;
use crate::model::addons::karpenter::NodePool;
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::k8s::node::{self, Node, NodeReadiness};
use crate::model::k8s::pod;

pub(crate) struct NodeGroup {
    /// `None` for the control plane, and for the nodes that no label puts in a pool.
    pub(crate) name: Option<String>,
    pub(crate) is_control_plane: bool,
    /// By zone, and then by name.
    pub(crate) nodes: Vec<usize>,
    pub(crate) autoscaler: Option<NodeGroupAutoscaler>,
    /// Labels that were evidently set by hand, since the pool's other nodes lack them.
    pub(crate) stray_labels: BTreeSet<String>,
}

pub(crate) enum NodeGroupAutoscaler {
    /// cluster-autoscaler, with the most nodes that the pool may have, if its status shows that.
    Cluster(Option<usize>),
    Karpenter(Box<NodePool>),
}

const CLUSTER_AUTOSCALER: &str = "cluster-autoscaler";

impl fmt::Display for NodeGroupAutoscaler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if matches!(self, Self::Cluster(_)) { CLUSTER_AUTOSCALER } else { "Karpenter" })
    }
}

/// Whether its nodes are workers, and the value and key of the label that names it.
type NodeGroupKey<'a> = (bool, Option<(&'a str, &'a str)>);

/// No upgrade drains it.
pub(crate) fn is_virtual(node: &Node) -> bool {
    node.is_virtual_kubelet() || TABLE.virtual_labels.iter().any(|(key, value)| node.label(key) == Some(value))
}

pub(crate) fn is_control_plane(node: &Node) -> bool {
    TABLE.control_plane_labels.iter().any(|key| node.label(key).is_some())
}

pub(crate) fn name_of(node: &Node) -> Option<&str> {
    TABLE.pool_labels.iter().find_map(|key| node.label(key))
}

/// The name of its pool, if that is a group of machines whose template its owner edits.
pub(crate) fn self_managed_group(node: &Node) -> Option<&str> {
    let key = TABLE.pool_labels.iter().find(|key| node.label(key).is_some())?;
    node.label(key).filter(|_| TABLE.self_managed_labels.contains(key) && !is_control_plane(node))
}

/// The control plane first, and then Karpenter's, which do not wait to be asked.
pub(crate) fn of(world: &World, workloads: &[Workload], nodes: &[Node]) -> Vec<NodeGroup> {
    let mut members: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (number, node) in nodes.iter().enumerate().filter(|(_, node)| !is_virtual(node)) {
        let is_worker = !is_control_plane(node);
        let label =
            TABLE.pool_labels.iter().find_map(|key| Some((node.label(key)?, key.as_str()))).filter(|_| is_worker);
        members.entry((is_worker, label)).or_default().push(number);
    }
    for name in NodePool::names(&world.objects) {
        members.entry((true, Some((name, node::KARPENTER_POOL_LABEL)))).or_default();
    }
    let has_cluster_autoscaler = runs_cluster_autoscaler(world, workloads);
    let pool = |((is_worker, label), mut members): (NodeGroupKey<'_>, Vec<usize>)| {
        members.sort_by_key(|&node| nodes[node].zone());
        let spec =
            label.filter(|(_, key)| *key == node::KARPENTER_POOL_LABEL).map(|it| NodePool::named(&world.objects, it.0));
        let largest_size = || cluster_autoscaler::largest_size(&world.objects, label?.0);
        NodeGroup {
            name: label.map(|(name, _)| name.into()),
            is_control_plane: !is_worker,
            stray_labels: match &spec {
                Some(spec) => foreign_labels(&members, nodes, spec),
                None => stray_labels(&members, nodes, label.is_some()),
            },
            autoscaler: match spec {
                Some(spec) => Some(NodeGroupAutoscaler::Karpenter(spec.into())),
                None => (is_worker && has_cluster_autoscaler).then(|| NodeGroupAutoscaler::Cluster(largest_size())),
            },
            nodes: members,
        }
    };
    let mut pools: Vec<NodeGroup> = members.into_iter().map(pool).collect();
    pools.sort_by_key(|pool| (!pool.is_control_plane, Reverse(pool.karpenter().map(|it| it.weight))));
    pools
}

/// No label marks the pools that it manages, so its pod or its status stands for all of them.
pub(crate) fn runs_cluster_autoscaler(world: &World, workloads: &[Workload]) -> bool {
    let is_it = |container: pod::Container<'_>| {
        let repository = container.image().rsplit('/').next().and_then(|last| last.split([':', '@']).next());
        repository == Some(CLUSTER_AUTOSCALER)
    };
    let mut candidates = workloads.iter().filter(|it| !it.scaled_to_zero && it.mentions(CLUSTER_AUTOSCALER));
    world.objects.find("ConfigMap", "kube-system", cluster_autoscaler::STATUS_CONFIG_MAP).is_some()
        || candidates.any(|workload| pod::containers(&workload.template()).any(is_it))
}

/// Nodes with no pool label may be several pools, so there only a label on a single node is suspect.
fn stray_labels(members: &[usize], nodes: &[Node], is_one_pool: bool) -> BTreeSet<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    members
        .iter()
        .flat_map(|&node| nodes[node].labels.entries())
        .for_each(|(key, _)| *counts.entry(key).or_default() += 1);
    counts.retain(|key, count| *count < members.len() && (is_one_pool || *count == 1) && !is_automatic(key));
    counts.into_keys().map(String::from).collect()
}

/// Karpenter gives a node whatever labels its pods ask for, among those that the NodePool names.
fn foreign_labels(members: &[usize], nodes: &[Node], spec: &NodePool) -> BTreeSet<String> {
    let is_named = |key: &str| spec.labels.contains_key(key) || spec.requirements.iter().any(|it| it.key == key);
    let keys = members.iter().filter(|_| spec.is_seen).flat_map(|&node| nodes[node].labels.entries());
    keys.map(|(key, _)| key).filter(|key| !is_automatic(key) && !is_named(key)).map(String::from).collect()
}

fn is_automatic(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    let is_under =
        |known: &String| domain.strip_suffix(known).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    // A kubelet may not give itself a role.
    domain != "node-role.kubernetes.io" && TABLE.automatic_label_domains.iter().any(is_under)
}

impl NodeGroup {
    pub(crate) fn karpenter(&self) -> Option<&NodePool> {
        match &self.autoscaler {
            Some(NodeGroupAutoscaler::Karpenter(spec)) => Some(spec),
            _ => None,
        }
    }

    /// A fresh node like `model`. With the same name, it is that node with a new image.
    pub(crate) fn new_node(&self, model: &Node, name: &str) -> Node {
        let kept = model.labels.entries().filter(|(key, _)| !self.stray_labels.contains(*key));
        let renamed = |key: &str| name != model.name && model.is_identified_by(key);
        let labels = kept.map(|(key, value)| (key, if renamed(key) { name.into() } else { value.clone() }));
        // Kubernetes' own taints, and the autoscalers', are about the old node's state.
        let passes = |taint: &&Value| {
            let key = taint["key"].text();
            key.starts_with("node.kubernetes.io/")
                || key.starts_with("karpenter.sh/")
                || key.ends_with("ClusterAutoscaler")
        };
        Node {
            name: name.into(),
            labels: labels.collect(),
            taints: model.taints.iter().filter(|taint| !passes(taint)).cloned().collect(),
            is_cordoned: false,
            health: NodeReadiness::Ready,
            allocatable: model.allocatable.clone(),
            capacity: model.capacity.clone(),
            attach_limits: model.attach_limits.clone(),
        }
    }
}
