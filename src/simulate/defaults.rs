//! The defaults that the API server gives a pod as it decodes it, where admission can see them.

use serde_json::Value;

use crate::model::json::Fields;
use crate::model::pod;

pub(super) fn apply(pod: &mut Value) {
    let spec = &pod["spec"];
    let account = [spec["serviceAccountName"].text(), spec["serviceAccount"].text(), "default"];
    let account = account.into_iter().find(|name| !name.is_empty()).unwrap_or_default().to_owned();
    *pod.slot(&["spec", "serviceAccountName"]) = account.into();

    if pod["spec"]["hostNetwork"].is_true() {
        let ports =
            pod::containers_mut(pod).filter_map(|container| container.get_mut("ports")).flat_map(Fields::items_mut);
        for port in ports.filter(|port| port["hostPort"].as_i64().unwrap_or(0) == 0) {
            *port.slot(&["hostPort"]) = port["containerPort"].clone();
        }
    }
}
