//! Finds the objects among a file's documents, and gives each the line that the loader does.

use std::collections::HashSet;

use super::WrittenObject;
use super::section::FileSection;
use super::source::SourceText;
use super::tree::{EntryKey, YamlNode};
use crate::json::Value;
use crate::yaml::piece::{InputPiece, PieceKind, TextFormat, count_lines};
use crate::yaml::split_yaml;

/// Where an object is in its file: the section, the document in that, and a JSON pointer into it.
#[derive(Clone)]
pub(super) struct ObjectPosition {
    pub(super) section: usize,
    pub(super) document: usize,
    pub(super) pointer: String,
}

pub(super) fn find(text: &str, sections: &[FileSection]) -> Vec<(WrittenObject, ObjectPosition)> {
    let (mut found, cut_out) = (Vec::new(), cut_out_lines(text, sections));
    for (index, section) in sections.iter().enumerate() {
        for (document, (root, value)) in section.roots.iter().zip(&section.values).enumerate() {
            let entries = list_node(root, value).map(|list| list.entries.as_slice()).unwrap_or_default();
            let item_lines = entries.iter().map(|item| {
                let line = section.piece.file_line(item.value.line);
                let lead = SourceText(&section.text).get(item.start..item.value.range.start);
                Some(line.saturating_sub(count_lines(lead.as_bytes())))
                    .filter(|it| cut_out.contains(it))
                    .unwrap_or(line)
            });
            let address = ObjectPosition { section: index, document, pointer: String::new() };
            collect(value, section.piece.file_line(root.line), &item_lines.collect::<Vec<_>>(), address, &mut found);
        }
    }
    found
}

/// The lines of the items that the loader cuts out of a List. It places those at their dash, and
/// any other at its first key.
fn cut_out_lines(text: &str, sections: &[FileSection]) -> HashSet<usize> {
    let mut lines = HashSet::new();
    if let Some(first) = sections.first().filter(|first| first.piece.format == TextFormat::Yaml) {
        let mut note = |piece: InputPiece| {
            lines.extend(matches!(piece.role, PieceKind::Item(_)).then_some(piece.line));
            Ok(())
        };
        split_yaml::split(text.as_bytes(), first.piece.clone(), &mut note).ok();
    }
    lines
}

fn list_node<'a>(root: &'a YamlNode, value: &Value) -> Option<&'a YamlNode> {
    let items = root.entries.iter().rfind(|entry| matches!(&entry.key, EntryKey::Name(name) if name == "items"));
    if value.is_array() { Some(root) } else { items.map(|entry| &entry.value) }
}

fn collect(
    value: &Value,
    line: usize,
    item_lines: &[usize],
    address: ObjectPosition,
    found: &mut Vec<(WrittenObject, ObjectPosition)>,
) {
    let is_list = value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
    let (step, items) = value.get("items").filter(|_| is_list).map_or(("", value), |items| ("/items", items));
    match items {
        Value::Null => {}
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                let address = ObjectPosition { pointer: format!("{}{step}/{index}", address.pointer), ..address };
                collect(item, item_lines.get(index).copied().unwrap_or(line), &[], address, found);
            }
        }
        _ => found.push((WrittenObject { line, value: value.clone() }, address)),
    }
}
