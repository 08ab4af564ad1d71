//! The arguments that name a cluster and a change, which `check` and `explain` share.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::PossibleValuesParser;

use crate::check::Check;
use crate::error::Error;
use crate::model::distro::DISTROS;

#[derive(clap::Args)]
pub(super) struct Scenario {
    /// Files or folders that hold the cluster's objects, or - for standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Upgrade to this version, such as 1.35 [default with no other change: the next minor]
    #[arg(long, value_name = "VERSION")]
    to: Option<String>,

    /// Apply the manifests in this file or folder; may be repeated
    #[arg(long, value_name = "PATH")]
    apply: Vec<PathBuf>,

    /// Delete the objects in this file or folder; may be repeated
    #[arg(long, value_name = "PATH")]
    delete: Vec<PathBuf>,

    /// How --apply merges a manifest into the live object
    #[arg(long, value_enum, default_value = "kubectl")]
    merge: Merge,

    /// The cluster's version, where the input does not give it
    #[arg(long, value_name = "VERSION")]
    from: Option<String>,

    /// The distribution [default: detected]
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(DISTROS.map(|row| row.1)))]
    distro: Option<String>,

    /// Whether PodSecurityPolicy admission is on today [default: detected]
    #[arg(long, value_enum)]
    psp: Option<Switch>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Merge {
    Kubectl,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Switch {
    On,
    Off,
}

impl Scenario {
    pub(super) fn check(&self) -> Result<Check, Error> {
        if self.paths.is_empty() {
            return Err(Error::new(
                "name the files or folders that hold the cluster's objects, or - for standard input; \
                 this version does not connect to a cluster",
            ));
        }
        let mut check = self.paths.iter().fold(Check::new(), Check::path);
        check = self.apply.iter().fold(check, Check::apply);
        check = self.delete.iter().fold(check, Check::delete);
        check = self.from.iter().fold(check, Check::from);
        check = self.to.iter().fold(check, Check::to);
        check = self.distro.iter().fold(check, Check::distro);
        check.psp = self.psp.map(|switch| switch == Switch::On);
        Ok(check)
    }
}
