//! A fix is one more change: edits to the objects as the manifests leave them.

use std::sync::Arc;

use super::convert;
use crate::json::Value;
use crate::model::k8s::apply_merge::ApplyMerge;
use crate::model::k8s::object::Object;
use crate::model::k8s::objects::Objects;
use crate::model::result::remedy::{EditAction, RemedyEdit};

/// What an edit makes of an object, be that stored or as it is written in a file. `None` deletes it.
pub(crate) fn edited(edit: &RemedyEdit, mut object: Value, objects: &Objects) -> Option<Value> {
    match &edit.action {
        EditAction::Patch(patch) => {
            ApplyMerge::for_patching(&edit.object).mapping(&mut object, &Value::Null, &patch.value())
        }
        EditAction::Create(manifest) => object.clone_from(manifest),
        EditAction::Convert(to) => return Some(convert::convert(&object, to, objects).map_or(object, |it| it.object)),
        EditAction::Delete(_) => return None,
    }
    Some(object)
}

pub(super) fn apply(edits: &[RemedyEdit], objects: &mut Objects) {
    for edit in edits {
        let old = objects.defined_at(&edit.object, edit.origin.as_ref()).cloned();
        let new = edited(edit, old.as_ref().map(|it| it.value()).unwrap_or_default(), objects);
        match (old, new.map(|value| Arc::new(Object::new(value, edit.origin.clone())))) {
            (_, None) => objects.delete(&edit.object),
            (Some(old), Some(new)) => objects.replace(&old, new),
            (None, Some(new)) if matches!(edit.action, EditAction::Create(_)) => {
                objects.insert(new);
            }
            (None, _) => {}
        }
    }
}
