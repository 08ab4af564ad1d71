//! A Kustomize component, which an overlay or a Helm post-renderer can take.

use super::{OutputFile, manifest};
use crate::json::{self, Value, json};
use crate::model::result::fix_plan::ObjectEdit;
use crate::model::result::remedy::EditAction;
use crate::yaml::rewrite::to_yaml;

pub(super) fn files(object_edits: &[(String, &ObjectEdit)]) -> Vec<OutputFile> {
    let mut index = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"});
    let mut files = Vec::new();
    for (name, object_edit) in object_edits {
        let Some(after) = &object_edit.after else { continue };
        let content = match &object_edit.before {
            None => {
                json::push(index.slot(&["resources"]), name.as_str().into());
                after.clone()
            }
            Some(before) => {
                json::push(index.slot(&["patches"]), json!({"path": name, "target": target(object_edit)}));
                patch(object_edit, &before.value(), after)
            }
        };
        files.push((name.clone(), to_yaml(&content)));
    }
    files.push(("kustomization.yaml".into(), to_yaml(&index)));
    files
}

/// A patch's target. It names a namespace only where it must: a chart's objects often have none,
/// and would be passed over in silence.
fn target(object_edit: &ObjectEdit) -> Value {
    let key = &object_edit.key;
    let mut target = json!({"kind": key.kind, "name": regex::escape(&key.name).replace("\\-", "-")});
    if object_edit.has_namesake {
        target["namespace"] = key.namespace.as_ref().into();
    }
    target
}

/// An object's patch: a merge patch, or for a conversion a JSON patch, as a merge cannot change the
/// API version.
fn patch(object_edit: &ObjectEdit, before: &Value, after: &Value) -> Value {
    if object_edit.edits.iter().any(|edit| matches!(edit.action, EditAction::Convert(_))) {
        return Value::encode(&json_patch::diff(&before.into(), &after.into()));
    }
    let mut patch = manifest::patch(object_edit);
    json::fill(
        &mut patch,
        json!({"apiVersion": before["apiVersion"], "kind": before["kind"], "metadata": {"name": object_edit.key.name}}),
    );
    patch
}
