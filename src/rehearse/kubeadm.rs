//! The fates of the pods that `kubeadm upgrade` itself creates.

use std::sync::Arc;

use super::cascade::WebhookOutage;
use super::diagnosis::WorkloadCase;
use super::state::SimulatedWorld;
use super::{remedies, unknowns};
use crate::change::kubeadm::{self, UpgradePodPurpose};
use crate::model::cluster::target::NamedObject;
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::release::distro::Distro;
use crate::model::release::version::Version;
use crate::model::result::finding::{Code, Finding, FixAdvice, Outcome};
use crate::simulate::fate::Fate;

/// The failures that kubeadm's pods have remedies of their own for.
const BY_SECURITY_POLICY: [Code; 6] = [
    Code::PspRefuses,
    Code::PodSecurityRefuses,
    Code::PodInvalid,
    Code::ImageRunsAsRoot,
    Code::ImageUserNotNumeric,
    Code::RunAsUserIsRoot,
];

/// The pods that one `kubeadm upgrade` creates, with their fates and findings.
pub(super) struct KubeadmUpgrade {
    pub(super) state: SimulatedWorld,
    pub(super) findings: Vec<Finding>,
}

/// Simulates the pods of an upgrade to `release`. kubeadm's pods run before it changes anything, so it is the old
/// release that admits them.
pub(super) fn upgrade(
    world: &World,
    release: Version,
    outages: &[WebhookOutage],
    target: Option<&NamedObject>,
) -> Option<KubeadmUpgrade> {
    if world.distro != Distro::Kubeadm {
        return None;
    }
    let (workloads, purposes): (Vec<_>, Vec<_>) =
        kubeadm::workloads(world, release).into_iter().map(|it| (it.workload, it.purpose)).unzip();
    let mut state = SimulatedWorld::simulate(world, workloads.into(), Arc::default(), target);
    for fate in &mut state.fates {
        for outage in outages {
            outage.strike(fate, world.version);
        }
    }
    let findings = state
        .iter()
        .zip(purposes)
        .flat_map(|((workload, fate), purpose)| judge(world, workload, fate, purpose))
        .collect();
    Some(KubeadmUpgrade { state, findings })
}

fn judge(world: &World, workload: &Workload, fate: &Fate, purpose: UpgradePodPurpose) -> Vec<Finding> {
    let (outcome, impact) = match purpose {
        UpgradePodPurpose::Prepull => {
            (Outcome::Breaks, "`kubeadm upgrade apply` creates this pod, and hangs on it at [upgrade/prepull]")
        }
        UpgradePodPurpose::HealthCheck { fatal: true } => {
            (Outcome::Breaks, "`kubeadm upgrade` creates this Job, and stops with [ERROR CreateJob]")
        }
        UpgradePodPurpose::HealthCheck { fatal: false } => {
            (Outcome::Advice, "`kubeadm upgrade` creates this Job; its failure is fatal from 1.30")
        }
    };
    let case = WorkloadCase { workload, world_today: world, world, before: None, after: fate.path() };
    let Some(failure) = case.failure(outcome).filter(|_| fate.is_refused()) else {
        if outcome != Outcome::Breaks {
            return Vec::new();
        }
        let missing_facts = unknowns::about_starting(None, fate, true).into_iter();
        return missing_facts.map(|missing_fact| unknowns::finding(&missing_fact, &workload.owner, world)).collect();
    };
    let grant = remedies::GRANT_TO_KUBEADM;
    let fix = match (purpose, failure.code) {
        (_, code) if !BY_SECURITY_POLICY.contains(&code) => failure.fix.clone(),
        (UpgradePodPurpose::Prepull, Code::PspRefuses) => Some(FixAdvice::new(grant)),
        (UpgradePodPurpose::Prepull, _) => Some(
            FixAdvice::new("while it waits, patch each upgrade-prepull DaemonSet: spec.template.spec.securityContext.runAsUser: 999")
                .or("patch them with runAsNonRoot: false, where a permissive policy is usable too")
                .or(grant),
        ),
        (UpgradePodPurpose::HealthCheck { .. }, code) => Some(
            FixAdvice::new(if code == Code::PodSecurityRefuses { "exempt kube-system from Pod Security, or enforce baseline or lower on it" } else { grant })
                .or("pass --ignore-preflight-errors=CreateJob to kubeadm"),
        ),
    };
    vec![Finding { impact: Some(impact.into()), fix, ..failure }]
}
