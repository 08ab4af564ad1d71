//! An engine's object, cut down to what decides.

use super::kyverno::AUTOGEN;
use crate::json::{Value, json};
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::policy_engine_kinds::{EngineKindRole, TABLE};

/// An object of Kyverno's or Gatekeeper's, reduced to the fields that decide admission and without their defaults.
pub(super) struct EngineObject {
    pub(super) key: ObjectKey,
    pub(super) role: EngineKindRole,
    pub(super) value: Value,
}

impl EngineObject {
    pub(super) fn of(object: &Object) -> Option<Self> {
        let (key, role) = (object.key.clone(), EngineKindRole::of(&object.key)?);
        let mut whole = object.value();
        let mut spec = whole.remove(&["spec"]).filter(Value::is_object).unwrap_or_else(|| json!({}));
        for default in TABLE.defaults.iter().filter(|it| it.role == role) {
            drop_default(&mut spec, &default.path, &default.value);
        }
        let value =
            json!({"apiVersion": whole["apiVersion"], "kind": key.kind, "metadata": {"name": key.name}, "spec": spec});
        let mut document = Self { key, role, value };
        // A chart may give a namespace to a kind that has none.
        if document.is_namespaced() && !document.key.namespace.is_empty() {
            *document.value.slot(&["metadata", "namespace"]) = (*document.key.namespace).into();
        }
        if let Some(controllers) = whole.remove(&["metadata", "annotations", AUTOGEN]) {
            *document.value.slot(&["metadata", "annotations", AUTOGEN]) = controllers;
        }
        Some(document)
    }

    pub(super) fn spec(&self) -> &Value {
        &self.value["spec"]
    }

    pub(super) fn is_namespaced(&self) -> bool {
        match self.role {
            EngineKindRole::Rules => &*self.key.kind == "Policy",
            EngineKindRole::Validating | EngineKindRole::Mutating | EngineKindRole::ImageValidating => {
                self.key.kind.starts_with("Namespaced")
            }
            role => role == EngineKindRole::Exception,
        }
    }
}

pub(super) fn with_role(all: &[EngineObject], role: EngineKindRole) -> impl Iterator<Item = &EngineObject> {
    all.iter().filter(move |it| it.role == role)
}

fn drop_default(value: &mut Value, path: &str, default: &Value) {
    match path.split_once('.') {
        Some(("*", rest)) => {
            for item in value.items_mut() {
                drop_default(item, rest, default);
            }
        }
        Some((field, rest)) => {
            if let Some(inner) = value.get_mut(field) {
                drop_default(inner, rest, default);
            }
        }
        None if value[path] == *default => {
            value.remove(&[path]);
        }
        None => {}
    }
}
