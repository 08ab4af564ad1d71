//! What a PodSecurityPolicy fills in where the pod is silent.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::model::json::Fields;
use crate::model::pod::{self, CONTAINER_APPARMOR, Container, POD_SECCOMP};

const DEFAULT_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/defaultProfileName";
const DEFAULT_APPARMOR: &str = "apparmor.security.beta.kubernetes.io/defaultProfileName";

/// One field that a policy sets.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Filled {
    pub(crate) scope: Scope,
    pub(crate) field: String,
    pub(crate) value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scope {
    Spec,
    Annotations,
    /// The pod's security context.
    Context,
    /// The security context of the container with this name.
    Container(String),
}

impl Filled {
    /// The fields in a short list for people, or `None` if there are none.
    pub(crate) fn describe<'a>(filled: impl IntoIterator<Item = &'a Self>) -> Option<String> {
        let mut parts: Vec<String> = Vec::new();
        for Self { field, value, .. } in filled {
            let part = match field.as_str() {
                POD_SECCOMP => format!("seccomp profile {}", value.text()),
                _ if field.starts_with(CONTAINER_APPARMOR) => format!("AppArmor profile {}", value.text()),
                _ => format!("{field}: {}", value.to_string().replace('"', "").replace(':', ": ").replace(',', ", ")),
            };
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// The mapping in `pod` that holds this field.
    fn holder<'a>(&self, pod: &'a mut Value) -> Option<&'a mut Value> {
        Some(match &self.scope {
            Scope::Spec => pod.slot(&["spec"]),
            Scope::Annotations => pod.slot(&["metadata", "annotations"]),
            Scope::Context => pod.slot(&["spec", "securityContext"]),
            Scope::Container(name) => {
                pod::containers_mut(pod).find(|it| it["name"] == **name)?.slot(&["securityContext"])
            }
        })
    }
}

/// Fills in the policy's defaults, and returns them.
pub(super) fn fill(policy: &Value, pod: &mut Value) -> Vec<Filled> {
    let mut filled = for_pod(policy, pod);
    filled.extend(pod::containers(pod).flat_map(|container| for_container(policy, container)));
    for field in &filled {
        if let Some(holder) = field.holder(pod) {
            *holder.slot(&[&field.field]) = field.value.clone();
        }
    }
    filled
}

/// Takes out of an admitted pod each field that equals the policy's default. `None` if none does.
pub(super) fn undo(policy: &Value, admitted: &Value) -> Option<Value> {
    let blank = |list| admitted["spec"][list].items().iter().map(|it| json!({"name": it["name"]})).collect::<Value>();
    let mut bare = json!({"spec": {"initContainers": blank("initContainers"), "containers": blank("containers")}});
    let mut pod = admitted.clone();
    let mut undone = false;
    for default in fill(policy, &mut bare) {
        let holder = default.holder(&mut pod).filter(|holder| holder[&default.field] == default.value);
        if holder.and_then(|holder| holder.remove(&[&default.field])).is_some() {
            undone = true;
            if default.field == POD_SECCOMP {
                pod.remove(&["spec", "securityContext", "seccompProfile"]);
            }
        }
    }
    undone.then_some(pod)
}

/// The lowest id of the first range, under `MustRunAs`.
fn first_id(strategy: &Value) -> Option<Value> {
    (strategy["rule"] == "MustRunAs").then(|| strategy["ranges"][0]["min"].as_i64().unwrap_or(0).into())
}

fn for_pod(policy: &Value, pod: &Value) -> Vec<Filled> {
    let (spec, context) = (&policy["spec"], pod::context(pod));
    let selinux = spec["seLinux"]["seLinuxOptions"].present().filter(|_| spec["seLinux"]["rule"] == "MustRunAs");
    // A profile in the pod's field is copied to the annotation, which counts as changing the pod.
    let seccomp =
        pod::profile_name(&context["seccompProfile"]).map(Value::from).or(default_profile(policy, DEFAULT_SECCOMP));
    [
        (Scope::Context, "fsGroup", &context["fsGroup"], first_id(&spec["fsGroup"])),
        (
            Scope::Context,
            "supplementalGroups",
            &context["supplementalGroups"][0],
            first_id(&spec["supplementalGroups"]).map(|id| json!([id])),
        ),
        (Scope::Context, "seLinuxOptions", &context["seLinuxOptions"], selinux.cloned()),
        (Scope::Annotations, POD_SECCOMP, &pod::annotations(pod)[POD_SECCOMP], seccomp),
        (
            Scope::Spec,
            "runtimeClassName",
            &pod["spec"]["runtimeClassName"],
            spec["runtimeClass"]["defaultRuntimeClassName"].present().cloned(),
        ),
    ]
    .into_iter()
    .filter(|(_, _, current, _)| current.is_null() || *current == "")
    .filter_map(|(scope, field, _, value)| Some(Filled { scope, field: field.into(), value: value? }))
    .collect()
}

fn default_profile(policy: &Value, annotation: &str) -> Option<Value> {
    Some(pod::annotations(policy)[annotation].text()).filter(|name| !name.is_empty()).map(Value::from)
}

fn for_container(policy: &Value, container: Container<'_>) -> Vec<Filled> {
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
        Some(Filled { scope: Scope::Container(container.name().into()), field: field.into(), value: value? })
    });
    let apparmor = default_profile(policy, DEFAULT_APPARMOR)
        .filter(|_| container.annotation(CONTAINER_APPARMOR).is_none_or(str::is_empty))
        .map(|value| Filled {
            scope: Scope::Annotations,
            field: format!("{CONTAINER_APPARMOR}{}", container.name()),
            value,
        });
    context.chain(apparmor).collect()
}

/// The container's capabilities with the policy's joined in, if that makes a difference.
fn capabilities(spec: &Value, own: &Value) -> Option<Value> {
    let (mut add, mut drop): (BTreeSet<&str>, BTreeSet<&str>) =
        (own["add"].texts().collect(), own["drop"].texts().collect());
    let before = add.len() + drop.len();
    add.extend(spec["defaultAddCapabilities"].texts().filter(|name| !drop.contains(name)));
    drop.extend(spec["requiredDropCapabilities"].texts());
    let grew = add.len() + drop.len() > before;
    let lists = [("add", add), ("drop", drop)].into_iter().filter(|(_, names)| !names.is_empty());
    grew.then(|| lists.map(|(list, names)| (list, Value::from_iter(names))).collect())
}
