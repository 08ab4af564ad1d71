//! The volumes that a PodSecurityPolicy allows.
//!
//! Follows kubernetes/kubernetes `pkg/security/podsecuritypolicy/provider.go`, which 1.25 removed.

use crate::json::Value;
use crate::model::k8s::pod;
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;
use crate::simulate::admission::field_errors::FieldErrors;

pub(super) fn check(spec: &Value, pod: &Value, version: Version, found: &mut FieldErrors) {
    let allowed = &spec["volumes"];
    let allows_token = allowed.lists("secret") && version.has(Behaviour::PspAllowsProjectedToken);
    for (index, volume) in pod::volumes(pod).iter().enumerate() {
        let place = format!("spec.volumes[{index}]");
        let kind = policy_name(pod::volume_type(volume));
        if !(allowed.covers(kind) || (allows_token && is_token(&volume["projected"]))) {
            found.invalid(place, format!("{kind:?}"), format!("{kind} volumes are not allowed to be used"));
            continue;
        }
        let driver = &volume[kind]["driver"];
        let excludes = |list: &str, field: &str| {
            !spec[list].items().is_empty() && spec[list].items().iter().all(|entry| entry[field] != *driver)
        };
        match kind {
            "hostPath" => host_path(spec["allowedHostPaths"].items(), pod, volume, &place, found),
            "flexVolume" if excludes("allowedFlexVolumes", "driver") => {
                found.invalid(format!("{place}.driver"), driver, "Flexvolume driver is not allowed to be used");
            }
            "csi" if excludes("allowedCSIDrivers", "name") => {
                found.invalid(format!("{place}.csi.driver"), driver, "Inline CSI driver is not allowed to be used");
            }
            _ => {}
        }
    }
}

/// A volume type as policies spell it, which for one type differs from pods.
pub(in crate::simulate::admission) fn policy_name(kind: &str) -> &str {
    if kind == "cephfs" { "cephFS" } else { kind }
}

/// Whether a projected volume holds only the service account's token. A policy that allows secrets allows that too.
pub(in crate::simulate::admission) fn is_token(projected: &Value) -> bool {
    let is_part_of_token = |source: &Value| {
        let token = &source["serviceAccountToken"];
        let is_namespace =
            |item: &Value| item["path"] == "namespace" && item["fieldRef"]["fieldPath"] == "metadata.namespace";
        (token["path"] == "token" && token["audience"].text().is_empty())
            || source["configMap"]["name"] == "kube-root-ca.crt"
            || source["downwardAPI"].present().is_some_and(|fields| fields["items"].items().iter().all(is_namespace))
    };
    projected.is_object() && projected["sources"].items().iter().all(is_part_of_token)
}

fn host_path(allowed: &[Value], pod: &Value, volume: &Value, place: &str, found: &mut FieldErrors) {
    let path = &volume["hostPath"]["path"];
    let is_parent = |entry: &&Value| {
        let rest = path.text().strip_prefix(entry["pathPrefix"].text().trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let parents: Vec<&Value> = allowed.iter().filter(is_parent).collect();
    if allowed.is_empty() || parents.iter().any(|parent| !parent["readOnly"].is_true()) {
        return;
    }
    if parents.is_empty() {
        return found.invalid(format!("{place}.hostPath.pathPrefix"), path, "is not allowed to be used");
    }
    for container in pod::containers(pod) {
        for (index, mount) in container.json["volumeMounts"].items().iter().enumerate() {
            if mount["name"] == volume["name"] && !mount["readOnly"].is_true() {
                let field = format!("spec.{}[{}].volumeMounts[{index}].readOnly", container.list, container.index);
                found.invalid(field, false, "must be read-only");
            }
        }
    }
}
