//! What `explain node/NAME` prints.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::journey;
use super::terminal::{BOLD, Plain, labelled};
use crate::model::object::Key;
use crate::model::report::Report;

/// `reach` has each object with a pod that names it.
pub(crate) fn write(node: &Key, reach: &BTreeSet<(Key, Key)>, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}\n", Plain(node))?;
    let heading = if reach.is_empty() {
        "No pod in the input brings an object within its reach."
    } else {
        "Under the Node authorizer it can read, through its pods:"
    };
    writeln!(out, "{heading}")?;
    for same in Vec::from_iter(reach).chunk_by(|a, b| a.0 == b.0) {
        let pods: Vec<&str> = same.iter().map(|(_, pod)| &*pod.name).collect();
        labelled(out, "", format!("{}, for {}", same[0].0, pods.join(", ")))?;
    }
    journey::write_findings(node, report, out)
}
