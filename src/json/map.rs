//! A mapping in the order of its keys. Nearly all have a few entries, so a search is a short scan of a list.

use std::collections::{BTreeMap, btree_map};
use std::hash::{Hash, Hasher};
use std::{mem, vec};

use either::Either::{self, Left, Right};

use super::{Text, Value};

const LONGEST_SCAN: usize = 24;
/// An entry that comes or goes moves those after it, so a longer list becomes a tree before it is edited.
const LONGEST_EDITED_LIST: usize = 64;

/// A mapping's entries as a list, sorted by key.
type SmallMap = Vec<(Text, Value)>;
/// A mapping's entries as a tree, for a large one that is edited.
type LargeMap = BTreeMap<Text, Value>;

/// A JSON object's fields, in the order of their keys.
#[derive(Clone, Debug)]
pub(crate) struct Map(Either<SmallMap, Box<LargeMap>>);

impl Map {
    pub(crate) fn new() -> Self {
        Self(Left(Vec::new()))
    }

    pub(crate) fn len(&self) -> usize {
        either::for_both!(&self.0, entries => entries.len())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Value> {
        match &self.0 {
            Left(list) => position(list, key).map(|at| &list[at].1),
            Right(tree) => tree.get(key),
        }
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        match &mut self.0 {
            Left(list) => position(list, key).map(|at| &mut list[at].1),
            Right(tree) => tree.get_mut(key),
        }
    }

    /// The value under `key`, which is added as null if it is missing.
    pub(crate) fn slot(&mut self, key: &str) -> &mut Value {
        match self.editable() {
            Left(list) => {
                let at = position(list, key).map_or_else(|| place(list, key), Ok).unwrap_or_else(|at| {
                    list.insert(at, (key.into(), Value::Null));
                    at
                });
                &mut list[at].1
            }
            Right(tree) => tree.entry(key.into()).or_default(),
        }
    }

    pub(crate) fn remove(&mut self, key: &str) -> Option<Value> {
        match self.editable() {
            Left(list) => position(list, key).map(|at| list.remove(at).1),
            Right(tree) => tree.remove(key),
        }
    }

    fn editable(&mut self) -> &mut Either<SmallMap, Box<LargeMap>> {
        if let Left(list) = &mut self.0
            && list.len() > LONGEST_EDITED_LIST
        {
            self.0 = Right(Box::new(LargeMap::from_iter(mem::take(list))));
        }
        &mut self.0
    }

    pub(crate) fn retain(&mut self, mut is_kept: impl FnMut(&str, &mut Value) -> bool) {
        match &mut self.0 {
            Left(list) => list.retain_mut(|(key, value)| is_kept(key, value)),
            Right(tree) => tree.retain(|key, value| is_kept(key, value)),
        }
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (&str, &Value)> {
        match &self.0 {
            Left(list) => Left(list.iter().map(|(key, value)| (key.as_str(), value))),
            Right(tree) => Right(tree.iter().map(|(key, value)| (key.as_str(), value))),
        }
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Value)> {
        match &mut self.0 {
            Left(list) => Left(list.iter_mut().map(|(key, value)| (key.as_str(), value))),
            Right(tree) => Right(tree.iter_mut().map(|(key, value)| (key.as_str(), value))),
        }
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.iter_mut().map(|(_, value)| value)
    }
}

fn position(list: &SmallMap, key: &str) -> Option<usize> {
    match list.len() <= LONGEST_SCAN {
        true => list.iter().position(|(own, _)| own.len() == key.len() && own == key),
        false => place(list, key).ok(),
    }
}

fn place(list: &SmallMap, key: &str) -> Result<usize, usize> {
    list.binary_search_by(|(own, _)| own.as_str().cmp(key))
}

impl Default for Map {
    fn default() -> Self {
        Self::new()
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Left(ours), Left(theirs)) => ours == theirs,
            _ => self.iter().eq(other.iter()),
        }
    }
}

impl Eq for Map {}

impl Hash for Map {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len().hash(state);
        self.iter().for_each(|entry| entry.hash(state));
    }
}

/// Of entries with the same key, the last counts.
impl From<SmallMap> for Map {
    fn from(mut entries: SmallMap) -> Self {
        if !entries.is_sorted_by(|(a, _), (b, _)| a.bytes().lt(b.bytes())) {
            entries.reverse();
            entries.sort_by(|(a, _), (b, _)| a.cmp(b));
            entries.dedup_by(|(a, _), (b, _)| a == b);
        }
        Self(Left(entries))
    }
}

impl<K: Into<Text>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Vec::from_iter(entries.into_iter().map(|(key, value)| (key.into(), value.into()))).into()
    }
}

impl Extend<(Text, Value)> for Map {
    fn extend<I: IntoIterator<Item = (Text, Value)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| *self.slot(&key) = value);
    }
}

impl IntoIterator for Map {
    type Item = (Text, Value);
    type IntoIter = Either<vec::IntoIter<Self::Item>, btree_map::IntoIter<Text, Value>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.map_either(SmallMap::into_iter, |tree| (*tree).into_iter())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::digest;

    #[test]
    fn a_long_mapping_is_edited_as_a_tree_and_stays_the_same_mapping() {
        let entries = |numbers: std::ops::Range<u64>| numbers.map(|it| (Text::from(it.to_string()), Value::from(it)));
        let mut edited = Map::from_iter(entries(0..10));
        edited.extend(entries(5..300).rev());
        assert_eq!(edited.remove("0"), Some(0.into()));
        edited.retain(|key, _| key != "1");
        let collected = Map::from_iter(entries(2..300));
        assert!(edited.0.is_right() && collected.0.is_left());
        assert_eq!((&edited, digest(&edited)), (&collected, digest(&collected)));
        assert_eq!((edited.get("299"), edited.get("300")), (Some(&299.into()), None));
        assert!(edited.clone().into_iter().eq(collected.clone()));
        *edited.get_mut("7").unwrap() = Value::Null;
        assert_ne!(edited, collected);
    }

    #[test]
    fn the_second_form_takes_no_room() {
        assert_eq!(size_of::<Map>(), size_of::<SmallMap>());
    }
}
