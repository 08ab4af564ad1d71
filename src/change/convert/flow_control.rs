//! PriorityLevelConfigurations, whose shares were renamed in v1beta3 and may be zero in v1.

use super::{ConvertedManifest, VersionHop, keep_default, shift, take_annotation};

const MEANS_ZERO: &str = "flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares";
const DEFAULT_SHARES: u8 = 30;

pub(super) fn convert(it: &mut ConvertedManifest, step: &VersionHop<'_>) {
    if step.leaves("v1beta2") {
        let [old, new] = ["assuredConcurrencyShares", "nominalConcurrencyShares"].map(|it| ["spec", "limited", it]);
        shift(&mut it.object, &old, &new);
    }
    if !step.leaves("v1beta3") {
        return;
    }
    let means_zero = take_annotation(&mut it.object, MEANS_ZERO).is_some() && step.from.ends_with("v1beta3");
    let Some(limited) = it.object.pointer_mut("/spec/limited").filter(|it| it.is_object()) else { return };
    if means_zero {
        keep_default(limited, &["nominalConcurrencyShares"], 0);
    } else if limited["nominalConcurrencyShares"] == 0 {
        limited["nominalConcurrencyShares"] = DEFAULT_SHARES.into();
        it.note(format!("0 shares meant the default of {DEFAULT_SHARES}, and in v1 would mean none"));
    }
}
