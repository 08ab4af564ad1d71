//! Which missing facts the change makes matter.
//!
//! A pod that reaches a stage unchanged, under unchanged rules, is no worse off than today. A gate
//! that called it unknown would never pass.

use crate::model::finding::{Code, Finding, Fix, Outcome, Stage};
use crate::model::object::Key;
use crate::simulate::fate::{Fate, Need};

/// The facts on which it hangs whether the pod starts.
pub(super) fn about_starting(before: Option<&Fate>, after: &Fate, replaces_pods: bool) -> Vec<Need> {
    if after.is_refused() {
        return Vec::new();
    }
    let is_as_before = |before: &Fate| {
        before.paths.len() == after.paths.len()
            && before.paths.iter().zip(&after.paths).all(|(old, new)| old.same_end(new))
    };
    // Where the order is arbitrary, each new pod is a new throw of the dice.
    let is_raised = |fork: &&Need| !before.is_some_and(is_as_before) || (replaces_pods && **fork == Need::PolicyOrder);
    let is_new = |need: &&Need| {
        **need == Need::Policies
            || before
                .is_none_or(|before| before.is_refused() || !before.paths.iter().any(|path| path.needs.contains(need)))
    };
    match after.undecided().filter(is_raised) {
        Some(fork) => vec![fork.clone()],
        None => after.path().needs.iter().filter(is_new).cloned().collect(),
    }
}

pub(super) fn finding(need: &Need, object: &Key) -> Finding {
    let (code, stage, message, fix) = match need {
        Need::Image(image) => (
            Code::ImageUnknown,
            Stage::Kubelet,
            format!("it depends on the user of image {image}, which the input does not give"),
            "add the image to an OCI layout in the input, or set runAsUser in the template",
        ),
        Need::PolicyOrder => (
            Code::PspUndecided,
            Stage::Admission,
            "several PodSecurityPolicies accept it with different results, and before 1.9 their order is arbitrary"
                .into(),
            "leave its service account one policy that accepts it",
        ),
        Need::Creator => (
            Code::PspUndecided,
            Stage::Admission,
            "it depends on which PodSecurityPolicies its creator may use, and the input does not say who that is"
                .into(),
            "grant its service account a policy that accepts the pod unchanged",
        ),
        Need::Policies => (
            Code::PspUndecided,
            Stage::Admission,
            "PodSecurityPolicy admission is on, but the input lacks the policies or the RBAC that grants them".into(),
            "add podsecuritypolicies, roles, clusterroles and their bindings to the input, or pass --psp off",
        ),
        Need::Template => (
            Code::TemplateUnknown,
            Stage::Admission,
            "it depends on which of its pod's settings a PodSecurityPolicy filled in, and the input lacks the template"
                .into(),
            "add the object that holds its pod template to the input, or check its settings where you define them",
        ),
        Need::Webhook(name) => (
            Code::WebhookUndecided,
            Stage::Admission,
            format!("it depends on webhook {name:?}, which fails closed and may lose its backend"),
            "settle the backend's own finding first; matchConditions are not evaluated",
        ),
    };
    let finding = Finding::new(code, Outcome::Unknown, stage, object.clone(), message.clone());
    Finding { fix: Some(Fix::new(fix)), ..finding.identified_by(None, &message) }
}
