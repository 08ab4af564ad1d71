//! The forms in which remedies are written: a folder of manifests, a Kustomize component, or the user's own files.

mod choice;
mod component;
mod editable;
mod folder;
mod in_place;
mod manifest;
mod notes;

use std::path::Path;

use self::choice::PreferredDefinition;
pub(super) use self::in_place::file_of;
pub(crate) use self::in_place::write as in_place;
use crate::error::Error;
use crate::json::redacted::REDACTED;
use crate::model::result::fix_plan::{FixPlan, ObjectEdit};
use crate::text::plural::counted;
use crate::yaml::rewrite::to_yaml;

/// In a folder of manifests, the component for what cannot simply be applied.
const COMPONENT: &str = "kustomize";

/// A file to write: its path inside the folder, and its text.
type OutputFile = (String, String);

/// Writes a folder of manifests. Returns the lines that tell the user what was written.
pub(crate) fn manifests(plan: &FixPlan, destination: &Path) -> Result<Vec<String>, Error> {
    let (chosen, mut cautions) = choice::one_each(&plan.object_edits, PreferredDefinition::Live)?;
    if chosen.is_empty() {
        return Ok(nothing_for(destination));
    }
    let mut files = Vec::new();
    let mut patched = Vec::new();
    let mut unwritten = Vec::new();
    for (name, object_edit) in named(&chosen) {
        let Some(text) = manifest::of(object_edit).map(|it| to_yaml(&it)) else { continue };
        // A snapshot lacks the values that the last `kubectl apply` set, and a manifest without them would erase them.
        // A file that SOPS has encrypted lacks them too.
        let is_whole = !text.contains(REDACTED) && !text.contains(editable::CIPHERTEXT);
        if !is_whole || !object_edit.managed_by.is_empty() {
            patched.push((name.clone(), object_edit));
        }
        if object_edit.is_live
            && is_whole
            && let Some(file) = object_edit.source()
        {
            cautions.push(format!(
                "{name} holds the values of {file}, so applying it undoes any change to the live object since"
            ));
        }
        if is_whole { files.push((name, text)) } else { unwritten.push(object_edit) }
    }
    let mut told = vec![format!(
        "wrote {} to {}; {} says how to apply and undo the fixes",
        counted(files.len(), "manifest"),
        destination.display(),
        notes::FILE
    )];
    if !patched.is_empty() {
        files.extend(component::files(&patched).into_iter().map(|(name, text)| (format!("{COMPONENT}/{name}"), text)));
        told.push(format!(
            "{COMPONENT}/ has {} of the fixes as a Kustomize component, for an overlay or a Helm post-renderer",
            patched.len()
        ));
    }
    if !unwritten.is_empty() {
        told.push(format!(
            "for {} with redacted or encrypted values there is a `kubectl patch` command and no manifest",
            counted(unwritten.len(), "object")
        ));
    }
    files
        .push((notes::FILE.into(), notes::text(plan, &chosen, notes::FixOutputForm::Manifests(&unwritten, &cautions))));
    told.extend(cautions);
    folder::write(destination, &files).map(|()| told)
}

pub(crate) fn kustomize(plan: &FixPlan, destination: &Path) -> Result<Vec<String>, Error> {
    let (chosen, _) = choice::one_each(&plan.object_edits, PreferredDefinition::File)?;
    if chosen.is_empty() {
        return Ok(nothing_for(destination));
    }
    let mut files = component::files(&named(&chosen));
    files.push((notes::FILE.into(), notes::text(plan, &chosen, notes::FixOutputForm::Component)));
    let told = format!("wrote a Kustomize component to {}; {} says how to use it", destination.display(), notes::FILE);
    folder::write(destination, &files).map(|()| vec![told])
}

/// What to say when there is nothing to write. No folder is made, as neither kubectl nor `check
/// --apply` takes an empty one.
fn nothing_for(destination: &Path) -> Vec<String> {
    let state =
        if destination.exists() { "is left as it was, and holds none of this run's fixes" } else { "was not made" };
    vec![format!("{} {state}", destination.display())]
}

/// Gives each edit a numbered file name, as kubectl takes a folder's files in the order of their
/// names.
fn named<'a>(object_edits: &[&'a ObjectEdit]) -> Vec<(String, &'a ObjectEdit)> {
    let width = object_edits.len().to_string().len();
    object_edits.iter().zip(1..).map(|(it, number)| (format!("{number:0width$}-{}", file_name(it)), *it)).collect()
}

fn file_name(object_edit: &ObjectEdit) -> String {
    let key = &object_edit.key;
    let words =
        Vec::from_iter([&*key.kind, &key.namespace, &key.name].into_iter().filter(|it| !it.is_empty())).join("-");
    let safe = words
        .chars()
        .take(120)
        .map(|c| if c.is_ascii_alphanumeric() || c == '.' { c.to_ascii_lowercase() } else { '-' });
    format!("{}.yaml", String::from_iter(safe))
}
