//! The pods that `kubeadm upgrade apply` creates, which are in no snapshot.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use crate::json::{Value, json};
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::embedded;
use crate::model::k8s::object::Object;
use crate::model::release::etcd::EtcdVersion;
use crate::model::release::kubernetes::MinorRange;
use crate::model::release::version::Version;

/// A workload that kubeadm creates during an upgrade.
pub(crate) struct UpgradeWorkload {
    pub(crate) workload: Workload,
    pub(crate) purpose: UpgradePodPurpose,
}

/// Why kubeadm creates a pod: to pull an image ahead of time, or to check that the cluster can run one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UpgradePodPurpose {
    Prepull,
    HealthCheck { fatal: bool },
}

/// The releases at which kubeadm does each thing, from `data/kubeadm.toml`.
#[derive(Deserialize)]
struct KubeadmProcedure {
    prepull: MinorRange,
    prepull_as_user: MinorRange,
    images_name_architecture: MinorRange,
    health_check: MinorRange,
    health_check_is_fatal: MinorRange,
    early_etcd: BTreeMap<String, EtcdVersion>,
    etcd_tag_has_revision: MinorRange,
}

static PROCEDURE: LazyLock<KubeadmProcedure> =
    LazyLock::new(|| embedded::table(include_str!("../../data/kubeadm.toml")));

/// What an upgrade to `target` creates. An object of the same name in the World stands in for kubeadm's own.
pub(crate) fn workloads(world: &World, target: Version) -> Vec<UpgradeWorkload> {
    let mut manifests = Vec::new();
    if PROCEDURE.health_check.covers(target) {
        manifests.push((
            health_check(),
            UpgradePodPurpose::HealthCheck { fatal: PROCEDURE.health_check_is_fatal.covers(target) },
        ));
    }
    if PROCEDURE.prepull.covers(target) {
        let components = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];
        manifests.extend(components.map(|component| (prepull(component, target), UpgradePodPurpose::Prepull)));
    }
    let created = manifests.into_iter().filter_map(|(manifest, purpose)| {
        let object = Arc::new(Object::new(manifest, None));
        let workload = Workload::defined_by(world.objects.get(&object.key).unwrap_or(&object), &world.objects, 0)?;
        Some(UpgradeWorkload { workload, purpose })
    });
    created.collect()
}

fn etcd_tag(target: Version) -> Option<String> {
    let early = PROCEDURE.early_etcd.get(&target.minor.to_string()).copied();
    let revision = if PROCEDURE.etcd_tag_has_revision.covers(target) { "-0" } else { "" };
    Some(format!("{}{revision}", early.or(EtcdVersion::shipped_by_kubeadm(target))?))
}

fn prepull(component: &str, target: Version) -> Value {
    let etcd = if component == "etcd" { etcd_tag(target) } else { None };
    let tag = etcd.unwrap_or_else(|| format!("v1.{}.{}", target.minor, target.patch.unwrap_or(0)));
    let architecture = if PROCEDURE.images_name_architecture.covers(target) { "-amd64" } else { "" };
    let name = format!("upgrade-prepull-{component}");
    let mut pod = json!({"metadata": {"labels": {"k8s-app": name}},
        "spec": {"containers": [{"name": component, "image": format!("k8s.gcr.io/{component}{architecture}:{tag}")}]}});
    if PROCEDURE.prepull_as_user.covers(target) {
        *pod.slot(&["spec", "securityContext", "runAsUser"]) = 999.into();
    }
    json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": name, "namespace": "kube-system"}, "spec": {"template": pod}})
}

fn health_check() -> Value {
    let name = "upgrade-health-check";
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name, "namespace": "kube-system"},
        "spec": {"template": {"spec": {
            "securityContext": {"runAsUser": 999, "runAsGroup": 999, "runAsNonRoot": true},
            "containers": [{"name": name, "image": "registry.k8s.io/pause"}]}}}})
}
