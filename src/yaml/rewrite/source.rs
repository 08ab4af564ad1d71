//! Finds lines and columns around a byte offset. An offset out of range gives empty text.

use std::ops::Range;

/// YAML text, with look-ups of the lines and tokens around an offset.
#[derive(Clone, Copy)]
pub(super) struct SourceText<'a>(pub(super) &'a str);

impl<'a> SourceText<'a> {
    pub(super) fn get(self, range: Range<usize>) -> &'a str {
        self.0.get(range).unwrap_or_default()
    }

    pub(super) fn after(self, at: usize) -> &'a str {
        self.get(at..self.0.len())
    }

    pub(super) fn line_start(self, at: usize) -> usize {
        self.get(0..at).rfind('\n').map_or(0, |newline| newline + 1)
    }

    pub(super) fn next_line(self, at: usize) -> usize {
        self.after(at).find('\n').map_or(self.0.len(), |newline| at + newline + 1)
    }

    /// The end of the line, before its line break.
    pub(super) fn line_end(self, at: usize) -> usize {
        at + self.get(at..self.next_line(at)).trim_end_matches(['\r', '\n']).len()
    }

    /// The whole lines that a range touches.
    pub(super) fn lines(self, range: Range<usize>) -> Range<usize> {
        self.line_start(range.start)..self.next_line(range.end)
    }

    pub(super) fn column(self, at: usize) -> usize {
        at - self.line_start(at)
    }

    /// The indentation of the line that holds `at`.
    pub(super) fn indentation(self, at: usize) -> &'a str {
        let start = self.line_start(at);
        self.get(start..self.past_spaces(start))
    }

    pub(super) fn past_spaces(self, at: usize) -> usize {
        self.find(at, |next| !matches!(next, ' ' | '\t'))
    }

    pub(super) fn find(self, at: usize, stop: impl Fn(char) -> bool) -> usize {
        self.after(at).find(stop).map_or(self.0.len(), |length| at + length)
    }

    /// The start of the next token, past white space and comments.
    pub(super) fn next_token(self, mut at: usize) -> usize {
        loop {
            at = self.find(at, |next| !next.is_ascii_whitespace());
            if !self.after(at).starts_with('#') {
                return at;
            }
            at = self.find(at, |next| matches!(next, '\r' | '\n'));
        }
    }

    pub(super) fn is_blank(self, range: Range<usize>) -> bool {
        self.get(range).trim_ascii().is_empty()
    }

    pub(super) fn starts_line(self, at: usize) -> bool {
        self.get(0..at).trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|last| last == '\n')
    }

    /// Whether at most a comment follows on this line.
    pub(super) fn ends_line(self, at: usize) -> bool {
        self.after(self.past_spaces(at)).starts_with(['#', '\r', '\n'])
    }

    /// The column of the comment that the line starting at `at` holds, if it holds nothing else.
    pub(super) fn comment_column(self, at: usize) -> Option<usize> {
        let first = self.past_spaces(at);
        self.after(first).starts_with('#').then_some(first - at)
    }

    /// The line break to use at `at`: that of the line above, since a file may mix them.
    pub(super) fn line_break(self, at: usize) -> &'static str {
        let end = Some(self.line_start(at)).filter(|start| *start > 0).unwrap_or_else(|| self.next_line(at));
        if self.get(0..end).ends_with("\r\n") { "\r\n" } else { "\n" }
    }
}
