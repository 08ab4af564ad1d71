//! `kubectl apply`: a three-way merge of the live object, its last applied manifest and the new one.

use serde_json::Value;

use crate::model::json::Fields;
use crate::model::object::{LAST_APPLIED, Object};

pub(super) fn kubectl_apply(live: Option<&Object>, manifest: &Object) -> Value {
    let mut wanted = manifest.value();
    wanted.remove(&["metadata", "annotations", LAST_APPLIED]);
    let mut merged = live.map(Object::value).unwrap_or_default();
    let last = match serde_json::from_str(merged["metadata"]["annotations"][LAST_APPLIED].text()) {
        Ok(last) => last,
        // A manifest that stands for a live object is taken to be what was applied.
        Err(_) if live.is_some_and(|live| !live.from_server) => merged.clone(),
        Err(_) => Value::Null,
    };
    let record = wanted.to_string();
    *wanted.slot(&["metadata", "annotations", LAST_APPLIED]) = record.into();
    Merger { kind: manifest.key.group.is_empty().then_some(&manifest.key.kind) }.mapping(&mut merged, &last, &wanted);
    merged
}

struct Merger<'a> {
    /// `None` for a custom resource, whose lists are always replaced whole.
    kind: Option<&'a str>,
}

impl Merger<'_> {
    fn mapping(&self, live: &mut Value, last: &Value, wanted: &Value) {
        if !live.is_object() {
            *live = Value::Object(serde_json::Map::new());
        }
        for (field, _) in last.entries().filter(|(field, _)| wanted.get(field).is_none()) {
            live.remove(&[field]);
        }
        for (field, value) in wanted.entries() {
            match (value, self.merge_key(field)) {
                (Value::Null, _) => drop(live.remove(&[field])),
                (Value::Object(_), _) => self.mapping(live.slot(&[field]), &last[field], value),
                (Value::Array(items), Some(key)) => {
                    *live.slot(&[field]) = self.keyed_list(field, key, live[field].items(), last[field].items(), items);
                }
                _ => *live.slot(&[field]) = value.clone(),
            }
        }
    }

    /// The field that tells one element of this list from another.
    fn merge_key(&self, field: &str) -> Option<&'static str> {
        Some(match (self.kind?, field) {
            ("PodSecurityPolicy" | "AdmissionConfiguration", _) => return None,
            ("Service", "ports") => "port",
            (_, "ports") => "containerPort",
            (
                _,
                "containers" | "initContainers" | "volumes" | "env" | "imagePullSecrets" | "webhooks"
                | "matchConditions",
            ) => "name",
            (_, "volumeMounts") => "mountPath",
            (_, "volumeDevices") => "devicePath",
            (_, "hostAliases") => "ip",
            (_, "topologySpreadConstraints") => "topologyKey",
            (_, "ownerReferences") => "uid",
            _ => return None,
        })
    }

    fn keyed_list(&self, field: &str, key: &str, live: &[Value], last: &[Value], wanted: &[Value]) -> Value {
        let position = |list: &[Value], item: &Value| list.iter().position(|other| other[key] == item[key]);
        // Elements that someone else added stay, each ahead of the manifest's elements that it was ahead of.
        let is_foreign = |item: &Value| position(wanted, item).is_none() && position(last, item).is_none();
        let mut foreign = live.iter().enumerate().filter(|(_, item)| is_foreign(item)).peekable();
        let mut merged = Vec::new();
        for item in wanted {
            let at = position(live, item);
            while let Some((_, ahead)) = foreign.next_if(|(index, _)| Some(*index) < at) {
                merged.push(ahead.clone());
            }
            let mut element = at.map(|at| live[at].clone()).unwrap_or_default();
            // A volume has one source, so a new one displaces the old.
            if let Some(fields) = element.as_object_mut().filter(|_| field == "volumes") {
                fields.retain(|name, _| item.get(name).is_some());
            }
            self.mapping(&mut element, position(last, item).map_or(&Value::Null, |at| &last[at]), item);
            merged.push(element);
        }
        merged.into_iter().chain(foreign.map(|(_, item)| item.clone())).collect()
    }
}
