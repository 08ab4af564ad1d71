//! Takes a world through each step of a change, and compares its pods' fates with today's.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::backends::Start;
use super::compare::Comparison;
use super::extensions::Dialling;
use super::journey::Journeys;
use super::ledger::Ledger;
use super::questions::Questions;
use super::roll::Drains;
use super::state::{Replacing, State};
use super::{cluster_services, images, procedures, retired};
use crate::change::{self, Change};
use crate::model::finding::Finding;
use crate::model::host::Host;
use crate::model::image::WantedImages;
use crate::model::machine_group::MachineGroup;
use crate::model::object::Key;
use crate::model::report::Gap;
use crate::model::target::Target;
use crate::model::version::Version;
use crate::model::workload::Workload;
use crate::model::world::World;

/// What is the same at every step.
pub(super) struct Course<'a> {
    pub(super) today: &'a State,
    pub(super) change: &'a Change,
    pub(super) workloads: &'a Arc<[Workload]>,
    pub(super) replacing: &'a Replacing,
    pub(super) hosts: &'a [Host],
    pub(super) machines: &'a [Arc<[MachineGroup]>],
    pub(super) target: Option<&'a Target>,
}

/// What the steps have come upon.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) ledger: Ledger,
    pub(super) journeys: Journeys,
    pub(super) questions: Questions,
    pub(super) wanted_images: WantedImages,
    pub(super) wanted_config_maps: BTreeSet<Key>,
    /// By the upgrade itself.
    pub(super) made: Vec<Workload>,
    pub(super) of_retired: Vec<Finding>,
    pub(super) gaps_of_retired: Vec<Gap>,
}

impl Course<'_> {
    /// `world` has the change's manifests. Returns the state after the last step.
    pub(super) fn follow(
        &self,
        mut world: World,
        steps: &[Option<Version>],
        mut drains: Option<&mut Drains>,
    ) -> (Option<State>, Tally) {
        let (mut previous, mut tally) = (None, Tally::default());
        tally.journeys.record(&format!("today ({})", self.today.world.version), self.today, self.target);
        for (&step, machines) in steps.iter().zip(self.machines) {
            if let Some(release) = step {
                self.run_procedures(&world, release, previous.as_ref().unwrap_or(self.today), &mut tally);
                let after = change::upgraded(&world, release);
                let is_last = steps.last() == Some(&step);
                let (findings, gap) =
                    retired::Step { before: &world, after: &after, workloads: self.workloads, is_last }.rehearse();
                tally.of_retired.extend(findings);
                tally.gaps_of_retired.extend(gap);
                if !change::labels::moves(&world, release).is_empty() {
                    drains.iter_mut().for_each(|drains| drains.relabel(&after));
                }
                world = after;
            }
            world.machines = machines.clone();
            previous = Some(self.judge(&world, step, drains.as_deref_mut(), &mut tally));
        }
        (previous, tally)
    }

    /// What a distribution does on its way to a release.
    fn run_procedures(&self, world: &World, release: Version, before: &State, tally: &mut Tally) {
        if let Some(upgrade) = procedures::kubeadm(world, release, &before.outages, self.target) {
            tally.journeys.record(&format!("during the upgrade to {release}"), &upgrade.state, self.target);
            tally.made.extend_from_slice(&upgrade.state.workloads);
            tally.ledger.record(Some(release), upgrade.findings);
        }
        tally.ledger.record(Some(release), procedures::eks(world, release));
    }

    fn judge(&self, world: &World, step: Option<Version>, drains: Option<&mut Drains>, tally: &mut Tally) -> State {
        let Self { today, replacing, hosts, target, .. } = *self;
        let mut state = State::after(today, world, self.workloads.clone(), replacing, target);
        let of_drains = drains.map_or(Vec::new(), |drains| {
            drains.rehearse_with_cascade(&today.world, &mut state, Start::After { today, replacing })
        });
        tally.questions.gather(today, &state, replacing);
        images::want(today, &state, &mut tally.wanted_images);
        let paths = state.fates.iter().flat_map(|fate| &fate.paths);
        tally.wanted_config_maps.extend(paths.flat_map(|it| it.startup.missed_config_maps.clone()));

        let comparison = Comparison { today, after: &state, replacing };
        // A copy has none of the spare room that lists and texts grow with.
        let trimmed = |index| comparison.findings(index).clone();
        let mut findings: Vec<Finding> = (0..self.workloads.len()).into_par_iter().flat_map_iter(trimmed).collect();
        findings.extend(cluster_services::findings(today, &state, &findings));
        let is_upgrade = self.change.to.is_some();
        findings.extend(Dialling { today, after: &state, replacing, hosts, is_upgrade }.findings());
        tally.ledger.start_step();
        tally.ledger.record(step, findings);
        tally.ledger.record_beside(step, of_drains);
        let moment = step.map_or_else(|| "after the change".into(), |release| format!("at {release}"));
        tally.journeys.record(&moment, &state, target);
        state
    }
}
