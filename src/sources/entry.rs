//! What one piece of input adds to the inventory. Entries are made in parallel, and added in order.

use super::files::{Kustomization, Page, Unread};
use super::inventory::Inventory;
use super::left_out::Patch;
use super::{configuration, helm};
use crate::error::Error;
use crate::model::api_use::ApiUse;
use crate::model::definition::{self, Definition};
use crate::model::image::Sighting;
use crate::model::json::Value;
use crate::model::live_pod::{self, LivePod};
use crate::model::names;
use crate::model::object::{self, Key, Object, Origin};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The objects describe a cluster.
    Cluster,
    /// The same, but from our own snapshot, whose files and lines are nothing that a person edits.
    Snapshot,
    /// The objects are to be applied or deleted, so each is kept whole, even if it is only a patch.
    Change,
}

pub(super) enum Entry {
    Object(Object),
    Pod(LivePod, Vec<Sighting>),
    Name(Key),
    ApiUse(ApiUse),
    Revision(helm::Revision),
    Patch(Patch),
    Kustomization(Kustomization),
    Helmfile(Origin),
    ServerVersion(String, Origin),
    Page(Page),
    Unread(Unread),
    Unrelated(Origin),
    /// A workload names no namespace.
    DefaultNamespace,
}

/// For an object with a type and a name.
pub(super) fn of(mut value: Value, origin: Option<Origin>, purpose: Purpose) -> Vec<Entry> {
    let key = Key::of(&value);
    let origin = origin.filter(|_| purpose != Purpose::Snapshot);
    if let Some(name) = names::recorded(&key, &value) {
        vec![Entry::Name(name)]
    } else if purpose != Purpose::Change && key.is("Pod") {
        of_pod(&key, value, origin)
    } else if purpose != Purpose::Change && helm::is_record(&key, &value) {
        vec![Entry::Revision(helm::revision(key, &value, origin.as_ref()))]
    } else {
        let uses = api_uses(&key, &value, origin.as_ref());
        if purpose != Purpose::Change && Definition::is_kind_of(&key) && object::is_from_server(&value) {
            definition::drop_schemas(&mut value);
            value.remove(&["metadata", "annotations", object::LAST_APPLIED]);
        }
        let inner = configuration::inside(&key, &value);
        inner.into_iter().chain([value]).map(|it| Entry::Object(Object::new(it, origin.clone()))).chain(uses).collect()
    }
}

pub(super) fn api_uses(key: &Key, value: &Value, origin: Option<&Origin>) -> Vec<Entry> {
    ApiUse::all_in(key, value, origin).into_iter().map(Entry::ApiUse).collect()
}

fn of_pod(key: &Key, pod: Value, origin: Option<Origin>) -> Vec<Entry> {
    let is_static = live_pod::is_static(&pod);
    let is_bare = object::controller(&pod, "").is_none();
    let whole = (is_static || is_bare).then(|| Entry::Object(Object::new(pod.clone(), origin)));
    let is_live = !is_static && (!is_bare || pod["status"]["phase"].is_string());
    let slim = is_live.then(|| {
        let sightings = live_pod::sightings(&pod);
        Entry::Pod(LivePod::new(key, pod), sightings)
    });
    whole.into_iter().chain(slim).collect()
}

impl Entry {
    pub(super) fn add_to(self, inventory: &mut Inventory) -> Result<(), Error> {
        match self {
            Self::Object(object) => inventory.add_object(object),
            Self::Pod(pod, sightings) => inventory.add_pod(pod, sightings),
            Self::Name(key) => drop(inventory.names.insert(key)),
            Self::ApiUse(found) => inventory.api_uses.push(found),
            Self::Revision(revision) => inventory.revisions.push(revision),
            Self::Patch(patch) => inventory.left_out.patches.push(patch),
            Self::Kustomization(kustomization) => inventory.left_out.kustomizations.push(kustomization),
            Self::Helmfile(origin) => inventory.left_out.helmfiles.push(origin),
            Self::ServerVersion(version, origin) => inventory.add_version(version, origin.file.to_string())?,
            Self::DefaultNamespace => inventory.uses_default_namespace = true,
            Self::Page(page) => inventory.pages.push(page),
            Self::Unread(unread) => inventory.left_out.unread.push(unread),
            Self::Unrelated(origin) => inventory.other_documents.push(origin.to_string()),
        }
        Ok(())
    }
}
