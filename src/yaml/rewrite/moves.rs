//! Finds the fields that an edit takes away, and recognises them where they turn up again.

use std::cell::Cell;
use std::collections::HashSet;

use super::align;
use super::tree::{EntryKey, YamlEntry, YamlNode};
use crate::json::Value;

/// A field that an edit takes away, and whose text may be reused where it turns up again.
pub(super) struct RemovedField<'a> {
    pub(super) holder: &'a YamlNode,
    pub(super) entry: &'a YamlEntry,
    pub(super) name: &'a str,
    pub(super) value: &'a Value,
    pub(super) is_carried: Cell<bool>,
    leaves: HashSet<String>,
}

pub(super) fn departures<'a>(node: &'a YamlNode, old: &'a Value, new: &Value, found: &mut Vec<RemovedField<'a>>) {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new)) => {
            for entry in &node.entries {
                let EntryKey::Name(name) = &entry.key else { continue };
                match (old.get(name), new.get(name)) {
                    (Some(before), Some(after)) => departures(&entry.value, before, after, found),
                    (Some(value), None) => {
                        let (is_carried, leaves) = (Cell::new(false), leaves(value));
                        found.push(RemovedField { holder: node, entry, name, value, is_carried, leaves });
                    }
                    (None, _) => {}
                }
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            let pairs = new.iter().zip(align::origins(old, new));
            for (entry, before, after) in pairs.filter_map(|(it, at)| Some((node.entries.get(at?)?, old.get(at?)?, it)))
            {
                departures(&entry.value, before, after, found);
            }
        }
        _ => {}
    }
}

/// The removed fields that may turn up in `node`, the nearest first: its own and its children's, or
/// else the nearest ancestor's.
pub(super) fn near<'d, 'a>(all: &'d [RemovedField<'a>], node: &YamlNode) -> Vec<&'d RemovedField<'a>> {
    let holds = |outer: &YamlNode, inner: &YamlNode| {
        outer.range.start <= inner.range.start && inner.range.end <= outer.range.end
    };
    let above = all.iter().map(|it| it.holder).filter(|it| holds(it, node)).min_by_key(|it| it.range.len());
    let is_near =
        |it: &&RemovedField<'_>| holds(node, it.holder) || above.is_some_and(|above| above.range == it.holder.range);
    let mut near = Vec::from_iter(all.iter().filter(is_near));
    near.sort_by_key(|it| it.holder.range.len().abs_diff(node.range.len()));
    near
}

/// The removed field that has become this very field, and not one inside it.
pub(super) fn origin<'d, 'a>(near: &[&'d RemovedField<'a>], name: &str, value: &Value) -> Option<&'d RemovedField<'a>> {
    let fitting = near.iter().map(|it| (*it, it.likeness(name, value)));
    let fitting = fitting.filter(|(it, own)| *own > 0 && *own >= it.likeness_below(value));
    fitting.min_by_key(|(_, likeness)| std::cmp::Reverse(*likeness)).map(|(it, _)| it)
}

impl RemovedField<'_> {
    pub(super) fn is_in(&self, name: &str, value: &Value) -> bool {
        self.likeness(name, value).max(self.likeness_below(value)) > 0
    }

    /// How like this field another is, with 0 for not at all. A collection may be copied, as a
    /// schema is to each version; a scalar only moves.
    fn likeness(&self, name: &str, value: &Value) -> usize {
        let is_namesake = usize::from(name == self.name);
        match (self.value, value) {
            (Value::Object(_), Value::Object(_)) | (Value::Array(_), Value::Array(_)) => {
                let theirs = leaves(value);
                let shared = self.leaves.intersection(&theirs).count();
                let keys = self.value.entries().filter(|(key, _)| value.get(key).is_some()).count();
                let share = 1000 * shared / (self.leaves.len() + theirs.len() - shared);
                if 2 * shared > self.leaves.len() { 1 + share + 1000 * (keys + is_namesake) } else { 0 }
            }
            _ if self.is_carried.get() => 0,
            (Value::String(_) | Value::Number(_), Value::String(_) | Value::Number(_))
                if self.leaves == leaves(value) =>
            {
                1 + is_namesake
            }
            // One `true` is too like another.
            _ => is_namesake * usize::from(self.value == value),
        }
    }

    fn likeness_below(&self, value: &Value) -> usize {
        let fields = value.entries().map(|(name, it)| self.likeness(name, it).max(self.likeness_below(it)));
        fields.chain(value.items().iter().map(|it| self.likeness_below(it))).max().unwrap_or(0)
    }
}

/// The scalars in a value. They are text, since a quoted port becomes a number.
fn leaves(value: &Value) -> HashSet<String> {
    let inner: HashSet<_> = value.items().iter().chain(value.entries().map(|(_, it)| it)).flat_map(leaves).collect();
    if inner.is_empty() { [value.as_str().map_or_else(|| value.to_string(), String::from)].into() } else { inner }
}
