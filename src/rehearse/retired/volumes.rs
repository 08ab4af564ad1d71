//! Volumes that need a CSI driver which the input does not show, and those that pods can no longer share.

use std::collections::{BTreeMap, BTreeSet};

use super::Step;
use crate::model::distro::Distro;
use crate::model::finding::{Code, Finding, Likelihood, Outcome, Role, Stage};
use crate::model::json::{self, Value};
use crate::model::pattern::fits;
use crate::model::pod;
use crate::model::releases::{Behaviour, RELEASES};
use crate::model::workload::Workload;
use crate::model::world::World;
use crate::rehearse::subject::on_workload;
use crate::simulate::volumes::{self, Drivers};

/// These have SELinux on as they come.
const SELINUX_SYSTEMS: [&str; 7] =
    ["Bottlerocket*", "Red Hat*", "CentOS*", "Fedora*", "Rocky*", "AlmaLinux*", "Amazon Linux 2023*"];

pub(super) fn findings(step: &Step<'_>) -> Vec<Finding> {
    let shared = if step.brings(Behaviour::SelinuxMount) { shared_volumes(step) } else { Vec::new() };
    [unseen_drivers(step), shared].concat()
}

/// Where the input shows that the driver is missing, that is a part of the pod's fate.
fn unseen_drivers(step: &Step<'_>) -> Vec<Finding> {
    let (world, mut findings) = (step.after, Vec::new());
    for row in
        RELEASES.volumes.iter().filter(|row| (step.before.version.minor + 1..=world.version.minor).contains(&row.since))
    {
        let has_driver = row.driver.as_ref().map_or(Some(false), |driver| Drivers::of(world).has(driver));
        let uses_it = |workload: &&Workload| {
            if !workload.mentions(r#""volumes":"#) {
                return false;
            }
            let pod = workload.template();
            pod::volumes(&pod).iter().any(|it| volumes::sources(world, workload, it).contains_key(&row.kind))
        };
        if let Some(driver) = row.driver.as_ref().filter(|_| has_driver.is_none()) {
            findings.extend(step.workloads.iter().filter(uses_it).map(|workload| {
                let message = format!(
                    "from 1.{} its {} volume needs the CSI driver {driver}, which the input does not show",
                    row.since, row.kind
                );
                Finding::unknown(
                    Code::CsiDriverUnknown,
                    Stage::Kubelet,
                    &workload.owner,
                    format!("csi-driver:{driver}"),
                    message,
                )
                .fixed_by("install that driver; or add `kubectl get csidrivers,csinodes -o json` to the input")
            }));
        }
        let classes = world.objects.for_hints("storage.k8s.io", "StorageClass").filter(|_| has_driver == Some(false));
        for class in
            classes.filter(|it| row.provisioner.as_ref().is_some_and(|name| it.value()["provisioner"] == **name))
        {
            let message = format!("from 1.{} nothing provisions its claims, which stay Pending", row.since);
            let finding =
                Finding::new(Code::VolumeTypeDisabled, Outcome::AtRisk, Stage::Api, class.key.clone(), message);
            findings.push(
                finding.fixed_by(format!("if it is in use, install {}", row.driver.as_ref().unwrap_or(&row.instead))),
            );
        }
    }
    findings
}

type LabelledUser<'a> = (&'a Workload, Option<String>);

/// A node mounts a volume with one label at a time, where it used to relabel the files for each pod.
fn shared_volumes(step: &Step<'_>) -> Vec<Finding> {
    let world = step.after;
    let mut users: BTreeMap<(&str, String), Vec<LabelledUser<'_>>> = BTreeMap::new();
    for workload in step.workloads.iter().filter(|it| it.mentions("persistentVolumeClaim")) {
        // On OpenShift it is admission that gives a pod its level.
        let pod =
            workload.running.as_deref().filter(|_| !workload.edited).map_or_else(|| workload.template(), json::expand);
        for volume in pod::volumes(&pod) {
            let Some(label) = mount_label(&pod, volume["name"].text()) else { continue };
            for claim in volumes::claims(workload, volume) {
                users.entry((workload.namespace(), claim)).or_default().push((workload, label.clone()));
            }
        }
    }
    users.retain(|_, users| users.iter().any(|(_, label)| *label != users[0].1));
    let systems =
        || world.objects.of_kind("Node").map(|node| node.value()["status"]["nodeInfo"]["osImage"].text().to_owned());
    let has_selinux = !users.is_empty()
        && (world.distro == Distro::Openshift || systems().any(|os| SELINUX_SYSTEMS.iter().any(|it| fits(it, &os))));
    let mut findings = Vec::new();
    for ((namespace, claim), users) in users {
        let Some(volume) = volumes::bound(world, namespace, &claim).filter(|it| takes_a_label(world, it)) else {
            continue;
        };
        let (name, is_for_one_node) =
            (volume["metadata"]["name"].text(), !volume["spec"]["accessModes"].texts().any(|it| it.ends_with("Many")));
        let owners = Vec::from_iter(BTreeSet::from_iter(users.iter().map(|(it, _)| it.owner.to_string()))).join(", ");
        for (workload, _) in users.iter().filter(|(_, label)| label.is_some()) {
            let message = format!("conflicting SELinux labels of volume {name}");
            let finding = on_workload(workload, Code::SelinuxVolumeShared, Outcome::Breaks, Stage::Kubelet, message)
                .identified_by(None, name);
            let finding = finding.because(Role::After, format!("{owners} share the claim {claim}, and not its label"));
            let finding = finding.so("whichever pod comes second to a node stays in ContainerCreating");
            let finding = match (has_selinux, is_for_one_node) {
                (true, true) => finding,
                (true, false) => finding.doubted("only pods on the same node are in each other's way"),
                (false, _) => finding.at_risk(Likelihood::Possible).doubted("its nodes may not have SELinux"),
            };
            findings.push(
                finding.fixed_by("set spec.securityContext.seLinuxChangePolicy: Recursive in each of those pods"),
            );
        }
    }
    findings
}

/// `None` if no container mounts the volume, and `Some(None)` if it is mounted with no label.
fn mount_label(pod: &Value, volume: &str) -> Option<Option<String>> {
    let container =
        pod::containers(pod).find(|it| it.json["volumeMounts"].items().iter().any(|mount| mount["name"] == volume))?;
    let options = container.effective("seLinuxOptions");
    let has_none = pod::context(pod)["seLinuxChangePolicy"] == "Recursive"
        || container.own("privileged").is_true()
        || options["level"].text().is_empty();
    Some((!has_none).then(|| options["level"].text().into()))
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
