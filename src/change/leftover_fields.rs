//! What a changed cluster keeps that a fresh install of the same manifests would not have.

use super::Change;
use crate::json::Value;
use crate::model::cluster::world::World;
use crate::model::k8s::object::{LAST_APPLIED, ObjectKey};
use crate::model::release::distro::Distro;
use crate::model::release::openshift::{ALLOCATION, EVERYONE, OpenshiftBehaviour, SCC};

/// One object, as the change leaves it and as it would be if it were new.
pub(crate) struct KeptObject {
    pub(crate) key: ObjectKey,
    pub(crate) kept: Value,
    pub(crate) fresh: Value,
    pub(crate) leftovers: Vec<LeftoverField>,
}

/// A field or an element in which the kept object differs.
pub(crate) struct LeftoverField {
    pub(crate) path: Vec<String>,
    /// The manifest's value, where the merge has passed over it.
    pub(crate) unapplied: Option<Value>,
}

pub(crate) fn of(change: &Change, today: &World, after: &World) -> Vec<KeptObject> {
    let merged = change.apply.iter().filter(|manifest| today.objects.get(&manifest.key).is_some());
    let kept_object = |(key, mut fresh): (&ObjectKey, Value)| {
        let kept = after.objects.get(key)?.value();
        // A new namespace is given ranges too.
        for (name, value) in kept["metadata"]["annotations"].entries().filter(|(name, _)| name.starts_with(ALLOCATION))
        {
            *fresh.slot(&["metadata", "annotations", name]) = value.clone();
        }
        *fresh.slot(&["metadata", "uid"]) = kept["metadata"]["uid"].clone();
        let mut leftovers = Vec::new();
        collect(&kept, &fresh, &mut Vec::new(), &mut leftovers);
        (!leftovers.is_empty()).then(|| KeptObject { key: key.clone(), kept, fresh, leftovers })
    };
    let restricted = ObjectKey::built_in(SCC, "", "restricted");
    let is_withheld = after.distro == Distro::Openshift
        && after.version.openshift_has(OpenshiftBehaviour::WithholdsRestricted)
        && change.apply.iter().all(|manifest| manifest.key != restricted);
    let ungranted = after.objects.get(&restricted).filter(|_| is_withheld).map(|object| {
        let mut fresh = object.value();
        fresh["groups"] = fresh["groups"].texts().filter(|group| *group != EVERYONE).collect();
        (&restricted, fresh)
    });
    merged.map(|manifest| (&manifest.key, manifest.value())).chain(ungranted).filter_map(kept_object).collect()
}

fn collect(kept: &Value, fresh: &Value, path: &mut Vec<String>, found: &mut Vec<LeftoverField>) {
    let is_scalar = !fresh.is_object() && !fresh.is_array() && !fresh.is_null();
    if is_scalar && kept != fresh {
        found.push(LeftoverField { path: path.clone(), unapplied: Some(fresh.clone()) });
    }
    for (field, value) in fresh.entries().filter(|(field, value)| kept[field].is_null() && !value.is_null()) {
        found.push(LeftoverField { path: [&path[..], &[field.into()]].concat(), unapplied: Some(value.clone()) });
    }
    let mut descend = |step: String, kept: &Value, fresh: Option<&Value>| {
        path.push(step);
        match fresh {
            _ if is_the_servers(path) => {}
            Some(fresh) => collect(kept, fresh, path, found),
            None => found.push(LeftoverField { path: path.clone(), unapplied: None }),
        }
        path.pop();
    };
    for (field, value) in kept.entries().filter(|(_, value)| !value.is_null()) {
        let has_parts = value.is_object() || value.is_array();
        descend(field.into(), value, fresh[field].present().or(has_parts.then_some(&Value::Null)));
    }
    for (index, item) in kept.items().iter().enumerate() {
        let is_same = |other: &&Value| {
            *other == item
                || ["name", "containerPort"].iter().any(|key| !item[key].is_null() && other[key] == item[key])
        };
        descend(index.to_string(), item, fresh.items().iter().find(is_same));
    }
}

fn is_the_servers(path: &[String]) -> bool {
    match &Vec::from_iter(path.iter().map(String::as_str))[..] {
        ["status"] | ["spec", "finalizers"] | ["metadata", _, LAST_APPLIED | "kubernetes.io/metadata.name"] => true,
        ["metadata", field] => !matches!(*field, "labels" | "annotations"),
        _ => false,
    }
}

fn pointer(path: &[String]) -> String {
    path.iter().map(|step| format!("/{}", step.replace('~', "~0").replace('/', "~1"))).collect()
}

impl LeftoverField {
    pub(crate) fn pointer(&self) -> String {
        pointer(&self.path)
    }

    /// The object without this one difference.
    pub(crate) fn removed_from(&self, object: &Value) -> Value {
        let mut object = object.clone();
        if let Some((last, parents)) = self.path.split_last() {
            match (object.pointer_mut(&pointer(parents)), &self.unapplied, last.parse::<usize>()) {
                (Some(Value::Array(items)), _, Ok(index)) if index < items.len() => {
                    items.remove(index);
                }
                (Some(holder), Some(value), _) => *holder.slot(&[last]) = value.clone(),
                (Some(holder), None, _) => {
                    holder.remove(&[last]);
                }
                _ => {}
            }
        }
        object
    }
}
