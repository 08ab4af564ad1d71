//! Permissions, annotations, token Secrets and image names that a release no longer honours.

use crate::json::Value;
use crate::model::cluster::workload::Workload;
use crate::model::k8s::object::Object;
use crate::model::k8s::pod;
use crate::model::release::kubernetes::Behaviour;
use crate::model::result::finding::{Code, Finding, Likelihood, Outcome, Role, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::on_workload;

const FROZEN_REGISTRY: &str = "k8s.gcr.io/";

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let objects = &context.after.objects;
    let workloads = context.workloads.iter();
    if context.brings(Behaviour::ClaimStatusNeedsMore) {
        let roles = ["Role", "ClusterRole"].into_iter().flat_map(|kind| objects.for_hints("", kind));
        out.findings.extend(roles.filter_map(|it| claim_writer(it)));
    }
    if context.brings(Behaviour::CriticalPodAnnotationIgnored) {
        out.findings.extend(workloads.clone().filter_map(critical_pod));
    }
    if context.brings(Behaviour::NoTokenSecrets) {
        out.findings.extend(workloads.clone().filter_map(mounted_token));
    }
    if context.brings(Behaviour::UnusedTokensExpire) {
        out.findings.extend(objects.for_hints("", "ServiceAccount").filter_map(|it| old_token(it)));
    }
    if context.is_last_step() && context.after.version.has(Behaviour::NewRegistry) {
        out.findings.extend(workloads.filter_map(frozen_image));
    }
}

/// A role that may write ResourceClaims' status, and lacks the newer subresources. The grant does not show that anyone
/// writes, or which part. The server updates its own roles.
fn claim_writer(role: &Object) -> Option<Finding> {
    let is_ready = ["resourceclaims/driver", "resourceclaims/binding", "kubernetes.io/bootstrapping"];
    if !role.mentions("resourceclaims/status") || is_ready.iter().any(|it| role.mentions(it)) {
        return None;
    }
    let value = role.value();
    let writes = |rule: &&Value| ["update", "patch", "*"].iter().any(|verb| rule["verbs"].lists(verb));
    value["rules"].items().iter().filter(writes).find(|rule| rule["resources"].lists("resourceclaims/status"))?;
    let message =
        "resourceclaims/status alone no longer allows writing a ResourceClaim's devices or its allocation".into();
    let finding = Finding::new(Code::ClaimStatusForbidden, Outcome::AtRisk, Stage::Api, role.key.clone(), message);
    Some(finding.fixed_by("allow a driver resourceclaims/driver, and an allocator resourceclaims/binding"))
}

fn critical_pod(workload: &Workload) -> Option<Finding> {
    if !workload.mentions(pod::CRITICAL) {
        return None;
    }
    let pod = workload.template();
    if !pod::annotations(&pod)[pod::CRITICAL].is_string() || !pod["spec"]["priorityClassName"].text().is_empty() {
        return None;
    }
    let message = format!("{}: non-functional in v1.16+; use the \"priorityClassName\" field instead", pod::CRITICAL);
    Some(
        on_workload(workload, Code::CriticalPodAnnotation, Outcome::Changes, Stage::Kubelet, message)
            .so("its pods may be evicted or preempted like any other")
            .fixed_by("set priorityClassName: system-cluster-critical, or system-node-critical"),
    )
}

/// The controller named each after its account, with five random characters.
fn is_generated_token(name: &str) -> bool {
    name.rsplit_once("-token-")
        .is_some_and(|(_, end)| end.len() == 5 && end.chars().all(|it| "bcdfghjklmnpqrstvwxz2456789".contains(it)))
}

fn mounted_token(workload: &Workload) -> Option<Finding> {
    if !workload.mentions("-token-") {
        return None;
    }
    let pod = workload.template();
    let variables =
        pod::containers(&pod).flat_map(|it| it.json["env"].items()).map(|it| &it["valueFrom"]["secretKeyRef"]["name"]);
    let secret = pod::volumes(&pod)
        .iter()
        .map(|it| &it["secret"]["secretName"])
        .chain(variables)
        .map(Value::text)
        .find(|it| is_generated_token(it))?;
    let message = format!("it uses the token Secret {secret}, and none is created any more for a new service account");
    let finding =
        on_workload(workload, Code::TokenSecret, Outcome::AtRisk, Stage::Kubelet, message).at_risk(Likelihood::Remote);
    Some(
        finding
            .because(Role::Today, "that Secret stays for as long as its account does")
            .fixed_by("mount a projected serviceAccountToken volume"),
    )
}

fn old_token(account: &Object) -> Option<Finding> {
    account.value()["secrets"].items().iter().find(|it| is_generated_token(it["name"].text()))?;
    let message =
        "its generated token Secret is marked invalid after a year without use, and deleted after another".into();
    let finding = Finding::new(Code::TokenSecret, Outcome::Advice, Stage::Api, account.key.clone(), message);
    Some(
        finding.fixed_by(
            "where a token is kept for rare use, create a Secret for it yourself, or use `kubectl create token`",
        ),
    )
}

fn frozen_image(workload: &Workload) -> Option<Finding> {
    workload.images().find(|image| image.starts_with(FROZEN_REGISTRY))?;
    let message = "k8s.gcr.io is frozen, and only redirects to registry.k8s.io".into();
    let finding = on_workload(workload, Code::RegistryFrozen, Outcome::Advice, Stage::Kubelet, message);
    Some(finding.fixed_by("pull the image from registry.k8s.io, and let new nodes reach that host"))
}
