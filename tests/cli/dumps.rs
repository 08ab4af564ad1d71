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

#[test]
fn a_repository_is_no_dump_for_the_names_of_its_folders() {
    let site = deployment("site", git_repo()).to_string();
    let named_like = |names: [&str; 2]| {
        let repository = Scenario::empty().file("cluster/apps/events.yaml", &site);
        let repository = names.iter().fold(repository, |it, name| it.file(name, namespace("app", &[]).to_string()));
        let run = repository.check("--from 1.32");
        assert_eq!(run.finds(1, &["breaks volume-type-disabled site"]).gap("dump"), Value::Null);
    };
    named_like(["cluster/namespaces/app.yaml", "cluster/cluster-scoped-resources/app.yaml"]);
    named_like(["cluster/nodes.yaml", "cluster/apps/replication-controllers.yaml"]);
    named_like(["cluster/version.yaml", "cluster/cluster-resources/events/app.json"]);
}

#[test]
fn a_file_that_was_added_to_a_dump_is_read_or_listed() {
    let run = Scenario::empty()
        .file("cluster/timestamp", "2026-01-01")
        .file("cluster/event-filter.html", "<html>")
        .file("cluster/cluster-scoped-resources/core/nodes/a.yaml", node("v1.32.5").to_string())
        .file("cluster/mine/site.json", deployment("site", git_repo()).to_string())
        .file("cluster/monitoring/rules.json", "{ not JSON")
        .check("");
    run.finds(1, &["breaks volume-type-disabled site"]);
    assert_eq!(run.gap("other-documents"), json!(["cluster/monitoring/rules.json"]));
}

/// Every list is there, and empty.
fn support_bundle() -> Scenario {
    let table: toml::Table = include_str!("../../data/support-bundle.toml").parse().unwrap();
    let names = table["lists"].as_array().unwrap().iter().map(|list| list["name"].as_str().unwrap());
    let bundle = names.fold(Scenario::empty(), |bundle, name| {
        bundle.file(&format!("cluster/cluster-resources/{name}.json"), r#"{"metadata": {}, "items": []}"#)
    });
    bundle
        .file("cluster/version.yaml", "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nspec: {}\n")
        .file(
            "cluster/cluster-info/cluster_version.json",
            r#"{"info": {"gitVersion": "v1.32.4"}, "string": "v1.32.4"}"#,
        )
        .file("cluster/cluster-resources/groups.json", r#"[{"name": "apps", "versions": []}]"#)
        .file("cluster/cluster-resources/image-pull-secrets/app/login.json", r#"{"registry.example": "user"}"#)
        .file("cluster/cluster-resources/pods/logs/app/site/main.log", "started")
}

#[test]
fn a_support_bundles_items_have_the_kind_of_their_folder() {
    let site = deployment("site", git_repo()).with(stored());
    let kindless = json!({"metadata": site["metadata"], "spec": site["spec"]});
    let custom =
        "- apiVersion: a.example/v1\n  kind: Engine\n  metadata: {name: e}\n  spec:\n    url: ***HIDDEN***:80\n";
    for saved in [json!([kindless]), json!({"metadata": {}, "items": [kindless]}), json!({"items": [site]})] {
        let run = support_bundle()
            .file("cluster/cluster-resources/deployments/app.json", format!("{saved:#}"))
            .file("cluster/cluster-resources/custom-resources/engines.a.example/app.yaml", custom)
            .check("");
        assert_eq!(run.finds(1, &["breaks volume-type-disabled site"]).json()["from"], "1.32.4");
        assert_eq!(run.gap("other-documents"), Value::Null);
    }
}

#[test]
fn a_support_bundles_errors_are_failed_lists() {
    let bundle =
        support_bundle().objects("cluster/cluster-resources/deployments/app.json", [deployment("web", json!({}))]);
    bundle.check("").finds(0, &[]);
    let errors = json!({"shop": "poddisruptionbudgets.policy is forbidden: User \"a\" cannot list resource"});
    let run = bundle.file("cluster/cluster-resources/pod-disruption-budgets-errors.json", errors.to_string()).check("");
    assert_eq!(run.finds(3, &["unknown list-failed "]).on("")["gap"], "list:poddisruptionbudgets");
}
