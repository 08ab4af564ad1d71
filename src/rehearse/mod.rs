//! Runs a change step by step, and compares each workload's fate with today's.

pub(crate) mod api_changes;
mod applied;
mod backends;
mod cascade;
mod checks;
mod cluster_services;
mod compare;
mod diagnosis;
mod doubts;
mod extensions;
mod findings;
mod hosts;
mod images;
pub(crate) mod journey;
mod kubeadm;
mod ledger;
mod leftovers;
mod passages;
pub(crate) mod psp_plugin;
pub(crate) mod questions;
mod quotas;
pub(crate) mod remedies;
pub(crate) mod revisions;
mod roll;
pub(crate) mod sample;
pub(crate) mod snapshot_age;
mod startups;
mod state;
mod steps;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use self::api_changes::Outlook;
use self::checks::Context;
use self::hosts::Hosts;
use self::journey::Journeys;
use self::questions::Questions;
use self::remedies::{Levels, Workshop};
use self::roll::Drains;
use self::state::{Replacing, State};
use self::steps::Steps;
use crate::change::Change;
use crate::change::machines::Fleet;
use crate::error::Error;
use crate::model::finding::{Code, Finding, Outcome};
use crate::model::image::WantedImages;
use crate::model::memory;
use crate::model::object::Key;
use crate::model::passage::Passage;
use crate::model::plural::listed;
use crate::model::reads::Reads;
use crate::model::report::Gap;
use crate::model::roll::Roll;
use crate::model::target::Target;
use crate::model::workload::Workload;
use crate::model::world::World;
use crate::simulate::admission::mutations::Basis;

pub(crate) struct Rehearsal {
    pub(crate) findings: Vec<Finding>,
    pub(crate) roll: Option<Roll>,
    pub(crate) gaps: Vec<Gap>,
    /// Those that are there after the change, and those that an upgrade creates.
    pub(crate) workloads: Vec<Workload>,
    pub(crate) wanted_images: WantedImages,
    pub(crate) wanted_config_maps: BTreeSet<Key>,
    pub(crate) questions: Questions,
    pub(crate) assumptions: Vec<String>,
    pub(crate) levels: Levels,
    pub(crate) journeys: Journeys,
    pub(crate) passages: Vec<Passage>,
}

/// With a `target`, also records that workload's way through each step.
pub(crate) fn run(world: &World, change: &Change, target: Option<&Target>) -> Result<Rehearsal, Error> {
    let watched = watched(world);
    let world = watched.as_ref().unwrap_or(world);
    let mut rehearsal = rehearse(world, change, target)?;
    if let Some(with_psp) = psp_plugin::turned_on(world) {
        rehearsal.findings.extend(psp_plugin::doubt(&rehearsal.findings, &rehearse(&with_psp, change, None)?.findings));
        rehearsal.findings.sort_by_key(|finding| finding.outcome);
    }
    Ok(rehearsal)
}

/// Whether a failed list would leave the verdict on the next upgrade incomplete.
pub(crate) fn lacks_a_needed_list(world: &World) -> bool {
    if world.unlisted.iter().all(|unlisted| unlisted.known().is_none()) {
        return false;
    }
    let upgrade = Change { to: Some(world.version.next()), now: world.now, ..Change::default() };
    run(world, &upgrade, None).map_or(true, |it| it.findings.iter().any(|finding| finding.code == Code::ListFailed))
}

/// The same World, recording what is looked for among the kinds that it lacks. `None` if it lacks none.
fn watched(world: &World) -> Option<World> {
    let reads = Reads::watching(&world.unlisted)?;
    let mut world = world.clone();
    Arc::make_mut(&mut world.objects).watch(reads);
    Some(world)
}

fn rehearse(world: &World, change: &Change, target: Option<&Target>) -> Result<Rehearsal, Error> {
    let releases = change.steps(world.version)?;
    let applied = change.with_manifests(world)?;
    let hosts = Hosts::new(world, &applied, change);
    let today = State::today(&World { machines: hosts.machines_today(), ..world.clone() }, target);
    let start = applied::as_mutated(world, &applied, change);
    let workloads = if change.has_manifests() { today.workloads_after(&start) } else { today.workloads.clone() };
    let drains = Drains::of(&start, change)?;
    let replacing = match &drains {
        Some(_) if change.to.is_some() => Replacing::Everything,
        Some(drains) => drains.replacing(&start, &workloads),
        None => Replacing::Some(HashMap::new()),
    };
    let node_images =
        releases[0].map(|_| Fleet::of((world, &applied), &hosts.today, change.node_like.as_ref(), &change.tables));
    let context = Context {
        change,
        steps: &releases,
        step: 0,
        today: &today.world,
        applied: &applied,
        before: &start,
        after: &start,
        fates_today: &today,
        fates_after: &today,
        workloads: &workloads,
        replacing: &replacing,
        hosts: &hosts,
        node_images: node_images.as_ref(),
        apis: &Outlook::new((world, &applied), &releases, &change.tables),
        findings: &[],
    };

    let mut steps = Steps::new(context, drains, target);
    let last = steps.take_all();
    let context = Context { step: releases.len() - 1, after: &last.world, fates_after: &last, ..context };
    let rehearsal = conclude(&context, steps, target);
    memory::discard((today, last));
    Ok(rehearsal)
}

/// Runs the checks on the whole change, and gives the findings their causes and remedies.
fn conclude(context: &Context<'_>, mut steps: Steps<'_>, target: Option<&Target>) -> Rehearsal {
    let Context { fates_today: today, fates_after: last, change, .. } = *context;
    let of_pods = steps.take_findings();
    let Steps {
        drains, mut checks, mut journeys, mut questions, mut wanted_images, wanted_config_maps, created, ..
    } = steps;
    let mut findings = checks.check_change(context, of_pods);
    leftovers::explain(today, last, change, &mut findings, &mut wanted_images);
    checks::explain_unschedulable(&mut findings);
    checks.check_findings(context, &mut findings);
    findings.sort_by_key(|finding| finding.outcome);

    journeys.record_node(context.today, target);
    if let Some(target) = target.filter(|target| target.wants_history) {
        let (entries, fates) = revisions::of(today, last, target);
        journeys.revisions = entries;
        wanted_images.users.extend(fates.iter().flat_map(images::lacking));
    }

    let mut gaps = checks.rest.not_checked;
    gaps.extend(images::gaps(context.today, &wanted_images).into_iter().flatten());
    let mut roll = None;
    if let Some(mut drains) = drains {
        drains.add_refused_evictions(last, &findings);
        drains.add_halts(&findings);
        gaps.extend(drains.gaps);
        roll = drains.summary;
    }
    gaps.sort_by_key(|gap| gap.code);
    wanted_images.extend(checks.rest.wanted_images);
    for question in checks.rest.wanted_answers {
        questions.add(question);
    }

    let (passages, levels) = rayon::join(|| passages::of(today, last), || add_remedies(context, &mut findings));
    Rehearsal {
        findings,
        roll,
        gaps,
        workloads: context.workloads.iter().cloned().chain(created).collect(),
        wanted_images,
        wanted_config_maps,
        questions,
        assumptions: assumed_mutations(last).into_iter().collect(),
        levels,
        journeys,
        passages,
    }
}

/// Returns the Pod Security level that each namespace could enforce, where the change asks for that.
fn add_remedies(context: &Context<'_>, findings: &mut [Finding]) -> Levels {
    let seeks_remedies = context.change.seeks_remedies;
    if !seeks_remedies && findings.iter().all(|it| it.outcome.is_warning() || it.outcome == Outcome::Unknown) {
        return Levels::default();
    }
    let workshop = Workshop::new(context);
    workshop.equip(findings);
    if seeks_remedies { workshop.levels() } else { Levels::default() }
}

/// What webhooks are taken to do to new pods.
fn assumed_mutations(last: &State) -> Option<String> {
    let injections = last.fates.iter().flat_map(|fate| &fate.path().injections).filter(|it| it.basis != Basis::DryRun);
    let deeds: BTreeSet<String> = injections.flat_map(|injection| injection.lesson.deeds()).collect();
    (!deeds.is_empty()).then(|| format!("webhooks do to new pods what running pods show: {}", listed(deeds.iter(), 3)))
}
