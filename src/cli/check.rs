//! `kube-rehearse check`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;

use super::exit_code;
use super::fleet::{self, FleetArgs, FleetFormat};
use super::output::{ReportFormat, ReportOutputArgs};
use super::scenario::ScenarioArgs;
use crate::error::Error;
use crate::memory;
use crate::model::result::finding::Outcome;
use crate::sources::reports::baseline;

/// The arguments of `check`.
#[derive(clap::Args)]
pub(super) struct CheckArgs {
    /// Also exit with 1 on these outcomes; advice includes at-risk
    #[arg(long, value_name = "OUTCOME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(Outcome::ALL.iter().map(|outcome| outcome.name())))]
    fail_on: Vec<String>,

    /// Fail only on findings that this earlier JSON report does not have
    #[arg(long, value_name = "REPORT")]
    baseline: Option<PathBuf>,

    /// Ignore the config file's baseline
    #[arg(long, conflicts_with = "baseline")]
    no_baseline: bool,

    #[command(flatten)]
    output: ReportOutputArgs,

    #[command(flatten)]
    scenario: ScenarioArgs,

    #[command(flatten)]
    fleet: FleetArgs,
}

pub(super) fn run(mut args: CheckArgs, offline: bool) -> Result<ExitCode, Error> {
    let is_fleet = args.fleet.is_asked_for(&args.scenario.access.context)?;
    let contexts = if is_fleet { std::mem::take(&mut args.scenario.access.context) } else { Vec::new() };
    let config = args.scenario.access.config()?;
    let mut check = args.scenario.check(&config, offline)?;
    check.fail_on = match &args.fail_on[..] {
        [] => config.fail_on,
        names => names.iter().filter_map(|name| Outcome::named(name)).collect(),
    };
    check.accepted.rules = config.rules;
    let baseline = args.baseline.or(config.baseline).filter(|_| !args.no_baseline);
    let format = args.output.format.or(config.output).unwrap_or(ReportFormat::Text);
    if is_fleet {
        let format = FleetFormat::of(format)?;
        return fleet::print(&args.fleet.run(check, &contexts, baseline.as_deref())?, format, args.output.all);
    }
    check.accepted.baseline = baseline.as_deref().map(baseline::read).transpose()?.unwrap_or_default();
    // Metrics are wanted most when the cluster cannot be read.
    if format == ReportFormat::Prometheus {
        return fleet::print(&fleet::of_one(check)?, FleetFormat::Prometheus, false);
    }
    let mut report = check.run()?;
    args.output.print(&mut report, &check, config.output)?;
    let verdict = report.verdict;
    memory::discard(report);
    Ok(exit_code(verdict))
}
