//! Remedies for manifests in an API version that is removed, and for autoscalers that name one.

use super::RemedyContext;
use crate::change::convert::convert;
use crate::json::json;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Code, Finding, Outcome};
use crate::model::result::remedy::{EditAction, Remedy, RemedyEdit};

/// Converts the manifest. A Helm release's stored manifest has no evidence, and has to be fixed in the chart. Where a
/// person has to decide, the finding's fix says what.
pub(super) fn of(context: &RemedyContext<'_>, finding: &mut Finding) -> Option<Remedy> {
    let objects = &context.applied.objects;
    let evidence = finding.evidence.first()?;
    let object = objects.definitions(&finding.object).find(|it| it.origin == evidence.origin)?;
    let manifest = object.value();
    let summary = &finding.fix.as_ref()?.summary;
    if finding.code == Code::ThirdPartyResource {
        let definition = convert(&manifest, "apiextensions.k8s.io/v1beta1", objects).ok()?.object;
        if objects.get(&ObjectKey::of(&definition)).is_some() {
            let fix = finding.fix.as_mut()?;
            fix.summary = "its CustomResourceDefinition is written; finish the move while the cluster is at 1.7".into();
            *fix.steps.first_mut()? = "see that the definition is applied, and Established".into();
            return None;
        }
        let remedy =
            Remedy::new(summary, [RemedyEdit::creating(definition), RemedyEdit::of(object, EditAction::Delete(true))]);
        return Some(finding.fix.iter().flat_map(|fix| fix.steps.iter().skip(1)).fold(remedy, Remedy::noting));
    }
    let to = context.api_changes.heir(manifest["apiVersion"].text(), &object.key.kind)?;
    let conversion = match convert(&manifest, &to, objects) {
        Ok(conversion) => conversion,
        Err(obstacle) => {
            finding.fix.as_mut()?.steps.push(obstacle);
            return None;
        }
    };
    let edit = RemedyEdit::of(object, EditAction::Convert(to));
    Some(Remedy { weakens: conversion.weakens, notes: conversion.notes, ..Remedy::new(summary, [edit]) })
}

pub(super) fn retargeting(context: &RemedyContext<'_>, finding: &Finding) -> Option<Remedy> {
    let is_wanted = &*finding.object.kind == "HorizontalPodAutoscaler" && !finding.outcome.is_warning();
    if !is_wanted {
        return None;
    }
    let target = context.editable(&finding.object)?.value()["spec"]["scaleTargetRef"].take();
    let to = context.api_changes.heir(target["apiVersion"].text(), target["kind"].text())?;
    let patch = json!({"spec": {"scaleTargetRef": {"apiVersion": to}}});
    let alike = context.applied.objects.definitions(&finding.object).filter(|it| {
        let own = it.value()["spec"]["scaleTargetRef"].take();
        ["apiVersion", "kind"].iter().all(|field| own[field] == target[field])
    });
    let remedy = Remedy::new(
        &finding.fix.as_ref()?.summary,
        alike.map(|it| RemedyEdit::of(it, EditAction::Patch(patch.clone().into()))),
    );
    let is_stalled = finding.outcome == Outcome::AlreadyBroken;
    Some(if is_stalled { remedy.noting("it does not scale today, and will start to") } else { remedy })
}
