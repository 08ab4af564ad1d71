//! Reading a cluster, and a cluster that misbehaves.

mod logins;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::manifests::*;
use crate::mock::api::{connected, kubeconfig, serving, status};
use crate::mock::server::{Request, Response, Server};
use crate::scenario::{Run, Scenario, command};

const CHECK: &str = "check -o json --to 1.33";
const BREAKS: &[&str] = &["breaks volume-type-disabled w4"];

/// Three pages of Deployments, of which the last one breaks.
fn cluster(script: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static) -> Server {
    let workloads =
        (0..5).map(|number| deployment(&format!("w{number}"), if number == 4 { git_repo() } else { json!({}) }));
    serving("v1.32.3", workloads.chain([namespace("app", &[])]).collect(), script)
}

fn refusing(resource: &'static str, code: u16) -> impl Fn(&Request) -> Option<Response> {
    move |request| request.path.ends_with(resource).then(|| status(code))
}

#[test]
fn it_only_reads_in_pages_and_leaves_other_apis_alone() {
    let server = cluster(|_| None);
    let run = connected(&server).run(CHECK);
    assert_eq!(run.finds(1, BREAKS).json()["workloads"], 5);
    assert_eq!(run.stderr, format!("Reading http://{} (v1.32.3)\n", server.address));
    assert!(
        server.asked("/").iter().all(|it| it.method == "GET" && it.header("authorization") == "Bearer cluster-token")
    );
    assert_eq!(Vec::from_iter(server.asked("deployments").iter().map(|it| it.query["limit"].clone())), ["500"; 3]);
    assert!(server.asked("metrics.k8s.io").is_empty());
}

#[test]
fn the_shipped_role_grants_just_what_is_listed() {
    let table: Value = toml::from_str(include_str!("../../data/resources.toml")).unwrap();
    let listed = table["resources"].as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap());
    let role = include_str!("../../deploy/rbac.yaml");
    let rules = role.split("resources:").skip(1).map(|rule| rule.split_once("verbs: [").unwrap());
    let granted = rules
        .filter(|(_, verbs)| verbs.starts_with("list]"))
        .flat_map(|(names, _)| names.split(|c: char| !c.is_alphanumeric()));
    assert_eq!(BTreeSet::from_iter(granted.filter(|name| !name.is_empty())), BTreeSet::from_iter(listed));
}

#[test]
fn an_expired_token_restarts_the_list_and_counts_nothing_twice() {
    let expired = AtomicBool::new(false);
    let server = cluster(move |request| {
        (request.query.contains_key("continue") && !expired.swap(true, Ordering::SeqCst)).then(|| status(410))
    });
    let scenario = connected(&server);
    assert_eq!(scenario.run("snapshot saved").stdout, "Saved 6 objects, 0 images, 0 Helm releases to saved\n");
    assert_eq!(server.asked("deployments").iter().filter(|it| !it.query.contains_key("continue")).count(), 2);
    scenario.run("check saved -o json").finds(1, BREAKS);
}

#[test]
fn it_backs_off_for_as_long_as_it_is_told() {
    let attempts = AtomicUsize::new(0);
    let server = cluster(move |request| {
        match request.path.ends_with("/pods").then(|| attempts.fetch_add(1, Ordering::SeqCst))? {
            0 => Some(status(429).header("Retry-After", "1")),
            1 => Some(status(503)),
            2 => None,
            _ => unreachable!(),
        }
    });
    connected(&server).run(CHECK).finds(1, BREAKS);
    let asked = server.asked("/pods");
    assert!(
        asked[1].at - asked[0].at >= Duration::from_secs(1) && asked[2].at - asked[1].at >= Duration::from_millis(250)
    );
}

#[test]
fn a_list_that_fails_is_named_and_the_rest_goes_on() {
    let run = connected(&cluster(refusing("/statefulsets", 403))).run(CHECK);
    let finding = run.finds(1, &[BREAKS[0], "unknown list-failed "]).on("");
    assert_eq!(
        finding["message"],
        "statefulsets could not be listed: forbidden; it needs `list` on statefulsets in API group apps, in all namespaces"
    );
    assert_eq!(finding["gap"], "list:statefulsets");

    let run = connected(&cluster(refusing("/deployments", 500))).run(CHECK);
    assert!(
        run.finds(3, &["unknown list-failed "]).on("")["message"]
            .as_str()
            .unwrap()
            .contains("500 Internal Server Error: as scripted")
    );
    let run = connected(&cluster(refusing("/apis/batch/v1", 400))).run(CHECK);
    run.finds(1, &[BREAKS[0], "unknown list-failed ", "unknown list-failed "]);
}

#[test]
fn a_list_that_no_fate_needs_is_only_not_checked() {
    for (resource, gap) in [("/secrets", "helm"), ("/controllerrevisions", "unlisted"), ("/clusterroles", "unlisted")] {
        let run = connected(&cluster(refusing(resource, 403))).run(CHECK);
        assert!(
            run.finds(1, BREAKS).gap(gap).to_string().contains(&format!("`list` on {}", &resource[1..])),
            "{resource}"
        );
    }
}

#[test]
fn policies_that_cannot_be_listed_are_not_policies_that_do_not_exist() {
    let objects = [
        granted("p", assigning(7)),
        vec![deployment("web", json!({})), running("web", json!({})).with(admitted_by("p"))],
    ]
    .concat();
    for resource in ["/podsecuritypolicies", "/clusterrolebindings"] {
        let run = connected(&serving("v1.24.3", objects.clone(), refusing(resource, 403))).run("check -o json");
        run.finds(3, &["unknown list-failed ", "unknown psp-undecided web"]);
    }
    connected(&serving("v1.24.3", objects[3..].to_vec(), |_| None))
        .run("check -o json --to 1.24.4")
        .finds(1, &["breaks psp-refuses web"]);
}

#[test]
fn a_user_confined_to_one_namespace_still_learns_what_breaks_there() {
    let server = cluster(|request| {
        (request.query.contains_key("limit") && !request.path.contains("/namespaces/app/")).then(|| status(403))
    });
    let scenario = connected(&server);
    let run = scenario.run(&format!("{CHECK} -n app"));
    scenario.run("snapshot saved -n app");
    assert_eq!(scenario.run("check saved -o json -n app").found(), run.found());
    assert!(run.found().contains(&BREAKS[0].to_owned()) && run.found().contains(&"unknown list-failed ".to_owned()));
}

#[test]
fn a_server_that_dies_or_turns_us_away_ends_the_run_with_no_report() {
    let dead = AtomicBool::new(false);
    let dying = cluster(move |request| {
        let dies = request.query.contains_key("continue");
        (dead.fetch_or(dies, Ordering::SeqCst) || dies).then(|| status(0))
    });
    let silent = cluster(|_| {
        std::thread::sleep(Duration::from_secs(30));
        None
    });
    for (server, flags, message) in [
        (dying, "", "error: cannot reach the API server at http://127.0.0.1:"),
        (silent, "--request-timeout 200ms", "no answer in 200ms"),
        (cluster(|request| request.query.contains_key("limit").then(|| status(0))), "", "fails every request"),
        (cluster(|_| Some(status(401))), "", "does not accept the kubeconfig's credentials"),
    ] {
        let scenario = connected(&server);
        for command in [CHECK, "snapshot saved"] {
            let run = scenario.run(&format!("{command} {flags}"));
            assert!(run.code == 3 && run.stdout.is_empty() && run.stderr.contains(message), "{}", run.stderr);
        }
        assert_eq!(scenario.path().read_dir().unwrap().count(), 1, "a failed snapshot leaves nothing");
    }
}

#[test]
fn kubeconfigs_are_found_and_merged_as_kubectl_does() {
    let (first, second) = (cluster(|_| None), cluster(|_| None));
    let scenario = Scenario::empty()
        .file("a", kubeconfig(&first, json!({})))
        .file("b", kubeconfig(&second, json!({})).replace("\"test\"", "\"other\""))
        .file(".kube/config", kubeconfig(&second, json!({})));
    let reached = |list: &str, flags: &str| {
        let run = Run::of(command(scenario.path(), &format!("{CHECK} --offline {flags}")).env("KUBECONFIG", list));
        [&first, &second].iter().position(|server| run.stderr.contains(&server.address.to_string())).ok_or(run.stderr)
    };
    assert_eq!(reached("missing:a:b", ""), Ok(0));
    assert_eq!(reached("a:b", "--context other --as ann --as-group dev"), Ok(1));
    assert!(
        second
            .asked("/")
            .iter()
            .all(|it| it.header("impersonate-user") == "ann" && it.header("impersonate-group") == "dev")
    );
    assert_eq!(reached("a", "--kubeconfig b"), Ok(1));
    assert_eq!(reached("", ""), Ok(1));
    assert!(reached("a:b", "--context typo").unwrap_err().contains("no context \"typo\", only: test, other"));
    assert!(reached("missing", "").unwrap_err().contains("found no kubeconfig"));
    let bare = Scenario::empty().file("kubeconfig", kubeconfig(&first, json!({})).replace("http://", "")).run(CHECK);
    assert!(bare.code == 3 && bare.stderr.contains("https://127.0.0.1"), "{}", bare.stderr);
    scenario.run("check a --context other").is_refused_with("--context is for a live cluster");
}

#[test]
fn a_credential_plugin_is_run_and_no_credential_is_ever_printed() {
    let server = cluster(|_| None);
    let exec = json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "login", "interactiveMode": "Never"}});
    let with_plugin = |script: &str| {
        Scenario::empty().file("kubeconfig", kubeconfig(&server, exec.clone())).program("login", script).run(CHECK)
    };
    with_plugin(r#"echo '{"kind": "ExecCredential", "status": {"token": "hunter2"}}'"#).finds(1, BREAKS);
    assert_eq!(server.asked("/version")[0].header("authorization"), "Bearer hunter2");

    let stuck = Scenario::empty().file("kubeconfig", kubeconfig(&server, exec.clone())).program("login", "sleep 3");
    let broken = Scenario::empty().file("kubeconfig", "users:\n- name: a\n  user: {token: [hunter2]}\n").run(CHECK);
    for (run, message) in [
        (with_plugin("echo hunter2; echo expired >&2; exit 1"), "expired"),
        (with_plugin("echo '{token: hunter2'"), "no valid ExecCredential"),
        (stuck.run("check --request-timeout 200ms"), "the credential plugin gave no answer in 200ms"),
        (broken, "kubeconfig:3: this is not a valid kubeconfig"),
    ] {
        assert!(run.stderr.contains(message) && !run.stderr.contains("hunter2"), "{}", run.stderr);
    }
}

#[test]
fn only_a_rule_can_accept_a_failed_list() {
    let scenario = connected(&cluster(refusing("/deployments", 403)));
    let report = scenario.run(CHECK).stdout;
    let scenario = scenario.file("old.json", report);
    scenario.run(&format!("{CHECK} --baseline old.json")).finds(3, &["unknown list-failed "]);
    scenario.file("kube-rehearse.toml", "[[ignore]]\ngap = 'list:deployments'\nreason = 'a'").run(CHECK).finds(0, &[]);
}

#[test]
fn answers_that_are_empty_for_the_wrong_reason_are_never_safe() {
    for (path, answer, lists) in
        [("/apis", json!({"groups": []}), 2), ("/deployments", json!({"kind": "Status", "metadata": {}}), 1)]
    {
        let server = cluster(move |request| request.path.ends_with(path).then(|| Response::json(200, answer.clone())));
        connected(&server).run(CHECK).finds(3, &vec!["unknown list-failed "; lists]);
    }
}

#[test]
fn an_empty_list_may_leave_out_its_items() {
    let empty = json!({"kind": "ValidatingAdmissionPolicyList", "metadata": {"resourceVersion": "7"}});
    let path = "/validatingadmissionpolicies";
    let server = cluster(move |request| request.path.ends_with(path).then(|| Response::json(200, empty.clone())));
    let run = connected(&server).run(CHECK);
    assert!(!server.asked(path).is_empty() && !run.finds(1, BREAKS).stdout.contains("not a list"), "{}", run.stdout);
}

#[test]
fn budgets_that_cannot_be_listed_leave_an_upgrade_incomplete() {
    let server = serving("v1.32.3", vec![deployment("web", json!({}))], refusing("poddisruptionbudgets", 403));
    let run = connected(&server).run(CHECK);
    assert_eq!(run.finds(3, &["unknown list-failed "]).on("")["gap"], "list:poddisruptionbudgets");
}

#[test]
fn proxy_settings_that_kubectl_accepts_do_not_stop_a_run() {
    let server = cluster(|_| None);
    let (scenario, proxy) = (connected(&server), Server::start(|_| status(500)));
    for no_proxy in ["127.0.0.1", ",<local>,127.0.0.1,"] {
        let mut check = command(scenario.path(), CHECK);
        check.env("HTTPS_PROXY", format!("http://{}", proxy.address)).env("NO_PROXY", no_proxy);
        Run::of(&mut check).finds(1, BREAKS);
    }
}
