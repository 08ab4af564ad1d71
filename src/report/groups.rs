//! Arranges findings for a person: those with one cause together, and each cascade under its cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{one_line_causes, wording};
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Finding, Outcome, Stage};
use crate::text::plural::counted;

/// Findings with one cause, which a report shows as one entry.
pub(super) struct FindingGroup<'a> {
    /// The findings, of which there is at least one. They differ only in their object, unless the
    /// group is a provider's.
    pub(super) findings: Vec<&'a Finding>,
    /// The findings that cascade from these.
    pub(super) consequences: Vec<FindingGroup<'a>>,
}

impl<'a> FindingGroup<'a> {
    pub(super) fn first(&self) -> &'a Finding {
        self.findings[0]
    }

    /// Whether a cloud provider manages every object in the group.
    pub(super) fn is_providers(&self) -> bool {
        self.findings.iter().all(|finding| finding.provider().is_some())
    }

    /// The name of the group's one object, or a count of its objects.
    pub(super) fn subject(&self) -> String {
        let noun = match &self.findings[..] {
            [only] => return wording::object(only),
            several if several.iter().all(|it| it.object.is("Node")) => "node",
            _ if self.first().evidence.is_empty() || matches!(self.first().stage, Stage::Api | Stage::Input) => {
                "object"
            }
            _ => "workload",
        };
        counted(wording::object_count(self.findings.iter().copied()), noun)
    }

    /// How many findings cascade from this group, at any depth.
    pub(super) fn consequence_count(&self) -> usize {
        self.consequences.iter().map(|group| group.findings.len() + group.consequence_count()).sum()
    }
}

/// Groups findings by root cause, the most serious and far-reaching first. Every finding is in
/// exactly one group.
/// With `fold_providers`, what a provider manages is one group for each outcome.
pub(super) fn arrange(findings: &[Finding], fold_providers: bool) -> Vec<FindingGroup<'_>> {
    let possible_causes = findings.iter().enumerate().filter(|(_, finding)| finding.stage != Stage::Drain);
    let failures: HashMap<(&ObjectKey, Outcome), usize> =
        possible_causes.map(|(index, finding)| ((&finding.object, finding.outcome), index)).collect();
    let mut parents: Vec<Option<usize>> = findings
        .iter()
        .map(|finding| finding.upstream().find_map(|cause| failures.get(&(cause, finding.outcome)).copied()))
        .collect();
    // Two webhooks can each hold the other down; one of them has to be shown first.
    for index in 0..parents.len() {
        let mut ancestors = std::iter::successors(parents[index], |&parent| parents[parent]).take(parents.len());
        if ancestors.any(|ancestor| ancestor == index) {
            parents[index] = None;
        }
    }
    let mut children: HashMap<Option<usize>, Vec<usize>> = HashMap::default();
    for (index, parent) in parents.into_iter().enumerate() {
        children.entry(parent).or_default().push(index);
    }
    let mut roots = grouped(findings, &children, children.get(&None).into_iter().flatten().copied(), false);
    if fold_providers {
        roots = folded(roots);
    }
    roots.sort_by_key(|group| {
        (
            group.first().rank(),
            group.is_providers(),
            Reverse(group.consequence_count()),
            group.first().code,
            Reverse(group.findings.len()),
        )
    });
    roots
}

/// Merges the groups that a provider manages into one for each outcome.
fn folded(groups: Vec<FindingGroup<'_>>) -> Vec<FindingGroup<'_>> {
    let can_fold = |group: &FindingGroup<'_>| {
        group.is_providers() && !one_line_causes::suits(group.first()) && !group.first().undeployed
    };
    let (managed, mut kept): (Vec<_>, Vec<_>) = groups.into_iter().partition(can_fold);
    let mut by_outcome: BTreeMap<Outcome, FindingGroup<'_>> = BTreeMap::new();
    for group in managed {
        let fold = by_outcome
            .entry(group.first().outcome)
            .or_insert(FindingGroup { findings: Vec::new(), consequences: Vec::new() });
        fold.findings.extend(group.findings);
        fold.consequences.extend(group.consequences);
    }
    kept.extend(by_outcome.into_values());
    kept
}

/// Groups the `members` that say the same. `children` maps a finding's index to those that cascade
/// from it.
fn grouped<'a>(
    findings: &'a [Finding],
    children: &HashMap<Option<usize>, Vec<usize>>,
    members: impl Iterator<Item = usize>,
    is_nested: bool,
) -> Vec<FindingGroup<'a>> {
    let mut places = HashMap::default();
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for index in members {
        let it = &findings[index];
        let causes: Vec<String> = it.caused_by.iter().map(|cause| cause.summary.clone()).collect();
        // Under their cause, stalls make one line, whichever node each is on.
        let details =
            (!is_nested || it.stage != Stage::Drain).then_some((it.step, &it.impact, causes, &it.also, &it.fix));
        let place = *places.entry((it.rank(), &it.message, details, it.provider())).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(index);
    }
    let group = |members: Vec<usize>| {
        let consequences: Vec<usize> =
            members.iter().filter_map(|&index| children.get(&Some(index))).flatten().copied().collect();
        FindingGroup {
            findings: members.into_iter().map(|index| &findings[index]).collect(),
            consequences: grouped(findings, children, consequences.into_iter(), true),
        }
    };
    groups.into_iter().map(group).collect()
}
