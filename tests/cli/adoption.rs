//! Narrowing, the config file, ignore rules and baselines.

use serde_json::{Value, json};

use crate::manifests::*;
use crate::scenario::{Run, Scenario, recording, run_in};

const UPGRADE: &str = "--from 1.32 --to 1.33";
const A: &str = "breaks volume-type-disabled a";
const B: &str = "breaks volume-type-disabled b";

fn two_breaks() -> Scenario {
    Scenario::new([deployment("a", git_repo()), deployment("b", git_repo()).with(in_namespace("legacy-1"))])
}

fn ignoring(scenario: Scenario, rule: &str, flags: &str) -> Run {
    scenario.file("kube-rehearse.toml", format!("[[ignore]]\nreason = 'known'\n{rule}\n")).check(flags)
}

const OLD_POLICIES: [&str; 3] =
    ["at-risk api-trace privileged", "at-risk api-trace tenant", "at-risk api-trace tooling"];

#[test]
fn narrowing_narrows_the_report_and_never_the_causes() {
    let shop = |flags: &str| run_in(&recording("shop-upgrade"), &format!("check cluster -o json {flags}"), b"");
    let run = shop("-n payments");
    let cause = run.finds(1, &["breaks webhook-down checkout"]).on("checkout")["caused_by"][0]["summary"].clone();
    assert_eq!(
        cause,
        "Deployment policy/policy-webhook cannot keep any pod running: container has runAsNonRoot and image will run as root"
    );
    assert_eq!(run.json()["workloads"], 1);
    shop("-l app=cart").finds(1, &["breaks image-user-not-numeric cart"]);
    shop("-n accounts -l app!=login").finds(0, &[]);
    shop("-n paymnets").is_refused_with("no workload matches namespace paymnets");
    shop("-l a=b=c").is_refused_with("is not a label selector");
}

#[test]
fn the_config_file_gives_the_usual_flags_and_flags_win() {
    let scenario = two_breaks()
        .file("kube-rehearse.toml", "\u{feff}from = '1.32'\r\nto = '1.33'\r\noutput = 'json'\r\nnamespace = 'app'\r\n");
    scenario.run("check cluster").finds(1, &[A]);
    scenario.run("check cluster -A").finds(1, &[A, B]);
    scenario.run("check cluster --to 1.32.9").finds(0, &[]);
    assert!(scenario.run("check cluster -o text").stdout.contains("the settings in kube-rehearse.toml apply"));
    scenario.run("check cluster --config missing.toml").is_refused_with("missing.toml: No such file");
}

#[test]
fn a_fault_in_the_config_file_has_its_line() {
    for (text, message) in [
        ("\nto = 1.30", ":2: invalid type: floating point"),
        ("\nfail_on = []", ":2: unknown field `fail_on`"),
        ("kubeconfig = 'a'", ":1: unknown field `kubeconfig`"),
        ("\ndistro = 'ecs'", ":2: \"ecs\" is not one of"),
        ("\n[[ignore]]\ncode = 'webhook-down'", ":2: missing field `reason`"),
        ("\n[[ignore]]\nreason = 'a'", ":2: an ignore rule needs a code, a namespace, an object or a gap"),
        ("\n[[ignore]]\nreason = 'a'\ncode = 'typo'", ":2: \"typo\" is not a finding code"),
        ("\n[[ignore]]\nreason = 'a'\ngap = 'images:*'", ":2: \"images:*\" can match no missing fact"),
        ("\n[[ignore]]\nreason = 'a'\ngap = '*'\nexpires = '1/2/2027'", ":2: expires must be a date"),
    ] {
        two_breaks()
            .file("kube-rehearse.toml", text)
            .check(UPGRADE)
            .is_refused_with(&format!("kube-rehearse.toml{message}"));
    }
}

#[test]
fn a_rule_sets_aside_what_meets_all_its_conditions_until_it_expires() {
    for (rule, left) in [
        ("code = 'volume-type-disabled'", &[][..]),
        ("namespace = 'legacy-*'", &[A]),
        ("object = 'deployment/app/a'", &[B]),
        ("object = 'Deployment/b'\nexpires = 2999-01-01", &[A]),
        ("object = 'Deployment/b'\nexpires = '2020-01-01'", &[A, B]),
        ("namespace = 'app'\ncode = 'webhook-down'", &[A, B]),
        ("gap = '*'", &[A, B]),
    ] {
        let report = ignoring(two_breaks(), rule, UPGRADE).finds(i32::from(!left.is_empty()), left).json();
        assert_eq!(report["suppressed"].as_array().unwrap().len(), 2 - left.len(), "{rule}");
        assert_eq!(report["assumptions"].to_string().contains("expired on 2020-01-01"), rule.contains("2020"));
    }
    let unknown = Scenario::new([granted("p", assigning(7)), vec![deployment("web", non_root())]].concat());
    let report = ignoring(unknown, "gap = 'image:web:*'", "--from 1.24 --psp on").finds(0, &[]).json();
    assert_eq!([&report["suppressed"][0]["reason"], &report["suppressed"][0]["suppressed_by"]], ["known", "rule"]);
}

#[test]
fn with_a_baseline_only_new_or_worse_findings_fail() {
    let with_baseline = |scenario: Scenario, report: &Value| scenario.file("old.json", report.to_string());
    let first = two_breaks().check(UPGRADE).json();
    let same = with_baseline(two_breaks(), &first);
    let second = same.check(&format!("{UPGRADE} --baseline old.json")).finds(0, &[]).json();
    let text = same.run(&format!("check cluster {UPGRADE} --baseline old.json --all")).stdout;
    assert!(
        text.contains("Nothing new breaks · 2 findings in the baseline")
            && text.contains("Deployment app/a [volume-type-disabled]"),
        "{text}"
    );

    let grown = with_baseline(two_breaks(), &second).objects("cluster/c.json", [deployment("c", git_repo())]);
    grown.check(&format!("{UPGRADE} --baseline old.json")).finds(1, &["breaks volume-type-disabled c"]);
    let milder = two_breaks().check("--from 1.33").json();
    with_baseline(two_breaks(), &milder).check(&format!("{UPGRADE} --baseline old.json")).finds(1, &[A, B]);
    with_baseline(two_breaks(), &json!({}))
        .check("--from 1.33 --baseline old.json")
        .is_refused_with("old.json:1: cannot use this baseline");
}

/// Users keep baselines, so this one must match in every later release.
#[test]
fn a_schema_1_baseline_still_matches() {
    let run = run_in(
        &recording("shop-upgrade"),
        "check cluster -o json --fail-on changes --baseline ../../formats/baseline-1.json",
        b"",
    );
    assert_eq!(run.finds(0, &OLD_POLICIES).json()["suppressed"].as_array().unwrap().len(), 8);
}

#[test]
fn a_further_violation_on_a_known_workload_is_new() {
    let cluster = |spec| Scenario::new([namespace("app", &[("enforce", "baseline")]), deployment("web", spec)]);
    let known = cluster(json!({"hostPID": true})).check("--from 1.22").stdout;
    let again = |spec| cluster(spec).file("old.json", &known).file("kube-rehearse.toml", "baseline = 'old.json'");
    again(json!({"hostPID": true})).check("--from 1.22").finds(0, &[]);
    assert_eq!(again(json!({"hostPID": true})).check("--from 1.22 --no-baseline").code, 1);
    assert_eq!(again(json!({"hostPID": true, "hostIPC": true})).check("--from 1.22").code, 1);
}
