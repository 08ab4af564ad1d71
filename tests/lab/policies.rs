//! Generates PodSecurityPolicies, and the many ways in which RBAC does or does not grant one.

use serde_json::{Value, json};

use crate::dice::Dice;
use crate::manifests::{items, object};
use crate::pods::{CAPABILITIES, volume_sources};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// `strictness` is the chance, in percent, that each field restricts something.
pub(crate) fn policy(dice: &mut Dice, name: &str, strictness: u32, minor: u16) -> Value {
    let any = json!({"rule": "RunAsAny"});
    let mut spec = json!({
        "privileged": true, "hostNetwork": true, "hostPID": true, "hostIPC": true, "volumes": ["*"],
        "allowedCapabilities": ["*"], "allowedUnsafeSysctls": ["*"], "hostPorts": [{"min": 0, "max": 65535}],
        "runAsUser": any, "seLinux": any, "fsGroup": any, "supplementalGroups": any,
    });
    for (field, choices) in restrictions(dice, minor).as_object().unwrap() {
        if dice.chance(strictness) {
            spec[field] = dice.pick(items(choices));
        }
    }
    // The server refuses a policy that contradicts itself.
    if spec["allowPrivilegeEscalation"] == false && spec["defaultAllowPrivilegeEscalation"] == true {
        spec["defaultAllowPrivilegeEscalation"] = Value::Null;
    }
    if spec["requiredDropCapabilities"].is_array() && spec["allowedCapabilities"][0] == "*" {
        spec["allowedCapabilities"] = json!(["NET_ADMIN"]);
    }
    if spec["forbiddenSysctls"].is_array() {
        let forbids_all = spec["forbiddenSysctls"][0] == "*";
        spec["allowedUnsafeSysctls"] = if forbids_all { json!([]) } else { json!(["net.core.*"]) };
    }
    let fields = json!({"metadata": {"annotations": profiles(dice, strictness)}, "spec": spec});
    object("policy/v1beta1", "PodSecurityPolicy", "", name, fields)
}

/// Each field, with the values that restrict something.
fn restrictions(dice: &mut Dice, minor: u16) -> Value {
    let ranges = dice.one_of(json!([
        [{"min": 1, "max": 65535}], [{"min": 1000, "max": 1999}], [{"min": 2000, "max": 2000}, {"min": 0, "max": 1}],
    ]));
    let must = json!({"rule": "MustRunAs", "ranges": ranges});
    let groups = json!([must, {"rule": "MayRunAs", "ranges": ranges}]);
    let sources = volume_sources();
    let known = |kind: &&str| *kind != "image" && (*kind != "ephemeral" || minor >= 21);
    let kinds = sources.as_object().unwrap().keys().map(String::as_str).filter(known);
    let kinds: Vec<&str> = kinds.map(|kind| if kind == "cephfs" { "cephFS" } else { kind }).collect();
    let some_kinds = [dice.several(&kinds, 25), vec!["secret"]].concat();
    json!({
        "privileged": [false], "hostNetwork": [false], "hostPID": [false], "hostIPC": [false],
        "readOnlyRootFilesystem": [true],
        "allowPrivilegeEscalation": [false],
        "defaultAllowPrivilegeEscalation": [false, true],
        "runAsUser": [must, {"rule": "MustRunAsNonRoot"}],
        "runAsGroup": groups, "fsGroup": groups, "supplementalGroups": groups,
        "seLinux": [
            {"rule": "MustRunAs", "seLinuxOptions": {"level": "s0:c1,c2"}},
            {"rule": "MustRunAs", "seLinuxOptions": {"type": "container_t"}},
        ],
        "allowedCapabilities": [[], [CAPABILITIES[0], CAPABILITIES[3]]],
        "defaultAddCapabilities": [["CHOWN"], ["NET_BIND_SERVICE", "CHOWN"]],
        "requiredDropCapabilities": [["ALL"], ["NET_RAW", "KILL"]],
        "hostPorts": [[], [{"min": 80, "max": 80}, {"min": 8000, "max": 9000}]],
        "volumes": [some_kinds, ["secret", "hostPath", "flexVolume", "csi"], ["projected", "emptyDir", "hostPath"]],
        "allowedHostPaths": [
            [{"pathPrefix": "/var/log"}], [{"pathPrefix": "/var/log/", "readOnly": true}],
            [{"pathPrefix": "/", "readOnly": true}, {"pathPrefix": "/var/log/app"}],
        ],
        "allowedFlexVolumes": [[{"driver": "example/one"}], [{"driver": "example/other"}]],
        "allowedCSIDrivers": [[{"name": "one.example"}], [{"name": "other.example"}]],
        "allowedProcMountTypes": [["Default"], ["Unmasked"]],
        "allowedUnsafeSysctls": [[], ["kernel.msgmax", "net.ipv4.tcp_*"]],
        "forbiddenSysctls": [["*"], ["kernel.shm_rmid_forced", "net.ipv4.tcp_*"]],
        "runtimeClass": [
            {"allowedRuntimeClassNames": ["*"]}, {"allowedRuntimeClassNames": []}, {"allowedRuntimeClassNames": ["plain"]},
            {"allowedRuntimeClassNames": ["sandbox"], "defaultRuntimeClassName": "sandbox"},
        ],
    })
}

fn profiles(dice: &mut Dice, strictness: u32) -> Value {
    let mut annotations = json!({});
    for (prefix, open) in [("seccomp.security.alpha", Some("*")), ("apparmor.security.beta", None)] {
        let restricted = [
            (None, None),
            (None, Some("runtime/default")),
            (Some("runtime/default"), None),
            (Some("runtime/default"), Some("runtime/default")),
            (
                Some(if open.is_some() { "docker/default" } else { "runtime/default,unconfined" }),
                Some("runtime/default"),
            ),
            (Some("localhost/own,unconfined"), Some("localhost/own")),
            (open, Some("runtime/default")),
        ];
        let (allowed, default) = if dice.chance(strictness) { dice.pick(&restricted) } else { (open, None) };
        for (key, value) in [("allowedProfileNames", allowed), ("defaultProfileName", default)] {
            if let Some(value) = value {
                annotations[format!("{prefix}.kubernetes.io/{key}")] = value.into();
            }
        }
    }
    annotations
}

/// A role and its binding, which let every service account in the namespace use one policy.
pub(crate) fn plain_grant(namespace: &str, policy: &str) -> Vec<Value> {
    let subject = json!({"kind": "Group", "name": "system:serviceaccounts"});
    vec![
        object(RBAC, "Role", namespace, policy, json!({"rules": [rule(policy)]})),
        binding(namespace, policy, "Role", policy, subject),
    ]
}

/// Objects called `name` that bear on one namespace only, and that often just miss being a grant.
pub(crate) fn tricky_grant(dice: &mut Dice, name: &str, namespace: &str, policy: &str) -> Vec<Value> {
    let mut rule = rule(policy);
    if dice.chance(60) {
        let variants = json!({
            "apiGroups": [["extensions"], ["*"], [""], ["apps", "policy"]],
            "verbs": [["*"], ["get", "list"], ["get", "use"]],
            "resources": [["*"], ["pods"], ["podsecuritypolicies/*"]],
            "resourceNames": [[], ["*"], ["absent", policy]],
        });
        let field = dice.pick(&["apiGroups", "verbs", "resources", "resourceNames"]);
        rule[field] = dice.pick(items(&variants[field]));
    }
    let of_namespace = json!([
        {"kind": "ServiceAccount", "name": "default", "namespace": namespace},
        {"kind": "ServiceAccount", "name": "app", "namespace": namespace},
        {"kind": "User", "name": format!("system:serviceaccount:{namespace}:app")},
        {"kind": "Group", "name": format!("system:serviceaccounts:{namespace}")},
    ]);
    let of_cluster = json!([
        {"kind": "ServiceAccount", "name": "app"},
        {"kind": "ServiceAccount", "name": "default", "namespace": "default"},
        {"kind": "ServiceAccount", "name": dice.pick(&crate::manifests::CONTROLLERS).2, "namespace": "kube-system"},
        {"kind": "Group", "name": "system:serviceaccounts:kube-system"},
        {"kind": "Group", "name": "system:serviceaccounts"},
        {"kind": "Group", "name": "system:authenticated"},
        {"kind": "User", "name": "app"},
    ]);
    let is_local = dice.chance(70);
    let subject = if is_local && dice.chance(65) { dice.one_of(of_cluster) } else { dice.one_of(of_namespace) };
    let place = if is_local { namespace } else { "" };
    let bind = |kind, role| binding(place, name, kind, role, subject.clone());
    let labels = json!({"aggregate-to": name});
    let role = json!({"metadata": {"labels": labels}, "rules": [rule]});
    match dice.below(20) {
        0 => vec![bind("ClusterRole", "cluster-admin")],
        1..6 => {
            let whole = json!({"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": labels}]}});
            vec![
                object(RBAC, "ClusterRole", "", &format!("{name}-part"), role),
                object(RBAC, "ClusterRole", "", name, whole),
                bind("ClusterRole", name),
            ]
        }
        6..12 if is_local => vec![object(RBAC, "Role", namespace, name, role), bind("Role", name)],
        _ => vec![object(RBAC, "ClusterRole", "", name, role), bind("ClusterRole", name)],
    }
}

fn rule(policy: &str) -> Value {
    json!({"apiGroups": ["policy"], "resources": ["podsecuritypolicies"], "verbs": ["use"], "resourceNames": [policy]})
}

fn binding(namespace: &str, name: &str, role_kind: &str, role: &str, subject: Value) -> Value {
    let kind = if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" };
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": role_kind, "name": role});
    object(RBAC, kind, namespace, name, json!({"roleRef": role, "subjects": [subject]}))
}
