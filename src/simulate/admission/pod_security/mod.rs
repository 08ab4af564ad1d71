//! The PodSecurity plugin: which standard a namespace asks for, and whether a pod meets it.
//!
//! Follows kubernetes/kubernetes `staging/src/k8s.io/pod-security-admission/admission/admission.go`.

mod baseline;
mod restricted;
mod subject;

use std::fmt;

use self::subject::CheckedPod;
use super::{PodCreateRequest, scc};
use crate::json::Value;
use crate::model::cluster::world::World;
use crate::model::k8s::objects::Objects;
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;
use crate::model::result::finding::Stage;
use crate::simulate::fate::{FatePath, MissingFact, RefusalReason};

pub(crate) const LABEL: &str = "pod-security.kubernetes.io/";

/// A level of the Pod Security Standards, from the most lenient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PodSecurityLevel {
    Privileged,
    Baseline,
    Restricted,
}

/// A level, at the latest version of its rules or pinned to a minor release.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PodSecurityStandard {
    pub(crate) level: PodSecurityLevel,
    pub(crate) pinned: Option<u16>,
    /// It comes from the admission configuration, not from the namespace's labels.
    pub(crate) is_default: bool,
}

impl PodSecurityLevel {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }
}

impl fmt::Display for PodSecurityStandard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.level.name())?;
        match self.pinned {
            Some(minor) => write!(f, ":v1.{minor}"),
            None => f.write_str(":latest"),
        }
    }
}

/// One rule that a pod breaks, in the server's words, and how to meet it.
#[derive(Clone, Debug)]
pub(crate) struct PodSecurityViolation {
    pub(crate) reason: &'static str,
    detail: String,
    remedy: &'static str,
}

impl PodSecurityViolation {
    pub(crate) fn join(violations: &[Self]) -> String {
        violations.iter().map(|it| format!("{} ({})", it.reason, it.detail)).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn remedies(violations: &[Self]) -> String {
        format!("in the pod template, {}", violations.iter().map(|it| it.remedy).collect::<Vec<_>>().join("; "))
    }
}

/// One rule of a level. The lists are in the order in which the API server reports.
struct PodSecurityRule {
    /// The policy version that brings it in.
    since: u16,
    /// The policy version from which `restricted` has a stricter rule in its place.
    superseded: Option<u16>,
    judge: fn(&CheckedPod<'_>) -> Option<PodSecurityViolation>,
}

/// The PodSecurity plugin of one World, with its defaults and exemptions.
pub(super) struct PodSecurityPlugin {
    /// The API server's version. `None` where the plugin does not run.
    server: Option<Version>,
    configuration: Value,
}

impl PodSecurityPlugin {
    pub(super) fn new(world: &World) -> Self {
        Self {
            server: world.enforces_pod_security().then_some(world.version),
            configuration: configuration(&world.objects)
                .or_else(|| scc::pod_security_defaults(world))
                .unwrap_or_default(),
        }
    }

    pub(super) fn validate(&self, creation: &PodCreateRequest<'_>, pod: &Value, path: &mut FatePath) {
        let Some(server) = self.server else { return };
        if let Some(exempt) = self.exemption(creation, pod) {
            return path.trace_log.note(Stage::Admission, || format!("Pod Security exempts its {exempt}"));
        }
        if creation.labels_are_unseen {
            let meets = |level| {
                violations(PodSecurityStandard { level, pinned: None, is_default: false }, server, pod).is_empty()
            };
            if !meets(PodSecurityLevel::Restricted) {
                path.trace_log
                    .note(Stage::Admission, || "UNKNOWN: the input lacks its namespace's Pod Security labels".into());
                path.note_missing(MissingFact::Namespace { meets_baseline: meets(PodSecurityLevel::Baseline) });
            }
            return;
        }
        let enforced = self.standard("enforce", &creation.namespace_labels);
        path.standard = Some(enforced);
        let refused_for = violations(enforced, server, pod);
        if !refused_for.is_empty() {
            path.fails_baseline =
                !violations(PodSecurityStandard { level: PodSecurityLevel::Baseline, ..enforced }, server, pod)
                    .is_empty();
            let message = format!("violates PodSecurity \"{enforced}\": {}", PodSecurityViolation::join(&refused_for));
            return path.refuse(RefusalReason::PodSecurity(enforced, refused_for), message);
        }
        path.trace_log.note(Stage::Admission, || format!("Pod Security enforces {enforced}, and the pod meets it"));
        path.warning = None;
        for mode in ["warn", "audit"] {
            let standard = self.standard(mode, &creation.namespace_labels);
            let found = violations(standard, server, pod);
            if !found.is_empty() {
                path.trace_log.note(Stage::Admission, || {
                    format!("its {mode} level, {standard}, objects: {}", PodSecurityViolation::join(&found))
                });
                path.warning = Some(Box::new((mode, standard, found)));
                return;
            }
        }
    }

    fn exemption(&self, creation: &PodCreateRequest<'_>, pod: &Value) -> Option<&'static str> {
        let creator = creation.creator.map(|creator| creator.username());
        [
            ("namespaces", Some(creation.namespace), "namespace"),
            ("usernames", creator.as_deref(), "creator"),
            ("runtimeClasses", pod["spec"]["runtimeClassName"].as_str(), "runtime class"),
        ]
        .into_iter()
        .find(|(list, name, _)| name.is_some_and(|name| self.configuration["exemptions"][list].lists(name)))
        .map(|(_, _, what)| what)
    }

    fn standard(&self, mode: &str, labels: &Value) -> PodSecurityStandard {
        let label = |key: &str| labels.entries().find(|(it, _)| it.strip_prefix(LABEL) == Some(key))?.1.as_str();
        let setting =
            |key: &str| label(key).or(self.configuration["defaults"][key].as_str().filter(|it| !it.is_empty()));
        let level = match setting(mode) {
            Some("baseline") => PodSecurityLevel::Baseline,
            Some("restricted") => PodSecurityLevel::Restricted,
            // A level that the server cannot read fails closed.
            Some(unreadable) if unreadable != "privileged" && mode == "enforce" => PodSecurityLevel::Restricted,
            _ => PodSecurityLevel::Privileged,
        };
        let pinned =
            setting(&[mode, "-version"].concat()).and_then(|version| version.strip_prefix("v1.")?.parse().ok());
        PodSecurityStandard { level, pinned, is_default: label(mode).is_none() }
    }
}

/// The plugin's configuration, on its own or inside the server's admission configuration.
pub(crate) fn configuration(objects: &Objects) -> Option<Value> {
    objects.of_kind("PodSecurityConfiguration").map(|own| own.value()).next().or_else(|| {
        let server = objects.of_kind("AdmissionConfiguration").next()?.value();
        server["plugins"].items().iter().find(|plugin| plugin["name"] == "PodSecurity")?["configuration"]
            .present()
            .cloned()
    })
}

fn violations(standard: PodSecurityStandard, server: Version, pod: &Value) -> Vec<PodSecurityViolation> {
    let policy = standard.pinned.map_or(server.minor, |pinned| pinned.min(server.minor));
    let (baseline, restricted): (&[PodSecurityRule], &[PodSecurityRule]) = match standard.level {
        PodSecurityLevel::Privileged => (&[], &[]),
        PodSecurityLevel::Baseline => (baseline::CHECKS, &[]),
        PodSecurityLevel::Restricted => (baseline::CHECKS, restricted::CHECKS),
    };
    let hides_weaker = !restricted.is_empty() && server.has(Behaviour::PodSecurityHidesWeakerChecks);
    let applies = |check: &&PodSecurityRule| {
        policy >= check.since && !(hides_weaker && check.superseded.is_some_and(|at| policy >= at))
    };
    let subject = CheckedPod { pod, policy, server };
    baseline.iter().chain(restricted).filter(applies).filter_map(|check| (check.judge)(&subject)).collect()
}
