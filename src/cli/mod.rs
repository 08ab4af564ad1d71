//! The command line.

mod check;
mod demo;
mod explain;
mod scenario;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::Error;
use crate::report::terminal::Plain;

const BAD_INPUT: u8 = 2;

/// Tells you what a Kubernetes upgrade or policy change will break, why, and how to fix it
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Contact no registry
    #[arg(long, global = true)]
    offline: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Rehearse an upgrade or a change to the cluster's objects
    #[command(
        after_help = "Exit codes: 0 nothing breaks, 1 something breaks, 2 bad usage or input, 3 a fate is unknown"
    )]
    Check(check::Args),
    /// Rehearse a small built-in scenario, with no cluster or network
    Demo(demo::Args),
    /// Say what a finding code means, or follow one workload through each stage
    Explain(explain::Args),
}

/// Runs the command line. It is public for the binary's sake alone.
pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Check(args) => check::run(&args),
        Command::Demo(args) => demo::run(&args),
        Command::Explain(args) => explain::run(&args),
    };
    result.unwrap_or_else(|error| {
        writeln!(io::stderr(), "error: {}", Plain(error)).ok();
        ExitCode::from(BAD_INPUT)
    })
}

/// Writes to standard output, in colour only on a terminal. A reader that has gone, as `head` does, is no error.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut out = BufWriter::new(anstream::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::in_file("standard output", cause)),
        _ => Ok(()),
    }
}
