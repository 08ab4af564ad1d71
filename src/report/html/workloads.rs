//! Each workload's stages, today and after the change.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;

use crate::model::finding::{Finding, Outcome, Stage};
use crate::model::json::{Value, json};
use crate::model::object::Key;
use crate::model::passage::Passage;
use crate::model::report::{GapCode, Report};
use crate::model::roll::Method;
use crate::report::groups::Group;

pub(super) const STAGES: [Stage; 6] =
    [Stage::Api, Stage::Admission, Stage::Scheduling, Stage::Kubelet, Stage::Runtime, Stage::Drain];

/// With one of these, the roll did not place every pod, and we cannot tell whose it missed.
const GAPS_IN_THE_ROLL: [GapCode; 5] =
    [GapCode::NoPods, GapCode::Operators, GapCode::Schedulers, GapCode::VirtualNodes, GapCode::Volumes];
/// With one of these, some rule of admission was not applied.
const GAPS_IN_ADMISSION: [GapCode; 5] =
    [GapCode::AdmissionConfiguration, GapCode::Mutated, GapCode::Policies, GapCode::References, GapCode::Unlisted];

/// The worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Mark {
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
type Ranked<'a> = (&'a Finding, Option<usize>);

/// The worst first.
pub(super) fn all(groups: &[Group<'_>], report: &Report) -> Value {
    let mut by_owner: HashMap<&Key, Vec<Ranked<'_>>> = HashMap::new();
    groups.iter().enumerate().for_each(|(rank, group)| collect(group, rank, &mut by_owner));
    for accepted in &report.suppressed {
        by_owner.entry(&accepted.finding.object).or_default().push((&accepted.finding, None));
    }
    let mut passages: BTreeMap<&Key, Vec<&Passage>> = BTreeMap::new();
    report.passages.iter().for_each(|passage| passages.entry(&passage.owner).or_default().push(passage));
    let findings_on = |owner: &Key| by_owner.get(owner).map_or(&[][..], Vec::as_slice);
    let mut rows = Vec::from_iter(passages);
    rows.sort_by_cached_key(|(owner, _)| {
        findings_on(owner).first().map_or(usize::MAX, |it| it.1.unwrap_or(groups.len()))
    });
    let sight = Sight::of(report);
    rows.into_iter().map(|(owner, passages)| row(owner, &passages, findings_on(owner), &sight)).collect()
}

/// What the rehearsal saw, so that no stage passes unseen.
struct Sight<'a> {
    roll: Mark,
    lacks_rules: bool,
    lacks_answers: bool,
    unseen_namespaces: HashSet<&'a str>,
}

impl<'a> Sight<'a> {
    fn of(report: &'a Report) -> Self {
        let lacks = |codes: &[GapCode]| report.not_checked.iter().any(|gap| codes.contains(&gap.code));
        let namespaces = report.not_checked.iter().filter(|gap| gap.code == GapCode::Namespaces);
        Self {
            roll: match &report.roll {
                // A drain of some nodes leaves other pods where they are.
                Some(roll) if roll.complete && roll.method != Method::Drain && !report.change.drain => {
                    if lacks(&GAPS_IN_THE_ROLL) { Mark::Partly } else { Mark::Passes }
                }
                _ => Mark::Unchecked,
            },
            lacks_rules: lacks(&GAPS_IN_ADMISSION),
            lacks_answers: lacks(&[GapCode::Webhooks]),
            unseen_namespaces: namespaces.flat_map(|gap| &gap.items).map(String::as_str).collect(),
        }
    }

    /// By the fate alone. `None` today, for a workload that the change creates.
    fn mark(&self, passage: &Passage, stage: Stage, is_today: bool) -> Option<Mark> {
        let progress = if is_today { passage.today.as_ref()? } else { &passage.after };
        let is_admission_whole = !(self.lacks_rules
            || (self.lacks_answers && progress.meets_webhooks)
            || self.unseen_namespaces.contains(&*passage.owner.namespace));
        Some(match stage {
            _ if progress.stops_at == Some(stage) => Mark::Stops,
            _ if progress.unknown_at.contains(&stage) => Mark::Unknown,
            Stage::Admission if !is_admission_whole => Mark::Partly,
            Stage::Scheduling | Stage::Drain if !passage.has_pods => Mark::Unchecked,
            Stage::Scheduling | Stage::Drain if !is_today => self.roll,
            Stage::Drain => Mark::Unchecked,
            Stage::Runtime if !progress.is_start_known => Mark::Unchecked,
            _ => Mark::Passes,
        })
    }
}

fn collect<'a>(group: &Group<'a>, rank: usize, by_owner: &mut HashMap<&'a Key, Vec<Ranked<'a>>>) {
    group.findings.iter().for_each(|finding| by_owner.entry(&finding.object).or_default().push((finding, Some(rank))));
    group.casualties.iter().for_each(|casualties| collect(casualties, rank, by_owner));
}

fn row(owner: &Key, passages: &[&Passage], findings: &[Ranked<'_>], sight: &Sight<'_>) -> Value {
    let worst = |stage, is_today: bool| {
        let here = findings.iter().filter(|(finding, _)| finding.stage == stage).map(|(finding, _)| finding.outcome);
        let found = here.filter(|outcome| !is_today || *outcome == Outcome::AlreadyBroken).filter_map(mark);
        let fated = passages.iter().filter_map(|passage| sight.mark(passage, stage, is_today));
        found.chain(fated).min().unwrap_or(Mark::Unchecked)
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
        "today": passages.iter().any(|passage| passage.today.is_some()).then(|| marks(true)),
        "after": marks(false),
    })
}

fn mark(outcome: Outcome) -> Option<Mark> {
    match outcome {
        Outcome::Breaks | Outcome::AlreadyBroken => Some(Mark::Stops),
        Outcome::Unknown => Some(Mark::Unknown),
        Outcome::Disrupts => Some(Mark::Disrupts),
        Outcome::Changes => Some(Mark::Changes),
        Outcome::AtRisk => Some(Mark::Partly),
        Outcome::Advice => None,
    }
}

/// A pod gets no further than its first stop. The drain is about the pods that it replaces, so it stands apart.
fn cut_short(mut marks: [Mark; STAGES.len()]) -> [Mark; STAGES.len()] {
    let [of_pod @ .., _] = &mut marks;
    let later = of_pod.iter_mut().skip_while(|mark| **mark != Mark::Stops).skip(1);
    later.filter(|mark| **mark != Mark::Stops).for_each(|mark| *mark = Mark::Unreached);
    marks
}
