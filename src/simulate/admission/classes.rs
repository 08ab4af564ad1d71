//! The Priority and RuntimeClass plugins, which copy a class's settings into the pod.
//!
//! Follows kubernetes/kubernetes `plugin/pkg/admission/priority/admission.go` and
//! `plugin/pkg/admission/runtimeclass/admission.go`.

use crate::json::{self, Value, json};
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::objects::Objects;
use crate::quantity::Quantity;
use crate::simulate::fate::{FatePath, RefusalReason};

const SCHEDULING: &str = "scheduling.k8s.io";
/// Every cluster has these two.
const BUILT_IN_PRIORITIES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

fn priority_key(name: &str) -> ObjectKey {
    ObjectKey::new("scheduling.k8s.io/v1", "PriorityClass", "", name)
}

/// The class of that name or, with no name, the default. Of several defaults, the lowest counts.
pub(in crate::simulate) fn priority_class(objects: &Objects, name: &str) -> Option<Value> {
    if let Some((_, value)) = BUILT_IN_PRIORITIES.iter().find(|(known, _)| *known == name) {
        return Some(json!({"metadata": {"name": name}, "value": value}));
    }
    if !name.is_empty() {
        return objects.get(&priority_key(name)).map(|class| class.value());
    }
    let defaults = objects.of_group(SCHEDULING, "PriorityClass").filter(|it| it.mentions(r#""globalDefault":true"#));
    defaults.map(|class| class.value()).min_by_key(|class| class["value"].as_i64())
}

pub(super) fn set_priority(world: &World, pod: &mut Value, path: &mut FatePath) {
    let name = pod["spec"]["priorityClassName"].text().to_owned();
    let key = priority_key(&name);
    let Some(class) = priority_class(&world.objects, &name) else {
        if let Some(absence) = world.absence(&key)
            && !name.is_empty()
        {
            path.refuse(RefusalReason::Missing(key, absence), format!("no PriorityClass with name {name} was found"));
        }
        return;
    };
    let value = &class["value"];
    if let Some(own) = pod["spec"]["priority"].present().filter(|own| *own != value) {
        let message = format!(
            "the integer value of priority ({own}) must not be provided in pod spec; \
             priority admission controller computed {value} from the given PriorityClass name"
        );
        path.refuse(RefusalReason::ClassConflict(priority_key(class["metadata"]["name"].text())), message);
    }
    *pod.slot(&["spec", "priorityClassName"]) = class["metadata"]["name"].clone();
    json::fill(pod.slot(&["spec"]), json!({"priority": value, "preemptionPolicy": class["preemptionPolicy"]}));
}

pub(super) fn set_runtime(world: &World, pod: &mut Value, path: &mut FatePath) {
    let Some(name) = pod["spec"]["runtimeClassName"].as_str().filter(|name| !name.is_empty()) else { return };
    let key = ObjectKey::new("node.k8s.io/v1", "RuntimeClass", "", name);
    let Some(class) = world.objects.get(&key).map(|class| class.value()) else {
        if let Some(absence) = world.absence(&key) {
            let message = format!("pod rejected: RuntimeClass {name:?} not found");
            path.refuse(RefusalReason::Missing(key, absence), message);
        }
        return;
    };
    let spec = pod.slot(&["spec"]);
    let overhead = &class["overhead"]["podFixed"];
    let selector = &class["scheduling"]["nodeSelector"];
    let amounts = |list| Vec::from_iter(Quantity::all(list).into_iter().map(|(name, it)| (name, it.thousandths())));
    let clash = selector.entries().find_map(|(label, wanted)| {
        let wanted = wanted.text();
        let own = spec["nodeSelector"][label].as_str().filter(|own| wanted != *own)?;
        Some(format!(
            "conflict: runtimeClass.scheduling.nodeSelector[{label}] = {wanted}; pod.spec.nodeSelector[{label}] = {own}"
        ))
    });
    let conflict = match spec["overhead"].present() {
        Some(own) if overhead.is_object() && amounts(own) != amounts(overhead) => {
            Some("pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead".into())
        }
        _ => clash,
    };
    if let Some(message) = conflict {
        path.refuse(RefusalReason::ClassConflict(key), message);
    }
    json::fill(spec, json!({"overhead": overhead, "nodeSelector": selector}));
    for toleration in class["scheduling"]["tolerations"].items() {
        if !spec["tolerations"].items().contains(toleration) {
            json::push(spec.slot(&["tolerations"]), toleration.clone());
        }
    }
}

/// Takes out of a stored pod what these plugins wrote. `objects` still know of a class that is deleted.
pub(super) fn undo(pod: &mut Value, objects: &Objects) {
    let class = objects.before_deletion(&priority_key(pod["spec"]["priorityClassName"].text()));
    if class.is_some_and(|class| class.value()["globalDefault"].is_true()) {
        pod.remove(&["spec", "priorityClassName"]);
    }
    for field in ["priority", "preemptionPolicy", "overhead"] {
        pod.remove(&["spec", field]);
    }
}
