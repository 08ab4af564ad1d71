//! Runs the table of checks, and gathers what they and the engine find.

use foldhash::HashSet;
use rayon::prelude::*;

use super::{CHECKS, Context, Output};
use crate::model::finding::{Finding, Outcome};
use crate::model::object::Key;
use crate::rehearse::findings::stops_pod;
use crate::rehearse::ledger::Worst;

/// One line of the table.
pub(super) struct Check {
    run: fn(&Context<'_>, &mut Output),
    when: When,
    is_hidden_by_a_break: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum When {
    EachStep,
    EachRelease,
    Once,
    Last,
}

/// Runs at each step. A finding is reported once, with the first step at which it is at its worst. One that
/// [stops a pod](stops_pod) refuses that pod's fate, so that cascades, drains and `explain` see it.
pub(super) const fn each_step(run: fn(&Context<'_>, &mut Output)) -> Check {
    Check { run, when: When::EachStep, is_hidden_by_a_break: false }
}

/// The same, but only at the steps of an upgrade.
pub(super) const fn each_release(run: fn(&Context<'_>, &mut Output)) -> Check {
    Check { when: When::EachRelease, ..each_step(run) }
}

/// Runs once, after the last step. It names the step of a finding itself, and can refuse no fate.
pub(super) const fn once(run: fn(&Context<'_>, &mut Output)) -> Check {
    Check { when: When::Once, ..each_step(run) }
}

/// Runs after all the others, and reads their findings.
pub(super) const fn last(run: fn(&Context<'_>, &mut Output)) -> Check {
    Check { when: When::Last, ..each_step(run) }
}

impl Check {
    /// For a check on a workload's pods, whose lesser findings are beside the point once those pods break.
    pub(super) const fn unless_broken(self) -> Self {
        Self { is_hidden_by_a_break: true, ..self }
    }
}

/// All that the checks have written so far.
pub(in crate::rehearse) struct Results {
    /// By line of the table, the findings of the steps.
    of_steps: Vec<Worst>,
    /// Everything but findings.
    pub(in crate::rehearse) rest: Output,
}

impl Results {
    pub(in crate::rehearse) fn new() -> Self {
        Self { of_steps: CHECKS.iter().map(|_| Worst::default()).collect(), rest: Output::default() }
    }

    /// Runs the checks of one step. Returns what breaks at this step, or broke at an earlier one and is still there.
    pub(in crate::rehearse) fn check_step(&mut self, context: &Context<'_>) -> Vec<Finding> {
        let release = context.steps[context.step];
        let is_due = |when| when == When::EachStep || (when == When::EachRelease && release.is_some());
        let mut failures = Vec::new();
        for (line, findings) in self.run(context, is_due).into_iter().enumerate() {
            let known = &mut self.of_steps[line];
            for finding in findings {
                let worst = known.get(&finding).filter(|it| it.outcome < finding.outcome).unwrap_or(&finding);
                if worst.outcome == Outcome::Breaks {
                    failures.push(worst.clone());
                }
                known.add(finding.at_step(release));
            }
        }
        failures
    }

    /// Runs the checks that run once. Returns the engine's findings `of_pods`, and then those of every check so far.
    pub(in crate::rehearse) fn check_change(&mut self, context: &Context<'_>, of_pods: Vec<Finding>) -> Vec<Finding> {
        let mut by_line = self.run(context, |when| when == When::Once);
        let mut broken: HashSet<Key> = HashSet::default();
        for (findings, of_steps) in by_line.iter_mut().zip(std::mem::take(&mut self.of_steps)) {
            let of_steps = of_steps.into_findings();
            broken.extend(of_steps.iter().filter(|it| stops_pod(it)).map(|it| it.object.clone()));
            findings.extend(of_steps);
        }
        let about_pods = CHECKS.iter().zip(&by_line).filter(|(check, _)| check.is_hidden_by_a_break);
        let about_pods = about_pods.flat_map(|(_, findings)| findings).chain(&of_pods);
        broken.extend(about_pods.filter(|it| it.outcome == Outcome::Breaks).map(|it| it.object.clone()));
        let is_shown = |finding: &Finding| finding.outcome == Outcome::Breaks || !broken.contains(&finding.object);

        let mut all = of_pods;
        all.retain(is_shown);
        for (check, findings) in CHECKS.iter().zip(by_line) {
            all.extend(findings.into_iter().filter(|finding| !check.is_hidden_by_a_break || is_shown(finding)));
        }
        all
    }

    /// Runs the checks that run last, one after the other, and adds to `findings`.
    pub(in crate::rehearse) fn check_findings(&mut self, context: &Context<'_>, findings: &mut Vec<Finding>) {
        for check in CHECKS.iter().filter(|check| check.when == When::Last) {
            let mut output = Output::default();
            (check.run)(&Context { findings, ..*context }, &mut output);
            findings.extend(self.absorb(output));
        }
    }

    /// The findings of each line of the table.
    fn run(&mut self, context: &Context<'_>, is_due: impl Fn(When) -> bool + Sync) -> Vec<Vec<Finding>> {
        let run = |check: &Check| {
            let mut output = Output::default();
            if is_due(check.when) {
                (check.run)(context, &mut output);
            }
            output
        };
        let outputs: Vec<Output> = CHECKS.par_iter().with_max_len(1).map(run).collect();
        outputs.into_iter().map(|output| self.absorb(output)).collect()
    }

    /// Keeps all of it but the findings, which it returns.
    fn absorb(&mut self, output: Output) -> Vec<Finding> {
        self.rest.not_checked.extend(output.not_checked);
        self.rest.wanted_images.extend(output.wanted_images);
        self.rest.wanted_answers.extend(output.wanted_answers);
        output.findings
    }
}
