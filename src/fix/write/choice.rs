//! Chooses one definition of each object, as an output folder has room for only one.

use std::collections::BTreeMap;

use crate::error::Error;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::fix_plan::ObjectEdit;

/// Which definition to write where an object is both live and in a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PreferredDefinition {
    Live,
    File,
}

/// One edit for each object, in their given order, and a warning for each file that goes without
/// its fix.
pub(super) fn one_each(
    object_edits: &[ObjectEdit],
    prefer: PreferredDefinition,
) -> Result<(Vec<&ObjectEdit>, Vec<String>), Error> {
    let is_preferred = |it: &ObjectEdit| it.source().is_some() == (prefer == PreferredDefinition::File);
    let mut ranked = Vec::from_iter(object_edits.iter().enumerate());
    ranked.sort_by_key(|(_, it)| !is_preferred(it));
    let mut chosen = BTreeMap::new();
    let mut told = Vec::new();
    for (index, object_edit) in ranked {
        let Some(after) = &object_edit.after else { continue };
        // A conversion may move an object to another group, and so to another key.
        let (_, first) = *chosen.entry(ObjectKey::of(after)).or_insert((index, object_edit));
        if is_preferred(first) != is_preferred(object_edit) {
            let stays = |file| format!("{file} needs the fix to {} too, or will undo it; use --write", object_edit.key);
            told.extend(object_edit.source().map(stays));
        } else if first.after != object_edit.after {
            return Err(clash(first, object_edit));
        }
    }
    let mut chosen = Vec::from_iter(chosen.into_values());
    chosen.sort_by_key(|(index, _)| *index);
    Ok((chosen.into_iter().map(|(_, it)| it).collect(), told))
}

fn clash(one: &ObjectEdit, other: &ObjectEdit) -> Error {
    let origins = [one, other].into_iter().filter_map(|it| it.before.as_ref()?.origin.as_ref());
    let places = Vec::from_iter(origins.map(ToString::to_string)).join(" and ");
    Error::new(format!(
        "{} has two definitions ({places}), and --out can hold only one; use --write, or fix one at a time",
        one.key
    ))
}
