//! `kubectl cluster-info dump` and must-gather folders.

use serde_json::{Value, json};

use crate::manifests::*;
use crate::scenario::Scenario;

fn list(kind: &str, items: &[Value]) -> String {
    let untyped =
        items.iter().map(|item| json!({"metadata": item["metadata"], "spec": item["spec"], "status": item["status"]}));
    format!(
        "{:#}",
        json!({"kind": format!("{kind}List"), "apiVersion": items.first().map_or(&json!("v1"), |it| &it["apiVersion"]), "items": Vec::from_iter(untyped)})
    )
}

fn node(version: &str) -> Value {
    object("v1", "Node", "a").with(json!({"status": {"nodeInfo": {"kubeletVersion": version}}}))
}

#[test]
fn a_cluster_info_dump_lacks_namespaces_which_matters_only_where_a_rule_changes() {
    let probing = json!({"containers": [{"name": "main", "image": "a", "livenessProbe": {"tcpSocket": {"host": "db", "port": 1}}}]});
    let dump = Scenario::empty()
        .file("cluster/nodes.json", list("Node", &[node("v1.32.3")]))
        .file("cluster/app/replication-controllers.json", list("ReplicationController", &[]))
        .file(
            "cluster/app/deployments.json",
            list("Deployment", &[deployment("site", git_repo()), deployment("proxy", probing)]),
        )
        .file("cluster/app/site-5f7-x/logs.txt", "{ not JSON");
    let (site, unsaved) = ("breaks volume-type-disabled site", "unknown list-failed ");
    let run = dump.check("");
    assert!(
        run.finds(1, &[site, unsaved]).on("")["message"]
            .to_string()
            .contains("namespaces, poddisruptionbudgets, statefulsets")
    );
    dump.check("--to 1.34").finds(1, &[site, unsaved, "unknown namespace-unknown proxy"]);
    let run =
        dump.objects("cluster/namespaces.json", [namespace("app", &[("enforce", "baseline")])]).check("--to 1.34");
    let lacking = run.finds(1, &["breaks pod-security-refuses proxy", site, unsaved]).on("")["message"].to_string();
    assert!(!lacking.contains("namespaces"), "{lacking}");
}

#[test]
fn must_gather_is_read_for_its_objects_alone() {
    let site = running("site", git_repo());
    let run = Scenario::empty()
        .file("cluster/image-1/cluster-scoped-resources/core/nodes/a.yaml", format!("---\n{}", node("v1.32.5+c89f")))
        .file(
            "cluster/image-1/namespaces/openshift-cluster-version/a.yaml",
            namespace("openshift-cluster-version", &[]).to_string(),
        )
        .file(
            "cluster/image-1/namespaces/app/core/pods.yaml",
            format!("---\napiVersion: v1\nitems:\n- {site}\nkind: PodList\n"),
        )
        .file("cluster/image-1/namespaces/app/pods/site/site.yaml", site.to_string())
        .file(
            "cluster/image-1/namespaces/app/apps/daemonsets.yaml",
            "---\napiVersion: apps/v1\nitems: null\nkind: DaemonSetList\n",
        )
        .file("cluster/image-1/etcd_info/members.json", "Error: context deadline exceeded: {")
        .check("");
    run.finds(1, &["breaks scc-refuses site"]);
    assert_eq!(run.json()["distro"], "openshift");
}
