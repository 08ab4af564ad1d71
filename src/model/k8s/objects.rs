//! The objects of a World, by key.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::failed_list_reads::FailedListReads;
use super::object::{FileLocation, Object, ObjectKey};
use crate::json::Value;

/// The objects of a World, with their earlier definitions and those that the change has deleted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Objects {
    by_key: HashSet<ObjectByKey>,
    /// The same objects, in the order of their keys.
    in_order: BTreeSet<ObjectByKey>,
    /// Earlier, different definitions of a workload, as in a repository with a folder for each environment.
    alternates: BTreeMap<ObjectKey, Vec<Arc<Object>>>,
    /// Every other earlier definition. They are not simulated, but a fix may have to edit them.
    shadowed: BTreeMap<ObjectKey, Vec<Arc<Object>>>,
    /// The objects that the change deletes. Only a deletion shows that one is absent: files may leave it out.
    deleted: BTreeMap<ObjectKey, Option<Arc<Object>>>,
    /// The failed lists that have been looked for. Shared with every copy, so it covers each step of a change.
    reads: Option<Arc<FailedListReads>>,
}

impl Objects {
    pub(crate) fn watch(&mut self, reads: FailedListReads) {
        self.reads = Some(Arc::new(reads));
    }

    /// Whether something has looked among the objects of a resource that is watched.
    pub(crate) fn was_searched_for(&self, resource: &str) -> bool {
        self.reads.as_ref().is_some_and(|reads| reads.includes(resource))
    }

    /// Records that the verdict hangs on the list of this kind.
    pub(crate) fn note_read(&self, group: &str, kind: &str) {
        if let Some(reads) = &self.reads {
            reads.note(group, kind);
        }
    }

    pub(crate) fn get(&self, key: &ObjectKey) -> Option<&Arc<Object>> {
        let found = self.by_key.get(key).map(|it| &it.0);
        if found.is_none() {
            self.note_read(&key.group, &key.kind);
        }
        found
    }

    pub(crate) fn find(&self, kind: &str, namespace: &str, name: &str) -> Option<&Arc<Object>> {
        self.get(&ObjectKey::built_in(kind, namespace, name))
    }

    /// The objects of a built-in kind, by namespace and then name.
    pub(crate) fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Arc<Object>> {
        self.of_group("", kind)
    }

    /// What `read` makes of each object of a built-in kind, in the same order. They are opened in parallel.
    pub(crate) fn read_each<T: Send>(&self, kind: &str, read: impl Fn(&Object, Value) -> T + Sync) -> Vec<T> {
        Vec::from_iter(self.of_kind(kind)).into_par_iter().map(|object| read(object, object.value())).collect()
    }

    /// The objects of one kind in one namespace. `like` has no name.
    pub(crate) fn beside(&self, like: ObjectKey) -> impl Iterator<Item = &Arc<Object>> {
        self.note_read(&like.group, &like.kind);
        let from_first = self.starting_at(like.clone());
        let is_beside = move |key: &ObjectKey| {
            (&key.group, &key.kind, &key.namespace) == (&like.group, &like.kind, &like.namespace)
        };
        from_first.take_while(move |it| is_beside(&it.key))
    }

    /// The objects of a kind outside the built-in groups.
    pub(crate) fn of_group<'a>(&'a self, group: &'a str, kind: &'a str) -> impl Iterator<Item = &'a Arc<Object>> {
        self.note_read(group, kind);
        self.for_hints(group, kind)
    }

    /// The same, for a reader that yields no more than advice or a risk, so that the verdict stands without the list.
    pub(crate) fn for_hints<'a>(&'a self, group: &'a str, kind: &'a str) -> impl Iterator<Item = &'a Arc<Object>> {
        let from_first = self.starting_at(ObjectKey { group: group.into(), ..ObjectKey::built_in(kind, "", "") });
        from_first.take_while(move |it| (&*it.key.group, &*it.key.kind) == (group, kind))
    }

    /// The objects outside the built-in groups, whose empty name sorts before any other.
    pub(crate) fn custom(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.starting_at(ObjectKey { group: "\0".into(), ..ObjectKey::built_in("", "", "") })
    }

    fn starting_at(&self, first: ObjectKey) -> impl Iterator<Item = &Arc<Object>> {
        self.in_order.range(first..).map(|it| &it.0)
    }

    pub(crate) fn count(&self, kind: &str) -> usize {
        self.of_kind(kind).count()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.in_order.iter().map(|it| &it.0)
    }

    /// The earlier definitions of workloads, each with its number among those of its workload, from 1.
    pub(crate) fn alternates(&self) -> impl Iterator<Item = (&Arc<Object>, usize)> {
        self.alternates.values().flat_map(|definitions| definitions.iter().zip(1..))
    }

    /// Returns the object that this one replaces.
    pub(crate) fn insert(&mut self, object: Arc<Object>) -> Option<Arc<Object>> {
        self.deleted.remove(&object.key);
        self.in_order.replace(ObjectByKey(object.clone()));
        self.by_key.replace(ObjectByKey(object)).map(|it| it.0)
    }

    fn remove(&mut self, key: &ObjectKey) -> Option<Arc<Object>> {
        self.in_order.remove(key);
        self.by_key.take(key).map(|it| it.0)
    }

    /// Every definition of an object. The one in force comes first.
    pub(crate) fn definitions(&self, key: &ObjectKey) -> impl Iterator<Item = &Arc<Object>> + use<'_> {
        self.get(key)
            .into_iter()
            .chain([self.alternates.get(key), self.shadowed.get(key)].into_iter().flatten().flatten())
    }

    /// The definition that starts at `origin`, or else the one in force.
    pub(crate) fn defined_at(&self, key: &ObjectKey, origin: Option<&FileLocation>) -> Option<&Arc<Object>> {
        self.definitions(key).find(|it| it.origin.as_ref() == origin).or(self.get(key))
    }

    /// Puts a new form in the place of one definition.
    pub(crate) fn replace(&mut self, old: &Arc<Object>, new: Arc<Object>) {
        let earlier = [self.alternates.get_mut(&old.key), self.shadowed.get_mut(&old.key)];
        if let Some(place) = earlier.into_iter().flatten().flatten().find(|it| Arc::ptr_eq(it, old)) {
            *place = new;
            return;
        }
        self.remove(&old.key);
        self.insert(new);
    }

    pub(crate) fn keep_alternate(&mut self, object: Arc<Object>) {
        self.alternates.entry(object.key.clone()).or_default().push(object);
    }

    pub(crate) fn keep_shadowed(&mut self, object: Arc<Object>) {
        self.shadowed.entry(object.key.clone()).or_default().push(object);
    }

    pub(crate) fn drop_alternates(&mut self, key: &ObjectKey) {
        self.alternates.remove(key);
        self.shadowed.remove(key);
    }

    /// Deleting a Namespace takes its contents too.
    pub(crate) fn delete(&mut self, key: &ObjectKey) {
        let object = self.remove(key);
        self.drop_alternates(key);
        if key.is("Namespace") {
            let is_outside = |it: &ObjectByKey| it.0.key.namespace != key.name;
            self.by_key.retain(is_outside);
            self.in_order.retain(is_outside);
        }
        self.deleted.entry(key.clone()).or_insert(object);
    }

    /// The object, even if the change has deleted it.
    pub(crate) fn before_deletion(&self, key: &ObjectKey) -> Option<&Arc<Object>> {
        self.get(key).or_else(|| self.deleted.get(key)?.as_ref())
    }

    pub(crate) fn has_deletions(&self) -> bool {
        !self.deleted.is_empty()
    }

    pub(crate) fn was_deleted(&self, key: &ObjectKey) -> bool {
        self.has_deletions()
            && (self.deleted.contains_key(key)
                || self.deleted.contains_key(&ObjectKey::built_in("Namespace", "", &key.namespace)))
    }
}

/// No two may have the same key.
impl FromIterator<Arc<Object>> for Objects {
    fn from_iter<I: IntoIterator<Item = Arc<Object>>>(objects: I) -> Self {
        let all = Vec::from_iter(objects.into_iter().map(ObjectByKey));
        let (by_key, in_order) = rayon::join(|| all.iter().cloned().collect(), || all.iter().cloned().collect());
        Self { by_key, in_order, ..Self::default() }
    }
}

/// An object that compares and hashes as its key, so that a set needs no copy of the key.
#[derive(Clone, Debug)]
struct ObjectByKey(Arc<Object>);

impl Borrow<ObjectKey> for ObjectByKey {
    fn borrow(&self) -> &ObjectKey {
        &self.0.key
    }
}

impl PartialEq for ObjectByKey {
    fn eq(&self, other: &Self) -> bool {
        self.0.key == other.0.key
    }
}

impl Eq for ObjectByKey {}

impl PartialOrd for ObjectByKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for ObjectByKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.key.cmp(&other.0.key)
    }
}

impl Hash for ObjectByKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.key.hash(state);
    }
}
