//! Live workloads that have no ready pod today. The simulation may see nothing wrong with them, and their status does.

use foldhash::HashSet;

use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Code, Finding, Outcome, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::on_workload;

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { fates_today: today, fates_after: after, .. } = *context;
    // Some of the other findings say already why a pod cannot start.
    let is_about_starting = |it: &&Finding| {
        matches!(it.outcome, Outcome::Breaks | Outcome::AlreadyBroken)
            && matches!(it.stage, Stage::Admission | Stage::Kubelet | Stage::Runtime)
    };
    let explained: HashSet<&ObjectKey> =
        context.findings.iter().filter(is_about_starting).map(|it| &it.object).collect();
    let mut reported = HashSet::default();
    for (workload, fate) in after.iter() {
        let Some(not_ready) = &workload.down else { continue };
        let Some((_, before)) = today.find(&workload.id) else { continue };
        let is_fixed = before.is_refused() && !fate.is_refused();
        if is_fixed || explained.contains(&workload.owner) || !reported.insert(&workload.owner) {
            continue;
        }
        let message = format!("no pod is ready: {}", not_ready.reason);
        let mut finding = on_workload(workload, Code::NoReadyPod, Outcome::AlreadyBroken, not_ready.stage, message);
        if workload.edited {
            finding = finding.uncertain("the change edits its template, which may fix it");
        }
        out.findings.push(finding.fixed_by("fix it first; `kubectl describe` shows its events"));
    }
}
