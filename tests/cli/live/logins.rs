//! A kubeconfig's tokens and credential plugins.

use serde_json::{Value, json};

use super::{BREAKS, CHECK, cluster};
use crate::leaks::assert_discreet;
use crate::mock::api::kubeconfig;
use crate::mock::registry::basic;
use crate::mock::server::Server;
use crate::scenario::Scenario;

const ANSWER: &str = r#"echo '{"kind": "ExecCredential", "status": {"token": "hunter2"}}'"#;

fn as_user(server: &Server, user: Value) -> Scenario {
    Scenario::empty().file("kubeconfig", kubeconfig(server, user))
}

fn plugin(settings: Value) -> Value {
    let mut exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "sign-in"});
    exec.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    json!({"exec": exec})
}

fn last_token(server: &Server) -> String {
    server.asked("/").last().unwrap().header("authorization").into()
}

#[test]
fn a_token_may_end_in_a_line_break_wherever_it_comes_from() {
    let server = cluster(|_| None);
    for (user, sent) in [
        (json!({"token": "written\n"}), "written"),
        (json!({"tokenFile": "token"}), "filed"),
        (json!({"tokenFile": "token", "token": "written"}), "filed"),
        (json!({"tokenFile": "missing", "token": "written"}), "written"),
        (plugin(json!({})), "printed"),
        (json!({"token": "written", "exec": {"command": "missing"}}), "written"),
        (json!({"token": "", "exec": {"command": "sign-in"}}), "printed"),
    ] {
        let scenario = as_user(&server, user).file("token", "filed\r\n");
        let scenario = scenario.program("sign-in", r#"printf %s '{"status": {"token": "printed\n"}}'"#);
        scenario.run(CHECK).finds(1, BREAKS);
        assert_eq!(last_token(&server), format!("Bearer {sent}"));
    }
}

#[test]
fn a_token_is_renewed_in_the_middle_of_a_run() {
    let folder = tempfile::tempdir().unwrap();
    let (file, rotated) = (folder.path().join("token"), folder.path().join("token"));
    std::fs::write(&file, "old\n").unwrap();
    let server = cluster(move |request| {
        (request.path == "/version").then(|| std::fs::write(&rotated, "new\n").unwrap());
        None
    });
    as_user(&server, json!({"tokenFile": file})).run(CHECK).finds(1, BREAKS);
    assert_eq!(last_token(&server), "Bearer new");

    let script = r#"test -e asked && year=2999 || year=2001; echo >> asked
        echo "{\"status\": {\"token\": \"$year\", \"expirationTimestamp\": \"$year-01-01T00:00:00Z\"}}""#;
    let scenario = as_user(&server, plugin(json!({}))).program("sign-in", script);
    scenario.run(CHECK).finds(1, BREAKS);
    assert_eq!((last_token(&server).as_str(), scenario.contents("asked").len()), ("Bearer 2999", 2));
}

#[test]
fn a_plugin_is_interactive_only_with_a_terminal_and_may_always_prompt() {
    let server = cluster(|_| None);
    let script =
        format!("echo \"$KUBERNETES_EXEC_INFO\" > request; test -t 0 && touch terminal; echo Visit >&2; {ANSWER}");
    for (mode, input, is_interactive) in [
        (json!(null), "/dev/null", false),
        (json!("IfAvailable"), "/dev/null", false),
        (json!(null), "/dev/ptmx", true),
        (json!("Always"), "/dev/ptmx", true),
        (json!("Never"), "/dev/ptmx", false),
    ] {
        let user = plugin(json!({"interactiveMode": mode, "provideClusterInfo": true}));
        let scenario = as_user(&server, user).program("sign-in", &script);
        let run = scenario.run_after(&format!("exec <{input}"), CHECK);
        assert_eq!(run.finds(1, BREAKS).stderr.matches("Visit").count(), 1);
        let request: Value = serde_json::from_str(&scenario.contents("request")).unwrap();
        assert_eq!(request["apiVersion"], "client.authentication.k8s.io/v1");
        assert_eq!(request["spec"]["cluster"]["server"], format!("http://{}", server.address));
        assert_eq!(request["spec"]["interactive"], is_interactive, "{mode} {input}");
        assert_eq!(scenario.path().join("terminal").exists(), is_interactive, "{mode} {input}");
    }
}

#[test]
fn a_login_that_cannot_work_is_explained_and_never_quoted() {
    let server = cluster(|_| None);
    let unbroken_key = basic("-----BEGIN PRIVATE KEY----- hunter2 -----END PRIVATE KEY-----");
    let provider = |name: &str| json!({"auth-provider": {"name": name, "config": {"id-token": "hunter2\nhunter2"}}});
    for (user, message) in [
        (
            plugin(json!({"command": "absent", "installHint": "Get it\nfrom us."})),
            "absent was not found. Get it from us.",
        ),
        (plugin(json!({"command": "absent --key=hunter2"})), "absent was not found. Install it"),
        (plugin(json!({"interactiveMode": "Always"})), "standard input is not a terminal"),
        (plugin(json!({})), "the credential plugin's token has a line break"),
        (json!({"token": "hunter2\nhunter2"}), "the kubeconfig's token has a line break"),
        (json!({"tokenFile": "token"}), "token has a line break"),
        (json!({"tokenFile": "hunter2"}), "cannot read the kubeconfig's tokenFile: No such file"),
        (provider("oidc"), "id-token has a line break"),
        (json!({"client-certificate-data": unbroken_key, "client-key-data": unbroken_key}), "not a valid pair in PEM"),
        (json!({"client-certificate-data": "hunter2!", "client-key-data": "hunter2!"}), "not in base64"),
        (json!({"client-certificate": "hunter2", "client-key": "hunter2"}), "cannot read the client certificate"),
        (json!({"as": "hunter2\n"}), "header value"),
    ] {
        let scenario = as_user(&server, user).file("token", "hunter2\nhunter2");
        let run = scenario.program("sign-in", r#"printf %s '{"status": {"token": "hunter2\nhunter2"}}'"#).run("check");
        assert_discreet(&run);
        assert!(run.code == 3 && run.stderr.contains(message), "{message}: {}", run.stderr);
    }
}
