//! What `explain node/NAME` prints.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::terminal::{BOLD, TerminalSafe, labelled};
use super::trace;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::report::Report;

/// Prints what the node can read. `reach` pairs each such object with a pod that names it.
pub(crate) fn write(
    node: &ObjectKey,
    reach: &BTreeSet<(ObjectKey, ObjectKey)>,
    report: &Report,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}\n", TerminalSafe(node))?;
    let heading = if reach.is_empty() {
        "No pod in the input gives it access to an object."
    } else {
        "Under the Node authorizer it can read, through its pods:"
    };
    writeln!(out, "{heading}")?;
    for same in Vec::from_iter(reach).chunk_by(|a, b| a.0 == b.0) {
        let pods: Vec<&str> = same.iter().map(|(_, pod)| &*pod.name).collect();
        labelled(out, "", format!("{}, for {}", same[0].0, pods.join(", ")))?;
    }
    trace::write_findings(node, report, out)
}
