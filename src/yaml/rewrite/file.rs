//! Reads a file, and drafts its replacement in the same encoding.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::disk::NewFile;
use crate::yaml::encoding;
use crate::yaml::piece::{LARGEST_TEXT, TextFormat};

/// How gzip, zstd, xz and bzip2 files start.
const COMPRESSED: [&[u8]; 4] = [b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9"];

type ByteOrder = fn(u16) -> [u8; 2];

pub(super) struct FileOnDisk {
    path: PathBuf,
    encoding: TextEncoding,
    pub(super) format: TextFormat,
    pub(super) text: String,
}

#[derive(Clone, Copy)]
struct TextEncoding {
    utf16: Option<ByteOrder>,
    bom: &'static str,
}

impl TextEncoding {
    fn all() -> impl Iterator<Item = Self> {
        let forms: [Option<ByteOrder>; 3] = [None, Some(u16::to_le_bytes), Some(u16::to_be_bytes)];
        forms.into_iter().flat_map(|utf16| ["", "\u{feff}"].map(|bom| Self { utf16, bom }))
    }

    fn encode(self, text: &str) -> Vec<u8> {
        let text = [self.bom, text].concat();
        match self.utf16 {
            Some(unit) => text.encode_utf16().flat_map(unit).collect(),
            None => text.into_bytes(),
        }
    }
}

impl FileOnDisk {
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let bytes = contents(path)?;
        if COMPRESSED.iter().any(|mark| bytes.starts_with(mark)) {
            return Err(io::Error::other("this file is compressed, so it cannot be edited in place; unpack it first"));
        }
        let (format, mut reader) = encoding::open(Box::new(bytes.as_slice()))?;
        let mut decoded = Vec::new();
        reader.read_to_end(&mut decoded)?;
        let text = String::from_utf8_lossy(decoded.strip_prefix(encoding::BOM).unwrap_or(&decoded)).into_owned();
        // Only an encoding that gives the same bytes back can keep the lines that are not edited.
        let encoding = TextEncoding::all().find(|encoding| encoding.encode(&text) == bytes);
        let encoding =
            encoding.ok_or_else(|| io::Error::other("this file is not UTF-8 or UTF-16; save it as UTF-8"))?;
        Ok(Self { path: path.into(), encoding, format, text })
    }

    pub(super) fn draft(&self, text: &str) -> io::Result<Option<NewFile>> {
        (text != self.text).then(|| NewFile::write(&self.path, &self.encoding.encode(text))).transpose()
    }

    pub(super) fn check_unchanged(&self) -> io::Result<()> {
        if contents(&self.path)? != self.encoding.encode(&self.text) {
            return Err(io::Error::other("this file has changed since it was read, so nothing was written; run again"));
        }
        Ok(())
    }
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
