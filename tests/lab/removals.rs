//! Removed API versions, beside kubent and against the server that no longer has them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::audit::Audit;
use crate::cluster::Lab;
use crate::manifests::items;
use crate::operator::{Operator, assert_mentions};
use crate::patch::With;

fn object(version: &str, kind: &str, name: &str, fields: Value) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}}).with(fields)
}

fn template(account: &str) -> Value {
    json!({"metadata": {"labels": {"app": account}},
        "spec": {"serviceAccountName": account, "restartPolicy": "Always", "containers": [{"name": "a", "image": "any:1"}]}})
}

/// One of each kind that 1.21 serves in an old version, and that people write by hand.
fn old_objects(name: &str) -> Vec<Value> {
    let (any, spec) = (json!({"rule": "RunAsAny"}), |spec: Value| json!({"spec": spec}));
    let backend = spec(json!({"backend": {"serviceName": "a", "servicePort": 80}}));
    let job = json!({"spec": {"template": template("default").with(spec(json!({"restartPolicy": "Never"})))}});
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"});
    let binding =
        |kind: &str| json!({"roleRef": {"kind": kind, "name": name, "apiGroup": "rbac.authorization.k8s.io"}});
    let (rbac, admission) = ("rbac.authorization.k8s.io/v1beta1", "admissionregistration.k8s.io/v1beta1");
    let definition = json!({"group": format!("{name}.example"), "version": "v1", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}});
    let mut all = Vec::from(
        [
            ("extensions/v1beta1", "Ingress", backend),
            ("networking.k8s.io/v1beta1", "IngressClass", spec(json!({"controller": "a.example/b"}))),
            ("batch/v1beta1", "CronJob", spec(json!({"schedule": "@yearly", "jobTemplate": job}))),
            ("policy/v1beta1", "PodDisruptionBudget", spec(json!({"maxUnavailable": 1}))),
            (
                "policy/v1beta1",
                "PodSecurityPolicy",
                spec(json!({"runAsUser": any, "seLinux": any, "fsGroup": any, "supplementalGroups": any})),
            ),
            (
                "autoscaling/v2beta1",
                "HorizontalPodAutoscaler",
                spec(json!({"scaleTargetRef": target, "maxReplicas": 2})),
            ),
            (rbac, "Role", json!({})),
            (rbac, "RoleBinding", binding("Role")),
            (rbac, "ClusterRole", json!({})),
            (rbac, "ClusterRoleBinding", binding("ClusterRole")),
            (admission, "MutatingWebhookConfiguration", json!({})),
            (admission, "ValidatingWebhookConfiguration", json!({})),
            ("scheduling.k8s.io/v1beta1", "PriorityClass", json!({"value": 1})),
            ("storage.k8s.io/v1beta1", "StorageClass", json!({"provisioner": "a.example"})),
            ("storage.k8s.io/v1beta1", "CSIDriver", spec(json!({}))),
            ("node.k8s.io/v1beta1", "RuntimeClass", json!({"handler": "a"})),
            ("coordination.k8s.io/v1beta1", "Lease", json!({})),
            ("discovery.k8s.io/v1beta1", "EndpointSlice", json!({"addressType": "IPv4", "endpoints": []})),
            (
                "flowcontrol.apiserver.k8s.io/v1beta1",
                "FlowSchema",
                spec(json!({"priorityLevelConfiguration": {"name": "global-default"}})),
            ),
        ]
        .map(|(version, kind, fields)| object(version, kind, name, fields)),
    );
    all.push(object(
        "apiextensions.k8s.io/v1beta1",
        "CustomResourceDefinition",
        &format!("widgets.{name}.example"),
        spec(definition),
    ));
    all
}

fn documents(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

fn named(kind: &Value, name: &Value) -> String {
    format!("{} {}", kind.as_str().unwrap(), name.as_str().unwrap())
}

#[test]
#[ignore = "needs root and the lab"]
fn we_report_what_kubent_does_and_the_next_server_refuses_it() {
    let mut lab = Lab::up("1.21.2", 0, &[]);
    let operator = Operator::of(&lab);
    operator.write("chart/Chart.yaml", "{apiVersion: v2, name: old, version: 1.0.0}");
    operator.write("chart/templates/all.yaml", &documents(&old_objects("charted")));
    let chart = format!("{}/chart", operator.home().display());
    lab.command(&["helm", "install", "old", &chart, "--disable-openapi-validation"]);
    lab.kubectl(&["apply", "--validate=false", "-f", "-"], &documents(&old_objects("applied")));
    let file = operator.write("old.yaml", &documents(&old_objects("filed")));

    let theirs: Value =
        serde_json::from_str(&lab.command(&["kubent", "-o", "json", "-t", "1.32.0", "-f", &file])).unwrap();
    let theirs = BTreeSet::from_iter(items(&theirs).iter().map(|it| named(&it["Kind"], &it["Name"])));
    let runs = [operator.check(&["--to", "1.32"]), operator.check(&[&file, "--from", "1.21", "--to", "1.32"])];
    let of_apis = || runs.iter().flat_map(|run| run.findings()).filter(|it| it["stage"] == "api");
    let ours = BTreeSet::from_iter(of_apis().map(|it| named(&it["object"]["kind"], &it["object"]["name"])));
    for source in ["charted", "applied", "filed"] {
        assert!(theirs.iter().filter(|it| it.contains(source)).count() >= 10, "{theirs:?}");
    }
    // The manual says why the live objects of these kinds are not listed.
    assert_eq!(Vec::from_iter(theirs.difference(&ours)), ["EndpointSlice applied", "Lease applied"]);
    for finding in of_apis().filter(|it| it["object"]["name"].to_string().contains("applied")) {
        assert_eq!(finding["outcome"], "at-risk", "{finding:#}");
    }

    let predicted = operator.check(&[&file, "--from", "1.21", "--to", "1.22"]);
    let predicted = Vec::from_iter(predicted.findings().iter().filter(|it| it["code"] == "api-removed"));
    let release = operator.check(&["--to", "1.22"]);
    lab.control_plane("1.22.4", &[]);
    let fresh = format!("--cache-dir={}/kubectl", operator.home().display());
    let errors =
        String::from_utf8(lab.run(&["kubectl", "apply", "--validate=false", &fresh, "-f", &file]).stderr).unwrap();
    assert_eq!(errors.matches("no matches for kind").count(), predicted.len(), "{errors}");
    for finding in predicted {
        assert!(errors.contains(finding["message"].as_str().unwrap()), "{finding:#}\n{errors}");
    }
    operator.write("chart/templates/all.yaml", "");
    let upgrade = lab.run(&[crate::cluster::SCRIPT, "helm", "upgrade", "old", &chart]);
    let refusal = "unable to build kubernetes objects from current release manifest";
    assert!(String::from_utf8_lossy(&upgrade.stderr).contains(refusal), "{upgrade:?}");
    assert_mentions(&release.on("charted")["impact"], refusal);
}

#[test]
#[ignore = "needs root and the lab"]
fn a_real_audit_log_names_the_planted_caller_alone() {
    let audit = Audit::new();
    let lab = Lab::up("1.24.3", 0, &[&audit.flags()]);
    for (account, version) in [("planted", "v1beta1"), ("innocent", "v1")] {
        let spec = json!({"spec": {"selector": {"matchLabels": {"app": account}}, "template": template(account)}});
        lab.create(&[
            object("v1", "ServiceAccount", account, json!({})),
            object("apps/v1", "Deployment", account, spec),
        ]);
        let grant = format!("--serviceaccount=default:{account}");
        lab.kubectl(&["create", "clusterrolebinding", account, "--clusterrole=cluster-admin", &grant], "");
        let token = format!("--token={}", lab.kubectl(&["create", "token", account], "").trim());
        let server = lab.kubectl(&["config", "view", "-o", "jsonpath={.clusters[0].cluster.server}"], "");
        let (server, authority) =
            (format!("--server={server}"), format!("--certificate-authority={}", lab.path("pki/ca.crt")));
        // kubectl's discovery visits every version first.
        let resource = format!("cronjobs.{version}.batch");
        let call = ["kubectl", "--kubeconfig=/dev/null", "--cache-dir=", &server, &authority, &token, "get", &resource];
        assert!(lab.run(&call).status.success());
    }
    lab.kubectl(&["create", "namespace", "brief"], "");
    lab.kubectl(&["delete", "namespace", "brief"], "");
    let operator = Operator::of(&lab);
    assert_mentions(&operator.check(&["--to", "1.25"]).report["findings"], "cronjobs in batch/v1beta1");

    let is_old = |it: &Value| it["annotations"]["k8s.io/removed-release"] == "1.25";
    let suspects = BTreeSet::from_iter(audit.events(is_old).iter().map(|it| it["user"]["username"].to_string()));
    assert!(suspects.len() >= 3, "the control plane and the rehearsal should be in the log too: {suspects:?}");
    let run = operator.check(&["--to", "1.25", "--audit-log", &audit.path()]);
    let callers = run.findings().iter().filter(|it| it["stage"] == "api" || it["code"] == "api-requested");
    let callers = Vec::from_iter(callers.map(|it| named(&it["object"]["kind"], &it["object"]["name"])));
    assert_eq!(callers, ["Deployment planted"], "{:#}", run.report);
    assert_mentions(run.on("planted"), "called it once with kubectl/");
}
