//! The labels and taints that an upgrade moves on nodes, from `data/labels.toml`.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use crate::json::{self, Value, json};
use crate::model::cluster::world::World;
use crate::model::embedded;
use crate::model::k8s::object::Object;
use crate::model::release::distro::Distro;
use crate::model::release::version::Version;

/// The contents of `data/labels.toml`.
#[derive(Deserialize)]
pub(crate) struct NodeLabelTable {
    #[serde(rename = "move")]
    moves: Vec<NodeLabelMove>,
    pub(crate) deprecated: BTreeMap<String, LabelDeprecation>,
}

/// A label or taint that one distribution's upgrade adds to nodes or removes, and the nodes that it is for.
#[derive(Deserialize)]
pub(crate) struct NodeLabelMove {
    distro: Distro,
    installer: Option<String>,
    release: u16,
    with: Option<String>,
    pub(crate) with_taint: Option<String>,
    add_label: Option<String>,
    pub(crate) remove_label: Option<String>,
    pub(crate) add_taint: Option<String>,
    remove_taint: Option<String>,
}

/// The release that deprecated a node label, and the label to use instead.
#[derive(Deserialize)]
pub(crate) struct LabelDeprecation {
    pub(crate) since: u16,
    pub(crate) instead: String,
}

pub(crate) static TABLE: LazyLock<NodeLabelTable> =
    LazyLock::new(|| embedded::table(include_str!("../../data/labels.toml")));

/// The moves of every step from the World's release to `to`.
pub(crate) fn moves(world: &World, to: Version) -> Vec<&'static NodeLabelMove> {
    let is_installed = |label: &String| world.objects.of_kind("Node").any(|node| node.mentions(label));
    let on_the_way = TABLE
        .moves
        .iter()
        .filter(|it| it.distro == world.distro && (world.version.minor + 1..=to.minor).contains(&it.release));
    on_the_way.filter(|it| it.installer.as_ref().is_none_or(is_installed)).collect()
}

pub(super) fn apply(moves: &[&NodeLabelMove], world: &mut World) {
    if moves.is_empty() {
        return;
    }
    let mut moved = Vec::new();
    for object in world.objects.of_kind("Node") {
        let before = object.value();
        let mut node = before.clone();
        for label_move in moves {
            label_move.apply(&mut node);
        }
        if node != before {
            moved.push(Arc::new(Object::new(node, object.origin.clone())));
        }
    }
    for node in moved {
        Arc::make_mut(&mut world.objects).insert(node);
    }
}

impl NodeLabelMove {
    fn apply(&self, node: &mut Value) {
        let has_taint =
            |node: &Value, key: &String| node["spec"]["taints"].items().iter().any(|taint| taint["key"] == **key);
        let has_labels = self.with.iter().chain(&self.installer).all(|key| node["metadata"]["labels"][key].is_string());
        if !has_labels || !self.with_taint.iter().all(|key| has_taint(node, key)) {
            return;
        }
        if let Some(key) = self.add_label.as_ref().filter(|key| node["metadata"]["labels"][key].is_null()) {
            *node.slot(&["metadata", "labels", key]) = "".into();
        }
        if let Some(key) = &self.remove_label {
            node.remove(&["metadata", "labels", key]);
        }
        if let Some(key) = self.add_taint.as_ref().filter(|key| !has_taint(node, key)) {
            json::push(node.slot(&["spec", "taints"]), json!({"key": key, "effect": "NoSchedule"}));
        }
        if let Some(key) = &self.remove_taint
            && let Some(taints) = node.pointer_mut("/spec/taints").and_then(Value::as_array_mut)
        {
            taints.retain(|taint| taint["key"] != **key);
        }
    }
}
