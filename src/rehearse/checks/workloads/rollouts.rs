//! The templates that a workload is not running: the one that a rollback would restore, and one that waits its turn.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use crate::model::cluster::live_pod::PodPhase;
use crate::model::cluster::revisions::{self, RevisionHistories, TemplateRevision};
use crate::model::cluster::workload::{self, Workload};
use crate::model::k8s::rollout::RolloutStrategy;
use crate::model::result::finding::{Code, Evidence, Finding, Likelihood, Outcome, Role, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::diagnosis::WorkloadCase;
use crate::rehearse::findings::FailureOnset;
use crate::rehearse::state::SimulatedWorld;
use crate::rehearse::step_findings::WorstFindings;
use crate::simulate::Simulator;
use crate::simulate::fate::{Fate, TraceLog};

/// Simulates other templates than a workload's own, today and after the change.
struct RevisionTrial<'a> {
    context: &'a CheckContext<'a>,
    before: Simulator<'a>,
    after: Simulator<'a>,
    histories: RevisionHistories<'a>,
}

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { fates_today: today, fates_after: after, .. } = *context;
    let histories = RevisionHistories::of(&after.world.objects);
    let trial = RevisionTrial { context, before: today.simulator(), after: after.simulator(), histories };
    let on_delete = on_delete(after);
    let starting = (0..after.workloads.len()).into_par_iter().filter(|&index| !after.fates[index].is_refused());
    let found = starting.flat_map_iter(|index| {
        let workload = &after.workloads[index];
        let untried = on_delete.get(&index).and_then(|shapes| trial.untried(workload, shapes));
        [trial.rollback(workload), trial.held(workload), untried]
    });
    let mut findings = WorstFindings::default();
    findings.extend(found.flatten().collect::<Vec<_>>());
    out.findings.extend(findings.into_findings());
}

/// The shapes of the running pods of each `OnDelete` workload, by its position.
fn on_delete(state: &SimulatedWorld) -> HashMap<usize, HashSet<&str>> {
    let is_manual = |it: &Workload| {
        let may_be = it.definition.as_ref().filter(|it| it.mentions("\"OnDelete\""));
        may_be.is_some_and(|object| RolloutStrategy::of(&object.value(), 1) == Some(RolloutStrategy::OnDelete))
    };
    let owners: HashSet<_> = state.workloads.iter().filter(|it| is_manual(it)).map(|it| &it.id.source).collect();
    let mut shapes: HashMap<_, HashSet<_>> = HashMap::new();
    for pod in state.world.pods.iter().filter(|pod| pod.phase == PodPhase::Running && owners.contains(&*pod.owner)) {
        if let Some(index) = workload::position_of(pod, &state.workloads, &state.world.objects) {
            shapes.entry(index).or_default().insert(&*pod.shape);
        }
    }
    shapes
}

impl RevisionTrial<'_> {
    fn failure(&self, other: &Workload, before: Option<&Fate>, outcome: Outcome) -> Option<Finding> {
        let after = self.after.fate(other, &TraceLog::default());
        if !after.is_refused() {
            return None;
        }
        let fresh = before.is_none().then(|| self.before.fate(other, &TraceLog::default()));
        WorkloadCase {
            workload: other,
            world_today: self.context.today,
            world: self.context.after,
            before: before.or(fresh.as_ref()).map(Fate::path),
            after: after.path(),
        }
        .failure(outcome)
    }

    /// Advice on a rollback whose pods would not start. After an edit, `kubectl rollout undo` goes back to today's
    /// template.
    fn rollback(&self, workload: &Workload) -> Option<Finding> {
        let source = &workload.id.source;
        let skipped = usize::from(!workload.edited);
        if self.histories.count(source) <= skipped {
            return None;
        }
        let revisions = self.histories.revisions(source);
        let target = revisions.into_iter().nth_back(skipped)?;
        let mut restored = workload.with_template(target.template);
        restored.edited = false;
        restored.running = None;
        let failure = self.failure(&restored, None, Outcome::Advice)?;
        let message =
            format!("a rollback to revision {} would stop at {}: {}", target.number, failure.stage, failure.message);
        let finding =
            Finding::new(Code::RollbackFails, Outcome::Advice, failure.stage, workload.owner.clone(), message);
        let finding =
            Finding { caused_by: failure.caused_by, evidence: vec![Evidence::at(&target.record, "")], ..finding };
        Some(finding.fixed_by("roll forward instead; `explain --history` shows which revisions would start"))
    }

    /// The template of a paused or partitioned rollout. Replacement pods come from the old template, and the workload's
    /// fate is that one's.
    fn held(&self, workload: &Workload) -> Option<Finding> {
        let definition = workload
            .definition
            .as_ref()
            .filter(|it| it.mentions("\"paused\":true") || it.mentions("\"partition\":"))?;
        let mut value =
            Some(definition.value()).filter(|it| RolloutStrategy::of(it, 1) == Some(RolloutStrategy::Held))?;
        let mut waiting = workload.with_template(value.remove(&["spec", "template"])?);
        if waiting.same_template(workload) {
            return None;
        }
        let stored = self.context.today.objects.get(&definition.key).map(|it| it.value()["spec"]["template"].take());
        waiting.edited = stored.is_none_or(|stored| !workload.with_template(stored).same_template(&waiting));
        let before = self.context.fates_today.find(&workload.id).map(|(_, fate)| fate).filter(|_| waiting.edited);
        let fails_today = self.before.fate(&waiting, &TraceLog::default()).is_refused();
        let outcome = FailureOnset { fails_today, is_triggered: waiting.edited }.outcome();
        let impact = "its rollout is held, so replaced pods keep the old template until it is resumed";
        let failure = self.failure(&waiting, before, outcome);
        let advice = || {
            let message = "its template has never run, and waits for the rollout to be resumed".into();
            let finding =
                Finding::new(Code::UntriedTemplate, Outcome::Advice, Stage::Runtime, workload.owner.clone(), message);
            Finding { evidence: vec![Evidence::at(definition, "")], ..finding }
                .fixed_by("finish or undo the rollout before the change")
        };
        Some(failure.or_else(|| self.context.replacing.any_of(workload).then(advice))?.so(impact))
    }

    fn untried(&self, workload: &Workload, shapes: &HashSet<&str>) -> Option<Finding> {
        let source = &workload.id.source;
        let world = self.context.after;
        let newest = self.histories.revisions(source).pop()?;
        let records: Vec<_> = shapes.iter().map(|shape| revisions::record_of(shape, source)).collect::<Option<_>>()?;
        let has_run = !workload.edited && records.contains(&newest.record.key);
        // A DaemonSet's pod is not evicted, and goes only with its node.
        let is_lost = self.context.replacing.any_of(workload) && (!source.is("DaemonSet") || world.has_new_nodes);
        if has_run || !self.context.replacing.any_of(workload) {
            return None;
        }
        let running = shapes
            .iter()
            .filter_map(|shape| TemplateRevision::behind(shape, source, &world.objects))
            .max_by_key(|it| it.number);
        let differences = running.as_ref().map(|old| {
            revisions::differences(
                &old.template,
                &workload.definition.as_ref().map(|it| it.value()["spec"]["template"].take()).unwrap_or_default(),
            )
        });
        let (outcome, message) = if is_lost {
            (Outcome::Changes, "its replaced pods get a template that none of its pods runs")
        } else {
            (Outcome::AtRisk, "a new node would get a template that none of its pods runs")
        };
        let finding =
            Finding::new(Code::UntriedTemplate, outcome, Stage::Runtime, workload.owner.clone(), message.into());
        let number = running.map_or("an older revision".into(), |it| format!("revision {}", it.number));
        let finding =
            finding.because(Role::Today, format!("its strategy is OnDelete, and its pods still run {number}"));
        let finding = differences
            .into_iter()
            .fold(finding, |finding, all| finding.because(Role::After, revisions::summary(&all)));
        let evidence = workload.definition.iter().map(|it| Evidence::at(it, "")).collect();
        Some(
            Finding { evidence, likelihood: Likelihood::Remote, ..finding }
                .fixed_by("delete one pod first, and see that its replacement works"),
        )
    }
}
