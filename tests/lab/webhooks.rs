//! A webhook that fails closed with no backend: which pods it stops, in what words, and before or after Pod Security.

use serde_json::{Value, json};

use crate::admission;
use crate::cluster::{Lab, versions};
use crate::manifests::{name, namespace, object, workload};
use crate::tool::Input;

#[test]
#[ignore = "needs root and the lab"]
fn webhooks_without_a_backend() {
    for version in versions("1.21.2 1.34.3") {
        // The lab has no kube-proxy, so the server must look up endpoints itself.
        let lab = Lab::up(&version, 0, &["--enable-aggregator-routing"]);
        let spec = json!({"spec": {"selector": {"app": "backend"}, "ports": [{"name": "a", "port": 443}, {"name": "b", "port": 8443}]}});
        let service = object("v1", "Service", "default", "hook", spec);
        let mut backend = workload("Deployment", "default", "backend", template(false, None));
        backend["spec"]["replicas"] = 0.into();
        let (mut objects, mut hooks, mut workloads) = (vec![service.clone(), backend], Vec::new(), Vec::new());
        for (index, (field, value)) in variants().into_iter().enumerate() {
            for kind in ["Mutating", "Validating"] {
                let place = format!("{}-{index}", kind.to_lowercase());
                objects
                    .push(namespace(&place, json!({"guard": place, "pod-security.kubernetes.io/enforce": "baseline"})));
                hooks.push(configuration(kind, &place, field, value.clone()));
                for template in [template(false, None), template(true, None), template(false, Some("web"))] {
                    workloads.push(workload("Deployment", &place, &format!("w{}", workloads.len()), template));
                }
            }
        }
        lab.create(&objects);
        // This waits for the service accounts, whose creation a webhook on every resource would stop.
        admission::exactly(&lab, &workloads, &Input::new(&version, &[&objects[..], &workloads].concat()).refusals(&[]));
        lab.create(&hooks);
        let input = Input::new(&version, &[&objects[..], &hooks, &workloads].concat());
        let answers = admission::exactly(&lab, &workloads, &input.refusals(&[]));
        admission::assert_mixed(&version, &answers);
        admission::assert_said(&answers, &["no endpoints available"]);

        lab.kubectl(&["delete", "service", name(&service)], "");
        input.write_list("service.json", &[service]);
        let answers = admission::exactly(&lab, &workloads, &input.refusals(&["--delete", "service.json"]));
        admission::assert_said(&answers, &["not found"]);
    }
}

fn template(violates_baseline: bool, tier: Option<&str>) -> Value {
    let labels = tier.map_or(json!({}), |tier| json!({"tier": tier}));
    let containers = json!([{"name": "main", "image": "registry.example/app:1"}]);
    json!({"metadata": {"labels": labels}, "spec": {"hostPID": violates_baseline, "containers": containers}})
}

/// Each is a JSON pointer into a webhook, with a value to put there.
fn variants() -> Vec<(&'static str, Value)> {
    let on_tier = |operator: &str, values: Value| json!({"matchExpressions": [{"key": "tier", "operator": operator, "values": values}]});
    let on_name = |operator: &str| json!([{"key": "kubernetes.io/metadata.name", "operator": operator}]);
    vec![
        ("/failurePolicy", json!("Fail")),
        ("/failurePolicy", json!("Ignore")),
        ("/timeoutSeconds", json!(3)),
        ("/clientConfig/service/path", json!("/check/pods")),
        ("/clientConfig/service/port", json!(8443)),
        ("/rules/0/resources", json!(["pods/*"])),
        ("/rules/0/resources", json!(["*"])),
        ("/rules/0/resources", json!(["*/*"])),
        ("/rules/0/resources", json!(["pods/exec", "services"])),
        ("/rules/0/operations", json!(["UPDATE", "DELETE"])),
        ("/rules/0/operations", json!(["*"])),
        ("/rules/0/apiGroups", json!(["apps"])),
        ("/rules/0/apiVersions", json!(["v2"])),
        ("/rules/0/scope", json!("Namespaced")),
        ("/rules/0/scope", json!("Cluster")),
        ("/objectSelector", json!({"matchLabels": {"tier": "web"}})),
        ("/objectSelector", on_tier("NotIn", json!(["web"]))),
        ("/objectSelector", on_tier("In", json!(["web", "batch"]))),
        ("/objectSelector", on_tier("DoesNotExist", json!([]))),
        ("/namespaceSelector/matchExpressions", on_name("Exists")),
        ("/namespaceSelector/matchExpressions", on_name("DoesNotExist")),
    ]
}

fn configuration(kind: &str, place: &str, pointer: &str, value: Value) -> Value {
    let mut webhook = json!({
        "name": format!("{place}.hooks.example"), "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "failurePolicy": null, "timeoutSeconds": null, "objectSelector": null,
        "clientConfig": {"service": {"namespace": "default", "name": "hook", "path": null, "port": null}},
        "namespaceSelector": {"matchLabels": {"guard": place}, "matchExpressions": null},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "scope": null}],
    });
    *webhook.pointer_mut(pointer).unwrap() = value;
    let kind = format!("{kind}WebhookConfiguration");
    object("admissionregistration.k8s.io/v1", &kind, "", place, json!({"webhooks": [webhook]}))
}
