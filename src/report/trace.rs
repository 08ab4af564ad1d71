//! What `explain KIND/NAME` prints.

use std::io::{self, Write};

use super::terminal::{BOLD, GREEN, RED, TerminalSafe, YELLOW, labelled};
use crate::model::k8s::object::ObjectKey;
use crate::model::result::report::Report;
use crate::rehearse::explain::trace::{Trace, TracedFate};

/// Prints each trace stage by stage, and then the findings. `traces` all belong to one owner.
pub(crate) fn write(traces: &[Trace], report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Some(owner) = traces.first().map(|trace| &trace.owner) else { return Ok(()) };
    writeln!(out, "{BOLD}{}{BOLD:#}", TerminalSafe(owner))?;
    for trace in traces {
        let through = if trace.source == *owner { String::new() } else { format!(", through {}", trace.source) };
        for (index, branch) in trace.branches.iter().enumerate() {
            let which = if trace.branches.len() > 1 {
                format!(", possibility {} of {}", index + 1, trace.branches.len())
            } else {
                String::new()
            };
            let (style, end) = match branch.end {
                TracedFate::Starts => (GREEN, "starts".into()),
                TracedFate::Unknown => (YELLOW, "unknown".into()),
                TracedFate::Down => (RED, "is down, though nothing that is simulated stops it".into()),
                TracedFate::Stops(stage) => (RED, format!("stops at {stage}")),
            };
            writeln!(
                out,
                "\n{BOLD}{}{}{which}:{BOLD:#} {style}{end}{style:#}",
                trace.moments.join(", "),
                TerminalSafe(&through)
            )?;
            for (stage, note) in &branch.notes {
                labelled(out, stage, note)?;
            }
        }
    }
    write_findings(owner, report, out)
}

pub(super) fn write_findings(owner: &ObjectKey, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for finding in report.findings.iter().filter(|finding| finding.object == *owner) {
        writeln!(out, "\n{BOLD}{}{BOLD:#} [{}] {}", finding.outcome, finding.code, TerminalSafe(&finding.message))?;
        if let Some(fix) = &finding.fix {
            labelled(out, "fix", &fix.summary)?;
        }
        for evidence in &finding.evidence {
            let place = evidence.origin.as_ref().map(|origin| format!(" ({origin})"));
            labelled(out, "see", format!("{} {}{}", evidence.object, evidence.pointer, place.unwrap_or_default()))?;
        }
    }
    Ok(())
}
