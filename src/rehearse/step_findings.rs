//! Joins the findings of several steps, so that each is reported once and tied to the step that brings it about.

use std::collections::BTreeMap;

use foldhash::HashSet;

use crate::model::k8s::object::ObjectKey;
use crate::model::release::version::Version;
use crate::model::result::finding::{Code, Finding, HiddenRefusal, Outcome};

/// The findings on pods' fates, joined over the steps so far.
#[derive(Default)]
pub(super) struct PodFindings {
    /// The findings by object. One object may have a failure for each of its definitions.
    entries: BTreeMap<ObjectKey, Vec<Finding>>,
}

/// Keeps each finding once, as it first was at its worst.
#[derive(Default)]
pub(super) struct WorstFindings(BTreeMap<(ObjectKey, String), Finding>);

impl WorstFindings {
    pub(super) fn add(&mut self, finding: Finding) {
        let identity = (finding.object.clone(), finding.fingerprint.clone());
        if self.0.get(&identity).is_none_or(|known| finding.outcome < known.outcome) {
            self.0.insert(identity, finding);
        }
    }

    /// What is kept in the place of this finding.
    pub(super) fn get(&self, finding: &Finding) -> Option<&Finding> {
        self.0.get(&(finding.object.clone(), finding.fingerprint.clone()))
    }

    pub(super) fn extend(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for finding in findings {
            self.add(finding);
        }
    }

    /// The findings, sorted by object.
    pub(super) fn into_findings(self) -> Vec<Finding> {
        self.0.into_values().collect()
    }
}

impl PodFindings {
    /// What failed before the change, and works after a later step, needs no mention.
    pub(super) fn start_step(&mut self) {
        for known in self.entries.values_mut() {
            known.retain(|finding| finding.outcome != Outcome::AlreadyBroken);
        }
    }

    pub(super) fn record(&mut self, step: Option<Version>, findings: Vec<Finding>) {
        let mut by_object: BTreeMap<ObjectKey, Vec<Finding>> = BTreeMap::new();
        for finding in findings {
            // Most objects have one finding, and a list would start with room for four.
            let own = by_object.entry(finding.object.clone()).or_insert_with(|| Vec::with_capacity(1));
            own.push(finding.at_step(step));
        }
        for (object, findings) in by_object {
            join(self.entries.entry(object).or_default(), findings);
        }
    }

    /// The findings, sorted by object.
    pub(super) fn into_findings(self) -> Vec<Finding> {
        let mut findings = Vec::with_capacity(self.entries.values().map(Vec::len).sum());
        findings.extend(self.entries.into_values().flatten());
        findings
    }
}

/// Joins one step's findings on an object to those from earlier steps.
fn join(known: &mut Vec<Finding>, mut latest: Vec<Finding>) {
    if known.is_empty() && latest.len() == 1 {
        *known = latest;
        return;
    }
    let identity = |finding: &Finding| (finding.fingerprint.clone(), finding.outcome, finding.message.clone());
    let present: HashSet<_> = latest.iter().map(identity).collect();
    let mut reported: HashSet<_> = known.iter().map(identity).collect();
    latest.retain(|finding| reported.insert(identity(finding)));
    let mut outdated: Vec<Finding> = known.extract_if(.., |finding| !present.contains(&identity(finding))).collect();
    known.reserve_exact(latest.len());
    for mut finding in latest {
        let both_fail = |other: &Finding| {
            other.outcome == Outcome::Breaks
                && finding.outcome == Outcome::Breaks
                && finding.code != Code::NodesNotReady
        };
        let same = outdated.iter().position(|other| other.fingerprint == finding.fingerprint);
        if let Some(index) = same.or_else(|| outdated.iter().position(both_fail)) {
            supersede(outdated.swap_remove(index), &mut finding);
        }
        known.push(finding);
    }
    known.append(&mut outdated);
}

/// The later finding says where the pod stops in the end, and keeps the earlier one in view.
fn supersede(earlier: Finding, later: &mut Finding) {
    if earlier.code == later.code && earlier.outcome == later.outcome {
        later.step = earlier.step;
        later.caused_by = earlier.caused_by;
    } else if earlier.outcome == later.outcome {
        later.also.retain(|hidden| hidden.code != earlier.code);
        later.also.push(HiddenRefusal {
            code: earlier.code,
            stage: earlier.stage,
            step: earlier.step,
            message: earlier.message,
        });
    }
    for further in earlier.also.into_iter().filter(|further| further.step.is_some()) {
        later.also.retain(|hidden| hidden.code != further.code);
        later.also.push(further);
    }
}
