//! Takes a World through each step of a change, and compares its pods' fates with today's.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::backends::Start;
use super::checks::{Context, Results};
use super::compare::Comparison;
use super::findings::stops_pod;
use super::journey::Journeys;
use super::ledger::{Ledger, Worst};
use super::questions::Questions;
use super::roll::{self, Drains};
use super::state::State;
use super::{cascade, cluster_services, extensions, images, kubeadm};
use crate::change;
use crate::model::finding::{Finding, Outcome};
use crate::model::image::WantedImages;
use crate::model::object::Key;
use crate::model::target::Target;
use crate::model::version::Version;
use crate::model::workload::Workload;
use crate::model::world::World;

/// The steps of one change, and what they have come upon so far.
pub(super) struct Steps<'a> {
    /// As it is before the first step.
    context: Context<'a>,
    target: Option<&'a Target>,
    pub(super) drains: Option<Drains>,
    pub(super) checks: Results,
    of_pods: Ledger,
    of_drains: Worst,
    pub(super) journeys: Journeys,
    pub(super) questions: Questions,
    pub(super) wanted_images: WantedImages,
    pub(super) wanted_config_maps: BTreeSet<Key>,
    /// The workloads that the upgrade itself creates.
    pub(super) created: Vec<Workload>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(context: Context<'a>, drains: Option<Drains>, target: Option<&'a Target>) -> Self {
        Self {
            context,
            target,
            drains,
            checks: Results::new(),
            of_pods: Ledger::default(),
            of_drains: Worst::default(),
            journeys: Journeys::default(),
            questions: Questions::default(),
            wanted_images: WantedImages::default(),
            wanted_config_maps: BTreeSet::new(),
            created: Vec::new(),
        }
    }

    /// Returns the state after the last step.
    pub(super) fn take_all(&mut self) -> State {
        let today = self.context.fates_today;
        self.journeys.record(&format!("today ({})", today.world.version), today, self.target);
        let mut state = self.take(0, self.context.before, today);
        for step in 1..self.context.steps.len() {
            state = self.take(step, &state.world, &state);
        }
        state
    }

    /// What the fates and the drains of all steps show, by object.
    pub(super) fn take_findings(&mut self) -> Vec<Finding> {
        let mut of_drains = std::mem::take(&mut self.of_drains).into_findings();
        of_drains.sort_by(|a, b| (&a.object, a.code).cmp(&(&b.object, b.code)));
        let mut findings = std::mem::take(&mut self.of_pods).into_findings();
        findings.extend(of_drains);
        findings
    }

    /// `earlier` has the fates before this step.
    fn take(&mut self, step: usize, before: &World, earlier: &State) -> State {
        let context = Context { step, before, ..self.context };
        let Context { fates_today: today, replacing, .. } = context;
        let release = context.steps[step];
        let mut world = match release {
            Some(release) => self.upgrade(before, release, earlier),
            None => before.clone(),
        };
        world.machines = context.hosts.machines_after(context.hosts_after(), context.node_images);

        let mut state = State::after(today, &world, context.workloads.clone(), replacing, self.target);
        let failures = self.checks.check_step(&Context { after: &world, fates_after: &state, ..context });
        for finding in failures.iter().filter(|it| stops_pod(it)) {
            state.refuse(finding);
        }
        let start = Start::After { today, replacing };
        cascade::settle(&mut state, start);
        if let Some(drains) = &mut self.drains {
            for finding in drains.rehearse_with_cascade(&today.world, &mut state, start) {
                self.of_drains.add(Finding { step: release, ..finding });
            }
        }

        self.want_facts(&state);
        self.compare(&Context { after: &world, fates_after: &state, ..context }, &failures);
        self.journeys.stopped_kubelets =
            failures.iter().filter(|it| roll::stops_kubelet(it)).map(|it| it.object.name.to_string()).collect();
        let moment = release.map_or_else(|| "after the change".into(), |release| format!("at {release}"));
        self.journeys.record(&moment, &state, self.target);
        state
    }

    /// The World at `release`, with what kubeadm runs on the way there.
    fn upgrade(&mut self, world: &World, release: Version, earlier: &State) -> World {
        if let Some(upgrade) = kubeadm::upgrade(world, release, &earlier.outages, self.target) {
            self.journeys.record(&format!("during the upgrade to {release}"), &upgrade.state, self.target);
            self.created.extend_from_slice(&upgrade.state.workloads);
            self.of_pods.record(Some(release), upgrade.findings);
        }
        let after = change::upgraded(world, release);
        if let Some(drains) = &mut self.drains
            && !change::labels::moves(world, release).is_empty()
        {
            drains.relabel(&after);
        }
        after
    }

    fn want_facts(&mut self, state: &State) {
        self.questions.gather(self.context.fates_today, state, self.context.replacing);
        images::want(self.context.fates_today, state, &mut self.wanted_images);
        for path in state.fates.iter().flat_map(|fate| &fate.paths) {
            self.wanted_config_maps.extend(path.startup.missed_config_maps.iter().cloned());
        }
    }

    /// Records how each fate differs from today's, and what follows from that for the cluster's own services.
    /// `failures` are those that the checks have found.
    fn compare(&mut self, context: &Context<'_>, failures: &[Finding]) {
        let Context { fates_today: today, fates_after: after, replacing, .. } = *context;
        let comparison = Comparison { today, after, replacing };
        // A copy has none of the spare room that lists and texts grow with.
        let trimmed = |index| comparison.findings(index).clone();
        let mut findings: Vec<Finding> = (0..after.workloads.len()).into_par_iter().flat_map_iter(trimmed).collect();
        let broken = findings.iter().filter(|it| it.outcome == Outcome::Breaks);
        let broken = broken.chain(failures.iter().filter(|it| stops_pod(it))).map(|it| &it.object).collect();
        findings.extend(cluster_services::outages(today, after, &broken));
        findings.extend(extensions::outages(context));
        self.of_pods.start_step();
        self.of_pods.record(context.steps[context.step], findings);
    }
}
