//! What the API server does to a pod between mutating and validating admission: it drops the fields whose feature
//! gate is off, syncs profiles between fields and annotations, and validates.
//!
//! Follows kubernetes/kubernetes `pkg/registry/core/pod/strategy.go`, `pkg/api/pod/util.go` and
//! `pkg/apis/core/validation/validation.go`.

use crate::json::Value;
use crate::model::cluster::ip_address;
use crate::model::cluster::workload::Workload;
use crate::model::k8s::pod::{self, CONTAINER_APPARMOR, CONTAINER_SECCOMP, Container, POD_SECCOMP};
use crate::model::release::kubernetes::{Behaviour, PodFieldLocation, RELEASES};
use crate::model::release::version::Version;
use crate::model::result::finding::Stage;
use crate::simulate::fate::{FatePath, RefusalReason, ValidationError};

/// The fields of a pod's or a container's security context that a Windows pod may not set.
const LINUX_ONLY: [&str; 14] = [
    "seLinuxOptions",
    "seccompProfile",
    "appArmorProfile",
    "fsGroup",
    "fsGroupChangePolicy",
    "sysctls",
    "capabilities",
    "readOnlyRootFilesystem",
    "privileged",
    "allowPrivilegeEscalation",
    "procMount",
    "runAsUser",
    "runAsGroup",
    "supplementalGroups",
];

/// Drops the fields that this release does not have yet. It is for a manifest only: a stored template that has such a
/// field shows that its feature gate is on.
pub(in crate::simulate) fn drop_unknown_fields(pod: &mut Value, version: Version, path: &mut FatePath) {
    for field in RELEASES.pod_fields.iter().filter(|field| version.minor < field.since) {
        let name = field.name.as_str();
        let mut dropped = match field.place {
            PodFieldLocation::Spec => pod.remove(&["spec", name]),
            PodFieldLocation::Context => pod.remove(&["spec", "securityContext", name]),
            PodFieldLocation::Container => None,
            PodFieldLocation::Volume => {
                let volumes = pod.slot(&["spec"]).get_mut("volumes").into_iter().flat_map(Value::items_mut);
                volumes.filter_map(|volume| volume.remove(&[name])).last()
            }
        };
        if matches!(field.place, PodFieldLocation::Context | PodFieldLocation::Container) {
            for container in pod::containers_mut(pod) {
                dropped = container.remove(&["securityContext", name]).or(dropped);
            }
        }
        if dropped.is_some() {
            path.trace_log.note(Stage::Api, || format!("{version} discards the field {name}"));
        }
    }
}

/// Refuses `hostProcess` where its feature gate may be off. A stored template shows that the gate is on, unless it is
/// a StatefulSet's, which was not validated.
pub(in crate::simulate) fn refuse_gated_fields(
    workload: &Workload,
    pod: &Value,
    version: Version,
    path: &mut FatePath,
) {
    if !version.has(Behaviour::HostProcessBehindGate) {
        return;
    }
    let is_untried = workload.id.source.is("StatefulSet") && workload.running.is_none() && !workload.reports_ready_pods;
    let may_be_off = is_untried || workload.definition.as_ref().is_some_and(|definition| !definition.from_server);
    let is_set = |options: &Value| !options["hostProcess"].is_null();
    if may_be_off
        && (is_set(&pod::context(pod)["windowsOptions"])
            || pod::containers(pod).any(|it| is_set(it.own("windowsOptions"))))
    {
        let message = "securityContext.windowsOptions.hostProcess: Forbidden: \
                       not allowed when feature gate 'WindowsHostProcessContainers' is not enabled";
        path.refuse(
            RefusalReason::Invalid { container: None, error: ValidationError::EarlyHostProcess },
            message.to_owned(),
        );
    }
}

/// Copies seccomp and AppArmor profiles between their annotations and their fields, as this release does.
pub(in crate::simulate) fn mirror_profiles(pod: &mut Value, version: Version) {
    let mut annotations = pod.remove(&["metadata", "annotations"]).unwrap_or_default();
    let seccomp = FieldAnnotationSync {
        field: "seccompProfile",
        to_field: version.has(Behaviour::SeccompAnnotationToField),
        to_annotation: version.has(Behaviour::SeccompFieldToAnnotation),
    };
    let apparmor = FieldAnnotationSync {
        field: "appArmorProfile",
        to_field: version.has(Behaviour::ApparmorField),
        to_annotation: version.has(Behaviour::ApparmorFieldToAnnotation),
    };
    seccomp.copy(pod.slot(&["spec"]), &Value::Null, &mut annotations, POD_SECCOMP);
    let inherited = pod::context(pod)[apparmor.field].clone();
    let has_apparmor = pod["spec"]["os"]["name"] != "windows";
    for container in pod::containers_mut(pod) {
        let name = container["name"].text().to_owned();
        seccomp.copy(container, &Value::Null, &mut annotations, &[CONTAINER_SECCOMP, &name].concat());
        if has_apparmor {
            apparmor.copy(container, &inherited, &mut annotations, &[CONTAINER_APPARMOR, &name].concat());
        }
    }
    *pod.slot(&["metadata", "annotations"]) = annotations;
}

/// The directions in which a release copies one kind of profile between its field and its annotation.
struct FieldAnnotationSync {
    field: &'static str,
    to_field: bool,
    to_annotation: bool,
}

impl FieldAnnotationSync {
    fn copy(&self, holder: &mut Value, inherited: &Value, annotations: &mut Value, key: &str) {
        let own = &holder["securityContext"][self.field];
        match annotations[key].as_str() {
            None if self.to_annotation => {
                if let Some(name) = pod::profile_name(own.present().unwrap_or(inherited)) {
                    *annotations.slot(&[key]) = name.into();
                }
            }
            Some(name) if self.to_field && own.is_null() => {
                if let Some(profile) = pod::profile_field(name).filter(|profile| profile != inherited) {
                    *holder.slot(&["securityContext", self.field]) = profile;
                }
            }
            _ => {}
        }
    }
}

/// Validates a pod, but only for what a newer release, or a policy's changes, can make of one that was valid.
pub(in crate::simulate) fn validate(pod: &Value, version: Version, path: &mut FatePath) {
    if version.has(Behaviour::StrictAddresses) {
        for fault in ip_address::faults("Pod", pod) {
            path.refuse(RefusalReason::Address { field: fault.field, meant: fault.meant }, fault.message);
        }
    }
    for container in pod::containers(pod).filter(|container| container.own("allowPrivilegeEscalation") == false) {
        let conflict = if container.own("privileged").is_true() {
            "`privileged` to true"
        } else if container.own("capabilities")["add"].lists("CAP_SYS_ADMIN") {
            "`capabilities.Add` CAP_SYS_ADMIN"
        } else {
            continue;
        };
        let message = format!("cannot set `allowPrivilegeEscalation` to false and {conflict}");
        path.refuse(
            RefusalReason::Invalid { container: Some(container.name().into()), error: ValidationError::Escalation },
            message,
        );
    }
    let profiled = pod::annotations(pod).entries().filter_map(|(key, _)| key.strip_prefix(CONTAINER_APPARMOR));
    for name in profiled.filter(|name| pod::containers(pod).all(|container| container.name() != *name)) {
        let message =
            format!("metadata.annotations[{CONTAINER_APPARMOR}{name}]: Invalid value: {name:?}: container not found");
        path.refuse(
            RefusalReason::Invalid { container: Some(name.into()), error: ValidationError::StrayProfile },
            message,
        );
    }
    let is_host_process = |container: &Container<'_>| {
        let own = container.own("windowsOptions")["hostProcess"].present();
        own.unwrap_or(&pod::context(pod)["windowsOptions"]["hostProcess"]).is_true()
    };
    if version.has(Behaviour::HostProcess)
        && pod::containers(pod).any(|it| is_host_process(&it))
        && let Some(odd) = pod::containers(pod).find(|it| !is_host_process(it))
    {
        let message = "If pod contains any hostProcess containers then all containers must be HostProcess containers";
        path.refuse(
            RefusalReason::Invalid { container: Some(odd.name().into()), error: ValidationError::MixedHostProcess },
            message.into(),
        );
    }
    if pod["spec"]["os"]["name"] == "windows"
        && let Some((container, field)) = first_linux_only_field(pod)
    {
        let message = format!("securityContext.{field}: Forbidden: cannot be set for a windows pod");
        let container = container.map(String::from);
        path.refuse(RefusalReason::Invalid { container, error: ValidationError::LinuxOnly(field) }, message);
    }
}

/// The first such field that is set, with its container unless it is the pod's own.
fn first_linux_only_field(pod: &Value) -> Option<(Option<&str>, &'static str)> {
    if let Some(field) = LINUX_ONLY.into_iter().find(|field| is_set(&pod::context(pod)[field])) {
        return Some((None, field));
    }
    pod::containers(pod).find_map(|container| {
        let field = LINUX_ONLY.into_iter().find(|field| is_set(container.own(field)))?;
        Some((Some(container.name()), field))
    })
}

fn is_set(field: &Value) -> bool {
    !field.is_null() && field.as_array().is_none_or(|items| !items.is_empty())
}
