//! Which plugin mounts a volume, and which CSI drivers a cluster has.
//!
//! Follows kubernetes/kubernetes `cmd/kubelet/app/plugins.go` and `pkg/volume/csimigration/plugin_manager.go`.
//! `data/releases.toml` says which release removed each plugin.

use std::collections::{BTreeMap, HashSet};

use crate::json::Value;
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::k8s::pod;
use crate::model::release::distro::Distro;

/// No cluster holds more pods, whatever a manifest asks for.
const MOST_REPLICAS: u64 = 150_000;

/// The CSI drivers that a cluster is known to have.
pub(crate) struct CsiDrivers {
    seen: HashSet<String>,
    /// The input has CSINodes, which list each node's drivers, so no other driver is there.
    is_complete: bool,
    /// The distribution installs the drivers that its volumes need.
    is_providers_duty: bool,
}

impl CsiDrivers {
    pub(crate) fn of(world: &World) -> Self {
        let of_kind = |kind| world.objects.of_group("storage.k8s.io", kind);
        let on_node =
            |node: Value| Vec::from_iter(node["spec"]["drivers"].items().iter().map(|it| it["name"].text().to_owned()));
        let seen = of_kind("CSINode")
            .flat_map(|it| on_node(it.value()))
            .chain(of_kind("CSIDriver").map(|it| it.key.name.to_string()));
        Self {
            seen: seen.collect(),
            is_complete: of_kind("CSINode").next().is_some(),
            is_providers_duty: matches!(world.distro, Distro::Gke | Distro::Aks | Distro::Openshift),
        }
    }

    /// Whether the driver is installed. `None` if the input cannot tell.
    pub(crate) fn has(&self, driver: &str) -> Option<bool> {
        let is_there = self.is_providers_duty || self.seen.contains(driver);
        (is_there || self.is_complete).then_some(is_there)
    }
}

/// The PersistentVolume that a PersistentVolumeClaim is bound to.
pub(crate) fn bound(world: &World, namespace: &str, claim: &str) -> Option<Value> {
    let claim = world.objects.find("PersistentVolumeClaim", namespace, claim)?.value();
    Some(world.objects.find("PersistentVolume", "", claim["spec"]["volumeName"].text())?.value())
}

/// The PersistentVolumeClaims behind a volume. A StatefulSet's template stands for all its replicas, and each has one.
pub(crate) fn claims(workload: &Workload, volume: &Value) -> Vec<String> {
    let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str() else { return Vec::new() };
    let set = workload.definition.as_ref().filter(|it| it.key.is("StatefulSet"));
    let spec = set.map(|it| it.value()["spec"].take()).unwrap_or_default();
    if !spec["volumeClaimTemplates"].items().iter().any(|it| it["metadata"]["name"] == volume["name"]) {
        return vec![claim.into()];
    }
    let first = spec["ordinals"]["start"].as_u64().unwrap_or(0);
    let count = workload.replicas.unwrap_or(1);
    let ordinals = first..first.saturating_add(count.clamp(1, MOST_REPLICAS));
    ordinals.map(|ordinal| format!("{}-{}-{ordinal}", volume["name"].text(), workload.id.source.name)).collect()
}

/// Each type that the volume has in some replica, with the first name that a kubelet knows it by.
pub(crate) fn sources(world: &World, workload: &Workload, volume: &Value) -> BTreeMap<String, String> {
    let claims = claims(workload, volume);
    if claims.is_empty() {
        return [(pod::volume_type(volume).into(), volume["name"].text().into())].into();
    }
    let mut sources = BTreeMap::new();
    for (kind, name) in claims.iter().filter_map(|claim| source(world, workload.namespace(), claim)) {
        sources.entry(kind).or_insert(name);
    }
    sources
}

/// The type and name of the PersistentVolume that a PersistentVolumeClaim is bound to.
fn source(world: &World, namespace: &str, claim: &str) -> Option<(String, String)> {
    let bound = bound(world, namespace, claim)?;
    let is_source = |(field, value): &(&str, &Value)| {
        value.is_object() && !["capacity", "claimRef", "nodeAffinity"].contains(field)
    };
    Some((bound["spec"].entries().find(is_source)?.0.into(), bound["metadata"]["name"].text().into()))
}
