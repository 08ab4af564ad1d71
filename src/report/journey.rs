//! What `explain KIND/NAME` prints.

use std::io::{self, Write};

use super::terminal::{BOLD, GREEN, Plain, RED, YELLOW, labelled};
use crate::model::object::Key;
use crate::model::report::Report;
use crate::rehearse::journey::{End, Journey};

/// `journeys` all belong to one owner.
pub(crate) fn write(journeys: &[Journey], report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Some(owner) = journeys.first().map(|journey| &journey.owner) else { return Ok(()) };
    writeln!(out, "{BOLD}{}{BOLD:#}", Plain(owner))?;
    for journey in journeys {
        let through = if journey.source == *owner { String::new() } else { format!(", through {}", journey.source) };
        for (index, way) in journey.ways.iter().enumerate() {
            let which = if journey.ways.len() > 1 {
                format!(", possibility {} of {}", index + 1, journey.ways.len())
            } else {
                String::new()
            };
            let (style, end) = match way.end {
                End::Starts => (GREEN, "starts".into()),
                End::Unknown => (YELLOW, "unknown".into()),
                End::Down => (RED, "is down, though nothing that is simulated stops it".into()),
                End::Stops(stage) => (RED, format!("stops at {stage}")),
            };
            writeln!(
                out,
                "\n{BOLD}{}{}{which}:{BOLD:#} {style}{end}{style:#}",
                journey.moments.join(", "),
                Plain(&through)
            )?;
            way.notes.iter().try_for_each(|(stage, note)| labelled(out, stage, note))?;
        }
    }
    write_findings(owner, report, out)
}

pub(super) fn write_findings(owner: &Key, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for finding in report.findings.iter().filter(|finding| finding.object == *owner) {
        writeln!(out, "\n{BOLD}{}{BOLD:#} [{}] {}", finding.outcome, finding.code, Plain(&finding.message))?;
        finding.fix.iter().try_for_each(|fix| labelled(out, "fix", &fix.summary))?;
        for evidence in &finding.evidence {
            let place = evidence.origin.as_ref().map(|origin| format!(" ({origin})"));
            labelled(out, "see", format!("{} {}{}", evidence.object, evidence.pointer, place.unwrap_or_default()))?;
        }
    }
    Ok(())
}
