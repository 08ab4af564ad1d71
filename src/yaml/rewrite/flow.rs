//! Edits flow style and JSON, where commas part the entries.

use std::ops::Range;

use super::edit::{EntryEdit, YamlEditor};
use super::emit;
use super::scalar::{self, Quoting};
use super::tree::{EntryKey, NodeStyle, YamlEntry, YamlNode};
use crate::json::Value;
use crate::yaml::piece::TextFormat;

/// How new text is written inside one collection.
#[derive(Clone, Copy)]
struct FlowStyle<'a> {
    is_json: bool,
    /// After a colon or a comma.
    space: &'a str,
    /// One level of indentation, if each entry is to have a line.
    step: Option<&'a str>,
    editor: &'a YamlEditor<'a>,
    holder: &'a YamlNode,
}

impl FlowStyle<'_> {
    fn entry(self, key: Option<&str>, value: &Value, indent: &str) -> String {
        let moved = key.and_then(|key| self.editor.moved_value(self.holder, key, value, indent));
        let value = moved.unwrap_or_else(|| self.value(value, indent));
        match key {
            Some(key) if self.is_json => format!("{}:{}{value}", scalar::string(key, Quoting::Double), self.space),
            Some(key) => format!("{} {value}", scalar::key(key, Quoting::Flow, " ")),
            None => value,
        }
    }

    fn value(self, value: &Value, indent: &str) -> String {
        let inner = [indent, self.step.unwrap_or_default()].concat();
        let (open, entries, close): (_, Vec<_>, _) = match value {
            Value::Object(fields) => {
                let fields = emit::in_order(fields).into_iter();
                ('{', fields.map(|(key, value)| self.entry(Some(key), value, &inner)).collect(), '}')
            }
            Value::Array(items) => ('[', items.iter().map(|item| self.value(item, &inner)).collect(), ']'),
            _ => return scalar::inline(value, if self.is_json { Quoting::Double } else { Quoting::Flow }),
        };
        if self.step.is_some() && !entries.is_empty() {
            format!("{open}\n{inner}{}\n{indent}{close}", entries.join(&format!(",\n{inner}")))
        } else {
            format!("{open}{}{close}", entries.join(&format!(",{}", self.space)))
        }
    }
}

impl<'a> YamlEditor<'a> {
    pub(super) fn arrange_flow(&mut self, node: &YamlNode, steps: &[EntryEdit<'_>]) {
        if self.has_a_line_each(node) { self.arrange_lines(node, steps) } else { self.arrange_inline(node, steps) }
    }

    pub(super) fn replace_in_flow(&mut self, holder: &YamlNode, entry: &YamlEntry, new: &Value) {
        let node = &entry.value;
        let text = match node.form {
            NodeStyle::Scalar(quoting @ (Quoting::Single | Quoting::Double)) if new.is_string() => {
                scalar::inline(new, quoting)
            }
            _ => self.manner(holder, entry.start).value(new, self.indent_of(holder, entry)),
        };
        // `{a}` has no colon yet, and `{"a":1}` no space.
        let before = self.source.get(entry.start..node.range.start);
        let lead = match before.chars().next_back() {
            _ if entry.key != EntryKey::Item && !before.contains(':') => ": ",
            Some(last) if !last.is_whitespace() && self.format == TextFormat::Yaml => " ",
            _ => "",
        };
        self.splice(node.range.clone(), [lead, &text].concat());
    }

    fn has_a_line_each(&self, node: &YamlNode) -> bool {
        let is_alone =
            |entry: &YamlEntry| self.source.starts_line(entry.start) && self.source.ends_line(with_comma(entry).end);
        !node.entries.is_empty() && node.entries.iter().all(is_alone)
    }

    fn indent_of(&self, holder: &YamlNode, entry: &YamlEntry) -> &'a str {
        if self.has_a_line_each(holder) { self.source.indentation(entry.start) } else { "" }
    }

    /// `at` is the start of an entry to take after.
    fn manner<'m>(&'m self, node: &'m YamlNode, at: usize) -> FlowStyle<'m> {
        let source = self.source;
        let is_json = self.format == TextFormat::Json || self.key_quoting(node) == Some(Quoting::Double);
        let is_tight = || source.0.split_once("\":").is_some_and(|(_, rest)| !rest.starts_with(char::is_whitespace));
        let step = (is_json && self.has_a_line_each(node))
            .then(|| source.indentation(at).strip_prefix(source.indentation(node.range.start)).unwrap_or("  "));
        FlowStyle {
            is_json,
            space: if self.format == TextFormat::Json && is_tight() { "" } else { " " },
            step,
            editor: self,
            holder: node,
        }
    }

    fn new_entry(&self, node: &YamlNode, key: Option<&str>, value: &Value) -> String {
        let Some(first) = node.entries.first() else { return self.manner(node, 0).entry(key, value, "") };
        match self.item_quoting(node).filter(|_| key.is_none() && value.is_string()) {
            Some(quoting) => scalar::inline(value, quoting),
            None => self.manner(node, first.start).entry(key, value, self.indent_of(node, first)),
        }
    }

    fn arrange_lines(&mut self, node: &YamlNode, steps: &[EntryEdit<'_>]) {
        let source = self.source;
        let indent = node.entries.first().map_or("", |first| source.indentation(first.start));
        let ends_with_comma = node.entries.last().is_some_and(|last| last.comma.is_some());
        let last = steps.iter().rposition(|step| !matches!(step, EntryEdit::Drop(_)));
        let mut at = source.next_line(node.range.start);
        for (index, step) in steps.iter().enumerate() {
            let comma = if ends_with_comma || Some(index) != last { "," } else { "" };
            match *step {
                EntryEdit::Add(key, value) => {
                    self.insert(at, format!("{indent}{}{comma}\n", self.new_entry(node, key, value)))
                }
                EntryEdit::Drop(entry) => self.splice(source.lines(with_comma(entry)), ""),
                EntryEdit::Keep(entry) => match entry.comma {
                    Some(old) => self.splice(old..old + 1, comma),
                    None => self.insert(entry.range().end, comma),
                },
            }
            if let EntryEdit::Keep(entry) | EntryEdit::Drop(entry) = step {
                at = source.next_line(with_comma(entry).end);
            }
        }
    }

    fn arrange_inline(&mut self, node: &YamlNode, steps: &[EntryEdit<'_>]) {
        let source = self.source;
        let start = node.entries.first().map_or(node.range.start + 1, |first| first.start);
        let separator = format!(",{}", self.manner(node, start).space);
        let last_kept = steps.iter().rposition(|step| matches!(step, EntryEdit::Keep(_)));
        let (mut kept_end, mut comma_before, mut leading) = (None, None, Vec::new());
        for (index, step) in steps.iter().enumerate() {
            match (*step, kept_end) {
                (EntryEdit::Add(key, value), None) => leading.push(self.new_entry(node, key, value)),
                (EntryEdit::Add(key, value), Some(end)) => {
                    self.insert(end, separator.clone() + &self.new_entry(node, key, value))
                }
                (EntryEdit::Keep(entry), _) => (kept_end, comma_before) = (Some(entry.range().end), entry.comma),
                // After the last entry that stays, each takes the comma before it; up to there, its own.
                (EntryEdit::Drop(entry), _) if last_kept.is_some_and(|last| index > last) => {
                    self.remove_apart(comma_before.map_or(entry.start..entry.start, |at| at..at + 1), entry.range());
                    comma_before = entry.comma;
                }
                (EntryEdit::Drop(entry), _) => {
                    let end = with_comma(entry).end;
                    let spaced = if source.ends_line(end) { end } else { source.past_spaces(end) };
                    self.remove_apart(entry.range(), entry.comma.unwrap_or(end)..spaced);
                }
            }
        }
        if !leading.is_empty() {
            self.insert(start, leading.join(&separator) + if last_kept.is_some() { &separator } else { "" });
        }
    }

    /// Removes both, and what is between them unless it is a comment.
    fn remove_apart(&mut self, first: Range<usize>, second: Range<usize>) {
        if self.source.is_blank(first.end..second.start) {
            self.splice(first.start..second.end, "");
        } else {
            self.splice(first, "");
            self.splice(second, "");
        }
    }
}

fn with_comma(entry: &YamlEntry) -> Range<usize> {
    entry.start..entry.comma.map_or(entry.range().end, |comma| comma + 1)
}
