//! Cuts a file where the loader does, into stretches that are read, edited and checked by themselves.

use std::ops::Range;
use std::sync::Arc;

use serde_json::value::RawValue;

use super::edit::YamlEditor;
use super::layout::Indentation;
use super::moves::{self, RemovedField};
use super::source::SourceText;
use super::tree::{self, YamlNode};
use crate::error::Error;
use crate::json::Value;
use crate::yaml::piece::{InputPiece, TextFormat, count_lines};
use crate::yaml::tool_output::{self, LineKind};
use crate::yaml::{syntax, to_json};

pub(super) const WOULD_CHANGE_MORE: &str =
    "this cannot be edited in place without changing what the text around it means; make the change by hand";
const INTERRUPTED: &str = "a tool's message is in the middle of this document, so it cannot be edited; remove the line";
const LONE_RETURN: &str = "lines that end in a carriage return alone cannot be edited; save the file with LF or CRLF";

/// A stretch of a file that is edited by itself. It is one document, unless `...` parts that from
/// another.
pub(super) struct FileSection {
    pub(super) range: Range<usize>,
    pub(super) piece: InputPiece,
    /// Its text, which always ends with a line break so that no edit has to ask.
    pub(super) text: String,
    pub(super) values: Vec<Value>,
    pub(super) roots: Vec<YamlNode>,
}

pub(super) fn read(name: &str, format: TextFormat, text: &str) -> Result<Vec<FileSection>, Error> {
    let (file, source): (Arc<str>, _) = (name.into(), SourceText(text));
    let (mut line, mut counted) = (1, 0);
    let ranges = if format == TextFormat::Json { json_ranges(source) } else { yaml_ranges(name, text)? };
    let sections = ranges.into_iter().map(|range| {
        line += count_lines(source.get(counted..range.start).as_bytes());
        counted = range.start;
        let piece = InputPiece { line, ..InputPiece::blank(file.clone(), format) };
        FileSection::new(piece, source.get(range.clone()), range)
    });
    sections.collect()
}

/// The byte ranges of the sections. What a tool printed around the documents is in none, so it
/// stays as it is.
fn yaml_ranges(name: &str, text: &str) -> Result<Vec<Range<usize>>, Error> {
    let (mut ranges, mut start, mut at) = (Vec::new(), 0, 0);
    let mut output = tool_output::LineClassifier::default();
    // Whether this document has begun, and the line of a message that has come since.
    let (mut has_begun, mut interruption) = (false, None);
    for (whole, number) in text.split_inclusive('\n').zip(1..) {
        let line = whole.trim_start_matches('\u{feff}');
        let is_marker =
            line.strip_prefix("---").is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace));
        let is_directive = line.starts_with("%YAML");
        let kind = output.read(if is_directive { b"\n" } else { line.as_bytes() });
        if is_marker || matches!(kind, LineKind::Frame | LineKind::Example) {
            (has_begun, interruption) = (false, None);
        } else if kind != LineKind::Content && has_begun {
            interruption = Some(number);
        } else if kind == LineKind::Content && !tool_output::is_blank_or_comment(line.as_bytes()) {
            if let Some(line) = interruption {
                return Err(Error::at_line(name, line, INTERRUPTED));
            }
            has_begun = true;
        }
        let skipped = if is_directive || kind != LineKind::Content { whole.len() } else { whole.len() - line.len() };
        if is_marker || skipped > 0 {
            ranges.push(start..at);
            start = at + skipped;
        }
        at += whole.len();
    }
    ranges.push(start..at);
    Ok(ranges)
}

fn json_ranges(source: SourceText<'_>) -> Vec<Range<usize>> {
    let (mut ranges, mut at) = (Vec::new(), 0);
    loop {
        at = source.find(at, |next| !next.is_ascii_whitespace() && next != '\u{feff}');
        let rest = source.after(at);
        if rest.is_empty() {
            return ranges;
        } else if rest.starts_with(['-', '#']) {
            at = source.find(at, |next| matches!(next, '\n' | '{'));
            continue;
        } else if tool_output::beside_json(source.get(at..source.next_line(at)).as_bytes()).is_some() {
            at = source.next_line(at);
            continue;
        }
        let first = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>().next();
        let length = first.and_then(Result::ok).map_or(rest.len(), |value| value.get().len());
        ranges.push(at..at + length);
        at += length;
    }
}

impl FileSection {
    fn new(piece: InputPiece, written: &str, range: Range<usize>) -> Result<Self, Error> {
        let values = Self::parse(&piece, written)?;
        let ending = if written.ends_with('\n') { "" } else { SourceText(written).line_break(written.len()) };
        let text = [written, ending].concat();
        let roots = if values.is_empty() { Ok(Vec::new()) } else { tree::parse(&text) };
        let roots = roots.map_err(|fault| piece.error(fault.line, fault.cause))?;
        Ok(Self { range, piece, text, values, roots })
    }

    pub(super) fn edited(&self, wanted: &[Value], layout: Indentation) -> Result<String, Error> {
        let mut departures = Vec::new();
        for ((root, old), new) in self.roots.iter().zip(&self.values).zip(wanted) {
            moves::departures(root, old, new, &mut departures);
        }
        // Carried text may not fit its new place. A new block of text can swallow the comment below it.
        self.attempt(wanted, layout, &departures)
            .or_else(|_| self.attempt(wanted, layout, &[]))
            .or_else(|_| self.attempt(wanted, Indentation { block_scalars: false, ..layout }, &[]))
    }

    fn attempt(&self, wanted: &[Value], layout: Indentation, departures: &[RemovedField<'_>]) -> Result<String, Error> {
        let anchors = to_json::anchors(&self.text).map_err(|fault| self.piece.error(fault.line, fault.cause))?;
        let mut editor = YamlEditor::new(SourceText(&self.text), self.piece.format, layout, anchors, departures);
        for ((root, old), new) in self.roots.iter().zip(&self.values).zip(wanted) {
            editor.document(root, old, new);
        }
        editor.clear_carried_comments();
        let refusal = || {
            let has_lone_return = self.text.matches('\r').count() > self.text.matches("\r\n").count();
            self.piece.error(editor.first_line(), if has_lone_return { LONE_RETURN } else { WOULD_CHANGE_MORE })
        };
        let text = editor.finish().ok_or_else(refusal)?;
        let is_right = |text: &&str| Self::parse(&self.piece, text).is_ok_and(|values| values == wanted);
        // The line break that `new` added comes off again, unless a value now needs it.
        let bare = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).filter(|_| self.text.len() > self.range.len());
        bare.into_iter().chain([text.as_str()]).find(is_right).map(str::to_owned).ok_or_else(refusal)
    }

    fn parse(place: &InputPiece, text: &str) -> Result<Vec<Value>, Error> {
        let documents = syntax::parse(&InputPiece { text: text.into(), ..place.clone() })?;
        Ok(documents.into_iter().flatten().map(|document| document.value).collect())
    }
}
