//! What a PodSecurityPolicy or an SCC fills in where the pod is silent.
//!
//! Follows no upstream file of its own: see `psp/defaults.rs` and `scc/defaults.rs`.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use crate::json::{Value, json};
use crate::model::k8s::pod::{self, CONTAINER_APPARMOR, POD_SECCOMP};

/// One field that a policy sets.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PolicyDefault {
    pub(crate) scope: DefaultLocation,
    pub(crate) field: String,
    pub(crate) value: Value,
}

/// The part of a pod that holds a `PolicyDefault`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum DefaultLocation {
    Spec,
    Annotations,
    /// The pod's security context.
    Context,
    /// The security context of the container with this name.
    Container(String),
}

/// The first few lists of defaults that were seen. A policy fills in the same for many workloads, which share one.
#[derive(Default)]
pub(super) struct PolicyDefaultsCache([OnceLock<Arc<[PolicyDefault]>>; 32]);

impl PolicyDefaultsCache {
    pub(super) fn shared(&self, filled: &[PolicyDefault]) -> Arc<[PolicyDefault]> {
        let mut known = self.0.iter().map(|slot| slot.get_or_init(|| filled.into()));
        known.find(|it| ***it == *filled).map_or_else(|| filled.into(), Arc::clone)
    }
}

impl PolicyDefault {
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

    pub(super) fn apply(filled: &[Self], pod: &mut Value) {
        for field in filled {
            if let Some(holder) = field.holder(pod) {
                *holder.slot(&[&field.field]) = field.value.clone();
            }
        }
    }

    /// Takes out of an admitted pod each field that equals what `fill` gives a blank one. `None` if none does.
    pub(super) fn undo(admitted: &Value, fill: impl FnOnce(&mut Value) -> Vec<Self>) -> Option<Value> {
        let blank =
            |list| admitted["spec"][list].items().iter().map(|it| json!({"name": it["name"]})).collect::<Value>();
        let mut bare = json!({"spec": {"initContainers": blank("initContainers"), "containers": blank("containers")}});
        let mut pod = admitted.clone();
        let mut undone = false;
        for default in fill(&mut bare) {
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

    /// The mapping in `pod` that holds this field.
    fn holder<'a>(&self, pod: &'a mut Value) -> Option<&'a mut Value> {
        Some(match &self.scope {
            DefaultLocation::Spec => pod.slot(&["spec"]),
            DefaultLocation::Annotations => pod.slot(&["metadata", "annotations"]),
            DefaultLocation::Context => pod.slot(&["spec", "securityContext"]),
            DefaultLocation::Container(name) => {
                pod::containers_mut(pod).find(|it| it["name"] == **name)?.slot(&["securityContext"])
            }
        })
    }
}

/// The container's capabilities with the policy's joined in, if that makes a difference.
pub(super) fn capabilities(spec: &Value, own: &Value) -> Option<Value> {
    let (mut add, mut drop): (BTreeSet<&str>, BTreeSet<&str>) =
        (own["add"].texts().collect(), own["drop"].texts().collect());
    let before = add.len() + drop.len();
    add.extend(spec["defaultAddCapabilities"].texts().filter(|name| !drop.contains(name)));
    drop.extend(spec["requiredDropCapabilities"].texts());
    let grew = add.len() + drop.len() > before;
    let lists = [("add", add), ("drop", drop)].into_iter().filter(|(_, names)| !names.is_empty());
    grew.then(|| lists.map(|(list, names)| (list, Value::from_iter(names))).collect())
}
