//! Pod Security's configuration, and the rules that no recording covers.

use serde_json::{Value, json};

use crate::manifests::*;
use crate::scenario::{Run, Scenario};

const REFUSED: &[&str] = &["breaks pod-security-refuses web"];

fn applying(from: &str, change: Value, spec: Value) -> Run {
    let scenario = Scenario::new([namespace("app", &[]), deployment("web", spec)]).images(&[("web:1", "5")]);
    scenario.objects("change.json", [change]).check(&format!("--from {from} --apply change.json"))
}

#[test]
fn the_admission_configuration_gives_defaults_and_exemptions() {
    let configured = |exemptions: Value| {
        let plugin = json!({"name": "PodSecurity", "configuration": {"defaults": {"enforce": "baseline"}, "exemptions": exemptions}});
        let file =
            json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": [plugin]});
        applying("1.34", file, json!({"hostPID": true, "runtimeClassName": "kata"}))
    };
    configured(json!({"namespaces": ["other"]})).finds(1, REFUSED);
    configured(json!({"namespaces": ["app"]})).finds(0, &[]);
    configured(json!({"runtimeClasses": ["kata"]})).finds(0, &[]);
    configured(json!({"usernames": ["system:serviceaccount:kube-system:replicaset-controller"]})).finds(0, &[]);
}

#[test]
fn warn_and_audit_give_advice_that_waits_until_asked_for() {
    for mode in ["warn", "audit"] {
        applying("1.34", namespace("app", &[(mode, "baseline")]), json!({"hostPID": true}))
            .finds(0, &["advice pod-security-warns web"]);
    }
    let scenario =
        Scenario::new([namespace("app", &[("warn", "baseline")]), deployment("web", json!({"hostPID": true}))]);
    assert!(!scenario.run("check cluster --from 1.33").stdout.contains("hostPID=true"));
    assert!(
        scenario
            .run("check cluster --from 1.33 --all")
            .stdout
            .contains("would violate PodSecurity \"baseline:latest\": host namespaces (hostPID=true)")
    );
}

#[test]
fn a_level_that_the_server_cannot_read_is_restricted() {
    applying("1.34", namespace("app", &[("enforce", "strict")]), json!({})).finds(1, REFUSED);
}

#[test]
fn labels_start_to_count_at_1_23() {
    let scenario =
        Scenario::new([namespace("app", &[("enforce", "baseline")]), deployment("web", json!({"hostPID": true}))]);
    assert_eq!(scenario.check("--from 1.20 --to 1.24").finds(1, REFUSED).on("web")["step"], "1.23");
}

#[test]
fn the_newest_rules_follow_the_lower_of_pin_and_server() {
    let sysctl = || json!({"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_notsent_lowat"}]}});
    let unmasked = || json!({"hostUsers": false, "containers": [{"name": "main", "image": "web:1", "securityContext": {"procMount": "Unmasked"}}]});
    for (from, pin, spec, passes) in [
        ("1.37", "latest", sysctl(), true),
        ("1.37", "v1.36", sysctl(), false),
        ("1.36", "v1.37", sysctl(), false),
        ("1.35", "latest", unmasked(), true),
        ("1.35", "v1.34", unmasked(), false),
    ] {
        let level = namespace("app", &[("enforce", "baseline"), ("enforce-version", pin)]);
        assert_eq!(applying(from, level, spec).code, i32::from(!passes), "{from} {pin}");
    }
}

#[test]
fn host_network_turns_container_ports_into_host_ports() {
    let spec = json!({"hostNetwork": true, "containers": [{"name": "main", "image": "web:1", "ports": [{"containerPort": 81}]}]});
    assert_eq!(
        applying("1.34", namespace("app", &[("enforce", "baseline")]), spec).on("web")["message"],
        "violates PodSecurity \"baseline:latest\": host namespaces (hostNetwork=true), hostPort (container \"main\" uses hostPort 81)"
    );
}

#[test]
fn a_template_that_a_webhook_mends_is_judged_by_its_running_pod() {
    let root = json!({"securityContext": {"runAsNonRoot": true, "runAsUser": 0}});
    let cluster =
        vec![deployment("web", root.clone()), running("web", root.with(json!({"securityContext": {"runAsUser": 5}})))];
    Scenario::new(cluster.clone()).check("--from 1.33").finds(1, &["breaks run-as-user-is-root web"]);
    let run = Scenario::new([cluster, webhook("Mutating", "mender", json!({}))].concat()).check("--from 1.33");
    assert_eq!(run.finds(0, &[]).gap("mutated"), json!(["Deployment app/web"]));
}
