//! When a missing image fact matters, and what stands in for it.

use serde_json::{Value, json};

use crate::manifests::*;
use crate::scenario::Scenario;

#[test]
fn a_healthy_cluster_with_no_image_facts_is_safe_and_fits_a_screen() {
    let mut cluster = webhook("Validating", "w0", json!({}));
    cluster.push(namespace("app", &[("enforce", "baseline"), ("warn", "restricted")]));
    cluster.extend((0..60).map(|number| deployment(&format!("w{number}"), non_root())));
    let scenario = Scenario::new(cluster);
    let run = scenario.run("check cluster --from 1.33");
    assert_eq!(run.code, 0);
    assert!(
        run.stdout.lines().count() <= 14 && run.stdout.lines().all(|line| line.chars().count() <= 120),
        "{}",
        run.stdout
    );
    assert_eq!(scenario.check("--from 1.33").gap("images").as_array().unwrap().len(), 60);
}

#[test]
fn an_image_that_the_change_touches_is_unknown_and_named() {
    for spec in [non_root(), json!({})] {
        let run = Scenario::new([granted("p", assigning(7)), vec![deployment("web", spec)]].concat())
            .check("--psp on --from 1.24");
        assert!(run.finds(3, &["unknown image-unknown web"]).on("web")["message"].as_str().unwrap().contains("web:1"));
        assert_eq!(run.json()["verdict"], "incomplete");
    }
}

#[test]
fn another_pod_of_the_same_image_is_evidence() {
    let waiting = |message: &str| json!({"status": {"phase": "Pending", "containerStatuses": [{"name": "main", "state": {"waiting": {"message": message}}}]}});
    let after_adding_non_root = |witness: Value| {
        let scenario = Scenario::new([deployment("web", json!({})), witness.with(in_namespace("elsewhere"))]);
        scenario.objects("new.json", [deployment("web", non_root())]).check("--from 1.34 --apply new.json")
    };
    after_adding_non_root(running("web", non_root())).finds(0, &[]);
    after_adding_non_root(running("web", json!({}))).finds(3, &["unknown image-unknown web"]);
    let refused = running("web", non_root())
        .with(waiting("container has runAsNonRoot and image has non-numeric user (app), cannot verify"));
    after_adding_non_root(refused)
        .finds(1, &["already-broken image-user-not-numeric web", "breaks image-user-not-numeric web"]);
}

#[test]
fn the_kubelet_judges_each_form_of_user() {
    for (user, expected) in [
        ("", Some("image-runs-as-root")),
        ("0:5", Some("image-runs-as-root")),
        ("root", Some("image-user-not-numeric")),
        ("app:5", Some("image-user-not-numeric")),
        ("5:0", None),
    ] {
        let run = Scenario::new([deployment("web", non_root())])
            .images(&[("docker.io/library/web:1", user)])
            .check("--from 1.33");
        assert_eq!(run.found(), Vec::from_iter(expected.map(|code| format!("already-broken {code} web"))), "{user}");
    }
}

#[test]
fn a_certain_refusal_beats_an_unknown_image() {
    let scenario =
        Scenario::new([namespace("app", &[])]).objects("new.json", [deployment("web", non_root().with(git_repo()))]);
    scenario.check("--from 1.34 --apply new.json").finds(1, &["breaks volume-type-disabled web"]);
}

#[test]
fn a_broken_layout_is_an_error() {
    let scenario = || Scenario::new([deployment("web", non_root())]).images(&[("web:1", "")]);
    scenario()
        .file("cluster/images/blobs/sha256/c0", "{\n oops")
        .check("--from 1.33")
        .is_refused_with("c0:2: invalid JSON");
    let escaping = json!({"manifests": [{"digest": "sha256:../../objects.json"}]}).to_string();
    scenario().file("cluster/images/index.json", escaping).check("--from 1.33").is_refused_with("is not a digest");
}
