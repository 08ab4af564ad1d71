//! Node facts, Nodes and static pods, to build scenarios about machines from.

use serde_json::{Value, json};

use crate::manifests::*;

pub(crate) fn facts(name: &str, fields: Value) -> Value {
    json!({"apiVersion": "kube-rehearse/v1", "kind": "NodeFacts", "metadata": {"name": name}}).with(fields)
}

pub(crate) fn node(name: &str, info: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": {"nodeInfo": info}})
}

pub(crate) fn kubelet_with(path: &str, flags: &[&str]) -> Value {
    json!({"kubelet": {"flags": [{"path": path, "flags": flags}]}})
}

pub(crate) fn kubelet_config(fields: Value) -> Value {
    json!({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}).with(fields)
}

pub(crate) fn configured(fields: Value) -> Value {
    json!({"kubelet": {"configPath": "/var/lib/kubelet/config.yaml", "config": kubelet_config(fields)}})
}

pub(crate) fn manifest(program: &str, tag: &str, flags: &[&str]) -> Value {
    let container = json!({"name": program, "image": format!("registry.example/{program}:{tag}"), "command": ([&[program], flags].concat())});
    object("v1", "Pod", program)
        .with(in_namespace("kube-system"))
        .with(json!({"spec": {"hostNetwork": true, "containers": [container]}}))
}

pub(crate) fn mirror(node: &str, program: &str, tag: &str, flags: &[&str]) -> Value {
    let metadata = json!({"name": format!("{program}-{node}"), "annotations": {"kubernetes.io/config.mirror": "1"}});
    manifest(program, tag, flags)
        .with(json!({"metadata": metadata, "spec": {"nodeName": node}, "status": {"phase": "Running"}}))
}

pub(crate) fn kubeadm_config(version: &str, body: &str) -> Value {
    let text = format!("apiVersion: kubeadm.k8s.io/{version}\nkind: ClusterConfiguration\n{body}\n");
    object("v1", "ConfigMap", "kubeadm-config")
        .with(in_namespace("kube-system"))
        .with(json!({"data": {"ClusterConfiguration": text}}))
}
