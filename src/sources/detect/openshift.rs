//! OpenShift's own account of its release.

use crate::model::k8s::objects::Objects;
use crate::model::release::version::Version;

/// The release in the ClusterVersion. In mid-upgrade, that is the last one that completed.
pub(super) fn release(objects: &Objects) -> Option<Version> {
    let status = objects.of_group("config.openshift.io", "ClusterVersion").next()?.value()["status"].take();
    let completed = status["history"].items().iter().find(|entry| entry["state"] == "Completed");
    completed.unwrap_or(&status["desired"])["version"].text().parse().ok().filter(|it: &Version| it.is_openshift())
}
