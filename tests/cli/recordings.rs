//! Predictions against what real clusters did.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use crate::scenario::{recording, run_in};

fn agrees(name: &str) {
    let folder = recording(name);
    let case: Value = serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
    let arguments: Vec<&str> = case["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    let run = run_in(&folder, &format!("check cluster -o json {}", arguments.join(" ")), b"");
    let report = run.json();
    let observed = case["observed"].as_object().unwrap();
    assert_eq!(run.code, i32::from(observed.values().any(|seen| seen["outcome"] == "breaks")));

    explain_agrees(&folder, &arguments.join(" "), &report);

    let is_judged = |finding: &&Value| match case["stages"].as_array() {
        // No recording watched for a short gap between an eviction and its replacement.
        _ if finding["code"] == "all-replicas-evicted" => false,
        Some(stages) => stages.contains(&finding["stage"]),
        None => finding["stage"] != "drain" && finding["stage"] != "scheduling",
    };
    let findings: Vec<&Value> = report["findings"].as_array().unwrap().iter().filter(is_judged).collect();
    let name_of = |finding: &Value| {
        let [kind, namespace, name] =
            ["kind", "namespace", "name"].map(|key| finding["object"][key].as_str().unwrap_or_default());
        format!("{kind} {namespace}/{name}")
    };
    for (workload, seen) in observed {
        let own = findings.iter().filter(|finding| name_of(finding) == *workload);
        let mut found = own.filter(|finding| finding["code"] != "hardening-lost" || case["changes"] == false);
        // Where the change itself names another user, the recording calls a container that still starts ok.
        let is_as_asked = |finding: &Value| {
            seen["outcome"] == "ok" && seen["before"]["uid"].is_null() && finding["code"] == "user-changes"
        };
        let Some(finding) = found
            .find(|finding| finding["outcome"] != "advice" && finding["outcome"] != "at-risk" && !is_as_asked(finding))
        else {
            assert_eq!(seen["outcome"], "ok", "{workload} is missed");
            continue;
        };
        // A dry run shows the refusal, but not whether that pod could have started before.
        let is_either =
            seen["outcome"] == "breaks" && seen["before"].is_null() && finding["outcome"] == "already-broken";
        assert!(is_either || finding["outcome"] == seen["outcome"], "{workload}: {seen} but {finding}");
        assert!(seen["stage"].is_null() || seen["stage"] == finding["stage"], "{workload}: {seen} but {finding}");
        let says = seen["says"].as_str().unwrap_or_default();
        assert!(finding["message"].as_str().unwrap().contains(says), "{workload}: {seen} but {finding}");
        if finding["stage"] == "scheduling" || finding["stage"] == "runtime" {
            assert_eq!(finding["message"], seen["after"]["message"], "{workload}");
        }
        assert!(finding["fix"].is_object() && finding["caused_by"][0].is_object(), "{workload} lacks a cause or a fix");
    }
}

/// A pod that cannot start for certain has a refused fate. One workload is tried for each code.
fn explain_agrees(folder: &Path, arguments: &str, report: &Value) {
    let mut tried = HashSet::new();
    for finding in report["findings"].as_array().unwrap() {
        let text = |pointer| finding.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let stops_a_pod = ["admission", "kubelet", "runtime"].contains(&text("/stage"))
            && (text("/outcome"), &finding["certain"]) == ("breaks", &Value::Bool(true))
            && text("/object/kind") != "Service";
        if stops_a_pod && tried.insert(text("/code")) {
            let target = format!("{}/{} -n {}", text("/object/kind"), text("/object/name"), text("/object/namespace"));
            let explained = run_in(folder, &format!("explain {target} cluster {arguments}"), b"").stdout;
            assert!(explained.contains(&format!("stops at {}", text("/stage"))), "{finding}\n{explained}");
        }
    }
}

macro_rules! recorded {
    ($($test:ident),*) => { $(#[test] fn $test() { agrees(&stringify!($test).replace('_', "-")); })* };
}

recorded!(
    admission_policy,
    current_upgrade,
    drain,
    eks_default_policy,
    eks_missing_policy,
    file_writes,
    kubeadm_prepull,
    kubeadm_prepull_safe,
    openshift_run_level,
    openshift_stale_label,
    pod_security,
    psp_removal,
    psp_tightening,
    shop_upgrade
);
