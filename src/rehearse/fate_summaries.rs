//! Sums up each workload's two fates, for a report that shows them side by side.

use super::state::SimulatedWorld;
use crate::model::cluster::workload::Workload;
use crate::model::result::fate_summary::{FateSummary, StageReached};
use crate::model::result::finding::Stage;
use crate::simulate::fate::{Fate, MissingFact};

pub(super) fn of(today: &SimulatedWorld, last: &SimulatedWorld) -> Vec<FateSummary> {
    let fate_summaries = last.iter().map(|(workload, fate)| FateSummary {
        owner: workload.owner.clone(),
        today: today.find(&workload.id).map(|(workload, fate)| progress(workload, fate)),
        after: progress(workload, fate),
        has_pods: workload.running.is_some(),
    });
    fate_summaries.collect()
}

fn progress(workload: &Workload, fate: &Fate) -> StageReached {
    let stage = |missing_fact: &MissingFact| match missing_fact {
        MissingFact::Image(_) => Stage::Kubelet,
        MissingFact::Files(_) => Stage::Runtime,
        _ => Stage::Admission,
    };
    let missing_facts = fate.paths.iter().flat_map(|path| &path.missing_facts).chain(fate.undecided());
    let path = fate.path();
    StageReached {
        stops_at: path.refusals.first().filter(|_| fate.is_refused()).map(|refusal| refusal.stage()),
        unknown_at: missing_facts.map(stage).collect(),
        meets_webhooks: fate.webhooks().next().is_some(),
        is_start_known: workload.runs_today()
            && workload.down.is_none()
            && !workload.edited
            && !path.startup.lacks_command
            && path.startup.unread_images.is_empty()
            && path.startup.unknowns.is_empty(),
    }
}
