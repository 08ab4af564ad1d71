//! The end of the terminal report: what was set aside, the totals, and what the verdict rests on.

use std::io;

use super::{LINE_WIDTH, Printer, object_count, style, subject};
use crate::model::finding::{Finding, Outcome, Verdict};
use crate::model::report::{Suppressed, Suppressor};
use crate::report::terminal::{DIM, GREEN, Plain, RED, YELLOW, counted, labelled};

impl Printer<'_> {
    pub(super) fn suppressed(&mut self) -> io::Result<()> {
        if self.all && !self.report.suppressed.is_empty() {
            writeln!(self.out, "\n{DIM}SUPPRESSED{DIM:#}")?;
            for Suppressed { finding, reason, .. } in &self.report.suppressed {
                let reason = reason.as_deref().unwrap_or("in the baseline");
                labelled(self.out, finding.outcome, format!("{} [{}]: {reason}", subject(finding), finding.code))?;
            }
        }
        Ok(())
    }

    pub(super) fn totals(&mut self) -> io::Result<()> {
        let count = |outcome| {
            let is_counted = |it: &&Finding| it.outcome == outcome && !is_consequence(it);
            object_count(self.report.findings.iter().filter(is_counted))
        };
        let has = |outcome| self.report.findings.iter().any(|finding| finding.outcome == outcome);
        let has_folded = self.report.findings.iter().any(|finding| self.folds(finding));
        let mut parts = Vec::from_iter(match self.report.verdict {
            Verdict::Breaks if count(Outcome::Breaks) > 0 => None,
            Verdict::Breaks if has(Outcome::Breaks) => Some(format!("{RED}The cluster breaks{RED:#}")),
            Verdict::Breaks => Some(format!("{RED}Fails by --fail-on{RED:#}")),
            Verdict::Incomplete => Some(format!("{YELLOW}Incomplete{YELLOW:#}")),
            Verdict::Safe if !self.report.suppressed.is_empty() => Some(format!("{GREEN}Nothing new breaks{GREEN:#}")),
            Verdict::Safe => Some(format!("{GREEN}Nothing breaks{GREEN:#}")),
        });
        for &outcome in Outcome::ALL.iter().filter(|outcome| count(**outcome) > 0) {
            let words = match (outcome, count(outcome)) {
                (Outcome::Breaks, 2..) => "break",
                (Outcome::Disrupts, _) => "disrupted",
                (Outcome::Changes, 2..) => "change",
                (Outcome::AlreadyBroken, _) => "already broken",
                (Outcome::Advice, _) if has_folded => "with advice (--all shows it)",
                (Outcome::Advice, _) => "with advice",
                _ => outcome.name(),
            };
            let style = style(outcome);
            parts.push(format!("{style}{} {words}{style:#}", count(outcome)));
        }
        for (by, words) in [(Suppressor::Rule, "ignored by rule"), (Suppressor::Baseline, "in the baseline")] {
            let count = self.report.suppressed.iter().filter(|it| it.suppressed_by == by).count();
            parts.extend((count > 0).then(|| format!("{} {words}", counted(count, "finding"))));
        }
        parts.push(format!("{} unaffected", self.report.unaffected));
        writeln!(self.out, "\n{}\n", parts.join(" · "))
    }

    pub(super) fn footnotes(&mut self) -> io::Result<()> {
        let gaps = self.report.not_checked.iter().map(|gap| {
            let room = LINE_WIDTH.saturating_sub(gap.message.len() + 27);
            match gap.items.len() {
                0 => gap.message.clone(),
                _ => format!("{}: {}", gap.message, self.listed_within(&gap.items, room)),
            }
        });
        for (title, lines) in [("Assumed", self.report.assumptions.clone()), ("Not checked", gaps.collect())] {
            for (index, line) in lines.iter().enumerate() {
                writeln!(self.out, "{DIM}{:<11}  {}{DIM:#}", if index == 0 { title } else { "" }, Plain(line))?;
            }
        }
        Ok(())
    }
}

/// It restates what another object's failure means for the cluster, so it is not counted again.
fn is_consequence(finding: &Finding) -> bool {
    finding.evidence.is_empty() && finding.upstream().next().is_some()
}
