//! Builds the small objects that the tests are made of.

use serde_json::{Value, json};

/// Each kind of workload, with its API version and the service account that creates its pods.
pub(crate) const CONTROLLERS: [(&str, &str, &str); 5] = [
    ("Deployment", "apps/v1", "replicaset-controller"),
    ("DaemonSet", "apps/v1", "daemon-set-controller"),
    ("StatefulSet", "apps/v1", "statefulset-controller"),
    ("ReplicationController", "v1", "replication-controller"),
    ("Job", "batch/v1", "job-controller"),
];

pub(crate) fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn push(list: &mut Value, item: Value) {
    *list = items(list).iter().cloned().chain([item]).collect();
}

/// `fields` go beside the metadata. The namespace is empty for an object outside any.
pub(crate) fn object(api: &str, kind: &str, namespace: &str, name: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = api.into();
    fields["kind"] = kind.into();
    fields["metadata"]["name"] = name.into();
    if !namespace.is_empty() {
        fields["metadata"]["namespace"] = namespace.into();
    }
    fields
}

pub(crate) fn namespace(name: &str, labels: Value) -> Value {
    object("v1", "Namespace", "", name, json!({"metadata": {"labels": labels}}))
}

pub(crate) fn runtime_class(name: &str, minor: u16) -> Value {
    let api = if minor < 20 { "node.k8s.io/v1beta1" } else { "node.k8s.io/v1" };
    object(api, "RuntimeClass", "", name, json!({"handler": "runc"}))
}

pub(crate) fn workload(kind: &str, namespace: &str, name: &str, mut template: Value) -> Value {
    let (_, api, _) = CONTROLLERS.iter().find(|row| row.0 == kind).unwrap();
    template["metadata"]["labels"]["app"] = name.into();
    if kind == "Job" {
        template["spec"]["restartPolicy"] = "Never".into();
    }
    let mut spec = json!({"template": template});
    if *api == "apps/v1" {
        spec["selector"] = json!({"matchLabels": {"app": name}});
    }
    object(api, kind, namespace, name, json!({"spec": spec}))
}

/// The pod that a workload's controller would ask for.
pub(crate) fn pod_of(workload: &Value) -> Value {
    let namespace = workload["metadata"]["namespace"].as_str().unwrap();
    object("v1", "Pod", namespace, name(workload), workload["spec"]["template"].clone())
}
