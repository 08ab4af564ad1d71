//! Volumes that need a CSI driver which the input does not show.

use crate::model::cluster::workload::Workload;
use crate::model::k8s::pod;
use crate::model::release::kubernetes::RELEASES;
use crate::model::result::finding::{Code, Finding, Outcome, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::simulate::kubelet::volumes::{self, CsiDrivers};

/// Where the input shows that the driver is missing, that is a part of the pod's fate.
pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let world = context.after;
    for row in RELEASES
        .volumes
        .iter()
        .filter(|row| (context.before.version.minor + 1..=world.version.minor).contains(&row.since))
    {
        let has_driver = row.driver.as_ref().map_or(Some(false), |driver| CsiDrivers::of(world).has(driver));
        let uses_it = |workload: &&Workload| {
            if !workload.mentions(r#""volumes":"#) {
                return false;
            }
            let pod = workload.template();
            pod::volumes(&pod).iter().any(|it| volumes::sources(world, workload, it).contains_key(&row.kind))
        };
        if let Some(driver) = &row.driver
            && has_driver.is_none()
        {
            out.findings.extend(context.workloads.iter().filter(uses_it).map(|workload| {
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
        if has_driver != Some(false) {
            continue;
        }
        let classes = world.objects.for_hints("storage.k8s.io", "StorageClass");
        for class in
            classes.filter(|it| row.provisioner.as_ref().is_some_and(|name| it.value()["provisioner"] == **name))
        {
            let message =
                format!("from 1.{} nothing provisions its PersistentVolumeClaims, which stay Pending", row.since);
            let finding =
                Finding::new(Code::VolumeTypeDisabled, Outcome::AtRisk, Stage::Api, class.key.clone(), message);
            out.findings.push(
                finding.fixed_by(format!("if it is in use, install {}", row.driver.as_ref().unwrap_or(&row.instead))),
            );
        }
    }
}
