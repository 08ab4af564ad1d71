//! Models what a pod takes of a node: resources and host ports.
//!
//! Follows `staging/src/k8s.io/component-helpers/resource/helpers.go` and
//! `pkg/scheduler/framework/plugins/nodeports/node_ports.go`.

use std::collections::BTreeMap;

use crate::json::Value;
use crate::model::k8s::pod::{self, Container};
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;
use crate::quantity;

/// The amount that is asked of each resource, by its name.
type ResourceRequests<'a> = BTreeMap<&'a str, i64>;

/// The most that the pod needs at any one time. Resources that it does not ask for are left out.
pub(crate) fn of(pod: &Value) -> ResourceRequests<'_> {
    let mut peak = pod::peak_resources(pod, asked, i64::saturating_add);
    let whole_pod = &pod["spec"]["resources"];
    for (name, limit) in amounts(&whole_pod["limits"]) {
        peak.entry(name).or_insert(limit);
    }
    peak.extend(amounts(&whole_pod["requests"]));
    for (name, overhead) in amounts(&pod["spec"]["overhead"]) {
        let total = peak.entry(name).or_default();
        *total = total.saturating_add(overhead);
    }
    peak.insert("pods", 1);
    peak.retain(|_, amount| *amount > 0);
    peak
}

/// A limit stands in for a missing request.
fn asked(resources: &Value) -> ResourceRequests<'_> {
    amounts(&resources["limits"]).chain(amounts(&resources["requests"])).collect()
}

fn amounts(list: &Value) -> impl Iterator<Item = (&str, i64)> {
    list.entries().filter_map(|(name, amount)| Some((name, quantity::of_resource(name, amount)?)))
}

/// A port that a pod takes on its node.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct HostPort {
    number: i64,
    protocol: String,
    /// The node's address that it is bound to. `None` for every address.
    address: Option<String>,
}

impl HostPort {
    pub(super) fn all(pod: &Value, version: Version) -> Vec<Self> {
        let counts = |it: &Container<'_>| {
            it.list == "containers" || (it.lasts() && version.has(Behaviour::SidecarsTakeHostPorts))
        };
        let ports = pod::containers(pod).filter(counts).flat_map(|container| container.json["ports"].items());
        let host_port = |port: &Value| {
            let implied = port["containerPort"].as_i64().filter(|_| pod["spec"]["hostNetwork"].is_true());
            let given = |field: &str| port[field].as_str().filter(|text| !text.is_empty());
            Some(Self {
                number: port["hostPort"].as_i64().filter(|number| *number > 0).or(implied)?,
                protocol: given("protocol").unwrap_or("TCP").into(),
                address: given("hostIP").filter(|address| *address != "0.0.0.0").map(String::from),
            })
        };
        ports.filter_map(host_port).collect()
    }

    pub(super) fn clashes_with(&self, other: &Self) -> bool {
        (self.number, &self.protocol) == (other.number, &other.protocol)
            && (self.address.is_none() || other.address.is_none() || self.address == other.address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::json;

    #[test]
    fn a_pod_asks_for_its_peak() {
        let cpu = |amount: &str| json!({"resources": {"requests": {"cpu": amount}}});
        let sidecar = |amount: &str| json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": amount}}});
        for (spec, expected) in [
            (json!({"containers": [cpu("1"), cpu("2")]}), 3000),
            (json!({"containers": [{"resources": {"limits": {"cpu": "4"}}}]}), 4000),
            (json!({"containers": [{"resources": {"limits": {"cpu": "4"}, "requests": {"cpu": "1"}}}]}), 1000),
            (json!({"initContainers": [cpu("5"), cpu("4")], "containers": [cpu("1")]}), 5000),
            (json!({"initContainers": [sidecar("2"), cpu("4")], "containers": [cpu("1")]}), 6000),
            (json!({"initContainers": [cpu("4"), sidecar("2")], "containers": [cpu("1")]}), 4000),
            (json!({"initContainers": [sidecar("2")], "containers": [cpu("1")], "overhead": {"cpu": "100m"}}), 3100),
            (json!({"containers": [cpu("1")], "resources": {"requests": {"cpu": "3"}}}), 3000),
            (json!({"containers": [cpu("1")], "resources": {"limits": {"cpu": "3"}}}), 1000),
            (json!({"containers": [{}], "resources": {"limits": {"cpu": "3"}}}), 3000),
        ] {
            assert_eq!(of(&json!({"spec": spec})), [("cpu", expected), ("pods", 1)].into(), "{spec}");
        }
    }
}
