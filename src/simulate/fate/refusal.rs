//! Why a pod stops.

use std::sync::Arc;

use crate::model::finding::{Code, Stage};
use crate::model::image::ImageUser;
use crate::model::names::Absence;
use crate::model::object::Key;
use crate::model::releases::DisabledVolume;
use crate::simulate::admission::pod_security::{Standard, Violation};
use crate::simulate::admission::policies::{Decision, MUTATING};
use crate::simulate::admission::scc::Refused;
use crate::simulate::admission::webhooks::{Loss, Webhook};
use crate::simulate::node_needs::UnmetNeed;
use crate::simulate::runtime::Obstacle;

#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub(crate) reason: Reason,
    /// In the cluster's own words.
    pub(crate) message: String,
}

/// What makes a pod invalid.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Flaw {
    Escalation,
    /// An AppArmor annotation for a container that is not there.
    StrayProfile,
    /// A Windows pod has this field.
    LinuxOnly(&'static str),
    /// `hostProcess` is set while its feature gate is off.
    EarlyHostProcess,
    /// The pod's other containers are host processes, and this one is not.
    MixedHostProcess,
}

#[derive(Clone, Debug)]
pub(crate) enum Reason {
    /// With the policies that it may use.
    Psp(Vec<Arc<str>>),
    Scc(Box<Refused>),
    Invalid {
        container: Option<String>,
        flaw: Flaw,
    },
    Address {
        field: String,
        meant: String,
    },
    PodSecurity(Standard, Vec<Violation>),
    Missing(Key, Absence),
    /// The pod sets something that its priority class or runtime class sets otherwise.
    ClassConflict(Key),
    LimitRange {
        range: Key,
        /// Its default limit is below the container's request.
        is_by_default: bool,
    },
    Quota(Key, Shortage),
    Policy(Box<Decision>),
    Engine(Key),
    WebhookDown(Arc<Webhook>, Loss),
    WebhookRefuses {
        webhook: Arc<Webhook>,
        /// It is not the webhook that answers: one of its match conditions ends in an error.
        is_by_condition: bool,
    },
    Volume {
        name: String,
        row: &'static DisabledVolume,
    },
    /// No node that it can be placed on has what it needs.
    Node(Box<UnmetNeed>),
    ImageUser {
        container: String,
        image: String,
        user: ImageUser,
    },
    ImageGone {
        container: String,
        image: String,
    },
    RootUser {
        container: String,
    },
    Crash {
        container: String,
        obstacle: Obstacle,
    },
    /// What cannot be simulated, such as a known defect. The check that found it reports it.
    Check(Code, Stage),
}

/// How a quota stops a pod.
#[derive(Clone, Debug)]
pub(crate) enum Shortage {
    /// A container does not state a resource that it limits.
    Unstated,
    /// There is room for only so many of the pods that are wanted.
    Room { fit: usize, wanted: usize, doubt: Option<&'static str> },
}

/// The places in a pod's way, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Namespace,
    ServiceAccount,
    SecurityPolicy,
    Classes,
    MutatingPolicy,
    MutatingWebhook,
    Validity,
    LimitRange,
    PodSecurity,
    ValidatingPolicy,
    ValidatingWebhook,
    Quota,
    Scheduler,
    Kubelet,
    Runtime,
}

impl Refusal {
    pub(crate) fn code(&self) -> Code {
        match &self.reason {
            Reason::Check(code, _) => *code,
            Reason::Psp(_) => Code::PspRefuses,
            Reason::Scc(_) => Code::SccRefuses,
            Reason::Invalid { .. } => Code::PodInvalid,
            Reason::Address { .. } => Code::AddressInvalid,
            Reason::PodSecurity(..) => Code::PodSecurityRefuses,
            Reason::Missing(..) => Code::ReferenceMissing,
            Reason::ClassConflict(_) => Code::ClassConflict,
            Reason::LimitRange { .. } => Code::LimitRangeRefuses,
            Reason::Quota(..) => Code::QuotaRefuses,
            Reason::Policy(_) => Code::AdmissionPolicyRefuses,
            Reason::Engine(_) => Code::PolicyEngineRefuses,
            Reason::WebhookDown(..) => Code::WebhookDown,
            Reason::WebhookRefuses { .. } => Code::WebhookRefuses,
            Reason::Node(unmet) => unmet.need.code(),
            Reason::Volume { .. } => Code::VolumeTypeDisabled,
            Reason::ImageUser { user: ImageUser::Name(..), .. } => Code::ImageUserNotNumeric,
            Reason::ImageUser { .. } => Code::ImageRunsAsRoot,
            Reason::ImageGone { .. } => Code::ImageGone,
            Reason::RootUser { .. } => Code::RunAsUserIsRoot,
            Reason::Crash { obstacle: Obstacle::File(_), .. } => Code::StartupDenied,
            Reason::Crash { obstacle: Obstacle::Program(_), .. } => Code::ProgramNotExecutable,
            Reason::Crash { obstacle: Obstacle::FileCapabilities(..), .. } => Code::FileCapabilityDropped,
            Reason::Crash { .. } => Code::StartupNeedsOtherUser,
        }
    }

    pub(crate) fn stage(&self) -> Stage {
        match self.place() {
            _ if matches!(self.reason, Reason::Address { .. }) => Stage::Api,
            Place::Scheduler => Stage::Scheduling,
            Place::Kubelet => Stage::Kubelet,
            Place::Runtime => Stage::Runtime,
            _ => Stage::Admission,
        }
    }

    pub(crate) fn is_for_want_of_room(&self) -> bool {
        matches!(self.reason, Reason::Quota(_, Shortage::Room { .. }))
    }

    /// Whether a mutating webhook could keep it from happening.
    pub(crate) fn is_after_webhooks(&self) -> bool {
        (Place::Validity..=Place::Quota).contains(&self.place())
            && !matches!(self.reason, Reason::WebhookDown(..) | Reason::WebhookRefuses { .. })
            && !self.is_for_want_of_room()
    }

    pub(crate) fn container(&self) -> Option<&str> {
        match &self.reason {
            Reason::Invalid { container, .. } => container.as_deref(),
            Reason::Node(unmet) => unmet.need.container(),
            Reason::ImageUser { container, .. }
            | Reason::ImageGone { container, .. }
            | Reason::Crash { container, .. }
            | Reason::RootUser { container } => Some(container),
            _ => None,
        }
    }

    pub(super) fn place(&self) -> Place {
        match &self.reason {
            Reason::Missing(key, _) => match &*key.kind {
                "Namespace" => Place::Namespace,
                "ServiceAccount" => Place::ServiceAccount,
                "PersistentVolumeClaim" => Place::Scheduler,
                "ConfigMap" | "Secret" => Place::Kubelet,
                _ => Place::Classes,
            },
            Reason::Psp(_) | Reason::Scc(_) => Place::SecurityPolicy,
            Reason::ClassConflict(_) => Place::Classes,
            Reason::Policy(decision) if decision.policy.is(MUTATING) => Place::MutatingPolicy,
            Reason::WebhookDown(webhook, _) | Reason::WebhookRefuses { webhook, .. } if webhook.mutating => {
                Place::MutatingWebhook
            }
            Reason::Invalid { .. } | Reason::Address { .. } | Reason::LimitRange { is_by_default: true, .. } => {
                Place::Validity
            }
            Reason::LimitRange { .. } => Place::LimitRange,
            Reason::PodSecurity(..) => Place::PodSecurity,
            Reason::Policy(_) => Place::ValidatingPolicy,
            Reason::WebhookDown(..) | Reason::WebhookRefuses { .. } | Reason::Engine(_) => Place::ValidatingWebhook,
            Reason::Quota(..) => Place::Quota,
            Reason::Check(_, Stage::Admission) => Place::ValidatingPolicy,
            Reason::Check(_, Stage::Scheduling) => Place::Scheduler,
            Reason::Check(_, Stage::Kubelet) => Place::Kubelet,
            Reason::Check(..) => Place::Runtime,
            Reason::Volume { .. } | Reason::ImageUser { .. } | Reason::ImageGone { .. } | Reason::RootUser { .. } => {
                Place::Kubelet
            }
            Reason::Node(unmet) if unmet.stage == Stage::Kubelet => Place::Kubelet,
            Reason::Node(_) | Reason::Crash { .. } => Place::Runtime,
        }
    }
}
