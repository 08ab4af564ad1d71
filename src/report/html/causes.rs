//! The root causes, as the page's script takes them.

use std::collections::{BTreeMap, BTreeSet};

use crate::json::{Value, json};
use crate::model::cluster::redact::redact_fields;
use crate::model::result::finding::Finding;
use crate::model::result::remedy::{EditAction, RemedyEdit};
use crate::model::result::report::Report;
use crate::report::groups::FindingGroup;
use crate::report::{kubectl, one_line_causes, reference, wording};

pub(super) fn all(groups: &[FindingGroup<'_>], report: &Report) -> Value {
    groups.iter().map(|group| cause(group, report)).collect()
}

/// One sentence on each finding code in the report.
pub(super) fn meanings(report: &Report) -> BTreeMap<&'static str, String> {
    let codes = BTreeSet::from_iter(report.findings.iter().map(|finding| finding.code));
    codes.into_iter().map(|code| (code.name(), reference::gist(code).replace('`', ""))).collect()
}

fn cause(group: &FindingGroup<'_>, report: &Report) -> Value {
    let finding = group.first();
    json!({
        "outcome": finding.outcome,
        "code": finding.code,
        "stage": finding.stage,
        "certain": finding.certain,
        "isBrief": one_line_causes::covers(group, report),
        "subject": group.subject(),
        "when": wording::when(finding, report),
        "message": finding.message,
        "reasons": Vec::from_iter(wording::reasons(finding)),
        "fixes": Vec::from_iter(wording::fixes(finding)),
        "warnings": warnings(group),
        "quotation": wording::quotation(finding),
        "members": Vec::from_iter(group.findings.iter().copied().map(member)),
        "takesDown": group.consequence_count(),
        "consequences": all(&group.consequences, report),
    })
}

fn member(finding: &Finding) -> Value {
    let edits = finding.remedies.first().map_or(&[][..], |remedy| &remedy.edits);
    json!({
        "name": wording::object(finding),
        "namespace": finding.object.namespace,
        "place": wording::place(finding),
        "from": wording::managers(finding),
        // Half of a remedy would do harm.
        "commands": edits.iter().map(command).collect::<Option<Vec<_>>>().unwrap_or_default(),
    })
}

/// The `kubectl` command that makes an edit, if there is one. A conversion is an edit to a file,
/// and a deletion is left to a person.
fn command(edit: &RemedyEdit) -> Option<String> {
    match &edit.action {
        EditAction::Patch(patch) if may_hold_a_secret(&patch.value()) => None,
        EditAction::Create(value) if may_hold_a_secret(value) => None,
        EditAction::Patch(patch) if edit.object.group.is_empty() => {
            let patch = &patch.value();
            Some(kubectl::on_object("patch", &edit.object, &[&format!("--patch={patch}")]))
        }
        EditAction::Create(manifest) => Some(kubectl::creating(manifest)),
        EditAction::Patch(_) | EditAction::Convert(_) | EditAction::Delete(_) => None,
    }
}

/// Whether redaction would hide any of `value`. The page is made to be passed around.
fn may_hold_a_secret(value: &Value) -> bool {
    let mut redacted = value.clone();
    redact_fields(&mut redacted);
    redacted != *value
}

/// What to know before running the commands.
fn warnings(group: &FindingGroup<'_>) -> Vec<(&'static str, String)> {
    let mut warnings = BTreeSet::new();
    for finding in &group.findings {
        let Some(remedy) = finding.remedies.first() else { continue };
        warnings.insert((0, "does", remedy.summary.clone()));
        warnings.extend(remedy.weakens.iter().map(|how| (1, "weakens", how.clone())));
        warnings.extend(remedy.notes.iter().map(|note| (2, "note", note.clone())));
        let undoes = |manager| (3, "managed", format!("{manager} will undo a direct patch, so change its source"));
        warnings.extend(finding.managed_by.first().map(undoes));
    }
    let is_news = |text: &String| group.first().fix.as_ref().is_none_or(|fix| fix.summary != *text);
    warnings.into_iter().map(|(_, label, text)| (label, text)).filter(|(_, text)| is_news(text)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::k8s::object::ObjectKey;

    #[test]
    fn a_patch_that_holds_an_environment_value_gets_no_command() {
        let patching = |container: Value| {
            let action = EditAction::Patch(json!({"spec": {"containers": [container]}}).into());
            command(&RemedyEdit { object: ObjectKey::built_in("Pod", "app", "it's"), origin: None, action })
        };
        let expected =
            r#"kubectl patch 'pod/it'\''s' --namespace=app '--patch={"spec":{"containers":[{"name":"a"}]}}'"#;
        assert_eq!(patching(json!({"name": "a"})).unwrap(), expected);
        assert_eq!(patching(json!({"name": "a", "env": [{"name": "KEY", "value": "hunter2"}]})), None);
    }
}
