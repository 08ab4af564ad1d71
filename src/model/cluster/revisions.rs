//! The templates that a workload has had, from its ReplicaSets and ControllerRevisions.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::redact::redact_fields;
use crate::json::redacted::REDACTED;
use crate::json::{self, Value};
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::objects::Objects;
use crate::model::k8s::{defaults, pod};

const REVISION: &str = "deployment.kubernetes.io/revision";
const DEPLOYMENT_HASH: &str = "pod-template-hash";
const HASH: &str = "controller-revision-hash";

/// One pod template that a workload has had, with the ReplicaSet or ControllerRevision that records it.
pub(crate) struct TemplateRevision {
    /// Higher is later. A rollback gives an old template the next number.
    pub(crate) number: u64,
    pub(crate) record: Arc<Object>,
    pub(crate) template: Value,
    /// The pods that a ReplicaSet is told to have.
    replicas: u64,
}

/// The ReplicaSets and ControllerRevisions of each owner.
pub(crate) struct RevisionHistories<'a>(HashMap<&'a ObjectKey, Vec<&'a Arc<Object>>>);

impl<'a> RevisionHistories<'a> {
    pub(crate) fn of(objects: &'a Objects) -> Self {
        let mut records: HashMap<_, Vec<_>> = HashMap::default();
        for record in objects.of_kind("ReplicaSet").chain(objects.for_hints("", "ControllerRevision")) {
            if let Some(owner) = &record.owner {
                records.entry(owner).or_default().push(record);
            }
        }
        Self(records)
    }

    pub(crate) fn count(&self, owner: &ObjectKey) -> usize {
        self.0.get(owner).map_or(0, Vec::len)
    }

    /// An owner's revisions, the oldest first.
    pub(crate) fn revisions(&self, owner: &ObjectKey) -> Vec<TemplateRevision> {
        let mut revisions =
            Vec::from_iter(self.0.get(owner).into_iter().flatten().filter_map(|it| TemplateRevision::of(it)));
        revisions.sort_by_key(|revision| revision.number);
        revisions
    }
}

impl TemplateRevision {
    fn of(record: &Arc<Object>) -> Option<Self> {
        let mut value = record.value();
        let number = value["revision"].as_u64().or_else(|| pod::annotations(&value)[REVISION].text().parse().ok());
        let mut template =
            value.remove(&["data", "spec", "template"]).or_else(|| value.remove(&["spec", "template"]))?;
        template.remove(&["$patch"]);
        template.remove(&["metadata", "labels", DEPLOYMENT_HASH]);
        let replicas = value["spec"]["replicas"].as_u64().unwrap_or(0);
        let is_whole = !template["spec"]["containers"].items().is_empty();
        is_whole.then(|| Self { number: number.unwrap_or(0), record: record.clone(), template, replicas })
    }

    /// The revision that a pod of `owner` was made from.
    pub(crate) fn behind(shape: &str, owner: &ObjectKey, objects: &Objects) -> Option<Self> {
        Self::of(objects.get(&record_of(shape, owner)?)?)
    }

    /// `owner` as `kubectl rollout undo` leaves it.
    pub(crate) fn restored(&self, owner: &Object) -> Object {
        let mut value = owner.value();
        *value.slot(&["spec", "template"]) = self.template.clone();
        Object::new(value, owner.origin.clone())
    }
}

/// What replacement pods are made from while a rollout is held.
pub(crate) fn in_use(owner: &Object, objects: &Objects) -> Option<TemplateRevision> {
    let namespace = &owner.key.namespace;
    if let Some(current) = owner.value()["status"]["currentRevision"].as_str() {
        return TemplateRevision::of(objects.find("ControllerRevision", namespace, current)?);
    }
    let sets = objects.beside(ObjectKey::built_in("ReplicaSet", namespace, ""));
    let own = sets.filter(|set| set.owner.as_ref() == Some(&owner.key)).filter_map(TemplateRevision::of);
    own.filter(|revision| revision.replicas > 0).max_by_key(|revision| revision.number)
}

/// The ReplicaSet or ControllerRevision that a pod names in its labels.
pub(crate) fn record_of(shape: &str, owner: &ObjectKey) -> Option<ObjectKey> {
    let labels = json::expand(shape)["metadata"]["labels"].take();
    let (kind, name) = match &*owner.kind {
        "Deployment" => ("ReplicaSet", format!("{}-{}", owner.name, labels[DEPLOYMENT_HASH].as_str()?)),
        "DaemonSet" => ("ControllerRevision", format!("{}-{}", owner.name, labels[HASH].as_str()?)),
        _ => ("ControllerRevision", labels[HASH].as_str()?.into()),
    };
    Some(ObjectKey::built_in(kind, &owner.namespace, &name))
}

/// Each field that differs between two templates. A free-form value may be a secret, so only its place is given.
pub(crate) fn differences(old: &Value, new: &Value) -> Vec<String> {
    let with_redacted = |template: &Value| {
        let mut stored = template.clone();
        defaults::complete_template(&mut stored);
        let mut redacted = stored.clone();
        redact_fields(&mut redacted);
        [stored, redacted]
    };
    let [old, old_shown] = with_redacted(old);
    let [new, new_shown] = with_redacted(new);
    let mut found = Vec::new();
    compare("", [&old, &new, &old_shown, &new_shown], &mut found);
    found
}

/// `sides` are the old and the new value, and the two as they may be shown.
fn compare(path: &str, sides: [&Value; 4], found: &mut Vec<String>) {
    let [old, new, old_shown, new_shown] = sides;
    let is_named =
        |list: &Value| list.is_null() || (list.is_array() && list.items().iter().all(|it| it["name"].is_string()));
    let is_mapping = |value: &Value| value.is_object() || (value.is_null() && !path.ends_with(']'));
    let is_shown = |shown: &Value| !shown.to_string().contains(REDACTED);
    if old == new {
        return;
    }
    if is_mapping(old) && is_mapping(new) {
        for field in BTreeSet::from_iter(old.entries().chain(new.entries()).map(|(field, _)| field)) {
            compare(format!("{path}.{field}").trim_start_matches('.'), sides.map(|side| &side[field]), found);
        }
    } else if is_named(old) && is_named(new) {
        for name in BTreeSet::from_iter(old.items().iter().chain(new.items()).map(|it| it["name"].text())) {
            let named = sides.map(|side| side.items().iter().find(|it| it["name"] == name).unwrap_or(&Value::Null));
            compare(&format!("{path}[{name}]"), named, found);
        }
    } else {
        let is_short = |it: &Value| !it.is_object() && is_shown(it) && it.to_string().len() <= 120;
        found.push(match (old, new) {
            (_, Value::Null) => format!("{path} is removed"),
            (Value::Null, _) if is_short(new_shown) => format!("{path} is set to {new_shown}"),
            (Value::Null, _) => format!("{path} is added"),
            _ if is_short(old_shown) && is_short(new_shown) => format!("{path}: {old_shown} → {new_shown}"),
            _ => format!("{path} changes"),
        });
    }
}

/// The first few differences, on one line.
pub(crate) fn summary(differences: &[String]) -> String {
    match differences {
        [] => "the templates differ in values that the input lacks".into(),
        [first, second, _, _, ..] => format!("{first}; {second}; and {} more", differences.len() - 2),
        _ => differences.join("; "),
    }
}
