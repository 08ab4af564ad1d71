//! Sums up each workload's two fates, for a report that shows them side by side.

use super::state::State;
use crate::model::finding::Stage;
use crate::model::passage::{Passage, Progress};
use crate::model::workload::Workload;
use crate::simulate::fate::{Fate, Need};

pub(super) fn of(today: &State, last: &State) -> Vec<Passage> {
    let passages = last.iter().map(|(workload, fate)| Passage {
        owner: workload.owner.clone(),
        today: today.find(&workload.id).map(|(workload, fate)| progress(workload, fate)),
        after: progress(workload, fate),
        has_pods: workload.running.is_some(),
    });
    passages.collect()
}

fn progress(workload: &Workload, fate: &Fate) -> Progress {
    let stage = |need: &Need| match need {
        Need::Image(_) => Stage::Kubelet,
        Need::Files(_) => Stage::Runtime,
        _ => Stage::Admission,
    };
    let needs = fate.paths.iter().flat_map(|path| &path.needs).chain(fate.undecided());
    let path = fate.path();
    Progress {
        stops_at: path.refusals.first().filter(|_| fate.is_refused()).map(|refusal| refusal.stage()),
        unknown_at: needs.map(stage).collect(),
        meets_webhooks: fate.webhooks().next().is_some(),
        is_start_known: workload.runs_today()
            && workload.down.is_none()
            && !workload.edited
            && !path.startup.lacks_command
            && path.startup.unread_images.is_empty()
            && path.startup.doubts.is_empty(),
    }
}
