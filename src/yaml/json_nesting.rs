//! Finds where a JSON value ends, 64 bytes at a time. In each mask, a bit stands for a byte of the block.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

const BLOCK: usize = 64;

/// How deep in brackets a scan of JSON is, and whether it is inside a string.
#[derive(Default)]
pub(super) struct JsonNesting {
    pub(super) depth: usize,
    in_string: bool,
    /// Whether the last block ended in a backslash.
    escaped: bool,
}

impl JsonNesting {
    /// Where the value ends in `buffer` or, with `pause_at_lists`, where an array starts directly inside it.
    pub(super) fn find_end(&mut self, buffer: &[u8], pause_at_lists: bool) -> Option<usize> {
        dispatch!(Level::new(), simd => self.scan(simd, buffer, pause_at_lists))
    }

    /// Inlined, so that it is compiled once for each instruction set.
    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, buffer: &[u8], pause_at_lists: bool) -> Option<usize> {
        for (number, block) in buffer.chunks(BLOCK).enumerate() {
            let marks = BlockMasks::of(simd, block);
            let quotes = marks.quotes & !self.escaped_by(marks.backslashes, block.len());
            let outside = !self.inside_of(quotes);
            let (opens, closes) = (marks.opens & outside, marks.closes & outside);
            let closed = closes.count_ones() as usize;
            if closed < self.depth && !pause_at_lists {
                self.depth = self.depth + opens.count_ones() as usize - closed;
            } else if let Some(end) = self.follow(block, opens | closes | (quotes & outside), pause_at_lists) {
                (self.in_string, self.escaped) = (false, false);
                return Some(number * BLOCK + end);
            }
        }
        None
    }

    fn escaped_by(&mut self, mut backslashes: u64, length: usize) -> u64 {
        let mut escaped = u64::from(std::mem::take(&mut self.escaped));
        backslashes &= !escaped;
        while backslashes != 0 {
            let at = backslashes.trailing_zeros() as usize;
            escaped |= 0b10 << at;
            backslashes &= !(0b11 << at);
            self.escaped = at + 1 == length;
        }
        escaped
    }

    /// The bytes with an odd number of quotes at or before them.
    fn inside_of(&mut self, quotes: u64) -> u64 {
        let odd = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |odd, shift| odd ^ (odd << shift));
        let inside = if self.in_string { !odd } else { odd };
        self.in_string = inside >> (BLOCK - 1) == 1;
        inside
    }

    /// Takes the brackets and closing quotes one by one.
    fn follow(&mut self, block: &[u8], mut marks: u64, pause_at_lists: bool) -> Option<usize> {
        while marks != 0 {
            let at = marks.trailing_zeros() as usize;
            match block[at] {
                b'"' => {}
                b'[' if pause_at_lists && self.depth == 1 => return Some(at),
                b'{' | b'[' => self.depth += 1,
                _ => self.depth = self.depth.saturating_sub(1),
            }
            if self.depth == 0 {
                return Some(at + 1);
            }
            marks &= marks - 1;
        }
        None
    }
}

/// The places of the quotes, backslashes and brackets in one block.
struct BlockMasks {
    quotes: u64,
    backslashes: u64,
    opens: u64,
    closes: u64,
}

impl BlockMasks {
    #[inline(always)]
    fn of<S: Simd>(simd: S, block: &[u8]) -> Self {
        let padded = || std::array::from_fn(|at| block.get(at).copied().unwrap_or(b' '));
        let block: [u8; BLOCK] = block.try_into().unwrap_or_else(|_| padded());
        let bytes = u8x64::simd_from(simd, block);
        // One bit tells a square bracket from a curly one.
        let curled = bytes | (b'{' - b'[');
        Self {
            quotes: bytes.simd_eq(b'"').to_bitmask(),
            backslashes: bytes.simd_eq(b'\\').to_bitmask(),
            opens: curled.simd_eq(b'{').to_bitmask(),
            closes: curled.simd_eq(b'}').to_bitmask(),
        }
    }
}
