//! Converts YAML to JSON by kubectl's rules, and finds the line of a field.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::plain_scalar;
use crate::json::{Map, Text, Value};

/// The limit on nesting, which is below the depth at which `serde_json` would refuse to read the
/// object back.
const DEEPEST: usize = 120;
/// A few lines of nested aliases can stand for gigabytes.
const MOST_ALIASED_BYTES: usize = 64 << 20;
const MOST_GROWTH: usize = 1000;
/// Ordinary use of anchors stays within this, so any number of such documents can be read.
const FREE_GROWTH: usize = 10;

/// A syntax error, and its line.
#[derive(Debug)]
pub(crate) struct YamlError {
    pub(crate) line: usize,
    pub(crate) cause: String,
}

/// One YAML document as JSON, with the lines that it and its items start on.
pub(crate) struct YamlDocument {
    pub(crate) value: Value,
    pub(crate) line: usize,
    /// Where each element starts, if the document is a sequence or has `items`.
    pub(crate) item_lines: Vec<usize>,
    /// Why kubectl could not turn this valid YAML into JSON. It matters only in a Kubernetes
    /// object.
    pub(crate) unconvertible: Option<YamlError>,
    pub(super) aliased_bytes: usize,
}

/// The bytes that aliases have added to all the documents of an input, which may each be within
/// their own limit.
#[derive(Default)]
pub(crate) struct AliasExpansion(AtomicUsize);

impl AliasExpansion {
    pub(crate) fn add(&self, document: &YamlDocument, text: &[u8]) {
        if let Some(excess) = document.aliased_bytes.checked_sub(FREE_GROWTH * text.len()) {
            self.0.fetch_add(excess, Ordering::Relaxed);
        }
    }

    /// Fails once the total is over the limit. A text with no alias is never blamed.
    pub(crate) fn check(&self, text: &[u8]) -> Result<(), String> {
        match self.0.load(Ordering::Relaxed) > MOST_ALIASED_BYTES && text.contains(&b'*') {
            true => {
                Err(format!("the input's aliases together expand past the limit of {} MiB", MOST_ALIASED_BYTES >> 20))
            }
            false => Ok(()),
        }
    }
}

pub(crate) fn parse(text: &str) -> Result<Vec<YamlDocument>, YamlError> {
    let mut converter = YamlConverter::new(text);
    let mut documents = Vec::new();
    loop {
        match converter.next()? {
            Event::StreamEnd { .. } => return Ok(documents),
            Event::DocumentStart { .. } => {
                let first = converter.next()?;
                let (line, aliased_before) = (converter.line, converter.aliased_bytes);
                documents.push(YamlDocument {
                    value: converter.node(first, 0, true)?,
                    line,
                    item_lines: std::mem::take(&mut converter.item_lines),
                    unconvertible: converter.unconvertible.take(),
                    aliased_bytes: converter.aliased_bytes - aliased_before,
                });
            }
            _ => {}
        }
    }
}

/// What each anchor stands for, by the parser's number for it.
pub(super) fn anchors(text: &str) -> Result<HashMap<usize, Value>, YamlError> {
    let mut converter = YamlConverter::new(text);
    loop {
        match converter.next()? {
            Event::StreamEnd { .. } => return Ok(converter.anchors),
            Event::DocumentStart { .. } => {
                let first = converter.next()?;
                converter.node(first, 0, false)?;
            }
            _ => {}
        }
    }
}

/// The line of the field at `path` in the first document, or of its nearest parent that can be found.
pub(crate) fn line_of(text: &str, path: &[String]) -> usize {
    let mut converter = YamlConverter::new(text);
    let mut line = 1;
    converter.descend(path, &mut line).ok();
    line
}

/// Turns the YAML parser's events into JSON values, within limits on depth and aliases.
struct YamlConverter<'a> {
    parser: Parser<'a, StrInput<'a>>,
    line: usize,
    anchors: HashMap<usize, Value>,
    aliased_bytes: usize,
    text_bytes: usize,
    item_lines: Vec<usize>,
    unconvertible: Option<YamlError>,
}

impl<'a> YamlConverter<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            parser: Parser::new_from_str(text),
            line: 1,
            anchors: HashMap::new(),
            aliased_bytes: 0,
            text_bytes: text.len(),
            item_lines: Vec::new(),
            unconvertible: None,
        }
    }

    fn fault(&self, cause: impl Into<String>) -> YamlError {
        YamlError { line: self.line, cause: cause.into() }
    }

    fn cannot_convert(&mut self, cause: &str) {
        self.unconvertible.get_or_insert(YamlError { line: self.line, cause: cause.into() });
    }

    fn next(&mut self) -> Result<Event<'a>, YamlError> {
        let next = self.parser.next_event().ok_or_else(|| self.fault("the document ends too soon"))?;
        let (event, span) = next.map_err(|error| {
            // The parser looks ahead through brackets, so it can reach its own limit first.
            let cause = if error.info() == "recursion limit exceeded" { too_deep() } else { error.info() };
            YamlError { line: error.marker().line(), cause }
        })?;
        self.line = span.start.line();
        Ok(event)
    }

    /// Converts the value that starts with `event`. `holds_items` is set for the root and for its
    /// `items`.
    fn node(&mut self, event: Event<'a>, depth: usize, holds_items: bool) -> Result<Value, YamlError> {
        self.check_depth(depth)?;
        let (anchor, value) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                (anchor_id, self.scalar(&value, style, tag.as_deref()))
            }
            Event::SequenceStart { anchor_id, .. } => (anchor_id, self.sequence(depth, holds_items)?),
            Event::MappingStart { anchor_id, .. } => (anchor_id, self.mapping(depth)?),
            Event::Alias { anchor_id, .. } => (0, self.alias(anchor_id, depth)?),
            _ => return Err(self.fault("expected a value")),
        };
        if anchor != 0 {
            self.count_copy(measure(&value).0)?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn check_depth(&self, depth: usize) -> Result<(), YamlError> {
        if depth > DEEPEST { Err(self.fault(too_deep())) } else { Ok(()) }
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Value {
        let is_typed = match tag {
            Some(tag) => matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null")),
            None => matches!(style, ScalarStyle::Plain { .. }),
        };
        if !is_typed {
            return if matches!(style, ScalarStyle::Plain { implicit: true, .. }) { "" } else { text }.into();
        }
        plain_scalar::resolve(text).unwrap_or_else(|| {
            self.cannot_convert("kubectl cannot read an infinite number; put it in quotes");
            Value::Null
        })
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Value, YamlError> {
        let value = self.anchors.get(&anchor).ok_or_else(|| self.fault("an alias is inside its own anchor"))?;
        let (bytes, height) = measure(value);
        self.check_depth(depth + height)?;
        self.count_copy(bytes)?;
        Ok(self.anchors.get(&anchor).cloned().unwrap_or_default())
    }

    /// Counts a copy towards the limit on aliases. An anchor takes a copy too, and anchors can
    /// nest.
    fn count_copy(&mut self, bytes: usize) -> Result<(), YamlError> {
        self.aliased_bytes += bytes;
        let limit = match self.aliased_bytes {
            total if total > MOST_ALIASED_BYTES => format!("{} MiB", MOST_ALIASED_BYTES >> 20),
            total if total / MOST_GROWTH > self.text_bytes => format!("{MOST_GROWTH} times the document's size"),
            _ => return Ok(()),
        };
        Err(self.fault(format!("aliases expand past the limit of {limit}")))
    }

    fn sequence(&mut self, depth: usize, holds_items: bool) -> Result<Value, YamlError> {
        let mut items = Vec::new();
        loop {
            let event = self.next()?;
            if matches!(event, Event::SequenceEnd { .. }) {
                return Ok(items.into());
            }
            if holds_items {
                self.item_lines.push(self.line);
            }
            items.push(self.node(event, depth + 1, false)?);
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, YamlError> {
        let mut entries: Vec<(Text, Value)> = Vec::new();
        loop {
            let event = self.next()?;
            let is_merge = match &event {
                Event::MappingEnd { .. } => return Ok(Map::from(entries).into()),
                Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } => value == "<<",
                _ => false,
            };
            let key = self.key(event, depth)?;
            // kubectl would keep the last of these objects and lose the others without a word.
            if depth == 0 && key == "kind" && self.unconvertible.is_none() && entries.iter().any(|(it, _)| *it == key) {
                self.cannot_convert("a second `kind` in one document; is a `---` missing between two objects?");
            }
            let event = self.next()?;
            let value = self.node(event, depth + 1, depth == 0 && key == "items")?;
            if is_merge {
                self.merge(&mut entries, value);
            } else {
                entries.push((key, value));
            }
        }
    }

    fn key(&mut self, event: Event<'a>, depth: usize) -> Result<Text, YamlError> {
        Ok(match self.node(event, depth + 1, false)? {
            Value::String(key) => key,
            key @ (Value::Bool(_) | Value::Number(_)) => key.to_string().into(),
            _ => {
                self.cannot_convert("a key must be a string");
                Text::default()
            }
        })
    }

    /// Merged keys override those written above the `<<`, and an earlier mapping in a list wins.
    fn merge(&mut self, entries: &mut Vec<(Text, Value)>, merged: Value) {
        match merged {
            Value::Object(fields) => entries.extend(fields),
            Value::Array(sources) => sources.into_iter().rev().for_each(|source| self.merge(entries, source)),
            _ => self.cannot_convert("`<<` needs a mapping or a list of mappings"),
        }
    }

    fn descend(&mut self, path: &[String], line: &mut usize) -> Result<(), YamlError> {
        while !matches!(self.next()?, Event::DocumentStart { .. }) {}
        let mut parent = self.next()?;
        for step in path {
            let is_mapping = matches!(parent, Event::MappingStart { .. });
            if !is_mapping && !matches!(parent, Event::SequenceStart { .. }) {
                break;
            }
            for index in 0_usize.. {
                let mut child = self.next()?;
                let start = self.line;
                let mut name = index.to_string();
                if is_mapping {
                    name = self.key(child, 1)?.into();
                    child = self.next()?;
                }
                if name == *step {
                    (*line, parent) = (start, child);
                    break;
                }
                self.node(child, 1, false)?;
            }
        }
        Ok(())
    }
}

fn too_deep() -> String {
    format!("nesting is over the limit of {DEEPEST} levels")
}

/// About how many bytes a value takes in memory, and how deep it goes.
fn measure(value: &Value) -> (usize, usize) {
    let add = |(bytes, height): (usize, usize), (key, child): (&str, &Value)| {
        let (child_bytes, child_height) = measure(child);
        (bytes + key.len() + child_bytes, height.max(child_height + 1))
    };
    let own = (size_of::<Value>(), 0);
    match value {
        Value::Array(items) => items.iter().map(|item| ("", item)).fold(own, add),
        Value::Object(map) => map.iter().fold(own, add),
        _ => (own.0 + value.as_str().map_or(0, str::len), 0),
    }
}
