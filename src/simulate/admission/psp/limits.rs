//! What a PodSecurityPolicy forbids, judged after its defaults are filled in.
//!
//! Follows kubernetes/kubernetes `pkg/security/podsecuritypolicy/provider.go`, which 1.25 removed.

use super::{profiles, volumes};
use crate::json::Value;
use crate::model::k8s::pod::{self, Container};
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;
use crate::simulate::admission::field_errors::FieldErrors;

const POD_CONTEXT: &str = "spec.securityContext";

/// The policy's objections to a pod. Empty if it accepts the pod.
pub(super) fn objections(policy: &Value, pod: &Value, version: Version) -> Vec<String> {
    let spec = &policy["spec"];
    let context = pod::context(pod);
    let mut found = FieldErrors::default();
    for field in ["fsGroup", "supplementalGroups"] {
        groups(&spec[field], &format!("{POD_CONTEXT}.{field}"), &context[field], &mut found);
    }
    profiles::pod_seccomp(policy, pod, version, &mut found);
    selinux(&spec["seLinux"], POD_CONTEXT, &context["seLinuxOptions"], &mut found);
    for (field, namespace) in [("hostNetwork", "network"), ("hostPID", "PID"), ("hostIPC", "IPC")] {
        if pod["spec"][field].is_true() && !spec[field].is_true() {
            found.invalid(
                format!("{POD_CONTEXT}.{field}"),
                true,
                format!("Host {namespace} is not allowed to be used"),
            );
        }
    }
    found.sysctls(spec, &context["sysctls"], |name| is_safe_sysctl(name, version));
    volumes::check(spec, pod, version, &mut found);
    let classes = &spec["runtimeClass"]["allowedRuntimeClassNames"];
    if let Some(class) = pod["spec"]["runtimeClassName"].present()
        && spec["runtimeClass"].is_object()
        && !classes.lists("*")
        && !classes.lists(class.text())
    {
        found.invalid("spec.runtimeClassName", class, "");
    }
    for container in pod::containers(pod) {
        check_container(policy, container, version, &mut found);
    }
    found.into_messages()
}

fn check_container(policy: &Value, container: Container<'_>, version: Version, found: &mut FieldErrors) {
    let spec = &policy["spec"];
    let place = format!("spec.{}[{}]", container.list, container.index);
    let context = format!("{place}.securityContext");
    user(&spec["runAsUser"], &context, container, found);
    groups(&spec["runAsGroup"], &context, container.effective("runAsGroup"), found);
    selinux(&spec["seLinux"], &context, container.effective("seLinuxOptions"), found);
    profiles::apparmor(policy, container, found);
    profiles::container_seccomp(policy, container, version, found);
    if container.own("privileged").is_true() && !spec["privileged"].is_true() {
        found.invalid(format!("{context}.privileged"), true, "Privileged containers are not allowed");
    }
    let mount = container.own("procMount").as_str().unwrap_or("Default");
    let mounts = &spec["allowedProcMountTypes"];
    if !(mounts.lists(mount) || (mounts.items().is_empty() && mount == "Default")) {
        found.invalid(format!("{context}.procMount"), format!("{mount:?}"), "ProcMountType is not allowed");
    }
    found.capabilities(&context, spec, container);
    host_ports(&spec["hostPorts"], &place, container, found);
    found.hardening(&context, spec, container);
}

/// Ranges of users, groups or ports, each with both of its ends.
struct IdRanges(Vec<(i64, i64)>);

impl IdRanges {
    fn of(list: &Value) -> Self {
        let end = |range: &Value, which: &str| range[which].as_i64().unwrap_or(0);
        Self(list.items().iter().map(|range| (end(range, "min"), end(range, "max"))).collect())
    }

    fn exclude(&self, number: i64) -> bool {
        !self.0.iter().any(|&(min, max)| (min..=max).contains(&number))
    }

    fn joined(&self, separator: &str, each: impl Fn(i64, i64) -> String) -> String {
        self.0.iter().map(|&(min, max)| each(min, max)).collect::<Vec<_>>().join(separator)
    }

    fn demand(&self) -> String {
        format!("must be in the ranges: [{}]", self.joined(" ", |min, max| format!("{{{min} {max}}}")))
    }
}

fn user(strategy: &Value, context: &str, container: Container<'_>, found: &mut FieldErrors) {
    let ranges = IdRanges::of(&strategy["ranges"]);
    match (strategy["rule"].text(), container.effective("runAsUser").as_i64()) {
        ("MustRunAs", Some(id)) if ranges.exclude(id) => {
            found.invalid(format!("{context}.runAsUser"), id, ranges.demand())
        }
        ("MustRunAsNonRoot", _) if container.effective("runAsNonRoot") == false => {
            found.invalid(format!("{context}.runAsNonRoot"), false, "must be true");
        }
        ("MustRunAsNonRoot", Some(0)) => {
            found.invalid(format!("{context}.runAsUser"), 0, "running with the root UID is forbidden");
        }
        _ => {}
    }
}

/// Objects to groups outside a strategy's ranges. `value` is one group, a list of them, or nothing.
fn groups(strategy: &Value, field: &str, value: &Value, found: &mut FieldErrors) {
    if !matches!(strategy["rule"].text(), "MustRunAs" | "MayRunAs") {
        return;
    }
    let ranges = IdRanges::of(&strategy["ranges"]);
    let ids: Vec<i64> = value.items().iter().chain([value]).filter_map(Value::as_i64).collect();
    for id in ids.iter().filter(|id| ranges.exclude(**id)) {
        let all = ids.iter().map(i64::to_string).collect::<Vec<_>>().join(", ");
        found.invalid(field, format!("[]int64{{{all}}}"), format!("group {id} {}", ranges.demand()));
    }
}

fn host_ports(allowed: &Value, place: &str, container: Container<'_>, found: &mut FieldErrors) {
    let ranges = IdRanges::of(allowed);
    let ports = container.json["ports"].items().iter().filter_map(|port| port["hostPort"].as_i64());
    for port in ports.filter(|port| *port > 0 && ranges.exclude(*port)) {
        let allowed = ranges.joined(",", |min, max| if min == max { min.to_string() } else { format!("{min}-{max}") });
        let detail = format!("Host port {port} is not allowed to be used. Allowed ports: [{allowed}]");
        found.invalid(format!("{place}.hostPort"), port, detail);
    }
}

fn selinux(strategy: &Value, context: &str, options: &Value, found: &mut FieldErrors) {
    if strategy["rule"] == "MustRunAs" {
        found.selinux(context, &strategy["seLinuxOptions"], options);
    }
}

fn is_safe_sysctl(name: &str, version: Version) -> bool {
    match name {
        "kernel.shm_rmid_forced" | "net.ipv4.ip_local_port_range" | "net.ipv4.tcp_syncookies" => true,
        "net.ipv4.ping_group_range" => version.has(Behaviour::PspAllowsPingGroupRange),
        "net.ipv4.ip_unprivileged_port_start" => version.has(Behaviour::PspAllowsUnprivilegedPortStart),
        _ => false,
    }
}
