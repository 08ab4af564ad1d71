//! Whether an upgrade can start.

use serde_json::{Value, json};

use crate::hosts::{mirror, node};
use crate::manifests::*;
use crate::scenario::Scenario;

fn state(kind: &str, status: &str, reason: &str) -> Value {
    json!({"status": {"conditions": [{"type": kind, "status": status, "reason": reason}]}})
}

#[test]
fn what_ails_today_is_told_and_only_a_refusal_breaks() {
    let role = json!({"metadata": {"labels": {"node-role.kubernetes.io/control-plane": ""}}});
    let api = |name, status| {
        object("apiregistration.k8s.io/v1", "APIService", name).with(state("Available", status, "MissingEndpoints"))
    };
    let cluster = Scenario::new([
        node("head", json!({})).with(role).with(state("Ready", "False", "")),
        node("stale", json!({})).with(state("Ready", "Unknown", "")),
        node("well", json!({})).with(state("Ready", "True", "")),
        mirror("well", "kube-scheduler", "v1.33.1", &[]).with(state("Ready", "False", "")),
        api("down", "False"),
        api("up", "True"),
    ]);
    let ailing = |head| {
        let all = ["aggregated-api-down down", "control-plane-unhealthy kube-scheduler-well", "node-not-ready stale"];
        let mut all = Vec::from_iter(
            all.map(|it| format!("already-broken {it}")).into_iter().chain([format!("{head} node-not-ready head")]),
        );
        all.sort();
        all
    };
    let (generic, kubeadm) = (cluster.check("--from 1.33"), cluster.check("--from 1.33 --distro kubeadm"));
    assert_eq!((generic.code, generic.found()), (0, ailing("already-broken")));
    assert_eq!((kubeadm.code, kubeadm.found()), (1, ailing("breaks")));
    cluster.check("--from 1.33 --drain well").finds(0, &[]);
}

#[test]
fn each_provider_has_its_own_limits() {
    let trailing = |kubelet: &str, change: &str| {
        let group = json!({"metadata": {"labels": {"eks.amazonaws.com/nodegroup": "main"}}});
        Scenario::new([node("a", json!({"kubeletVersion": kubelet})).with(group), bystander()])
            .check(&format!("--from 1.32 {change}"))
    };
    let run = trailing("v1.29.4", "--distro aks");
    let finding = run.finds(1, &["breaks version-skew a"]).on("a");
    assert!(
        finding["certain"] == true && finding["message"].as_str().unwrap().contains("cannot be more than 3 versions")
    );
    trailing("v1.30.4", "--distro aks").finds(0, &[]);
    trailing("v1.30.4", "--distro gke").finds(1, &["breaks version-skew a"]);
    trailing("v1.30.4", "--distro eks").finds(0, &["at-risk version-skew a"]);

    let run = trailing("v1.32.1", "--distro eks --to 1.34");
    assert!(run.finds(0, &[]).with_code("minor-skipped")[0].to_string().contains("version update from 1.32 to 1.34"));
    assert!(trailing("v1.32.1", "--distro kubeadm --to 1.34").with_code("minor-skipped").is_empty());
}

fn openshift(objects: impl IntoIterator<Item = Value>) -> Scenario {
    let history = json!({"status": {"history": [{"state": "Completed", "version": "4.18.9"}]}});
    let version = object("config.openshift.io/v1", "ClusterVersion", "version").with(stored()).with(history);
    let (own, others): (Vec<_>, Vec<_>) = objects.into_iter().partition(|it| it["kind"].is_null());
    Scenario::new([own.into_iter().fold(version, With::with)].into_iter().chain(others))
}

#[test]
fn upgradeable_false_blocks_only_a_minor_update() {
    let cluster = openshift([state("Upgradeable", "False", "ClusterOperatorsNotUpgradeable")]);
    let run = cluster.check("--to 4.19");
    let message = run.finds(1, &["breaks upgrade-blocked version"]).on("version")["message"].to_string();
    assert!(message.contains("failed because of \\\"ClusterOperatorsNotUpgradeable\\\""), "{message}");
    cluster.check("--to 4.18.12").finds(0, &[]);
    openshift([state("Progressing", "True", "")]).check("--to 4.18.12").finds(1, &["breaks upgrade-blocked version"]);
}

#[test]
fn a_gate_needs_its_acknowledgement() {
    let map = |namespace, name, data: Value| {
        object("v1", "ConfigMap", name).with(in_namespace(namespace)).with(json!({"data": data}))
    };
    let acknowledging = |acks: Value, to: &str| {
        let gates = map(
            "openshift-config-managed",
            "admin-gates",
            json!({"ack-4.18-ours": "read this", "ack-4.17-old": "and this"}),
        );
        openshift([gates, map("openshift-config", "admin-acks", acks)]).check(&format!("--to {to}"))
    };
    acknowledging(json!({"ack-4.18-ours": "yes"}), "4.19").finds(1, &["breaks admin-ack-required "]);
    acknowledging(json!({"ack-4.18-ours": "true"}), "4.19").finds(0, &[]);
    let run = acknowledging(json!({"ack-4.18-ours": "true"}), "4.20");
    assert_eq!(run.finds(0, &[]).with_code("admin-ack-required")[0]["step"], "4.20");
}

#[test]
fn pools_and_operators_can_stall_an_update() {
    let pool = |name, patch| object("machineconfiguration.openshift.io/v1", "MachineConfigPool", name).with(patch);
    let paused = || json!({"spec": {"paused": true}});
    let operator =
        |name, status| object("config.openshift.io/v1", "ClusterOperator", name).with(state("Degraded", status, ""));
    let cluster = openshift([
        state("Upgradeable", "False", "DegradedPool"),
        pool("master", paused()),
        pool("worker", paused()),
        pool("infra", state("Degraded", "True", "")),
        pool("well", state("Degraded", "False", "")),
        operator("dns", "True"),
        operator("etcd", "False"),
    ]);
    let stuck = ["at-risk machine-config-pool-stuck worker", "breaks control-plane-unhealthy dns"];
    cluster.check("--to 4.19").finds(
        1,
        &[stuck[0], stuck[1], "breaks machine-config-pool-stuck infra", "breaks machine-config-pool-stuck master"],
    );
}

#[test]
fn an_operators_maximum_blocks_the_step_past_it() {
    let operator = |name, key: &str, text: &str| {
        object("operators.coreos.com/v1alpha1", "ClusterServiceVersion", name)
            .with(json!({"metadata": {"annotations": {key: text}}}))
    };
    let old = r#"{"properties": [{"type": "olm.package", "value": {}}, {"type": "olm.maxOpenShiftVersion", "value": "4.19"}]}"#;
    let cluster = openshift([
        operator("old", "operatorframework.io/properties", old),
        operator("copy", "operatorframework.io/properties", old)
            .with(json!({"metadata": {"labels": {"olm.copiedFrom": "app"}}})),
        operator("number", "olm.properties", r#"[{"type": "olm.maxOpenShiftVersion", "value": 4.20}]"#),
    ]);
    cluster.check("--to 4.19").finds(0, &[]);
    let run = cluster.check("--to 4.20");
    assert_eq!(run.finds(1, &["breaks operator-max-version old"]).on("old")["step"], "4.20");
}
