//! Walks a document beside its old and new values, and notes the splices that turn one into the other.
//!
//! The walk is in the order of the text, so each alias is met knowing what its anchor has become. One that no longer
//! stands for the right value is written out, or overridden if it is merged.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::layout::Indentation;
use super::moves::RemovedField;
use super::source::SourceText;
use super::tree::{EntryKey, NodeStyle, YamlEntry, YamlNode};
use super::{align, emit};
use crate::json::{Map, Text, Value};
use crate::yaml::piece::{TextFormat, count_lines};

/// Collects the splices that turn the text of one section into text for its new values.
pub(super) struct YamlEditor<'a> {
    pub(super) source: SourceText<'a>,
    pub(super) format: TextFormat,
    pub(super) layout: Indentation,
    pub(super) departures: &'a [RemovedField<'a>],
    /// What each anchor stands for after the edits so far.
    anchors: HashMap<usize, Value>,
    changed_anchors: HashSet<usize>,
    splices: Vec<(Range<usize>, String)>,
}

/// What becomes of one entry of a mapping or list.
#[derive(Clone, Copy)]
pub(super) enum EntryEdit<'a> {
    Keep(&'a YamlEntry),
    Drop(&'a YamlEntry),
    /// A new key and its value. A list item has no key.
    Add(Option<&'a str>, &'a Value),
}

/// The entry that a value belongs to, and the collection that holds it.
type ParentEntry<'a> = Option<(&'a YamlNode, &'a YamlEntry)>;

impl<'a> YamlEditor<'a> {
    pub(super) fn new(
        source: SourceText<'a>,
        format: TextFormat,
        layout: Indentation,
        anchors: HashMap<usize, Value>,
        departures: &'a [RemovedField<'a>],
    ) -> Self {
        Self { source, format, layout, departures, anchors, changed_anchors: HashSet::new(), splices: Vec::new() }
    }

    pub(super) fn document(&mut self, root: &YamlNode, old: &Value, new: &Value) {
        self.value(root, None, old, new);
    }

    pub(super) fn splice(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.splices.push((range, text.into()));
    }

    pub(super) fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.splice(at..at, text);
    }

    pub(super) fn first_line(&self) -> usize {
        let first = self.splices.iter().map(|(range, _)| range.start).min().unwrap_or_default();
        1 + count_lines(self.source.get(0..first).as_bytes())
    }

    /// The edited text, or `None` if two splices overlap.
    pub(super) fn finish(&self) -> Option<String> {
        let mut splices: Vec<_> = self.splices.iter().collect();
        // Stable, so that what a child appends stays above what its parent appends.
        splices.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut text, mut at) = (String::new(), 0);
        for (range, new) in splices {
            text += self.source.0.get(at..range.start)?;
            text +=
                &if new.contains('\n') { new.replace('\n', self.source.line_break(range.start)) } else { new.clone() };
            at = range.end;
        }
        Some(text + self.source.0.get(at..)?)
    }

    fn value(&mut self, node: &YamlNode, parent: ParentEntry<'_>, old: &Value, new: &Value) {
        let is_right = match node.form {
            NodeStyle::Alias(anchor) => self.anchors.get(&anchor) == Some(new),
            _ => old == new && !self.has_stale_alias(node),
        };
        if is_right {
            return;
        }
        let steps = match (old, new) {
            _ if !self.can_take(node, parent, new) => None,
            (Value::Object(old), Value::Object(new)) => Some(self.mapping(node, old, new)),
            (Value::Array(old), Value::Array(new)) => Some(self.list(node, old, new)),
            _ => None,
        };
        match steps {
            Some(steps) if steps.iter().all(|step| matches!(step, EntryEdit::Keep(_))) => {}
            Some(steps) if node.form == NodeStyle::Block => self.arrange_block(node, &steps),
            Some(steps) => self.arrange_flow(node, &steps),
            None => self.replace(node, parent, old, new),
        }
        if node.anchor != 0 && old != new {
            self.anchors.insert(node.anchor, new.clone());
            self.changed_anchors.insert(node.anchor);
        }
    }

    /// Whether a collection can be edited entry by entry. An empty one is better written anew, unless it holds a comment.
    fn can_take(&self, node: &YamlNode, parent: ParentEntry<'_>, new: &Value) -> bool {
        let is_emptied = new.as_object().is_some_and(Map::is_empty) || new.as_array().is_some_and(Vec::is_empty);
        match node.form {
            NodeStyle::Block => !is_emptied,
            NodeStyle::Flow if is_emptied || node.entries.is_empty() => {
                parent.is_none() || self.source.get(node.range.clone()).contains('#')
            }
            form => form == NodeStyle::Flow,
        }
    }

    fn replace(&mut self, node: &YamlNode, parent: ParentEntry<'_>, old: &Value, new: &Value) {
        node.entries.iter().for_each(|entry| self.forget_anchors(&entry.value));
        let mut is_tagged = node.tag.is_some();
        if let Some(tag) = node.tag.clone().filter(|_| !(old.is_string() && new.is_string())) {
            let has_space = self.source.get(0..tag.start).ends_with(' ');
            self.splice(tag.start - usize::from(has_space)..tag.end, "");
            is_tagged = false;
        }
        match parent {
            Some((holder, entry)) if holder.form == NodeStyle::Block => {
                self.replace_in_block(entry, new, is_tagged || node.anchor != 0)
            }
            Some((holder, entry)) => self.replace_in_flow(holder, entry, new),
            None => self.splice(node.range.clone(), new.to_string()),
        }
    }

    fn has_stale_alias(&self, node: &YamlNode) -> bool {
        let mut is_stale = false;
        if !self.changed_anchors.is_empty() {
            node.walk(&mut |it| {
                is_stale |= matches!(it.form, NodeStyle::Alias(id) if self.changed_anchors.contains(&id))
            });
        }
        is_stale
    }

    fn forget_anchors(&mut self, node: &YamlNode) {
        node.walk(&mut |it| {
            if self.anchors.remove(&it.anchor).is_some() {
                self.changed_anchors.insert(it.anchor);
            }
        });
    }

    fn drop_entry<'s>(&mut self, entry: &'s YamlEntry) -> EntryEdit<'s> {
        self.forget_anchors(&entry.value);
        EntryEdit::Drop(entry)
    }

    fn list<'s>(&mut self, node: &'s YamlNode, old: &[Value], new: &'s [Value]) -> Vec<EntryEdit<'s>> {
        let mut steps = Vec::new();
        let mut entries = node.entries.iter().zip(old).enumerate();
        for (item, origin) in new.iter().zip(align::origins(old, new)) {
            let Some(origin) = origin else {
                steps.push(EntryEdit::Add(None, item));
                continue;
            };
            for (index, (entry, before)) in entries.by_ref() {
                if index == origin {
                    self.value(&entry.value, Some((node, entry)), before, item);
                    steps.push(EntryEdit::Keep(entry));
                    break;
                }
                steps.push(self.drop_entry(entry));
            }
        }
        steps.extend(entries.map(|(_, (entry, _))| self.drop_entry(entry)));
        steps
    }

    fn mapping<'s>(&mut self, node: &'s YamlNode, old: &Map, new: &'s Map) -> Vec<EntryEdit<'s>> {
        // A later entry hides an earlier one of the same key, whether it is written out or merged.
        let mut last = HashMap::new();
        for entry in &node.entries {
            match &entry.key {
                EntryKey::Name(name) => drop(last.insert(name.clone(), entry.start)),
                _ => last.extend(
                    self.merged(&entry.value).into_iter().flatten().map(|(name, _)| (name.into(), entry.start)),
                ),
            }
        }
        let (mut steps, mut written) = (Vec::new(), HashMap::new());
        for entry in &node.entries {
            let is_kept = match &entry.key {
                EntryKey::Name(name) => match old.get(name).zip(new.get(name)) {
                    Some((before, after)) if last.get(name) == Some(&entry.start) => {
                        self.value(&entry.value, Some((node, entry)), before, after);
                        written.insert(Text::from(name), after.clone());
                        true
                    }
                    Some(_) => !self.has_stale_alias(&entry.value),
                    None => false,
                },
                // A merge can be overridden, but none of its keys can be taken away.
                _ => match self.merged(&entry.value).filter(|merged| merged.keys().all(|key| new.contains_key(key))) {
                    Some(merged) => {
                        written.extend(merged);
                        true
                    }
                    None => false,
                },
            };
            steps.push(if is_kept { EntryEdit::Keep(entry) } else { self.drop_entry(entry) });
        }
        for (key, value) in emit::in_order(new).into_iter().filter(|(key, value)| written.get(*key) != Some(value)) {
            // An entry that a merge hides would now be a duplicate.
            for step in &mut steps {
                if let EntryEdit::Keep(entry @ YamlEntry { key: EntryKey::Name(name), .. }) = *step
                    && name == key
                {
                    *step = self.drop_entry(entry);
                }
            }
            steps.insert(self.place_for(&steps, key, value), EntryEdit::Add(Some(key), value));
        }
        steps
    }

    /// Where a new field goes: where the first one that it is made of stood, or else last.
    fn place_for(&self, steps: &[EntryEdit<'_>], key: &str, value: &Value) -> usize {
        let is_part = |entry| self.departures.iter().any(|it| std::ptr::eq(it.entry, entry) && it.is_in(key, value));
        let first = steps.iter().position(|step| matches!(*step, EntryEdit::Drop(entry) if is_part(entry)));
        first.map_or(steps.len(), |index| index + 1)
    }

    /// What the value of a `<<` brings in, if that can still be told.
    fn merged(&self, node: &YamlNode) -> Option<Map> {
        match node.form {
            NodeStyle::Alias(anchor) => self.anchors.get(&anchor)?.as_object().cloned(),
            _ if node.anchor != 0 && !self.has_stale_alias(node) => {
                self.anchors.get(&node.anchor)?.as_object().cloned()
            }
            _ => node.entries.iter().rev().try_fold(Map::new(), |mut all, entry| {
                all.extend(self.merged(&entry.value).filter(|_| entry.key == EntryKey::Item)?);
                Some(all)
            }),
        }
    }
}
