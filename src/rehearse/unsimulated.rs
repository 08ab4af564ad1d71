//! The parts of a change that the simulation cannot speak for. They are unknown, never safe.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use crate::change::Change;
use crate::model::data;
use crate::model::finding::{Code, Finding, Stage};
use crate::model::json::Fields;
use crate::model::object::Key;
use crate::model::openshift::OPENSHIFT;
use crate::model::releases::RELEASES;
use crate::model::workload::Workload;
use crate::model::world::World;
use crate::simulate::admission::pod_security;

#[derive(Deserialize)]
struct Kinds {
    policy_kinds: Vec<String>,
    policy_groups: Vec<String>,
    referenced_kinds: Vec<String>,
}

static KINDS: LazyLock<Kinds> = LazyLock::new(|| data::table(include_str!("../../data/unsimulated.toml")));

pub(super) fn is_policy(key: &Key) -> bool {
    KINDS.policy_kinds.iter().any(|kind| key.is(kind)) || KINDS.policy_groups.iter().any(|group| *group == *key.group)
}

/// `workloads` are those that are left after the change.
pub(super) fn findings(today: &World, after: &World, workloads: &[Workload], change: &Change) -> Vec<Finding> {
    let mut findings = Vec::new();
    let latest = change.to.unwrap_or(today.version);
    let newest = if latest.is_openshift() { OPENSHIFT.newest_kubernetes } else { RELEASES.newest };
    if let Some([latest, newest]) = latest.sibling(latest.minor).zip(latest.sibling(newest)).map(<[_; 2]>::from)
        && latest.minor > newest.minor
    {
        let message = format!("{latest} is newer than {newest}, the last release that this build knows");
        let finding =
            Finding::unknown(Code::ReleaseUnknown, Stage::ControlPlane, &Key::cluster(), "release".into(), message);
        findings.push(finding.fixed_by("update kube-rehearse"));
    }
    let mut report = |object: &Key, message: &str| {
        let gap = format!("not-simulated:{}", object.kind);
        findings.push(Finding::unknown(Code::NotSimulated, Stage::Admission, object, gap, message.into()));
    };

    let owners: HashSet<&Key> = workloads.iter().filter(|it| !it.owner.group.is_empty()).map(|it| &it.owner).collect();
    for manifest in &change.apply {
        let message = match &manifest.key {
            key if is_policy(key) => "the change applies a kind of policy that is not simulated",
            key if owners.contains(key) || manifest.is_custom_workload() => {
                "the change applies a custom resource, and what its controller makes of it is not simulated"
            }
            key if key.is("AdmissionConfiguration") && lacks_pod_security_file(after) => {
                report(key, "the change names Pod Security's configuration by its path; apply that file too");
                continue;
            }
            _ => continue,
        };
        let spec = |world: &World| world.objects.get(&manifest.key).map(|object| object.value()["spec"].take());
        if spec(today) != spec(after) {
            report(&manifest.key, message);
        }
    }

    let is_referable =
        |key: &&Key| KINDS.referenced_kinds.iter().any(|kind| *kind == *key.kind) && after.objects.was_deleted(key);
    let deleted: Vec<&Key> = change.delete.iter().filter(is_referable).collect();
    let mentioned = if deleted.is_empty() { HashSet::new() } else { mentions(workloads) };
    for key in deleted {
        // Nodes and volumes are used without being named in a template.
        let is_implicit = key.is("Node") || key.kind.starts_with("PersistentVolume") || &*key.name == "default";
        if mentioned.contains(&(&*key.namespace, if is_implicit { String::new() } else { key.name.to_string() })) {
            report(key, "the change deletes an object that pods may need, and such references are not simulated");
        }
    }
    findings
}

/// The admission configuration points at a file for Pod Security, which is not in the input.
pub(super) fn lacks_pod_security_file(world: &World) -> bool {
    let names_it = |server: Value| server["plugins"].items().iter().any(|plugin| plugin["name"] == "PodSecurity");
    pod_security::configuration(&world.objects).is_none()
        && world.objects.of_kind("AdmissionConfiguration").any(|it| names_it(it.value()))
}

/// Every string in a template, and the empty one, both under its namespace and under none.
fn mentions(workloads: &[Workload]) -> HashSet<(&str, String)> {
    let mut found = HashSet::new();
    for workload in workloads {
        let mut pending = vec![workload.template(), "".into()];
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) => found.extend([("", text.clone()), (workload.namespace(), text)]),
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => pending.extend(fields.into_values()),
                _ => {}
            }
        }
    }
    found
}
