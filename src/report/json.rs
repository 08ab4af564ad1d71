//! The JSON report, which `docs/report.md` describes.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use super::terminal::is_unsafe;

pub(crate) fn write(report: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    write_escaped(out, |out| serde_json::to_writer_pretty(out, report))
}

pub(crate) fn write_line(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    write_escaped(out, |out| serde_json::to_writer(out, value))
}

fn write_escaped(
    out: &mut dyn Write,
    write: impl FnOnce(&mut BufWriter<EscapingWriter<'_>>) -> serde_json::Result<()>,
) -> io::Result<()> {
    let mut buffered = BufWriter::with_capacity(1 << 16, EscapingWriter(out));
    write(&mut buffered)?;
    writeln!(buffered)?;
    buffered.into_inner().map(drop).map_err(io::IntoInnerError::into_error)
}

/// A writer that escapes the characters which JSON allows in a string, but which can drive a
/// terminal.
struct EscapingWriter<'a>(&'a mut dyn Write);

impl Write for EscapingWriter<'_> {
    /// `serde_json` writes whole characters, and a `BufWriter` splits nothing that it is given.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_plain = bytes.iter().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\n'));
        let json = if is_plain { "" } else { str::from_utf8(bytes).map_err(io::Error::other)? };
        let mut start = 0;
        for (at, c) in json.char_indices().filter(|&(_, c)| !matches!(c, ' '..='~' | '\n') && is_unsafe(c)) {
            self.0.write_all(&bytes[start..at])?;
            // The others can only be white space, in a report that is passed on as it was read.
            if c > '~' {
                write!(self.0, "\\u{:04x}", u32::from(c))?;
            }
            start = at + c.len_utf8();
        }
        self.0.write_all(&bytes[start..]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_report_larger_than_the_buffer_is_escaped_throughout() {
        let texts = Vec::from_iter((0..30_000).map(|n| n % 7).chain([100_000]).map(|n| "é".repeat(n) + "\u{202e}"));
        let mut out = Vec::new();
        super::write(&texts, &mut out).unwrap();
        let out = String::from_utf8(out).unwrap();
        assert!(!out.contains('\u{202e}'));
        assert_eq!(serde_json::from_str::<Vec<String>>(&out).unwrap(), texts);
    }
}
