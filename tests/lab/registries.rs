//! Real registries: one that needs a password, and images that change under running pods.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::cluster::{Lab, succeeded};
use crate::manifests::{non_root, object};
use crate::operator::{Operator, Run, assert_mentions};

const PRIVATE: &str = "127.0.0.1:5001";
const PASSWORD: &str = "correct-horse";

#[test]
#[ignore = "needs root and the lab"]
fn logins_and_changed_images() {
    let lab = Lab::up("1.33.4", 1, &[]);
    deleted_and_moved_images(&lab);
    a_registry_with_a_password(&lab);
}

fn deleted_and_moved_images(lab: &Lab) {
    // Each has its own user, and so its own digest.
    for (name, user) in [("deleted", "1001"), ("moved", "1002"), ("steady", "1003")] {
        lab.image(&format!("{name}:1"), user);
        lab.create(&[non_root("default", name, &format!("registry.example/{name}:1"))]);
    }
    lab.kubectl(&["wait", "--for=condition=Available", "--timeout=60s", "deployments", "--all"], "");
    let operator = Operator::of(lab);
    let on_images = |run: &Run| {
        let findings = run.findings().iter().filter(|finding| finding["code"].as_str().unwrap().starts_with("image-"));
        Vec::from_iter(findings.cloned())
    };
    assert!(on_images(&operator.check(&["--distro", "eks"])).is_empty());

    succeeded(lab.run(&["skopeo", "delete", "--tls-verify=false", "docker://127.0.0.1:5000/deleted:1"]));
    lab.image("moved:1", "1004");
    let run = operator.check(&["--distro", "eks"]);
    run.assert_exit(1);
    let [gone, moved] = &on_images(&run)[..] else { panic!("{:#}", run.report) };
    assert_eq!([&gone["object"]["name"], &gone["outcome"]], ["deleted", "breaks"]);
    assert_eq!(moved["outcome"], "at-risk");
    assert_mentions(moved, "registry.example/moved:1");
    assert!(!moved.to_string().contains("steady"), "{moved:#}");
}

/// The change moves a workload to a private image, whose user then decides its fate.
fn a_registry_with_a_password(lab: &Lab) {
    lab.command(&["private-registry", "reader", PASSWORD]);
    lab.image("private:1", "app");
    let config = |password: &str| {
        json!({"auths": {PRIVATE: {"auth": STANDARD.encode(format!("reader:{password}"))}}}).to_string()
    };
    let secret =
        json!({"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": config(PASSWORD)}});
    lab.create(&[object("v1", "Secret", "default", "login", secret)]);
    let mut change = non_root("default", "steady", &format!("{PRIVATE}/private:1"));
    change["spec"]["template"]["spec"]["imagePullSecrets"] = json!([{"name": "login"}]);

    let check = |password: Option<&str>, arguments: &[&str]| {
        let operator = Operator::of(lab);
        if let Some(password) = password {
            operator.write("docker/config.json", &config(password));
        }
        let change = operator.write("change.json", &change.to_string());
        // This outranks the mirror for `*`.
        let itself = format!("{PRIVATE}={PRIVATE}");
        operator.check(&[&["--apply", &change, "--registry-mirror", &itself], arguments].concat())
    };
    let authority = format!("--registry-ca={}", lab.path("pki/ca.crt"));
    for (run, cause) in [
        (check(Some(PASSWORD), &[]), "--registry-ca"),
        (check(None, &[&authority]), "127.0.0.1:5001 needs a login"),
        (check(Some("stale"), &[&authority]), "127.0.0.1:5001 refused the login"),
    ] {
        run.assert_exit(3);
        assert!(run.on("steady")["gap"].is_string());
        assert_mentions(run.on("steady"), cause);
    }
    for run in [check(Some(PASSWORD), &[&authority]), check(None, &[&authority, "--use-pull-secrets"])] {
        run.assert_exit(1);
        assert_mentions(&run.on("steady")["message"], "non-numeric user (app)");
        assert!(!run.report.to_string().contains(PASSWORD));
    }
}
