//! The pod that Pod Security checks, and the wording that its rules share.
//!
//! Follows kubernetes/kubernetes `staging/src/k8s.io/pod-security-admission/policy/helpers.go`.

use std::collections::BTreeSet;

use crate::json::Value;
use crate::model::k8s::pod::{self, Container};
use crate::model::release::version::Version;
use crate::text::plural::plural;

/// A pod, with the versions that decide which rules it must meet.
pub(super) struct CheckedPod<'a> {
    pub(super) pod: &'a Value,
    /// The minor release whose rules apply.
    pub(super) policy: u16,
    pub(super) server: Version,
}

impl<'a> CheckedPod<'a> {
    /// From policy version 1.25, Windows pods are spared the rules on fields that Windows lacks.
    pub(super) fn is_spared_as_windows(&self) -> bool {
        self.policy >= 25 && self.pod["spec"]["os"]["name"] == "windows"
    }

    /// From policy version 1.35, root inside a user namespace is not root.
    pub(super) fn is_spared_by_user_namespace(&self) -> bool {
        self.policy >= 35 && self.pod["spec"]["hostUsers"] == false
    }

    /// The containers that meet `test`.
    pub(super) fn containers(&self, test: impl Fn(Container<'a>) -> bool) -> ViolatingFields {
        self.offenders(|container| test(container).then(String::new))
    }

    /// The containers in which `values` finds something, with all that it finds.
    pub(super) fn offenders<I>(&self, values: impl Fn(Container<'a>) -> I) -> ViolatingFields
    where
        I: IntoIterator<Item: Into<String>>,
    {
        let mut offenders = ViolatingFields::default();
        for container in pod::containers(self.pod) {
            let found: Vec<String> = values(container).into_iter().map(Into::into).collect();
            if !found.is_empty() {
                offenders.containers.push(container.name().to_owned());
            }
            offenders.values.extend(found);
        }
        offenders
    }

    /// Like `offenders`, for a security context field that the pod can set as well as its containers.
    pub(super) fn setters<I>(&self, field: &str, values: impl Fn(&'a Value) -> I) -> ViolatingFields
    where
        I: IntoIterator<Item: Into<String>>,
    {
        let mut offenders = self.offenders(|container| values(container.own(field)));
        for value in values(&pod::context(self.pod)[field]) {
            offenders.pod = true;
            offenders.values.insert(value.into());
        }
        offenders
    }
}

/// Where a pod breaks a rule, in its own security context or its containers', and with which values.
#[derive(Default)]
pub(super) struct ViolatingFields {
    pub(super) pod: bool,
    pub(super) containers: Vec<String>,
    pub(super) values: BTreeSet<String>,
}

impl ViolatingFields {
    /// `None` if nothing breaks the rule.
    pub(super) fn any(self) -> Option<Self> {
        (self.pod || !self.containers.is_empty()).then_some(self)
    }

    /// Names what breaks the rule, such as `pod and containers "a", "b"`.
    pub(super) fn who(&self) -> String {
        let mut parts = Vec::new();
        if self.pod {
            parts.push("pod".to_owned());
        }
        if !self.containers.is_empty() {
            parts.push(named("container", &self.containers));
        }
        parts.join(" and ")
    }
}

pub(super) fn quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| format!("\"{name}\"")).collect::<Vec<_>>().join(", ")
}

/// A noun and the names that it covers, such as `volumes "a", "b"`.
pub(super) fn named<'a>(noun: &str, names: impl IntoIterator<Item = &'a String> + Copy) -> String {
    format!("{} {}", plural(noun, names.into_iter().count()), quoted(names))
}

pub(super) fn uses(count: usize) -> &'static str {
    if count == 1 { "uses" } else { "use" }
}
