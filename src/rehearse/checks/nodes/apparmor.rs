//! AppArmor profiles that no node facts show, and the annotation that a field has replaced.

use crate::json::Value;
use crate::model::cluster::workload::Workload;
use crate::model::k8s::pod::{self, CONTAINER_APPARMOR};
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;
use crate::model::result::finding::{Code, Finding, Outcome, Stage};
use crate::model::result::report::{NotChecked, NotCheckedCode};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::on_workload;
use crate::simulate::kubelet::node_needs::app_armor_profile;
use crate::simulate::scheduler::EligibleNodes;

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let machines = &*context.after.machines;
    let release = context.change.to.unwrap_or(context.today.version);
    let eligible = EligibleNodes::new(machines);
    let is_seen =
        |&group: &usize| machines[group].app_armor.as_ref().is_some_and(|it| !it.enabled || it.profiles.is_some());
    let mut unseen = Vec::new();
    for workload in context.workloads.iter().filter(|it| it.mentions("apparmor") || it.mentions("appArmor")) {
        let pod = workload.template();
        let mut profiles = pod::containers(&pod).filter_map(|container| app_armor_profile(container, release));
        if profiles.any(|profile| profile.starts_with("localhost/")) {
            let groups = eligible.groups_for(&pod);
            if groups.is_empty() || !groups.iter().all(is_seen) {
                unseen.push(workload.owner.to_string());
            }
        }
        out.findings.extend(annotated(context, workload, &pod, release));
    }
    out.not_checked.extend(NotChecked::listing(
        NotCheckedCode::AppArmor,
        "whether nodes have the AppArmor profiles of",
        unseen,
    ));
}

/// A deprecated AppArmor annotation. It is reported at the upgrade that brings the field, or when a manifest brings the
/// annotation.
fn annotated(context: &CheckContext<'_>, workload: &Workload, pod: &Value, release: Version) -> Option<Finding> {
    let is_new = workload.edited || !context.today.version.has(Behaviour::ApparmorField);
    let (key, _) = pod::annotations(pod).entries().find(|(key, _)| key.starts_with(CONTAINER_APPARMOR))?;
    if !is_new || !release.has(Behaviour::ApparmorField) || workload.rebuilt_from_pod {
        return None;
    }
    let message =
        format!("metadata.annotations[{key}]: deprecated since v1.30; use the \"appArmorProfile\" field instead");
    Some(
        on_workload(workload, Code::ApparmorAnnotation, Outcome::Advice, Stage::Api, message)
            .fixed_by("set securityContext.appArmorProfile, and drop the annotation"),
    )
}
