//! What bears on Karpenter's roll before any node is touched: pinned images, closed budgets and grace periods.

use std::collections::{HashMap, HashSet};

use crate::change::node_groups::NodeGroup;
use crate::model::addons::karpenter::{self, AmiSelection, DisruptionWindow, NodeDisruptionSettings, NodePool};
use crate::model::cluster::world::World;
use crate::model::k8s::node::Node;

#[derive(Default)]
pub(super) struct DriftSettings {
    by_node: HashMap<usize, NodeDisruptionSettings>,
    /// For any other node.
    plain: NodeDisruptionSettings,
    /// Nodes that the upgrade does not make drift.
    pinned: HashSet<usize>,
    /// By pool.
    pub(super) windows: HashMap<usize, DisruptionWindow>,
}

impl DriftSettings {
    pub(super) fn new(
        today: &World,
        after: &World,
        (pools, nodes): (&[NodeGroup], &[Node]),
        now: jiff::Timestamp,
    ) -> Self {
        let mut all_disruption_settings = Self::default();
        let claims = karpenter::claims(&today.objects);
        for (number, pool) in pools.iter().enumerate() {
            let Some(spec) = pool.karpenter() else { continue };
            let before = NodePool::named(&today.objects, &spec.key.name);
            all_disruption_settings.windows.insert(number, spec.budgets.window(now));
            for &node in &pool.nodes {
                let object = after.objects.find("Node", "", &nodes[node].name).map(|it| it.value()).unwrap_or_default();
                let disruption_settings = before.disruption_settings(&object, claims.get(&nodes[node].name));
                if today.version.minor < after.version.minor
                    && keeps_its_image(spec, &before, &disruption_settings, after)
                {
                    all_disruption_settings.pinned.insert(node);
                }
                all_disruption_settings.by_node.insert(node, disruption_settings);
            }
        }
        all_disruption_settings
    }

    pub(super) fn disruption_settings(&self, node: usize) -> &NodeDisruptionSettings {
        self.by_node.get(&node).unwrap_or(&self.plain)
    }

    pub(super) fn is_karpenters(&self, node: usize) -> bool {
        self.by_node.contains_key(&node)
    }

    pub(super) fn is_pinned(&self, node: usize) -> bool {
        self.pinned.contains(&node)
    }

    pub(super) fn is_closed(&self, pool: usize) -> bool {
        self.windows.get(&pool) == Some(&DisruptionWindow::Never)
    }
}

/// An image of no known release is taken for a new one if the change names it, or if the node runs another.
fn keeps_its_image(
    spec: &NodePool,
    before: &NodePool,
    disruption_settings: &NodeDisruptionSettings,
    after: &World,
) -> bool {
    let [image, old] = [spec, before].map(|pool| pool.class.as_ref().map(|class| &class.image));
    match image {
        Some(AmiSelection::Pinned { minor: Some(minor), .. }) => *minor < after.version.minor,
        Some(AmiSelection::Pinned { terms, .. }) => {
            let runs_another = |id: &String| terms.starts_with("ami-") && !terms.split(", ").any(|it| it == id);
            image == old && !disruption_settings.image_id.as_ref().is_some_and(runs_another)
        }
        _ => false,
    }
}

/// For each NodePool, whether its image is of an older release. Each step of an upgrade may add to those.
pub(super) fn outdated_pins(world: &World) -> impl Iterator<Item = bool> {
    NodePool::names(&world.objects).map(|name| {
        let image = NodePool::named(&world.objects, name).class.map(|class| class.image);
        matches!(image, Some(AmiSelection::Pinned { minor: Some(minor), .. }) if minor < world.version.minor)
    })
}
