//! What an SCC fills in where the pod is silent.
//!
//! Follows openshift/apiserver-library-go `pkg/securitycontextconstraints/sccmatching/provider.go`.

use crate::json::{Value, json};
use crate::model::k8s::pod::{self, Container, POD_SECCOMP};
use crate::model::release::openshift::OpenshiftBehaviour;
use crate::model::release::version::Version;
use crate::simulate::admission::policy_defaults::{DefaultLocation, PolicyDefault, capabilities};

/// Fills in the constraint's defaults, and returns them.
pub(super) fn fill(constraint: &Value, pod: &mut Value, version: Version) -> Vec<PolicyDefault> {
    let mut filled = for_pod(constraint, pod);
    filled.extend(pod::containers(pod).flat_map(|container| for_container(constraint, container, version)));
    PolicyDefault::apply(&filled, pod);
    filled
}

fn for_pod(constraint: &Value, pod: &Value) -> Vec<PolicyDefault> {
    let forced = |field: &str| Some(&constraint[field]).filter(|strategy| strategy["type"] == "MustRunAs");
    let first_id = |field: &str| Some(forced(field)?["ranges"][0]["min"].as_i64().unwrap_or(0));
    let has_profile = pod::annotations(pod)[POD_SECCOMP].is_string() || pod::context(pod)["seccompProfile"].is_object();
    let profile = constraint["seccompProfiles"].texts().find(|name| *name != "*").filter(|_| !has_profile);
    let context = [
        ("fsGroup", first_id("fsGroup").map(Value::from)),
        ("supplementalGroups", first_id("supplementalGroups").map(|id| json!([id]))),
        ("seLinuxOptions", forced("seLinuxContext").map(|strategy| strategy["seLinuxOptions"].clone())),
        ("seccompProfile", profile.and_then(pod::profile_field)),
    ];
    let missing = context.into_iter().filter(|(field, _)| pod::context(pod)[field].is_null());
    missing
        .filter_map(|(field, value)| {
            Some(PolicyDefault { scope: DefaultLocation::Context, field: field.into(), value: value? })
        })
        .collect()
}

fn for_container(constraint: &Value, container: Container<'_>, version: Version) -> Vec<PolicyDefault> {
    let strategy = &constraint["runAsUser"];
    let assigned = match strategy["type"].text() {
        "MustRunAs" => strategy["uid"].as_i64(),
        "MustRunAsRange" => strategy["uidRangeMin"].as_i64(),
        _ => None,
    };
    let is_non_root = match container.effective("runAsUser").as_i64().or(assigned) {
        Some(id) => id > 0 && version.openshift_has(OpenshiftBehaviour::MarksNonRootUsers),
        None => strategy["type"] == "MustRunAsNonRoot",
    };
    let must_escalate =
        container.own("privileged").is_true() || container.own("capabilities")["add"].lists("CAP_SYS_ADMIN");
    let usual_escalation = constraint["defaultAllowPrivilegeEscalation"].as_bool().filter(|_| !must_escalate);
    let escalation = usual_escalation.or(constraint["allowPrivilegeEscalation"].as_bool().filter(|allowed| !allowed));
    let scope = DefaultLocation::Container(container.name().into());
    [
        ("runAsUser", assigned.map(Value::from)),
        ("runAsNonRoot", is_non_root.then_some(true.into())),
        ("readOnlyRootFilesystem", constraint["readOnlyRootFilesystem"].is_true().then_some(true.into())),
        ("allowPrivilegeEscalation", escalation.map(Value::from)),
    ]
    .into_iter()
    .filter(|(field, _)| container.effective(field).is_null())
    .chain([("capabilities", capabilities(constraint, container.own("capabilities")))])
    .filter_map(|(field, value)| value.map(|value| PolicyDefault { scope: scope.clone(), field: field.into(), value }))
    .collect()
}
