//! Models which architectures a pod can land on, by its node selector, node affinity and tolerations.
//!
//! Follows nothing upstream itself: the rules are those of `node_constraints`.

use std::sync::OnceLock;

use super::NodeConstraints;
use crate::json::Value;
use crate::model::cluster::world::World;
use crate::model::k8s::node::Node;
use crate::model::k8s::pod;

/// The nodes, each with its architecture. They are read on first use: few images differ between platforms.
#[derive(Default)]
pub(in crate::simulate) struct NodeArchitectures(OnceLock<Vec<(String, Node)>>);

impl NodeArchitectures {
    pub(in crate::simulate) fn can_run_on(&self, world: &World, pod: &Value, architecture: &str) -> bool {
        let read = |node: Value| (pod::node_architecture(&node).unwrap_or_default().into(), Node::of(&node));
        let nodes = self.0.get_or_init(|| world.objects.of_kind("Node").map(|node| read(node.value())).collect());
        if nodes.is_empty() {
            return pod["spec"]["nodeSelector"]["kubernetes.io/arch"]
                .as_str()
                .is_none_or(|wanted| wanted == architecture);
        }
        let reach = NodeConstraints::of(&pod["spec"]);
        nodes.iter().any(|(its, node)| its == architecture && reach.can_land_on(node))
    }
}
