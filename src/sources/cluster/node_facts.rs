//! Gathers what the pods of `deploy/node-facts.yaml` have printed.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::{StreamExt, stream};
use http::StatusCode;

use super::api::{ApiClient, ApiError};
use super::{CONCURRENT_REQUESTS, escaped};
use crate::error::Error;
use crate::json::{self, Value, json};
use crate::model::cluster::live_pod::LivePod;
use crate::model::cluster::node_facts::{self, KIND, NodeFacts};
use crate::model::cluster::redact::redact;
use crate::model::k8s::object::{OWN_API_VERSION, Object, ObjectKey};
use crate::model::k8s::resources::{COLLECTOR_NAMESPACE, ListFailure, ListFailureCause, POD_LOGS};
use crate::sources::inventory::InputInventory;
use crate::sources::network::ProgressMessage;
use crate::sources::snapshot::SnapshotWriter;

const LABEL: (&str, &str) = ("app.kubernetes.io/name", "kube-rehearse-node");
const LARGEST_LOG: usize = 8 << 20;
/// Where the server cannot reach its kubelets, each further request would only wait for its timeout.
const MOST_FAILURES_IN_A_ROW: usize = 12;

/// Reads each node's facts from its collector's log. The pods are among those already listed, so a cluster without them
/// is asked nothing more.
pub(super) async fn gather(
    api: &ApiClient,
    inventory: &mut InputInventory,
    recording: Option<&SnapshotWriter>,
) -> Result<(), Error> {
    let mut pods = Vec::from_iter(inventory.pods.iter().filter(|pod| is_collector(pod)));
    // While the DaemonSet rolls, a node has two, and the last one counts.
    pods.sort_by_key(|pod| (!pod.is_terminating, pod.is_ready));
    let pods = BTreeMap::from_iter(pods.into_iter().filter_map(|pod| Some((pod.node.clone()?, pod.name.clone()))));

    let failures = AtomicUsize::new(0);
    let logs = stream::iter(&pods).map(async |(node, pod)| (node, fetch(api, node, pod, &failures).await));
    let mut gathered = Vec::new();
    for (node, answer) in logs.buffered(CONCURRENT_REQUESTS).collect::<Vec<_>>().await {
        let cause = match answer {
            Ok(facts) => {
                gathered.push(facts);
                continue;
            }
            Err(fault) if fault.is(StatusCode::FORBIDDEN) => ListFailureCause::Forbidden,
            Err(fault) => ListFailureCause::Error(fault.survivable()?.after(&format!("the facts of node {node}: "))),
        };
        if !inventory.unlisted.iter().any(|known| known.resource == POD_LOGS && known.cause == cause) {
            inventory.unlisted.push(ListFailure { resource: POD_LOGS.into(), group: String::new(), cause });
        }
    }
    if let Some(recording) = recording
        && !gathered.is_empty()
    {
        let mut file = recording.start("nodefacts")?;
        for facts in &gathered {
            file.add(&stored(facts).to_string())?;
        }
        file.keep()?;
    }
    for facts in gathered {
        inventory.add_object(Object::new(facts, None));
    }
    Ok(())
}

/// The facts as a snapshot keeps them. The collector may be of another release, which prints more than this one reads.
fn stored(printed: &Value) -> Value {
    let mut facts: NodeFacts = printed.decode().unwrap_or_default();
    for file in &mut facts.static_pods {
        redact(&mut file.pod);
    }
    Value::encode(&facts)
}

fn is_collector(pod: &LivePod) -> bool {
    &*pod.owner.namespace == COLLECTOR_NAMESPACE && json::expand(&pod.shape)["metadata"]["labels"][LABEL.0] == LABEL.1
}

async fn fetch(api: &ApiClient, node: &str, pod: &str, failures: &AtomicUsize) -> Result<Value, ApiError> {
    if failures.load(Ordering::Relaxed) >= MOST_FAILURES_IN_A_ROW {
        return Err(ApiError::failed(format!(
            "not asked for, as {MOST_FAILURES_IN_A_ROW} nodes in a row gave no answer"
        )));
    }
    api.progress.tell(ProgressMessage::Count(&format!("the facts of node {node}")));
    let pod = escaped(pod);
    let path =
        format!("/api/v1/namespaces/{COLLECTOR_NAMESPACE}/pods/{pod}/log?container=facts&limitBytes={LARGEST_LOG}");
    let log = api.get_from_node(&path).await;
    match &log {
        Ok(_) => failures.store(0, Ordering::Relaxed),
        Err(ApiError::Refused(status, _)) if !status.is_server_error() => {}
        Err(_) => {
            failures.fetch_add(1, Ordering::Relaxed);
        }
    }
    let log = log?;
    // A log mixes in standard error, and a container with a terminal prints many lines.
    let facts = log.rsplit(|byte| *byte == b'\n').chain([log.as_slice()]).find_map(|text| parse(text, node));
    facts.ok_or_else(|| ApiError::failed(format!("the log of pod {pod} holds no {KIND} of {OWN_API_VERSION}")))
}

/// The facts in a line of a log, named for `node`: a pod speaks only for the node that it runs on.
fn parse(text: &[u8], node: &str) -> Option<Value> {
    let mut facts: Value = serde_json::from_slice(text).ok()?;
    if facts["apiVersion"] != OWN_API_VERSION || facts["kind"] != KIND {
        return None;
    }
    facts["metadata"] = json!({"name": node});
    node_facts::fault(&ObjectKey::of(&facts), &facts).is_none().then_some(facts)
}
