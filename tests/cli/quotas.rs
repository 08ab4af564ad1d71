//! Room in a quota: for a replacement, more replicas, larger pods and a surge.

use serde_json::{Value, json};

use crate::manifests::*;
use crate::scenario::{Run, Scenario};

fn asking(cpu: &str) -> Value {
    json!({"containers": [{"name": "main", "image": "any:1", "resources": {"requests": {"cpu": cpu}}}]})
}

fn sized(name: &str, replicas: usize, cpu: &str) -> Value {
    deployment(name, asking(cpu)).with(json!({"spec": {"replicas": replicas}}))
}

fn with_pods(name: &str, replicas: usize, cpu: &str) -> Vec<Value> {
    let pod = |number| running(name, asking(cpu)).with(json!({"metadata": {"name": format!("{name}-{number}")}}));
    (0..replicas).map(pod).chain([sized(name, replicas, cpu)]).collect()
}

fn quota(cpu: &str) -> Value {
    object("v1", "ResourceQuota", "cpu").with(json!({"spec": {"hard": {"cpu": cpu}}}))
}

/// Two workloads of two pods with one CPU each.
fn under(hard: &str, change: Vec<Value>) -> Run {
    let cluster = [with_pods("a", 2, "1"), with_pods("b", 2, "1"), vec![quota(hard)]].concat();
    Scenario::new(cluster).objects("new.json", change).check("--from 1.34 --apply new.json")
}

#[test]
fn a_replacement_gives_back_its_share_first() {
    under("9", vec![quota("4")]).finds(0, &["at-risk quota-blocks-rollout a", "at-risk quota-blocks-rollout b"]);
    let run = under("9", vec![quota("3500m")]);
    let message = "exceeded quota: cpu, requested: cpu=1, used: cpu=3, limited: cpu=3500m";
    assert_eq!(run.finds(1, &["breaks quota-refuses a", "breaks quota-refuses b"]).on("a")["message"], message);
    let full = Scenario::new([with_pods("a", 2, "1"), vec![quota("2")]].concat());
    full.check("--from 1.34 --to 1.35").finds(0, &[]);
}

#[test]
fn growth_is_counted_for_every_replica_and_beside_what_shrinks() {
    under("6", vec![sized("a", 4, "1")]).finds(0, &[]);
    assert!(
        under("6", vec![sized("a", 5, "1")])
            .finds(1, &["breaks quota-refuses a"])
            .stdout
            .contains("room for 4 of its 5")
    );
    under("4", vec![sized("a", 4, "1"), sized("b", 0, "1")]).finds(0, &[]);
    let both = under("7", vec![sized("a", 4, "1"), sized("b", 4, "1")]);
    assert_eq!(both.finds(1, &["breaks quota-refuses a", "breaks quota-refuses b"]).on("a")["certain"], false);
    under("4", vec![sized("c", 1, "1")]).finds(1, &["breaks quota-refuses c"]);
}

#[test]
fn a_rollout_needs_room_only_if_it_may_not_stop_a_pod_first() {
    let edited = |strategy: Value| vec![sized("a", 2, "900m").with(json!({"spec": {"strategy": strategy}}))];
    under("4", edited(json!({}))).finds(1, &["breaks quota-blocks-rollout a"]);
    under("4900m", edited(json!({}))).finds(0, &[]);
    under("4", edited(json!({"rollingUpdate": {"maxUnavailable": 1}}))).finds(0, &[]);
    under("4", edited(json!({"type": "Recreate"}))).finds(0, &[]);
    // The server stores this as it stored the old one, so nothing rolls.
    under("4", vec![sized("a", 2, "1000m")]).finds(0, &[]);
}

#[test]
fn manifests_alone_give_an_estimate_unless_the_quota_has_a_status() {
    let lowered = |old: Value| {
        Scenario::new([sized("a", 3, "1"), old]).objects("new.json", [quota("2")]).check("--from 1.34 --apply new.json")
    };
    assert_eq!(lowered(quota("9")).finds(1, &["breaks quota-refuses a"]).on("a")["certain"], false);
    let counted = quota("9").with(stored()).with(json!({"status": {"used": {"cpu": "3"}}}));
    assert_eq!(lowered(counted).finds(1, &["breaks quota-refuses a"]).on("a")["certain"], true);
}

#[test]
fn a_range_fills_a_pod_anew_and_not_as_it_filled_the_old_one() {
    let range = |cpu: &str| {
        object("v1", "LimitRange", "sizes")
            .with(json!({"spec": {"limits": [{"type": "Container", "max": {"cpu": cpu}}]}}))
    };
    let filled = json!({"containers": [{"name": "main", "image": "db:1", "resources": {"limits": {"cpu": "2"}, "requests": {"cpu": "2"}}}]});
    let note = "LimitRanger plugin set: cpu request for container main; cpu limit for container main";
    let operated = running("db", filled).with(owned_by("db.example/v1", "Cluster", "db"));
    let narrowed = |pod: Value| {
        Scenario::new([pod, range("2")]).objects("new.json", [range("1")]).check("--from 1.34 --apply new.json")
    };
    narrowed(operated.clone()).finds(1, &["breaks limit-range-refuses db"]);
    narrowed(operated.with(json!({"metadata": {"annotations": {"kubernetes.io/limit-ranger": note}}}))).finds(0, &[]);
}

#[test]
fn a_daemon_set_asks_for_a_pod_on_each_of_its_nodes_and_a_suspended_job_for_none() {
    let node =
        |name: &str| json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"own": name}}});
    let adding = |new: Value| {
        Scenario::new([node("a"), node("b"), quota("1")])
            .objects("new.json", [new])
            .check("--from 1.34 --apply new.json")
    };
    let agent = |selector: Value| workload("DaemonSet", "agent", asking("1").with(json!({"nodeSelector": selector})));
    adding(agent(json!({}))).finds(1, &["breaks quota-refuses agent"]);
    adding(agent(json!({"own": "a"}))).finds(0, &[]);
    adding(workload("Job", "later", asking("2")).with(json!({"apiVersion": "batch/v1", "spec": {"suspend": true}})))
        .finds(0, &[]);
}

#[test]
fn overhead_counts_from_the_patches_that_mended_it() {
    let class = object("node.k8s.io/v1beta1", "RuntimeClass", "boxed")
        .with(json!({"metadata": {"namespace": null}, "overhead": {"podFixed": {"cpu": "250m"}}}));
    let boxed = deployment("a", asking("1").with(json!({"runtimeClassName": "boxed"})));
    let scenario = Scenario::new([class, quota("1")]).objects("new.json", [boxed]);
    let code = |from: &str| scenario.check(&format!("--from {from} --apply new.json")).code;
    assert_eq!(["1.18.8", "1.18.17", "1.20.3", "1.21.2"].map(code), [0, 1, 0, 1]);
}

#[test]
fn manifests_that_ask_for_more_than_their_quota_cannot_start() {
    let with = |replicas: u32| {
        let quota = object("v1", "ResourceQuota", "q").with(json!({"spec": {"hard": {"pods": "4"}}}));
        let web = deployment("web", json!({})).with(json!({"spec": {"replicas": replicas}}));
        Scenario::new([quota, web]).check("--from 1.33")
    };
    with(9).finds(1, &["already-broken quota-refuses web"]);
    with(3).finds(0, &[]);
}
