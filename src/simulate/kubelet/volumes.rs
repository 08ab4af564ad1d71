//! Which plugin mounts a volume, and which CSI drivers a cluster has.

use std::collections::{BTreeMap, HashSet};

use crate::json::Value;
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::k8s::pod;
use crate::model::release::distro::Distro;

/// No cluster holds more pods, whatever a manifest asks for.
const MOST_REPLICAS: u64 = 150_000;

pub(crate) struct CsiDrivers {
    seen: HashSet<String>,
    /// Each node lists its own, so then no other is there.
    is_complete: bool,
    /// The distribution installs those that its volumes need.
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

    pub(crate) fn has(&self, driver: &str) -> Option<bool> {
        let is_there = self.is_providers_duty || self.seen.contains(driver);
        (is_there || self.is_complete).then_some(is_there)
    }
}

/// The PersistentVolume of a claim.
pub(crate) fn bound(world: &World, namespace: &str, claim: &str) -> Option<Value> {
    let claim = world.objects.find("PersistentVolumeClaim", namespace, claim)?.value();
    Some(world.objects.find("PersistentVolume", "", claim["spec"]["volumeName"].text())?.value())
}

/// The claims behind a volume. A StatefulSet's template stands for all its replicas, and each has its own.
pub(crate) fn claims(workload: &Workload, volume: &Value) -> Vec<String> {
    let Some(claim) = volume["persistentVolumeClaim"]["claimName"].as_str() else { return Vec::new() };
    let set = workload.definition.as_ref().filter(|it| it.key.is("StatefulSet"));
    let spec = set.map(|it| it.value()["spec"].take()).unwrap_or_default();
    if !spec["volumeClaimTemplates"].items().iter().any(|it| it["metadata"]["name"] == volume["name"]) {
        return vec![claim.into()];
    }
    let (first, count) = (spec["ordinals"]["start"].as_u64().unwrap_or(0), workload.replicas.unwrap_or(1));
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

/// The type and name of a claim's PersistentVolume.
fn source(world: &World, namespace: &str, claim: &str) -> Option<(String, String)> {
    let bound = bound(world, namespace, claim)?;
    let is_source = |(field, value): &(&str, &Value)| {
        value.is_object() && !["capacity", "claimRef", "nodeAffinity"].contains(field)
    };
    Some((bound["spec"].entries().find(is_source)?.0.into(), bound["metadata"]["name"].text().into()))
}
