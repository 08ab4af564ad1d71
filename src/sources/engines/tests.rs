//! The programs here are scripts that replay output of the real shape.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::*;
use crate::json::json;
use crate::model::addons::engines::tests::{
    cel_policy, cluster_policy, constraint, exception, object, pod, policies, scoped, template, with,
};
use crate::sources::world_of;

/// A folder with a script in the place of each engine's program.
struct StandIn(TempDir);

impl StandIn {
    /// The script can keep files in `$here`.
    fn new(script: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let source = folder.path().join("script");
        fs::write(&source, format!("#!/bin/sh\nhere=${{0%/*}}\necho \"$@\" >> \"$here/runs\"\n{script}\n")).unwrap();
        for name in ["kyverno", "gator"] {
            // A file that this process wrote could still be open in another test's fork, and so be too busy to run.
            assert!(Command::new("install").arg(&source).arg(folder.path().join(name)).status().unwrap().success());
        }
        Self(folder)
    }

    fn judge_within(&self, limits: ProgramLimits, objects: &[Value], subjects: &[Value]) -> Vec<Vec<EngineDecision>> {
        let shop = with(object("v1", "Namespace", "shop", json!({})), "metadata.labels.tier", json!("prod"));
        let (world, policies) = (world_of(&[shop], "1.33", "generic"), policies(objects));
        judge_with(self.0.path().as_os_str(), limits, &Vec::from_iter(&policies), &world, subjects).unwrap()
    }

    fn judge(&self, objects: &[Value], subjects: &[Value]) -> Vec<Vec<EngineDecision>> {
        self.judge_within(LIMITS, objects, subjects)
    }

    fn kept(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }
}

fn print(output: &Value, code: u8) -> String {
    format!("cat <<'END'\n{output}\nEND\nexit {code}")
}

/// Each result is a policy, a rule, an outcome and a pod.
fn report(results: &[[&str; 4]]) -> String {
    let canary = [kyverno::CANARY, kyverno::CANARY, "pass", "default/kube-rehearse-canary"];
    let code = u8::from(results.iter().any(|[_, _, result, _]| *result != "pass"));
    let results = results.iter().chain([&canary]).map(|[policy, rule, result, pod]| {
        let (namespace, name) = pod.split_once('/').unwrap();
        json!({"source": "kyverno", "policy": policy, "rule": rule, "result": result, "message": "name\na team",
            "resources": [{"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name}]})
    });
    print(&json!({"kind": "ClusterReport", "results": results.collect::<Value>()}), code)
}

fn violation(message: &str, object: &Value) -> Value {
    json!({"target": "admission.k8s.gatekeeper.sh", "msg": message, "constraint": constraint("c"),
        "enforcementAction": "deny", "violatingObject": object, "trace": null})
}

#[track_caller]
fn assert_unknown(decision: &EngineDecision, cause: &str) {
    assert!(matches!(decision, EngineDecision::Unknown(text) if text.contains(cause)), "{decision:?} lacks {cause:?}");
}

#[test]
fn a_missing_program_gives_no_answer() {
    let (folder, policies) = (TempDir::new().unwrap(), policies(&[cluster_policy("p")]));
    fs::write(folder.path().join("kyverno"), "not executable").unwrap();
    let world = world_of(&[pod("shop/a")], "1.33", "generic");
    assert_eq!(judge_with(folder.path().as_os_str(), LIMITS, &[&policies[0]], &world, &[pod("shop/a")]), None);
}

#[test]
fn kyvernos_results_become_rulings_in_one_run() {
    let program = StandIn::new(&report(&[
        ["p", "team", "fail", "shop/a"],
        ["p", "team", "pass", "shop/b"],
        ["v", "", "fail", "shop/b"],
        ["v", "evaluation", "error", "shop/a"],
        ["p", "team", "fail", "kube-system/c"],
    ]));
    let pods = ["shop/a", "shop/b", "kube-system/c"].map(pod);
    let engine_decisions = program.judge(&[cluster_policy("p"), cel_policy("v", "false")], &pods);
    let blocked = "admission webhook \"validate.kyverno.svc-fail\" denied the request: resource was blocked \
        due to the following policies p: team: name a team";
    assert_eq!(engine_decisions[0][..2], [EngineDecision::Refuses(blocked.into()), EngineDecision::Admits]);
    assert_unknown(&engine_decisions[0][2], "by default");
    assert_unknown(&engine_decisions[1][0], "could not evaluate");
    let failed =
        "admission webhook \"vpol.validate.kyverno.svc-fail\" denied the request: Policy v failed: name a team";
    assert_eq!(engine_decisions[1][1], EngineDecision::Refuses(failed.into()));
    assert_eq!(program.kept("runs").lines().count(), 1);
}

#[test]
fn a_rule_that_audits_refuses_nothing() {
    let mut policy = cluster_policy("p");
    let audit = with(policy["spec"]["rules"][0].clone(), "validate.failureAction", json!("Audit"));
    crate::json::push(&mut policy["spec"]["rules"], with(audit, "name", json!("note")));
    let program = StandIn::new(&report(&[["p", "note", "fail", "shop/a"]]));
    assert_eq!(program.judge(&[policy], &[pod("shop/a")]), [[EngineDecision::Admits]]);
}

#[test]
fn subjects_of_one_name_are_kept_apart() {
    let [passes, fails] = ["pass", "fail"].map(|result| report(&[["p", "team", result, "shop/a"]]));
    let program = StandIn::new(&format!("if grep -q team subjects.yaml; then\n{passes}\nfi\n{fails}"));
    let labelled = with(pod("shop/a"), "metadata.labels.team", json!("a"));
    let engine_decisions = program.judge(&[cluster_policy("p")], &[pod("shop/a"), labelled]);
    assert!(
        matches!(engine_decisions[0][..], [EngineDecision::Refuses(_), EngineDecision::Admits]),
        "{engine_decisions:?}"
    );
}

#[test]
fn one_bad_policy_leaves_the_others_their_answers() {
    let program = StandIn::new(&format!("grep -q bad policies.yaml && exit 0\n{}", report(&[])));
    let engine_decisions = program.judge(&["a", "bad", "c"].map(cluster_policy), &[pod("shop/a")]);
    assert_unknown(&engine_decisions[1][0], "did not load");
    assert_eq!([&engine_decisions[0][0], &engine_decisions[2][0]], [&EngineDecision::Admits; 2]);
}

#[test]
fn a_run_that_goes_wrong_admits_nothing() {
    let skipped =
        format!("echo 'Policies Skipped (as required variables are not provided by the user):'\n{}", report(&[]));
    let (kyverno, gatekeeper) = ([cluster_policy("p")], [constraint("c"), template("a")]);
    for (objects, script, cause) in [
        (&kyverno[..], "echo 'Error: no good' >&2; exit 1".into(), "kyverno failed: Error: no good"),
        (&kyverno, "echo '{\"results\": ['".into(), "could not be read"),
        (&kyverno, skipped, "skipped it"),
        (&kyverno, report(&[]).replace("exit 0", "exit 1"), "kyverno failed"),
        (&kyverno, report(&[["stranger", "team", "fail", "shop/a"]]), "could not be read"),
        (&gatekeeper, "exit 0".into(), "could not be read"),
        (&gatekeeper, "echo null; exit 2".into(), "gator failed"),
        (&gatekeeper, print(&json!([{"renamed": 1}]), 1), "could not be read"),
        (&gatekeeper, print(&json!([violation("unable to match constraints: a", &pod("shop/a"))]), 1), "evaluate"),
    ] {
        assert_unknown(&StandIn::new(&script).judge(objects, &[pod("shop/a")])[0][0], cause);
    }
}

#[test]
fn time_and_output_are_bounded() {
    for (script, limits, cause) in [
        ("exec sleep 30", ProgramLimits { time: Duration::from_millis(200), ..LIMITS }, "took over"),
        ("head -c 2000 /dev/zero; exec sleep 30", ProgramLimits { output_bytes: 1000, ..LIMITS }, "printed over"),
    ] {
        assert_unknown(
            &StandIn::new(script).judge_within(limits, &[cluster_policy("p")], &[pod("shop/a")])[0][0],
            cause,
        );
    }
}

#[test]
fn a_policy_with_an_obstacle_is_never_handed_over() {
    let program = StandIn::new(&report(&[]));
    assert_unknown(&program.judge(&[cel_policy("v", "http.Get('a').ok")], &[pod("shop/a")])[0][0], "network");
    assert_eq!(program.kept("runs"), "");
}

#[test]
fn a_redacted_value_matters_only_to_a_policy_that_reads_it() {
    let subject = with(pod("shop/a"), "spec.containers.0.env", json!([{"name": "A", "value": "<redacted>"}]));
    let objects = [cluster_policy("p"), cel_policy("v", "object.spec.containers[0].env[0].value != 'a'")];
    let engine_decisions = StandIn::new(&report(&[])).judge(&objects, &[subject]);
    assert_eq!(engine_decisions[0], [EngineDecision::Admits]);
    assert_unknown(&engine_decisions[1][0], "reads env");
}

#[test]
fn the_program_gets_a_private_folder_that_is_removed() {
    let keep = "pwd > \"$here/folder\"; ls -ld . > \"$here/mode\"; env > \"$here/env\"; cp *.yaml \"$here\"";
    let program = StandIn::new(&format!("{keep}\n{}", report(&[])));
    program.judge(&[cluster_policy("p"), exception("p")], &[pod("shop/a")]);
    assert!(program.kept("mode").starts_with("drwx------"));
    assert!(!Path::new(program.kept("folder").trim()).exists());
    assert!(program.kept("env").contains("no-kubeconfig") && !program.kept("env").contains("CARGO_PKG"));
    assert!(program.kept("values.yaml").contains(r#""tier":"prod""#));
    assert!(program.kept("exceptions.yaml").contains("spare"));
}

#[test]
fn gators_violations_become_rulings() {
    let namespace = object("v1", "Namespace", "shop", json!({}));
    let results = json!([violation("b", &pod("shop/a")), violation("a", &pod("shop/a")), violation("c", &namespace)]);
    let program = StandIn::new(&format!("cp input.json \"$here\"\n{}", print(&results, 1)));
    let engine_decisions =
        program.judge(&[scoped("validation.gatekeeper.sh"), template("a")], &["shop/a", "shop/b"].map(pod));
    let denied = "admission webhook \"validation.gatekeeper.sh\" denied the request: [c] a [c] b";
    assert_eq!(engine_decisions, [[EngineDecision::Refuses(denied.into()), EngineDecision::Admits]]);
    let input = program.kept("input.json");
    assert!(input.contains("ConstraintTemplate") && input.contains("prod") && !input.contains("scoped"), "{input}");
    assert_eq!(
        StandIn::new("printf null").judge(&[constraint("c"), template("a")], &[pod("shop/a")]),
        [[EngineDecision::Admits]]
    );
}
