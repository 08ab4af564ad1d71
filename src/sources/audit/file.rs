//! Reads one file of an audit log, as lines or as a document, and says what it could not.

use std::io::{self, BufRead, Read};

use super::event::AuditEvent;
use super::wrappers::{self, AuditEventSink, LogLineKind};

/// A first line that is longer is taken for a whole document, and read as a stream.
const LONGEST_FIRST_LINE: u64 = 1 << 20;
const LONGEST_LINE: u64 = 32 << 20;
pub(super) const MOST_NAMED_LINES: usize = 5;

/// What one file of an audit log held besides events, and how it ended.
#[derive(Default)]
pub(super) struct UnreadLines {
    /// How many lines and wrapped messages are not events.
    pub(super) unread: u64,
    /// The numbers of the first few lines that have any.
    pub(super) lines: Vec<u64>,
    pub(super) end: LogEnd,
    /// Whether the file has no text, or only an empty list.
    pub(super) is_empty: bool,
}

/// How a file of an audit log ends.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum LogEnd {
    #[default]
    Whole,
    /// It breaks off in its last event, as a log does that is being written.
    Torn,
    /// It breaks off inside a list or a compressed stream, of which any amount may be missing.
    Cut,
}

pub(super) fn read(mut text: impl BufRead, take: &mut dyn FnMut(AuditEvent)) -> io::Result<UnreadLines> {
    let mut head = Vec::new();
    let mut rest = UnreadLines::default();
    let mut first_line = 1;
    let result = loop {
        head.clear();
        match text.by_ref().take(LONGEST_FIRST_LINE).read_until(b'\n', &mut head) {
            Ok(1..) if head.trim_ascii().is_empty() => first_line += u64::from(head.ends_with(b"\n")),
            result => break result,
        }
    };
    let first = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head);
    let is_document = first.trim_ascii_start().starts_with(b"[")
        || (first.trim_ascii_start().starts_with(b"{") && first.trim_ascii().ends_with(b"[")
            || first.trim_ascii() == b"{")
        || (first.starts_with(b"{") && head.len() as u64 == LONGEST_FIRST_LINE);
    let whole = io::BufReader::with_capacity(256 << 10, first.chain(text));
    match result
        .and_then(|_| if is_document { rest.document(whole, take) } else { rest.lines(whole, first_line, take) })
    {
        Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => rest.end = LogEnd::Cut,
        result => result?,
    }
    Ok(rest)
}

impl UnreadLines {
    fn document(&mut self, text: impl BufRead, take: &mut dyn FnMut(AuditEvent)) -> io::Result<()> {
        let mut found = AuditEventSink::new(take);
        let result = wrappers::walk(serde_json::Deserializer::from_reader(text), &mut found);
        self.unread = found.malformed;
        self.is_empty = found.has_empty_list;
        match result {
            Err(cause) if cause.is_eof() && !found.has_open_list => self.end = LogEnd::Torn,
            result => result?,
        }
        Ok(())
    }

    fn lines(&mut self, mut text: impl BufRead, first: u64, take: &mut dyn FnMut(AuditEvent)) -> io::Result<()> {
        let mut line = Vec::new();
        self.is_empty = true;
        for number in first.. {
            line.clear();
            match text.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64 {
                0 => break,
                LONGEST_LINE => {
                    let limit = LONGEST_LINE >> 20;
                    return Err(io::Error::other(format!("line {number} is over the limit of {limit} MiB")));
                }
                _ if line.trim_ascii().is_empty() => continue,
                _ => {}
            }
            let mut found = AuditEventSink::new(take);
            let unread = match wrappers::line(&line, &mut found) {
                LogLineKind::Foreign if found.has_empty_list && found.malformed == 0 => continue,
                LogLineKind::Audit => found.malformed,
                LogLineKind::Broken if found.has_open_list => {
                    self.end = LogEnd::Cut;
                    found.malformed
                }
                LogLineKind::Broken if !line.ends_with(b"\n") && self.end == LogEnd::Whole => {
                    self.end = LogEnd::Torn;
                    found.malformed
                }
                LogLineKind::Foreign | LogLineKind::Broken => found.malformed.max(1),
            };
            self.is_empty = false;
            self.unread += unread;
            if unread > 0 && self.lines.len() < MOST_NAMED_LINES {
                self.lines.push(number);
            }
        }
        Ok(())
    }
}
