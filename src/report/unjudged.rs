//! What `explain KIND/NAME` adds where some of the input was not judged.

use std::io::{self, Write};

use super::terminal::{TerminalSafe, YELLOW, labelled};
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::Finding;

const MOST_SHOWN: usize = 5;

/// Prints the findings, less those on `shown`, which have been printed already.
pub(crate) fn write(findings: &[&Finding], shown: &ObjectKey, out: &mut dyn Write) -> io::Result<()> {
    let others = Vec::from_iter(findings.iter().filter(|finding| finding.object != *shown));
    if others.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{YELLOW}Some of the input was not judged, and may change this:{YELLOW:#}")?;
    for finding in others.iter().take(MOST_SHOWN) {
        writeln!(out, "{} [{}] {}", TerminalSafe(&finding.object), finding.code, TerminalSafe(&finding.message))?;
        if let Some(fix) = &finding.fix {
            labelled(out, "fix", &fix.summary)?;
        }
    }
    if others.len() > MOST_SHOWN {
        writeln!(out, "and {} more, which `check` lists", others.len() - MOST_SHOWN)?;
    }
    Ok(())
}
