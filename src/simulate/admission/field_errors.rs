//! Collects a policy's objections, worded as the API server words field errors.
//!
//! SCCs and PodSecurityPolicies have one origin, so some rules and their words are the same in both.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::json::Value;
use crate::model::k8s::pod::Container;

#[derive(Default)]
pub(super) struct FieldErrors(pub(super) Vec<String>);

impl FieldErrors {
    pub(super) fn invalid(&mut self, field: impl Display, value: impl Display, detail: impl Display) {
        self.0.push(format!("{field}: Invalid value: {value}: {detail}").trim_end_matches(": ").into());
    }

    pub(super) fn forbidden(&mut self, field: impl Display, detail: impl Display) {
        self.0.push(format!("{field}: Forbidden: {detail}"));
    }

    pub(super) fn selinux(&mut self, context: &str, wanted: &Value, given: &Value) {
        /// A level is `sensitivity:categories`, and the categories may come in any order.
        fn level(text: &str) -> (&str, BTreeSet<&str>) {
            text.split_once(':')
                .map_or((text, BTreeSet::new()), |(sensitivity, rest)| (sensitivity, rest.split(',').collect()))
        }
        for part in ["level", "role", "type", "user"] {
            let (wanted, given) = (wanted[part].text(), given[part].text());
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
