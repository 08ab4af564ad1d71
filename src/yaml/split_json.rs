//! Cuts a stream of JSON values into documents and list items by counting brackets.
//!
//! It judges no syntax inside a piece: the decoder does that, and gives the better message.

use std::io::{BufRead, Cursor, Read};
use std::sync::Arc;

use super::json_nesting::JsonNesting;
use super::piece::{CutLines, InputPiece, PieceKind, SplitStop, TextFormat, UnreadCause, count_lines};
use super::tool_output::{self, LineKind};
use super::{encoding, split_yaml, syntax};
use crate::error::Error;

const LOGS_MIXED_IN: &str =
    "this is not JSON; if it is a log from `kubectl cluster-info dump`, dump with --output-directory";
const NO_MORE_JSON: &str = "expected another JSON object or the end of the file";

/// A callback that takes each piece as it is cut.
type PieceSink<'a> = &'a mut dyn FnMut(InputPiece) -> Result<(), SplitStop>;

pub(crate) fn split(reader: impl BufRead, blank: InputPiece, emit: PieceSink<'_>) -> Result<(), SplitStop> {
    let mut scanner = JsonScanner { reader, file: blank.file.clone(), line: 1 };
    let mut is_parted = false;
    loop {
        scanner.skip(|byte| byte.is_ascii_whitespace() || encoding::BOM.contains(&byte))?;
        let mut document = blank.sibling(PieceKind::Document, scanner.line);
        match scanner.peek()? {
            None => return Ok(()),
            // Scripts join JSON documents with `---` and comments, which kubectl reads as YAML.
            Some(b'#') => {
                scanner.skip(|byte| byte != b'\n')?;
                continue;
            }
            Some(b'-') => {
                scanner.advance(Some(&mut document), |buffer| buffer.iter().position(|&byte| byte != b'-'))?;
                if document.text != b"---" {
                    return Err(scanner.error(NO_MORE_JSON).into());
                }
                is_parted = true;
                continue;
            }
            Some(b'{') => scanner.object(&mut document, emit)?,
            Some(b'[') => scanner.items(&mut document, emit)?,
            Some(b'=') => return Err(scanner.error(LOGS_MIXED_IN).into()),
            Some(_) => {
                scanner.advance(Some(&mut document), |buffer| memchr::memchr(b'\n', buffer))?;
                let line = std::mem::take(&mut document.text);
                match tool_output::beside_json(&line) {
                    _ if is_parted => {
                        let rest = Cursor::new(line).chain(scanner.reader);
                        return split_yaml::split(rest, InputPiece { format: TextFormat::Yaml, ..document }, emit);
                    }
                    Some(LineKind::Message) => continue,
                    Some(_) => document.role = PieceKind::Unread(UnreadCause::SavedError),
                    None => return Err(scanner.error(NO_MORE_JSON).into()),
                }
            }
        }
        is_parted = false;
        emit(document)?;
    }
}

/// A stream of JSON, and the line that it has reached.
struct JsonScanner<R> {
    reader: R,
    file: Arc<str>,
    line: usize,
}

impl<R: BufRead> JsonScanner<R> {
    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::at_line(&self.file, self.line, cause)
    }

    fn peek(&mut self) -> Result<Option<u8>, Error> {
        let first = self.reader.fill_buf().map(|buffer| buffer.first().copied());
        first.map_err(|cause| self.error(cause))
    }

    /// Consumes input until `end` finds where to stop in a buffer, copying it to `piece` if there is one.
    fn advance(
        &mut self,
        mut piece: Option<&mut InputPiece>,
        mut end: impl FnMut(&[u8]) -> Option<usize>,
    ) -> Result<(), Error> {
        loop {
            let buffer = self.reader.fill_buf().map_err(|cause| Error::at_line(&self.file, self.line, cause))?;
            let stop = if buffer.is_empty() { Some(0) } else { end(buffer) };
            let taken = &buffer[..stop.unwrap_or(buffer.len())];
            self.line += count_lines(taken);
            if let Some(piece) = &mut piece {
                piece.text.extend_from_slice(taken);
                piece.check_size()?;
            }
            let length = taken.len();
            self.reader.consume(length);
            if stop.is_some() {
                return Ok(());
            }
        }
    }

    fn skip(&mut self, unwanted: impl Fn(u8) -> bool) -> Result<(), Error> {
        self.advance(None, |buffer| buffer.iter().position(|&byte| !unwanted(byte)))
    }

    fn object(&mut self, document: &mut InputPiece, emit: PieceSink<'_>) -> Result<(), SplitStop> {
        let mut nesting = JsonNesting::default();
        loop {
            self.advance(Some(document), |buffer| nesting.find_end(buffer, true))?;
            if nesting.depth == 0 || self.peek()?.is_none() {
                return Ok(());
            }
            let key = document.text.trim_ascii_end().strip_suffix(b":").map(<[u8]>::trim_ascii_end);
            if document.cut.is_none() && key.is_some_and(|key| key.ends_with(b"\"items\"")) {
                self.items(document, emit)?;
            } else {
                self.value(document)?;
            }
        }
    }

    fn value(&mut self, piece: &mut InputPiece) -> Result<(), Error> {
        let mut nesting = JsonNesting::default();
        self.advance(Some(piece), |buffer| nesting.find_end(buffer, false))
    }

    /// Sends each element of an array ahead as a piece, and leaves `[]` in the document.
    fn items(&mut self, document: &mut InputPiece, emit: PieceSink<'_>) -> Result<(), SplitStop> {
        let first_line = self.line;
        document.text.extend_from_slice(b"[]");
        let list = syntax::list_type_so_far(document);
        self.reader.consume(1);
        let (mut needs_comma, mut items) = (false, 0);
        loop {
            self.skip(|byte| byte.is_ascii_whitespace())?;
            match self.peek()? {
                None => return Err(self.error("the file ends in the middle of a list; is it cut short?").into()),
                Some(b']') => break,
                Some(b',') if needs_comma => self.reader.consume(1),
                Some(_) if needs_comma => return Err(self.error("expected `,` or `]` after a list item").into()),
                Some(first) => {
                    let mut item = document.sibling(PieceKind::Item(list.clone()), self.line);
                    if matches!(first, b'{' | b'[' | b'"') {
                        self.value(&mut item)?;
                    } else {
                        self.advance(Some(&mut item), |buffer| memchr::memchr2(b',', b']', buffer))?;
                    }
                    emit(item)?;
                    items += 1;
                }
            }
            needs_comma = !needs_comma;
        }
        self.reader.consume(1);
        document.cut = Some(CutLines { after: 1 + count_lines(&document.text), lines: self.line - first_line, items });
        Ok(())
    }
}
