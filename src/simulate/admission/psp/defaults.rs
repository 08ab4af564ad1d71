//! What a PodSecurityPolicy fills in where the pod is silent.
//!
//! Follows kubernetes/kubernetes `pkg/security/podsecuritypolicy/provider.go`, which 1.25 removed.

use crate::json::{Value, json};
use crate::model::k8s::pod::{self, CONTAINER_APPARMOR, Container, POD_SECCOMP};
use crate::simulate::admission::policy_defaults::{DefaultLocation, PolicyDefault, capabilities};

const DEFAULT_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/defaultProfileName";
const DEFAULT_APPARMOR: &str = "apparmor.security.beta.kubernetes.io/defaultProfileName";

/// Fills in the policy's defaults, and returns them.
pub(super) fn fill(policy: &Value, pod: &mut Value) -> Vec<PolicyDefault> {
    let mut filled = for_pod(policy, pod);
    filled.extend(pod::containers(pod).flat_map(|container| for_container(policy, container)));
    PolicyDefault::apply(&filled, pod);
    filled
}

/// The lowest id of the first range, under `MustRunAs`.
fn first_id(strategy: &Value) -> Option<Value> {
    (strategy["rule"] == "MustRunAs").then(|| strategy["ranges"][0]["min"].as_i64().unwrap_or(0).into())
}

fn for_pod(policy: &Value, pod: &Value) -> Vec<PolicyDefault> {
    let spec = &policy["spec"];
    let context = pod::context(pod);
    let selinux = spec["seLinux"]["seLinuxOptions"].present().filter(|_| spec["seLinux"]["rule"] == "MustRunAs");
    // A profile in the pod's field is copied to the annotation, which counts as changing the pod.
    let seccomp =
        pod::profile_name(&context["seccompProfile"]).map(Value::from).or(default_profile(policy, DEFAULT_SECCOMP));
    [
        (DefaultLocation::Context, "fsGroup", &context["fsGroup"], first_id(&spec["fsGroup"])),
        (
            DefaultLocation::Context,
            "supplementalGroups",
            &context["supplementalGroups"][0],
            first_id(&spec["supplementalGroups"]).map(|id| json!([id])),
        ),
        (DefaultLocation::Context, "seLinuxOptions", &context["seLinuxOptions"], selinux.cloned()),
        (DefaultLocation::Annotations, POD_SECCOMP, &pod::annotations(pod)[POD_SECCOMP], seccomp),
        (
            DefaultLocation::Spec,
            "runtimeClassName",
            &pod["spec"]["runtimeClassName"],
            spec["runtimeClass"]["defaultRuntimeClassName"].present().cloned(),
        ),
    ]
    .into_iter()
    .filter(|(_, _, current, _)| current.is_null() || *current == "")
    .filter_map(|(scope, field, _, value)| Some(PolicyDefault { scope, field: field.into(), value: value? }))
    .collect()
}

fn default_profile(policy: &Value, annotation: &str) -> Option<Value> {
    Some(pod::annotations(policy)[annotation].text()).filter(|name| !name.is_empty()).map(Value::from)
}

fn for_container(policy: &Value, container: Container<'_>) -> Vec<PolicyDefault> {
    let spec = &policy["spec"];
    let leaves_user_to_image =
        spec["runAsUser"]["rule"] == "MustRunAsNonRoot" && container.effective("runAsUser").is_null();
    let forbids_escalation = Some(&spec["allowPrivilegeEscalation"]).filter(|allowed| **allowed == false);
    let context = [
        ("runAsUser", first_id(&spec["runAsUser"])),
        ("runAsGroup", first_id(&spec["runAsGroup"])),
        ("runAsNonRoot", leaves_user_to_image.then(|| true.into())),
        ("readOnlyRootFilesystem", spec["readOnlyRootFilesystem"].is_true().then(|| true.into())),
        ("allowPrivilegeEscalation", spec["defaultAllowPrivilegeEscalation"].present().or(forbids_escalation).cloned()),
    ]
    .into_iter()
    .filter(|(field, _)| container.effective(field).is_null())
    .chain([("capabilities", capabilities(spec, container.own("capabilities")))])
    .filter_map(|(field, value)| {
        Some(PolicyDefault {
            scope: DefaultLocation::Container(container.name().into()),
            field: field.into(),
            value: value?,
        })
    });
    let apparmor = default_profile(policy, DEFAULT_APPARMOR)
        .filter(|_| container.annotation(CONTAINER_APPARMOR).is_none_or(str::is_empty))
        .map(|value| PolicyDefault {
            scope: DefaultLocation::Annotations,
            field: format!("{CONTAINER_APPARMOR}{}", container.name()),
            value,
        });
    context.chain(apparmor).collect()
}
