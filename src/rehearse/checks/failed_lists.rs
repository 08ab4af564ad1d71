//! What it costs that a list failed.
//!
//! No table says which lists matter. The rehearsal runs on objects that record what it looks for, and a verdict cannot
//! stand on a list that it looked in and did not have.

use super::{CheckContext, CheckOutput};
use crate::model::addons::helm;
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::resources::{ListFailure, ListFailureCause};
use crate::model::result::finding::{Code, Finding, FixAdvice, Stage};
use crate::model::result::report::{NotChecked, NotCheckedCode};

const NOT_SAVED: &str = "list:not-saved";

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let world = context.today;
    let mut unsaved = Vec::new();
    let mut of_helm = Vec::new();
    let mut unneeded = Vec::new();
    for unlisted in world.unlisted.iter().filter(|it| !is_supplied(it, world)) {
        let named = format!("{} ({})", unlisted.resource, unlisted.reason());
        // A role may leave out ConfigMaps and Secrets. One that grants them counts on the names and releases in them.
        let is_store = helm::STORES.contains(&unlisted.resource.as_str());
        let is_granted_store = is_store && matches!(unlisted.cause, ListFailureCause::Error(_));
        // Pods are kept apart from the other objects, and every rehearsal reads them.
        if unlisted.resource == "pods" || is_granted_store || world.objects.was_searched_for(&unlisted.resource) {
            match unlisted.cause {
                ListFailureCause::NotSaved => unsaved.push(unlisted.resource.as_str()),
                _ => out.findings.push(failed(unlisted)),
            }
        } else if is_store {
            of_helm.push(named);
        } else {
            unneeded.push(named);
        }
    }
    if !unsaved.is_empty() {
        out.findings.push(not_saved(&unsaved));
    }
    out.not_checked.extend(NotChecked::listing(NotCheckedCode::Unlisted, "resources that were not listed", unneeded));
    out.not_checked.extend(NotChecked::listing(NotCheckedCode::Helm, "Helm releases", of_helm));
}

/// What a dump leaves out can be given beside it.
fn is_supplied(unlisted: &ListFailure, world: &World) -> bool {
    let has_any = |kind: ObjectKey| world.objects.for_hints(&kind.group, &kind.kind).next().is_some();
    unlisted.cause == ListFailureCause::NotSaved && unlisted.known().is_some_and(|it| has_any(it.key()))
}

fn failed(unlisted: &ListFailure) -> Finding {
    let message = format!("{} could not be listed: {}", unlisted.resource, unlisted.reason());
    let fix = match unlisted.cause {
        ListFailureCause::Forbidden => {
            "grant that permission; the ClusterRole in deploy/rbac.yaml has all that are needed"
        }
        _ => "run again, with a longer --request-timeout if the server is slow",
    };
    Finding::unknown(
        Code::ListFailed,
        Stage::Api,
        &ObjectKey::cluster(),
        format!("list:{}", unlisted.resource),
        message,
    )
    .fixed_by(fix)
}

/// One command saves them all, so they are one finding.
fn not_saved(resources: &[&str]) -> Finding {
    let message = format!("the verdict needs lists that were not saved: {}", resources.join(", "));
    let fix =
        FixAdvice::new(format!("add the output of `kubectl get {} -A -o json` to the input", resources.join(",")))
            .or(format!("if the cluster has none of them, accept that with an ignore rule for the gap {NOT_SAVED}"));
    Finding {
        fix: Some(fix),
        ..Finding::unknown(Code::ListFailed, Stage::Api, &ObjectKey::cluster(), NOT_SAVED.into(), message)
    }
}
