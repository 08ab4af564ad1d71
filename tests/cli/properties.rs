//! What must hold for any input, tried on recorded clusters that are shuffled, thinned and damaged.
//!
//! `ROUNDS` makes a run longer.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::manifests::*;
use crate::scenario::{Run, Scenario, recording};
use crate::terminal::{AS_ON_A_TERMINAL, assert_tame};

const CASES: [(&str, &str); 5] = [
    ("shop-upgrade", "--to 1.25"),
    ("current-upgrade", "--to 1.34"),
    ("drain", "--drain node2"),
    ("kubeadm-prepull", "--distro kubeadm --to 1.12.2"),
    ("openshift-run-level", "--to 4.11"),
];

const EVIDENCE: [&str; 10] = [
    "Node",
    "Pod",
    "ReplicaSet",
    "Namespace",
    "ServiceAccount",
    "Service",
    "EndpointSlice",
    "ClusterRole",
    "RoleBinding",
    "image",
];
/// Files cannot show that these were left out, so the report says that it takes them as complete.
const RULES: [&str; 3] = ["PodDisruptionBudget", "PodSecurityPolicy", "ValidatingWebhookConfiguration"];

pub(crate) fn rounds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("ROUNDS").map_or(usual, |it| it.parse().unwrap())
}

fn objects(case: &str) -> Vec<Value> {
    let file = std::fs::File::open(recording(case).join("cluster/objects.json.gz")).unwrap();
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap();
    let mut objects: Vec<Value> =
        serde_json::from_value(serde_json::from_str::<Value>(&text).unwrap()["items"].take()).unwrap();
    objects.iter_mut().for_each(|it| drop(it["metadata"].as_object_mut().unwrap().remove("managedFields")));
    objects
}

/// The recording's version and images, beside what the scenario has.
fn beside(scenario: Scenario, case: &str) -> Scenario {
    let own = recording(case).join("cluster");
    for name in ["version.json", "images"].into_iter().filter(|name| own.join(name).exists()) {
        std::os::unix::fs::symlink(own.join(name), scenario.path().join("cluster").join(name)).unwrap();
    }
    scenario
}

fn without_places(mut value: Value) -> Value {
    match &mut value {
        Value::Array(items) => items.iter_mut().for_each(|it| *it = without_places(it.take())),
        Value::Object(fields) => {
            fields.retain(|key, _| key != "file" && key != "line");
            fields.values_mut().for_each(|it| *it = without_places(it.take()));
        }
        _ => {}
    }
    value
}

#[track_caller]
fn assert_same(usual: &Value, other: &Value, context: &str) {
    let (usual, other) = (format!("{usual:#}"), format!("{other:#}"));
    assert!(usual == other, "{context}:\n{}", similar::TextDiff::from_lines(&usual, &other).unified_diff());
}

fn with_outcome(run: &Run, outcomes: &[&str]) -> BTreeSet<String> {
    let report = run.json();
    let found =
        report["findings"].as_array().unwrap().iter().filter(|it| outcomes.contains(&it["outcome"].as_str().unwrap()));
    found.map(|it| it["object"].to_string()).collect()
}

#[test]
fn order_and_layout_never_change_a_report() {
    for (case, change) in CASES {
        let mut objects = objects(case);
        let usual = without_places(beside(Scenario::new(objects.clone()), case).check(change).json());
        for seed in rounds(2) {
            let mut dice = Rng::with_seed(seed);
            dice.shuffle(&mut objects);
            let (list, documents) = objects.split_at(dice.usize(1..objects.len()));
            let documents = String::from_iter(documents.iter().map(|it| format!("---\n{it}\n")));
            let scenario =
                Scenario::empty().objects("cluster/z/list.json", list.to_vec()).file("cluster/a.yaml", documents);
            let shuffled = without_places(beside(scenario, case).check(change).json());
            assert_same(&usual, &shuffled, &format!("{case}, seed {seed}"));
        }
    }
}

#[test]
fn a_second_copy_of_everything_changes_no_report() {
    for (case, change) in CASES {
        let once = || beside(Scenario::new(objects(case)), case);
        let twice = once().objects("cluster/again.json", objects(case));
        assert_same(&without_places(once().check(change).json()), &without_places(twice.check(change).json()), case);
    }
}

#[test]
fn of_two_copies_of_a_pod_the_last_counts() {
    let is_evicted = |it: &Value| it["kind"] == "Pod" && it["spec"]["nodeName"] == "node2";
    let (pods, others): (Vec<_>, Vec<_>) = objects("drain").into_iter().partition(is_evicted);
    let moved = || pods.iter().map(|pod| pod.clone().with(json!({"spec": {"nodeName": "node1"}})));
    let both = Scenario::new([others.clone(), pods.clone()].concat()).objects("cluster/z.json", moved());
    let (both, last) = (beside(both, "drain"), beside(Scenario::new(others.into_iter().chain(moved())), "drain"));
    let run = both.check("--drain node2");
    assert_eq!(run.found(), last.check("--drain node2").found());
    assert!(run.gap("redefined").to_string().contains(pods[0]["metadata"]["name"].as_str().unwrap()));
}

#[test]
fn a_change_that_changes_nothing_breaks_nothing() {
    for (case, _) in CASES {
        let is_declared = |it: &Value| it["metadata"]["ownerReferences"].is_null() && it["kind"] != "Node";
        // One recording was made on a newer server than it names, so it has these in a version from its future.
        let same = objects(case).into_iter().filter(is_declared).filter(|it| it["kind"] != "PriorityClass");
        let run = beside(Scenario::new(objects(case)), case).objects("same.json", same).check("--apply same.json");
        assert_eq!(with_outcome(&run, &["breaks", "changes", "disrupts"]), BTreeSet::new(), "{case}");
    }
}

#[test]
fn less_evidence_never_turns_breaks_into_safe_without_a_word() {
    for (case, change) in &CASES[..4] {
        let all = objects(case);
        let whole = beside(Scenario::new(all.clone()), case).check(change);
        let broken = with_outcome(&whole, &["breaks"]);
        assert!(!broken.is_empty(), "{case}");
        let words = |run: &Run| (run.json()["not_checked"].take(), run.json()["assumptions"].take());
        let is_there = |kind: &&str| *kind == "image" || all.iter().any(|it| it["kind"] == *kind);
        for kind in EVIDENCE.into_iter().chain(RULES).filter(is_there) {
            let thinned = beside(Scenario::new(all.iter().filter(|it| it["kind"] != kind).cloned()), case);
            if kind == "image" {
                std::fs::remove_file(thinned.path().join("cluster/images")).ok();
            }
            let run = thinned.check(change);
            if run.code == 2 {
                run.is_refused_with(&format!("the input has no {kind}s"));
                continue;
            }
            let lost = &broken - &with_outcome(&run, &["breaks", "unknown", "already-broken"]);
            let is_assumed = RULES.contains(&kind)
                && words(&run).1.to_string().contains("policies, webhooks and PodDisruptionBudgets");
            let is_told = is_assumed || words(&run) != words(&whole);
            assert!(lost.is_empty() || is_told, "{case} with no {kind} is silent on {lost:?}");
        }
    }
}

fn pointers(value: &Value, own: String, all: &mut Vec<String>) {
    let step = |key: &str| format!("{own}/{}", key.replace('~', "~0").replace('/', "~1"));
    match value {
        Value::Array(items) => items.iter().enumerate().for_each(|(at, it)| pointers(it, step(&at.to_string()), all)),
        Value::Object(fields) => fields.iter().for_each(|(key, it)| pointers(it, step(key), all)),
        _ => {}
    }
    all.push(own);
}

/// Mostly of the same type, since another is refused on loading and reaches no further.
fn damaged(value: &Value, dice: &mut Rng) -> Value {
    const TEXTS: [&str; 16] = [
        "",
        "é",
        "\u{1b}[2J\u{9b}\r\u{202e}",
        "9999999999999999999999Ei",
        "-1",
        "1e400",
        "99999999999%",
        "v1.65535.0",
        "a:b@sha256:",
        "/",
        "*",
        "<script>",
        "0000-00-00T00:00:00Z",
        "9999-12-31T23:59:59Z",
        "4294967295/4294967295",
        "..",
    ];
    let numbers = [json!(0), json!(-1), json!(i32::MAX), json!(i64::MAX), json!(i64::MIN), json!(u64::MAX)];
    match value {
        _ if dice.u8(..10) == 0 => Value::Null,
        Value::String(text) if dice.bool() => format!("{text}{}", dice.choice(TEXTS).unwrap()).into(),
        Value::String(_) => dice.choice(TEXTS).unwrap().into(),
        Value::Number(_) => dice.choice(numbers).unwrap(),
        Value::Bool(flag) => (!flag).into(),
        Value::Array(items) if dice.bool() => [&items[..], items].concat().into(),
        Value::Array(_) => json!([]),
        _ => json!({}),
    }
}

#[test]
fn damaged_objects_never_panic_or_reach_the_terminal_raw() {
    let (recorded, mut judged) = (CASES.map(|(case, _)| objects(case)), 0);
    for seed in rounds(15) {
        let (mut dice, index) = (Rng::with_seed(seed), seed as usize % CASES.len());
        let ((case, change), mut objects) = (CASES[index], recorded[index].clone());
        let is_dull = |it: &Value| it["metadata"]["name"].as_str().unwrap().starts_with("system:");
        let mut chosen = Vec::from_iter(objects.iter_mut().filter(|it| !is_dull(it)));
        for _ in 0..40 {
            let (at, mut all) = (dice.usize(..chosen.len()), Vec::new());
            pointers(chosen[at], String::new(), &mut all);
            all.retain(|it| !["", "/kind", "/apiVersion", "/metadata", "/metadata/name"].contains(&it.as_str()));
            if let Some(field) = dice.choice(all).and_then(|pointer| chosen[at].pointer_mut(&pointer)) {
                *field = damaged(field, &mut dice);
            }
        }
        let command = dice
            .choice([
                "check --all",
                "check -o markdown",
                "check -o junit",
                "check -o html",
                "check -o json",
                "check -o sarif",
                "fix",
            ])
            .unwrap();
        let run =
            beside(Scenario::new(objects), case).run_after(AS_ON_A_TERMINAL, &format!("{command} cluster {change}"));
        let context = format!("{command} on {case}, seed {seed}");
        assert!((0..=3).contains(&run.code), "{context}: {}", run.stderr);
        assert_tame(&run, &context);
        judged += u64::from(run.code != 2);
    }
    assert!(judged > rounds(15).end / 3, "only {judged} got past loading");
}
