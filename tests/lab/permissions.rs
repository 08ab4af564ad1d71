//! The shipped role is enough, the binary only reads, and a missing permission is named.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::audit::Audit;
use crate::cluster::{Lab, eventually, versions};
use crate::manifests::{non_root, object, tenant_policy};
use crate::operator::{Operator, assert_mentions};

const ACCOUNT: &str = "system:serviceaccount:default:rehearser";

#[test]
#[ignore = "needs root and the lab"]
fn the_shipped_role() {
    for version in versions("1.24.3 1.34.3") {
        let has_policies = version.as_str() < "1.25";
        let audit = Audit::new();
        let plugin = if has_policies { "--enable-admission-plugins=PodSecurityPolicy" } else { "" };
        let lab = Lab::up(&version, 0, &[&audit.flags(), plugin]);
        lab.image("app:1", "");
        if has_policies {
            lab.create(&tenant_policy());
        }
        lab.create(&[non_root("default", "web", "registry.example/app:1")]);
        eventually(|| lab.get("/api/v1/pods")["items"][0].is_object().then_some(()).ok_or("web has no pod"));
        let operator = Operator::of(&lab);
        let kubeconfig = token_kubeconfig(&lab, &operator);
        grant(&lab, "rbac.yaml", "kube-rehearse", ACCOUNT, "nodes");
        grant(&lab, "rbac.yaml", "kube-rehearse", "auditor", "nodes");

        let administrator = operator.check(&[]);
        assert_eq!(administrator.on("web")["code"], "image-runs-as-root");
        for (user, login) in [(ACCOUNT, ["--kubeconfig", &kubeconfig]), ("auditor", ["--as", "auditor"])] {
            let run = operator.check(&login);
            assert_eq!(run.findings(), administrator.findings());
            run.assert_exit(administrator.code);
            assert_mentions(&run.report["not_checked"], "Helm");
            assert!(operator.run(&[&["snapshot", "saved"], &login[..]].concat()).status.success());
            assert_only_reads(&audit, user);
        }
        if has_policies {
            administrator.assert_exit(1);
            without_policies(&lab, &operator);
        }
    }
}

/// Binds a role from `deploy/`, and waits until the user may list `resource`.
pub(crate) fn grant(lab: &Lab, file: &str, role: &str, user: &str, resource: &str) {
    lab.kubectl(&["apply", "-f", &format!("{}/deploy/{file}", env!("CARGO_MANIFEST_DIR"))], "");
    lab.kubectl(
        &["create", "clusterrolebinding", &format!("{role}:{user}"), "--clusterrole", role, "--user", user],
        "",
    );
    await_access(lab, user, json!({"verb": "list", "resource": resource}), true);
}

/// Asks as the administrator, which leaves the user's own audit trail clean.
fn await_access(lab: &Lab, user: &str, access: Value, is_allowed: bool) {
    let review = json!({"spec": {"user": user, "resourceAttributes": access}});
    eventually(|| {
        let answer = lab.post(None, "/apis/authorization.k8s.io/v1/subjectaccessreviews", &review);
        (answer["status"]["allowed"] == is_allowed).then_some(()).ok_or(answer)
    });
}

fn token_kubeconfig(lab: &Lab, operator: &Operator) -> String {
    lab.create(&[object("v1", "ServiceAccount", "default", "rehearser", json!({}))]);
    let answer = lab.post(None, "/api/v1/namespaces/default/serviceaccounts/rehearser/token", &json!({"spec": {}}));
    let mut config: Value = serde_json::from_str(&lab.kubectl(&["config", "view", "-o", "json"], "")).unwrap();
    config["users"][0]["user"] = json!({"token": answer["status"]["token"]});
    config["clusters"][0]["cluster"]["certificate-authority"] = lab.path("pki/ca.crt").into();
    operator.write("token.conf", &config.to_string())
}

fn assert_only_reads(audit: &Audit, user: &str) {
    let events =
        audit.events(|event| event["user"]["username"] == user || event["impersonatedUser"]["username"] == user);
    let verbs = BTreeSet::from_iter(events.iter().map(|event| event["verb"].as_str().unwrap()));
    assert_eq!(verbs, ["get", "list"].into(), "{user}");
    let refused = events.iter().filter(|event| event["responseStatus"]["code"] == 403);
    let refused = BTreeSet::from_iter(refused.filter_map(|event| event["requestURI"].as_str()?.split('?').next()));
    assert_eq!(refused, ["/api/v1/configmaps", "/api/v1/secrets"].into(), "{user}");
}

fn without_policies(lab: &Lab, operator: &Operator) {
    let mut role = lab.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/kube-rehearse");
    role["rules"].as_array_mut().unwrap().retain(|rule| !rule.to_string().contains("podsecuritypolicies"));
    lab.kubectl(&["replace", "-f", "-"], &role.to_string());
    await_access(lab, "auditor", json!({"verb": "list", "group": "policy", "resource": "podsecuritypolicies"}), false);

    // What is sure to break would outrank the gap.
    lab.image("app:1", "1000");
    operator.check(&[]).assert_exit(0);
    for format in ["text", "json"] {
        let output = operator.run(&["check", "--as", "auditor", "-o", format]);
        let report = Vec::from_iter(str::from_utf8(&output.stdout).unwrap().split_whitespace()).join(" ");
        assert_eq!(output.status.code(), Some(3), "{report}");
        assert!(report.contains("it needs `list` on podsecuritypolicies in API group policy"), "{report}");
    }
}
