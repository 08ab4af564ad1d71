//! One workload's revisions, each with its fate today and after the change.

use std::collections::HashMap;

use crate::model::cluster::live_pod::PodPhase;
use crate::model::cluster::revisions::{self, RevisionHistories};
use crate::model::cluster::target::NamedObject;
use crate::model::cluster::workload;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::Stage;
use crate::rehearse::state::SimulatedWorld;
use crate::simulate::fate::{Fate, TraceLog};

/// One revision of a pod template, and whether a pod of it would start.
pub(crate) struct RevisionFates {
    pub(crate) owner: ObjectKey,
    /// The revision's number. `None` for the template that the change brings.
    pub(crate) number: Option<u64>,
    pub(crate) running_pods: usize,
    /// How the template differs from the revision before it.
    pub(crate) differences: Vec<String>,
    /// Today and after the change.
    pub(crate) outcomes: [RevisionOutcome; 2],
}

/// Whether a revision's pod starts, or where and why it is refused.
#[derive(PartialEq)]
pub(crate) enum RevisionOutcome {
    Starts,
    Unknown,
    Stops(Stage, String),
}

impl RevisionOutcome {
    fn of(fate: &Fate) -> Self {
        match fate.path().refusals.first().filter(|_| fate.is_refused()) {
            Some(refusal) => Self::Stops(refusal.stage(), refusal.message.clone()),
            None if fate.undecided().is_some() || !fate.path().missing_facts.is_empty() => Self::Unknown,
            None => Self::Starts,
        }
    }
}

/// The target's revisions. Also returns their fates, which say what else is worth fetching.
pub(in crate::rehearse) fn of(
    today: &SimulatedWorld,
    last: &SimulatedWorld,
    target: &NamedObject,
) -> (Vec<RevisionFates>, Vec<Fate>) {
    let mut entries = Vec::new();
    let mut fates = Vec::new();
    let histories = RevisionHistories::of(&today.world.objects);
    for (index, workload) in last.workloads.iter().enumerate().filter(|(_, it)| target.names(it)) {
        let Some(definition) = &workload.definition else { continue };
        let running = running_pods(last, index);
        let revisions = histories.revisions(&workload.id.source).into_iter();
        let mut templates =
            Vec::from_iter(revisions.map(|it| (Some(it.number), running.get(&it.record.key), it.template)));
        let next = (None, None, definition.value()["spec"]["template"].take());
        let is_recorded = |(_, _, template): &(_, _, _)| revisions::differences(template, &next.2).is_empty();
        if templates.last().is_some_and(|newest| !is_recorded(newest)) {
            templates.push(next);
        }
        for (position, (number, pods, template)) in templates.iter().enumerate() {
            let mut revision = workload.with_template(template.clone());
            revision.edited = false;
            let pair = [today, last].map(|state| {
                let mut fate = state.simulator().fate(&revision, &TraceLog::default());
                for outage in &state.outages {
                    outage.strike(&mut fate, state.world.version);
                }
                fate
            });
            let earlier = position.checked_sub(1).map(|it| revisions::differences(&templates[it].2, template));
            entries.push(RevisionFates {
                owner: workload.id.source.clone(),
                number: *number,
                running_pods: pods.copied().unwrap_or(0),
                differences: earlier.unwrap_or_default(),
                outcomes: pair.each_ref().map(RevisionOutcome::of),
            });
            fates.extend(pair);
        }
    }
    (entries, fates)
}

/// How many pods run, by the ReplicaSet or ControllerRevision that they come from.
fn running_pods(state: &SimulatedWorld, index: usize) -> HashMap<ObjectKey, usize> {
    let source = &state.workloads[index].id.source;
    let mut counts = HashMap::new();
    let pods =
        state.world.pods.iter().filter(|pod| pod.phase == PodPhase::Running && pod.owner.namespace == source.namespace);
    for pod in pods.filter(|pod| workload::position_of(pod, &state.workloads, &state.world.objects) == Some(index)) {
        if let Some(record) = revisions::record_of(&pod.shape, source) {
            *counts.entry(record).or_default() += 1;
        }
    }
    counts
}
