//! The formats that `-o` chooses among.

use std::io::{self, Write};

use clap::ValueEnum;

use crate::check::Check;
use crate::error::Error;
use crate::model::result::fleet::{FleetCluster, FleetReport};
use crate::model::result::report::Report;
use crate::report::{html, json, junit, markdown, prometheus, sarif, text};

/// The output options of the commands that print a report.
#[derive(clap::Args)]
pub(super) struct ReportOutputArgs {
    /// The report's format [default: text]
    #[arg(short = 'o', long = "output", value_enum)]
    pub(super) format: Option<ReportFormat>,

    /// Show everything in the text report: risks in full, advice, every object, and all that was not checked. In Markdown, show risks and advice
    #[arg(long)]
    pub(super) all: bool,
}

/// The output formats of one cluster's report.
#[derive(Clone, Copy, PartialEq, ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ReportFormat {
    Text,
    Json,
    Sarif,
    Junit,
    Markdown,
    Html,
    Prometheus,
}

/// The output options of the commands that print something other than a report.
#[derive(clap::Args)]
pub(super) struct OutputArgs {
    /// The report's format [default: text]
    #[arg(short = 'o', long = "output", value_enum)]
    pub(super) format: Option<OutputFormat>,

    /// Show everything in the text report: advice, every object, and all that was not checked
    #[arg(long)]
    pub(super) all: bool,
}

/// The output formats of the commands that print something other than a report.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum OutputFormat {
    Text,
    Json,
}

impl ReportFormat {
    /// The same format for a command that prints something other than a report, if it has one.
    pub(super) fn plain(self) -> Option<OutputFormat> {
        match self {
            Self::Text => Some(OutputFormat::Text),
            Self::Json => Some(OutputFormat::Json),
            Self::Sarif | Self::Junit | Self::Markdown | Self::Html | Self::Prometheus => None,
        }
    }
}

impl ReportOutputArgs {
    /// Prints the report that `check` made. `usual` is the config file's format.
    pub(super) fn print(&self, report: &mut Report, check: &Check, usual: Option<ReportFormat>) -> Result<(), Error> {
        let format = self.format.or(usual).unwrap_or(ReportFormat::Text);
        match format {
            ReportFormat::Json | ReportFormat::Prometheus => {}
            ReportFormat::Text => {
                let quotable = text::quotable(report, self.all);
                check.quote(report, |finding| quotable.contains(&finding.fingerprint));
            }
            _ => check.quote(report, |_| true),
        }
        let write = |out: &mut dyn Write| match format {
            ReportFormat::Text => text::write(report, self.all, out),
            ReportFormat::Json => json::write(report, out),
            ReportFormat::Sarif => sarif::write(report, &std::env::current_dir().unwrap_or_default(), out),
            ReportFormat::Junit => junit::write(report, out),
            ReportFormat::Markdown => markdown::write(report, self.all, out),
            ReportFormat::Html => html::write(report, out),
            ReportFormat::Prometheus => {
                let member = FleetCluster::of(String::new(), report)?;
                prometheus::write(&FleetReport::new(vec![member], None), jiff::Timestamp::now(), out)
            }
        };
        // JSON has no colours to take out, and may be long.
        if format == ReportFormat::Json { super::print_to(io::stdout().lock(), write) } else { super::print(write) }
    }
}
