//! RuntimeClasses, which had a `spec` only as an alpha.

use super::{ConvertedManifest, VersionHop, shift};

pub(super) fn convert(it: &mut ConvertedManifest, step: &VersionHop<'_>) {
    if step.leaves("v1alpha1") {
        for (old, new) in [("runtimeHandler", "handler"), ("overhead", "overhead"), ("scheduling", "scheduling")] {
            shift(&mut it.object, &["spec", old], &[new]);
        }
        it.object.remove(&["spec"]);
    }
}
