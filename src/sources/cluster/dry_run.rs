//! Asks the API server what it would make of a pod. Nothing is stored.

use http::StatusCode;

use super::api::{ApiClient, ApiError};
use super::discovery::ApiResource;
use crate::error::Error;
use crate::json::Value;
use crate::model::cluster::admission_answers::DryRunResult;
use crate::model::cluster::live_pod;
use crate::model::cluster::redact::scrubbed;

pub(super) async fn of(api: &ApiClient, pod: &Value) -> Result<DryRunResult, Error> {
    let path = ApiResource::core("Pod", "pods").path(pod["metadata"]["namespace"].as_str());
    Ok(match api.dry_run(&path, pod).await {
        Ok(stored) => DryRunResult::Admitted(live_pod::shape(stored).to_string().into()),
        Err(ApiError::Refused(status, message)) => refusal(status, scrubbed(&message, pod)),
        Err(fault) => DryRunResult::Unanswered(fault.survivable()?.to_string()),
    })
}

/// Sorts the server's refusal by its message, which alone tells a webhook's from another's.
fn refusal(status: StatusCode, message: String) -> DryRunResult {
    let named = |before: &str| message.split_once(before)?.1.split('"').next().map(String::from);
    let denier = if message.contains("denied the request") { named("admission webhook \"") } else { None };
    match denier.or(named("failed calling webhook \"")) {
        Some(webhook) => {
            DryRunResult::Denied { webhook, message: Vec::from_iter(message.split_whitespace()).join(" ") }
        }
        None if message.contains("does not support dry run") => {
            DryRunResult::Unanswered("a webhook has side effects".into())
        }
        None if status == StatusCode::FORBIDDEN && message.contains("cannot create resource") => {
            DryRunResult::Unanswered("forbidden; it needs the role in deploy/rbac-ask-webhooks.yaml".into())
        }
        None if message.contains("exceeded quota") => {
            DryRunResult::Unanswered("a quota has no room for a dry run".into())
        }
        None => DryRunResult::Unanswered("the server refuses the pod today, for another reason".into()),
    }
}
