//! Compares two definitions of one workload as a drain sees them. Admission judges each, and a drain only one.

use crate::json::{Value, json};
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::objects::Objects;
use crate::model::k8s::workload_kind::WorkloadKind;
use crate::model::k8s::{pod, selector};

const PLACEMENT: [&str; 9] = [
    "affinity",
    "hostNetwork",
    "nodeName",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "tolerations",
    "topologySpreadConstraints",
    "resources",
];
/// Every release changes these, and no placement rule selects by them.
const VERSION_LABELS: [&str; 4] = ["app.kubernetes.io/version", "chart", "helm.sh/chart", "version"];

/// Whether draining one of them says all that draining the other would.
pub(crate) fn drain_alike(a: &Object, b: &Object, objects: &Objects) -> bool {
    as_drained(a, objects) == as_drained(b, objects)
}

/// What a drain sees of a workload. With no nodes to place pods on, only a PodDisruptionBudget can stall it.
fn as_drained(object: &Object, objects: &Objects) -> Value {
    let value = object.value();
    let pointer = WorkloadKind::of(&object.key).map_or("/spec/template", |kind| kind.template);
    let template = value.pointer(pointer).unwrap_or(&Value::Null);
    let labels = &template["metadata"]["labels"];
    let pdbs = objects.beside(ObjectKey::built_in("PodDisruptionBudget", &object.key.namespace, ""));
    let pdbs = pdbs.flat_map(|it| objects.definitions(&it.key));
    let selected = Vec::from_iter(pdbs.map(|it| selector::selects(&it.field("spec")["selector"], labels)));
    let has_nodes = objects.of_kind("Node").next().is_some();
    if !has_nodes && !selected.contains(&true) {
        return Value::Null;
    }
    let replicas = value["spec"]["replicas"].as_u64().unwrap_or(1);
    let mut seen = json!({"replicas": replicas, "budgets": selected});
    if has_nodes {
        for field in PLACEMENT {
            *seen.slot(&[field]) = template["spec"][field].clone();
        }
        let labels = labels.entries().filter(|(key, _)| !VERSION_LABELS.contains(key));
        let holds = pod::annotations(template).entries().filter(|(key, _)| is_about_eviction(key));
        *seen.slot(&["marks"]) = labels.chain(holds).map(|(key, value)| (key, value.clone())).collect();
        *seen.slot(&["containers"]) = pod::containers(template).map(|it| room_taken(it.json)).collect();
        let claims = pod::volumes(template).iter().filter_map(|it| it["persistentVolumeClaim"]["claimName"].present());
        *seen.slot(&["claims"]) = claims.cloned().collect();
    }
    seen
}

fn is_about_eviction(annotation: &str) -> bool {
    ["karpenter.sh/", "cluster-autoscaler.kubernetes.io/"].iter().any(|domain| annotation.starts_with(domain))
}

fn room_taken(container: &Value) -> Value {
    let mut resources = container["resources"]["requests"].clone();
    for (name, limit) in container["resources"]["limits"].entries() {
        if resources[name].is_null() {
            *resources.slot(&[name]) = limit.clone();
        }
    }
    let ports = container["ports"].items().iter().filter_map(|port| port["hostPort"].present());
    json!({"resources": resources, "ports": ports.cloned().collect::<Value>()})
}
