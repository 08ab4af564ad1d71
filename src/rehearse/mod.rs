//! Runs a change step by step, and compares each workload's fate with today's.

pub(crate) mod apis;
mod applied;
mod backends;
mod cascade;
mod cluster_services;
mod compare;
mod diagnosis;
mod doubts;
mod down;
mod extensions;
mod gaps;
mod hosts;
mod images;
mod initializers;
pub(crate) mod journey;
mod ledger;
mod leftovers;
mod passages;
mod preconditions;
mod procedures;
pub(crate) mod psp_plugin;
pub(crate) mod questions;
mod quotas;
pub(crate) mod remedies;
mod retired;
pub(crate) mod revisions;
mod roll;
mod rollouts;
pub(crate) mod sample;
pub(crate) mod snapshot_age;
mod sourced;
mod startups;
mod state;
mod steps;
mod subject;
mod subresources;
mod unlisted;
mod unsimulated;

use std::collections::{BTreeSet, HashMap};

use self::applied::Requests;
use self::hosts::Hosts;
use self::journey::Journeys;
use self::questions::Questions;
use self::remedies::{Levels, Workshop};
use self::roll::Drains;
use self::rollouts::Rollouts;
use self::state::{Replacing, State};
use self::steps::{Course, Tally};
use self::subject::Subject;
use crate::change::Change;
use crate::change::machines::Fleet;
use crate::error::Error;
use crate::model::finding::{Code, Finding, Outcome};
use crate::model::image::WantedImages;
use crate::model::memory;
use crate::model::object::Key;
use crate::model::passage::Passage;
use crate::model::report::Gap;
use crate::model::roll::Roll;
use crate::model::target::Target;
use crate::model::workload::Workload;
use crate::model::world::World;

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
    let watched = unlisted::watched(world);
    let world = watched.as_ref().unwrap_or(world);
    let mut rehearsal = play(world, change, target)?;
    if let Some(with_psp) = psp_plugin::turned_on(world) {
        rehearsal.findings.extend(psp_plugin::doubt(&rehearsal.findings, &play(&with_psp, change, None)?.findings));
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

fn play(world: &World, change: &Change, target: Option<&Target>) -> Result<Rehearsal, Error> {
    let steps = change.steps(world.version)?;
    let applied = change.with_manifests(world)?;
    let start = applied::as_mutated(world, &applied, change);
    let hosts = Hosts::new(world, &applied, change);
    let is_upgrade = steps.iter().any(Option::is_some);
    let fleet =
        is_upgrade.then(|| Fleet::of((world, &applied), &hosts.today, change.node_like.as_ref(), &change.tables));
    let machines = (0..steps.len()).map(|index| hosts.machines_after(hosts.at_step(&steps, index), fleet.as_ref()));
    let machines = Vec::from_iter(machines);
    let today = State::today(&World { machines: hosts.machines_today(), ..world.clone() }, target);
    let workloads = match change.has_manifests() {
        true => today.workloads_after(&start),
        false => today.workloads.clone(),
    };
    let mut drains = Drains::of(&start, change)?;
    let replacing = match &drains {
        Some(_) if change.to.is_some() => Replacing::Everything,
        Some(drains) => drains.replacing(&start, &workloads),
        None => Replacing::Some(HashMap::new()),
    };
    let course = Course {
        today: &today,
        change,
        workloads: &workloads,
        replacing: &replacing,
        hosts: &hosts.today,
        machines: &machines,
        target,
    };
    let (previous, tally) = course.follow(start, &steps, drains.as_mut());
    let Tally {
        mut ledger,
        mut journeys,
        mut questions,
        mut wanted_images,
        wanted_config_maps,
        made,
        of_retired,
        gaps_of_retired,
    } = tally;
    let last = previous.as_ref().unwrap_or(&today);
    let current = &last.world;

    let mut gaps = Vec::new();
    ledger.record(None, unsimulated::findings(world, current, &workloads, change));
    ledger.record(None, images::moved_tags(last).into_iter().collect());

    ledger.record_beside(None, Requests { today: &today, last, applied: &applied, change }.findings(&mut questions));
    let of_subresources = subresources::findings(&today, last, &replacing);
    drains.iter_mut().for_each(|drains| drains.add_refused_evictions(last, &of_subresources));
    ledger.record_beside(None, of_subresources);
    ledger.record_beside(None, Rollouts { today: &today, last, replacing: &replacing }.findings());
    ledger.record_beside(None, initializers::findings(&today, last));
    if let Some(target) = target.filter(|target| target.wants_history) {
        let (entries, fates) = revisions::of(&today, last, target);
        journeys.revisions = entries;
        wanted_images.users.extend(fates.iter().flat_map(images::lacking));
    }

    let subject = Subject { today: world, applied: &applied, change, hosts: &hosts.today, workloads: &workloads };
    let of_pods = || {
        let mut findings = ledger.into_findings();
        leftovers::explain(&today, last, change, &mut findings, &mut wanted_images);
        gaps.extend(images::gaps(world, &wanted_images).into_iter().flatten());
        (findings, sourced::rehearse(&subject, &steps, (fleet.as_ref(), &machines), &mut wanted_images))
    };
    let ((mut findings, (of_tables, gaps_of_tables)), ((of_hosts, gaps_of_hosts), (of_apis, gaps_of_apis))) =
        rayon::join(of_pods, || {
            rayon::join(
                || hosts::rehearse(&subject, &hosts, &steps, &current.machines),
                || apis::rehearse(&subject, &steps),
            )
        });
    findings.extend(of_hosts.into_iter().chain(of_tables).chain(preconditions::findings(&subject, &steps)));
    findings.extend(of_apis.into_iter().chain(of_retired));
    drains.iter_mut().for_each(|drains| drains.add_halts(&findings));
    let (roll, gaps_of_drains) = drains.map(|drains| (drains.summary, drains.gaps)).unwrap_or_default();
    retired::explain_strandings(&mut findings);
    findings.extend(down::findings(&today, last, &findings));
    let (failed_lists, gaps_of_lists) = unlisted::judge(world);
    findings.splice(..0, failed_lists);
    gaps.splice(..0, gaps_of_lists);
    findings.sort_by_key(|finding| finding.outcome);

    let affected = gaps::affected(&findings);
    let outlook = || apis::Outlook::new((world, &applied), &steps, &change.tables);
    let equip = || {
        let needs_remedies = findings.iter().any(|it| !it.outcome.is_warning() && it.outcome != Outcome::Unknown);
        let workshop = (change.seeks_remedies || needs_remedies)
            .then(|| Workshop::new((&today, last), &applied, change, outlook()))?;
        workshop.equip(&mut findings);
        change.seeks_remedies.then(|| workshop.levels())
    };
    let ((gaps_of_pods, passages), levels) =
        rayon::join(|| (gaps::of(last, &affected, change, world), passages::of(&today, last)), equip);
    journeys.record_node(world, target);
    let more_gaps = [gaps_of_apis, gaps_of_retired, gaps_of_drains, gaps_of_tables, gaps_of_pods, gaps_of_hosts];
    gaps.extend(more_gaps.into_iter().flatten());
    let assumptions = gaps::assumed_mutations(last).into_iter().collect();
    memory::discard((today, previous));
    Ok(Rehearsal {
        findings,
        roll,
        gaps,
        workloads: workloads.iter().cloned().chain(made).collect(),
        wanted_images,
        wanted_config_maps,
        questions,
        assumptions,
        levels: levels.unwrap_or_default(),
        journeys,
        passages,
    })
}
