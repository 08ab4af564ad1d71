//! Objects that name an API group or version which is no longer there.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::model::k8s::object::Object;
use crate::model::release::apis::{ApiLifecycle, group_of};
use crate::model::result::finding::{Code, Evidence, Finding, Outcome, Role, Stage};
use crate::rehearse::api_changes::{ApiChange, ApiChanges, ApiStatus};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::FailureOnset;

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { applied: world, apis: api_changes, .. } = *context;
    let mut going: Vec<(&ApiLifecycle, ApiChange)> = Vec::new();
    for api in api_changes.all().filter(|api| api.removed.is_some_and(|it| api_changes.step_to(it).is_some())) {
        going.extend(api_changes.of_kind(&api.version, &api.kind).map(|api_change| (api, api_change)));
    }
    going.sort_by_key(|(api, _)| (&api.resource, &api.version));
    let objects = &world.objects;
    let roles = ["Role", "ClusterRole"].into_iter().flat_map(|kind| objects.for_hints("", kind));
    if !going.is_empty() {
        out.findings
            .extend(roles.filter(|it| it.mentions("\"extensions\"")).filter_map(|it| role(it, &going, api_changes)));
    }
    let autoscalers = objects.of_group("autoscaling", "HorizontalPodAutoscaler");
    out.findings.extend(autoscalers.filter_map(|it| autoscaler(it, api_changes)));
    let lost = BTreeSet::from_iter(api_changes.losses(|_| true).iter().map(|(version, _)| format!("\"{version}\"")));
    let owned: Vec<_> = objects
        .all()
        .filter(|it| it.mentions("\"ownerReferences\"") && lost.iter().any(|version| it.mentions(version)))
        .collect();
    out.findings.par_extend(owned.into_par_iter().filter_map(|it| owner(it, api_changes)));
}

pub(super) fn on(object: &Object, outcome: Outcome, pointer: &str, message: String, api_change: &ApiChange) -> Finding {
    let evidence = vec![Evidence::at(object, pointer)];
    let finding = Finding::new(Code::ApiReferenced, outcome, Stage::Api, object.key.clone(), message)
        .identified_by(None, pointer);
    Finding { evidence, step: api_change.step, ..finding }.because(Role::After, &api_change.cause)
}

/// A rule names no version, so only a resource that changes its group slips out of one.
fn role(object: &Object, going: &[(&ApiLifecycle, ApiChange)], api_changes: &ApiChanges<'_>) -> Option<Finding> {
    let value = object.value();
    if value["metadata"]["labels"]["kubernetes.io/bootstrapping"].is_string() || value["aggregationRule"].is_object() {
        return None;
    }
    let grants = |version: &str, resource: &str| {
        let mut rules = value["rules"].items().iter();
        rules.any(|rule| rule["apiGroups"].covers(group_of(version)) && rule["resources"].covers(resource))
    };
    let is_lost = |(ApiLifecycle { version, resource, .. }, api_change): &&(&ApiLifecycle, ApiChange)| {
        let heirs =
            if grants(version, resource) { api_changes.heirs(version, resource, api_change) } else { Vec::new() };
        !heirs.is_empty() && !heirs.iter().any(|heir| grants(heir, resource))
    };
    let lost: Vec<_> = going.iter().filter(is_lost).collect();
    let resources = Vec::from_iter(BTreeSet::from_iter(lost.iter().map(|(api, _)| api.resource.as_str()))).join(", ");
    let groups = BTreeSet::from_iter(lost.iter().filter_map(|(_, it)| Some(group_of(it.successor.as_ref()?))));
    let (api, api_change) = lost.first()?;
    let message = format!("it grants {resources} only in the API group {}", group_of(&api.version));
    let finding = on(object, Outcome::AtRisk, "/rules", message, api_change)
        .so("whoever moves to the new group is forbidden there");
    Some(finding.fixed_by(format!("add {} to that rule's apiGroups", Vec::from_iter(groups).join(" and "))))
}

/// The controller looks its target up by group and kind alone.
fn autoscaler(object: &Object, api_changes: &ApiChanges<'_>) -> Option<Finding> {
    let target = object.value()["spec"]["scaleTargetRef"].take();
    let version = target["apiVersion"].text();
    let kind = target["kind"].text();
    let api_change =
        api_changes.of_kind(version, kind).filter(|it| matches!(it.status, ApiStatus::Goes | ApiStatus::Gone))?;
    let group = group_of(version);
    let finding = |outcome, message| {
        on(object, outcome, "/spec/scaleTargetRef", message, &api_change).fixed_by(api_change.remedy("scaleTargetRef"))
    };
    if api_change.successor.as_ref().is_some_and(|it| group_of(it) == group) {
        if api_change.status != ApiStatus::Goes {
            return None;
        }
        return Some(finding(Outcome::Advice, format!("its target names {version}, of which only the group counts")));
    }
    let outcome = FailureOnset { fails_today: api_change.status == ApiStatus::Gone, is_triggered: false }.outcome();
    let message = format!("FailedGetScale: no matches for kind {kind:?} in group {group:?}");
    Some(finding(outcome, message).in_manifest(!object.from_server).so("it stops scaling"))
}

fn owner(object: &Object, api_changes: &ApiChanges<'_>) -> Option<Finding> {
    object.value()["metadata"]["ownerReferences"].items().iter().find_map(|owner| {
        let version = owner["apiVersion"].text();
        let api_change = api_changes
            .of_kind(version, owner["kind"].text())
            .filter(|it| it.status == ApiStatus::Goes && it.successor.is_some())?;
        let message = format!("its owner reference names {version} {}", api_change.kind);
        let finding = on(object, Outcome::Advice, "/metadata/ownerReferences", message, &api_change);
        Some(
            finding
                .so("the garbage collector cannot look that owner up, and leaves this behind")
                .fixed_by(api_change.remedy("the reference")),
        )
    })
}
