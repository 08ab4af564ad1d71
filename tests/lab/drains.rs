//! Drains are rehearsed live, and then run with kubectl on real nodes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::cluster::{Lab, eventually, succeeded};
use crate::manifests::{items, name, namespace, object, pod_of, workload};
use crate::operator::{Operator, Run};

#[test]
#[ignore = "needs root and the lab"]
fn predicted_stalls_stall_and_a_clean_roll_completes() {
    let lab = Lab::up("1.34.3", 3, &["--enable-aggregator-routing"]);
    lab.image("app:1", "1000");
    deploy(&lab);
    stall(&lab);

    lab.kubectl(&["delete", "validatingwebhookconfiguration", "guard"], "");
    // A pod's change updates only one of the budgets that select it, so the other's status may be stale for good.
    lab.kubectl(&["delete", "poddisruptionbudgets", "frozen", "twice", "twice-again"], "");
    lab.create(&[budget("twice", "twice", "maxUnavailable")]);
    lab.kubectl(&["label", "node", "node2", "disk=fast"], "");
    lab.kubectl(&["uncordon", "node1"], "");
    await_ready(&lab);
    roll(&lab);
}

/// Everything starts on node1, but for the pods that keep apart.
fn deploy(lab: &Lab) {
    lab.kubectl(&["label", "node", "node1", "disk=fast"], "");
    lab.kubectl(&["cordon", "node2", "node3"], "");
    lab.create(&[namespace("guarded", json!({}))]);
    let mut stranded = app("Deployment", "default", "stranded", 2);
    stranded["spec"]["template"]["spec"]["nodeSelector"] = json!({"disk": "fast"});
    let mut apart = app("Deployment", "default", "apart", 3);
    let term = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "apart"}}});
    apart["spec"]["template"]["spec"]["affinity"] =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    lab.create(&[
        app("Deployment", "default", "frozen", 1),
        budget("frozen", "frozen", "minAvailable"),
        app("StatefulSet", "default", "twice", 1),
        budget("twice", "twice", "maxUnavailable"),
        budget("twice-again", "twice", "maxUnavailable"),
        stranded,
        budget("stranded", "stranded", "maxUnavailable"),
        app("Deployment", "guarded", "hooked", 1),
        pod_of(&app("Deployment", "default", "bare", 1)),
        // These stall nothing.
        app("Deployment", "default", "patient", 2),
        budget("patient", "patient", "maxUnavailable"),
        app("DaemonSet", "default", "agent", 1),
    ]);
    await_ready(lab);
    lab.kubectl(&["uncordon", "node2", "node3"], "");
    lab.create(&[apart, budget("apart", "apart", "maxUnavailable")]);
    lab.create(&webhook());
    await_ready(lab);
}

fn stall(lab: &Lab) {
    let run = Operator::of(lab).check(&["--drain", "node1"]);
    run.assert_exit(1);
    let stalls = items(&run.report["roll"]["stalls"]);
    let predicted: BTreeMap<&str, &Value> = stalls.iter().map(|it| (text(&it["object"]["name"]), it)).collect();
    assert_eq!(Vec::from_iter(predicted.keys().copied()), ["bare", "frozen", "hooked", "stranded", "twice"]);
    let message = |app: &str| text(&finding(&run, app, text(&predicted[app]["code"]))["message"]);

    let refusal = failed_drain(lab, &[]);
    assert!(refusal.contains(&format!("{}: default/bare", message("bare"))), "{refusal}");

    // Long enough for kubectl's retries, five seconds apart, to move the pods that only have to take turns.
    let errors = failed_drain(lab, &["--force", "--timeout=18s"]);
    let pods = lab.get("/api/v1/pods?fieldSelector=spec.nodeName=node1");
    let mut left: Vec<(&str, &str)> =
        items(&pods["items"]).iter().map(|pod| (text(&pod["metadata"]["labels"]["app"]), name(pod))).collect();
    left.retain(|(app, _)| *app != "agent");
    left.sort_unstable();
    assert_eq!(Vec::from_iter(left.iter().map(|(app, _)| *app)), ["frozen", "hooked", "stranded", "twice"], "{errors}");
    for (app, pod) in left {
        // Which of two replicas goes first is a race.
        assert!(app == "stranded" || predicted[app]["pod"] == pod, "{pod} is left, not {}", predicted[app]);
        let is_told = |line: &str| line.contains(&format!("\"{pod}\"")) && line.contains(message(app));
        assert!(errors.lines().any(is_told), "no {:?} for {pod} in {errors}", message(app));
    }

    let pending = lab.get("/api/v1/pods?fieldSelector=status.phase=Pending");
    assert_eq!(items(&pending["items"]).len(), 2, "{pending:#}");
    for pod in items(&pending["items"]) {
        let predicted = match text(&pod["metadata"]["labels"]["app"]) {
            "stranded" => text(&finding(&run, "stranded", "budget-blocks-drain")["caused_by"][1]["summary"]),
            app => text(&finding(&run, app, "pod-unschedulable")["message"]),
        };
        let predicted = predicted.trim_start_matches("its replacement has nowhere to go: ");
        assert_eq!(pod["status"]["conditions"][0]["message"], predicted);
    }
}

fn roll(lab: &Lab) {
    let run = Operator::of(lab).check(&["--to", "1.35", "--max-unavailable", "1"]);
    run.assert_exit(0);
    let plan = &run.report["roll"]["plan"];
    assert!(plan["finishes"] == true && plan["surge"] == 0, "{plan:#}");
    let mut drained = BTreeSet::new();
    for wave in items(&plan["waves"]) {
        let nodes: Vec<&str> = items(&wave["nodes"]).iter().map(text).collect();
        succeeded(lab.run(&[&["kubectl", "drain", "--ignore-daemonsets", "--timeout=90s"], &nodes[..]].concat()));
        lab.kubectl(&[&["uncordon"], &nodes[..]].concat(), "");
        await_ready(lab);
        drained.extend(nodes);
    }
    assert_eq!(drained, ["node1", "node2", "node3"].into());
}

/// What kubectl complains of.
fn failed_drain(lab: &Lab, flags: &[&str]) -> String {
    let output = lab.run(&[&["kubectl", "drain", "node1", "--ignore-daemonsets"], flags].concat());
    assert!(!output.status.success(), "the drain completed");
    String::from_utf8(output.stderr).unwrap()
}

fn finding<'a>(run: &'a Run, app: &str, code: &str) -> &'a Value {
    let finding = run.findings().iter().find(|it| it["object"]["name"] == app && it["code"] == code);
    finding.unwrap_or_else(|| panic!("no {code} for {app}: {:#}", run.report))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn await_ready(lab: &Lab) {
    eventually(|| {
        for resource in ["deployments", "statefulsets"] {
            let list = lab.get(&format!("/apis/apps/v1/{resource}"));
            let is_short = |it: &&Value| it["status"]["readyReplicas"] != it["spec"]["replicas"];
            if let Some(short) = items(&list["items"]).iter().find(is_short) {
                return Err(format!("{} is not ready: {}", name(short), short["status"]));
            }
        }
        let waiting = lab.get("/api/v1/pods?fieldSelector=status.phase!=Running");
        items(&waiting["items"]).first().map_or(Ok(()), |pod| Err(format!("{} does not run", name(pod))))
    });
}

fn app(kind: &str, namespace: &str, name: &str, replicas: usize) -> Value {
    let spec = json!({"containers": [{"name": "main", "image": "registry.example/app:1"}]});
    let mut app = workload(kind, namespace, name, json!({"spec": spec}));
    if kind != "DaemonSet" {
        app["spec"]["replicas"] = replicas.into();
    }
    app
}

/// With `rule` set to one.
fn budget(name: &str, app: &str, rule: &str) -> Value {
    let spec = json!({rule: 1, "selector": {"matchLabels": {"app": app}}});
    object("policy/v1", "PodDisruptionBudget", "default", name, json!({"spec": spec}))
}

/// It guards evictions, and no pod serves it.
fn webhook() -> [Value; 2] {
    let service = json!({"selector": {"app": "guard"}, "ports": [{"port": 443}]});
    let hooks = json!({"webhooks": [{
        "name": "evictions.guard.example", "failurePolicy": "Fail", "sideEffects": "None",
        "admissionReviewVersions": ["v1"], "clientConfig": {"service": {"namespace": "default", "name": "guard"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "guarded"}},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods/eviction"]}],
    }]});
    [
        object("v1", "Service", "default", "guard", json!({"spec": service})),
        object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "guard", hooks),
    ]
}
