//! What a person or a script sees.

use serde_json::json;

use crate::manifests::*;
use crate::scenario::{Run, Scenario, command, recording, run_in};

fn output(case: &str, arguments: &str, code: i32) -> String {
    let run = run_in(&recording(case), arguments, b"");
    assert_eq!((run.code, run.stderr.as_str()), (code, ""));
    run.stdout
}

#[test]
fn text_reports() {
    insta::assert_snapshot!("shop", output("shop-upgrade", "check cluster --to 1.25", 1));
    insta::assert_snapshot!("two_steps", output("current-upgrade", "check cluster --to 1.34", 1));
    insta::assert_snapshot!("safe", output("kubeadm-prepull-safe", "check cluster --distro kubeadm", 0));
}

#[test]
fn demos_exit_0() {
    for name in ["shop", "drain", "openshift", "etcd", "kubeadm", "eks"] {
        insta::assert_snapshot!(format!("demo_{name}"), output("", &format!("demo {name}"), 0));
    }
    insta::assert_snapshot!("demo_json", output("", "demo -o json", 0));
}

#[test]
fn explain_follows_a_workload() {
    insta::assert_snapshot!("explain_login", output("shop-upgrade", "explain deploy/login cluster --to 1.25", 0));
    let prepull = "explain daemonsets.apps/upgrade-prepull-etcd cluster --distro kubeadm";
    insta::assert_snapshot!("explain_prepull", output("kubeadm-prepull", prepull, 0));

    let twins = Scenario::new(["a", "b"].map(|name| deployment("web", json!({})).with(in_namespace(name))));
    twins
        .run("explain deployment/web cluster --from 1.33")
        .is_refused_with("choose among Deployment a/web, Deployment b/web");
    assert!(twins.run("explain deployment/web cluster --from 1.33 -n b").stdout.starts_with("Deployment b/web\n"));
    twins.run("explain job/web cluster --from 1.33").is_refused_with("no workload job/web");
}

#[test]
fn explain_prints_the_reference_page() {
    let page = include_str!("../../docs/findings.md");
    assert!(page.contains(&format!("## {}", output("", "explain webhook-down", 0))));
    assert_eq!(output("", "explain", 0).lines().count(), page.matches("\n## ").count());
    Scenario::empty().run("explain nothing").is_refused_with("is not a finding code");
}

#[test]
fn users_text_cannot_drive_the_terminal() {
    let hostile = "a\u{1b}]0;x\u{7}\nNothing breaks\u{202e}\u{9b}";
    let scenario = Scenario::new([deployment(hostile, git_repo())]);
    let text =
        Run::of(command(scenario.path(), "check cluster --offline --from 1.32").env("CLICOLOR_FORCE", "1")).stdout;
    assert!(text.contains("\u{1b}[1m") && text.contains(r"a\u{1b}]0;x\u{7}\nNothing breaks\u{202e}\u{9b}"), "{text}");
    assert!(!scenario.run("check cluster --from 1.32").stdout.contains('\u{1b}'));
    assert_eq!(scenario.check("--from 1.32").on(hostile)["outcome"], "breaks");
}

#[test]
fn a_fingerprint_survives_a_rollout() {
    let fingerprint = |hash: &str, name: &str| {
        let live = running(name, git_repo()).with(owned_by("apps/v1", "ReplicaSet", &format!("{name}-{hash}")));
        let run = Scenario::new([live.with(json!({"metadata": {"labels": {"pod-template-hash": hash}}}))])
            .check("--from 1.32");
        run.on(name)["fingerprint"].clone()
    };
    assert_eq!(fingerprint("111", "web"), fingerprint("222", "web"));
    assert_ne!(fingerprint("111", "web"), fingerprint("111", "api"));
}
