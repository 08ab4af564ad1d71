//! The templates that a workload is not running: the one that a rollback would restore, and one that waits its turn.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::diagnosis::Case;
use super::state::{Replacing, State};
use crate::model::finding::{Code, Evidence, Finding, Likelihood, Outcome, Role, Stage};
use crate::model::history::{self, Histories, Revision};
use crate::model::json::Value;
use crate::model::live_pod::Phase;
use crate::model::rollout::Strategy;
use crate::model::workload::{self, Workload};
use crate::model::world::World;
use crate::simulate::Simulator;
use crate::simulate::fate::{Fate, Refusal, Trail};

/// How many pods a workload is meant to have.
fn size(workload: &Workload, definition: &Value, world: &World) -> usize {
    let stated = match workload.id.source.is("DaemonSet") {
        true => definition["status"]["desiredNumberScheduled"].as_u64().or_else(|| {
            let pods = world.pods.iter().filter(|pod| *pod.owner == workload.id.source).count();
            Some(pods as u64).filter(|count| *count > 0)
        }),
        false => Some(workload.replicas.unwrap_or(1)),
    };
    stated.unwrap_or(0) as usize
}

/// What a rollout of a template that cannot start does to the pods that run.
pub(super) fn toll(workload: &Workload, today: &World, refusal: &Refusal) -> Option<String> {
    let definition = workload.definition.as_ref()?.value();
    let pods = Some(size(workload, &definition, today)).filter(|pods| *pods > 0 && !refusal.is_for_want_of_room())?;
    Some(match Strategy::of(&definition, pods)? {
        Strategy::Rolling { unavailable: 0, .. } => "the rollout stalls, and takes down none of the old pods".into(),
        Strategy::Rolling { unavailable, .. } => {
            format!("the rollout stalls after it takes down {unavailable} of its {pods} pods")
        }
        Strategy::Recreate => "its strategy is Recreate, so the rollout first takes down all of the old pods".into(),
        Strategy::OnDelete => {
            "its strategy is OnDelete, so each pod runs until it is deleted or its node is replaced".into()
        }
        Strategy::Held => return None,
    })
}

pub(super) struct Rollouts<'a> {
    pub(super) today: &'a State,
    pub(super) last: &'a State,
    pub(super) replacing: &'a Replacing,
}

struct Trial<'a> {
    rollouts: &'a Rollouts<'a>,
    before: Simulator<'a>,
    after: Simulator<'a>,
    histories: Histories<'a>,
}

impl Rollouts<'_> {
    pub(super) fn findings(&self) -> Vec<Finding> {
        let histories = Histories::of(&self.last.world.objects);
        let trial = Trial { rollouts: self, before: self.today.simulator(), after: self.last.simulator(), histories };
        let on_delete = self.on_delete();
        let workloads = self
            .last
            .workloads
            .par_iter()
            .zip(&self.last.fates)
            .enumerate()
            .filter(|(_, (_, fate))| !fate.is_refused());
        let findings = workloads.flat_map_iter(|(index, (workload, _))| {
            let untried = on_delete.get(&index).and_then(|shapes| trial.untried(workload, shapes));
            [trial.rollback(workload), trial.held(workload), untried]
        });
        findings.flatten().collect()
    }

    /// The shapes of the running pods of each `OnDelete` workload.
    fn on_delete(&self) -> HashMap<usize, HashSet<&str>> {
        let is_manual = |it: &Workload| {
            let may_be = it.definition.as_ref().filter(|it| it.mentions("\"OnDelete\""));
            may_be.is_some_and(|object| Strategy::of(&object.value(), 1) == Some(Strategy::OnDelete))
        };
        let owners: HashSet<_> =
            self.last.workloads.iter().filter(|it| is_manual(it)).map(|it| &it.id.source).collect();
        let mut shapes: HashMap<_, HashSet<_>> = HashMap::new();
        for pod in self.last.world.pods.iter().filter(|pod| pod.phase == Phase::Running && owners.contains(&*pod.owner))
        {
            if let Some(index) = workload::position_of(pod, &self.last.workloads, &self.last.world.objects) {
                shapes.entry(index).or_default().insert(&*pod.shape);
            }
        }
        shapes
    }
}

impl Trial<'_> {
    fn failure(&self, other: &Workload, before: Option<&Fate>, outcome: Outcome) -> Option<Finding> {
        let after = Some(self.after.fate(other, &Trail::default())).filter(Fate::is_refused)?;
        let fresh = before.is_none().then(|| self.before.fate(other, &Trail::default()));
        let (world_today, world) = (&self.rollouts.today.world, &self.rollouts.last.world);
        Case {
            workload: other,
            world_today,
            world,
            before: before.or(fresh.as_ref()).map(Fate::path),
            after: after.path(),
        }
        .failure(outcome)
    }

    /// After an edit, `kubectl rollout undo` goes back to today's template.
    fn rollback(&self, workload: &Workload) -> Option<Finding> {
        let source = &workload.id.source;
        let skipped = usize::from(!workload.edited);
        let revisions = (self.histories.count(source) > skipped).then(|| self.histories.revisions(source))?;
        let target = revisions.into_iter().nth_back(skipped)?;
        let mut restored = workload.with_template(target.template);
        (restored.edited, restored.running) = (false, None);
        let failure = self.failure(&restored, None, Outcome::Advice)?;
        let message =
            format!("a rollback to revision {} would stop at {}: {}", target.number, failure.stage, failure.message);
        let finding =
            Finding::new(Code::RollbackFails, Outcome::Advice, failure.stage, workload.owner.clone(), message);
        let finding =
            Finding { caused_by: failure.caused_by, evidence: vec![Evidence::at(&target.record, "")], ..finding };
        Some(finding.fixed_by("roll forward instead; `explain --history` shows which revisions would start"))
    }

    /// Replacement pods come from the old template, and the workload's fate is that one's.
    fn held(&self, workload: &Workload) -> Option<Finding> {
        let definition = workload
            .definition
            .as_ref()
            .filter(|it| it.mentions("\"paused\":true") || it.mentions("\"partition\":"))?;
        let mut value = Some(definition.value()).filter(|it| Strategy::of(it, 1) == Some(Strategy::Held))?;
        let mut waiting = workload.with_template(value.remove(&["spec", "template"])?);
        if waiting.same_template(workload) {
            return None;
        }
        let stored =
            self.rollouts.today.world.objects.get(&definition.key).map(|it| it.value()["spec"]["template"].take());
        waiting.edited = stored.is_none_or(|stored| !workload.with_template(stored).same_template(&waiting));
        let before = self.rollouts.today.find(&workload.id).map(|(_, fate)| fate).filter(|_| waiting.edited);
        let is_news = waiting.edited || !self.before.fate(&waiting, &Trail::default()).is_refused();
        let impact = "its rollout is held, so replaced pods keep the old template until it is resumed";
        let failure = self.failure(&waiting, before, if is_news { Outcome::Breaks } else { Outcome::AlreadyBroken });
        let advice = || {
            let message = "its template has never run, and waits for the rollout to be resumed".into();
            let finding =
                Finding::new(Code::UntriedTemplate, Outcome::Advice, Stage::Runtime, workload.owner.clone(), message);
            Finding { evidence: vec![Evidence::at(definition, "")], ..finding }
                .fixed_by("finish or undo the rollout before the change")
        };
        Some(failure.or_else(|| self.rollouts.replacing.any_of(workload).then(advice))?.so(impact))
    }

    fn untried(&self, workload: &Workload, shapes: &HashSet<&str>) -> Option<Finding> {
        let (source, world) = (&workload.id.source, &self.rollouts.last.world);
        let newest = self.histories.revisions(source).pop()?;
        let records: Vec<_> = shapes.iter().map(|shape| history::record_of(shape, source)).collect::<Option<_>>()?;
        let has_run = !workload.edited && records.contains(&newest.record.key);
        // A DaemonSet's pod is not evicted, and goes only with its node.
        let is_lost = self.rollouts.replacing.any_of(workload) && (!source.is("DaemonSet") || world.has_new_nodes);
        if has_run || !self.rollouts.replacing.any_of(workload) {
            return None;
        }
        let running = shapes
            .iter()
            .filter_map(|shape| Revision::behind(shape, source, &world.objects))
            .max_by_key(|it| it.number);
        let differences = running.as_ref().map(|old| {
            history::differences(
                &old.template,
                &workload.definition.as_ref().map(|it| it.value()["spec"]["template"].take()).unwrap_or_default(),
            )
        });
        let (outcome, message) = match is_lost {
            true => (Outcome::Changes, "its replaced pods get a template that none of its pods runs"),
            false => (Outcome::AtRisk, "a new node would get a template that none of its pods runs"),
        };
        let finding =
            Finding::new(Code::UntriedTemplate, outcome, Stage::Runtime, workload.owner.clone(), message.into());
        let number = running.map_or("an older revision".into(), |it| format!("revision {}", it.number));
        let finding =
            finding.because(Role::Today, format!("its strategy is OnDelete, and its pods still run {number}"));
        let finding =
            differences.into_iter().fold(finding, |finding, all| finding.because(Role::After, history::summary(&all)));
        let evidence = workload.definition.iter().map(|it| Evidence::at(it, "")).collect();
        Some(
            Finding { evidence, likelihood: Likelihood::Remote, ..finding }
                .fixed_by("delete one pod first, and see that its replacement works"),
        )
    }
}
