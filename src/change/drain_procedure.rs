//! Which nodes a change drains, and how its distribution goes about it, from `data/rolls.toml`.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::error::Error;
use crate::json::json;
use crate::model::embedded;
use crate::model::k8s::node::Node;
use crate::model::k8s::selector;
use crate::model::release::distro::Distro;
use crate::model::result::drain_summary::NodeUpgradeMethod;
use crate::quantity::IntOrPercent;

/// The contents of `data/rolls.toml`.
#[derive(Deserialize)]
pub(super) struct DrainProcedureTable {
    pub(super) pool_labels: Vec<String>,
    pub(super) self_managed_labels: Vec<String>,
    pub(super) control_plane_labels: Vec<String>,
    pub(super) virtual_labels: BTreeMap<String, String>,
    pub(super) automatic_label_domains: Vec<String>,
    karpenter: DrainProcedure,
    kubectl: DrainProcedure,
    distros: HashMap<Distro, DrainProcedure>,
}

pub(super) static TABLE: LazyLock<DrainProcedureTable> =
    LazyLock::new(|| embedded::table(include_str!("../../data/rolls.toml")));

/// What the user asks of the drains.
#[derive(Clone, Debug, Default)]
pub(crate) struct DrainOptions {
    /// The nodes to drain, as names and label selectors.
    pub(crate) nodes: Vec<String>,
    pub(crate) max_unavailable: Option<IntOrPercent>,
    pub(crate) max_surge: Option<IntOrPercent>,
    /// Set for `roll`, which upgrades nodes in place and with no surge: what it does with pods that have no controller.
    pub(crate) own: Option<BarePodPolicy>,
}

/// How an upgrade goes through a node group: how many nodes at once, and what becomes of each.
#[derive(Clone, Deserialize)]
pub(crate) struct DrainProcedure {
    pub(crate) method: NodeUpgradeMethod,
    pub(crate) max_unavailable: IntOrPercent,
    pub(crate) max_surge: IntOrPercent,
    pub(crate) surge_per_zone: Option<usize>,
    #[serde(default)]
    pub(crate) cordons_pool: bool,
    pub(crate) bare_pods: BarePodPolicy,
    pub(crate) stall: String,
    /// `max_unavailable` alone says how many nodes are in a wave, and surge does not widen it.
    #[serde(skip)]
    is_paced_by_unavailable: bool,
    /// It is our own plan, whose waves respect PodDisruptionBudgets. A provider takes nodes as they come.
    #[serde(skip)]
    pub(crate) is_planned: bool,
    /// Karpenter replaces its own nodes, as it does after an upgrade of the control plane.
    #[serde(skip)]
    pub(crate) has_drift: bool,
    /// `roll` carries it out, and can add no node.
    #[serde(skip)]
    pub(crate) is_own: bool,
}

/// What a drain does with a pod that has no controller.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum BarePodPolicy {
    Refused,
    Evicted,
    Ignored,
}

/// How many nodes of one node group are added, and how many are drained at once.
#[derive(Clone, Copy)]
pub(crate) struct DrainConcurrency {
    /// The nodes that are added before any is drained.
    pub(crate) surge: usize,
    /// The most nodes in a wave.
    pub(crate) width: usize,
}

impl DrainOptions {
    pub(crate) fn sets_a_pace(&self) -> bool {
        self.max_unavailable.is_some() || self.max_surge.is_some()
    }

    /// The procedure to simulate. Without an upgrade it is a person who drains, and the nodes stay out unless they are
    /// to take turns.
    pub(crate) fn procedure(&self, distro: Distro, is_upgrade: bool) -> Result<DrainProcedure, Error> {
        if let Some(bare_pods) = self.own {
            let max_unavailable = self.max_unavailable.unwrap_or(IntOrPercent::Count(1));
            let stall = "the roll halts there".into();
            return Ok(DrainProcedure {
                bare_pods,
                max_unavailable,
                stall,
                is_planned: true,
                is_own: true,
                ..TABLE.kubectl.clone()
            });
        }
        let mut procedure = match TABLE.distros.get(&distro) {
            Some(procedure) if is_upgrade => procedure.clone(),
            _ => TABLE.kubectl.clone(),
        };
        procedure.is_paced_by_unavailable = procedure.surge_per_zone.is_some();
        procedure.has_drift = is_upgrade;
        if !is_upgrade && !self.sets_a_pace() {
            procedure.method = NodeUpgradeMethod::Drain;
        }
        if let Some(surge) = self.max_surge {
            procedure.max_surge = surge;
            procedure.surge_per_zone = None;
        }
        procedure.max_unavailable = self.max_unavailable.unwrap_or(procedure.max_unavailable);
        if procedure.max_unavailable.is_zero() && procedure.max_surge.is_zero() && procedure.surge_per_zone.is_none() {
            if self.max_unavailable.is_some() {
                return Err(Error::new(
                    "with --max-unavailable 0 no node could be drained unless --max-surge is 1 or more",
                ));
            }
            procedure.max_unavailable = IntOrPercent::Count(1);
        }
        Ok(procedure)
    }

    /// For each node, whether it is to be drained. With none named, all are.
    pub(crate) fn chosen(&self, nodes: &[Node]) -> Result<Vec<bool>, Error> {
        let mut chosen = vec![self.nodes.is_empty(); nodes.len()];
        for text in &self.nodes {
            let name = ["node/", "nodes/", "no/"].iter().find_map(|kind| text.strip_prefix(kind)).unwrap_or(text);
            let is_name = nodes.iter().any(|node| node.name == name) || !name.contains(['=', '!', '(', '/']);
            let selector = if is_name { json!(null) } else { selector::parse(text).map_err(Error::new)? };
            let is_wanted =
                |node: &Node| if is_name { node.name == name } else { selector::selects(&selector, &node.labels) };
            if !nodes.iter().any(is_wanted) {
                return Err(Error::new(format!("--drain {text}: {}", no_match(nodes, is_name))));
            }
            for (is_chosen, node) in chosen.iter_mut().zip(nodes) {
                *is_chosen |= is_wanted(node);
            }
        }
        Ok(chosen)
    }
}

fn no_match(nodes: &[Node], is_name: bool) -> String {
    let names: Vec<&str> = nodes.iter().take(3).map(|node| node.name.as_str()).collect();
    match (nodes.len(), is_name) {
        (0, _) => "the input has no Nodes; add the output of `kubectl get nodes,pods,pdb -A -o json`".into(),
        (count, true) => {
            format!("no node has that name; there are {}{}", names.join(", "), if count > 3 { ", …" } else { "" })
        }
        (_, false) => "no node has such labels".into(),
    }
}

impl DrainProcedure {
    pub(crate) fn karpenters() -> &'static Self {
        &TABLE.karpenter
    }

    pub(crate) fn pace(&self, nodes: usize, zones: usize) -> DrainConcurrency {
        let unavailable = self.max_unavailable.rounded_down(nodes);
        let by_zone = |per_zone: usize| (per_zone * zones).max(unavailable);
        let surge = self.surge_per_zone.map_or(self.max_surge.rounded_up(nodes), by_zone).min(nodes);
        let width = if self.is_paced_by_unavailable { unavailable } else { unavailable.saturating_add(surge) };
        DrainConcurrency { surge, width: width.max(1) }
    }

    /// This procedure as our own plan with this surge, and with no wider waves than that leaves room for.
    pub(crate) fn planned(&self, surge: u32) -> Self {
        if self.has_surge(surge) {
            return Self { is_planned: true, ..self.clone() };
        }
        let max_unavailable =
            if surge == 0 && self.max_unavailable.is_zero() { IntOrPercent::Count(1) } else { self.max_unavailable };
        Self {
            max_surge: IntOrPercent::Count(surge),
            max_unavailable,
            surge_per_zone: None,
            is_paced_by_unavailable: true,
            is_planned: true,
            cordons_pool: false,
            ..self.clone()
        }
    }

    pub(crate) fn has_surge(&self, surge: u32) -> bool {
        self.surge_per_zone.is_none() && self.max_surge == IntOrPercent::Count(surge)
    }
}
