//! What the audit logs leave unsaid.

use crate::model::cluster::api_calls::ApiCalls;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Code, Finding, Stage};
use crate::model::result::report::{NotChecked, NotCheckedCode};
use crate::text::plural::listed;

const MOST_NAMED_FILES: usize = 3;

pub(super) fn not_checked(calls: &ApiCalls) -> Vec<NotChecked> {
    let (named, count) = &calls.unread;
    let listing =
        |message: &str, items: &[String]| NotChecked::listing(NotCheckedCode::Callers, message, items.iter().cloned());
    let not_checked = [
        (!calls.has_reads).then(|| {
            NotChecked::plain(
                NotCheckedCode::Callers,
                "callers that only read: the audit log has no get, list or watch",
            )
        }),
        listing("audit logs that were read in part or not at all", &calls.lost),
        listing(&format!("lines or messages of the audit log that are no events ({count})"), named),
        listing("audit logs that are empty", &calls.empty),
    ];
    not_checked.into_iter().flatten().collect()
}

/// For a change that takes an API away: its callers may all be in what was not read.
pub(super) fn unknown(calls: &ApiCalls) -> Option<Finding> {
    let files = listed(calls.lost.iter(), MOST_NAMED_FILES);
    let message = (!files.is_empty()).then(|| format!("callers of the APIs that go may be hidden in {files}"))?;
    let finding =
        Finding::unknown(Code::AuditLogUnread, Stage::Api, &ObjectKey::cluster(), "audit-log".into(), message);
    Some(finding.fixed_by("export the log again, whole and as JSON lines; or leave out a file that is no audit log"))
}
