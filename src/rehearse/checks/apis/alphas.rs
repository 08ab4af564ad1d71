//! Objects that are stored in an alpha version which the next release cannot read.

use crate::model::release::apis::group_of;
use crate::model::release::kubernetes::RELEASES;
use crate::model::result::finding::{Code, Finding, Outcome, Role, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { applied: world, apis: api_changes, .. } = *context;
    for row in &RELEASES.delete_first {
        let Some(step) = api_changes.step_to(row.before) else { continue };
        let going = api_changes.all().filter(|api| api.version == row.version && api.removed == Some(row.before));
        let objects = going.flat_map(|api| world.objects.of_group(group_of(&api.version), &api.kind));
        for object in objects.filter(|it| it.from_server && it.value()["apiVersion"] == *row.version) {
            let message = format!(
                "it is stored as {}, which Kubernetes 1.{} can neither read nor delete",
                row.version, row.before
            );
            let finding = Finding::new(Code::AlphaObjectLeft, Outcome::Breaks, Stage::Api, object.key.clone(), message);
            let finding = Finding { step: Some(step), ..finding }.because(Role::After, format!("see {}", row.source));
            out.findings.push(
                finding
                    .so("it is lost, and lists of its kind may fail")
                    .fixed_by("save it and delete it before that step"),
            );
        }
    }
    out.findings.sort_by(|a, b| a.object.cmp(&b.object));
}
