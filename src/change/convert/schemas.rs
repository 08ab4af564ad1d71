//! Makes a schema that never pruned into a structural one that accepts and keeps the same objects.

use super::keep_default;
use crate::json::{Value, json};

pub(super) const KEEP: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
/// What a branch of `allOf`, `anyOf`, `oneOf` or `not` may not say.
const STRUCTURE: [&str; 6] = ["type", "description", "title", "default", "additionalProperties", "nullable"];

/// Makes a schema structural, and has it keep unknown fields. An error names the place that has no structural form.
pub(super) fn open(root: &mut Value) -> Result<(), String> {
    keep_default(root, &["type"], "object");
    if root["type"] != "object" || root["additionalProperties"].is_object() {
        return Err("the root is not an object with named fields".into());
    }
    if branches(root).any(|branch| branch["properties"]["metadata"].is_object()) {
        return Err("a branch at the root restricts .metadata".into());
    }
    open_node(root, "")
}

/// Pruning starts again below each field that is named, so the mark is needed at every level.
fn open_node(node: &mut Value, path: &str) -> Result<(), String> {
    let is_resource = path.is_empty() || node["x-kubernetes-embedded-resource"].is_true();
    if is_resource {
        type_resource(node, path)?;
    }
    let is_int_or_string = mark_int_or_string(node);
    // `true` would keep the keys of a mapping and prune all that is within its values.
    if node["additionalProperties"].is_true() {
        node.remove(&["additionalProperties"]);
    }
    let is_mapping = node["type"] == "object" && node["additionalProperties"].is_object();
    // The mark also excuses a field from having a type.
    if ["", "object"].contains(&node["type"].text()) && !is_int_or_string && !is_mapping {
        *node.slot(&[KEEP]) = true.into();
    }
    if node["type"] == "array" {
        keep_default(node, &["items"], json!({}));
    }
    if !is_int_or_string {
        branches(node).try_for_each(|branch| check_branch(branch, node, path))?;
    }
    for (name, field) in node.get_mut("properties").into_iter().flat_map(Value::entries_mut) {
        if !(is_resource && name == "metadata") {
            open_node(field, &format!("{path}.{name}"))?;
        }
    }
    for (keyword, step) in [("items", "[*]"), ("additionalProperties", ".*")] {
        match node.get_mut(keyword) {
            Some(Value::Array(_)) => return Err(format!("{path} has a list of schemas as its {keyword}")),
            Some(inner @ Value::Object(_)) => open_node(inner, &format!("{path}{step}"))?,
            _ => {}
        }
    }
    Ok(())
}

/// The server knows the fields that every object has, and lets a schema say little of them.
fn type_resource(node: &mut Value, path: &str) -> Result<(), String> {
    for (name, kind) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        if let Some(field) = node.pointer_mut(&format!("/properties/{name}")) {
            keep_default(field, &["type"], kind);
        }
    }
    if !path.is_empty() {
        return Ok(());
    }
    let Some(metadata) = node.pointer_mut("/properties/metadata") else { return Ok(()) };
    metadata.remove(&["description"]);
    let has_only = |value: &Value, keys: [&str; 2]| value.entries().all(|(key, _)| keys.contains(&key));
    if !has_only(metadata, ["type", "properties"]) || !has_only(&metadata["properties"], ["name", "generateName"]) {
        return Err(".metadata restricts more than name and generateName".into());
    }
    for (_, name) in metadata.get_mut("properties").into_iter().flat_map(Value::entries_mut) {
        keep_default(name, &["type"], "string");
    }
    Ok(())
}

/// Marks a node that is an integer or a string, which is the one choice of types that a structural schema can express.
fn mark_int_or_string(node: &mut Value) -> bool {
    let integer = json!({"type": "integer"});
    let string = json!({"type": "string"});
    let is_pair =
        |list: &Value| list.items().len() == 2 && [&integer, &string].iter().all(|it| list.items().contains(it));
    let keyword = ["anyOf", "oneOf"].into_iter().find(|keyword| is_pair(&node[keyword]));
    if let Some(keyword) = keyword
        && node["type"].is_null()
        && branches(node).count() == 2
    {
        // Only this spelling may stay beside the mark.
        if node["anyOf"][0] != integer {
            node.remove(&[keyword]);
        }
        *node.slot(&[INT_OR_STRING]) = true.into();
    }
    node[INT_OR_STRING].is_true()
}

fn branches(node: &Value) -> impl Iterator<Item = &Value> {
    ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| node[keyword].items()).chain(node["not"].present())
}

/// A branch may only restrict the values of what `outside` already describes.
fn check_branch(branch: &Value, outside: &Value, path: &str) -> Result<(), String> {
    let place = if path.is_empty() { "the root" } else { path };
    if outside.is_null() {
        return Err(format!("{place} is named only within allOf, anyOf, oneOf or not"));
    }
    if let Some((keyword, _)) =
        branch.entries().find(|(key, _)| STRUCTURE.contains(key) || key.starts_with("x-kubernetes-"))
    {
        return Err(format!("{place} has {keyword} within allOf, anyOf, oneOf or not"));
    }
    for (name, field) in branch["properties"].entries() {
        check_branch(field, &outside["properties"][name], &format!("{path}.{name}"))?;
    }
    if let Some(items) = branch["items"].present() {
        check_branch(items, &outside["items"], &format!("{path}[*]"))?;
    }
    branches(branch).try_for_each(|inner| check_branch(inner, outside, path))
}
