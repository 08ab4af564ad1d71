//! A snapshot that is too old to speak for its cluster.

use jiff::{SignedDuration, Timestamp};

use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Code, Finding, Outcome, Stage};
use crate::model::result::report::ReportSource;
use crate::text::plural::time_span;

const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

pub(crate) fn finding(source: &ReportSource, now: Timestamp) -> Option<Finding> {
    let age = now.duration_since(source.snapshot_taken?);
    if age <= WEEK {
        return None;
    }
    let message = format!("the snapshot is {} old, and what has changed since is not judged", time_span(age));
    let finding = Finding::new(Code::SnapshotOld, Outcome::AtRisk, Stage::ControlPlane, ObjectKey::cluster(), message);
    Some(finding.fixed_by("take a new one with `kube-rehearse snapshot`"))
}
