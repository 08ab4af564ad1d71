//! What `-v` writes to standard error.

use std::fmt;
use std::io::{self, Write};
use std::time::Instant;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::{Writer, debug_fn};
use tracing_subscriber::fmt::time::FormatTime;
use tracing_subscriber::prelude::*;

use super::progress;
use crate::error::without_logins;
use crate::report::terminal::TerminalSafe;

/// Starts logging. `verbosity` is the number of times that `-v` was given.
pub(super) fn start(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    // The libraries' own events hold headers, tokens and signed URLs.
    let our_own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let as_text = debug_fn(|out, _, value| write!(out, "{}", TerminalSafe(without_logins(&format!("{value:?}")))));
    let lines = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_timer(ElapsedTimer(Instant::now()))
        .with_target(false)
        .fmt_fields(as_text)
        .log_internal_errors(false)
        .with_writer(standard_error);
    lines.finish().with(our_own).try_init().ok();
}

fn standard_error() -> impl Write {
    let out = io::stderr().lock();
    progress::clear();
    out
}

/// Stamps each log line with the time since the run began.
struct ElapsedTimer(Instant);

impl FormatTime for ElapsedTimer {
    fn format_time(&self, out: &mut Writer<'_>) -> fmt::Result {
        write!(out, "{:.3}s", self.0.elapsed().as_secs_f64())
    }
}
