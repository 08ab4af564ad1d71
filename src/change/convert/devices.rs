//! Dynamic resource allocation, whose requests and devices changed shape after v1beta1.

use super::{ConvertedManifest, VersionHop, each, shift};
use crate::json::Value;

pub(super) fn convert(it: &mut ConvertedManifest, step: &VersionHop<'_>) -> Result<(), String> {
    let spec = if step.kind == "ResourceClaimTemplate" { "/spec/spec" } else { "/spec" };
    if step.leaves("v1alpha3") {
        let is_set = |field: &&str| it.object.pointer(&format!("{spec}/{field}")).is_some_and(|it| !it.is_null());
        if let Some(field) = ["controller", "suitableNodes"].into_iter().find(is_set) {
            return Err(format!(
                "{field} was removed along with allocation by a driver's controller; ask the driver's maintainers what replaces it"
            ));
        }
        let capacities = each(&mut it.object, "/spec/devices").filter_map(|it| it.pointer_mut("/basic/capacity"));
        for (_, amount) in capacities.flat_map(Value::entries_mut).filter(|(_, it)| !it.is_object()) {
            *amount = Value::from_iter([("value", amount.take())]);
        }
    }
    if !step.leaves("v1beta1") {
        return Ok(());
    }
    let requests = each(&mut it.object, &format!("{spec}/devices/requests"));
    for request in requests.filter(|it| it["firstAvailable"].items().is_empty()) {
        for field in keys(request).iter().filter(|it| !["name", "firstAvailable"].contains(&it.as_str())) {
            shift(request, &[field], &["exactly", field]);
        }
    }
    for device in each(&mut it.object, "/spec/devices") {
        for field in keys(&device["basic"]) {
            shift(device, &["basic", &field], &[&field]);
        }
        device.remove(&["basic"]);
    }
    Ok(())
}

fn keys(object: &Value) -> Vec<String> {
    object.entries().map(|(key, _)| key.into()).collect()
}
