//! The Job that `kubeadm upgrade` creates in its preflight, where kube-system enforces `restricted`.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cluster::{Lab, eventually, succeeded};
use crate::manifests::{items, namespace, object};
use crate::tool::Input;

#[test]
#[ignore = "needs root and the lab"]
fn refused_health_check_is_fatal_from_1_30() {
    let lab = Lab::up("1.29.4", 1, &[]);
    let root = pose_as_kubeadm_cluster(&lab);
    lab.kubectl(&["label", "namespace", "kube-system", "pod-security.kubernetes.io/enforce=restricted"], "");
    let objects = [namespace("kube-system", json!({"pod-security.kubernetes.io/enforce": "restricted"}))];

    for (from, to, is_fatal) in [("1.28", "1.29.4", false), ("1.29.4", "1.30.3", true)] {
        let findings = Input::new(from, &objects).findings(&["--distro", "kubeadm", "--to", to]);
        let finding = findings.iter().find(|it| it["object"]["name"] == "upgrade-health-check").unwrap();
        assert_eq!(finding["outcome"] == "breaks", is_fatal, "{finding}");

        lab.kubectl(&["delete", "events", "--all", "-n", "kube-system"], "");
        let no_dns = "--ignore-preflight-errors=CoreDNSUnsupportedPlugins,CoreDNSMigration";
        let plan = lab.kubeadm(to, &["upgrade", "plan", to, no_dns, "--rootfs", root.path().to_str().unwrap()]);
        let said = String::from_utf8([plan.stdout, plan.stderr].concat()).unwrap();
        assert!(said.contains("Running cluster health checks"), "{said}");
        assert_eq!(said.contains("[ERROR CreateJob]"), is_fatal, "{said}");
        eventually(|| {
            let events = lab.get("/api/v1/namespaces/kube-system/events?fieldSelector=reason=FailedCreate");
            let is_predicted =
                |it: &Value| it["message"].as_str().unwrap().ends_with(finding["message"].as_str().unwrap());
            items(&events["items"])
                .iter()
                .any(is_predicted)
                .then_some(())
                .ok_or(format!("{finding} is not in {events}"))
        });
    }
}

/// Leaves what kubeadm reads before its health checks: objects in the cluster, and files under the returned root.
fn pose_as_kubeadm_cluster(lab: &Lab) -> TempDir {
    let config_map = |name, key: &str, text: Value| {
        object("v1", "ConfigMap", "kube-system", name, json!({"data": {key: text.to_string()}}))
    };
    let cluster = json!({"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": "ClusterConfiguration", "kubernetesVersion": lab.version()});
    let kubelet = json!({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"});
    let server = json!({
        "metadata": {
            "labels": {"component": "kube-apiserver", "tier": "control-plane"},
            "annotations": {"kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint": "10.99.0.1:6443"},
        },
        "spec": {"nodeName": "node1", "containers": [{"name": "main", "image": "registry.k8s.io/pause:lab"}]},
    });
    eventually(|| {
        lab.get("/api/v1/namespaces/kube-system/serviceaccounts/default")
            .get("status")
            .map_or(Ok(()), |it| Err(it.clone()))
    });
    lab.create(&[
        config_map("kubeadm-config", "ClusterConfiguration", cluster),
        config_map("kubelet-config", "kubelet", kubelet),
        object("v1", "Pod", "kube-system", "kube-apiserver-node1", server),
    ]);
    lab.kubectl(
        &["annotate", "node", "node1", "kubeadm.alpha.kubernetes.io/cri-socket=unix:///run/containerd/containerd.sock"],
        "",
    );
    lab.kubectl(&["label", "node", "node1", "node-role.kubernetes.io/control-plane="], "");

    let root = TempDir::new().unwrap();
    let folder = root.path().join("etc/kubernetes");
    std::fs::create_dir_all(folder.join("manifests")).unwrap();
    for (file, user) in [("admin.conf", "admin"), ("kubelet.conf", "node1")] {
        let view = format!("kubectl config view --flatten --kubeconfig \"${{KUBECONFIG%/*}}/{user}.conf\"");
        std::fs::write(folder.join(file), succeeded(lab.run(&["sh", "-c", &view]))).unwrap();
    }
    for component in ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"] {
        std::fs::write(folder.join(format!("manifests/{component}.yaml")), "").unwrap();
    }
    root
}
