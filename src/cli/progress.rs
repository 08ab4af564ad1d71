//! Progress on standard error: a line for each event, and on a terminal a count that is rewritten in place.

use std::io::{IsTerminal, Write, stderr};

use crate::error::without_logins;
use crate::report::terminal::Plain;
use crate::sources::network::{Note, Progress};

pub(super) fn to_standard_error() -> Progress {
    Progress::to(|note| {
        let mut out = stderr().lock();
        clear();
        match note {
            Note::Event(text) => writeln!(out, "{}", Plain(without_logins(text))).ok(),
            Note::Count(text) if out.is_terminal() => write!(out, "  {}", Plain(text)).ok(),
            Note::Count(_) => None,
        };
    })
}

/// Wipes the count, before anything else is printed.
pub(super) fn clear() {
    if stderr().is_terminal() {
        write!(stderr(), "\r\x1b[K").ok();
    }
}
