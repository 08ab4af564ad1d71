//! The built-in kinds that hold a pod template, and the controller that makes pods of each.

use super::object::ObjectKey;
use super::pod;
use crate::json::Value;

/// A built-in kind that holds a pod template.
pub(crate) struct WorkloadKind {
    pub(crate) name: &'static str,
    /// A JSON pointer to the pod template.
    pub(crate) template: &'static str,
    /// The service account in kube-system that creates its pods.
    pub(in crate::model) controller: Option<&'static str>,
}
pub(in crate::model) const POD: WorkloadKind = WorkloadKind { name: "Pod", template: "", controller: None };

pub(in crate::model) const KINDS: [WorkloadKind; 9] = [
    WorkloadKind { name: "CronJob", template: "/spec/jobTemplate/spec/template", controller: Some("job-controller") },
    WorkloadKind { name: "DaemonSet", template: "/spec/template", controller: Some("daemon-set-controller") },
    WorkloadKind { name: "Deployment", template: "/spec/template", controller: Some("replicaset-controller") },
    WorkloadKind { name: "DeploymentConfig", template: "/spec/template", controller: Some("replication-controller") },
    WorkloadKind { name: "Job", template: "/spec/template", controller: Some("job-controller") },
    WorkloadKind { name: "ReplicaSet", template: "/spec/template", controller: Some("replicaset-controller") },
    WorkloadKind {
        name: "ReplicationController",
        template: "/spec/template",
        controller: Some("replication-controller"),
    },
    WorkloadKind { name: "StatefulSet", template: "/spec/template", controller: Some("statefulset-controller") },
    POD,
];

/// The kinds that keep a number of replicas.
pub(crate) const SCALED: [&str; 5] =
    ["Deployment", "DeploymentConfig", "ReplicaSet", "ReplicationController", "StatefulSet"];

impl WorkloadKind {
    pub(crate) fn of(key: &ObjectKey) -> Option<&'static Self> {
        KINDS.iter().find(|kind| key.is(kind.name))
    }

    /// False for a patch, which names a workload but is no whole one.
    pub(crate) fn is_whole(&self, object: &Value) -> bool {
        let template = object.pointer(self.template).unwrap_or(&Value::Null);
        // OpenShift's image triggers fill in the image later, so a stored object may lack one too.
        let stored = object["metadata"]["uid"].is_string() || !object["spec"]["triggers"].items().is_empty();
        !template["spec"]["containers"].items().is_empty()
            && (stored || pod::containers(template).all(|container| !container.image().is_empty()))
    }
}
