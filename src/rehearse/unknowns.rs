//! Which missing facts the change makes matter.
//!
//! A pod that reaches a stage unchanged, under unchanged rules, is no worse off than today. A gate
//! that called it unknown would never pass.

use crate::model::cluster::image::ContentsUnread;
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::release::distro::Distro;
use crate::model::result::finding::{Cause, Code, Finding, Role, Stage};
use crate::simulate::fate::{Fate, MissingFact};

/// The missing facts that decide whether the pod starts.
pub(super) fn about_starting(before: Option<&Fate>, after: &Fate, replaces_pods: bool) -> Vec<MissingFact> {
    if after.is_refused() {
        return Vec::new();
    }
    let is_as_before = |before: &Fate| {
        before.paths.len() == after.paths.len()
            && before.paths.iter().zip(&after.paths).all(|(old, new)| old.same_end(new))
    };
    // Where the order is arbitrary, each new pod may get another policy.
    let is_raised = |fork: &&MissingFact| {
        !before.is_some_and(is_as_before) || (replaces_pods && **fork == MissingFact::PolicyOrder)
    };
    let is_new = |missing_fact: &&MissingFact| {
        let is_new_to = |before: &Fate| !before.paths.iter().any(|path| path.missing_facts.contains(missing_fact));
        match missing_fact {
            MissingFact::Policies | MissingFact::Engine { is_new: true, .. } => true,
            // Like a webhook, a policy that stays as it is counts only once it comes to match.
            MissingFact::Engine { .. } => before.is_some_and(|before| !before.is_refused() && is_new_to(before)),
            _ => before.is_none_or(|before| before.is_refused() || is_new_to(before)),
        }
    };
    match after.undecided().filter(is_raised) {
        Some(fork) => vec![fork.clone()],
        None => after.path().missing_facts.iter().filter(is_new).cloned().collect(),
    }
}

pub(super) fn finding(missing_fact: &MissingFact, object: &ObjectKey, world: &World) -> Finding {
    let unknown =
        |code, fact: &str, message: &str| Finding::unknown(code, Stage::Admission, object, fact.into(), message.into());
    match missing_fact {
        MissingFact::Image(image) => {
            let message = format!("it depends on the user of image {image}, which is not known");
            let caused_by = world
                .images
                .problem(image)
                .map(|problem| Cause::new(Role::Today, problem.to_string()))
                .into_iter()
                .collect();
            Finding {
                caused_by,
                ..Finding::unknown(Code::ImageUnknown, Stage::Kubelet, object, format!("image:{image}"), message)
            }
            .fixed_by("give access to the image's registry or an OCI layout of it, or set runAsUser in the template")
        }
        MissingFact::Files(image) => {
            let message = format!("whether it can start with its new privileges depends on the files of image {image}");
            let cause = match world.images.contents(image) {
                Some(Err(ContentsUnread::Failed(cause))) => Some(Cause::new(Role::Today, cause)),
                _ => None,
            };
            Finding {
                caused_by: cause.into_iter().collect(),
                ..Finding::unknown(Code::ImageUnknown, Stage::Runtime, object, format!("image:{image}"), message)
            }
            .fixed_by("give access to the image's registry, or an OCI layout of it")
        }
        MissingFact::PolicyOrder => unknown(
            Code::PspUndecided,
            "psp-order",
            "several PodSecurityPolicies accept it with different results, and before 1.9 their order is arbitrary",
        )
        .fixed_by("let its service account use only one policy that accepts it"),
        MissingFact::Creator if world.distro == Distro::Openshift => unknown(
            Code::SccUndecided,
            "creator",
            "it depends on which SCCs its creator may use, and the input does not say who that is",
        )
        .fixed_by("grant its service account an SCC that accepts it, and name that in openshift.io/required-scc"),
        MissingFact::Constraint { name, .. } => unknown(
            Code::SccUndecided,
            &format!("scc:{name}"),
            &format!("its pods run under SCC {name:?}, which the input lacks"),
        )
        .fixed_by("add the output of `oc get scc,clusterroles,clusterrolebindings,roles,rolebindings -A -o json` to the input"),
        MissingFact::Creator => unknown(
            Code::PspUndecided,
            "creator",
            "it depends on which PodSecurityPolicies its creator may use, and the input does not say who that is",
        )
        .fixed_by("grant its service account a policy that accepts the pod unchanged"),
        MissingFact::Policies => unknown(
            Code::PspUndecided,
            "policies",
            "PodSecurityPolicy admission is on, but the input lacks the policies or the RBAC that grants them",
        )
        .fixed_by("add podsecuritypolicies, roles, clusterroles and their bindings to the input, or pass --psp off"),
        MissingFact::Template => unknown(
            Code::TemplateUnknown,
            "template",
            "it depends on which of its pod's settings a PodSecurityPolicy filled in, and the input lacks the template",
        )
        .fixed_by(
            "add the object that holds its pod template to the input, or check its settings where you define them",
        ),
        MissingFact::Namespace { .. } => unknown(
            Code::NamespaceUnknown,
            "list:namespaces",
            "it depends on its namespace's Pod Security level, and the input lacks the namespaces",
        )
        .fixed_by("add the output of `kubectl get namespaces -o json` to the input"),
        MissingFact::Injection(author) => unknown(
            Code::WebhookUndecided,
            &format!("injection:{author}"),
            &format!("it depends on whether it is {author}, which is no longer called, that changed its pods"),
        )
        .fixed_by("add to the template what that webhook injects, or keep the webhook"),
        MissingFact::Policy { policy, why, .. } => undecided_policy(object, policy, why),
        MissingFact::Engine { engine, why: None, .. } => unknown(
            Code::PolicyEngineUndecided,
            &format!("program:{}", engine.program()),
            &format!("the change brings it under a new or edited {engine} policy, and only {} can judge that", engine.program()),
        )
        .fixed_by(format!("install {} on the PATH, and run again", engine.program())),
        MissingFact::Engine { policy, why: Some(why), .. } => unknown(
            Code::PolicyEngineUndecided,
            &format!("policy:{policy}"),
            &format!("{policy} may match it, and cannot be judged here: {why}"),
        )
        .fixed_by("try the policy on a test cluster, or have it only audit at first where it can"),
        MissingFact::Webhook(name) => unknown(
            Code::WebhookUndecided,
            &format!("webhook:{name}"),
            &format!("it depends on webhook {name:?}, which fails closed and may lose its backend"),
        )
        .fixed_by(
            "resolve the backend's own finding first, and add the webhook's Service to the input if it is missing",
        ),
    }
}

pub(super) fn undecided_policy(object: &ObjectKey, policy: &ObjectKey, why: &str) -> Finding {
    let message = format!("it depends on {policy}, which cannot be evaluated: {why}");
    Finding::unknown(Code::AdmissionPolicyUndecided, Stage::Admission, object, format!("policy:{policy}"), message)
        .fixed_by("add what it reads to the input, or try it with `kubectl create --dry-run=server`")
}
