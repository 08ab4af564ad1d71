//! EKS turns PodSecurityPolicy admission on at 1.13, and adds a permissive policy only if there is none.

use std::sync::Arc;

use crate::json::{Value, json};
use crate::model::cluster::world::World;
use crate::model::k8s::object::Object;
use crate::model::k8s::resources::{ListFailureCause, POD_LOGS};
use crate::model::release::distro::Distro;
use crate::model::release::version::Version;

pub(crate) const DEFAULT_POLICY: &str = "eks.privileged";
pub(crate) const REMEDY: &str = "before upgrading, create eks.privileged with its ClusterRole and ClusterRoleBinding (`explain eks-default-policy` has them)";
const FIRST_WITH_PSP: u16 = 13;

pub(crate) fn turns_psp_on(from: Version, to: Version) -> bool {
    from.minor < FIRST_WITH_PSP && to.minor >= FIRST_WITH_PSP
}

pub(super) fn turn_psp_on(world: &mut World) {
    world.plugins.psp = true;
    if world.objects.count("PodSecurityPolicy") == 0 {
        add_default_policy(world);
    }
}

/// Adds EKS's own policy where files leave it out, as they mostly do. Returns whether it had to be assumed.
pub(crate) fn assume_default_policy(world: &mut World) -> bool {
    let admitted_by_another = || {
        let annotation = format!("\"{}\":", crate::model::k8s::pod::PSP_ANNOTATION);
        let by_default = format!("{annotation}\"{DEFAULT_POLICY}\"");
        world.pods.iter().any(|pod| pod.shape.contains(&annotation) && !pod.shape.contains(&by_default))
    };
    let assumed = world.distro == Distro::Eks
        && world.enforces_psp()
        && world.plugins.psp_unseen
        && world
            .unlisted
            .iter()
            .all(|unlisted| unlisted.cause == ListFailureCause::NotSaved || unlisted.resource == POD_LOGS)
        && world.objects.of_kind("PodSecurityPolicy").all(|policy| &*policy.key.name == DEFAULT_POLICY)
        && !admitted_by_another();
    if assumed {
        add_default_policy(world);
        world.plugins.psp_unseen = false;
    }
    assumed
}

/// The policy, its role and their binding.
pub(crate) fn default_policy() -> [Value; 3] {
    let rbac = "rbac.authorization.k8s.io/v1";
    let role = "eks:podsecuritypolicy:privileged";
    let group = "rbac.authorization.k8s.io";
    let any = json!({"rule": "RunAsAny"});
    [
        json!({"apiVersion": "policy/v1beta1", "kind": "PodSecurityPolicy",
            "metadata": {"name": DEFAULT_POLICY, "annotations": {"seccomp.security.alpha.kubernetes.io/allowedProfileNames": "*"}},
            "spec": {"privileged": true, "allowedCapabilities": ["*"], "volumes": ["*"],
                "hostNetwork": true, "hostPID": true, "hostIPC": true, "hostPorts": [{"min": 0, "max": 65535}],
                "runAsUser": any, "seLinux": any, "fsGroup": any, "supplementalGroups": any}}),
        json!({"apiVersion": rbac, "kind": "ClusterRole", "metadata": {"name": role},
            "rules": [{"apiGroups": ["policy"], "resources": ["podsecuritypolicies"], "resourceNames": [DEFAULT_POLICY], "verbs": ["use"]}]}),
        json!({"apiVersion": rbac, "kind": "ClusterRoleBinding", "metadata": {"name": "eks:podsecuritypolicy:authenticated"},
            "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": role},
            "subjects": [{"apiGroup": group, "kind": "Group", "name": "system:authenticated"}]}),
    ]
}

fn add_default_policy(world: &mut World) {
    let objects = Arc::make_mut(&mut world.objects);
    for object in default_policy().map(|manifest| Object::new(manifest, None)) {
        if objects.get(&object.key).is_none() {
            objects.insert(Arc::new(object));
        }
    }
}
