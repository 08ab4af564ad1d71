//! `kube-rehearse check`.

use std::process::ExitCode;

use clap::ValueEnum;
use clap::builder::PossibleValuesParser;

use super::scenario::Scenario;
use crate::error::Error;
use crate::model::finding::{Outcome, Verdict};
use crate::model::report::Report;
use crate::report::{json, text};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    scenario: Scenario,

    /// Exit with 1 on these outcomes as well as on breaks
    #[arg(long, value_name = "OUTCOME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Outcome::ALL.iter().map(|outcome| outcome.name())))]
    fail_on: Vec<String>,

    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub(super) struct Output {
    /// The report's format
    #[arg(short = 'o', long = "output", value_enum, default_value = "text")]
    pub(super) format: Format,

    /// Fold nothing in the text report: show advice, and every object and gap
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

impl Output {
    pub(super) fn print(&self, report: &Report) -> Result<(), Error> {
        super::print(|out| match self.format {
            Format::Text => text::write(report, self.all, out),
            Format::Json => json::write(report, out),
        })
    }
}

pub(super) fn run(args: &Args) -> Result<ExitCode, Error> {
    let mut check = args.scenario.check()?;
    check.fail_on =
        Outcome::ALL.iter().copied().filter(|outcome| args.fail_on.iter().any(|name| name == outcome.name())).collect();
    let report = check.run()?;
    args.output.print(&report)?;
    Ok(ExitCode::from(match report.verdict {
        Verdict::Safe => 0,
        Verdict::Breaks => 1,
        Verdict::Incomplete => 3,
    }))
}
