//! Live workloads that have no ready pod.

use serde_json::{Value, json};

use crate::manifests::*;
use crate::scenario::{Run, Scenario};

const DOWN: &[&str] = &["already-broken no-ready-pod web"];

fn web() -> Value {
    deployment("web", json!({})).with(stored())
}

fn unready(status: Value) -> Value {
    let conditions = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
    running("web", json!({})).with(conditions).with(json!({"status": status}))
}

fn waiting(reason: &str, message: &str) -> Value {
    let state = json!({"waiting": {"reason": reason, "message": message}});
    json!({"phase": "Pending", "containerStatuses": [{"name": "main", "ready": false, "state": state}]})
}

fn check(objects: impl IntoIterator<Item = Value>) -> Run {
    Scenario::new(objects).check("--from 1.33.9 --to 1.33.10")
}

#[test]
fn the_reason_is_the_one_in_the_pods_status() {
    let crashed = json!({"containerStatuses": [{"name": "main", "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137, "message": "password hunter2"}}}]});
    let unplaced = json!({"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False",
        "reason": "Unschedulable", "message": "0/1 nodes are available: 1 Insufficient cpu. preemption: none"}]});
    let in_init = json!({"phase": "Pending", "containerStatuses": [{"state": {"waiting": {"reason": "PodInitializing"}}}],
        "initContainerStatuses": [{"name": "migrate", "state": {"terminated": {"reason": "Error", "exitCode": 1}}}]});
    let probed = json!({"containerStatuses": [{"name": "main", "ready": false, "state": {"running": {}}}]});
    let no_key = "couldn't find key HOST in ConfigMap app/settings";
    for (status, stage, reason) in [
        (waiting("CreateContainerConfigError", no_key), "kubelet", &*format!("CreateContainerConfigError: {no_key}")),
        (waiting("ErrImagePull", "GET https://a.example/?token=hunter2"), "kubelet", "ErrImagePull"),
        (waiting("ContainerCreating", ""), "kubelet", "ContainerCreating"),
        (crashed, "runtime", "CrashLoopBackOff after OOMKilled, exit code 137"),
        (unplaced, "scheduling", "Unschedulable: 0/1 nodes are available: 1 Insufficient cpu"),
        (in_init, "runtime", "Error, exit code 1"),
        (probed, "runtime", "container main runs, and is not ready"),
    ] {
        let run = check([web(), unready(status)]);
        let finding = run.finds(0, DOWN).on("web");
        assert_eq!(
            (&finding["stage"], &finding["message"]),
            (&json!(stage), &json!(format!("no pod is ready: {reason}")))
        );
        assert!(run.json()["unaffected"] == 0 && !run.stdout.contains("hunter2"));
    }
}

#[test]
fn it_takes_one_line_and_is_never_said_to_start() {
    let scenario = Scenario::new([web(), unready(waiting("ImagePullBackOff", ""))]);
    let text = scenario.run("check cluster --from 1.33.9").stdout;
    assert!(
        text.contains("\nALREADY BROKEN  Deployment app/web: no pod is ready: ImagePullBackOff  [no-ready-pod]\n\n")
    );
    assert!(text.contains("Nothing new breaks · 1 already broken · 0 unaffected"), "{text}");
    let story = scenario.run("explain deployment/web cluster --from 1.33.9").stdout;
    assert!(story.contains("is down") && !story.contains("starts"), "{story}");
    assert_eq!(scenario.check("--from 1.33.9 --fail-on already-broken").code, 1);
}

#[test]
fn one_ready_pod_is_enough_whichever_revision_it_is_of() {
    let old = running("web", json!({})).with(owned_by("apps/v1", "ReplicaSet", "web-old"));
    let old = old.with(json!({"metadata": {"name": "web-old-x", "labels": {"pod-template-hash": "old"}}}));
    check([web(), unready(waiting("ImagePullBackOff", "")), old.clone()]).finds(0, &[]);
    check([unready(waiting("ImagePullBackOff", "")), old]).finds(0, &[]);
    let partly_exported = web().with(json!({"status": {"readyReplicas": 1}}));
    check([partly_exported, unready(waiting("ImagePullBackOff", ""))]).finds(0, &[]);
}

#[test]
fn without_pods_its_own_status_decides() {
    let with_status = |status: Value| web().with(json!({"status": status}));
    let refused = json!({"observedGeneration": 1, "conditions": [{"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate"}]});
    assert_eq!(
        check([with_status(refused.clone())]).finds(0, DOWN).on("web")["message"],
        "no pod is ready: FailedCreate"
    );
    check([with_status(refused).with(json!({"spec": {"replicas": 0}}))]).finds(0, &[]);
    check([with_status(json!({"observedGeneration": 1, "readyReplicas": 1}))]).finds(0, &[]);
    check([with_status(json!({"replicas": 2, "unavailableReplicas": 2}))]).finds(0, DOWN);
    check([with_status(json!({"replicas": 0}))]).finds(0, &[]);
    let agent = |nodes: u32| {
        workload("DaemonSet", "web", json!({}))
            .with(stored())
            .with(json!({"status": {"observedGeneration": 1, "desiredNumberScheduled": nodes, "numberReady": 0}}))
    };
    check([agent(2)]).finds(0, DOWN);
    check([agent(0)]).finds(0, &[]);
}

#[test]
fn a_jobs_pod_counts_only_if_it_fails() {
    let job = |reason| {
        let never = json!({"restartPolicy": "Never"});
        let job = workload("Job", "web", never).with(stored()).with(json!({"apiVersion": "batch/v1"}));
        check([job, unready(waiting(reason, "")).with(owned_by("batch/v1", "Job", "web"))])
    };
    job("ContainerCreating").finds(0, &[]);
    job("ImagePullBackOff").finds(0, DOWN);
}
