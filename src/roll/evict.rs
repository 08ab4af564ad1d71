//! Empties a node through the Eviction API. Nothing here deletes a pod.

use std::collections::HashSet;

use http::{Method, StatusCode};

use super::RollOptions;
use super::context::{POLL, RollContext};
use super::events::RollEvent;
use super::server::name;
use super::stop::RollStop;
use crate::json::{Value, json};
use crate::model::cluster::live_pod::{self, PodPhase};
use crate::model::k8s::{object, pod};
use crate::model::release::kubernetes::Behaviour;
use crate::simulate::scheduler::node_constraints;
use crate::sources::cluster::escaped;
use crate::text::plural::listed;

pub(super) fn full_name(pod: &Value) -> String {
    format!("{}/{}", pod["metadata"]["namespace"].text(), name(pod))
}

/// Whether a drain evicts this pod. A DaemonSet would only put its pod back, and the kubelet runs a
/// static one from a file.
pub(super) fn is_evicted(pod: &Value) -> bool {
    !live_pod::is_static(pod) && object::controller(pod, "").is_none_or(|owner| !owner.is("DaemonSet"))
}

/// The pods on a node that a drain would evict, and that have not finished.
pub(super) fn pods_to_evict(context: RollContext<'_>, node: &str) -> Result<Vec<Value>, RollStop> {
    let pods = context.server.pods_on(node)?;
    Ok(pods.into_iter().filter(|pod| is_evicted(pod) && PodPhase::of(pod) != PodPhase::Finished).collect())
}

pub(super) fn tolerates_cordon(pod: &Value) -> bool {
    let taint = json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"});
    pod["spec"]["tolerations"].items().iter().any(|toleration| node_constraints::tolerates(toleration, &taint))
}

/// Names the pods that need `--force` or `--delete-emptydir-data`, as they would with kubectl,
/// where it was not given.
pub(super) fn lacking_consent<'a>(pods: impl IntoIterator<Item = &'a Value>, options: &RollOptions) -> Option<String> {
    let pods =
        Vec::from_iter(pods.into_iter().filter(|pod| is_evicted(pod) && PodPhase::of(pod) != PodPhase::Finished));
    let those = |is_it: &dyn Fn(&Value) -> bool, problem: &str| {
        let names = Vec::from_iter(pods.iter().filter(|pod| is_it(pod)).map(|pod| full_name(pod)));
        (!names.is_empty()).then(|| format!("{problem}: {}", listed(names.iter(), 5)))
    };
    let is_bare = |pod: &Value| !options.evicts_bare_pods && object::controller(pod, "").is_none();
    let has_data = |pod: &Value| {
        !options.deletes_empty_dirs && pod::volumes(pod).iter().any(|it| pod::volume_type(it) == "emptyDir")
    };
    let problems = [
        those(&is_bare, "nothing would replace these pods, which have no controller (--force evicts them)"),
        those(&has_data, "these pods would lose their emptyDir data (--delete-emptydir-data evicts them)"),
    ];
    problems.into_iter().flatten().reduce(|first, second| format!("{first}; {second}"))
}

/// Evicts a node's pods, and waits until they are gone. As with kubectl, a pod that tolerates the
/// cordon and comes later is left alone.
pub(super) fn evict_all(context: RollContext<'_>, node: &str) -> Result<(), RollStop> {
    let uid = |pod: &Value| pod["metadata"]["uid"].text().to_owned();
    let pods = context.server.pods_on(node)?;
    if let Some(problem) = lacking_consent(&pods, context.options) {
        return Err(RollStop::Halt(format!("{node}: {problem}")));
    }
    let listed: HashSet<String> = pods.iter().filter(|pod| is_evicted(pod)).map(uid).collect();
    let version = if context.server.version()?.has(Behaviour::EvictionV1) { "policy/v1" } else { "policy/v1beta1" };
    context.await_clear(node, POLL, || {
        let mut refused = None;
        let mut stopping = None;
        for pod in context.server.pods_on(node)?.iter().filter(|pod| listed.contains(&uid(pod))) {
            let refusal =
                if pod["metadata"]["deletionTimestamp"].is_null() { evict(context, node, pod, version)? } else { None };
            let held =
                Some(Vec::from_iter(pod["metadata"]["finalizers"].texts()).join(", ")).filter(|it| !it.is_empty());
            let held = held.map(|names| format!(", and has the finalizers {names}")).unwrap_or_default();
            refused = refused.or(refusal);
            stopping = stopping.or(Some(format!("pod {} is still stopping{held}", full_name(pod))));
        }
        Ok(refused.or(stopping))
    })
}

/// Asks once to evict a pod. Returns the reason if that is refused for now.
fn evict(context: RollContext<'_>, node: &str, pod: &Value, version: &str) -> Result<Option<String>, RollStop> {
    let namespace = pod["metadata"]["namespace"].text();
    // A StatefulSet's new pod has the old one's name.
    let eviction = json!({"apiVersion": version, "kind": "Eviction", "metadata": {"name": name(pod), "namespace": namespace},
        "deleteOptions": {"preconditions": {"uid": pod["metadata"]["uid"]}}});
    let path = format!("/api/v1/namespaces/{}/pods/{}/eviction", escaped(namespace), escaped(name(pod)));
    context.lease.confirm()?;
    let refusal = |words: String| format!("pod {} cannot be evicted: {words}", full_name(pod));
    let reply = match context.server.attempt(&Method::POST, &path, Some(&eviction), None) {
        Ok(reply) => reply,
        Err(cause) => return Ok(Some(refusal(cause))),
    };
    match reply.status {
        status if status.is_success() => (context.tell)(RollEvent::Evicted { node, pod: &full_name(pod) }),
        StatusCode::NOT_FOUND | StatusCode::CONFLICT => {}
        // A namespace that is being deleted takes no eviction, and its pods are going anyway.
        StatusCode::FORBIDDEN if reply.words().contains("being terminated") => {}
        status if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() => {
            return Ok(Some(refusal(reply.words())));
        }
        _ => return Err(RollStop::Halt(format!("{node}: {}", refusal(reply.words())))),
    }
    Ok(None)
}
