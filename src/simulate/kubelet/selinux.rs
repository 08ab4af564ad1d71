//! Pods that cannot share a volume. A node mounts it with one SELinux label at a time, where it used to relabel the
//! files for each pod.
//!
//! Follows KEP-1710 (kubernetes/enhancements `keps/sig-storage/1710-selinux-relabeling`), and kubernetes/kubernetes
//! `pkg/volume/util/selinux.go`.

use std::collections::{BTreeMap, BTreeSet};

use super::node_needs::{NodeNeed, NodeUncertainty, UnmetNeed};
use super::volumes;
use crate::json::{self, Value};
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::k8s::pod;
use crate::model::release::distro::Distro;
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;
use crate::model::result::finding::Stage;
use crate::text::pattern::fits;

/// The operating systems that have SELinux on as they come.
const SELINUX_SYSTEMS: [&str; 7] =
    ["Bottlerocket*", "Red Hat*", "CentOS*", "Fedora*", "Rocky*", "AlmaLinux*", "Amazon Linux 2023*"];

/// One workload's mount of a PersistentVolumeClaim.
struct ClaimMount {
    workload: usize,
    /// The SELinux level. `None` if it is mounted with no label.
    level: Option<String>,
}

/// The conflicts of labels, each with its workload's position. Pods that share a volume under `today`'s release
/// evidently can, until one of them is edited.
pub(crate) fn conflicts(world: &World, workloads: &[Workload], today: Version) -> Vec<(usize, UnmetNeed)> {
    let mut conflicts = Vec::new();
    if !world.kubelet.has(Behaviour::SelinuxMount) {
        return conflicts;
    }
    for ((namespace, claim), mounts) in mounts_by_claim(workloads) {
        let is_news = !today.has(Behaviour::SelinuxMount) || mounts.iter().any(|it| workloads[it.workload].edited);
        if !is_news || mounts.iter().all(|mount| mount.level == mounts[0].level) {
            continue;
        }
        let Some(volume) = volumes::bound(world, namespace, &claim).filter(|it| takes_a_label(world, it)) else {
            continue;
        };
        let name = volume["metadata"]["name"].text();
        let uncertainty = if !has_selinux(world) {
            Some(NodeUncertainty::SelinuxMayBeOff)
        } else if volume["spec"]["accessModes"].texts().any(|mode| mode.ends_with("Many")) {
            Some(NodeUncertainty::SeparateNodes)
        } else {
            None
        };
        let owners: BTreeSet<String> = mounts.iter().map(|it| workloads[it.workload].owner.to_string()).collect();
        let need = NodeNeed::SelinuxLabel { volume: name.into(), claim, sharers: Vec::from_iter(owners).join(", ") };
        let message = format!("conflicting SELinux labels of volume {name}");
        let mut unmet = UnmetNeed::new(need, Stage::Kubelet, message);
        unmet.uncertainty = uncertainty;
        for mount in mounts.iter().filter(|mount| mount.level.is_some()) {
            conflicts.push((mount.workload, unmet.clone()));
        }
    }
    conflicts
}

/// The mounts of each PersistentVolumeClaim, by its namespace and name.
fn mounts_by_claim(workloads: &[Workload]) -> BTreeMap<(&str, String), Vec<ClaimMount>> {
    let mut mounts: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, workload) in workloads.iter().enumerate().filter(|(_, it)| it.mentions("persistentVolumeClaim")) {
        // On OpenShift it is admission that gives a pod its level.
        let pod = match &workload.running {
            Some(running) if !workload.edited => json::expand(running),
            _ => workload.template(),
        };
        for volume in pod::volumes(&pod) {
            let mounts_it = |it: &pod::Container<'_>| {
                it.json["volumeMounts"].items().iter().any(|mount| mount["name"] == volume["name"])
            };
            let Some(container) = pod::containers(&pod).find(mounts_it) else { continue };
            for claim in volumes::claims(workload, volume) {
                let mount = ClaimMount { workload: index, level: mount_level(container) };
                mounts.entry((workload.namespace(), claim)).or_default().push(mount);
            }
        }
    }
    mounts
}

fn mount_level(container: pod::Container<'_>) -> Option<String> {
    let level = container.effective("seLinuxOptions")["level"].text();
    let is_relabelled = pod::context(container.pod)["seLinuxChangePolicy"] == "Recursive";
    if level.is_empty() || is_relabelled || container.own("privileged").is_true() {
        return None;
    }
    Some(level.into())
}

fn has_selinux(world: &World) -> bool {
    let is_on = |os: &str| SELINUX_SYSTEMS.iter().any(|pattern| fits(pattern, os));
    world.distro == Distro::Openshift
        || world.machines.iter().any(|group| match group.next.os.as_str() {
            "" => group.hosts().any(|host| is_on(host.info["osImage"].text())),
            next => is_on(next),
        })
}

fn takes_a_label(world: &World, volume: &Value) -> bool {
    let mut drivers = world
        .objects
        .of_group("storage.k8s.io", "CSIDriver")
        .filter(|it| volume["spec"]["csi"]["driver"] == *it.key.name);
    volume["spec"]["iscsi"].is_object()
        || volume["spec"]["fc"].is_object()
        || drivers.any(|it| it.value()["spec"]["seLinuxMount"].is_true())
}
