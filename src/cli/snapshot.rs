//! `kube-rehearse snapshot`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::access::AccessArgs;
use crate::error::Error;
use crate::report::terminal::{Plain, counted};
use crate::snapshot;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder to write: a new or empty one, or an earlier snapshot
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    #[command(flatten)]
    access: AccessArgs,
}

pub(super) fn run(args: &Args, offline: bool) -> Result<ExitCode, Error> {
    let summary = snapshot::take(&args.folder, &args.access.access(&args.access.config()?, offline)?)?;
    super::print(|out| {
        let counts = [(summary.objects, "object"), (summary.images, "image"), (summary.releases, "Helm release")];
        writeln!(
            out,
            "Saved {} to {}",
            counts.map(|(count, noun)| counted(count, noun)).join(", "),
            Plain(args.folder.display())
        )?;
        summary.missing.iter().try_for_each(|missing| writeln!(out, "  not read  {}", Plain(missing)))
    })?;
    Ok(if summary.is_incomplete { ExitCode::from(super::INCOMPLETE) } else { ExitCode::SUCCESS })
}
