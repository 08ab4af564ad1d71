//! The rules that the restricted level adds to baseline.
//!
//! Follows the `check_*.go` files in kubernetes/kubernetes `staging/src/k8s.io/pod-security-admission/policy/`.

use std::collections::BTreeSet;

use super::subject::{CheckedPod, named, uses};
use super::{PodSecurityRule, PodSecurityViolation, baseline};
use crate::model::k8s::pod;
use crate::model::release::kubernetes::Behaviour;

pub(super) const CHECKS: &[PodSecurityRule] = &[
    PodSecurityRule { since: 8, superseded: None, judge: |it| escalation(it).filter(|_| !it.is_spared_as_windows()) },
    PodSecurityRule {
        since: 22,
        superseded: None,
        judge: |it| capabilities(it).filter(|_| !it.is_spared_as_windows()),
    },
    PodSecurityRule { since: 35, superseded: None, judge: baseline::proc_mount },
    PodSecurityRule { since: 0, superseded: None, judge: volumes },
    PodSecurityRule {
        since: 0,
        superseded: None,
        judge: |it| non_root(it).filter(|_| !it.is_spared_by_user_namespace()),
    },
    PodSecurityRule {
        since: 23,
        superseded: None,
        judge: |it| root_user(it).filter(|_| !it.is_spared_by_user_namespace()),
    },
    PodSecurityRule { since: 19, superseded: None, judge: |it| seccomp(it).filter(|_| !it.is_spared_as_windows()) },
];

fn escalation(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let found = subject.containers(|container| container.own("allowPrivilegeEscalation") != false).any()?;
    let detail = format!("{} must set securityContext.allowPrivilegeEscalation=false", found.who());
    Some(PodSecurityViolation {
        reason: "allowPrivilegeEscalation != false",
        detail,
        remedy: "set allowPrivilegeEscalation: false",
    })
}

fn capabilities(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let keeping = subject.containers(|container| !container.own("capabilities")["drop"].lists("ALL")).any();
    let keeping = keeping.map(|found| format!("{} must set securityContext.capabilities.drop=[\"ALL\"]", found.who()));
    let adding = baseline::added_capabilities(subject, |name| *name != "NET_BIND_SERVICE");
    let remedy = match (&keeping, &adding) {
        (None, None) => return None,
        (Some(_), None) => "set capabilities.drop: [ALL]",
        (None, Some(_)) => "add no capability but NET_BIND_SERVICE",
        (Some(_), Some(_)) => "set capabilities.drop: [ALL] and add none but NET_BIND_SERVICE",
    };
    let detail = keeping.into_iter().chain(adding).collect::<Vec<_>>().join("; ");
    Some(PodSecurityViolation { reason: "unrestricted capabilities", detail, remedy })
}

fn volumes(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let mut names = Vec::new();
    let mut kinds = BTreeSet::new();
    for volume in pod::volumes(subject.pod) {
        let kind = match pod::volume_type(volume) {
            "configMap"
            | "csi"
            | "downwardAPI"
            | "emptyDir"
            | "ephemeral"
            | "persistentVolumeClaim"
            | "projected"
            | "secret" => continue,
            "image" if subject.server.has(Behaviour::PodSecurityAllowsImageVolumes) => continue,
            "image" => "unknown",
            kind => kind,
        };
        names.push(volume["name"].text().to_owned());
        kinds.insert(kind.to_owned());
    }
    let detail =
        format!("{} {} {}", named("volume", &names), uses(names.len()), named("restricted volume type", &kinds));
    let remedy = "replace those volumes with PersistentVolumeClaims or emptyDir";
    (!names.is_empty()).then_some(PodSecurityViolation { reason: "restricted volume types", detail, remedy })
}

fn non_root(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let detail = match subject.setters("runAsNonRoot", |value| (*value == false).then_some("")).any() {
        Some(found) => format!("{} must not set securityContext.runAsNonRoot=false", found.who()),
        None => format!("pod or {} must set securityContext.runAsNonRoot=true", silent_on(subject, "runAsNonRoot")?),
    };
    Some(PodSecurityViolation {
        reason: "runAsNonRoot != true",
        detail,
        remedy: "set runAsNonRoot: true (and runAsUser, if the image is root)",
    })
}

fn root_user(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let found = subject.setters("runAsUser", |value| (*value == 0).then_some("")).any()?;
    let detail = format!("{} must not set runAsUser=0", found.who());
    Some(PodSecurityViolation { reason: "runAsUser=0", detail, remedy: "set a runAsUser other than 0" })
}

fn seccomp(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    baseline::seccomp(subject).or_else(|| {
        let who = silent_on(subject, "seccompProfile")?;
        let detail =
            format!("pod or {who} must set securityContext.seccompProfile.type to \"RuntimeDefault\" or \"Localhost\"");
        Some(PodSecurityViolation {
            reason: "seccompProfile",
            detail,
            remedy: "set seccompProfile.type: RuntimeDefault",
        })
    })
}

/// The containers that neither set a field nor inherit it.
fn silent_on(subject: &CheckedPod<'_>, field: &str) -> Option<String> {
    subject.containers(|container| container.effective(field).is_null()).any().map(|found| found.who())
}
