//! PodDisruptionBudgets, as the disruption controller counts them and the API server enforces them.
//!
//! Follows kubernetes/kubernetes `pkg/controller/disruption/disruption.go` and
//! `pkg/registry/core/pod/storage/eviction.go`.

pub(crate) mod operators;

use std::fmt;

use super::scheduler::counts::SparseCounts;
use crate::json::Value;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::views;
use crate::model::k8s::views::pdb::{PodAmount, PodDisruptionBudget, UnhealthyPodEvictionPolicy};
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;
use crate::quantity::IntOrPercent;

pub(crate) const VIOLATION: &str = "Cannot evict pod as it would violate the pod's disruption budget.";
pub(crate) const SEVERAL_BUDGETS: &str =
    "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";

/// A PodDisruptionBudget, less its selector.
pub(crate) struct Pdb {
    pub(crate) key: ObjectKey,
    pub(crate) rule: PdbRule,
    /// Whether a pod that is not ready may always be evicted.
    lets_unhealthy_go: bool,
    /// What its status says. Only that shows whether a custom controller has a scale, and which.
    reported: Option<ReportedPdbStatus>,
}

/// Which of `minAvailable` and `maxUnavailable` a PodDisruptionBudget sets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PdbRule {
    MinAvailable(IntOrPercent),
    MaxUnavailable(IntOrPercent),
    Neither,
}

/// What the real disruption controller made of a PodDisruptionBudget: the pods that it expects, or a failure.
#[derive(Clone, Copy)]
enum ReportedPdbStatus {
    Expected(usize),
    SyncFailed,
}

/// What a pod's controller adds to the number of pods that a budget expects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ControllerScale {
    /// A controller with a scale. `controller` only tells one from another.
    Replicas {
        controller: usize,
        replicas: usize,
        is_custom: bool,
    },
    /// A Job, a DaemonSet or a Node, which the disruption controller cannot count.
    Unscalable,
    NoController,
}

/// Running counts of the pods under one PodDisruptionBudget.
#[derive(Clone, Default)]
pub(crate) struct PdbPodCount {
    pub(crate) healthy: usize,
    pub(crate) pods: usize,
    replicas: usize,
    unscalable: usize,
    custom: usize,
    bare: usize,
    pods_by_controller: SparseCounts,
}

impl PdbPodCount {
    /// Counts a pod in, with a `step` of 1, or out, with -1.
    pub(crate) fn add(&mut self, scale: ControllerScale, is_ready: bool, step: isize) {
        let shift = |count: &mut usize, by: usize| *count = count.saturating_add_signed(step * by as isize);
        shift(&mut self.pods, 1);
        shift(&mut self.healthy, is_ready.into());
        match scale {
            ControllerScale::Unscalable => shift(&mut self.unscalable, 1),
            ControllerScale::NoController => shift(&mut self.bare, 1),
            ControllerScale::Replicas { controller, replicas, is_custom } => {
                shift(&mut self.custom, is_custom.into());
                let (old, new) = self.pods_by_controller.add(controller, step as i32);
                if (old > 0) != (new > 0) {
                    shift(&mut self.replicas, replicas);
                }
            }
        }
    }
}

/// The counts that the disruption controller would write to a PodDisruptionBudget's status.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PdbStatus {
    pub(crate) expected: usize,
    pub(crate) desired: usize,
    pub(crate) healthy: usize,
}

impl PdbStatus {
    /// How many pods may be evicted now.
    pub(crate) fn allowed(self) -> usize {
        if self.expected == 0 { 0 } else { self.healthy.saturating_sub(self.desired) }
    }
}

impl Pdb {
    /// A budget, and the selector by which evictions are held to it: JSON for a `LabelIndex`, and null if it selects no pod.
    pub(crate) fn read(object: &Object, value: &Value, version: Version) -> (Self, Value) {
        let PodDisruptionBudget { api_version, spec, status } = views::read(value);
        let ignores_empty = api_version == "policy/v1beta1" || !version.has(Behaviour::EvictionHonoursEmptySelector);
        let selects_none = spec.selector.is_none_or(|selector| ignores_empty && selector.is_empty());
        let selector = if selects_none { Value::Null } else { value["spec"]["selector"].clone() };
        let rule = match (spec.max_unavailable, spec.min_available) {
            (Some(PodAmount(most)), _) => PdbRule::MaxUnavailable(most),
            (None, Some(PodAmount(least))) => PdbRule::MinAvailable(least),
            (None, None) => PdbRule::Neither,
        };
        let reported = if status.conditions.iter().any(|condition| condition.reason == "SyncFailed") {
            Some(ReportedPdbStatus::SyncFailed)
        } else {
            let expected = status.expected_pods.and_then(|count| u32::try_from(count).ok());
            expected.map(|count| ReportedPdbStatus::Expected(count as usize))
        };
        let lets_unhealthy_go = spec.unhealthy_pod_eviction_policy == UnhealthyPodEvictionPolicy::AlwaysAllow
            && version.has(Behaviour::UnhealthyPodEvictionPolicy);
        (Self { key: object.key.clone(), rule, lets_unhealthy_go, reported }, selector)
    }

    /// The status that these pods give it. `None` where the controller cannot work it out, and so allows nothing.
    pub(crate) fn status(&self, count: &PdbPodCount, version: Version) -> Option<PdbStatus> {
        let scale = || {
            if count.unscalable > 0 || (count.bare > 0 && !version.has(Behaviour::BudgetSkipsBarePods)) {
                return None;
            }
            match self.reported {
                Some(ReportedPdbStatus::SyncFailed) if count.custom > 0 => None,
                Some(ReportedPdbStatus::Expected(expected)) if count.custom > 0 => Some(expected),
                _ => Some(count.replicas),
            }
        };
        let (expected, desired) = match self.rule {
            PdbRule::MinAvailable(IntOrPercent::Count(least)) => (count.pods, least as usize),
            PdbRule::MinAvailable(share) => scale().map(|scale| (scale, share.rounded_up(scale)))?,
            PdbRule::MaxUnavailable(most) => {
                scale().map(|scale| (scale, scale.saturating_sub(most.rounded_up(scale))))?
            }
            PdbRule::Neither => (0, 0),
        };
        Some(PdbStatus { expected, desired, healthy: count.healthy })
    }

    /// Whether a pod that has started may be evicted.
    pub(crate) fn allows(&self, count: &PdbPodCount, is_ready: bool, version: Version) -> bool {
        let costs_nothing = |status: PdbStatus| {
            !is_ready
                && version.has(Behaviour::UnreadyPodsSpareBudget)
                && (1..=status.healthy).contains(&status.desired)
        };
        (!is_ready && self.lets_unhealthy_go)
            || self.status(count, version).is_some_and(|status| status.allowed() > 0 || costs_nothing(status))
    }
}

impl fmt::Display for PdbRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MinAvailable(least) => write!(f, "minAvailable: {least}"),
            Self::MaxUnavailable(most) => write!(f, "maxUnavailable: {most}"),
            Self::Neither => f.write_str("neither minAvailable nor maxUnavailable"),
        }
    }
}
