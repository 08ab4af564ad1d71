//! Where each key and value is written. The parser gives the scalars; the punctuation between them is found here.

use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput, StructureStyle};

use super::scalar::Quoting;
use super::source::SourceText;
use crate::json::Value;
use crate::yaml::plain_scalar;
use crate::yaml::to_json::YamlError;

/// A YAML value's place and style in the text.
pub(crate) struct YamlNode {
    /// The end of what leads up to the value: its `:` or `-`, then its anchor and tag.
    pub(crate) lead: usize,
    /// The value's bytes, without the comments and blank lines that follow.
    pub(crate) range: Range<usize>,
    /// Its line within its section, from 1.
    pub(crate) line: usize,
    /// The parser's number for its anchor, or 0.
    pub(crate) anchor: usize,
    pub(crate) tag: Option<Range<usize>>,
    pub(crate) form: NodeStyle,
    pub(crate) entries: Vec<YamlEntry>,
}

/// The syntax in which a value is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NodeStyle {
    Scalar(Quoting),
    /// Starts with `|` or `>`.
    BlockScalar,
    Alias(usize),
    Block,
    Flow,
    /// The mapping in `[a: b]`, which has no room for a second key.
    Pair,
}

/// A key with its value, or a list item with its dash.
pub(crate) struct YamlEntry {
    pub(crate) start: usize,
    pub(crate) key: EntryKey,
    pub(crate) value: YamlNode,
    /// The offset of the comma that follows, in flow style.
    pub(crate) comma: Option<usize>,
}

/// What introduces an entry: a list item's dash, the merge key `<<`, or a name.
#[derive(PartialEq)]
pub(crate) enum EntryKey {
    Item,
    Merge,
    Name(String),
}

impl YamlEntry {
    pub(crate) fn range(&self) -> Range<usize> {
        self.start..self.value.range.end
    }
}

impl YamlNode {
    /// Visits this node and all below it.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.entries.iter().for_each(|entry| entry.value.walk(visit));
    }
}

/// The root of each document. The reader has been over `text` already, and so has bounded its depth.
pub(crate) fn parse(text: &str) -> Result<Vec<YamlNode>, YamlError> {
    let mut builder = YamlTreeBuilder { parser: Parser::new_from_str(text), source: SourceText(text), at: 0 };
    let mut roots = Vec::new();
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(roots),
            (Event::DocumentStart { explicit, .. }, span) => {
                builder.at = if explicit { bytes(&span).end } else { builder.at };
                let first = builder.next()?;
                roots.push(builder.node(first)?);
            }
            (Event::DocumentEnd { .. }, _) => drop(builder.take("...")),
            _ => {}
        }
    }
}

/// Builds [`YamlNode`]s from the parser's events.
struct YamlTreeBuilder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    source: SourceText<'a>,
    /// The end of the last token.
    at: usize,
}

impl<'a> YamlTreeBuilder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), YamlError> {
        let next = self.parser.next_event().ok_or(YamlError { line: 1, cause: "the document ends too soon".into() })?;
        next.map_err(|error| YamlError { line: error.marker().line(), cause: error.info() })
    }

    /// Steps over `mark` if it comes next, and says where it was.
    fn take(&mut self, mark: &str) -> Option<usize> {
        let at = Some(self.source.next_token(self.at)).filter(|at| self.source.after(*at).starts_with(mark))?;
        self.at = at + mark.len();
        Some(at)
    }

    /// Steps over an anchor and a tag, which come in either order, and says where the tag was.
    fn properties(&mut self, count: usize) -> Option<Range<usize>> {
        let mut tag = None;
        for _ in 0..count {
            let start = self.source.next_token(self.at);
            let token = self.source.after(start);
            let stops = if token.starts_with("!<") { "" } else { ",]}" };
            self.at = self.source.find(start, |next| next.is_ascii_whitespace() || stops.contains(next));
            tag = token.starts_with('!').then_some(start..self.at).or(tag);
        }
        tag
    }

    fn node(&mut self, (event, span): (Event<'a>, Span)) -> Result<YamlNode, YamlError> {
        let (anchor, is_tagged) = match &event {
            Event::Scalar { anchor_id, tag, .. }
            | Event::SequenceStart { anchor_id, tag, .. }
            | Event::MappingStart { anchor_id, tag, .. } => (*anchor_id, tag.is_some()),
            _ => (0, false),
        };
        let tag = self.properties(usize::from(anchor != 0) + usize::from(is_tagged));
        let (lead, mut range, mut entries) = (self.at, bytes(&span), Vec::new());
        let form = match &event {
            Event::Alias { anchor_id, .. } => NodeStyle::Alias(*anchor_id),
            Event::Scalar { style: ScalarStyle::SingleQuoted { .. }, .. } => NodeStyle::Scalar(Quoting::Single),
            Event::Scalar { style: ScalarStyle::DoubleQuoted { .. }, .. } => NodeStyle::Scalar(Quoting::Double),
            Event::Scalar { style: ScalarStyle::Plain { implicit, .. }, .. } => {
                range = if *implicit { lead..lead } else { range };
                NodeStyle::Scalar(Quoting::Plain)
            }
            Event::Scalar { value, .. } => {
                range = self.block_scalar(value, range.end);
                NodeStyle::BlockScalar
            }
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                let form = match style {
                    StructureStyle::Block => NodeStyle::Block,
                    _ if self.source.get(range).starts_with(['[', '{']) => NodeStyle::Flow,
                    _ => NodeStyle::Pair,
                };
                let start = self.source.next_token(lead);
                entries = self.entries(form, matches!(event, Event::MappingStart { .. }))?;
                range = start..self.at;
                form
            }
            _ => return Err(YamlError { line: span.start.line(), cause: "expected a value".into() }),
        };
        self.at = range.end;
        Ok(YamlNode { lead, range, line: span.start.line(), anchor, tag, form, entries })
    }

    /// The bytes of a block scalar. The parser's span leaves out the header, and runs on to the
    /// next token.
    fn block_scalar(&self, value: &str, limit: usize) -> Range<usize> {
        let source = self.source;
        let start = source.next_token(self.at);
        let body = source.next_line(start);
        let keeps_blank_lines = source.get(start..source.find(start, char::is_whitespace)).contains('+');
        let ends_blank = value.lines().rfind(|line| !line.is_empty()).is_some_and(|line| line.trim_ascii().is_empty());
        let written = source.get(body..limit);
        let last = match written.rfind('\n') {
            Some(newline) if keeps_blank_lines || ends_blank => source.line_start(body + newline),
            _ if written.trim_ascii().is_empty() => start,
            _ => body + written.trim_ascii_end().len(),
        };
        start..source.line_end(last)
    }

    fn entries(&mut self, form: NodeStyle, is_mapping: bool) -> Result<Vec<YamlEntry>, YamlError> {
        let mut entries = Vec::new();
        if form == NodeStyle::Flow {
            self.take(if is_mapping { "{" } else { "[" });
        }
        loop {
            let mut next = self.next()?;
            if matches!(next.0, Event::MappingEnd { .. } | Event::SequenceEnd { .. }) {
                if form == NodeStyle::Flow {
                    self.take(if is_mapping { "}" } else { "]" });
                }
                return Ok(entries);
            }
            let (start, mut key) = (self.source.next_token(self.at), EntryKey::Item);
            if is_mapping {
                key = key_of(&next.0);
                if start < bytes(&next.1).start {
                    self.take("?");
                }
                self.node(next)?;
                self.take(":");
                next = self.next()?;
            } else if form == NodeStyle::Block {
                self.take("-");
            }
            let value = self.node(next)?;
            let comma = if form == NodeStyle::Flow { self.take(",") } else { None };
            entries.push(YamlEntry { start, key, value, comma });
        }
    }
}

fn key_of(event: &Event<'_>) -> EntryKey {
    match event {
        Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value == "<<" => EntryKey::Merge,
        Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag: None, .. } => {
            match plain_scalar::resolve(value) {
                Some(typed @ (Value::Bool(_) | Value::Number(_))) => EntryKey::Name(typed.to_string()),
                _ => EntryKey::Name(value.to_string()),
            }
        }
        Event::Scalar { value, .. } => EntryKey::Name(value.to_string()),
        _ => EntryKey::Name(String::new()),
    }
}

fn bytes(span: &Span) -> Range<usize> {
    span.start.byte_offset().unwrap_or_default()..span.end.byte_offset().unwrap_or_default()
}
