//! Counts the comparisons of a run, as a Markdown table.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use super::case::{Comparison, Dispute};

const COLUMNS: &str = "| Release | Admissions (refused) | Starts (failed) | Drains (stalled) | Missed | False alarms | Told otherwise | Unknown |";
const DISPUTES: [Dispute; 4] = [Dispute::Miss, Dispute::FalseAlarm, Dispute::Otherwise, Dispute::Unknown];

#[derive(Default)]
pub(super) struct Tally {
    releases: BTreeMap<String, Row>,
    all: Row,
}

#[derive(Default)]
struct Row {
    /// For admissions, starts and drains: how many there were, and how many ended badly.
    trials: [(usize, usize); 3],
    disputes: [usize; 4],
}

impl Tally {
    pub(super) fn add(&mut self, version: &str, suite: &str, played: &[Vec<Comparison>], time: Duration) {
        let fails = |it: &Comparison| it.real.as_ref().is_some_and(|end| end.outcome != "disrupts");
        let (column, ends): (usize, Vec<bool>) = match suite {
            "drains" => (2, played.iter().filter(|all| !all.is_empty()).map(|all| all.iter().any(fails)).collect()),
            _ => (usize::from(suite == "starts"), played.iter().flatten().map(fails).collect()),
        };
        let failed = ends.iter().filter(|it| **it).count();
        say(&format!("{version}: {} {suite}, of which {failed} fail, in {} s", ends.len(), time.as_secs()));
        assert!(!ends.is_empty(), "the server took none of the cases");
        for row in [self.releases.entry(version.into()).or_default(), &mut self.all] {
            row.trials[column].0 += ends.len();
            row.trials[column].1 += failed;
            for (count, kind) in row.disputes.iter_mut().zip(DISPUTES) {
                *count += played.iter().flatten().filter(|it| it.dispute() == Some(kind)).count();
            }
        }
    }

    pub(super) fn conclude(&self) {
        say(&format!("\n{COLUMNS}\n|{}", "---|".repeat(8)));
        for (name, row) in self.releases.iter().map(|(name, row)| (name.as_str(), row)).chain([("all", &self.all)]) {
            let trials = row.trials.map(|(all, failed)| format!("{all} ({failed})")).join(" | ");
            say(&format!("| {name} | {trials} | {} |", row.disputes.map(|it| it.to_string()).join(" | ")));
        }
        assert_eq!(self.all.disputes, [0; 4], "some predictions were wrong");
        // Agreement means little unless both ends are common.
        for (all, failed) in self.all.trials.into_iter().filter(|(all, _)| *all >= 15) {
            assert!((10..=90).contains(&(100 * failed / all)), "{failed} of {all} fail");
        }
    }
}

/// A run is long, so this goes past the test harness, which would hold it back until the end.
pub(super) fn say(line: &str) {
    writeln!(std::io::stdout().lock(), "{line}").unwrap();
}
