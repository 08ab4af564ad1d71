//! Cordons, each marked as ours in the same write, so that we never lift anyone else's.

use http::StatusCode;

use super::server::{ApiResponse, RetryingClient, node_path};
use super::stop::RollStop;
use crate::json::{Value, json};

const MARK: &str = "kube-rehearse/cordoned";
/// Our field manager's name, which the server takes from our user agent.
const MANAGER: &str = "kube-rehearse";

pub(super) fn is_marked(node: &Value) -> bool {
    node["metadata"]["annotations"][MARK].is_string()
}

/// Whether the node's cordon is ours. The mark outlasts `kubectl uncordon`, so a cordon that
/// someone has set anew is told by its field manager.
pub(super) fn is_ours(node: &Value) -> bool {
    let is_anothers =
        |entry: &Value| entry["manager"] != MANAGER && entry["fieldsV1"]["f:spec"]["f:unschedulable"].is_object();
    is_marked(node)
        && node["spec"]["unschedulable"].is_true()
        && !node["metadata"]["managedFields"].items().iter().any(is_anothers)
}

/// Cordons or uncordons a node. Returns whether it was ours to change, which one that is gone is
/// not.
pub(super) fn set(
    server: &RetryingClient,
    name: &str,
    is_closed: bool,
    patch: &dyn Fn(&str, &Value) -> Result<ApiResponse, RollStop>,
) -> Result<bool, RollStop> {
    loop {
        let Some(node) = server.get(&node_path(name))? else { return Ok(false) };
        let may_change = is_ours(&node) || (is_closed && !node["spec"]["unschedulable"].is_true());
        if !may_change && !is_marked(&node) {
            return Ok(false);
        }
        let metadata = json!({"resourceVersion": node["metadata"]["resourceVersion"], "annotations": {MARK: (may_change && is_closed).then_some("true")}});
        let spec = if may_change { json!({"unschedulable": is_closed.then_some(true)}) } else { json!({}) };
        let reply = patch(&node_path(name), &json!({"metadata": metadata, "spec": spec}))?;
        if ![StatusCode::CONFLICT, StatusCode::NOT_FOUND].contains(&reply.status) {
            return reply.into_body().map(|_| may_change);
        }
    }
}
