//! The seccomp and AppArmor profiles that a PodSecurityPolicy allows, which it lists in annotations.
//!
//! Follows `seccomp/strategy.go` and `apparmor/strategy.go` in kubernetes/kubernetes `pkg/security/podsecuritypolicy/`,
//! which 1.25 removed.

use crate::json::Value;
use crate::model::k8s::pod::{self, CONTAINER_APPARMOR, CONTAINER_SECCOMP, Container, POD_SECCOMP};
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;
use crate::simulate::admission::field_errors::FieldErrors;

const ALLOWED_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/allowedProfileNames";
const ALLOWED_APPARMOR: &str = "apparmor.security.beta.kubernetes.io/allowedProfileNames";

pub(super) fn pod_seccomp(policy: &Value, pod: &Value, version: Version, found: &mut FieldErrors) {
    if let Some(objection) = seccomp(policy, pod::annotations(pod)[POD_SECCOMP].text(), version) {
        found.forbidden(format!("pod.metadata.annotations[{POD_SECCOMP}]"), objection);
    }
}

pub(super) fn container_seccomp(policy: &Value, container: Container<'_>, version: Version, found: &mut FieldErrors) {
    if let Some(objection) = seccomp(policy, &container.seccomp().unwrap_or_default(), version) {
        found.forbidden(format!("pod.metadata.annotations[{CONTAINER_SECCOMP}{}]", container.name()), objection);
    }
}

/// A policy that lists profiles refuses a pod with none, unless it also sets a default.
fn seccomp(policy: &Value, profile: &str, version: Version) -> Option<String> {
    let Some(allowed) = pod::annotations(policy)[ALLOWED_SECCOMP].as_str() else {
        return (!profile.is_empty()).then(|| "seccomp may not be set".into());
    };
    let is_default = |name: &str| matches!(name, "runtime/default" | "docker/default");
    let same_default =
        |name: &str| version.has(Behaviour::PspEquatesSeccompDefaults) && is_default(name) && is_default(profile);
    let is_allowed = allowed.split(',').any(|name| name == "*" || name == profile || same_default(name));
    (!is_allowed).then(|| format!("{profile} is not an allowed seccomp profile. Valid values are {allowed}"))
}

/// Unlike seccomp's, this list has no wildcard, and a policy without one allows anything.
pub(super) fn apparmor(policy: &Value, container: Container<'_>, found: &mut FieldErrors) {
    let Some(allowed) = pod::annotations(policy)[ALLOWED_APPARMOR].as_str() else { return };
    let objection = match container.annotation(CONTAINER_APPARMOR).unwrap_or_default() {
        "" => "AppArmor profile must be set".into(),
        profile if allowed.split(',').any(|name| name == profile) => return,
        profile => format!("{profile} is not an allowed profile. Allowed values: {allowed:?}"),
    };
    found.forbidden(format!("pod.metadata.annotations[{CONTAINER_APPARMOR}{}]", container.name()), objection);
}
