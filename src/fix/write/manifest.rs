//! A manifest that `kubectl apply` can lay over a live object, changing nothing but what the remedies change.
//!
//! kubectl removes each field that the last applied manifest had and the new one lacks. So the new one has all of
//! those, with the values that they have now, in case someone has set an image or a scale since.

use crate::json::{self, Value, json};
use crate::model::k8s::apply_merge::ApplyMerge;
use crate::model::k8s::object::LAST_APPLIED;
use crate::model::k8s::pod::{self, CONTAINER_LISTS};
use crate::model::k8s::workload_kind::WorkloadKind;
use crate::model::result::fix_plan::ObjectEdit;
use crate::model::result::remedy::EditAction;

/// The fields that kubectl's own validation requires, even of an object that exists.
const REQUIRED: [&str; 5] = ["maxReplicas", "scaleTargetRef", "schedule", "selector", "serviceName"];
const REQUIRED_OF_WEBHOOKS: [&str; 4] = ["admissionReviewVersions", "clientConfig", "name", "sideEffects"];
/// The fields that are copied whole. Of a volume, a strategy or a resource claim, kubectl removes
/// every field that the manifest lacks, whoever set it.
/// A port's protocol is part of its name.
const WHOLE: [&str; 4] = ["ports", "resourceClaims", "strategy", "volumes"];

/// The manifest for an edited object, or `None` for one that is to be deleted.
pub(super) fn of(object_edit: &ObjectEdit) -> Option<Value> {
    let mut after = object_edit.after.clone()?;
    after.remove(&["metadata", "annotations", LAST_APPLIED]);
    drop_empty_annotations(&mut after);
    let Some(live) = object_edit.before.as_ref().filter(|it| it.from_server).map(|it| it.value()) else {
        return Some(after);
    };
    let overlay = ApplyMerge::for_patching(&object_edit.key);
    let mut shape = skeleton(object_edit, &live);
    let mut last = serde_json::from_str(pod::annotations(&live)[LAST_APPLIED].text()).unwrap_or(json!({}));
    for own in [
        &["status"][..],
        &["metadata", "uid"],
        &["metadata", "resourceVersion"],
        &["metadata", "creationTimestamp"],
        &["metadata", "generation"],
    ] {
        last.remove(own);
    }
    let patch = patch(object_edit);
    for fields in [&last, &patch] {
        overlay.mapping(&mut shape, &Value::Null, fields);
    }
    let mut manifest = projected(&overlay, "", &after, &shape);
    copy_removals(&overlay, &patch, &mut manifest);
    drop_empty_annotations(&mut manifest);
    Some(manifest)
}

fn drop_empty_annotations(object: &mut Value) {
    if object["metadata"]["annotations"] == json!({}) {
        object.remove(&["metadata", "annotations"]);
    }
}

/// The remedies' patches to one object, as one.
pub(super) fn patch(object_edit: &ObjectEdit) -> Value {
    let overlay = ApplyMerge::for_patching(&object_edit.key);
    let mut all = json!({});
    for edit in &object_edit.edits {
        if let EditAction::Patch(patch) = &edit.action {
            let patch = &patch.value();
            let earlier = all.clone();
            overlay.mapping(&mut all, &Value::Null, patch);
            copy_removals(&overlay, &earlier, &mut all);
            copy_removals(&overlay, patch, &mut all);
        }
    }
    all
}

/// The patch that undoes `patch`.
pub(super) fn reverse(overlay: &ApplyMerge<'_>, field: &str, patch: &Value, before: &Value) -> Value {
    match (patch, overlay.merge_key(field)) {
        (_, _) if before.is_null() => Value::Null,
        (Value::Object(fields), _) => {
            fields.iter().map(|(name, it)| (name, reverse(overlay, name, it, &before[name]))).collect()
        }
        (Value::Array(items), Some(key)) => {
            let old = |item: &Value| before.items().iter().find(|it| it[key] == item[key]).unwrap_or(&Value::Null);
            items.iter().map(|item| reverse(overlay, "", item, old(item))).collect()
        }
        _ => before.clone(),
    }
}

/// The fields that must be there, with any values.
fn skeleton(object_edit: &ObjectEdit, live: &Value) -> Value {
    let mut shape = json!({"apiVersion": true, "kind": true, "metadata": {"name": true, "namespace": true}});
    for field in REQUIRED.iter().filter(|field| !live["spec"][field].is_null()) {
        *shape.slot(&["spec", field]) = live["spec"][field].clone();
    }
    for webhook in live["webhooks"].items() {
        let mut fields: Value = REQUIRED_OF_WEBHOOKS.iter().map(|field| (*field, webhook[field].clone())).collect();
        // Its controller renews that.
        fields.remove(&["clientConfig", "caBundle"]);
        json::push(shape.slot(&["webhooks"]), fields);
    }
    if let Some(pointer) = WorkloadKind::of(&object_edit.key).map(|kind| kind.template) {
        let own = live.pointer(pointer).unwrap_or(&Value::Null);
        let template = shape.slot(&Vec::from_iter(pointer.split('/').skip(1)));
        // Naming every container keeps their order.
        for list in CONTAINER_LISTS.iter().filter(|list| own["spec"][list].is_array()) {
            *template.slot(&["spec", list]) =
                own["spec"][list].items().iter().map(|it| json!({"name": it["name"]})).collect();
        }
    }
    shape
}

/// The parts of `value` that `shape` has too.
fn projected(overlay: &ApplyMerge<'_>, field: &str, value: &Value, shape: &Value) -> Value {
    match (value, overlay.merge_key(field)) {
        (Value::Object(fields), _) if shape.is_object() && !WHOLE.contains(&field) => {
            let shared = fields.iter().filter(|(name, _)| !shape[name].is_null());
            shared.map(|(name, it)| (name, projected(overlay, name, it, &shape[name]))).collect()
        }
        (Value::Array(items), Some(key)) => {
            let own = |item: &Value| {
                let shape = shape.items().iter().find(|it| it[key] == item[key])?;
                // Where two share a key, nothing says which shape is whose.
                let is_whole = WHOLE.contains(&field) || items.iter().filter(|it| it[key] == item[key]).count() > 1;
                Some(if is_whole { item.clone() } else { projected(overlay, "", item, shape) })
            };
            items.iter().filter_map(own).collect()
        }
        _ => value.clone(),
    }
}

/// Copies a patch's nulls into the manifest, where each removes its field, whoever set it.
fn copy_removals(overlay: &ApplyMerge<'_>, patch: &Value, manifest: &mut Value) {
    for (field, value) in patch.entries() {
        match value {
            Value::Null => *manifest.slot(&[field]) = Value::Null,
            Value::Object(_) if overlay.is_merged(field, value) => {
                copy_removals(overlay, value, manifest.slot(&[field]))
            }
            _ => {}
        }
    }
}
