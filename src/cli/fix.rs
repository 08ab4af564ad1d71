//! `kube-rehearse fix`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::exit_code;
use super::output::{OutputArgs, OutputFormat, ReportFormat};
use super::scenario::ScenarioArgs;
use crate::error::Error;
use crate::fix::{self, FixOptions, write};
use crate::report::{json, plan};

/// The arguments of `fix`.
#[derive(clap::Args)]
pub(super) struct FixArgs {
    /// Write manifests for `kubectl apply -f`, with notes and undo steps, to this folder [default: print a diff]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Write a Kustomize component to --out instead
    #[arg(long, requires = "out")]
    kustomize: bool,

    /// Edit the input files in place
    #[arg(long, conflicts_with = "out")]
    write: bool,

    /// Include fixes that loosen security or lower availability
    #[arg(long)]
    allow_weakening: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    scenario: ScenarioArgs,
}

pub(super) fn run(args: &FixArgs, offline: bool) -> Result<ExitCode, Error> {
    let config = args.scenario.access.config()?;
    let mut check = args.scenario.check(&config, offline)?;
    (check.fail_on, check.accepted.rules) = (config.fail_on, config.rules);
    let home = args.write.then(|| {
        args.scenario.folder().ok_or_else(|| Error::new("--write needs files to edit; name some, or use --out"))
    });
    let home = home.transpose()?;
    let (plan, applied) =
        fix::plan(&check, FixOptions { allows_weakening: args.allow_weakening, edits_files: args.write })?;
    let written = match (&args.out, home) {
        (Some(folder), _) if args.kustomize => Some(write::kustomize(&plan, folder)?),
        (Some(folder), _) => Some(write::manifests(&plan, folder)?),
        (None, Some(home)) => Some(write::in_place(&plan, &applied, home)?),
        (None, None) => None,
    };
    super::print(|out| {
        match args.output.format.or(config.output.and_then(ReportFormat::plain)).unwrap_or(OutputFormat::Text) {
            OutputFormat::Text => plan::write(&plan, written.as_deref(), args.output.all, out),
            OutputFormat::Json => json::write(&plan, out),
        }
    })?;
    Ok(exit_code(plan.report.verdict))
}
