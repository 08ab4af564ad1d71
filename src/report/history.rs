//! What `explain KIND/NAME --history` prints.

use std::io::{self, Write};

use super::terminal::{BOLD, TerminalSafe, labelled};
use super::trace::write_findings;
use crate::model::result::report::Report;
use crate::rehearse::explain::revisions::{RevisionFates, RevisionOutcome};
use crate::text::plural::counted;

/// Prints each revision's fate, the newest first, as that is where a rollback starts from.
pub(crate) fn write(entries: &[RevisionFates], report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Some(owner) = entries.first().map(|entry| &entry.owner) else { return Ok(()) };
    writeln!(out, "{BOLD}{}{BOLD:#}", TerminalSafe(owner))?;
    for entry in entries.iter().rev() {
        let title = entry.number.map_or("not yet rolled out".into(), |number| format!("revision {number}"));
        let pods = (entry.running_pods > 0).then(|| format!(", with {}", counted(entry.running_pods, "running pod")));
        writeln!(out, "\n{BOLD}{title}{BOLD:#}{}", pods.unwrap_or_default())?;
        for (index, difference) in entry.differences.iter().enumerate() {
            labelled(out, if index == 0 { "differs" } else { "" }, difference)?;
        }
        for (moment, outcome) in ["today", "after"].into_iter().zip(&entry.outcomes) {
            let words = match outcome {
                RevisionOutcome::Starts => "starts".into(),
                RevisionOutcome::Unknown => "unknown: it depends on a fact that the input lacks".into(),
                RevisionOutcome::Stops(stage, message) => format!("stops at {stage}: {message}"),
            };
            labelled(out, moment, words)?;
        }
    }
    write_findings(owner, report, out)
}
