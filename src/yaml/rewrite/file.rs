//! Reads a file, and drafts its replacement in the same encoding.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::disk::NewFile;
use crate::error::Error;
use crate::yaml::encoding;
use crate::yaml::piece::{LARGEST_TEXT, TextFormat};

/// How gzip, zstd, xz and bzip2 files start.
const COMPRESSED: [&[u8]; 4] = [b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9"];

/// The text of a file that is to be edited, with what it takes to write it back byte for byte.
pub(super) struct FileOnDisk {
    path: PathBuf,
    /// The encoding that its byte order mark names. A file with none is UTF-8.
    marked_as: Option<&'static Encoding>,
    pub(super) format: TextFormat,
    pub(super) text: String,
}

impl FileOnDisk {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let name = path.display().to_string();
        let bytes = contents(path).map_err(|cause| Error::in_file(&name, cause))?;
        if COMPRESSED.iter().any(|mark| bytes.starts_with(mark)) {
            return Err(Error::in_file(
                name,
                "this file is compressed, so it cannot be edited in place; unpack it first",
            ));
        }
        let (format, _) = encoding::open(Box::new(bytes.as_slice())).map_err(|cause| Error::in_file(&name, cause))?;
        let marked_as = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
        let text = decode(&name, &bytes, marked_as.unwrap_or(UTF_8))?;
        Ok(Self { path: path.into(), marked_as, format, text })
    }

    /// The file's replacement, not yet in its place. `None` if the text is the same.
    pub(super) fn draft(&self, text: &str) -> io::Result<Option<NewFile>> {
        if text == self.text {
            return Ok(None);
        }
        NewFile::write(&self.path, &self.encode(text)).map(Some)
    }

    pub(super) fn check_unchanged(&self) -> io::Result<()> {
        if contents(&self.path)? != self.encode(&self.text) {
            return Err(io::Error::other("this file has changed since it was read, so nothing was written; run again"));
        }
        Ok(())
    }

    /// `encoding_rs` reads UTF-16, but does not write it.
    fn encode(&self, text: &str) -> Vec<u8> {
        let Some(encoding) = self.marked_as else { return text.into() };
        let marked = format!("\u{feff}{text}");
        if encoding == UTF_16LE {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == UTF_16BE {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            marked.into_bytes()
        }
    }
}

/// Fails at a malformed byte, since a replacement character would be written back in its place.
fn decode(name: &str, bytes: &[u8], encoding: &'static Encoding) -> Result<String, Error> {
    let mut decoder = encoding.new_decoder_with_bom_removal();
    let mut text = String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
    if decoder.decode_to_string_without_replacement(bytes, &mut text, true).0 == DecoderResult::InputEmpty {
        return Ok(text);
    }
    let cause = format!("this line is not {}; save the file as UTF-8", encoding.name());
    Err(Error::at_line(name, 1 + text.matches('\n').count(), cause))
}

fn contents(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("this is not a regular file, so it cannot be edited in place"));
    }
    if metadata.len() > LARGEST_TEXT {
        return Err(io::Error::other(format!("this file is over the limit of {} MiB", LARGEST_TEXT >> 20)));
    }
    fs::read(path)
}
