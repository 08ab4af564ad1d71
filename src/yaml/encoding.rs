//! Opens a stream as UTF-8 text, and tells JSON from YAML. It may be gzipped, and UTF-16 if a byte order mark says so.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::piece::TextFormat;
use super::tool_output;
use crate::disk::gzip;

pub(crate) const NOT_UTF8: &str = "this line is not UTF-8; save the file as UTF-8";
pub(crate) const BOM: &[u8] = "\u{feff}".as_bytes();
/// How many bytes are looked at to tell the format.
const HEAD: u64 = 4096;
/// A client that cannot reach some API group logs hundreds of lines before its output.
const HEAD_WITH_MESSAGES: u64 = 1 << 20;

/// A stream of bytes, under any number of decoders.
type ByteStream<'a> = Box<dyn Read + 'a>;

/// The format and text of a stream. Bytes with no byte order mark pass unchecked, for the reader to name a bad line.
pub(crate) fn open(stream: ByteStream<'_>) -> io::Result<(TextFormat, impl BufRead)> {
    let (head, mut stream) = peek(stream, HEAD)?;
    if head.starts_with(gzip::MARK) {
        stream = Box::new(gzip::unpacked(stream));
    }
    let (head, stream) = peek(stream, HEAD)?;
    // The decoder knows no UTF-32, and would take one of its marks for UTF-16's.
    if matches!(head[..], [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..]) {
        return Err(unreadable("is UTF-32; save it as UTF-8"));
    }
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
    let (head, stream) = peek(Box::new(decoded), HEAD)?;
    if head.get(257..262) == Some(b"ustar") || head.starts_with(b"PK\x03\x04") {
        return Err(unreadable("is an archive; unpack it first"));
    }
    let has_messages = tool_output::beside_json(&head).is_some();
    let (head, stream) = if has_messages { peek(stream, HEAD_WITH_MESSAGES)? } else { (head, stream) };
    Ok((format_of(&head), BufReader::with_capacity(256 << 10, stream)))
}

fn unreadable(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("this file {cause}"))
}

/// The start of a stream, and the whole of it again.
fn peek(mut stream: ByteStream<'_>, length: u64) -> io::Result<(Vec<u8>, ByteStream<'_>)> {
    let mut head = Vec::new();
    stream.by_ref().take(length).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// JSON opens with a quoted key. YAML's flow style, and a template's `{{`, do not.
fn format_of(head: &[u8]) -> TextFormat {
    let lines = head.split_inclusive(|byte| *byte == b'\n');
    let content = lines.skip_while(|line| line.trim_ascii().is_empty() || tool_output::beside_json(line).is_some());
    let mut marks = content.flatten().filter(|byte| !byte.is_ascii_whitespace());
    match [marks.next(), marks.next(), marks.next()] {
        [Some(b'{'), Some(b'"' | b'}'), _] | [Some(b'['), Some(b'{'), Some(b'"')] => TextFormat::Json,
        _ => TextFormat::Yaml,
    }
}
