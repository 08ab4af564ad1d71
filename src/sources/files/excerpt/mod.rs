//! Reads the input again for the lines that findings are about, since objects do not keep their text.
//!
//! It is a courtesy: where a file has gone or changed, the finding keeps the line at which its object started.

mod fields;
mod mask;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use self::fields::ShownFields;
use self::mask::MaskedText;
use super::{Input, split};
use crate::json::Value;
use crate::model::k8s::object;
use crate::model::result::excerpt::{ExcerptLine, SourceExcerpt};
use crate::model::result::finding::Finding;
use crate::yaml::piece::{InputPiece, SplitStop, count_lines};
use crate::yaml::rewrite::tree::{self, EntryKey, YamlEntry, YamlNode};

const MOST_LINES: usize = 6;
const MOST_LINES_OF_A_FIELD: usize = 3;
/// A longer line was written by a program, and not to be read.
const LONGEST_LINE: usize = 200;

/// Indexes into a list of findings, by the line and name of their object.
type FindingsByLine = BTreeMap<(usize, Arc<str>), Vec<usize>>;

/// Gives each finding its excerpt. `inputs` supplies the text of the inputs that are not files.
pub(crate) fn attach(findings: &mut [&mut Finding], inputs: &[&Input]) {
    let mut by_file: HashMap<Arc<str>, FindingsByLine> = HashMap::new();
    for (index, finding) in findings.iter().enumerate() {
        if let Some((evidence, origin)) = finding.evidence.first().zip(finding.origin()) {
            let wanted = by_file.entry(origin.file.clone()).or_default();
            wanted.entry((origin.line, evidence.object.name.clone())).or_default().push(index);
        }
    }
    let in_file = |(file, wanted): (&Arc<str>, &FindingsByLine)| {
        let pieces = readable(file, inputs).map(|input| pieces(&input, wanted)).unwrap_or_default();
        pieces.par_iter().flat_map_iter(|piece| in_piece(piece, wanted, findings)).collect::<Vec<_>>()
    };
    let excerpts: Vec<(usize, SourceExcerpt)> = by_file.par_iter().flat_map_iter(in_file).collect();
    for (index, excerpt) in excerpts {
        findings[index].excerpt = Some(excerpt);
    }
}

/// The input, if it can be read again. Standard input has been used up, and opening a pipe again
/// would wait for ever.
fn readable(file: &str, inputs: &[&Input]) -> Option<Input> {
    match inputs.iter().find(|input| input.name() == file) {
        Some(text @ Input::Text { .. }) => Some((*text).clone()),
        Some(input) if input.is_standard_input() => None,
        _ => std::path::Path::new(file).is_file().then(|| Input::Path(file.into())),
    }
}

fn pieces(input: &Input, wanted: &FindingsByLine) -> Vec<InputPiece> {
    let mut pieces = Vec::new();
    let mut keep = |piece: InputPiece| {
        let ((next, _), _) = wanted.range((piece.line, Arc::default())..).next().ok_or(SplitStop::NotWanted)?;
        let lines = 1 + count_lines(piece.text.trim_ascii_end());
        if *next <= piece.file_line(lines) && (lines > 1 || piece.text.len() <= LONGEST_LINE) {
            pieces.push(piece);
        }
        Ok(())
    };
    split(input, &mut keep).ok();
    pieces
}

fn in_piece(piece: &InputPiece, wanted: &FindingsByLine, findings: &[&mut Finding]) -> Vec<(usize, SourceExcerpt)> {
    let text = std::str::from_utf8(&piece.text).unwrap_or_default().trim_start_matches('\u{feff}');
    let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let page = IndexedPiece { piece, text, line_starts };
    let roots = tree::parse(text).unwrap_or_default();
    let mut objects = Vec::new();
    roots.iter().for_each(|root| collect_objects(root, root.range.start, &mut objects));

    let mut excerpts = Vec::new();
    for (start, node) in objects {
        let written = as_written(node, text);
        let name = object::ObjectKey::of(&written).name;
        let lines = page.number(start)..=page.number(node.range.start);
        for &index in lines.filter_map(|line| wanted.get(&(line, name.clone()))).flatten() {
            let finding = &*findings[index];
            let Some(evidence) = finding.evidence.first().filter(|it| is_same(&written, &it.object)) else { continue };
            let masked = MaskedText::new(text, node, &written, &evidence.object);
            excerpts.push((index, page.excerpt(&fields::at(finding, &evidence.pointer, node, text), &masked)));
        }
    }
    excerpts
}

/// Finds the objects under `node`, each with where its dash is if it is an item of a list.
fn collect_objects<'a>(node: &'a YamlNode, start: usize, found: &mut Vec<(usize, &'a YamlNode)>) {
    if field(node, "metadata").is_some() {
        found.push((start, node));
    }
    let list = field(node, "items").map_or(node, |items| &items.value);
    for item in list.entries.iter().filter(|entry| entry.key == EntryKey::Item) {
        collect_objects(&item.value, item.start, found);
    }
}

/// Whether `written` is the object of `key`, as several may start on one line. A list may give its
/// items their kind, and a flag their namespace.
fn is_same(written: &Value, key: &object::ObjectKey) -> bool {
    let fits = |written: &Value, known: &str| written.text().is_empty() || known.is_empty() || written == known;
    fits(&written["kind"], &key.kind) && fits(&written["metadata"]["namespace"], &key.namespace)
}

/// A mapping's entry by name. Of two keys with one name, the last counts.
fn field<'a>(node: &'a YamlNode, name: &str) -> Option<&'a YamlEntry> {
    node.entries.iter().rfind(|entry| matches!(&entry.key, EntryKey::Name(own) if own == name))
}

/// A node as a value in which every scalar is a string, so that a PIN is redacted like a password.
/// Aliases are not followed.
fn as_written(node: &YamlNode, text: &str) -> Value {
    match node.entries.first() {
        Some(first) if first.key == EntryKey::Item => {
            node.entries.iter().map(|it| as_written(&it.value, text)).collect()
        }
        Some(_) => Value::from_iter(node.entries.iter().map(|it| (key_name(it), as_written(&it.value, text)))),
        None => scalar(node, text).into(),
    }
}

fn key_name(entry: &YamlEntry) -> &str {
    match &entry.key {
        EntryKey::Name(name) => name,
        EntryKey::Merge | EntryKey::Item => "",
    }
}

fn scalar(node: &YamlNode, text: &str) -> String {
    let written = text.get(node.range.clone()).unwrap_or_default();
    serde_json::from_str(written).unwrap_or_else(|_| written.trim_matches(['\'', '"']).to_owned())
}

/// A piece of input, with the offset at which each of its lines starts.
struct IndexedPiece<'a> {
    piece: &'a InputPiece,
    text: &'a str,
    line_starts: Vec<usize>,
}

impl IndexedPiece<'_> {
    /// The line that holds an offset, counted from 0 within the piece.
    fn row(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset).saturating_sub(1)
    }

    fn number(&self, offset: usize) -> usize {
        self.piece.file_line(self.row(offset) + 1)
    }

    fn excerpt(&self, aim: &ShownFields, masked: &MaskedText<'_>) -> SourceExcerpt {
        let rows_of = |range: &Range<usize>| (self.row(range.start)..=self.row(range.end)).take(MOST_LINES_OF_A_FIELD);
        let mut rows = BTreeSet::new();
        for row in aim.shown.iter().flat_map(rows_of) {
            rows.extend((rows.len() < MOST_LINES).then_some(row));
        }
        let line = |row: usize| {
            let end = self.line_starts.get(row + 1).copied().unwrap_or(self.text.len());
            let text = masked.line(self.line_starts[row]..end);
            let is_readable = !text.trim().is_empty() && text.len() <= LONGEST_LINE;
            is_readable.then(|| ExcerptLine { number: self.piece.file_line(row + 1), text })
        };
        SourceExcerpt { line: self.number(aim.start), lines: rows.into_iter().filter_map(line).collect() }
    }
}
