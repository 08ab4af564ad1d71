//! The notes that go beside the manifests: how to apply them, what each is for, and how to undo it.

use super::{COMPONENT, manifest};
use crate::model::json::Value;
use crate::model::overlay::Overlay;
use crate::model::plan::{Amendment, Plan};
use crate::model::remedy::Action;
use crate::report::kubectl;
use crate::report::plan::warnings;
use crate::report::terminal::Plain;

pub(super) const FILE: &str = "NOTES.txt";

#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    /// With the objects that have no manifest, and what to know before applying the rest.
    Manifests(&'a [&'a Amendment], &'a [String]),
    Component,
}

pub(super) fn text(plan: &Plan, amendments: &[&Amendment], form: Form<'_>) -> String {
    let mut lines: Vec<String> = vec![String::new(), "APPLY".into()];
    match form {
        Form::Manifests(unwritten, cautions) => {
            lines.extend(["  kubectl diff -f .", "  kubectl apply -f ."].map(String::from));
            if amendments.iter().any(|it| it.before.as_ref().is_some_and(|it| it.from_server)) {
                lines.push("  Those for live objects hold today's values, so write them anew if the cluster has changed.".into());
            }
            if amendments.iter().any(|it| it.source().is_some()) {
                lines.push("  Those made from your files hold the files' values, which may not be the cluster's.".into());
            }
            lines.extend(cautions.iter().map(|it| format!("  {it}")));
            for amendment in unwritten {
                let patch = manifest::patch(amendment);
                // A new API version is no patch.
                lines.push(match patch.entries().next() {
                    Some(_) => format!("  {}", patching(amendment, &patch)),
                    None => format!("  Edit the file of {} by hand, as REMEDIES says.", amendment.key),
                });
            }
            if amendments.iter().any(|it| !it.managed_by.is_empty()) {
                lines.push(format!("  For what Helm or a GitOps tool manages, list {COMPONENT}/ under `components` in the overlay or post-renderer."));
            }
        }
        Form::Component => lines.push("  List this folder under `components` in your kustomization.yaml. A patch whose object is not in the build does nothing.".into()),
    }
    lines.extend([String::new(), "REMEDIES".into()]);
    for offer in &plan.remedies {
        lines.extend(offer.remedy.edits.iter().map(|edit| format!("  {}", edit.object)));
        lines.push(format!("    {}", offer.remedy.summary));
        lines.extend(warnings(offer, plan).into_iter().map(|(label, text)| format!("    {label}: {text}")));
    }
    lines.extend(plan.notes.iter().map(|note| format!("  {note}")));
    lines.extend([String::new(), "UNDO".into()]);
    match form {
        Form::Manifests(..) => {
            lines.extend(amendments.iter().copied().rev().filter_map(undoing).map(|step| format!("  {step}")))
        }
        Form::Component => lines.push("  Take the component out again.".into()),
    }
    String::from_iter(lines.iter().map(|line| format!("{}\n", Plain(line))))
}

fn undoing(amendment: &Amendment) -> Option<String> {
    let Some(before) = amendment.before.as_ref().map(|it| it.value()) else {
        return Some(kubectl::on_object("delete", &amendment.key, &[]));
    };
    let is_patched = amendment.edits.iter().any(|edit| matches!(edit.action, Action::Patch(_)));
    let reverse = manifest::reverse(&Overlay::for_patching(&amendment.key), "", &manifest::patch(amendment), &before);
    is_patched.then(|| patching(amendment, &reverse))
}

fn patching(amendment: &Amendment, patch: &Value) -> String {
    kubectl::on_object("patch", &amendment.key, &[&format!("--patch={patch}")])
}
