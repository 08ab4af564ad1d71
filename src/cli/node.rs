//! `kube-rehearse node`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;

use crate::error::Error;
use crate::report::json;
use crate::sources::host;

/// The arguments of `node`.
#[derive(clap::Args)]
pub(super) struct NodeArgs {
    /// Where the host's / is mounted
    #[arg(long, value_name = "DIR", default_value = "/")]
    root: PathBuf,

    /// The Node's name [default: from the kubelet's files, or the host name]
    #[arg(long, value_name = "NODE", value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,
}

pub(super) fn run(args: &NodeArgs) -> Result<ExitCode, Error> {
    let facts = host::read(&args.root, args.name.as_deref())?;
    // In a pod's log, one line stands apart from whatever else is written there.
    let write = if io::stdout().is_terminal() { json::write } else { json::write_line };
    super::print(|out| write(&facts, out))?;
    Ok(ExitCode::SUCCESS)
}
