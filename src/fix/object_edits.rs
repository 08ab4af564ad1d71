//! Gathers the remedies' edits by the object that they change.

use std::collections::BTreeMap;

use crate::change::remedy_edits;
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::objects::Objects;
use crate::model::result::fix_plan::ObjectEdit;
use crate::model::result::remedy::{EditAction, RemedyEdit};
use crate::triage::managers::ManagerIndex;

/// One entry for each edited definition, in the order in which to apply them: new objects first,
/// and last the Namespaces, whose edits tighten admission.
pub(super) fn of<'a>(edits: impl Iterator<Item = &'a RemedyEdit>, applied: &World) -> Vec<ObjectEdit> {
    let objects = &applied.objects;
    let mut by_definition: BTreeMap<(ObjectKey, Option<String>), Vec<RemedyEdit>> = BTreeMap::new();
    for edit in edits.flat_map(|edit| for_each_copy(edit, objects)) {
        let own =
            by_definition.entry((edit.object.clone(), edit.origin.as_ref().map(ToString::to_string))).or_default();
        if !own.contains(&edit) {
            own.push(edit);
        }
    }
    let mut namesakes: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    for it in objects.all() {
        *namesakes.entry((&it.key.kind, &it.key.name)).or_default() += 1;
    }
    let managers = ManagerIndex::new(applied);
    let object_edit = |((key, _), edits): ((ObjectKey, _), Vec<RemedyEdit>)| {
        let before = objects.defined_at(&key, edits[0].origin.as_ref()).cloned();
        let stored = before.as_ref().map(|it| it.value()).unwrap_or_default();
        ObjectEdit {
            key: key.clone(),
            managed_by: managers.of(&key, &stored["metadata"]),
            has_namesake: namesakes.get(&(&*key.kind, &*key.name)).is_some_and(|count| *count > 1),
            after: edits.iter().try_fold(stored, |object, edit| remedy_edits::edited(edit, object, objects)),
            is_live: objects.definitions(&key).any(|it| it.from_server),
            before,
            edits,
        }
    };
    let mut object_edits: Vec<ObjectEdit> = by_definition.into_iter().map(object_edit).collect();
    object_edits.sort_by_key(|it| (it.before.is_some(), it.key.is("Namespace")));
    object_edits
}

/// Repeats a patch for each identical definition of its object: only one is simulated, but each
/// needs it.
fn for_each_copy(edit: &RemedyEdit, objects: &Objects) -> Vec<RemedyEdit> {
    match (&edit.action, objects.defined_at(&edit.object, edit.origin.as_ref())) {
        (EditAction::Patch(_), Some(own)) => {
            let copies = objects.definitions(&edit.object).filter(|it| it.same_content(own));
            copies.map(|it| RemedyEdit::of(it, edit.action.clone())).collect()
        }
        _ => vec![edit.clone()],
    }
}
