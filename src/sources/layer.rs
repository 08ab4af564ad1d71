//! Reads `/etc/passwd` from an image layer, without unpacking it.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

const LARGEST_PASSWD: u64 = 16 << 20;
/// A small compressed layer can stand for terabytes.
const LARGEST_UNPACKED: u64 = 8 << 30;

/// `None` if this layer leaves the file to those below it.
pub(super) fn passwd(layer: impl Read) -> io::Result<Option<String>> {
    let mut layer = BufReader::new(layer);
    let stream: Box<dyn Read + '_> = match layer.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(layer)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(layer)?),
        _ => Box::new(layer),
    };
    let mut is_hidden = false;
    for entry in tar::Archive::new(stream.take(LARGEST_UNPACKED)).entries()? {
        let entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        match path.trim_start_matches("./").trim_start_matches('/') {
            "etc/passwd" => return io::read_to_string(entry.take(LARGEST_PASSWD)).map(Some),
            ".wh.etc" | "etc/.wh.passwd" | "etc/.wh..wh..opq" => is_hidden = true,
            _ => {}
        }
    }
    Ok(is_hidden.then(String::new))
}

pub(super) fn id_of(name: &str, passwd: &str) -> Option<i64> {
    passwd.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.split(':').nth(1)?.parse().ok())
}
