//! The ServiceAccount plugin. The token is a volume, which a PodSecurityPolicy must allow like any other.

use serde_json::{Value, json};

use crate::model::json::{self, Fields};
use crate::model::pod::{self, TOKEN_PATH};
use crate::model::releases::Behaviour;
use crate::model::world::World;

pub(super) fn mount_token(world: &World, namespace: &str, pod: &mut Value) {
    let account = || world.objects.find("ServiceAccount", namespace, pod["spec"]["serviceAccountName"].text());
    let wanted = pod["spec"]["automountServiceAccountToken"]
        .as_bool()
        .or_else(|| account()?.value()["automountServiceAccountToken"].as_bool());
    let has_own = |container: pod::Container<'_>| {
        container.json["volumeMounts"].items().iter().any(|mount| mount["mountPath"] == TOKEN_PATH)
    };
    if wanted == Some(false) || pod::containers(pod).all(has_own) {
        return;
    }
    let volume = match world.version.has(Behaviour::ProjectedToken) {
        true => {
            json!({"name": "kube-api-access", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}})
        }
        false => json!({"name": "default-token", "secret": {}}),
    };
    json::push(pod.slot(&["spec", "volumes"]), volume);
}
