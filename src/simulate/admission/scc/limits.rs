//! What an SCC forbids, judged after its defaults are filled in.
//!
//! Follows openshift/apiserver-library-go `pkg/securitycontextconstraints/sccmatching/provider.go`.

use super::constraint::allows_volume;
use crate::json::Value;
use crate::model::k8s::pod::{self, CONTAINER_SECCOMP, Container, POD_SECCOMP};
use crate::model::release::openshift::OpenshiftBehaviour;
use crate::model::release::version::Version;
use crate::simulate::admission::field_errors::FieldErrors;
use crate::simulate::admission::psp::volumes::{is_token, policy_name};

/// Gathers one SCC's objections to one pod.
struct SccValidator<'a> {
    constraint: &'a Value,
    pod: &'a Value,
    found: FieldErrors,
}

/// An SCC's objections to a pod. Empty if it accepts the pod.
pub(super) fn objections(name: &str, constraint: &Value, pod: &Value, version: Version) -> FieldErrors {
    let provider = format!("provider {name}: ");
    let mut validator = SccValidator { constraint, pod, found: FieldErrors::default() };
    validator.whole_pod(&format!("{provider}.spec.securityContext"), version);
    for container in pod::containers(pod) {
        let place = format!("{}[{}]", container.list, container.index);
        if version.openshift_has(OpenshiftBehaviour::NamesObjectingConstraint) {
            validator.container(&format!("{provider}.{place}"), container)
        } else {
            validator.container(&format!("spec.{place}.securityContext"), container)
        }
    }
    validator.found
}

impl SccValidator<'_> {
    fn whole_pod(&mut self, place: &str, version: Version) {
        let context = pod::context(self.pod);
        for field in ["fsGroup", "supplementalGroups"] {
            self.groups(place, field, &context[field]);
        }
        let profile = pod::annotations(self.pod)[POD_SECCOMP].as_str().map(String::from);
        self.seccomp(POD_SECCOMP, profile.or_else(|| pod::profile_name(&context["seccompProfile"])));
        self.selinux(place, &context["seLinuxOptions"]);
        for namespace in ["Network", "PID", "IPC"] {
            self.host_namespace(place, namespace);
        }
        let host_users = &self.pod["spec"]["hostUsers"];
        if self.constraint["userNamespaceLevel"] == "RequirePodLevel" && *host_users != false {
            self.found.invalid(format!("{place}.hostUsers"), host_users, "Host Users must be set to false");
        }
        self.found.sysctls(self.constraint, &context["sysctls"], |name| version.openshift_trusts_sysctl(name));
        self.volumes(place);
    }

    fn container(&mut self, place: &str, container: Container<'_>) {
        self.user(place, container);
        self.selinux(place, container.effective("seLinuxOptions"));
        self.seccomp(&format!("{CONTAINER_SECCOMP}{}", container.name()), container.seccomp());
        if container.own("privileged").is_true() && !self.constraint["allowPrivilegedContainer"].is_true() {
            self.found.invalid(format!("{place}.privileged"), true, "Privileged containers are not allowed");
        }
        self.found.capabilities(place, self.constraint, container);
        self.host_namespace(place, "Network");
        // Each container is told of every container's ports.
        for holder in pod::containers(self.pod).filter(|_| !self.constraint["allowHostPorts"].is_true()) {
            let ports = holder.json["ports"].items().iter().filter_map(|port| port["hostPort"].as_i64());
            for port in ports.filter(|port| *port > 0) {
                let field = format!("{place}.{}[{}].hostPort", holder.list, holder.index);
                self.found.invalid(field, port, "Host ports are not allowed to be used");
            }
        }
        for namespace in ["PID", "IPC"] {
            self.host_namespace(place, namespace);
        }
        self.found.hardening(place, self.constraint, container);
    }

    fn host_namespace(&mut self, place: &str, namespace: &str) {
        if self.pod["spec"][format!("host{namespace}")].is_true()
            && !self.constraint[format!("allowHost{namespace}")].is_true()
        {
            let detail = format!("Host {} is not allowed to be used", namespace.replace("Network", "network"));
            self.found.invalid(format!("{place}.host{namespace}"), true, detail);
        }
    }

    fn user(&mut self, place: &str, container: Container<'_>) {
        let strategy = &self.constraint["runAsUser"];
        let [only, least, most] =
            ["uid", "uidRangeMin", "uidRangeMax"].map(|field| strategy[field].as_i64().unwrap_or(0));
        let (id, detail) = match (strategy["type"].text(), container.effective("runAsUser").as_i64()) {
            ("MustRunAsNonRoot", _) if container.effective("runAsNonRoot") == false => {
                return self.found.invalid(format!("{place}.runAsNonRoot"), false, "must be true");
            }
            ("MustRunAsNonRoot", Some(0)) => (0, "running with the root UID is forbidden".into()),
            ("MustRunAs", Some(id)) if id != only => (id, format!("must be: {only}")),
            ("MustRunAsRange", Some(id)) if id < least || id > most => {
                (id, format!("must be in the ranges: [{least}, {most}]"))
            }
            _ => return,
        };
        self.found.invalid(format!("{place}.runAsUser"), id, detail);
    }

    /// Objects to groups outside a strategy's ranges. `value` is one group, a list of them, or nothing.
    fn groups(&mut self, place: &str, field: &str, value: &Value) {
        let strategy = &self.constraint[field];
        let ids: Vec<i64> = value.items().iter().chain([value]).filter_map(Value::as_i64).collect();
        let holds = |range: &Value, id: i64| {
            (range["min"].as_i64().unwrap_or(0)..=range["max"].as_i64().unwrap_or(0)).contains(&id)
        };
        let is_refused =
            |id: &&i64| strategy["type"] == "MustRunAs" && !strategy["ranges"].items().iter().any(|it| holds(it, **id));
        let all = Vec::from_iter(ids.iter().map(i64::to_string)).join(", ");
        for id in ids.iter().filter(is_refused) {
            self.found.invalid(
                format!("{place}.{field}"),
                format!("[]int64{{{all}}}"),
                format!("{id} is not an allowed group"),
            );
        }
    }

    fn selinux(&mut self, place: &str, options: &Value) {
        let strategy = &self.constraint["seLinuxContext"];
        if strategy["type"] == "MustRunAs" {
            self.found.selinux(place, &strategy["seLinuxOptions"], options);
        }
    }

    fn seccomp(&mut self, annotation: &str, profile: Option<String>) {
        let allowed: Vec<&str> = self.constraint["seccompProfiles"].texts().collect();
        let canonical = |name: &str| name.replace("docker/default", "runtime/default");
        let detail = match profile.filter(|name| !name.is_empty()) {
            None => return,
            Some(_) if allowed.is_empty() => "seccomp may not be set".into(),
            Some(name) if allowed.iter().any(|it| *it == "*" || canonical(it) == canonical(&name)) => return,
            Some(name) => format!("{name} is not an allowed seccomp profile. Valid values are [{}]", allowed.join(" ")),
        };
        self.found.forbidden(format!("pod.metadata.annotations[{annotation}]"), detail);
    }

    fn volumes(&mut self, place: &str) {
        let drivers = self.constraint["allowedFlexVolumes"].items();
        for (index, volume) in pod::volumes(self.pod).iter().enumerate() {
            let kind = policy_name(pod::volume_type(volume));
            let driver = &volume["flexVolume"]["driver"];
            let is_a_token = is_token(&volume["projected"]) && allows_volume(self.constraint, "secret");
            if !allows_volume(self.constraint, kind) && !is_a_token {
                self.found.invalid(
                    format!("spec.volumes[{index}]"),
                    format!("{kind:?}"),
                    format!("{kind} volumes are not allowed to be used"),
                );
            } else if kind == "flexVolume" && !drivers.is_empty() && drivers.iter().all(|it| it["driver"] != *driver) {
                self.found.invalid(
                    format!("{place}.volumes[{index}].driver"),
                    driver,
                    "Flexvolume driver is not allowed to be used",
                );
            }
        }
    }
}
