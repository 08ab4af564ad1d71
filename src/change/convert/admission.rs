//! Webhook configurations, and the bindings of admission policies.

use std::collections::HashSet;

use super::{ConvertedManifest, VersionHop, each, keep_default};
use crate::json::json;

pub(super) fn webhooks(it: &mut ConvertedManifest) -> Result<(), String> {
    let mut names = HashSet::new();
    let mut undeclared = Vec::new();
    let mut failing_open = Vec::new();
    for webhook in each(&mut it.object, "/webhooks") {
        let name = webhook["name"].text().to_owned();
        if !names.insert(name.clone()) {
            return Err(format!("v1 refuses two webhooks named {name}; give each a name of its own"));
        }
        match webhook["sideEffects"].text() {
            "Some" => {
                return Err(format!(
                    "v1 refuses sideEffects: Some; make {name} skip its side effects on a dry run, \
                    then set NoneOnDryRun"
                ));
            }
            "" | "Unknown" => {
                *webhook.slot(&["sideEffects"]) = "None".into();
                undeclared.push(name.clone());
            }
            _ => {}
        }
        if keep_default(webhook, &["failurePolicy"], "Ignore") {
            failing_open.push(name);
        }
        keep_default(webhook, &["matchPolicy"], "Exact");
        keep_default(webhook, &["timeoutSeconds"], 30);
        keep_default(webhook, &["admissionReviewVersions"], json!(["v1beta1"]));
    }
    if !failing_open.is_empty() {
        let names = failing_open.join(", ");
        it.note(format!(
            "failurePolicy: Ignore was the default, so requests still pass while {names} cannot be reached"
        ));
    }
    if !undeclared.is_empty() {
        let names = undeclared.join(", ");
        it.weakens = Some(format!(
            "v1 needs sideEffects, and None sends dry runs to {names}, where they were refused; \
             check that calls change nothing"
        ));
    }
    Ok(())
}

pub(super) fn binding(it: &mut ConvertedManifest, step: &VersionHop<'_>) {
    if !step.leaves("v1alpha1") {
        return;
    }
    if it.object["spec"]["paramRef"].is_object() {
        keep_default(&mut it.object, &["spec", "paramRef", "parameterNotFoundAction"], "Deny");
    }
    // 1.26 had no such field, and always denied.
    if step.kind == "ValidatingAdmissionPolicyBinding" {
        keep_default(&mut it.object, &["spec", "validationActions"], json!(["Deny"]));
    }
}
