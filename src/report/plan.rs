//! What `fix` prints: a diff, what is fixed, and what remains.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use similar::TextDiff;

use super::terminal::{BOLD, DIM, GREEN, RED, TerminalSafe, YELLOW, labelled};
use super::text;
use crate::json::Value;
use crate::model::cluster::redact::redact_fields;
use crate::model::k8s::object::LAST_APPLIED;
use crate::model::result::finding::{Finding, Outcome};
use crate::model::result::fix_plan::{FixPlan, ObjectEdit, ProvenRemedy};
use crate::model::result::remedy::EditAction;
use crate::text::plural::counted;
use crate::yaml::rewrite::to_yaml;

const MOST_NAMES: usize = 6;

/// Prints the plan. With `written`, which says where the remedies went, there is no diff.
pub(crate) fn write(plan: &FixPlan, written: Option<&[String]>, all: bool, out: &mut dyn Write) -> io::Result<()> {
    if written.is_none() {
        for object_edit in &plan.object_edits {
            diff(object_edit, out)?;
        }
    }
    offers(&plan.remedies, plan, &format!("{GREEN}FIXED{GREEN:#}"), all, out)?;
    offers(&plan.held_back, plan, &format!("{YELLOW}NEEDS --allow-weakening{YELLOW:#}"), all, out)?;
    for rejection in &plan.rejected {
        writeln!(out, "{YELLOW}NOT OFFERED{YELLOW:#}  {BOLD}{}{BOLD:#}", TerminalSafe(&rejection.object))?;
        labelled(out, "tried", &rejection.summary)?;
        labelled(out, "but", &rejection.reason)?;
        writeln!(out)?;
    }
    for line in plan.notes.iter().chain(written.into_iter().flatten()) {
        writeln!(out, "{}\n", TerminalSafe(line))?;
    }
    let count = |outcome: &Outcome| {
        let count = plan.cleared.iter().filter(|it| it.outcome == *outcome).count();
        let noun = match outcome {
            Outcome::Breaks => "break",
            Outcome::Disrupts => "disruption",
            Outcome::Unknown => "unknown",
            Outcome::Changes => "change",
            Outcome::AlreadyBroken => "earlier failure",
            Outcome::AtRisk => "risk",
            Outcome::Advice => "hint",
        };
        (count > 0).then(|| counted(count, noun))
    };
    let cleared = Vec::from_iter(Outcome::ALL.iter().filter_map(count)).join(", ");
    match BTreeSet::from_iter(plan.object_edits.iter().map(|it| &it.key)).len() {
        0 if plan.report.findings.iter().all(|it| it.outcome.is_warning()) => {
            writeln!(out, "{BOLD}Nothing to write.{BOLD:#}\n")?
        }
        0 => writeln!(out, "{BOLD}Nothing to write.{BOLD:#} What remains must be fixed by hand:\n")?,
        objects => {
            let cleared = if cleared.is_empty() { String::new() } else { format!(" That clears {cleared}.") };
            writeln!(
                out,
                "{BOLD}The remedies change {}.{BOLD:#}{cleared} With them in place:\n",
                counted(objects, "object")
            )?;
        }
    }
    text::write(&plan.report, all, out)
}

/// Prints remedies under `label`. Those that differ only in their object are shown as one.
fn offers(offers: &[ProvenRemedy], plan: &FixPlan, label: &str, all: bool, out: &mut dyn Write) -> io::Result<()> {
    let by_fingerprint: BTreeMap<&String, &Finding> =
        plan.cleared.iter().chain(&plan.report.findings).map(|it| (&it.fingerprint, it)).collect();
    let mut groups: BTreeMap<_, (usize, Vec<String>, Vec<&str>)> = BTreeMap::new();
    for (index, offer) in offers.iter().enumerate() {
        let (_, objects, codes) =
            groups.entry((&offer.remedy.summary, warnings(offer, plan))).or_insert((index, Vec::new(), Vec::new()));
        objects.extend(offer.remedy.edits.iter().map(|edit| edit.object.to_string()));
        codes.extend(offer.clears.iter().filter_map(|it| by_fingerprint.get(it)).map(|it| it.code.name()));
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, (index, ..))| *index);
    for ((summary, warnings), (_, mut objects, mut codes)) in groups {
        codes.sort_unstable();
        codes.dedup();
        objects.dedup();
        let more = if all { 0 } else { objects.len().saturating_sub(MOST_NAMES) };
        objects.truncate(objects.len() - more);
        if more > 0 {
            objects.push(format!("and {more} more"));
        }
        let codes = if codes.is_empty() { String::new() } else { format!("  {DIM}[{}]{DIM:#}", codes.join(", ")) };
        writeln!(out, "{label}  {BOLD}{}{BOLD:#}{codes}", TerminalSafe(objects.join(", ")))?;
        labelled(out, "fix", summary)?;
        for (label, text) in &warnings {
            labelled(out, label, text)?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// What a person should know before applying a remedy, each with its label.
pub(crate) fn warnings(offer: &ProvenRemedy, plan: &FixPlan) -> Vec<(&'static str, String)> {
    let remedy = &offer.remedy;
    let mut lines = Vec::from_iter(remedy.weakens.iter().map(|how| ("weakens", how.clone())));
    lines.extend(remedy.notes.iter().map(|note| ("note", note.clone())));
    let is_its = |it: &&ObjectEdit| {
        remedy.edits.iter().any(|edit| edit.object == it.key && !matches!(edit.action, EditAction::Convert(_)))
    };
    let managers = plan
        .object_edits
        .iter()
        .filter(|it| !it.managed_by.is_empty())
        .filter(is_its)
        .filter_map(|it| it.managed_by.first());
    lines.extend(
        managers.map(|it| ("managed", format!("{it} will undo a direct patch, so make the change at its source"))),
    );
    lines
}

/// Prints an edit as a unified diff. The lines around it may hold a secret, so both sides are
/// redacted.
fn diff(object_edit: &ObjectEdit, out: &mut dyn Write) -> io::Result<()> {
    let shown = |object: Option<Value>| {
        object.map_or(String::new(), |mut object| {
            for path in [
                &["status"][..],
                &["metadata", "annotations", LAST_APPLIED],
                &["metadata", "uid"],
                &["metadata", "resourceVersion"],
            ] {
                object.remove(path);
            }
            redact_fields(&mut object);
            to_yaml(&object)
        })
    };
    let before = shown(object_edit.before.as_ref().map(|it| it.value()));
    let after = shown(object_edit.after.clone());
    let place = object_edit.edits.iter().find_map(|edit| edit.origin.as_ref()).map(|origin| format!(" ({origin})"));
    writeln!(
        out,
        "{BOLD}--- {}{}\n+++ {}{BOLD:#}",
        TerminalSafe(&object_edit.key),
        TerminalSafe(place.unwrap_or_default()),
        TerminalSafe(&object_edit.key)
    )?;
    for line in TextDiff::from_lines(&before, &after).unified_diff().context_radius(2).to_string().lines() {
        let style = match line.chars().next() {
            Some('+') => GREEN,
            Some('-') => RED,
            _ => DIM,
        };
        writeln!(out, "{style}{}{style:#}", TerminalSafe(line))?;
    }
    writeln!(out)
}
