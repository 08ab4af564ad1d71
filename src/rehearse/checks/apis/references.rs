//! Objects that name an API group or version which is no longer there.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::model::apis::{Api, group_of};
use crate::model::finding::{Code, Evidence, Finding, Outcome, Role, Stage};
use crate::model::object::Object;
use crate::rehearse::api_changes::{Fortune, Outlook, Prospect};
use crate::rehearse::checks::{Context, Output};
use crate::rehearse::findings::Failure;

pub(in crate::rehearse) fn check(context: &Context<'_>, out: &mut Output) {
    let Context { applied: world, apis: outlook, .. } = *context;
    let mut going: Vec<(&Api, Prospect)> = Vec::new();
    for api in outlook.all().filter(|api| api.removed.is_some_and(|it| outlook.step_to(it).is_some())) {
        going.extend(outlook.of_kind(&api.version, &api.kind).map(|prospect| (api, prospect)));
    }
    going.sort_by_key(|(api, _)| (&api.resource, &api.version));
    let objects = &world.objects;
    let roles = ["Role", "ClusterRole"].into_iter().flat_map(|kind| objects.for_hints("", kind));
    if !going.is_empty() {
        out.findings
            .extend(roles.filter(|it| it.mentions("\"extensions\"")).filter_map(|it| role(it, &going, outlook)));
    }
    let autoscalers = objects.of_group("autoscaling", "HorizontalPodAutoscaler");
    out.findings.extend(autoscalers.filter_map(|it| autoscaler(it, outlook)));
    let lost = BTreeSet::from_iter(outlook.losses(|_| true).iter().map(|(version, _)| format!("\"{version}\"")));
    let owned: Vec<_> = objects
        .all()
        .filter(|it| it.mentions("\"ownerReferences\"") && lost.iter().any(|version| it.mentions(version)))
        .collect();
    out.findings.par_extend(owned.into_par_iter().filter_map(|it| owner(it, outlook)));
}

pub(super) fn on(object: &Object, outcome: Outcome, pointer: &str, message: String, prospect: &Prospect) -> Finding {
    let evidence = vec![Evidence::at(object, pointer)];
    let finding = Finding::new(Code::ApiReferenced, outcome, Stage::Api, object.key.clone(), message)
        .identified_by(None, pointer);
    Finding { evidence, step: prospect.step, ..finding }.because(Role::After, &prospect.cause)
}

/// A rule names no version, so only a resource that changes its group slips out of one.
fn role(object: &Object, going: &[(&Api, Prospect)], outlook: &Outlook<'_>) -> Option<Finding> {
    let value = object.value();
    if value["metadata"]["labels"]["kubernetes.io/bootstrapping"].is_string() || value["aggregationRule"].is_object() {
        return None;
    }
    let grants = |version: &str, resource: &str| {
        let mut rules = value["rules"].items().iter();
        rules.any(|rule| rule["apiGroups"].covers(group_of(version)) && rule["resources"].covers(resource))
    };
    let is_lost = |(Api { version, resource, .. }, prospect): &&(&Api, Prospect)| {
        let heirs = if grants(version, resource) { outlook.heirs(version, resource, prospect) } else { Vec::new() };
        !heirs.is_empty() && !heirs.iter().any(|heir| grants(heir, resource))
    };
    let lost: Vec<_> = going.iter().filter(is_lost).collect();
    let resources = Vec::from_iter(BTreeSet::from_iter(lost.iter().map(|(api, _)| api.resource.as_str()))).join(", ");
    let groups = BTreeSet::from_iter(lost.iter().filter_map(|(_, it)| Some(group_of(it.successor.as_ref()?))));
    let (api, prospect) = lost.first()?;
    let message = format!("it grants {resources} only in the API group {}", group_of(&api.version));
    let finding = on(object, Outcome::AtRisk, "/rules", message, prospect)
        .so("whoever moves to the new group is forbidden there");
    Some(finding.fixed_by(format!("add {} to that rule's apiGroups", Vec::from_iter(groups).join(" and "))))
}

/// The controller looks its target up by group and kind alone.
fn autoscaler(object: &Object, outlook: &Outlook<'_>) -> Option<Finding> {
    let target = object.value()["spec"]["scaleTargetRef"].take();
    let (version, kind) = (target["apiVersion"].text(), target["kind"].text());
    let prospect = outlook.of_kind(version, kind).filter(|it| matches!(it.fortune, Fortune::Goes | Fortune::Gone))?;
    let group = group_of(version);
    let finding = |outcome, message| {
        on(object, outcome, "/spec/scaleTargetRef", message, &prospect).fixed_by(prospect.remedy("scaleTargetRef"))
    };
    if prospect.successor.as_ref().is_some_and(|it| group_of(it) == group) {
        return (prospect.fortune == Fortune::Goes)
            .then(|| finding(Outcome::Advice, format!("its target names {version}, of which only the group counts")));
    }
    let outcome = Failure { fails_today: prospect.fortune == Fortune::Gone, is_triggered: false }.outcome();
    let message = format!("FailedGetScale: no matches for kind {kind:?} in group {group:?}");
    Some(finding(outcome, message).in_manifest(!object.from_server).so("it stops scaling"))
}

fn owner(object: &Object, outlook: &Outlook<'_>) -> Option<Finding> {
    object.value()["metadata"]["ownerReferences"].items().iter().find_map(|owner| {
        let version = owner["apiVersion"].text();
        let prospect = outlook
            .of_kind(version, owner["kind"].text())
            .filter(|it| it.fortune == Fortune::Goes && it.successor.is_some())?;
        let message = format!("its owner reference names {version} {}", prospect.kind);
        let finding = on(object, Outcome::Advice, "/metadata/ownerReferences", message, &prospect);
        Some(
            finding
                .so("the garbage collector cannot look that owner up, and leaves this behind")
                .fixed_by(prospect.remedy("the reference")),
        )
    })
}
