//! Live workloads that have no ready pod today. The simulation may see nothing wrong with them, and their status does.

use foldhash::HashSet;

use super::state::State;
use super::subject::on_workload;
use crate::model::finding::{Code, Finding, Outcome, Stage};
use crate::model::object::Key;

/// `known` are the other findings, some of which say already why a pod cannot start.
pub(super) fn findings(today: &State, last: &State, known: &[Finding]) -> Vec<Finding> {
    let is_about_starting = |it: &&Finding| {
        matches!(it.outcome, Outcome::Breaks | Outcome::AlreadyBroken)
            && matches!(it.stage, Stage::Admission | Stage::Kubelet | Stage::Runtime)
    };
    let explained: HashSet<&Key> = known.iter().filter(is_about_starting).map(|it| &it.object).collect();
    let (mut findings, mut told) = (Vec::new(), HashSet::default());
    for (workload, fate) in last.iter() {
        let Some(trouble) = &workload.down else { continue };
        let Some((_, before)) = today.find(&workload.id) else { continue };
        let is_mended = before.is_refused() && !fate.is_refused();
        if is_mended || explained.contains(&workload.owner) || !told.insert(&workload.owner) {
            continue;
        }
        let message = format!("no pod is ready: {}", trouble.reason);
        let mut finding = on_workload(workload, Code::NoReadyPod, Outcome::AlreadyBroken, trouble.stage, message);
        if workload.edited {
            finding = finding.doubted("the change edits its template, which may mend it");
        }
        findings.push(finding.fixed_by("mend it first; `kubectl describe` shows its events"));
    }
    findings
}
