//! Names the input that no rehearsal can judge, so that a check never passes on it.

mod differences;
mod duplicates;
mod renderers;
mod rendering;
mod repositories;
mod workloads;

use std::collections::HashSet;
use std::sync::Arc;

use crate::change::Change;
use crate::model::cluster::world::World;
use crate::model::k8s::custom_workload;
use crate::model::k8s::object::{FileLocation, Object, ObjectKey};
use crate::model::k8s::workload_kind::WorkloadKind;
use crate::model::result::finding::{Code, Evidence, Finding, Stage};
use crate::model::result::report::{NotChecked, NotCheckedCode};
use crate::sources::inventory::Redefinitions;
use crate::sources::left_out::LeftOutInput;

/// Everything that a run has read: the cluster, the change, and what the loader left out of each.
pub(super) struct CheckInputs<'a> {
    pub(super) world: &'a World,
    pub(super) redefined: &'a Redefinitions,
    pub(super) change: &'a Change,
    pub(super) deleted: &'a [Arc<Object>],
    pub(super) of_cluster: &'a LeftOutInput,
    pub(super) of_apply: &'a LeftOutInput,
    pub(super) of_delete: &'a LeftOutInput,
    /// The one namespace that the report is on, if it is narrowed.
    pub(super) namespace: Option<&'a str>,
}

/// An unknown finding for each part of the input that was not judged, and a not-checked item for
/// each that can hide no failure.
pub(super) fn judge(inputs: &CheckInputs<'_>) -> (Vec<Finding>, Vec<NotChecked>) {
    let mut findings = Vec::new();
    for left_out in [inputs.of_cluster, inputs.of_apply, inputs.of_delete] {
        findings.extend(unread(left_out));
    }
    findings.extend(rendering::findings(inputs));
    // Any of those says why there are no workloads, and says it better.
    if findings.is_empty() {
        findings.extend(workloads::finding(inputs));
    }
    let (defined_twice, replaced) = duplicates::judge(inputs);
    findings.extend(defined_twice);
    let mut seen = HashSet::new();
    findings.retain(|finding| seen.insert(finding.fingerprint.clone()));

    let is_named = |origin: &FileLocation| {
        findings.iter().flat_map(|it| &it.evidence).any(|it| it.origin.as_ref() == Some(origin))
    };
    let patches = inputs.of_cluster.patches.iter().filter(|patch| !is_named(&patch.origin)).map(ToString::to_string);
    let kustomizations =
        [inputs.of_cluster, inputs.of_apply, inputs.of_delete].into_iter().flat_map(|it| &it.kustomizations);
    let components = kustomizations.filter(|it| it.is_component()).map(|it| it.origin.file.to_string());
    let not_checked = [
        NotChecked::listing(NotCheckedCode::Kustomizations, "Kustomize components and their patches", components),
        NotChecked::listing(
            NotCheckedCode::PartialObjects,
            "workloads with no containers or no image, taken for patches",
            patches,
        ),
        NotChecked::listing(
            NotCheckedCode::Redefined,
            "definitions that a later one replaces, and that differ in nothing that is simulated",
            replaced,
        ),
    ];
    (findings, not_checked.into_iter().flatten().collect())
}

/// Why an input gave no objects, if it held something unread or unrendered that might have.
pub(super) fn cause_of_nothing(left_out: &LeftOutInput) -> Option<String> {
    let finding = unread(left_out).chain(rendering::of_files(left_out, &[])).next()?;
    Some(format!("{}: {}; {}", finding.origin()?, finding.message, finding.fix.as_ref()?.summary))
}

fn unread(left_out: &LeftOutInput) -> impl Iterator<Item = Finding> {
    left_out.unread.iter().map(|it| on_file(Code::InputUnread, &it.origin, it.cause.message()).fixed_by(it.cause.fix()))
}

fn on_file(code: Code, origin: &FileLocation, message: String) -> Finding {
    let file = ObjectKey::built_in("File", "", &origin.file);
    let fact = if code == Code::InputUnread { format!("file:{}", origin.file) } else { format!("rendering:{file}") };
    let evidence = vec![Evidence { object: file.clone(), pointer: String::new(), origin: Some(origin.clone()) }];
    Finding { evidence, ..Finding::unknown(code, Stage::Input, &file, fact, message) }
}

fn is_workload(object: &Object) -> bool {
    WorkloadKind::of(&object.key).is_some() || !custom_workload::templates(object).is_empty()
}
