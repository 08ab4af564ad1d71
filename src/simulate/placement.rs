//! Which architectures a pod can land on, by its node selector, node affinity and tolerations.

use std::collections::HashSet;
use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::model::json::Fields;
use crate::model::world::World;
use crate::model::{pod, selector};

/// Nodes are read on first use: few images differ from one platform to the next.
#[derive(Default)]
pub(super) struct Placement(OnceLock<Vec<Value>>);

impl Placement {
    pub(super) fn can_run_on(&self, world: &World, pod: &Value, architecture: &str) -> bool {
        let nodes = self.0.get_or_init(|| distinct_nodes(world));
        if nodes.is_empty() {
            return pod["spec"]["nodeSelector"]["kubernetes.io/arch"]
                .as_str()
                .is_none_or(|wanted| wanted == architecture);
        }
        nodes.iter().any(|node| node["architecture"] == architecture && fits(&pod["spec"], node))
    }
}

fn distinct_nodes(world: &World) -> Vec<Value> {
    let nodes = world.objects.of_kind("Node").map(|node| node.value()).map(
        |node| json!({"architecture": pod::node_architecture(&node), "labels": node["metadata"]["labels"], "taints": node["spec"]["taints"]}),
    );
    nodes.collect::<HashSet<_>>().into_iter().collect()
}

fn fits(spec: &Value, node: &Value) -> bool {
    let terms =
        spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"].items();
    // Kubernetes' own taints, such as a cordon, come and go.
    let repels = |taint: &&Value| {
        taint["effect"] != "PreferNoSchedule" && !taint["key"].text().starts_with("node.kubernetes.io/")
    };
    let is_tolerated =
        |taint: &Value| spec["tolerations"].items().iter().any(|toleration| tolerates(toleration, taint));
    selector::has_all(&node["labels"], &spec["nodeSelector"])
        && (terms.is_empty() || terms.iter().any(|term| selector::selects(term, &node["labels"])))
        && node["taints"].items().iter().filter(repels).all(is_tolerated)
}

fn tolerates(toleration: &Value, taint: &Value) -> bool {
    let agrees = |field: &str| toleration[field].text().is_empty() || toleration[field] == taint[field];
    agrees("key")
        && agrees("effect")
        && (toleration["operator"] == "Exists" || toleration["value"].text() == taint["value"].text())
}
