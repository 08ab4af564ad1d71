//! Holds the cluster against what cannot be simulated: providers' images, makers' support and known defects.

mod addons;
mod defects;
mod families;
mod new_nodes;

use super::ledger::Worst;
use super::subject::Subject;
use crate::change::machines::Fleet;
use crate::model::finding::Finding;
use crate::model::image::WantedImages;
use crate::model::machine_group::MachineGroup;
use crate::model::report::Gap;
use crate::model::version::Version;
use crate::simulate::scheduler::EligibleNodes;

/// One release on the way, and the one that it follows.
#[derive(Clone, Copy)]
struct Step {
    from: Version,
    to: Version,
}

/// What the checks yield besides findings.
struct Notes<'a> {
    wanted: &'a mut WantedImages,
    gaps: Vec<Option<Gap>>,
}

pub(super) fn rehearse(
    subject: &Subject<'_>,
    steps: &[Option<Version>],
    (fleet, machines): (Option<&Fleet<'_>>, &[std::sync::Arc<[MachineGroup]>]),
    wanted: &mut WantedImages,
) -> (Vec<Finding>, Vec<Gap>) {
    let today = subject.today;
    let releases: Vec<Version> = steps.iter().flatten().copied().collect();
    let mut notes = Notes { wanted, gaps: Vec::new() };
    let installed = addons::installed(subject);
    let mut findings = addons::findings(subject, &installed, &releases, &mut notes);
    if let Some(fleet) = fleet {
        findings.extend(families::early_kubelets(subject, fleet));
        for ((&from, &to), machines) in [today.version].iter().chain(&releases).zip(&releases).zip(machines) {
            let (step, landing) = (Step { from, to }, EligibleNodes::new(machines));
            let found = [
                families::findings(subject, fleet, to),
                new_nodes::findings(subject, &landing, step, &mut notes),
                defects::findings(subject, (&landing, &installed), step, &mut notes),
            ];
            findings.extend(found.into_iter().flatten().map(|it| Finding { step: Some(to), ..it }));
            notes.gaps.push(families::unseen(subject, machines));
        }
    }
    let mut told = Worst::default();
    findings.into_iter().for_each(|finding| told.add(finding));
    (told.into_findings(), notes.gaps.into_iter().flatten().collect())
}
