//! Pods whose AppArmor profile is missing where they can land.

use super::Moment;
use crate::model::finding::{Code, Finding, Outcome, Role, Stage};
use crate::model::host::Host;
use crate::model::json::Value;
use crate::model::pod::{self, CONTAINER_APPARMOR, Container};
use crate::model::releases::Behaviour;
use crate::model::report::{Gap, GapCode};
use crate::model::version::Version;
use crate::model::workload::Workload;
use crate::rehearse::subject::{Subject, on_workload};
use crate::simulate::scheduler::Reach;

pub(super) fn findings(moment: Moment<'_>, subject: &Subject<'_>) -> (Vec<Finding>, Option<Gap>) {
    let release = subject.change.to.unwrap_or(moment.world.version);
    let has_new_nodes = subject.change.to.is_some() && moment.world.distro.replaces_nodes();
    let (mut findings, mut unseen) = (Vec::new(), Vec::new());
    for workload in subject.workloads.iter().filter(|it| it.mentions("apparmor") || it.mentions("appArmor")) {
        let pod = workload.template();
        let hosts = if has_new_nodes { Vec::new() } else { landing(moment.hosts, &pod) };
        let profiles: Vec<_> = pod::containers(&pod).filter_map(|it| Some((it, profile(it, release)?))).collect();
        let is_seen = |host: &&Host| {
            host.facts
                .as_ref()
                .and_then(|it| it.app_armor.as_ref())
                .is_some_and(|it| !it.enabled || it.profiles.is_some())
        };
        if profiles.iter().any(|(_, profile)| profile.starts_with("localhost/"))
            && (hosts.is_empty() || !hosts.iter().all(is_seen))
        {
            unseen.push(workload.owner.to_string());
        }
        findings.extend(
            profiles
                .iter()
                .find_map(|(container, profile)| missing(subject, workload, &hosts, *container, profile, release)),
        );
        findings.extend(annotated(subject, workload, &pod, release));
    }
    (findings, Gap::listing(GapCode::AppArmor, "whether nodes have the AppArmor profiles of", unseen))
}

fn profile(container: Container<'_>, release: Version) -> Option<String> {
    let field = |field: &Value| pod::profile_name(field).filter(|_| release.has(Behaviour::ApparmorField));
    field(container.own("appArmorProfile"))
        .or_else(|| container.annotation(CONTAINER_APPARMOR).map(String::from))
        .or_else(|| field(&pod::context(container.pod)["appArmorProfile"]))
        .filter(|profile| profile != "unconfined" && !profile.is_empty())
}

fn landing<'a>(hosts: &'a [Host], pod: &Value) -> Vec<&'a Host> {
    let reach = Reach::of(&pod["spec"]);
    let named = pod["spec"]["nodeName"].as_str().filter(|name| !name.is_empty());
    let can_land = |host: &&Host| match (named, &host.node) {
        (Some(name), _) => host.name == name,
        (None, Some(node)) => reach.can_land_on(node),
        (None, None) => host.facts.is_some() && hosts.iter().all(|other| other.node.is_none()),
    };
    hosts.iter().filter(|host| host.is_linux()).filter(can_land).collect()
}

fn refusal(host: &Host, profile: &str, release: Version) -> Option<String> {
    let state = host.facts.as_ref()?.app_armor.as_ref()?;
    if !state.enabled {
        return Some("Cannot enforce AppArmor: AppArmor is not enabled on the host".into());
    }
    let name = profile.strip_prefix("localhost/")?;
    (!state.profiles.as_ref()?.iter().any(|loaded| loaded == name)).then(|| {
        match release.has(Behaviour::KubeletChecksApparmorProfiles) {
            true => format!("Cannot enforce AppArmor: profile {name:?} is not loaded"),
            false => format!("failed to generate apparmor spec opts: apparmor profile not found {name}"),
        }
    })
}

fn missing(
    subject: &Subject<'_>,
    workload: &Workload,
    hosts: &[&Host],
    container: Container<'_>,
    profile: &str,
    release: Version,
) -> Option<Finding> {
    let lacking: Vec<(&str, String)> =
        hosts.iter().filter_map(|host| Some((host.name.as_str(), refusal(host, profile, release)?))).collect();
    let is_everywhere = lacking.len() == hosts.len() || workload.id.source.is("DaemonSet");
    let is_moved =
        workload.runs_today() && subject.replacing.any_of(workload) && (lacking.len() == hosts.len() || !is_everywhere);
    let outcome = match (workload.edited || is_moved, is_everywhere) {
        (true, _) => Outcome::Breaks,
        (false, true) => Outcome::AlreadyBroken,
        (false, false) => Outcome::AtRisk,
    };
    let names: Vec<&str> = lacking.iter().map(|(name, _)| *name).take(5).collect();
    let finding =
        on_workload(workload, Code::ApparmorProfileMissing, outcome, Stage::Kubelet, lacking.first()?.1.clone())
            .identified_by(Some(container.name()), profile)
            .in_manifest(workload.is_undeployed())
            .because(
                Role::After,
                format!(
                    "{profile} cannot be had on {} of the {} nodes that it can land on: {}",
                    lacking.len(),
                    hosts.len(),
                    names.join(", ")
                ),
            )
            .fixed_by(
                "turn AppArmor on there and load the profile, or keep the pod off those nodes with a node selector",
            );
    Some(if is_everywhere {
        finding
    } else {
        finding.doubted("the scheduler does not know of profiles, and may pick any of them")
    })
}

/// Told at the upgrade that brings the field, or when a manifest brings the annotation.
fn annotated(subject: &Subject<'_>, workload: &Workload, pod: &Value, release: Version) -> Option<Finding> {
    let is_news = workload.edited || !subject.today.version.has(Behaviour::ApparmorField);
    let (key, _) = pod::annotations(pod).entries().find(|(key, _)| key.starts_with(CONTAINER_APPARMOR))?;
    (is_news && release.has(Behaviour::ApparmorField) && !workload.rebuilt_from_pod).then(|| {
        let message =
            format!("metadata.annotations[{key}]: deprecated since v1.30; use the \"appArmorProfile\" field instead");
        on_workload(workload, Code::ApparmorAnnotation, Outcome::Advice, Stage::Api, message)
            .fixed_by("set securityContext.appArmorProfile, and drop the annotation")
    })
}
