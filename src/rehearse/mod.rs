//! Runs a change step by step, and compares each workload's fate with today's.

mod cascade;
mod cluster_services;
mod compare;
mod diagnosis;
mod doubts;
mod gaps;
pub(crate) mod journey;
mod ledger;
mod procedures;
mod state;
mod unsimulated;

use std::collections::BTreeSet;

use rayon::prelude::*;

use self::compare::Comparison;
use self::journey::{Journeys, Target};
use self::ledger::Ledger;
use self::state::State;
use crate::change::{self, Change};
use crate::error::Error;
use crate::model::finding::{Finding, Outcome};
use crate::model::report::Gap;
use crate::model::world::World;

pub(crate) struct Rehearsal {
    pub(crate) findings: Vec<Finding>,
    pub(crate) gaps: Vec<Gap>,
    pub(crate) workloads: usize,
    pub(crate) unaffected: usize,
    pub(crate) journeys: Journeys,
}

/// With a `target`, also records that workload's way through each step.
pub(crate) fn run(world: &World, change: &Change, target: Option<&Target>) -> Result<Rehearsal, Error> {
    let steps = change.steps(world.version)?;
    let mut current = change.with_manifests(world)?;
    let today = State::today(world, target);
    let workloads = match change.has_manifests() {
        true => today.workloads_after(&current),
        false => today.workloads.clone(),
    };
    let mut journeys = Journeys::default();
    journeys.record(&format!("today ({})", world.version), &today, target);

    let mut ledger = Ledger::default();
    let mut owners: BTreeSet<_> = workloads.iter().map(|workload| workload.owner.clone()).collect();
    let mut previous: Option<State> = None;
    for step in steps {
        if let Some(release) = step {
            let outages = &previous.as_ref().unwrap_or(&today).outages;
            if let Some(upgrade) = procedures::kubeadm(&current, release, outages, target) {
                journeys.record(&format!("during the upgrade to {release}"), &upgrade.state, target);
                owners.extend(upgrade.state.workloads.iter().map(|workload| workload.owner.clone()));
                ledger.record(step, upgrade.findings);
            }
            ledger.record(step, procedures::eks(&current, release));
            current = change::upgraded(&current, release);
        }
        let state = State::after(&today, &current, workloads.clone(), step.is_some(), target);
        let comparison = Comparison { today: &today, after: &state, replaces_pods: step.is_some() };
        let mut findings: Vec<Finding> =
            (0..workloads.len()).into_par_iter().flat_map_iter(|index| comparison.findings(index)).collect();
        findings.extend(cluster_services::findings(&today, &state, &findings));
        ledger.start_step();
        ledger.record(step, findings);
        journeys.record(
            &step.map_or_else(|| "after the change".into(), |release| format!("at {release}")),
            &state,
            target,
        );
        previous = Some(state);
    }
    ledger.record(None, unsimulated::findings(world, &current, change));

    let findings = ledger.into_findings();
    let affected: BTreeSet<_> =
        findings.iter().filter(|it| it.outcome != Outcome::Advice).map(|it| &it.object).collect();
    Ok(Rehearsal {
        gaps: gaps::of(previous.as_ref().unwrap_or(&today), &affected, change, world),
        workloads: owners.len(),
        unaffected: owners.iter().filter(|owner| !affected.contains(owner)).count(),
        findings,
        journeys,
    })
}
