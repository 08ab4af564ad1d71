//! An object's `managedFields`. Their keys repeat the object's own keys, and some of its values.

use super::table::{RedactionRule, RedactionTreatment};
use crate::json::{Value, json};
use crate::model::cluster::api_use;
use crate::model::k8s::object::take_managers;

const FIELDS: [&str; 6] = ["apiVersion", "fieldsV1", "manager", "operation", "subresource", "time"];

/// Removes them, and returns what the simulation reads of them. `rule` is the object's.
pub(super) fn take(object: &mut Value, rule: &RedactionRule) -> Option<Value> {
    let traces = api_use::traces(object);
    let Some(mut managers) = take_managers(object) else { return traces };
    for manager in managers.items_mut() {
        *manager = FIELDS.into_iter().filter_map(|name| Some((name, manager.get(name)?.clone()))).collect();
        if let Some(set) = manager.get_mut("fieldsV1") {
            *set = pruned(set, rule);
        }
    }
    Some(managers)
}

/// A field set names a mapping's field as `f:NAME`, and a list's element as `k:IDENTITY` or `v:VALUE`.
fn pruned(set: &Value, rule: &RedactionRule) -> Value {
    let mut kept = json!({});
    if !rule.has_fields() && rule.treatment != RedactionTreatment::Annotations {
        return kept;
    }
    for (step, below) in set.entries() {
        kept[step] = match step.split_once(':') {
            Some(("f", name)) => rule.field(name).map_or(json!({}), |rule| pruned(below, rule)),
            Some(("k", identity)) if is_kept(identity, rule) => pruned(below, rule),
            None if step == "." => json!({}),
            _ => continue,
        };
    }
    kept
}

fn is_kept(identity: &str, element: &RedactionRule) -> bool {
    let Ok(Value::Object(fields)) = serde_json::from_str(identity) else { return false };
    fields.keys().all(|name| element.field(name).is_some_and(|rule| rule.treatment == RedactionTreatment::Keep))
}
