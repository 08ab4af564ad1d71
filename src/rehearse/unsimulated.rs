//! The parts of a change that the simulation cannot speak for. They are unknown, never safe.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::change::Change;
use crate::model::data;
use crate::model::distro::Distro;
use crate::model::finding::{Code, Finding, Fix, Outcome, Stage};
use crate::model::object::{Key, Object};
use crate::model::releases::RELEASES;
use crate::model::workload;
use crate::model::world::World;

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

pub(super) fn findings(today: &World, after: &World, change: &Change) -> Vec<Finding> {
    let unknown = |code, stage, object: &Key, message: String| {
        Finding::new(code, Outcome::Unknown, stage, object.clone(), message)
    };
    let cluster = Key::built_in("Cluster", "", "");
    let mut findings = Vec::new();

    let latest = change.to.unwrap_or(today.version);
    if latest.minor > RELEASES.newest {
        let message =
            format!("1.{} is newer than 1.{}, the last release that this build knows", latest.minor, RELEASES.newest);
        let finding = unknown(Code::ReleaseUnknown, Stage::ControlPlane, &cluster, message);
        findings.push(Finding { fix: Some(Fix::new("update kube-rehearse")), ..finding });
    }
    if today.distro == Distro::Openshift {
        let message = "OpenShift's SecurityContextConstraints are not simulated".into();
        findings.push(unknown(Code::NotSimulated, Stage::Admission, &cluster, message));
    }

    let is_unchanged = |manifest: &Object| {
        let spec = |world: &World| world.objects.get(&manifest.key).map(|object| object.value()["spec"].take());
        spec(today) == spec(after)
    };
    for manifest in change.apply.iter().filter(|manifest| is_policy(&manifest.key) && !is_unchanged(manifest)) {
        let message = "the change applies a kind of policy that is not simulated".into();
        findings.push(unknown(Code::NotSimulated, Stage::Admission, &manifest.key, message));
    }

    let is_referable =
        |key: &&Key| KINDS.referenced_kinds.iter().any(|kind| *kind == *key.kind) && after.objects.was_deleted(key);
    let deleted: Vec<&Key> = change.delete.iter().filter(is_referable).collect();
    let remaining = if deleted.is_empty() { Vec::new() } else { workload::workloads(after) };
    for key in deleted {
        // Nodes and volumes are used without being named in a template.
        let is_implicit = key.is("Node") || key.kind.starts_with("PersistentVolume") || &*key.name == "default";
        let mut neighbours =
            remaining.iter().filter(|it| key.namespace.is_empty() || it.namespace() == &*key.namespace);
        if neighbours.any(|workload| is_implicit || workload.mentions(&key.name)) {
            let message =
                "the change deletes an object that pods may need, and such references are not simulated".into();
            findings.push(unknown(Code::NotSimulated, Stage::Admission, key, message));
        }
    }
    findings
}
