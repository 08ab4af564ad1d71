//! The files that configure a cluster's own components. They have no names, and the API does not store them.

use crate::json::{Value, json};
use crate::model::k8s::flags::ComponentFlags;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::objects::Objects;
use crate::model::k8s::pod;

/// The ConfigMap that `kubeadm upgrade` copies over each kubelet's own file.
pub(crate) const SHARED_KUBELET_CONFIG: &str = "kubelet-config";

/// Which component a configuration file is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ComponentConfigKind {
    Kubelet,
    Kubeadm,
    Scheduler,
}

const KINDS: [(ComponentConfigKind, &str, &str, &str); 3] = [
    (ComponentConfigKind::Kubelet, "kubelet.config.k8s.io", "KubeletConfiguration", "kubelet"),
    (ComponentConfigKind::Kubeadm, "kubeadm.k8s.io", "ClusterConfiguration", "kubeadm"),
    (ComponentConfigKind::Scheduler, "kubescheduler.config.k8s.io", "KubeSchedulerConfiguration", "kube-scheduler"),
];

/// Where kubeadm's configuration has each program's extra flags.
const EXTRA_FLAGS: [(&str, &[&str]); 4] = [
    ("kube-apiserver", &["apiServer", "extraArgs"]),
    ("kube-controller-manager", &["controllerManager", "extraArgs"]),
    ("kube-scheduler", &["scheduler", "extraArgs"]),
    ("etcd", &["etcd", "local", "extraArgs"]),
];

impl ComponentConfigKind {
    pub(crate) fn of(key: &ObjectKey) -> Option<Self> {
        KINDS.iter().find(|(_, group, kind, _)| (*group, *kind) == (&*key.group, &*key.kind)).map(|row| row.0)
    }

    /// The configuration in force. kubeadm leaves old releases' ConfigMaps behind, so the newest minor's counts.
    pub(crate) fn find(self, objects: &Objects) -> Option<&Object> {
        let (_, group, kind, _) = KINDS.iter().find(|row| row.0 == self)?;
        let minor = |object: &&Object| object.key.name.rsplit('.').next()?.parse::<u16>().ok();
        objects.of_group(group, kind).map(|object| &**object).max_by_key(|object| minor(object).unwrap_or(u16::MAX))
    }

    /// Names a configuration after its program, if it has no name.
    pub(crate) fn name(self, value: &mut Value) {
        if let Some(row) = KINDS.iter().find(|row| row.0 == self && value["metadata"]["name"].text().is_empty()) {
            *value.slot(&["metadata"]) = json!({"name": row.3});
        }
    }
}

/// kubeadm's configuration as its ConfigMap holds it, less all that we do not read.
pub(crate) fn pruned_kubeadm(whole: &Value) -> Value {
    let mut kept =
        json!({"apiVersion": whole["apiVersion"], "kind": whole["kind"], "featureGates": whole["featureGates"]});
    ComponentConfigKind::Kubeadm.name(&mut kept);
    *kept.slot(&["etcd", "local", "imageTag"]) = whole["etcd"]["local"]["imageTag"].clone();
    for (program, path) in EXTRA_FLAGS {
        let flags = extra_flags(whole, program).redacted();
        *kept.slot(path) = flags.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    }
    kept
}

/// A program's `extraArgs` in kubeadm's configuration: a mapping before v1beta4, and a list since.
pub(crate) fn extra_flags(kubeadm: &Value, program: &str) -> ComponentFlags {
    let path = EXTRA_FLAGS.iter().find(|(name, _)| *name == program).map_or(&[][..], |(_, path)| path);
    let given = path.iter().fold(kubeadm, |parent, field| &parent[field]);
    let listed = given.items().iter().map(|flag| (flag["name"].text(), &flag["value"]));
    let word = |(name, value): (&str, &Value)| {
        format!("--{name}={}", value.as_str().map_or_else(|| value.to_string(), String::from))
    };
    let words: Vec<String> = given.entries().chain(listed).map(word).collect();
    ComponentFlags::parse(words.iter().map(String::as_str))
}

/// Whether a Pod is the manifest, or the mirror, of one of the control plane's own static pods.
pub(crate) fn is_control_plane_pod(key: &ObjectKey, pod: &Value) -> bool {
    let is_static = super::live_pod::is_static(pod)
        || (&*key.namespace == "kube-system" && pod["spec"]["hostNetwork"].is_true())
        || pod["metadata"]["labels"]["tier"] == "control-plane";
    key.is("Pod") && is_static && pod::containers(pod).any(|container| pod::component(container.json).is_some())
}
