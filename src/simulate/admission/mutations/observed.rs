//! What webhooks did to one pod: the difference between it and its template.
//!
//! Follows no upstream file. Its lists must leave out whatever the server, the scheduler or a controller sets.

use std::collections::BTreeSet;

use crate::json::Value;
use crate::model::k8s::object::LAST_APPLIED;
use crate::model::k8s::pod::{self, CONTAINER_LISTS};

/// The fields that are compared. Others are set by the server, the scheduler or a controller.
const POD_FIELDS: [&str; 8] = [
    "automountServiceAccountToken",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "nodeSelector",
    "runtimeClassName",
    "securityContext",
    "shareProcessNamespace",
];
const POD_LISTS: [&str; 4] = ["initContainers", "containers", "volumes", "imagePullSecrets"];
const CONTAINER_FIELDS: [&str; 3] = ["image", "resources", "securityContext"];
const CONTAINERS_LISTS: [&str; 2] = ["env", "volumeMounts"];

/// The edits that webhooks made to a pod, which can be made again to another.
#[derive(Clone, Debug, Default)]
pub(crate) struct ObservedMutation(Vec<MutationEdit>);

/// One change to one field of a pod or of a container.
#[derive(Clone, Debug)]
struct MutationEdit {
    /// The container's name, or `None` for the pod itself.
    container: Option<String>,
    path: Vec<String>,
    action: MutationAction,
    value: Value,
}

/// How an edit changes its field.
#[derive(Clone, Debug, PartialEq)]
enum MutationAction {
    /// Sets the field, but only where it has this value.
    Replace(Value),
    /// Inserts into a list of named things, at this position.
    Insert(usize),
}

impl ObservedMutation {
    /// The edits that turn `expected` into `actual`. Unless `is_same_revision`, a value that differs may come from an
    /// older template, and only additions count.
    pub(super) fn between(expected: &Value, actual: &Value, is_same_revision: bool) -> Self {
        let mut mutation = Self::default();
        for field in ["labels", "annotations"] {
            mutation.compare(None, vec!["metadata", field], &expected["metadata"][field], &actual["metadata"][field]);
        }
        mutation.0.retain(|edit| edit.is_addition() && !edit.path.ends_with(&[LAST_APPLIED.into()]));
        mutation.compare_parts(None, &expected["spec"], &actual["spec"], &POD_FIELDS, &POD_LISTS);
        for wanted in pod::containers(expected) {
            let Some(found) = pod::containers(actual).find(|it| it.name() == wanted.name()) else { continue };
            mutation.compare_parts(Some(wanted.name()), wanted.json, found.json, &CONTAINER_FIELDS, &CONTAINERS_LISTS);
        }
        mutation.0.retain(|edit| is_same_revision || edit.is_addition());
        mutation
    }

    fn compare_parts(&mut self, container: Option<&str>, old: &Value, new: &Value, fields: &[&str], lists: &[&str]) {
        let under = |field| if container.is_some() { vec![field] } else { vec!["spec", field] };
        for &field in fields {
            self.compare(container, under(field), &old[field], &new[field]);
        }
        for &list in lists {
            for (index, item) in new[list].items().iter().enumerate().filter(|(_, it)| !has_named(&old[list], it)) {
                self.add(container, &under(list), MutationAction::Insert(index), item);
            }
        }
    }

    fn compare(&mut self, container: Option<&str>, path: Vec<&str>, old: &Value, new: &Value) {
        if new.is_object() {
            for (field, inner) in new.entries() {
                self.compare(container, [&path[..], &[field]].concat(), &old[field], inner);
            }
        } else if !new.is_null() && old != new {
            self.add(container, &path, MutationAction::Replace(old.clone()), new);
        }
    }

    fn add(&mut self, container: Option<&str>, path: &[&str], action: MutationAction, value: &Value) {
        let path = path.iter().map(|step| (*step).to_owned()).collect();
        self.0.push(MutationEdit { container: container.map(String::from), path, action, value: value.clone() });
    }

    pub(crate) fn apply(&self, pod: &mut Value) {
        for edit in &self.0 {
            let holder = match &edit.container {
                Some(name) => pod::containers_mut(pod).find(|container| container["name"] == **name),
                None => Some(&mut *pod),
            };
            let Some(holder) = holder else { continue };
            let field = holder.slot(&Vec::from_iter(edit.path.iter().map(String::as_str)));
            match &edit.action {
                MutationAction::Replace(old) if field == old => *field = edit.value.clone(),
                MutationAction::Replace(old) if edit.path == ["image"] => {
                    if let Some(image) = moved(old.text(), edit.value.text(), field.text()) {
                        *field = image.into();
                    }
                }
                MutationAction::Insert(index) if !has_named(field, &edit.value) => {
                    let mut items = field.items().to_vec();
                    items.insert(items.len().min(*index), edit.value.clone());
                    *field = items.into();
                }
                _ => {}
            }
        }
    }

    /// Keeps what both do to a pod as a whole. A sidecar's own settings differ from one workload to the next.
    pub(super) fn keep_common(&mut self, other: &Self) {
        let is_alike = |ours: &MutationEdit, theirs: &MutationEdit| {
            (&ours.container, &ours.path) == (&theirs.container, &theirs.path)
                && match ours.action {
                    MutationAction::Insert(_) => ours.value["name"] == theirs.value["name"],
                    MutationAction::Replace(_) => ours.value == theirs.value,
                }
        };
        self.0.retain(|edit| edit.container.is_none() && other.0.iter().any(|it| is_alike(edit, it)));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The parts that are worth stating, such as `add container proxy`.
    pub(crate) fn describe(&self) -> BTreeSet<String> {
        let description = |edit: &MutationEdit| {
            let field = edit.path.iter().find(|step| *step != "spec")?.as_str();
            match edit.action {
                MutationAction::Insert(_) if CONTAINER_LISTS.contains(&field) => {
                    Some(format!("add container {}", edit.value["name"].text()))
                }
                MutationAction::Insert(_) => (field == "volumes").then(|| "add volumes".into()),
                MutationAction::Replace(_) => (field != "metadata").then(|| format!("set {field}")),
            }
        };
        self.0.iter().filter_map(description).collect()
    }
}

impl MutationEdit {
    fn is_addition(&self) -> bool {
        matches!(self.action, MutationAction::Insert(_) | MutationAction::Replace(Value::Null))
    }
}

/// `other`, as a webhook that moved `old` to `new`, in another registry, would move it.
fn moved(old: &str, new: &str, other: &str) -> Option<String> {
    let starts = old.match_indices('/').map(|(index, _)| index + 1);
    let start = std::iter::once(0).chain(starts).find(|start| new.ends_with(&format!("/{}", &old[*start..])))?;
    let (from, path) = old.split_at(start);
    Some(format!("{}{}", new.strip_suffix(path)?, other.strip_prefix(from)?))
}

fn has_named(list: &Value, item: &Value) -> bool {
    list.items().iter().any(|other| other["name"] == item["name"])
}

/// Whether a pod has all of a template's images, volumes and security settings. One from an older revision may not.
pub(super) fn comes_from(running: &Value, template: &Value) -> bool {
    fn includes(whole: &Value, part: &Value) -> bool {
        match part {
            Value::Null => true,
            Value::Object(_) => part.entries().all(|(key, value)| includes(&whole[key], value)),
            Value::Array(items) => items.iter().all(|item| whole.items().iter().any(|other| includes(other, item))),
            _ => whole == part || (whole.is_null() && (*part == false || *part == "")),
        }
    }
    let has_container = |wanted: pod::Container<'_>| {
        let found = pod::containers(running).find(|container| container.name() == wanted.name());
        found.is_some_and(|found| {
            ["image", "securityContext", "ports"].iter().all(|field| includes(&found.json[field], &wanted.json[field]))
        })
    };
    let has_volume = |wanted: &Value| {
        pod::volumes(running)
            .iter()
            .any(|it| it["name"] == wanted["name"] && pod::volume_type(it) == pod::volume_type(wanted))
    };
    ["securityContext", "hostNetwork", "hostPID", "hostIPC"]
        .iter()
        .all(|field| includes(&running["spec"][field], &template["spec"][field]))
        && pod::containers(template).all(has_container)
        && pod::volumes(template).iter().all(has_volume)
}
