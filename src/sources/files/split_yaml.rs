//! Cuts a YAML stream into documents and list items by looking at how lines start.

use std::io::{BufRead, Read};
use std::sync::Arc;

use super::piece::{Cut, Defaults, LARGEST_PIECE, ListType, Piece, Role, Stop, count_lines};
use super::tool_output::{self, Line};
use super::unread::Cause;
use super::{decode, text};
use crate::error::Error;

type Emit<'a> = &'a mut dyn FnMut(Piece) -> Result<(), Stop>;

pub(super) fn split(mut reader: impl BufRead, mut blank: Piece, emit: Emit<'_>) -> Result<(), Stop> {
    let mut document = Document::new(&blank, blank.line);
    let mut output = tool_output::Reader::default();
    // Why there is nothing to read, until a line shows that there is something.
    let mut lack = Some(Cause::Empty);
    let mut buffer = Vec::new();
    for number in blank.line.. {
        buffer.clear();
        let read = reader.by_ref().take(LARGEST_PIECE as u64 + 1).read_until(b'\n', &mut buffer);
        if read.map_err(|cause| Error::at_line(&blank.file, number, cause))? == 0 {
            break;
        }
        // Joining files with `cat` leaves a byte order mark at the start of each.
        let mut line = buffer.strip_prefix(text::BOM).unwrap_or(&buffer);
        if line.starts_with(b"%YAML") {
            line = b"\n";
        }
        let kind = output.read(line);
        if lack.is_some() && !line.trim_ascii().is_empty() {
            lack = if matches!(kind, Line::Message | Line::Frame) { Some(Cause::OnlyMessages) } else { None };
        }
        match kind {
            Line::Content if starts_with_word(line, b"---") => {
                std::mem::replace(&mut document, Document::new(&blank, number)).finish(emit)?;
                document.add(line, number, emit)?;
            }
            Line::Content => document.add(line, number, emit)?,
            // An empty line in its place keeps the count.
            Line::Message => document.add(b"\n", number, emit)?,
            Line::Error | Line::PossibleError => {
                document.error.get_or_insert((number, kind));
                document.add(b"\n", number, emit)?;
            }
            Line::Frame | Line::Example => {
                if blank.defaults.as_ref().and_then(|it| it.namespace.as_deref()) != output.namespace() {
                    let namespace = output.namespace().map(String::from);
                    blank.defaults = Some(Arc::new(Defaults { namespace, list: None }));
                }
                std::mem::replace(&mut document, Document::new(&blank, number + 1)).finish(emit)?;
                if kind == Line::Example {
                    emit(blank.sibling(Role::Example, number))?;
                }
            }
        }
    }
    match lack {
        Some(cause) => emit(blank.sibling(Role::Unread(cause), blank.line)),
        None => document.finish(emit),
    }
}

struct Document {
    piece: Piece,
    state: State,
    /// The first line that reads as a command's error.
    error: Option<(usize, Line)>,
}

enum State {
    BeforeItems,
    InItems {
        list: Option<Arc<ListType>>,
        indent: Option<usize>,
        item: Option<Piece>,
    },
    /// Nothing more is cut out: the items are over, or an anchor ties the rest together.
    Whole,
}

impl Document {
    fn new(blank: &Piece, line: usize) -> Self {
        Self { piece: blank.sibling(Role::Document, line), state: State::BeforeItems, error: None }
    }

    fn add(&mut self, line: &[u8], number: usize, emit: Emit<'_>) -> Result<(), Stop> {
        match &mut self.state {
            State::BeforeItems if may_define_anchor(line) => self.state = State::Whole,
            State::BeforeItems if line.trim_ascii_end() == b"items:" => {
                self.state = State::InItems { list: decode::list_type_so_far(&self.piece), indent: None, item: None };
            }
            State::InItems { list, indent, item } => {
                let content = line.trim_ascii_start();
                let depth = line.len() - content.len();
                let is_filler = content.is_empty() || content.starts_with(b"#");
                let starts_item = starts_with_word(content, b"-") && *indent.get_or_insert(depth) == depth;
                let continues_item = item.is_some() && (is_filler || indent.is_some_and(|indent| depth > indent));
                if !continues_item && let Some(done) = item.take() {
                    cut_out(&mut self.piece, done, emit)?;
                }
                if starts_item {
                    *item = Some(self.piece.sibling(Role::Item(list.clone()), number));
                }
                match item {
                    Some(item) if may_define_anchor(line) => {
                        self.piece.text.append(&mut item.text);
                        self.state = State::Whole;
                    }
                    Some(item) => {
                        item.text.extend_from_slice(line);
                        return Ok(item.check_size()?);
                    }
                    None if is_filler => {}
                    None => self.state = State::Whole,
                }
            }
            State::BeforeItems | State::Whole => {}
        }
        self.piece.text.extend_from_slice(line);
        Ok(self.piece.check_size()?)
    }

    fn finish(mut self, emit: Emit<'_>) -> Result<(), Stop> {
        if let State::InItems { item: Some(item), .. } = self.state {
            cut_out(&mut self.piece, item, emit)?;
        }
        if let Some((line, kind)) = self.error {
            let text = String::from_utf8_lossy(&self.piece.text);
            let is_object = text.contains("apiVersion");
            if kind == Line::Error || is_object || !text.lines().any(starts_with_key) {
                emit(self.piece.sibling(Role::Unread(Cause::SavedError), line))?;
                if !is_object {
                    // What is left is the rest of the error.
                    return Ok(());
                }
            }
        }
        if self.piece.text.is_empty() { Ok(()) } else { emit(self.piece) }
    }
}

fn cut_out(document: &mut Piece, item: Piece, emit: Emit<'_>) -> Result<(), Stop> {
    let cut = document.cut.get_or_insert_with(|| Cut { after: count_lines(&document.text), lines: 0, items: 0 });
    cut.lines += count_lines(&item.text);
    cut.items += 1;
    emit(item)
}

fn starts_with_key(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, _)| !key.is_empty() && !key.contains(' '))
}

fn starts_with_word(line: &[u8], word: &[u8]) -> bool {
    line.strip_prefix(word).is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace))
}

/// A wrong yes costs only speed.
pub(super) fn may_define_anchor(line: &[u8]) -> bool {
    memchr::memchr_iter(b'&', line).any(|at| {
        let is_name = line.get(at + 1).is_some_and(|next| next.is_ascii_alphanumeric() || b"_-.".contains(next));
        is_name && line[..at].trim_ascii_end().last().is_none_or(|before| b":-[{,".contains(before))
    })
}
