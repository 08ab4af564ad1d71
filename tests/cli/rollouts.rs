//! Revisions: `--rollback`, `explain --history`, and templates that have never run.

use serde_json::{Value, json};

use crate::manifests::*;
use crate::mock::api::{connected, serving};
use crate::scenario::Scenario;

fn spec(tag: u32, is_privileged: bool) -> Value {
    json!({"containers": [{"name": "main", "image": format!("agent:{tag}"), "securityContext": {"privileged": is_privileged},
        "env": [{"name": "KEY", "value": format!("hunter{tag}")}]}]})
}

/// Three revisions, of which only the second is privileged, and a pod of the one that is `running`.
fn history(kind: &str, strategy: &str, running: u32) -> Vec<Value> {
    let owner = || owned_by("apps/v1", kind, "agent");
    let revision = |number: u32| {
        let data = json!({"spec": {"template": template("agent", spec(number, number == 2)).with(json!({"$patch": "replace"}))}});
        object("apps/v1", "ControllerRevision", &format!("agent-h{number}"))
            .with(owner())
            .with(json!({"revision": number, "data": data}))
    };
    let hash = if kind == "DaemonSet" { format!("h{running}") } else { format!("agent-h{running}") };
    let state = json!({"metadata": {"name": "agent-0", "labels": {"controller-revision-hash": hash}}, "status": {"phase": "Running"}});
    let own = workload(kind, "agent", spec(3, false)).with(json!({"spec": {"updateStrategy": {"type": strategy}}}));
    [1, 2, 3]
        .map(revision)
        .into_iter()
        .chain([own, pod("agent", spec(running, running == 2)).with(owner()).with(state)])
        .collect()
}

fn baseline() -> Value {
    namespace("app", &[("enforce", "baseline")])
}

#[test]
fn history_shows_what_differs_and_no_secret() {
    let server = serving("v1.34.1", history("DaemonSet", "RollingUpdate", 3), |_| None);
    let scenario = connected(&server).objects("new.json", [baseline()]);
    insta::assert_snapshot!(scenario.run("explain ds/agent --history --apply new.json").stdout);
    scenario.run("snapshot saved");
    assert!(!scenario.contents("saved").contains("hunter"));
    scenario.run("check saved -o json --apply new.json").finds(0, &["advice rollback-fails agent"]);
}

#[test]
fn a_rollback_is_a_change_of_its_own() {
    let scenario = Scenario::new(
        [history("DaemonSet", "RollingUpdate", 3), vec![baseline(), deployment("web", json!({}))]].concat(),
    );
    let undoing = |subject: &str| scenario.check(&format!("--from 1.34 --rollback {subject}"));
    undoing("daemonset/agent").finds(1, &["breaks pod-security-refuses agent"]);
    undoing("ds/app/agent@1").finds(0, &[]);
    undoing("ds/agent@7").is_refused_with("has no revision 7: it has 1, 2, 3");
    undoing("ds/agent@last").is_refused_with("is not KIND/NAME");
    undoing("ds/other").is_refused_with("the input has no ds/other");
    undoing("deploy/web").is_refused_with("none of its ReplicaSets");
    scenario
        .run("explain deploy/web cluster --from 1.34 --history")
        .is_refused_with("no ReplicaSets or ControllerRevisions");
}

#[test]
fn on_delete_brings_a_template_that_never_ran_to_a_replaced_node() {
    let untried = |kind, running, distro: &str| {
        let run = Scenario::new(history(kind, "OnDelete", running))
            .check(&format!("--from 1.34 --to 1.35 --distro {distro}"));
        assert!(!run.stdout.contains("hunter"));
        run.with_code("untried-template").first().map(|it| it["outcome"].as_str().unwrap().to_owned())
    };
    assert_eq!(untried("DaemonSet", 1, "eks").unwrap(), "changes");
    assert_eq!(untried("DaemonSet", 1, "generic").unwrap(), "at-risk");
    assert_eq!(untried("StatefulSet", 1, "generic").unwrap(), "changes");
    assert_eq!([untried("DaemonSet", 3, "eks"), untried("StatefulSet", 3, "eks")], [None, None]);
}

#[test]
fn a_paused_deployment_replaces_pods_from_its_old_template() {
    let paused = |old: bool, new: bool| {
        let set = workload("ReplicaSet", "agent", spec(1, old)).with(owned_by("apps/v1", "Deployment", "agent"));
        let set = set.with(json!({"metadata": {"name": "agent-5f7"}, "spec": {"replicas": 1}}));
        let own = deployment("agent", spec(2, new)).with(json!({"spec": {"paused": true}}));
        Scenario::new([set, own, running("agent", spec(1, old)), baseline()]).check("--from 1.34 --to 1.35")
    };
    paused(true, false).finds(1, &["breaks pod-security-refuses agent"]);
    paused(false, true).finds(0, &["already-broken pod-security-refuses agent"]);
    paused(false, false).finds(0, &["advice untried-template agent"]);
}
