//! Tags that name other content than the pods run today, which new nodes would pull.

use std::collections::BTreeSet;

use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Code, Evidence, Finding, Outcome, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::images::pulls;

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let mut moved = BTreeSet::new();
    let mut evidence = Vec::new();
    for (workload, fate) in context.fates_after.iter() {
        let own: Vec<&str> = pulls(fate).map(String::as_str).filter(|it| context.after.images.has_moved(it)).collect();
        if !own.is_empty() {
            evidence.push(Evidence { object: workload.owner.clone(), pointer: String::new(), origin: None });
            moved.extend(own);
        }
    }
    if moved.is_empty() {
        return;
    }
    let tags = Vec::from_iter(moved).join(", ");
    let message =
        format!("new nodes would pull other content than pods run today, since these tags have moved: {tags}");
    let finding = Finding::new(Code::ImageTagsMoved, Outcome::AtRisk, Stage::Kubelet, ObjectKey::cluster(), message)
        .fixed_by("pin those images by digest, or roll them out before the upgrade");
    out.findings.push(Finding { evidence, ..finding });
}
