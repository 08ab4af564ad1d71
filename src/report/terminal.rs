//! Styles, and the escaping that keeps users' text from driving the terminal.

use std::fmt::{self, Display, Write};

use anstyle::{AnsiColor, Style};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default().bold();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const GREEN: Style = AnsiColor::Green.on_default().bold();
pub(super) const BLUE: Style = AnsiColor::Blue.on_default().bold();

/// Whether `c` is a control character, or one that reorders or hides text.
pub(super) fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text that is displayed with its unsafe characters as escapes.
pub(crate) struct TerminalSafe<T>(pub(crate) T);

impl<T: Display> Display for TerminalSafe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            _ if c.is_control() => write!(f, "{}", c.escape_default()),
            _ if is_unsafe(c) => write!(f, "{}", c.escape_unicode()),
            _ => f.write_char(c),
        })
    }
}

/// An indented line with a label in the margin.
pub(super) fn labelled(out: &mut dyn std::io::Write, label: impl Display, text: impl Display) -> std::io::Result<()> {
    writeln!(out, "  {DIM}{:<10}{DIM:#} {}", label.to_string(), TerminalSafe(text))
}
