//! What the checks beside the pods' fates are given, and how they report on a workload.

use crate::change::Change;
use crate::model::finding::{Code, Evidence, Finding, Outcome, Stage};
use crate::model::host::Host;
use crate::model::workload::Workload;
use crate::model::world::World;

pub(super) struct Subject<'a> {
    pub(super) today: &'a World,
    /// With the change's manifests.
    pub(super) applied: &'a World,
    pub(super) change: &'a Change,
    /// As they are today.
    pub(super) hosts: &'a [Host],
    pub(super) workloads: &'a [Workload],
}

pub(super) fn on_workload(workload: &Workload, code: Code, outcome: Outcome, stage: Stage, message: String) -> Finding {
    Finding { evidence: evidence_of(workload), ..Finding::new(code, outcome, stage, workload.owner.clone(), message) }
}

pub(super) fn evidence_of(workload: &Workload) -> Vec<Evidence> {
    let evidence = workload.definition.iter().map(|definition| Evidence {
        object: workload.id.source.clone(),
        pointer: format!("{}/spec", workload.template_pointer()),
        origin: definition.origin.clone(),
    });
    evidence.collect()
}
