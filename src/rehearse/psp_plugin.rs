//! Input that has PodSecurityPolicies, and no pod to show whether the plugin is on.

use std::collections::{BTreeSet, HashSet};

use super::state::SimulatedWorld;
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Code, Finding, Outcome, Stage};

/// The same World with the plugin on, where it is off only by default.
pub(super) fn turned_on(world: &World) -> Option<World> {
    let mut other = world.clone();
    other.plugins.psp = true;
    (world.plugins.psp_may_be_on && !world.plugins.psp && other.enforces_psp()).then_some(other)
}

/// Whether the plugin's being on better explains the workloads whose status says that they run.
pub(crate) fn is_shown_by_ready_pods(world: &World) -> bool {
    let unexplained = |world: &World| {
        SimulatedWorld::today(world, None)
            .iter()
            .filter(|(workload, fate)| workload.runs_today() && fate.is_refused())
            .count()
    };
    turned_on(world).is_some_and(|on| unexplained(&on) < unexplained(world))
}

/// Taking the plugin to be off is harmless only if nothing would be worse with it on.
pub(super) fn uncertainty(if_off: &[Finding], if_on: &[Finding]) -> Option<Finding> {
    let known: HashSet<_> = if_off.iter().map(|finding| (&finding.object, finding.outcome)).collect();
    let worse = if_on.iter().filter(|it| it.outcome <= Outcome::Changes && !known.contains(&(&it.object, it.outcome)));
    let count = worse.map(|finding| &finding.object).collect::<BTreeSet<_>>().len();
    if count == 0 {
        return None;
    }
    let message = format!(
        "the input has PodSecurityPolicies but no pod to show whether they are enforced; if they are, the change affects {count} more"
    );
    let finding =
        Finding::unknown(Code::PspUndecided, Stage::Admission, &ObjectKey::cluster(), "psp-plugin".into(), message);
    Some(finding.fixed_by("pass --psp on or --psp off"))
}
