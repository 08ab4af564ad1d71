//! Joins the findings of several steps, so that each is told once and tied to the step that brings it about.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::finding::{Code, Finding, Further, Outcome};
use crate::model::object::Key;
use crate::model::version::Version;

#[derive(Default)]
pub(super) struct Ledger {
    /// By object. One object may have a failure for each of its definitions.
    entries: BTreeMap<Key, Vec<Finding>>,
}

impl Ledger {
    /// What failed before the change, and works after a later step, needs no mention.
    pub(super) fn start_step(&mut self) {
        self.entries.values_mut().for_each(|known| known.retain(|finding| finding.outcome != Outcome::AlreadyBroken));
    }

    pub(super) fn record(&mut self, step: Option<Version>, findings: Vec<Finding>) {
        for mut finding in findings {
            finding.step = step.filter(|_| finding.outcome != Outcome::AlreadyBroken);
            let known = self.entries.entry(finding.object.clone()).or_default();
            let is_repeat = |other: &Finding| {
                other.fingerprint == finding.fingerprint
                    && other.outcome == finding.outcome
                    && other.message == finding.message
            };
            if known.iter().any(is_repeat) {
                continue;
            }
            let is_earlier_form = |other: &Finding| {
                let both_fail = other.outcome == Outcome::Breaks
                    && finding.outcome == Outcome::Breaks
                    && finding.code != Code::NodesNotReady;
                other.step != step && (other.fingerprint == finding.fingerprint || both_fail)
            };
            if let Some(earlier) = known.iter().position(is_earlier_form).map(|at| known.remove(at)) {
                succeed(earlier, &mut finding);
            }
            known.push(finding);
        }
    }

    /// The most serious first. How a pod would differ is beside the point if it cannot start.
    pub(super) fn into_findings(self) -> Vec<Finding> {
        let mut findings: Vec<Finding> = self.entries.into_values().flatten().collect();
        let broken: BTreeSet<Key> =
            findings.iter().filter(|it| it.outcome == Outcome::Breaks).map(|it| it.object.clone()).collect();
        findings.retain(|finding| finding.outcome == Outcome::Breaks || !broken.contains(&finding.object));
        findings.sort_by_key(|finding| finding.outcome);
        findings
    }
}

/// The later finding says where the pod stops in the end, and keeps the earlier one in view.
fn succeed(earlier: Finding, later: &mut Finding) {
    if earlier.code == later.code && earlier.outcome == later.outcome {
        later.step = earlier.step;
    } else if earlier.outcome == later.outcome {
        later.also.retain(|hidden| hidden.code != earlier.code);
        later.also.push(Further {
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
