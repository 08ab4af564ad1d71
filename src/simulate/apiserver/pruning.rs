//! The fields that the API server drops from a custom resource, since its schema lacks them.
//!
//! Follows kubernetes/kubernetes
//! `staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning/algorithm.go`.

use crate::json::Value;

/// The paths of the fields that are pruned, as the server's warnings give them.
pub(crate) fn unknown_fields(object: &Value, schema: &Value) -> Vec<String> {
    let mut found = Vec::new();
    visit(object, schema, "", true, false, &mut found);
    found
}

/// `is_resource` spares the fields that every object has. `keeps` comes down from a list to its items.
fn visit(value: &Value, schema: &Value, path: &str, is_resource: bool, keeps: bool, found: &mut Vec<String>) {
    let keeps = keeps || schema["x-kubernetes-preserve-unknown-fields"].is_true();
    let is_resource = is_resource || schema["x-kubernetes-embedded-resource"].is_true();
    for (index, item) in value.items().iter().enumerate() {
        visit(item, &schema["items"], &format!("{path}[{index}]"), false, keeps, found);
    }
    for (name, field) in value.entries() {
        if is_resource && ["apiVersion", "kind", "metadata"].contains(&name) {
            continue;
        }
        let path = if path.is_empty() { name.into() } else { format!("{path}.{name}") };
        match schema["properties"][name].present().or(schema["additionalProperties"].present()) {
            Some(own) => visit(field, own, &path, false, false, found),
            None if keeps => {}
            None => found.push(path),
        }
    }
}
