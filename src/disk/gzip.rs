//! Unpacks gzip, but not a small input that stands for gigabytes.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

pub(crate) const MARK: &[u8] = &[0x1f, 0x8b];
/// The highest compression ratio that is accepted. Only one short text, over and over, packs
/// tighter. The format's own bound is 1,032.
const HIGHEST_RATIO: u64 = 500;
/// This much may unpack at any ratio.
const GRACE: u64 = 16 << 20;

/// A reader that unpacks gzip, and fails once the output is out of all proportion to the input.
pub(crate) struct BoundedGzipReader<R: Read> {
    /// The decoder. Its input's limit counts down from `u64::MAX`, which tells how much has been
    /// read.
    decoder: MultiGzDecoder<io::Take<R>>,
    size: u64,
}

pub(crate) fn unpacked<R: Read>(packed: R) -> BoundedGzipReader<R> {
    BoundedGzipReader { decoder: MultiGzDecoder::new(packed.take(u64::MAX)), size: 0 }
}

impl<R: Read> Read for BoundedGzipReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let packed = u64::MAX - self.decoder.get_ref().limit();
        if self.size > GRACE.max(packed.saturating_mul(HIGHEST_RATIO)) {
            return Err(io::Error::other(format!("it unpacks past the limit of {HIGHEST_RATIO} times its size")));
        }
        self.decoder.read(buffer).inspect(|count| self.size += *count as u64)
    }
}
