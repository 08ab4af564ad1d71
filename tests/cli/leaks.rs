//! No secret reaches a snapshot, a report or an error.

mod planted;

use serde_json::json;

use crate::manifests::*;
use crate::mock::api::{connected, kubeconfig, serving};
use crate::mock::registry::Registry;
use crate::mock::server::{Response, Server};
use crate::placed::{claiming, nodes, replicas};
use crate::scenario::{Run, Scenario, command};

#[track_caller]
pub(crate) fn assert_discreet(run: &Run) {
    let all = format!("{}{}", run.stdout, run.stderr);
    assert!(!all.contains("hunter2") && !all.contains("panicked"), "{all}");
}

#[test]
fn a_snapshot_records_a_failure_in_none_of_the_servers_words() {
    let server = serving("v1.33.1", vec![deployment("web", non_root())], |request| {
        let message = "conversion webhook failed: Post https://ann:hunter2@db.internal/convert";
        let is_failing = request.path.ends_with("/jobs") || request.path.ends_with("/policy/v1");
        is_failing.then(|| Response::json(400, json!({"message": message})))
    });
    let (scenario, mirror) = (connected(&server), Server::start(|_| Response::json(0, json!({}))));
    let run = scenario.run_with(&mirror, "snapshot saved");
    assert_discreet(&run);
    assert!(run.stdout.contains("db.internal"), "{}", run.stdout);
    let saved = scenario.contents("saved");
    assert!(
        saved.contains("policy/v1 failed: 400 Bad Request\"") && saved.contains("the mirror is unreachable"),
        "{saved}"
    );
    assert!(!saved.contains("db.internal") && !saved.contains("127.0.0.1"), "{saved}");
}

#[test]
fn hashed_handles_count_against_an_attach_limit_as_the_real_ones_do() {
    for (handles, is_stranded) in [(["hunter2-a", "hunter2-b"], true), (["hunter2-a", "hunter2-a"], false)] {
        let drivers = json!({"spec": {"drivers": [{"name": "disk", "allocatable": {"count": 1}}]}});
        let mut objects = [nodes(2), vec![object("storage.k8s.io/v1", "CSINode", "n2").with(drivers)]].concat();
        for (node, (name, handle)) in (1..).zip(["a", "b"].into_iter().zip(handles)) {
            let spec = json!({"csi": {"driver": "disk", "volumeHandle": handle}, "mountOptions": ["password=hunter2"]});
            objects.push(object("v1", "PersistentVolume", name).with(json!({"spec": spec})));
            objects.push(object("v1", "PersistentVolumeClaim", name).with(json!({"spec": {"volumeName": name}})));
            objects.extend(replicas(name, &[node], claiming(name)));
        }
        let scenario = connected(&serving("v1.33.1", objects, |_| None));
        scenario.run("snapshot saved");
        assert!(!scenario.contents("saved").contains("hunter2"));
        let run = scenario.run("check saved -o json --drain n1");
        assert_eq!(run.stdout.contains("exceed max volume count"), is_stranded, "{}", run.stdout);
    }
}

#[test]
fn a_defect_that_hangs_on_a_redacted_value_is_not_checked_rather_than_missed() {
    let share = mounting(json!({"nfs": {"server": "old.example", "path": "/"}}));
    let row = "format = 1\ndate = 2026-01-01\n[[defect]]\nid = 'nfs'\ncomponent = 'kubernetes'\naffected = [{ from = '1.34' }]\nkinds = ['Pod']\n\
        when = \"object.spec.volumes.exists(it, it.nfs.server == 'old.example')\"\noutcome = 'breaks'\nstage = 'kubelet'\n\
        message = 'm'\nsource = 's'\n";
    let scenario = connected(&serving("v1.33.1", vec![deployment("web", share)], |_| None)).file("own.toml", row);
    scenario.run("check -o json --to 1.34 --data own.toml").finds(1, &["breaks known-defect web"]);
    scenario.run("snapshot saved");
    let run = scenario.run("check saved -o json --to 1.34 --data own.toml");
    assert!(run.stdout.contains("nfs (it depends on a value that is redacted"), "{}", run.stdout);
}

#[test]
fn an_excerpt_and_a_diff_show_no_more_than_the_table_allows() {
    let manifest = "{apiVersion: storage.k8s.io/v1beta1, kind: StorageClass, metadata: {name: a}, \
        mountOptions: [password=hunter2], parameters: {key: hunter2}}";
    let scenario = Scenario::empty()
        .file("a.yaml", format!("---\n{manifest}\n"))
        .file("b.yaml", "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: b}\nspec: {own: hunter2, selector: {}}");
    for (command, shown) in [("check a.yaml --from 1.21", "{key: <redacted>}"), ("fix b.yaml --from 1.24", "own: ")] {
        let run = scenario.run(command);
        assert_discreet(&run);
        assert!(run.stdout.contains(shown) && run.stdout.contains("<redacted>"), "{}{}", run.stdout, run.stderr);
    }
}

#[test]
fn no_error_quotes_the_login_of_a_url() {
    for url in ["https://ann:hunter2@m.example", "ann:hunter2@m.example", "https://ann:a/b=c#'hunter2@m.example/v2"] {
        for setting in [
            "registry-mirror = \"docker.io=URL\"",
            "registry-mirror = [\"docker.io=URL\"]",
            "registry-mirror = [\"docker.io=URL\"",
            "registry-mirror = [[\"a b URL\"]]",
            "registry-mirrors = [\"URL\"]",
            "\"URL\" = 1",
            "plain-http = \"URL\"",
            "offline = \"URL\"",
            "output = \"URL\"",
            "to = \"URL\"",
            "baseline = \"URL\"",
        ] {
            let scenario = Scenario::new([deployment("web", json!({}))]);
            let run = scenario.file("kube-rehearse.toml", setting.replace("URL", url)).run("check cluster --from 1.33");
            assert_discreet(&run);
            run.is_refused_with("error: ");
        }
        for arguments in [
            "check --registry-mirror docker.io=URL",
            "check --registry-mirror URL",
            "check --registry-mirror a=b URL",
            "check --registry-mirrors=docker.io=URL",
            "check --request-timeout URL",
            "check --kubeconfig URL",
            "check --offline=URL",
            "snapshot saved docker.io=URL",
            "URL",
        ] {
            let run = Scenario::empty().run(&arguments.replace("URL", url));
            assert_discreet(&run);
            run.is_refused_with("error: ");
        }
    }
}

#[test]
fn the_login_of_a_server_or_a_proxy_is_never_printed() {
    let (dead, registry) = (Server::start(|_| Response::json(0, json!({}))), Registry::default().serve());
    for login in ["ann:hunter2", "ann:1/hunter2", "hunter2:1#a", "ann:hunter2 a"] {
        let url = format!("http://{login}@{}", dead.address);
        let plain = kubeconfig(&dead, json!({}));
        let as_server = plain.replace(&format!("http://{}", dead.address), &url);
        let as_proxy = plain.replace("\"server\"", &format!("\"proxy-url\":\"{url}\",\"server\""));
        for text in [as_server, as_proxy] {
            let run = Scenario::empty().file("kubeconfig", text).run("check -vv");
            assert_discreet(&run);
            assert!(run.code >= 2, "{}", run.stderr);
        }
        let scenario = Scenario::new([]).objects("new.json", [deployment("web", non_root())]);
        let arguments = format!("check new.json --from 1.33 -vv --registry-mirror *=http://{}", registry.address);
        let run = Run::of(command(scenario.path(), &arguments).env("HTTPS_PROXY", &url));
        assert_discreet(&run);
        assert!(run.stderr.contains("HTTPS_PROXY="), "{}", run.stderr);
    }
}
