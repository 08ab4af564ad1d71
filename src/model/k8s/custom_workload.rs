//! Custom resources that hold plain pod templates, as an Argo Rollout does.

use super::object::{Object, ObjectKey};
use super::objects::Objects;
use super::pod;
use super::policy_engine_kinds::PolicyEngine;
use crate::json::Value;

/// How far below `spec` a template is looked for. A JobSet's is the deepest that we know of, at five.
const DEEPEST: usize = 6;
const ROLLOUT: (&str, &str) = ("argoproj.io", "Rollout");

/// A Rollout makes ReplicaSets of its template as a Deployment does, and adds nothing to its pods but a label.
pub(crate) fn is_rollout(key: &ObjectKey) -> bool {
    (&*key.group, &*key.kind) == ROLLOUT
}

/// A JSON pointer to each of an object's plain pod templates.
pub(crate) fn templates(object: &Object) -> Vec<String> {
    let mut pointers = Vec::new();
    // A policy's pattern has the look of a template.
    if object.is_custom_workload() && PolicyEngine::of(&object.key).is_none() && !object.key.group.starts_with("polic")
    {
        search(&object.field("spec"), "/spec", DEEPEST, &mut pointers);
    }
    pointers
}

fn search(value: &Value, pointer: &str, depth: usize, found: &mut Vec<String>) {
    // A whole manifest inside it is most often for another cluster.
    let is_manifest = value["apiVersion"].is_string() && value["kind"].is_string();
    if depth == 0 || is_manifest {
        return;
    }
    for (index, item) in value.items().iter().enumerate() {
        search(item, &format!("{pointer}/{index}"), depth - 1, found);
    }
    for (name, field) in value.entries().filter(|(name, field)| !name.contains(['/', '~']) && !field.is_string()) {
        let pointer = format!("{pointer}/{name}");
        if name.to_ascii_lowercase().ends_with("template") && is_plain(field) {
            found.push(pointer);
        } else {
            search(field, &pointer, depth - 1, found);
        }
    }
}

/// Where a container has no image, the template is only a patch for the pod that an operator builds.
fn is_plain(template: &Value) -> bool {
    !template["spec"]["containers"].items().is_empty() && pod::containers(template).all(|it| !it.image().is_empty())
}

/// The Deployment whose template a Rollout borrows.
pub(crate) fn borrowed_template(rollout: &Object) -> Option<ObjectKey> {
    if !rollout.mentions("\"workloadRef\"") {
        return None;
    }
    let lender = &rollout.field("spec")["workloadRef"];
    Some(ObjectKey::new("apps/v1", lender["kind"].text(), &rollout.key.namespace, lender["name"].text()))
}

/// Each Deployment whose template a Rollout borrows, with the replicas that the Rollout runs of it.
pub(crate) fn borrowed_templates(objects: &Objects) -> impl Iterator<Item = (ObjectKey, u64)> {
    let rollouts = objects.of_group(ROLLOUT.0, ROLLOUT.1);
    rollouts.filter_map(|it| Some((borrowed_template(it)?, it.field("spec")["replicas"].as_u64().unwrap_or(1))))
}
