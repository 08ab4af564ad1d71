//! What each `--merge` leaves of a field that a manifest omits, and what is said about it.

use serde_json::{Value, json};

use crate::manifests::*;
use crate::scenario::{Run, Scenario};

const ENFORCE: &str = "pod-security.kubernetes.io/enforce";
const REFUSED: &str = "breaks pod-security-refuses web";

fn merging(live: Vec<Value>, change: Vec<Value>, arguments: &str) -> Run {
    Scenario::new(live)
        .images(&[("web:1", "")])
        .objects("new.json", change)
        .check(&format!("--apply new.json {arguments}"))
}

/// Whether the namespace's level stays, and so refuses a new workload.
fn keeps_level(marks: Value, merge: &str) -> bool {
    let live = namespace("app", &[("enforce", "baseline")]).with(stored()).with(json!({"metadata": marks}));
    let change = vec![namespace("app", &[]), deployment("web", json!({"hostPID": true}))];
    merging(vec![live], change, &format!("--from 1.33 --merge {merge}")).code == 1
}

fn applied(level: &str) -> Value {
    let last = namespace("app", &[("enforce", level)]).to_string();
    json!({"annotations": {"kubectl.kubernetes.io/last-applied-configuration": last}})
}

fn managed_by(managers: &[&str]) -> Value {
    let fields = json!({"f:metadata": {"f:labels": {format!("f:{ENFORCE}"): {}}}});
    json!({"managedFields": Vec::from_iter(managers.iter().map(|it| json!({"manager": it, "operation": "Apply", "fieldsV1": fields})))})
}

#[test]
fn an_omitted_label_stays_or_goes_by_the_merge() {
    for (marks, kept_by) in [
        (json!({}), "kubectl server-side cvo"),
        (applied("baseline"), "cvo"),
        (applied("restricted"), "server-side cvo"),
        (managed_by(&["kubectl"]), "kubectl cvo"),
        (managed_by(&["argocd-controller"]), "kubectl cvo"),
        (managed_by(&["kubectl", "other"]), "kubectl server-side cvo"),
    ] {
        let keeping =
            ["kubectl", "server-side", "replace", "cvo"].into_iter().filter(|merge| keeps_level(marks.clone(), merge));
        assert_eq!(Vec::from_iter(keeping).join(" "), kept_by, "{marks}");
    }
}

#[test]
fn the_leftover_behind_a_failure_is_named_with_its_remedy() {
    let live = deployment("web", json!({"securityContext": {"runAsUser": 0}})).with(stored());
    let unrooted =
        json!({"securityContext": {"runAsNonRoot": true}, "containers": [{"name": "main", "image": "app:1"}]});
    let scenario =
        Scenario::new([live]).images(&[("app:1", "1000")]).objects("new.json", [deployment("web", unrooted)]);
    let finding =
        scenario.check("--from 1.33 --apply new.json").finds(1, &["breaks run-as-user-is-root web"]).on("web");
    let cause = finding["caused_by"].as_array().unwrap().last().unwrap()["summary"].as_str().unwrap();
    assert!(
        cause.contains("keeps spec.template.spec.securityContext.runAsUser: 0")
            && cause.ends_with("start as user 1000"),
        "{cause}"
    );
    assert_eq!(
        finding["fix"]["summary"],
        "set that field to null in the manifest of Deployment app/web, which removes it"
    );
    assert_eq!(scenario.check("--from 1.33 --apply new.json --merge replace").code, 0);
}

#[test]
fn a_workload_that_only_a_leftover_keeps_alive_gets_advice() {
    let live = deployment("web", json!({"securityContext": {"runAsNonRoot": true, "runAsUser": 7}})).with(stored());
    let run = merging(vec![live], vec![deployment("web", non_root())], "--from 1.33");
    let message = &run.finds(0, &["advice leftover-field web"]).on("web")["message"];
    assert_eq!(message, "on a fresh install of the same manifests it would fail at kubelet [image-runs-as-root]");
}

#[test]
fn the_operator_clears_an_omitted_context_from_4_12() {
    let run = |versions: &str| {
        let web = |spec| deployment("web", spec).with(in_namespace("default"));
        let live = web(json!({"securityContext": {"runAsUser": 7}})).with(stored());
        merging(vec![live], vec![web(json!({}))], &format!("{versions} --merge cvo")).found()
    };
    assert_eq!(run("--from 4.10 --to 4.11"), ["advice leftover-field web"]);
    assert_eq!(run("--from 4.11 --to 4.12"), ["changes user-changes web"]);
}

#[test]
fn the_operator_updates_only_its_own_list_of_fields() {
    let run = |spec: Value, annotations: Value| {
        let live = vec![namespace("app", &[("enforce", "baseline")]), deployment("web", json!({})).with(stored())];
        let manifest = deployment("web", spec).with(json!({"metadata": {"annotations": annotations}}));
        merging(live, vec![manifest], "--from 1.33 --merge cvo")
    };
    let host_network = json!({"hostNetwork": true});
    run(host_network.clone(), json!({})).finds(1, &[REFUSED]);
    let passed_over = run(json!({"hostPID": true}), json!({}));
    assert!(passed_over.code == 0 && passed_over.stdout.contains("keeps spec.template.spec.hostPID as it was"));
    for marks in [
        json!({"release.openshift.io/feature-set": "TechPreviewNoUpgrade"}),
        json!({"include.release.openshift.io/ibm-cloud-managed": "true"}),
    ] {
        assert_eq!(run(host_network.clone(), marks).finds(0, &[]).gap("other-profiles"), json!(["Deployment app/web"]));
    }
    assert_eq!(run(host_network.clone(), json!({"release.openshift.io/create-only": "true"})).code, 0);
    assert_eq!(run(host_network, json!({"release.openshift.io/delete": "true"})).json()["workloads"], 0);
}
