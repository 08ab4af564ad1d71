//! Deployments, DaemonSets, ReplicaSets and StatefulSets, whose defaults changed in apps/v1beta2; and ScheduledJobs.

use super::{ConvertedManifest, VersionHop, keep_default};
use crate::json::{Value, json};
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::objects::Objects;
use crate::model::k8s::selector;

/// The controllers read this as no limit.
const UNLIMITED: i32 = i32::MAX;
/// An annotation that the Deployment controller acts on as it did on `rollbackTo`.
const ROLLBACK: &str = "deprecated.deployment.rollback.to";

pub(super) fn convert(it: &mut ConvertedManifest, step: &VersionHop<'_>, objects: &Objects) -> Result<(), String> {
    if !step.leaves("v1beta1") {
        return Ok(());
    }
    select_pods(it, objects)?;
    match step.kind {
        "Deployment" => deployment(it, step),
        "DaemonSet" | "StatefulSet" => {
            if keep_default(&mut it.object, &["spec", "updateStrategy", "type"], "OnDelete") {
                it.note("updateStrategy: OnDelete was the default, so a new template still replaces no pod by itself");
            }
            // The server counts it.
            it.object.remove(&["spec", "templateGeneration"]);
        }
        _ => {}
    }
    Ok(())
}

/// The template's labels stood in for a missing selector, and for missing labels of the workload itself.
fn select_pods(it: &mut ConvertedManifest, objects: &Objects) -> Result<(), String> {
    let labels = it.object["spec"]["template"]["metadata"]["labels"].clone();
    let has_entries = |labels: &Value| labels.entries().next().is_some();
    if it.object["spec"]["selector"].is_null() {
        if !has_entries(&labels) {
            return Err("it has no selector, and its pods no labels to make one of; give it both".into());
        }
        // The default was taken once, at creation. The labels may have grown since, and a selector cannot change.
        let live = objects.get(&ObjectKey::of(&it.object)).filter(|live| live.from_server);
        let selector = match live.and_then(|live| live.value().remove(&["spec", "selector"])) {
            Some(live) if selector::selects(&live, &labels) => live,
            Some(live) => {
                let live = selector::text(&live);
                return Err(format!(
                    "the cluster's selector for it, {live}, cannot change; give its pods those labels"
                ));
            }
            None => {
                it.note(
                    "the selector is its pods' labels, as by default; if it already runs with another, use that one",
                );
                json!({"matchLabels": labels})
            }
        };
        *it.object.slot(&["spec", "selector"]) = selector;
    }
    if has_entries(&labels) && !has_entries(&it.object["metadata"]["labels"]) {
        *it.object.slot(&["metadata", "labels"]) = labels;
    }
    Ok(())
}

fn deployment(it: &mut ConvertedManifest, step: &VersionHop<'_>) {
    let spec = it.object.slot(&["spec"]);
    let rollback = spec.remove(&["rollbackTo"]).filter(|it| !it.is_null());
    if step.from == "extensions/v1beta1" {
        if spec["strategy"]["type"] != "Recreate" {
            keep_default(spec, &["strategy", "rollingUpdate", "maxSurge"], 1);
            keep_default(spec, &["strategy", "rollingUpdate", "maxUnavailable"], 1);
        }
        let mut limits = vec!["revisionHistoryLimit", "progressDeadlineSeconds"];
        limits.retain(|limit| keep_default(spec, &[limit], UNLIMITED));
        if !limits.is_empty() {
            it.note(format!("{UNLIMITED} in {} means no limit, which was the default", limits.join(" and ")));
        }
    } else {
        keep_default(spec, &["revisionHistoryLimit"], 2);
    }
    if let Some(rollback) = rollback {
        let revision = rollback["revision"].as_i64().unwrap_or(0);
        *it.object.slot(&["metadata", "annotations", ROLLBACK]) = revision.to_string().into();
        it.note(format!(
            "rollbackTo is now the annotation {ROLLBACK}, and still rolls back each time that it is applied"
        ));
    }
}

pub(super) fn scheduled_job(it: &mut ConvertedManifest) {
    *it.object.slot(&["kind"]) = "CronJob".into();
    let mut limits = vec!["successfulJobsHistoryLimit", "failedJobsHistoryLimit"];
    limits.retain(|limit| keep_default(&mut it.object, &["spec", limit], UNLIMITED));
    if !limits.is_empty() {
        it.note(format!("{UNLIMITED} in {} keeps every Job, which was the default", limits.join(" and ")));
    }
}
