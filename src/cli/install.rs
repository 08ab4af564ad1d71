//! What an installation has besides the program: completions and man pages.

use std::path::PathBuf;
use std::process::ExitCode;

use clap_complete::Shell;

use crate::disk::{self, NewFile};
use crate::error::Error;

/// The arguments of `completions`.
#[derive(clap::Args)]
pub(super) struct CompletionArgs {
    /// The shell
    shell: Shell,
}

/// The arguments of the hidden `man-pages` command.
#[derive(clap::Args)]
pub(super) struct ManualArgs {
    /// An existing folder
    folder: PathBuf,
}

pub(super) fn completions(args: &CompletionArgs, mut command: clap::Command) -> Result<ExitCode, Error> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
    super::print(|out| out.write_all(&script)).map(|()| ExitCode::SUCCESS)
}

pub(super) fn man_pages(args: &ManualArgs, command: clap::Command) -> Result<ExitCode, Error> {
    let failed = |cause| Error::in_file(args.folder.display(), cause);
    let made = disk::scratch_folder().map_err(failed)?;
    clap_mangen::generate_to(command, made.path()).map_err(failed)?;
    let copy =
        |page: PathBuf| NewFile::write(&args.folder.join(page.file_name().unwrap_or_default()), &std::fs::read(&page)?);
    let pages: std::io::Result<Vec<_>> = disk::files_in(made.path()).map(copy).collect();
    NewFile::place_all(&pages.map_err(failed)?).map(|()| ExitCode::SUCCESS)
}
