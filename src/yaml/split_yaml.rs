//! Cuts a YAML stream into documents and list items by looking at how lines start.

use std::io::{BufRead, Read};
use std::sync::Arc;

use super::piece::{
    CutLines, InputPiece, LARGEST_PIECE, ListType, PieceDefaults, PieceKind, SplitStop, UnreadCause, count_lines,
};
use super::tool_output::{self, LineKind};
use super::{encoding, syntax};
use crate::error::Error;

/// A callback that takes each piece as it is cut.
type PieceSink<'a> = &'a mut dyn FnMut(InputPiece) -> Result<(), SplitStop>;

pub(crate) fn split(mut reader: impl BufRead, mut blank: InputPiece, emit: PieceSink<'_>) -> Result<(), SplitStop> {
    let mut document = OpenDocument::new(&blank, blank.line);
    let mut output = tool_output::LineClassifier::default();
    // Why there is nothing to read, until a line shows that there is something.
    let mut lack = Some(UnreadCause::Empty);
    let mut buffer = Vec::new();
    for number in blank.line.. {
        buffer.clear();
        let read = reader.by_ref().take(LARGEST_PIECE as u64 + 1).read_until(b'\n', &mut buffer);
        if read.map_err(|cause| Error::at_line(&blank.file, number, cause))? == 0 {
            break;
        }
        // Joining files with `cat` leaves a byte order mark at the start of each.
        let mut line = buffer.strip_prefix(encoding::BOM).unwrap_or(&buffer);
        if line.starts_with(b"%YAML") {
            line = b"\n";
        }
        let kind = output.read(line);
        if lack.is_some() && !line.trim_ascii().is_empty() {
            lack = if matches!(kind, LineKind::Message | LineKind::Frame) {
                Some(UnreadCause::OnlyMessages)
            } else {
                None
            };
        }
        match kind {
            LineKind::Content if starts_with_word(line, b"---") => {
                std::mem::replace(&mut document, OpenDocument::new(&blank, number)).finish(emit)?;
                document.add(line, number, emit)?;
            }
            LineKind::Content => document.add(line, number, emit)?,
            // An empty line in its place keeps the count.
            LineKind::Message => document.add(b"\n", number, emit)?,
            LineKind::Error | LineKind::PossibleError => {
                document.error.get_or_insert((number, kind));
                document.add(b"\n", number, emit)?;
            }
            LineKind::Frame | LineKind::Example => {
                if blank.defaults.as_ref().and_then(|it| it.namespace.as_deref()) != output.namespace() {
                    let namespace = output.namespace().map(String::from);
                    blank.defaults = Some(Arc::new(PieceDefaults { namespace, list: None }));
                }
                std::mem::replace(&mut document, OpenDocument::new(&blank, number + 1)).finish(emit)?;
                if kind == LineKind::Example {
                    emit(blank.sibling(PieceKind::Example, number))?;
                }
            }
        }
    }
    match lack {
        Some(cause) => emit(blank.sibling(PieceKind::Unread(cause), blank.line)),
        None => document.finish(emit),
    }
}

/// The document whose lines are being read.
struct OpenDocument {
    piece: InputPiece,
    state: SplitState,
    /// The first line that reads as a command's error.
    error: Option<(usize, LineKind)>,
}

/// Where a document has got to, relative to the `items` that are cut out of it.
enum SplitState {
    BeforeItems,
    InItems {
        list: Option<Arc<ListType>>,
        indent: Option<usize>,
        item: Option<InputPiece>,
    },
    /// Nothing more is cut out: the items are over, or an anchor ties the rest together.
    Whole,
}

impl OpenDocument {
    fn new(blank: &InputPiece, line: usize) -> Self {
        Self { piece: blank.sibling(PieceKind::Document, line), state: SplitState::BeforeItems, error: None }
    }

    fn add(&mut self, line: &[u8], number: usize, emit: PieceSink<'_>) -> Result<(), SplitStop> {
        match &mut self.state {
            SplitState::BeforeItems if may_define_anchor(line) => self.state = SplitState::Whole,
            SplitState::BeforeItems if line.trim_ascii_end() == b"items:" => {
                self.state =
                    SplitState::InItems { list: syntax::list_type_so_far(&self.piece), indent: None, item: None };
            }
            SplitState::InItems { list, indent, item } => {
                let content = line.trim_ascii_start();
                let depth = line.len() - content.len();
                let is_filler = content.is_empty() || content.starts_with(b"#");
                let starts_item = starts_with_word(content, b"-") && *indent.get_or_insert(depth) == depth;
                let continues_item = item.is_some() && (is_filler || indent.is_some_and(|indent| depth > indent));
                if !continues_item && let Some(done) = item.take() {
                    cut_out(&mut self.piece, done, emit)?;
                }
                if starts_item {
                    *item = Some(self.piece.sibling(PieceKind::Item(list.clone()), number));
                }
                match item {
                    Some(item) if may_define_anchor(line) => {
                        self.piece.text.append(&mut item.text);
                        self.state = SplitState::Whole;
                    }
                    Some(item) => {
                        item.text.extend_from_slice(line);
                        return Ok(item.check_size()?);
                    }
                    None if is_filler => {}
                    None => self.state = SplitState::Whole,
                }
            }
            SplitState::BeforeItems | SplitState::Whole => {}
        }
        self.piece.text.extend_from_slice(line);
        Ok(self.piece.check_size()?)
    }

    fn finish(mut self, emit: PieceSink<'_>) -> Result<(), SplitStop> {
        if let SplitState::InItems { item: Some(item), .. } = self.state {
            cut_out(&mut self.piece, item, emit)?;
        }
        if let Some((line, kind)) = self.error {
            let text = String::from_utf8_lossy(&self.piece.text);
            let is_object = text.contains("apiVersion");
            if kind == LineKind::Error || is_object || !text.lines().any(starts_with_key) {
                emit(self.piece.sibling(PieceKind::Unread(UnreadCause::SavedError), line))?;
                if !is_object {
                    // What is left is the rest of the error.
                    return Ok(());
                }
            }
        }
        if self.piece.text.is_empty() { Ok(()) } else { emit(self.piece) }
    }
}

fn cut_out(document: &mut InputPiece, item: InputPiece, emit: PieceSink<'_>) -> Result<(), SplitStop> {
    let cut = document.cut.get_or_insert_with(|| CutLines { after: count_lines(&document.text), lines: 0, items: 0 });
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

/// Whether a line may define an anchor. A wrong yes costs only speed.
pub(crate) fn may_define_anchor(line: &[u8]) -> bool {
    memchr::memchr_iter(b'&', line).any(|at| {
        let is_name = line.get(at + 1).is_some_and(|next| next.is_ascii_alphanumeric() || b"_-.".contains(next));
        is_name && line[..at].trim_ascii_end().last().is_none_or(|before| b":-[{,".contains(before))
    })
}
