//! Sums of resources by name, as ResourceQuotas and LimitRanges count them.

use std::collections::BTreeMap;

use super::pod;
use crate::json::Value;
use crate::quantity::Quantity;

/// Amounts by resource name, as in a container's `requests` or a ResourceQuota's `hard`.
pub(crate) type ResourceAmounts = BTreeMap<String, Quantity>;

/// Adds `more` to `total` so many times. `times` is below zero to take away.
pub(crate) fn add(total: &mut ResourceAmounts, more: &ResourceAmounts, times: i64) {
    for (name, amount) in more {
        let sum = total.entry(name.clone()).or_default();
        *sum = sum.plus(*amount, times);
    }
}

/// The most that a pod's containers ask for at one time. `side` is `requests` or `limits`.
pub(crate) fn of_pod(pod: &Value, side: &str) -> ResourceAmounts {
    let mut peak = pod::peak_resources(pod, |resources| Quantity::all(&resources[side]), |sum, more| sum.plus(more, 1));
    peak.extend(Quantity::all(&pod["spec"]["resources"][side]));
    peak
}
