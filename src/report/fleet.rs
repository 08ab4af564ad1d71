//! A fleet on the terminal: a table of clusters, and the causes that they share.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::terminal::{BOLD, DIM, GREEN, RED, TerminalSafe, YELLOW, labelled};
use super::wording;
use crate::model::result::finding::{Outcome, Verdict};
use crate::model::result::fleet::{FleetCluster, FleetReport, SharedCause};
use crate::text::plural::{self, counted, time_span};

const COUNTED: [Outcome; 6] =
    [Outcome::Breaks, Outcome::Unknown, Outcome::Disrupts, Outcome::Changes, Outcome::AlreadyBroken, Outcome::AtRisk];
const ONLY_SHARED: &str =
    "Only shared causes are shown. Check one cluster alone for its own, and for what was not checked.";
const MOST_CAUSES: usize = 10;
const MOST_NAMES: usize = 4;

/// The cells of the table of clusters: the heading, and then a row for each cluster.
pub(super) fn table(fleet: &FleetReport) -> Vec<Vec<String>> {
    let heading = ["cluster", "version", "result"]
        .into_iter()
        .chain(COUNTED.map(Outcome::name))
        .chain(["accepted", "not checked"]);
    let row = |member: &FleetCluster| {
        let Some(digest) = &member.digest else { return vec![member.name.clone(), "?".into(), "not read".into()] };
        let version =
            if digest.from == digest.to { digest.from.clone() } else { format!("{} → {}", digest.from, digest.to) };
        let result = match member.verdict() {
            _ if is_only_at_risk(member) => "at risk",
            Verdict::Safe => "nothing breaks",
            Verdict::Breaks if member.count(Outcome::Breaks) == 0 && digest.has_undeployed() => "cannot work today",
            Verdict::Breaks if member.count(Outcome::Breaks) == 0 => "fails --fail-on",
            other => other.name(),
        };
        let counts = COUNTED
            .map(|outcome| member.count(outcome))
            .into_iter()
            .chain([digest.suppressed.len(), digest.not_checked.len()]);
        let age = digest.snapshot_taken().zip(digest.time()).map(|(taken, now)| now.duration_since(taken));
        let notes = digest.scope.iter().cloned().chain(age.map(|age| format!("{} old", time_span(age))));
        let scope = String::from_iter(notes.map(|note| format!(" ({note})")));
        [format!("{}{scope}", member.name), version, result.into()]
            .into_iter()
            .chain(counts.map(|it| it.to_string()))
            .collect()
    };
    [heading.map(String::from).collect()].into_iter().chain(fleet.clusters.iter().map(row)).collect()
}

/// The number of clusters with each result, as in `3 clusters · 1 failing`.
pub(super) fn totals(fleet: &FleetReport) -> String {
    let count = |verdict| fleet.clusters.iter().filter(|member| member.verdict() == verdict).count();
    let at_risk = fleet.clusters.iter().filter(|member| is_only_at_risk(member)).count();
    let parts = [
        (count(Verdict::Breaks), "failing"),
        (count(Verdict::Incomplete), "incomplete"),
        (at_risk, "at risk"),
        (count(Verdict::Safe) - at_risk, "where nothing breaks"),
    ];
    let parts = parts.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!(" · {count} {words}"));
    let alone = fleet.shards.first().filter(|_| fleet.shards.len() == 1);
    let shard = alone.copied().map(|shard| format!(" of shard {}", String::from(shard))).unwrap_or_default();
    format!("{}{shard}{}", counted(fleet.clusters.len(), "cluster"), String::from_iter(parts))
}

fn is_only_at_risk(member: &FleetCluster) -> bool {
    member.verdict() == Verdict::Safe && member.count(Outcome::AtRisk) > 0
}

/// The line under the table: the time of the earliest run, and what the report leaves out.
pub(super) fn footnote(fleet: &FleetReport) -> String {
    match fleet.clusters.iter().filter_map(|member| member.digest.as_ref()?.time()).min() {
        Some(time) => format!("Run {}. {ONLY_SHARED}", wording::moment(time)),
        None => ONLY_SHARED.into(),
    }
}

/// The clusters and shards that were not read, each as a name and a reason.
pub(super) fn absences(fleet: &FleetReport, all: bool) -> impl Iterator<Item = (String, String)> {
    let shards = listed(fleet.missing_shards.iter().map(|shard| String::from(*shard)), all);
    let shards = (!shards.is_empty()).then(|| ("shards".to_owned(), format!("there is no report of {shards}")));
    fleet.clusters.iter().filter_map(|member| Some((member.name.clone(), member.error.clone()?))).chain(shards)
}

/// The lines that describe a shared cause, each with its label.
pub(super) fn details(cause: &SharedCause, all: bool) -> Vec<(&'static str, String)> {
    let objects = BTreeSet::from_iter(cause.clusters.values().flatten());
    let lines = [
        ("in", Some(listed(cause.clusters.keys(), all))),
        ("hits", Some(listed(objects.into_iter(), all))),
        ("cause", cause.cause.clone()),
        (if cause.cause.is_some() { "such as" } else { "message" }, Some(cause.message.clone())),
        ("fix", cause.fix.clone()),
    ];
    lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

fn listed(names: impl ExactSizeIterator<Item = impl std::fmt::Display>, all: bool) -> String {
    plural::listed(names, if all { usize::MAX } else { MOST_NAMES })
}

pub(crate) fn write(fleet: &FleetReport, all: bool, out: &mut dyn Write) -> io::Result<()> {
    let rows = Vec::from_iter(
        table(fleet).iter().map(|row| Vec::from_iter(row.iter().map(|it| TerminalSafe(it).to_string()))),
    );
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|it: &String| it.chars().count()).max();
    let widths = Vec::from_iter((0..).map_while(width));
    let styles = fleet.clusters.iter().map(|member| match member.verdict() {
        _ if is_only_at_risk(member) => YELLOW,
        Verdict::Safe => GREEN,
        Verdict::Breaks => RED,
        Verdict::Incomplete => YELLOW,
    });
    for (row, style) in rows.iter().zip([Default::default()].into_iter().chain(styles)) {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| match column {
            0 | 1 => format!("{cell:<width$}"),
            2 => format!("{style}{cell}{style:#}{}", " ".repeat(width - cell.chars().count())),
            _ => format!("{cell:>width$}"),
        });
        writeln!(out, "{}", Vec::from_iter(cells).join("  ").trim_end())?;
    }
    for (name, reason) in absences(fleet, all) {
        writeln!(out, "\n{YELLOW}NOT READ{YELLOW:#}  {BOLD}{}{BOLD:#}: {}", TerminalSafe(name), TerminalSafe(reason))?;
    }
    let (shown, rest) =
        fleet.shared_causes.split_at(fleet.shared_causes.len().min(if all { usize::MAX } else { MOST_CAUSES }));
    for cause in shown {
        let style = if cause.outcome == Outcome::Breaks { RED } else { YELLOW };
        let label = wording::label(cause.outcome);
        let clusters = counted(cause.clusters.len(), "cluster");
        writeln!(
            out,
            "\n{style}{label}{style:#}  {BOLD}{clusters}{BOLD:#}  {DIM}[{}]{DIM:#}",
            TerminalSafe(&cause.code)
        )?;
        for (label, text) in details(cause, all) {
            labelled(out, label, text)?;
        }
    }
    if !rest.is_empty() {
        writeln!(out, "\n… and {} (--all lists them)", counted(rest.len(), "more shared cause"))?;
    }
    writeln!(out, "\n{BOLD}{}{BOLD:#}", totals(fleet))?;
    writeln!(out, "{DIM}{}{DIM:#}", footnote(fleet))
}
