//! The notes that go beside the manifests: how to apply them, what each is for, and how to undo it.

use super::{COMPONENT, manifest};
use crate::json::Value;
use crate::model::k8s::apply_merge::ApplyMerge;
use crate::model::result::fix_plan::{FixPlan, ObjectEdit};
use crate::model::result::remedy::EditAction;
use crate::report::kubectl;
use crate::report::plan::warnings;
use crate::report::terminal::TerminalSafe;

pub(super) const FILE: &str = "NOTES.txt";

/// The kind of folder that the notes describe.
#[derive(Clone, Copy)]
pub(super) enum FixOutputForm<'a> {
    /// Plain manifests, with the objects that have none, and what to know before applying the rest.
    Manifests(&'a [&'a ObjectEdit], &'a [String]),
    Component,
}

pub(super) fn text(plan: &FixPlan, object_edits: &[&ObjectEdit], form: FixOutputForm<'_>) -> String {
    let mut lines: Vec<String> = vec![String::new(), "APPLY".into()];
    match form {
        FixOutputForm::Manifests(unwritten, cautions) => {
            lines.extend(["  kubectl diff -f .", "  kubectl apply -f ."].map(String::from));
            if object_edits.iter().any(|it| it.before.as_ref().is_some_and(|it| it.from_server)) {
                lines.push("  Those for live objects hold today's values, so run `fix` again if the cluster has changed.".into());
            }
            if object_edits.iter().any(|it| it.source().is_some()) {
                lines.push("  Those made from your files hold the files' values, which may not be the cluster's.".into());
            }
            lines.extend(cautions.iter().map(|it| format!("  {it}")));
            for object_edit in unwritten {
                let patch = manifest::patch(object_edit);
                // A new API version is no patch.
                lines.push(match patch.entries().next() {
                    Some(_) => format!("  {}", patching(object_edit, &patch)),
                    None => format!("  Edit the file of {} by hand, as REMEDIES says.", object_edit.key),
                });
            }
            if object_edits.iter().any(|it| !it.managed_by.is_empty()) {
                lines.push(format!("  For what Helm or a GitOps tool manages, list {COMPONENT}/ under `components` in the overlay or post-renderer."));
            }
        }
        FixOutputForm::Component => lines.push("  List this folder under `components` in your kustomization.yaml. A patch whose object is not in the build does nothing.".into()),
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
        FixOutputForm::Manifests(..) => {
            lines.extend(object_edits.iter().copied().rev().filter_map(undoing).map(|step| format!("  {step}")))
        }
        FixOutputForm::Component => lines.push("  Take the component out again.".into()),
    }
    String::from_iter(lines.iter().map(|line| format!("{}\n", TerminalSafe(line))))
}

fn undoing(object_edit: &ObjectEdit) -> Option<String> {
    let Some(before) = object_edit.before.as_ref().map(|it| it.value()) else {
        return Some(kubectl::on_object("delete", &object_edit.key, &[]));
    };
    let is_patched = object_edit.edits.iter().any(|edit| matches!(edit.action, EditAction::Patch(_)));
    let reverse =
        manifest::reverse(&ApplyMerge::for_patching(&object_edit.key), "", &manifest::patch(object_edit), &before);
    is_patched.then(|| patching(object_edit, &reverse))
}

fn patching(object_edit: &ObjectEdit, patch: &Value) -> String {
    kubectl::on_object("patch", &object_edit.key, &[&format!("--patch={patch}")])
}
