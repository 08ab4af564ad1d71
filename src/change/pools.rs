//! Node pools, and what a pool's next node looks like.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::roll::TABLE;
use crate::model::json::Fields;
use crate::model::node::{Health, Node};
use crate::model::pod;
use crate::model::workload::Workload;
use crate::model::world::World;

pub(crate) struct Pool {
    /// `None` for the control plane, and for the nodes that no label puts in a pool.
    pub(crate) name: Option<String>,
    pub(crate) is_control_plane: bool,
    /// By zone, and then by name.
    pub(crate) nodes: Vec<usize>,
    pub(crate) autoscaler: Option<&'static str>,
    /// Labels that were evidently set by hand, since the pool's other nodes lack them.
    pub(crate) stray_labels: BTreeSet<String>,
}

/// Whether its nodes are workers, and the value and key of the label that names it.
type Identity<'a> = (bool, Option<(&'a str, &'a String)>);

pub(crate) fn is_virtual(node: &Node) -> bool {
    TABLE.virtual_labels.iter().any(|(key, value)| node.label(key) == Some(value))
}

/// The control plane first.
pub(crate) fn of(world: &World, workloads: &[Workload], nodes: &[Node]) -> Vec<Pool> {
    let mut members: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (number, node) in nodes.iter().enumerate().filter(|(_, node)| !is_virtual(node)) {
        let is_worker = TABLE.control_plane_labels.iter().all(|key| node.label(key).is_none());
        let label = TABLE.pool_labels.iter().find_map(|key| Some((node.label(key)?, key))).filter(|_| is_worker);
        members.entry((is_worker, label)).or_default().push(number);
    }
    let has_cluster_autoscaler = runs_cluster_autoscaler(world, workloads);
    let pool = |((is_worker, label), mut members): (Identity<'_>, Vec<usize>)| {
        members.sort_by_key(|&node| nodes[node].zone());
        // Karpenter gives a node whatever labels its pods ask for, within the NodePool's bounds.
        let is_karpenters = label.is_some_and(|(_, key)| *key == TABLE.autoscalers.karpenter_label);
        Pool {
            name: label.map(|(name, _)| name.into()),
            is_control_plane: !is_worker,
            autoscaler: match is_karpenters {
                true => Some("Karpenter"),
                false => (is_worker && has_cluster_autoscaler).then_some("cluster-autoscaler"),
            },
            stray_labels: if is_karpenters { BTreeSet::new() } else { stray_labels(&members, nodes, label.is_some()) },
            nodes: members,
        }
    };
    members.into_iter().map(pool).collect()
}

fn runs_cluster_autoscaler(world: &World, workloads: &[Workload]) -> bool {
    let signs = &TABLE.autoscalers;
    let is_it = |container: pod::Container<'_>| {
        let repository = container.image().rsplit('/').next().and_then(|last| last.split([':', '@']).next());
        repository == Some(&signs.image_name)
    };
    let mut candidates = workloads.iter().filter(|it| !it.scaled_to_zero && it.mentions(&signs.image_name));
    world.objects.find("ConfigMap", "kube-system", &signs.status_config_map).is_some()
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

fn is_automatic(key: &str) -> bool {
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    let is_under =
        |known: &String| domain.strip_suffix(known).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    // A kubelet may not give itself a role.
    domain != "node-role.kubernetes.io" && TABLE.automatic_label_domains.iter().any(is_under)
}

impl Pool {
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
            health: Health::Ready,
            allocatable: model.allocatable.clone(),
            attach_limits: model.attach_limits.clone(),
        }
    }
}
