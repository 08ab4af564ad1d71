//! The fates of the pods that `kubeadm upgrade` itself creates.

use std::sync::Arc;

use super::cascade::Outage;
use super::diagnosis::Case;
use super::state::State;
use super::{doubts, remedies};
use crate::change::kubeadm::{self, Duty};
use crate::model::distro::Distro;
use crate::model::finding::{Code, Finding, Fix, Outcome};
use crate::model::target::Target;
use crate::model::version::Version;
use crate::model::workload::Workload;
use crate::model::world::World;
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

pub(super) struct KubeadmUpgrade {
    pub(super) state: State,
    pub(super) findings: Vec<Finding>,
}

/// kubeadm's pods run before it changes anything, so it is the old release that admits them.
pub(super) fn upgrade(
    world: &World,
    release: Version,
    outages: &[Outage],
    target: Option<&Target>,
) -> Option<KubeadmUpgrade> {
    if world.distro != Distro::Kubeadm {
        return None;
    }
    let (workloads, duties): (Vec<_>, Vec<_>) =
        kubeadm::workloads(world, release).into_iter().map(|it| (it.workload, it.duty)).unzip();
    let mut state = State::simulate(world, workloads.into(), Arc::default(), target);
    for fate in &mut state.fates {
        outages.iter().for_each(|outage| outage.strike(fate, world.version));
    }
    let findings =
        state.iter().zip(duties).flat_map(|((workload, fate), duty)| judge(world, workload, fate, duty)).collect();
    Some(KubeadmUpgrade { state, findings })
}

fn judge(world: &World, workload: &Workload, fate: &Fate, duty: Duty) -> Vec<Finding> {
    let (outcome, impact) = match duty {
        Duty::Prepull => {
            (Outcome::Breaks, "`kubeadm upgrade apply` creates this pod, and hangs on it at [upgrade/prepull]")
        }
        Duty::HealthCheck { fatal: true } => {
            (Outcome::Breaks, "`kubeadm upgrade` creates this Job, and stops with [ERROR CreateJob]")
        }
        Duty::HealthCheck { fatal: false } => {
            (Outcome::Advice, "`kubeadm upgrade` creates this Job; its failure is fatal from 1.30")
        }
    };
    let case = Case { workload, world_today: world, world, before: None, after: fate.path() };
    let Some(failure) = case.failure(outcome).filter(|_| fate.is_refused()) else {
        let needs = doubts::about_starting(None, fate, true).into_iter().filter(|_| outcome == Outcome::Breaks);
        return needs.map(|need| doubts::finding(&need, &workload.owner, world)).collect();
    };
    let grant = remedies::GRANT_TO_KUBEADM;
    let fix = match (duty, failure.code) {
        (_, code) if !BY_SECURITY_POLICY.contains(&code) => failure.fix.clone(),
        (Duty::Prepull, Code::PspRefuses) => Some(Fix::new(grant)),
        (Duty::Prepull, _) => Some(
            Fix::new("while it waits, patch each upgrade-prepull DaemonSet: spec.template.spec.securityContext.runAsUser: 999")
                .or("patch them with runAsNonRoot: false, where a permissive policy is usable too")
                .or(grant),
        ),
        (Duty::HealthCheck { .. }, code) => Some(
            Fix::new(if code == Code::PodSecurityRefuses { "exempt kube-system from Pod Security, or enforce baseline or lower on it" } else { grant })
                .or("pass --ignore-preflight-errors=CreateJob to kubeadm"),
        ),
    };
    vec![Finding { impact: Some(impact.into()), fix, ..failure }]
}
