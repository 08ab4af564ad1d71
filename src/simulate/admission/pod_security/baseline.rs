//! The rules of Pod Security's baseline level.
//!
//! Follows the `check_*.go` files in kubernetes/kubernetes `staging/src/k8s.io/pod-security-admission/policy/`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;

use super::subject::{CheckedPod, named, quoted, uses};
use super::{PodSecurityRule, PodSecurityViolation};
use crate::json::Value;
use crate::model::embedded;
use crate::model::k8s::pod::{self, CONTAINER_APPARMOR, CONTAINER_SECCOMP, POD_SECCOMP};
use crate::model::release::kubernetes::Behaviour;
use crate::text::plural::plural;

pub(super) const CHECKS: &[PodSecurityRule] = &[
    PodSecurityRule { since: 0, superseded: None, judge: apparmor },
    PodSecurityRule { since: 0, superseded: Some(22), judge: capabilities },
    PodSecurityRule { since: 0, superseded: None, judge: host_namespaces },
    PodSecurityRule { since: 0, superseded: Some(0), judge: host_paths },
    PodSecurityRule { since: 0, superseded: None, judge: host_ports },
    PodSecurityRule { since: 34, superseded: None, judge: probe_hosts },
    PodSecurityRule { since: 0, superseded: None, judge: privileged },
    PodSecurityRule {
        since: 0,
        superseded: Some(35),
        judge: |it| proc_mount(it).filter(|_| !it.is_spared_by_user_namespace()),
    },
    PodSecurityRule { since: 0, superseded: None, judge: selinux },
    PodSecurityRule {
        since: 0,
        superseded: Some(19),
        judge: |it| if it.policy < 19 { seccomp_annotations(it) } else { seccomp(it) },
    },
    PodSecurityRule { since: 0, superseded: None, judge: sysctls },
    PodSecurityRule { since: 0, superseded: None, judge: host_process },
];

/// What the baseline level allows, from `data/pod-security.toml`.
#[derive(Deserialize)]
struct BaselineAllowlists {
    capabilities: Vec<AllowedNames>,
    selinux_types: Vec<AllowedNames>,
    sysctls: Vec<AllowedNames>,
}

/// Names that are allowed from one policy version on.
#[derive(Deserialize)]
struct AllowedNames {
    since: u16,
    names: BTreeSet<String>,
}

static PERMITTED: LazyLock<BaselineAllowlists> =
    LazyLock::new(|| embedded::table(include_str!("../../../../data/pod-security.toml")));

fn forbids(rows: &[AllowedNames], subject: &CheckedPod<'_>, name: &str) -> bool {
    !rows.iter().any(|row| row.since <= subject.policy && row.names.contains(name))
}

fn unconfined_type(profile: &Value) -> Option<&str> {
    Some(profile.present()?["type"].text()).filter(|kind| !matches!(*kind, "RuntimeDefault" | "Localhost"))
}

fn is_confining(annotation: &str) -> bool {
    annotation == "runtime/default" || annotation.starts_with("localhost/")
}

fn apparmor(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let annotations: Vec<String> = pod::annotations(subject.pod)
        .entries()
        .filter(|(key, value)| key.starts_with(CONTAINER_APPARMOR) && *value != "" && !is_confining(value.text()))
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    let fields = subject.setters("appArmorProfile", unconfined_type);
    let values: Vec<&String> = fields.values.iter().chain(&annotations).collect();
    let reason = match values.len() {
        0 => return None,
        1 => "forbidden AppArmor profile",
        _ => "forbidden AppArmor profiles",
    };
    let annotated = (!annotations.is_empty()).then(|| plural("annotation", annotations.len()));
    let who: Vec<String> = Some(fields.who()).filter(|who| !who.is_empty()).into_iter().chain(annotated).collect();
    let detail = if subject.server.has(Behaviour::ApparmorField) {
        format!("{} must not set AppArmor profile type to {}", who.join(" and "), quoted(values))
    } else {
        annotations.join(", ")
    };
    Some(PodSecurityViolation { reason, detail, remedy: "remove the unconfined AppArmor profile" })
}

pub(super) fn added_capabilities(subject: &CheckedPod<'_>, is_forbidden: impl Fn(&&str) -> bool) -> Option<String> {
    let found =
        subject.offenders(|container| container.own("capabilities")["add"].texts().filter(&is_forbidden)).any()?;
    Some(format!("{} must not include {} in securityContext.capabilities.add", found.who(), quoted(&found.values)))
}

fn capabilities(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let detail = added_capabilities(subject, |name| forbids(&PERMITTED.capabilities, subject, name))?;
    Some(PodSecurityViolation { reason: "non-default capabilities", detail, remedy: "remove the added capabilities" })
}

fn host_namespaces(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let shared = ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|field| subject.pod["spec"][field].is_true());
    let detail = shared.map(|field| format!("{field}=true")).collect::<Vec<_>>().join(", ");
    (!detail.is_empty()).then_some(PodSecurityViolation {
        reason: "host namespaces",
        detail,
        remedy: "stop sharing the host's namespaces",
    })
}

fn host_paths(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let volumes = pod::volumes(subject.pod).iter().filter(|volume| volume["hostPath"].is_object());
    let names: Vec<String> = volumes.map(|volume| volume["name"].text().into()).collect();
    let detail = named("volume", &names);
    (!names.is_empty()).then_some(PodSecurityViolation {
        reason: "hostPath volumes",
        detail,
        remedy: "remove the hostPath volumes",
    })
}

fn host_ports(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let found = subject.offenders(|container| {
        let ports = container.json["ports"].items().iter().filter_map(|port| port["hostPort"].as_i64());
        ports.filter(|port| *port != 0).map(|port| port.to_string())
    });
    let found = found.any()?;
    let ports = Vec::from_iter(found.values.iter().cloned()).join(", ");
    let detail =
        format!("{} {} {} {ports}", found.who(), uses(found.containers.len()), plural("hostPort", found.values.len()));
    Some(PodSecurityViolation { reason: "hostPort", detail, remedy: "remove the host ports" })
}

fn probe_hosts(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let found = subject.offenders(|container| {
        let json = container.json;
        let hooks = &container.json["lifecycle"];
        [&json["livenessProbe"], &json["readinessProbe"], &json["startupProbe"], &hooks["postStart"], &hooks["preStop"]]
            .into_iter()
            .flat_map(|handler| [handler["httpGet"]["host"].text(), handler["tcpSocket"]["host"].text()])
            .filter(|host| !host.is_empty())
    });
    let mut found = found.any()?;
    found.containers.sort();
    let reason = "probe or lifecycle host";
    let detail = format!("{} {} {}", found.who(), uses(found.containers.len()), named(reason, &found.values));
    Some(PodSecurityViolation { reason, detail, remedy: "remove host from the probes and lifecycle hooks" })
}

fn privileged(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let found = subject.containers(|container| container.own("privileged").is_true()).any()?;
    let detail = format!("{} must not set securityContext.privileged=true", found.who());
    Some(PodSecurityViolation { reason: "privileged", detail, remedy: "remove privileged: true" })
}

pub(super) fn proc_mount(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let found =
        subject.offenders(|container| container.own("procMount").as_str().filter(|kind| *kind != "Default")).any()?;
    let detail = format!("{} must not set securityContext.procMount to {}", found.who(), quoted(&found.values));
    Some(PodSecurityViolation { reason: "procMount", detail, remedy: "remove procMount" })
}

fn selinux(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let setting = |part: &'static str| {
        subject.setters("seLinuxOptions", move |options| {
            let is_forbidden = |value: &&str| part != "type" || forbids(&PERMITTED.selinux_types, subject, value);
            options[part].as_str().filter(|value| !value.is_empty()).filter(is_forbidden)
        })
    };
    let found = subject.setters("seLinuxOptions", |options| {
        let has_type = forbids(&PERMITTED.selinux_types, subject, options["type"].text());
        (has_type || !options["user"].text().is_empty() || !options["role"].text().is_empty()).then_some("")
    });
    let found = found.any()?;
    let mut faults: Vec<String> = setting("type").any().map(|types| named("type", &types.values)).into_iter().collect();
    if !faults.is_empty() || subject.server.has(Behaviour::PodSecurityExplainsSelinuxUser) {
        let parts = ["user", "role"].into_iter().filter(|part| setting(part).any().is_some());
        faults.extend(parts.map(|part| format!("{part} may not be set")));
    }
    let detail = format!("{} set forbidden securityContext.seLinuxOptions: {}", found.who(), faults.join("; "));
    Some(PodSecurityViolation {
        reason: "seLinuxOptions",
        detail,
        remedy: "remove the SELinux user, role and custom type",
    })
}

fn seccomp_annotations(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let keys = pod::containers(subject.pod).map(|container| format!("{CONTAINER_SECCOMP}{}", container.name()));
    let found: BTreeSet<String> = keys
        .chain([POD_SECCOMP.to_owned()])
        .filter_map(|key| {
            let profile = pod::annotations(subject.pod)[&key].as_str()?;
            (profile != "docker/default" && !is_confining(profile)).then(|| format!("{key}={profile:?}"))
        })
        .collect();
    let detail =
        format!("forbidden {} {}", plural("annotation", found.len()), Vec::from_iter(found.iter().cloned()).join(", "));
    (!found.is_empty()).then_some(PodSecurityViolation {
        reason: "seccompProfile",
        detail,
        remedy: "remove the unconfined seccomp profile",
    })
}

pub(super) fn seccomp(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let found = subject.setters("seccompProfile", unconfined_type).any()?;
    let detail =
        format!("{} must not set securityContext.seccompProfile.type to {}", found.who(), quoted(&found.values));
    Some(PodSecurityViolation { reason: "seccompProfile", detail, remedy: "set seccompProfile.type: RuntimeDefault" })
}

fn sysctls(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let names = pod::context(subject.pod)["sysctls"].items().iter().map(|sysctl| sysctl["name"].text());
    let detail = names.filter(|name| forbids(&PERMITTED.sysctls, subject, name)).collect::<Vec<_>>().join(", ");
    (!detail.is_empty()).then_some(PodSecurityViolation {
        reason: "forbidden sysctls",
        detail,
        remedy: "remove those sysctls",
    })
}

fn host_process(subject: &CheckedPod<'_>) -> Option<PodSecurityViolation> {
    let found = subject.setters("windowsOptions", |options| options["hostProcess"].is_true().then_some("")).any()?;
    let detail = format!("{} must not set securityContext.windowsOptions.hostProcess=true", found.who());
    Some(PodSecurityViolation { reason: "hostProcess", detail, remedy: "remove hostProcess: true" })
}
