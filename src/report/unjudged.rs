//! What `explain KIND/NAME` adds where some of the input was not judged.

use std::io::{self, Write};

use super::terminal::{Plain, YELLOW, labelled};
use crate::model::finding::Finding;
use crate::model::object::Key;

const MOST_SHOWN: usize = 5;

/// The findings on `shown` have been printed already.
pub(crate) fn write(findings: &[&Finding], shown: &Key, out: &mut dyn Write) -> io::Result<()> {
    let others = Vec::from_iter(findings.iter().filter(|finding| finding.object != *shown));
    if others.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{YELLOW}Some of the input was not judged, and may change this:{YELLOW:#}")?;
    for finding in others.iter().take(MOST_SHOWN) {
        writeln!(out, "{} [{}] {}", Plain(&finding.object), finding.code, Plain(&finding.message))?;
        if let Some(fix) = &finding.fix {
            labelled(out, "fix", &fix.summary)?;
        }
    }
    if others.len() > MOST_SHOWN {
        writeln!(out, "and {} more, which `check` lists", others.len() - MOST_SHOWN)?;
    }
    Ok(())
}
