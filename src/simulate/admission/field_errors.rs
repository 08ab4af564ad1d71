//! Collects a policy's objections, worded as the API server words field errors.
//!
//! SCCs and PodSecurityPolicies have one origin, so some rules and their words are the same in both.
//!
//! Follows kubernetes/kubernetes `staging/src/k8s.io/apimachinery/pkg/util/validation/field/errors.go`.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use crate::json::Value;
use crate::model::k8s::pod::Container;

/// A policy's objections to a pod, in the server's order.
#[derive(Default)]
pub(super) struct FieldErrors(Vec<FieldError>);

/// One objection. Its message starts with the path of the field.
struct FieldError {
    message: String,
    path_length: usize,
}

impl FieldErrors {
    pub(super) fn invalid(&mut self, field: impl Display, value: impl Display, detail: impl Display) {
        self.push(field, format_args!("Invalid value: {value}: {detail}"));
    }

    pub(super) fn forbidden(&mut self, field: impl Display, detail: impl Display) {
        self.push(field, format_args!("Forbidden: {detail}"));
    }

    fn push(&mut self, field: impl Display, complaint: impl Display) {
        let mut message = field.to_string();
        let path_length = message.len();
        let _ = write!(message, ": {complaint}");
        // With no detail, the server ends at the value.
        message.truncate(message.trim_end_matches(": ").len());
        self.0.push(FieldError { message, path_length });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The path of each field that is objected to.
    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|error| error.message.get(..error.path_length))
    }

    pub(super) fn into_messages(self) -> Vec<String> {
        self.0.into_iter().map(|error| error.message).collect()
    }

    pub(super) fn selinux(&mut self, context: &str, wanted: &Value, given: &Value) {
        /// A level is `sensitivity:categories`, and the categories may come in any order.
        fn level(text: &str) -> (&str, BTreeSet<&str>) {
            text.split_once(':')
                .map_or((text, BTreeSet::new()), |(sensitivity, rest)| (sensitivity, rest.split(',').collect()))
        }
        for part in ["level", "role", "type", "user"] {
            let wanted = wanted[part].text();
            let given = given[part].text();
            if wanted != given && (part != "level" || level(wanted) != level(given)) {
                self.invalid(
                    format!("{context}.seLinuxOptions.{part}"),
                    format!("{given:?}"),
                    format!("must be {wanted}"),
                );
            }
        }
    }

    pub(super) fn sysctls(&mut self, policy: &Value, sysctls: &Value, is_safe: impl Fn(&str) -> bool) {
        for (index, sysctl) in sysctls.items().iter().enumerate() {
            let name = sysctl["name"].text();
            let is_in = |list: &str| {
                policy[list]
                    .texts()
                    .any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start)))
            };
            let field = format!("pod.spec.securityContext.sysctls[{index}]");
            if is_in("forbiddenSysctls") {
                self.forbidden(field, format!("sysctl {name:?} is not allowed"));
            } else if !is_safe(name) && !is_in("allowedUnsafeSysctls") {
                self.forbidden(field, format!("unsafe sysctl {name:?} is not allowed"));
            }
        }
    }

    pub(super) fn capabilities(&mut self, context: &str, policy: &Value, container: Container<'_>) {
        let allowed = &policy["allowedCapabilities"];
        for name in container.own("capabilities")["add"].texts() {
            if !allowed.covers(name) && !policy["defaultAddCapabilities"].lists(name) {
                self.invalid(format!("{context}.capabilities.add"), format!("{name:?}"), "capability may not be added");
            }
        }
    }

    /// Objects to a writable root filesystem and to privilege escalation, where the policy forbids them.
    pub(super) fn hardening(&mut self, context: &str, policy: &Value, container: Container<'_>) {
        if policy["readOnlyRootFilesystem"].is_true() && container.own("readOnlyRootFilesystem") == false {
            self.invalid(
                format!("{context}.readOnlyRootFilesystem"),
                false,
                "ReadOnlyRootFilesystem must be set to true",
            );
        }
        if policy["allowPrivilegeEscalation"] == false && container.own("allowPrivilegeEscalation").is_true() {
            let detail = "Allowing privilege escalation for containers is not allowed";
            self.invalid(format!("{context}.allowPrivilegeEscalation"), true, detail);
        }
    }
}

/// Several errors as the server prints them: each once, and in brackets if there is more than one.
pub(super) fn aggregate(mut errors: Vec<String>) -> Option<String> {
    let mut seen = BTreeSet::new();
    errors.retain(|error| seen.insert(error.clone()));
    if errors.len() > 1 { Some(format!("[{}]", errors.join(", "))) } else { errors.pop() }
}
