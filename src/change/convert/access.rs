//! Role bindings, access reviews and requests for certificates.

use super::{ConvertedManifest, VersionHop, each, keep_default, shift};
use crate::json::json;

pub(super) fn binding(it: &mut ConvertedManifest, step: &VersionHop<'_>) {
    if !step.leaves("v1alpha1") {
        return;
    }
    let mut has_wildcard = false;
    for subject in each(&mut it.object, "/subjects") {
        // Its successor, `apiGroup`, follows from the kind.
        subject.remove(&["apiVersion"]);
        if subject["kind"] == "User" && subject["name"] == "*" {
            *subject = json!({"kind": "Group", "name": "system:authenticated"});
            has_wildcard = true;
        }
    }
    if has_wildcard {
        it.note("the user * meant everyone who is logged in, so it is now the group system:authenticated");
    }
}

pub(super) fn review(it: &mut ConvertedManifest) {
    shift(&mut it.object, &["spec", "group"], &["spec", "groups"]);
}

pub(super) fn signing_request(it: &mut ConvertedManifest) -> Result<(), String> {
    if ["", "kubernetes.io/legacy-unknown"].contains(&it.object["spec"]["signerName"].text()) {
        return Err(
            "v1 needs to know who is to sign it; set spec.signerName, as to kubernetes.io/kube-apiserver-client \
            for a client's certificate"
                .into(),
        );
    }
    keep_default(&mut it.object, &["spec", "usages"], json!(["digital signature", "key encipherment"]));
    // v1 refuses a usage that is listed twice.
    if let Some(usages) = it.object.slot(&["spec", "usages"]).as_array_mut() {
        let mut seen = std::collections::HashSet::new();
        usages.retain(|usage| seen.insert(usage.to_string()));
    }
    Ok(())
}
