//! Add-ons, against the ranges that their makers support.

use serde_json::{Value, json};

use crate::manifests::*;
use crate::scenario::Scenario;

fn running(name: &str, image: &str) -> Value {
    deployment(name, json!({"containers": [{"name": "main", "image": image}]}))
}

fn advice(image: &str, change: &str) -> Value {
    let run = Scenario::new([running("a", image)]).check(change);
    assert_eq!(run.code, 0);
    run.with_code("addon-unsupported").first().map_or(Value::Null, |it| json!([it["step"], it["fix"]["summary"]]))
}

#[test]
fn the_version_to_move_to_is_named_with_its_step() {
    let mirrored = "registry.example/mirror/jetstack/cert-manager-controller:v1.16.2";
    assert_eq!(advice(mirrored, "--from 1.31 --to 1.32"), Value::Null);
    assert_eq!(
        advice(mirrored, "--from 1.31 --to 1.34"),
        json!(["1.33", "move to cert-manager 1.19 before the step to 1.33"])
    );
    let twice = "move to Kyverno 1.16 before the step to 1.32; then move to Kyverno 1.17 before the step to 1.35";
    assert_eq!(advice("ghcr.io/kyverno/kyverno:v1.13.4", "--from 1.31 --to 1.35"), json!(["1.32", twice]));
    let lockstep = "move to cluster-autoscaler 1.33 right after the step to 1.33";
    assert_eq!(
        advice("registry.k8s.io/autoscaling/cluster-autoscaler:v1.32.1", "--from 1.32"),
        json!(["1.33", lockstep])
    );
    let retired = "move to another ingress controller, since this one is retired";
    assert_eq!(advice("registry.k8s.io/ingress-nginx/controller:v1.15.0", "--from 1.35"), json!(["1.36", retired]));
}

#[test]
fn what_the_data_does_not_know_is_no_finding() {
    let cluster = Scenario::new([
        running("newer", "quay.io/jetstack/cert-manager-controller:v1.99.0"),
        running("untagged", "quay.io/cilium/cilium@sha256:aa"),
        running("other", "registry.example/not-cilium:1.2"),
    ]);
    assert_eq!(cluster.check("--from 1.36").finds(0, &[]).gap("addons"), json!(["Cilium", "cert-manager 1.99.0"]));
}

#[test]
fn a_failure_that_the_makers_state_breaks_until_the_change_moves_it_on() {
    let nginx = |tag| running("nginx", &format!("k8s.gcr.io/ingress-nginx/controller:{tag}"));
    let cluster = Scenario::new([nginx("v0.47.0")]).objects("new.json", [nginx("v1.1.1")]);
    cluster.check("--from 1.21").finds(1, &["breaks addon-unsupported nginx"]);
    cluster.check("--from 1.21 --apply new.json").finds(0, &[]);
}

#[test]
fn a_version_may_be_too_new_for_the_cluster() {
    let istio = |tag| running("istiod", &format!("istio/pilot:{tag}"));
    let cluster = Scenario::new([istio("1.25.2")]).objects("new.json", [istio("1.30.1-distroless")]);
    let run = cluster.check("--from 1.30 --apply new.json");
    assert_eq!(run.on("istiod")["message"], "Istio 1.30.1 is supported only from Kubernetes 1.32");
}

#[test]
fn a_providers_own_copy_is_left_to_it() {
    let managed = json!({"metadata": {"labels": {"addonmanager.kubernetes.io/mode": "Reconcile"}}});
    let cluster = Scenario::new([running("calico", "gke.example/calico/node:v3.26.3").with(managed)]);
    cluster.check("--from 1.32 --distro gke").finds(0, &[]);
    cluster.check("--from 1.32 --distro eks").finds(0, &["at-risk addon-unsupported calico"]);
}
