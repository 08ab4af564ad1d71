//! Progress on standard error: a line for each event, and on a terminal a count that is rewritten in place.

use std::io::{IsTerminal, Write, stderr};

use crate::error::without_logins;
use crate::report::terminal::TerminalSafe;
use crate::sources::network::{ProgressMessage, ProgressReporter};

pub(super) fn to_standard_error() -> ProgressReporter {
    ProgressReporter::to(|note| {
        let mut out = stderr().lock();
        clear();
        match note {
            ProgressMessage::Event(text) => writeln!(out, "{}", TerminalSafe(without_logins(text))).ok(),
            ProgressMessage::Count(text) if out.is_terminal() => write!(out, "  {}", TerminalSafe(text)).ok(),
            ProgressMessage::Count(_) => None,
        };
    })
}

/// Wipes the count, before anything else is printed.
pub(super) fn clear() {
    if stderr().is_terminal() {
        write!(stderr(), "\r\x1b[K").ok();
    }
}
