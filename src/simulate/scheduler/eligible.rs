//! Models which kinds of node a pod may be placed on, by their labels and taints alone.
//!
//! Follows nothing upstream itself: the rules are those of `node_constraints`.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::NodeConstraints;
use crate::json::Value;
use crate::model::cluster::host::Host;
use crate::model::cluster::machine_group::MachineGroup;
use crate::model::k8s::pod;

/// Finds the machine groups that are open to a pod. A pod is taken to be for Linux unless it says otherwise.
pub(crate) struct EligibleNodes<'a> {
    pub(crate) groups: &'a [MachineGroup],
    /// Where the input has Nodes, a host without one takes no pods.
    has_nodes: bool,
    /// Earlier answers, since many pods have the same selectors and tolerations.
    known: Mutex<HashMap<NodeConstraints, Vec<usize>>>,
}

impl<'a> EligibleNodes<'a> {
    pub(crate) fn new(groups: &'a [MachineGroup]) -> Self {
        let has_nodes = groups.iter().flat_map(MachineGroup::hosts).any(|host| host.node.is_some());
        Self { groups, has_nodes, known: Mutex::default() }
    }

    /// The machine groups that are open to a pod, as positions in `groups`.
    pub(crate) fn groups_for(&self, pod: &Value) -> Vec<usize> {
        if pod::runs_on_windows(pod) {
            return Vec::new();
        }
        let reach = NodeConstraints::of(&pod["spec"]);
        let search = || {
            let is_open = |group: &MachineGroup| {
                group.members.is_empty() || group.hosts().any(|host| self.takes(host, pod, &reach))
            };
            (0..self.groups.len()).filter(|&at| is_open(&self.groups[at])).collect()
        };
        if !pod["spec"]["nodeName"].text().is_empty() {
            return search();
        }
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(reach.clone()).or_insert_with(search).clone()
    }

    /// The hosts of one group that are open to the pod.
    pub(crate) fn hosts_for(&self, pod: &Value, group: usize) -> Vec<&'a Host> {
        let reach = NodeConstraints::of(&pod["spec"]);
        self.groups[group].hosts().filter(|host| self.takes(host, pod, &reach)).collect()
    }

    fn takes(&self, host: &Host, pod: &Value, reach: &NodeConstraints) -> bool {
        match (pod["spec"]["nodeName"].text(), &host.node) {
            ("", Some(node)) => host.is_linux() && reach.can_land_on(node),
            ("", None) => !self.has_nodes,
            (name, _) => host.name == name,
        }
    }
}
