//! Writes `data/options/observed.toml`: what real binaries refuse.

mod binary;
mod help;
mod leads;
mod probe;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use serde::Deserialize;

use self::binary::Binary;
use self::leads::Leads;
use crate::Result;

/// Minor and patch, of every minor release that conda-forge builds.
const RELEASES: [(u16, u16); 14] = [
    (17, 5),
    (18, 8),
    (20, 3),
    (21, 2),
    (22, 4),
    (23, 5),
    (24, 3),
    (25, 3),
    (29, 4),
    (30, 3),
    (31, 4),
    (32, 3),
    (33, 4),
    (34, 3),
];

const COMPONENTS: [&str; 4] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"];

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Flag,
    Gate,
    Plugin,
    Config,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    Accepted,
    Locked(bool),
    Refused,
}

type Name = (Kind, String);

/// One component's answers for each name, by minor release.
type History = BTreeMap<Name, Vec<(u16, Answer)>>;

pub(crate) fn generate() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let leads = Leads::read(&root)?;
    RELEASES.into_iter().try_for_each(binary::install)?;
    // Threads mostly wait for a binary, so there are more of them than components.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2 * COMPONENTS.len()).build()?;
    let histories: Result<Vec<History>> = pool.install(|| COMPONENTS.par_iter().map(|it| follow(it, &leads)).collect());
    std::fs::write(root.join("data/options/observed.toml"), table::render(&histories?, &leads))?;
    eprintln!("started the binaries {} times", binary::starts());
    Ok(())
}

/// Asks each release about all that the one before accepted, since `--help` hides much that still works.
fn follow(component: &'static str, leads: &Leads) -> Result<History> {
    let mut history = History::new();
    let mut accepted = BTreeSet::new();
    for release @ (minor, _) in RELEASES {
        let binary = Binary::new(component, release)?;
        let listed = help::names(&binary.run(&["--help"])?);
        if [Kind::Flag, Kind::Gate].iter().any(|kind| listed.iter().all(|name| name.0 != *kind)) {
            return Err(format!("cannot read the help of {binary}").into());
        }
        let mut names = std::mem::take(&mut accepted);
        names.extend(listed.iter().cloned().chain(leads.to_try(component, minor)));
        for (name, answer) in probe::answers(&binary, &names, &listed)? {
            if answer != Answer::Refused {
                accepted.insert(name.clone());
            }
            history.entry(name).or_default().push((minor, answer));
        }
        eprintln!("{binary} accepts {} of {}", accepted.len(), names.len());
    }
    Ok(history)
}
