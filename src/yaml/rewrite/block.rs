//! Edits block style, where an entry owns whole lines and the comments between entries belong to none.

use std::ops::Range;

use super::edit::{EntryEdit, YamlEditor};
use super::emit::EmittedValue;
use super::scalar::{self, Quoting};
use super::tree::{EntryKey, NodeStyle, YamlEntry, YamlNode};
use crate::json::Value;

impl YamlEditor<'_> {
    pub(super) fn arrange_block(&mut self, node: &YamlNode, steps: &[EntryEdit<'_>]) {
        let source = self.source;
        let (start, column) = (node.range.start, source.column(node.range.start));
        let mut steps = steps;
        let mut at = self.above_comments(node);
        if !source.starts_line(start) {
            let leading = steps.iter().take_while(|step| !matches!(step, EntryEdit::Keep(_))).count();
            let (leading, rest) = steps.split_at_checked(leading).unwrap_or_default();
            self.arrange_beside_dash(node, leading, rest.first());
            steps = rest;
        }
        for step in steps {
            match *step {
                EntryEdit::Keep(entry) => at = self.below_comments(entry, column),
                EntryEdit::Drop(entry) => {
                    self.splice(source.lines(entry.range()), "");
                    at = source.next_line(entry.range().end);
                }
                EntryEdit::Add(key, value) => self.insert(at, self.new_lines(node, key, value)),
            }
        }
    }

    /// Edits the first entries of a mapping that shares its first line with a dash, which has to
    /// stay.
    fn arrange_beside_dash(&mut self, node: &YamlNode, leading: &[EntryEdit<'_>], next: Option<&EntryEdit<'_>>) {
        let (source, start) = (self.source, node.range.start);
        let (mut added, mut dropped) = (String::new(), Vec::new());
        for step in leading {
            match *step {
                EntryEdit::Add(key, value) => added += &self.new_lines(node, key, value),
                EntryEdit::Keep(entry) | EntryEdit::Drop(entry) => dropped.push(entry),
            }
        }
        let added = added.trim_start_matches(' ');
        let Some((first, others)) = dropped.split_first() else {
            if !added.is_empty() {
                self.insert(start, added.to_owned() + &" ".repeat(source.column(start)));
            }
            return;
        };
        let end = first.range().end;
        let has_checked_all = (node.entries.iter().zip(node.entries.iter().skip(1)).take(dropped.len()))
            .all(|(above, below)| source.next_line(above.range().end) == source.line_start(below.start));
        match next {
            _ if !added.is_empty() => self.splice(start..source.next_line(end), added),
            Some(EntryEdit::Keep(next)) if has_checked_all => return self.splice(start..next.start, ""),
            _ => self.splice(node.lead..source.line_end(end), ""),
        }
        others.iter().for_each(|entry| self.splice(source.lines(entry.range()), ""));
    }

    fn new_lines(&self, node: &YamlNode, key: Option<&str>, value: &Value) -> String {
        let column = self.source.column(node.range.start);
        match key {
            Some(key) => self.moved_field(node, key, value).unwrap_or_else(|| {
                self.layout.field(key, self.key_quoting(node).unwrap_or(Quoting::Plain), value, column)
            }),
            None => match self.item_quoting(node).filter(|_| value.is_string()) {
                Some(quoting) => format!("{:column$}- {}\n", "", scalar::inline(value, quoting)),
                None => self.layout.list_item(value, column),
            },
        }
    }

    /// The quotes that every key has, if there are several keys to go by.
    pub(super) fn key_quoting(&self, node: &YamlNode) -> Option<Quoting> {
        let all_use = |mark| node.entries.iter().all(|entry| self.source.after(entry.start).starts_with(mark));
        let marks = [('"', Quoting::Double), ('\'', Quoting::Single)];
        marks.into_iter().find(|(mark, _)| node.entries.len() > 1 && all_use(*mark)).map(|(_, quoting)| quoting)
    }

    /// The quotes that every item has.
    pub(super) fn item_quoting(&self, node: &YamlNode) -> Option<Quoting> {
        let all_use = |quoting| node.entries.iter().all(|entry| entry.value.form == NodeStyle::Scalar(quoting));
        [Quoting::Double, Quoting::Single].into_iter().find(|quoting| !node.entries.is_empty() && all_use(*quoting))
    }

    /// Where to insert before the first entry: above the comments just over it, which are about
    /// that entry.
    fn above_comments(&self, node: &YamlNode) -> usize {
        let source = self.source;
        let mut at = source.line_start(node.range.start);
        while at > node.lead {
            let above = source.line_start(at - 1);
            if above < node.lead || source.comment_column(above).is_none() {
                break;
            }
            at = above;
        }
        at
    }

    /// Where to insert after an entry: below the comments under it and further in, which are about
    /// that entry.
    pub(super) fn below_comments(&self, entry: &YamlEntry, column: usize) -> usize {
        let mut at = self.source.next_line(entry.range().end);
        while self.source.comment_column(at).is_some_and(|comment| comment > column) {
            at = self.source.next_line(at);
        }
        at
    }

    /// Writes a new value over an entry's. `has_properties` is set if an anchor or a tag stays
    /// before the value.
    pub(super) fn replace_in_block(&mut self, entry: &YamlEntry, new: &Value, has_properties: bool) {
        let (source, node) = (self.source, &entry.value);
        let (column, is_item) = (source.column(entry.start), entry.key == EntryKey::Item);
        let mut spelling = self.in_same_style(node, new).unwrap_or_else(|| self.layout.spell(new, column, is_item));
        if is_item && !has_properties {
            spelling = spelling.beside_dash(column);
        }
        let EmittedValue { head, body } = spelling;
        let place = self.clear(node);
        let spaced = if head.is_empty() { String::new() } else { format!(" {head}") };
        // The body is indented for a head that directly follows the lead.
        let follows_lead = head.is_empty() || head.starts_with(' ') || !body.is_empty();
        if place.is_empty() {
            self.insert(node.lead, spaced);
        } else if source.starts_line(place.start) && follows_lead {
            self.insert(node.lead, spaced);
            let rest = source.past_spaces(place.end);
            let is_alone = rest == source.line_end(place.end);
            self.splice(if is_alone { source.lines(place) } else { place.start..rest }, "");
        } else if follows_lead {
            self.splice(node.lead..place.end, spaced);
        } else {
            self.splice(place, head);
        }
        let below = source.next_line(node.range.end);
        self.insert(below, body);
    }

    fn in_same_style(&self, node: &YamlNode, new: &Value) -> Option<EmittedValue> {
        let (source, text) = (self.source, new.as_str()?);
        match node.form {
            NodeStyle::Scalar(quoting @ (Quoting::Single | Quoting::Double)) => {
                Some(EmittedValue { head: scalar::string(text, quoting), body: String::new() })
            }
            NodeStyle::BlockScalar if self.layout.block_scalars => {
                let first = source.find(source.next_line(node.range.start), |next| !next.is_ascii_whitespace());
                let is_folded = source.after(node.range.start).starts_with('>') && text.lines().count() == 1;
                let (head, body) = scalar::block(text, if is_folded { '>' } else { '|' }, source.column(first))?;
                (first < node.range.end).then_some(EmittedValue { head, body })
            }
            _ => None,
        }
    }

    /// Removes a value's own lines, and returns what is left of it to be written over.
    fn clear(&mut self, node: &YamlNode) -> Range<usize> {
        let (source, Range { start, end }) = (self.source, node.range.clone());
        match node.form {
            NodeStyle::BlockScalar => {
                self.splice(source.next_line(start)..source.next_line(end), "");
                start..source.find(start, char::is_whitespace)
            }
            NodeStyle::Block => {
                let mut left = start..start;
                for entry in &node.entries {
                    if source.starts_line(entry.start) {
                        self.splice(source.lines(entry.range()), "");
                    } else {
                        left = start..source.line_end(entry.range().end);
                    }
                }
                left
            }
            _ => start..end,
        }
    }
}
