//! Each workload's stages, today and after the change.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use crate::json::{Value, json};
use crate::model::k8s::object::ObjectKey;
use crate::model::result::drain_summary::NodeUpgradeMethod;
use crate::model::result::fate_summary::FateSummary;
use crate::model::result::finding::{Finding, Outcome, Stage};
use crate::model::result::report::{NotCheckedCode, Report};
use crate::report::groups::FindingGroup;

pub(super) const STAGES: [Stage; 6] =
    [Stage::Api, Stage::Admission, Stage::Scheduling, Stage::Kubelet, Stage::Runtime, Stage::Drain];

/// With one of these, the simulated drains did not place every pod, and we cannot tell whose they
/// missed.
const NOT_CHECKED_IN_DRAINS: [NotCheckedCode; 5] = [
    NotCheckedCode::NoPods,
    NotCheckedCode::Operators,
    NotCheckedCode::Schedulers,
    NotCheckedCode::VirtualNodes,
    NotCheckedCode::Volumes,
];
/// With one of these, some rule of admission was not applied.
const NOT_CHECKED_IN_ADMISSION: [NotCheckedCode; 5] = [
    NotCheckedCode::AdmissionConfiguration,
    NotCheckedCode::Mutated,
    NotCheckedCode::Policies,
    NotCheckedCode::References,
    NotCheckedCode::Unlisted,
];

/// What the table shows for one workload at one stage. The variants are ordered worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum StageMark {
    Stops,
    Unknown,
    Disrupts,
    Changes,
    Unchecked,
    /// It passes what could be checked.
    Partly,
    Passes,
    Unreached,
}

/// A finding, with the rank of its root cause unless it is accepted.
type RankedFinding<'a> = (&'a Finding, Option<usize>);

/// A row for each workload, the worst first.
pub(super) fn all(groups: &[FindingGroup<'_>], report: &Report) -> Value {
    let mut by_owner: HashMap<&ObjectKey, Vec<RankedFinding<'_>>> = HashMap::new();
    for (rank, group) in groups.iter().enumerate() {
        collect(group, rank, &mut by_owner);
    }
    for accepted in &report.suppressed {
        by_owner.entry(&accepted.finding.object).or_default().push((&accepted.finding, None));
    }
    let mut fate_summaries: BTreeMap<&ObjectKey, Vec<&FateSummary>> = BTreeMap::new();
    for fate_summary in &report.fate_summaries {
        fate_summaries.entry(&fate_summary.owner).or_default().push(fate_summary);
    }
    let findings_on = |owner: &ObjectKey| by_owner.get(owner).map_or(&[][..], Vec::as_slice);
    let mut rows = Vec::from_iter(fate_summaries);
    rows.sort_by_cached_key(|(owner, _)| {
        findings_on(owner).first().map_or(usize::MAX, |it| it.1.unwrap_or(groups.len()))
    });
    let coverage = StageCoverage::of(report);
    rows.into_iter().map(|(owner, fate_summaries)| row(owner, &fate_summaries, findings_on(owner), &coverage)).collect()
}

/// How much of each stage the rehearsal could check, so that an unchecked stage is never shown as
/// passed.
struct StageCoverage<'a> {
    roll: StageMark,
    lacks_rules: bool,
    lacks_answers: bool,
    unseen_namespaces: HashSet<&'a str>,
}

impl<'a> StageCoverage<'a> {
    fn of(report: &'a Report) -> Self {
        let lacks =
            |codes: &[NotCheckedCode]| report.not_checked.iter().any(|unchecked| codes.contains(&unchecked.code));
        let namespaces = report.not_checked.iter().filter(|unchecked| unchecked.code == NotCheckedCode::Namespaces);
        Self {
            roll: match &report.roll {
                // A drain of some nodes leaves other pods where they are.
                Some(roll) if roll.complete && roll.method != NodeUpgradeMethod::Drain && !report.change.drain => {
                    if lacks(&NOT_CHECKED_IN_DRAINS) {
                        StageMark::Partly
                    } else {
                        StageMark::Passes
                    }
                }
                _ => StageMark::Unchecked,
            },
            lacks_rules: lacks(&NOT_CHECKED_IN_ADMISSION),
            lacks_answers: lacks(&[NotCheckedCode::Webhooks]),
            unseen_namespaces: namespaces.flat_map(|unchecked| &unchecked.items).map(String::as_str).collect(),
        }
    }

    /// The mark that the fate alone gives a stage. `None` today, for a workload that the change
    /// creates.
    fn mark(&self, fate_summary: &FateSummary, stage: Stage, is_today: bool) -> Option<StageMark> {
        let progress = if is_today { fate_summary.today.as_ref()? } else { &fate_summary.after };
        let is_admission_whole = !(self.lacks_rules
            || (self.lacks_answers && progress.meets_webhooks)
            || self.unseen_namespaces.contains(&*fate_summary.owner.namespace));
        Some(match stage {
            _ if progress.stops_at == Some(stage) => StageMark::Stops,
            _ if progress.unknown_at.contains(&stage) => StageMark::Unknown,
            Stage::Admission if !is_admission_whole => StageMark::Partly,
            Stage::Scheduling | Stage::Drain if !fate_summary.has_pods => StageMark::Unchecked,
            Stage::Scheduling | Stage::Drain if !is_today => self.roll,
            Stage::Drain => StageMark::Unchecked,
            Stage::Runtime if !progress.is_start_known => StageMark::Unchecked,
            _ => StageMark::Passes,
        })
    }
}

fn collect<'a>(group: &FindingGroup<'a>, rank: usize, by_owner: &mut HashMap<&'a ObjectKey, Vec<RankedFinding<'a>>>) {
    for finding in &group.findings {
        by_owner.entry(&finding.object).or_default().push((finding, Some(rank)));
    }
    for consequences in &group.consequences {
        collect(consequences, rank, by_owner);
    }
}

fn row(
    owner: &ObjectKey,
    fate_summaries: &[&FateSummary],
    findings: &[RankedFinding<'_>],
    coverage: &StageCoverage<'_>,
) -> Value {
    let worst = |stage, is_today: bool| {
        let here = findings.iter().filter(|(finding, _)| finding.stage == stage).map(|(finding, _)| finding.outcome);
        let found = here.filter(|outcome| !is_today || *outcome == Outcome::AlreadyBroken).filter_map(mark);
        let fated = fate_summaries.iter().filter_map(|fate_summary| coverage.mark(fate_summary, stage, is_today));
        found.chain(fated).min().unwrap_or(StageMark::Unchecked)
    };
    let marks = |is_today| cut_short(STAGES.map(|stage| worst(stage, is_today)));
    let open = || findings.iter().filter(|(_, rank)| rank.is_some()).map(|(finding, _)| finding);
    json!({
        "name": owner.to_string(),
        "namespace": owner.namespace,
        "outcomes": Vec::from_iter(open().map(|finding| finding.outcome)),
        "stages": Vec::from_iter(open().map(|finding| finding.stage)),
        "codes": Vec::from_iter(open().map(|finding| finding.code)),
        "isAccepted": open().count() < findings.len(),
        "cause": findings.first().and_then(|(_, rank)| *rank),
        "today": fate_summaries.iter().any(|fate_summary| fate_summary.today.is_some()).then(|| marks(true)),
        "after": marks(false),
    })
}

fn mark(outcome: Outcome) -> Option<StageMark> {
    match outcome {
        Outcome::Breaks | Outcome::AlreadyBroken => Some(StageMark::Stops),
        Outcome::Unknown => Some(StageMark::Unknown),
        Outcome::Disrupts => Some(StageMark::Disrupts),
        Outcome::Changes => Some(StageMark::Changes),
        Outcome::AtRisk => Some(StageMark::Partly),
        Outcome::Advice => None,
    }
}

/// Marks the stages after a pod's first stop as unreached. The drain is about the pods that it
/// replaces, so it keeps its mark.
fn cut_short(mut marks: [StageMark; STAGES.len()]) -> [StageMark; STAGES.len()] {
    let [of_pod @ .., _] = &mut marks;
    let later = of_pod.iter_mut().skip_while(|mark| **mark != StageMark::Stops).skip(1);
    for mark in later.filter(|mark| **mark != StageMark::Stops) {
        *mark = StageMark::Unreached;
    }
    marks
}
