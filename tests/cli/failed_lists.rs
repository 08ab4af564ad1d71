//! Lists that failed, and Helm releases that could not be read.

use serde_json::{Value, json};

use crate::manifests::*;
use crate::mock::api::{connected, serving, status};
use crate::placed::*;
use crate::scenario::{Run, Scenario};

/// A snapshot of these objects, for which one resource was forbidden.
fn without(resource: &str, objects: Vec<Value>) -> Scenario {
    let server = serving("v1.31.9", objects, |_| None);
    let scenario = connected(&server).objects("new.json", [namespace("new", &[])]);
    assert_eq!(scenario.run("snapshot saved").code, 0);
    let index = std::fs::read(scenario.path().join("saved/snapshot.json")).unwrap();
    let mut index: Value = serde_json::from_slice(&index).unwrap();
    index["listed"].as_object_mut().unwrap().remove(resource);
    index["unlisted"] = json!([{"resource": resource, "group": "", "cause": "forbidden"}]);
    scenario.file("saved/snapshot.json", index.to_string())
}

fn is_needed(resource: &str, objects: &[Value], change: &str) -> bool {
    let run = without(resource, objects.to_vec()).run(&format!("check saved -o json {change}"));
    let is_unknown = run.with_code("list-failed").iter().any(|it| it["gap"] == format!("list:{resource}"));
    assert_eq!(run.code, if is_unknown { 3 } else { 0 }, "{resource}: {:?}", run.found());
    assert_ne!(is_unknown, run.gap("unlisted").to_string().contains(resource), "{resource}");
    is_unknown
}

fn cluster(spec: Value) -> Vec<Value> {
    [nodes(2), replicas("web", &[1, 2], spec), vec![object("v1", "ServiceAccount", "default")]].concat()
}

#[test]
fn a_list_that_the_simulation_reads_is_needed() {
    let read = "pods nodes namespaces deployments statefulsets poddisruptionbudgets limitranges resourcequotas \
        priorityclasses validatingadmissionpolicies mutatingadmissionpolicies validatingwebhookconfigurations nodepools \
        csinodes horizontalpodautoscalers apiservices customresourcedefinitions";
    let unneeded = Vec::from_iter(read.split(' ').filter(|it| !is_needed(it, &cluster(json!({})), "--to 1.32")));
    assert_eq!(unneeded, [""; 0]);
}

#[test]
fn a_list_that_yields_only_hints_is_not() {
    let unread = "clusterroles rolebindings controllerrevisions ingresses flowschemas networkpolicies storageclasses";
    let needed = Vec::from_iter(unread.split(' ').filter(|it| is_needed(it, &cluster(json!({})), "--to 1.32")));
    assert_eq!(needed, [""; 0]);
}

#[test]
fn a_list_is_needed_only_where_this_cluster_and_change_lead_to_it() {
    let plain = cluster(json!({}));
    assert!(!is_needed("poddisruptionbudgets", &plain, "--apply new.json"));
    assert!(!is_needed("runtimeclasses", &plain, "--to 1.32"));
    assert!(is_needed("runtimeclasses", &cluster(json!({"runtimeClassName": "gvisor"})), "--to 1.32"));
    assert!(!is_needed("persistentvolumes", &plain, "--to 1.32"));
    let with_volume = [cluster(claiming("data")), volume("data", "kubernetes.io/os", "linux")].concat();
    assert!(is_needed("persistentvolumes", &with_volume, "--to 1.32"));
}

fn by_helm(object: Value) -> Value {
    let marks = json!({"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "app"});
    object.with(stored()).with(json!({"metadata": {"annotations": marks}}))
}

fn budget_of_shop() -> Value {
    by_helm(object("policy/v1", "PodDisruptionBudget", "none"))
}

const UNREAD: &[&str] = &["unknown helm-release-unread shop"];

#[test]
fn an_unlisted_release_is_unknown_at_the_step_that_may_take_its_version_away() {
    let check = |version, object: Value, may_list: bool| -> Run {
        let refuse = move |request: &crate::mock::server::Request| {
            (!may_list && request.path.ends_with("/secrets")).then(|| status(403))
        };
        connected(&serving(version, vec![object, deployment("web", json!({}))], refuse)).run("check -o json")
    };
    let finding = check("v1.24.3", budget_of_shop(), false).finds(3, UNREAD).on("shop");
    assert_eq!((&finding["gap"], &finding["step"]), (&json!("helm-release:app/shop"), &json!("1.25")));
    assert!(finding["fix"]["summary"].as_str().unwrap().contains("helm get manifest shop -n app"));
    check("v1.23.3", budget_of_shop(), false).finds(0, &[]);
    check("v1.24.3", budget_of_shop(), true).finds(0, &[]);
    check("v1.24.3", by_helm(object("v1", "Service", "shop")), false).finds(0, &[]);
    check("v1.24.3", object("policy/v1", "PodDisruptionBudget", "none"), false).finds(0, &[]);
}

#[test]
fn so_is_one_that_cannot_be_decoded_or_was_not_exported() {
    let damaged = object("v1", "Secret", "sh.helm.release.v1.shop.v2")
        .with(json!({"metadata": {"labels": {"owner": "helm", "status": "deployed"}}, "data": {"release": "AAAA"}}));
    let check = |objects: &[Value], from: &str| {
        Scenario::new([objects, &[deployment("web", json!({}))]].concat()).check(&format!("--from {from}"))
    };
    check(&[damaged.clone(), budget_of_shop()], "1.24").finds(3, UNREAD);
    check(&[budget_of_shop()], "1.24").finds(3, UNREAD);
    check(&[damaged.clone(), by_helm(object("v1", "Service", "shop"))], "1.24").finds(0, &[]);
    let alone = [damaged];
    check(&alone, "1.24").finds(3, UNREAD);
    check(&alone, "1.29").finds(0, &[]);
}

#[test]
fn without_helms_records_the_list_of_a_kind_that_goes_is_needed() {
    let scenario = without("flowschemas", cluster(json!({})));
    assert_eq!(scenario.run("check saved --to 1.32").code, 0);
    let index = std::fs::read(scenario.path().join("saved/snapshot.json")).unwrap();
    let mut index: Value = serde_json::from_slice(&index).unwrap();
    index["unlisted"].as_array_mut().unwrap().push(json!({"resource": "secrets", "group": "", "cause": "forbidden"}));
    let run = scenario.file("saved/snapshot.json", index.to_string()).run("check saved --to 1.32 -o json");
    assert_eq!(run.finds(3, &["unknown list-failed "]).with_code("list-failed")[0]["gap"], "list:flowschemas");
}

#[test]
fn config_maps_may_be_forbidden_but_their_list_may_not_fail() {
    let answering = |code: u16| {
        let server =
            serving("v1.31.9", cluster(json!({})), move |it| it.path.ends_with("/configmaps").then(|| status(code)));
        connected(&server).run("check").code
    };
    assert_eq!([answering(403), answering(500)], [0, 3]);
}
