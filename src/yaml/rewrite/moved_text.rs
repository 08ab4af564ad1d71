//! Writes a field that has moved in its old text, with its comments, order and quoting.

use std::ops::Range;

use super::edit::YamlEditor;
use super::emit;
use super::moves::{self, RemovedField};
use super::scalar::{self, Quoting};
use super::source::SourceText;
use super::tree::{self, NodeStyle, YamlNode};
use crate::json::{Value, json};
use crate::yaml::to_json;

impl YamlEditor<'_> {
    /// The lines of a new field of `node`, if any part of it has been elsewhere.
    pub(super) fn moved_field(&self, node: &YamlNode, name: &str, value: &Value) -> Option<String> {
        let near = moves::near(self.departures, node);
        let has_moved = near.iter().any(|it| it.is_in(name, value));
        has_moved.then(|| self.field_from(&near, name, value, self.source.column(node.range.start)))
    }

    /// The old text of a value that has moved among brackets, for a line with this indentation.
    pub(super) fn moved_value(&self, node: &YamlNode, name: &str, value: &Value, indent: &str) -> Option<String> {
        let near = moves::near(self.departures, node);
        let from = moves::origin(&near, name, value).filter(|it| it.holder.form == NodeStyle::Flow)?;
        let old = self.source.get(from.entry.value.range.clone());
        let text = match value {
            _ if from.value == value && !matches!(from.entry.value.form, NodeStyle::Alias(_)) => {
                old.replace("\r\n", "\n")
            }
            Value::Object(_) | Value::Array(_) => self.edited_apart(&format!("{old}\n"), from.value, value)?,
            _ => return None,
        };
        from.is_carried.set(true);
        Some(
            shifted(text.trim_end(), self.source.indentation(from.entry.start).len(), indent.len()).trim_start().into(),
        )
    }

    /// Removes the comments that went with their fields from where they were.
    pub(super) fn clear_carried_comments(&mut self) {
        for from in self.departures.iter().filter(|it| it.is_carried.get() && it.holder.form == NodeStyle::Block) {
            let (own, all) = (self.source.lines(from.entry.range()), self.with_comments(from));
            let around = [all.start..own.start, own.end..all.end];
            around.into_iter().filter(|it| !it.is_empty()).for_each(|lines| self.splice(lines, ""));
        }
    }

    fn field_from(&self, near: &[&RemovedField<'_>], name: &str, value: &Value, column: usize) -> String {
        if let Some(text) = moves::origin(near, name, value).and_then(|from| self.carried(from, name, value, column)) {
            return text;
        }
        let step = if value.is_array() { self.layout.list } else { self.layout.mapping };
        match self.lines_from(near, value, column + step) {
            Some(body) => {
                let indent = " ".repeat(column);
                format!("{indent}{}\n{body}", scalar::key(name, Quoting::Plain, &format!("\n{indent}")))
            }
            None => self.layout.field(name, Quoting::Plain, value, column),
        }
    }

    fn lines_from(&self, near: &[&RemovedField<'_>], value: &Value, column: usize) -> Option<String> {
        let item = |item: &Value| match self.lines_from(near, item, column + self.layout.item) {
            Some(body) => format!("{:column$}-{}", "", SourceText(&body).after(column + 1)),
            None => self.layout.list_item(item, column),
        };
        let lines: String = match value {
            Value::Object(fields) => {
                emit::in_order(fields).into_iter().map(|(name, it)| self.field_from(near, name, it, column)).collect()
            }
            Value::Array(items) => items.iter().map(item).collect(),
            _ => return None,
        };
        Some(lines).filter(|lines| !lines.is_empty())
    }

    fn carried(&self, from: &RemovedField<'_>, name: &str, value: &Value, column: usize) -> Option<String> {
        let (source, entry) = (self.source, from.entry);
        let lines = (from.holder.form == NodeStyle::Block).then(|| self.with_comments(from))?;
        let (above, old_column) = (source.get(lines.start..source.line_start(entry.start)), source.column(entry.start));
        let written = source.get(entry.start..lines.end).replacen(from.name, name, 1);
        let text = format!("{above}{:old_column$}{written}", "");
        let text = self.edited_apart(&text, &json!({name: from.value}), &json!({name: value}))?;
        from.is_carried.set(true);
        Some(shifted(&text, old_column, column))
    }

    /// A field's lines, with the comments that stand just above it or hang below it.
    fn with_comments(&self, from: &RemovedField<'_>) -> Range<usize> {
        let (source, start) = (self.source, from.entry.start);
        let (mut top, column) = (source.line_start(start), source.column(start));
        while source.starts_line(start) && top > from.holder.lead {
            let above = source.line_start(top - 1);
            if above < from.holder.lead || source.comment_column(above) != Some(column) {
                break;
            }
            top = above;
        }
        top..self.below_comments(from.entry, column)
    }

    /// Edits a stretch as a document of its own. `None` if it cannot stand alone, as with an alias in it.
    fn edited_apart(&self, text: &str, old: &Value, new: &Value) -> Option<String> {
        let text = text.replace("\r\n", "\n");
        let (roots, anchors, mut departures) = (tree::parse(&text).ok()?, to_json::anchors(&text).ok()?, Vec::new());
        moves::departures(roots.first()?, old, new, &mut departures);
        let mut editor = YamlEditor::new(SourceText(&text), self.format, self.layout, anchors, &departures);
        editor.document(roots.first()?, old, new);
        editor.clear_carried_comments();
        editor.finish()
    }
}

fn shifted(text: &str, from: usize, to: usize) -> String {
    let shift = |line: &str| {
        let indent = line.len() - line.trim_start_matches(' ').len();
        let wanted = if line == "\n" { 0 } else { (indent + to).saturating_sub(from) };
        format!("{:wanted$}{}", "", line.trim_start_matches(' '))
    };
    text.split_inclusive('\n').map(shift).collect()
}
