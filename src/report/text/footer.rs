//! The end of the terminal report: what was set aside, the totals, and what the verdict rests on.

use std::io;

use super::{LINE_WIDTH, TextPrinter, style, subject};
use crate::model::result::finding::{Outcome, Verdict};
use crate::report::terminal::{DIM, GREEN, RED, TerminalSafe, YELLOW, labelled};
use crate::report::wording;

impl TextPrinter<'_> {
    pub(super) fn suppressed(&mut self) -> io::Result<()> {
        if self.all && !self.report.suppressed.is_empty() {
            writeln!(self.out, "\n{DIM}SUPPRESSED{DIM:#}")?;
            for suppressed in &self.report.suppressed {
                let finding = &suppressed.finding;
                let reason = wording::excuse(suppressed);
                labelled(self.out, finding.outcome, format!("{} [{}]: {reason}", subject(finding), finding.code))?;
            }
        }
        Ok(())
    }

    pub(super) fn totals(&mut self) -> io::Result<()> {
        let count = |outcome| wording::affected(self.report, outcome);
        let has_folded = self.report.findings.iter().any(|finding| self.folds(finding));
        let tone = match self.report.verdict {
            Verdict::Breaks => RED,
            Verdict::Safe if !self.report.has(Outcome::AtRisk) && !self.report.has(Outcome::AlreadyBroken) => GREEN,
            _ => YELLOW,
        };
        let mut parts = Vec::new();
        // Otherwise the count of what breaks says it all.
        if count(Outcome::Breaks) == 0 {
            parts.push(format!("{tone}{}{tone:#}", wording::verdict(self.report)));
        }
        for (outcome, count) in Outcome::ALL.iter().map(|&it| (it, count(it))).filter(|(_, count)| *count > 0) {
            let style = style(outcome);
            let words = wording::fate(outcome, count);
            let hint = if outcome == Outcome::Advice && has_folded { " (--all shows it)" } else { "" };
            parts.push(format!("{style}{count} {words}{hint}{style:#}"));
        }
        parts.extend(wording::set_aside(self.report));
        parts.push(format!("{} unaffected", self.report.unaffected));
        writeln!(self.out, "\n{}\n", parts.join(" · "))
    }

    pub(super) fn footnotes(&mut self) -> io::Result<()> {
        let not_checked = self.report.not_checked.iter().map(|unchecked| {
            let room = LINE_WIDTH.saturating_sub(unchecked.message.len() + 27);
            match unchecked.items.len() {
                0 => unchecked.message.clone(),
                _ => format!("{}: {}", unchecked.message, self.listed_within(&unchecked.items, room)),
            }
        });
        for (title, lines) in [("Assumed", self.report.assumptions.clone()), ("Not checked", not_checked.collect())] {
            for (index, line) in lines.iter().enumerate() {
                writeln!(self.out, "{DIM}{:<11}  {}{DIM:#}", if index == 0 { title } else { "" }, TerminalSafe(line))?;
            }
        }
        Ok(())
    }
}
