//! What `-v` logs.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::leaks::assert_discreet;
use crate::managers::release;
use crate::manifests::*;
use crate::mock::api::{connected, kubeconfig, serving, status};
use crate::mock::registry::{Registry, basic};
use crate::mock::server::{Response, Server};
use crate::scenario::{Run, Scenario};
use crate::terminal::{AS_ON_A_TERMINAL, assert_tame};

#[track_caller]
fn assert_logs(run: &Run, parts: &[&str]) {
    for part in parts {
        assert!(run.stderr.contains(part), "{part} is not in {}", run.stderr);
    }
}

#[test]
fn a_failed_list_can_be_diagnosed_and_the_report_is_the_same() {
    let has_failed = AtomicBool::new(false);
    let server = serving("v1.33.1", vec![deployment("web", git_repo())], move |request| match &*request.path {
        "/apis/batch/v1/jobs" => Some(status(403)),
        "/api/v1/pods" if !has_failed.swap(true, Ordering::SeqCst) => Some(status(503)),
        _ => None,
    });
    let (scenario, address) = (connected(&server), server.address);
    let run = scenario.run("-v check -o json");
    assert_logs(
        &run,
        &[
            &format!("reading the kubeconfig {}/kubeconfig", scenario.path().display()),
            &format!("context test: server http://{address}, proxy none"),
            &format!(
                "GET http://{address}/api/v1/pods?limit=500&includeUninitialized=true: 503 Service Unavailable in "
            ),
            "/api/v1/pods: attempt 2 of 5 follows in 250ms",
            "/apis/batch/v1/jobs: given up after attempt 1: as scripted",
            "cannot list jobs: forbidden",
        ],
    );
    let quiet = scenario.run("check -o json");
    assert_eq!(
        (run.code, &run.json()["findings"], quiet.stderr.lines().count()),
        (quiet.code, &quiet.json()["findings"], 1)
    );
    assert!(!run.stderr.contains("DEBUG"));
    assert_logs(&scenario.run("snapshot saved -vv"), &["listed 1 deployments"]);
}

#[test]
fn a_proxy_that_refuses_is_named_with_the_whole_chain_of_causes() {
    let proxy = Server::start(|_| status(407));
    let text = kubeconfig(&proxy, json!({}))
        .replace("\"server\"", &format!("\"proxy-url\":\"http://ann:hunter2@{}\",\"server\"", proxy.address));
    let run = Scenario::empty().file("kubeconfig", text).run("check -v");
    assert_discreet(&run);
    assert_logs(&run, &[&format!("proxy http://{}", proxy.address), "(Connect): ", "proxy authorization required"]);
}

#[test]
fn no_credential_reaches_the_log() {
    let blobs = Server::start(|_| status(0));
    let signed = format!("http://{}/hunter2?signature=hunter2", blobs.address);
    let registry = Registry::with(&[("web:1", "")]).serve_with(move |request| match request.header("authorization") {
        _ if request.path == "/token" => Some(Response::json(200, json!({"token": "hunter2-registry"}))),
        "" => {
            let challenge = format!("Bearer realm=\"http://{}/token\"", request.header("host"));
            Some(status(401).header("WWW-Authenticate", challenge))
        }
        _ if request.path.contains("/blobs/") => Some(status(307).header("Location", signed.clone())),
        _ => None,
    });
    let auths = json!({"auths": {registry.address.to_string(): {"auth": basic("ann:hunter2")}}}).to_string();
    let secret = object("v1", "Secret", "pull").with(json!({"data": {".dockerconfigjson": basic(&auths)}}));
    let web = deployment("web", non_root().with(json!({"imagePullSecrets": [{"name": "pull"}]})));
    let server = serving("v1.33.1", vec![web, secret, release("Secret", 2, "deployed")], |_| None);
    let exec = json!({"command": "login", "args": ["--key=hunter2"], "env": [{"name": "KEY", "value": "hunter2"}]});
    let scenario = Scenario::empty()
        .file("kubeconfig", kubeconfig(&server, json!({"exec": exec})))
        .file(".docker/config.json", &auths)
        .program("login", r#"echo '{"status": {"token": "hunter2-cluster"}}'"#);
    let run = scenario.run_with(&registry, "snapshot saved -vvvv --use-pull-secrets");
    assert_discreet(&run);
    assert!(!blobs.asked("hunter2").is_empty() && !run.stderr.contains(&basic("ann:hunter2")));
    assert_logs(
        &run,
        &["credential plugin login", "/secrets/pull: 200 OK", "HEAD manifest 1 of http://", "GET blob sha256:"],
    );
    // These are how the libraries' own events start.
    for theirs in ["requesting", "connecting to", "Pulling", "stream closed"] {
        assert!(!run.stderr.contains(theirs), "{}", run.stderr);
    }
}

#[test]
fn a_servers_words_stay_text_and_every_command_takes_the_flag() {
    let server = serving("v1.33.1", Vec::new(), |request| {
        request.path.ends_with("/jobs").then(|| Response::json(403, json!({"message": "a\u{1b}[2J\u{202e}\nINFO b"})))
    });
    let run = connected(&server).run_after(AS_ON_A_TERMINAL, "check -v");
    assert_tame(&run, "check");
    assert_logs(&run, &["202e}\\nINFO b"]);
    for command in ["demo", "explain", "completions bash", "roll --status", "fix", "merge a.json"] {
        assert_logs(&connected(&server).run(&format!("{command} --verbose")), &["INFO kube-rehearse 0."]);
    }
}
