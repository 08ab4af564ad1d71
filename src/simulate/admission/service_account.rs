//! The ServiceAccount plugin. The token is a volume, which a PodSecurityPolicy must allow like any other.
//!
//! Follows kubernetes/kubernetes `plugin/pkg/admission/serviceaccount/admission.go`.

use crate::json::{self, Value, json};
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::pod::{self, TOKEN_PATH};
use crate::model::release::distro::Distro;
use crate::model::release::kubernetes::Behaviour;
use crate::simulate::fate::{FatePath, RefusalReason};

const AUTOMOUNT: &str = "automountServiceAccountToken";
const TOKEN: &str = "kube-api-access-xxxxx";
const OLD_TOKEN: &str = "default-token-xxxxx";

fn account(namespace: &str, pod: &Value) -> ObjectKey {
    ObjectKey::built_in("ServiceAccount", namespace, pod["spec"]["serviceAccountName"].text())
}

fn mounts_a_token(container: &Value) -> bool {
    container["volumeMounts"].items().iter().any(|mount| mount["mountPath"] == TOKEN_PATH)
}

/// Refuses a pod whose ServiceAccount is missing, and adds the token's volume.
pub(super) fn admit(world: &World, namespace: &str, pod: &mut Value, path: &mut FatePath) {
    let key = account(namespace, pod);
    let name = &*key.name;
    // Controllers make these again.
    let is_kept = name == "default" || (world.distro == Distro::Openshift && ["builder", "deployer"].contains(&name));
    if let Some(absence) = world.absence(&key)
        && !is_kept
    {
        let message = format!("error looking up service account {namespace}/{name}: serviceaccount {name:?} not found");
        path.refuse(RefusalReason::Missing(key.clone(), absence), message);
    }
    let of_account = || world.objects.get(&key).filter(|it| it.mentions(AUTOMOUNT))?.field(AUTOMOUNT).as_bool();
    let wanted = pod["spec"][AUTOMOUNT].as_bool().or_else(of_account);
    if wanted == Some(false) || pod::containers(pod).all(|container| mounts_a_token(container.json)) {
        return;
    }
    let volume = if world.version.has(Behaviour::ProjectedToken) {
        json!({"name": TOKEN, "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}})
    } else {
        json!({"name": OLD_TOKEN, "secret": {}})
    };
    json::push(pod.slot(&["spec", "volumes"]), volume);
}

/// Adds the rest of what the plugin does, which only an expression would notice.
pub(super) fn complete(world: &World, namespace: &str, pod: &mut Value) {
    let secrets = world.objects.get(&account(namespace, pod)).map(|it| it.value()["imagePullSecrets"].take());
    json::fill(pod, json!({"spec": {"imagePullSecrets": secrets}}));
    let volumes = pod.slot(&["spec", "volumes"]).items_mut();
    let Some(volume) = volumes.iter_mut().find(|it| [TOKEN, OLD_TOKEN].contains(&it["name"].text())) else { return };
    if volume["name"] == TOKEN {
        *volume.slot(&["projected", "sources"]) = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
        ]);
    }
    let mount = json!({"name": volume["name"], "mountPath": TOKEN_PATH, "readOnly": true});
    for container in pod::containers_mut(pod).filter(|container| !mounts_a_token(container)) {
        json::push(container.slot(&["volumeMounts"]), mount.clone());
    }
}
