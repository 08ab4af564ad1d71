//! A value planted wherever people keep secrets reaches no output, even while Helm's releases are read.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::cluster::{Lab, eventually};
use crate::manifests::{non_root, object};
use crate::operator::{Operator, assert_mentions};
use crate::permissions::grant;

const PLANTED: &str = "planted-7f3a9c51e2d84b60";

#[test]
#[ignore = "needs root and the lab"]
fn a_planted_value_reaches_no_output() {
    let lab = Lab::up("1.34.3", 0, &[]);
    lab.image("root:1", "");
    let (author, operator) = (Operator::of(&lab), Operator::of(&lab));
    // `apply` leaves a copy of each object in its annotations.
    for object in holders("plain", PLANTED) {
        lab.kubectl(&["apply", "-f", "-"], &object.to_string());
    }
    let share = json!({"spec": {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteMany"],
        "mountOptions": [format!("password={PLANTED}")],
        "csi": {"driver": "smb.example", "volumeHandle": PLANTED, "volumeAttributes": {PLANTED: PLANTED}}}});
    let share = object("v1", "PersistentVolume", "", "share", share);
    lab.kubectl(&["apply", "--server-side", "-f", "-"], &share.to_string());
    author.write("Chart.yaml", "{apiVersion: v2, name: billing, version: 1.2.3}");
    for (index, object) in holders("charted", "{{ .Values.password }}").iter().enumerate() {
        author.write(&format!("templates/{index}.yaml"), &format!("{object:#}"));
    }
    let (chart, value) = (author.home().to_str().unwrap(), format!("password={PLANTED}"));
    for _ in 0..2 {
        lab.command(&["helm", "upgrade", "--install", "invoices", chart, "--set", &value]);
    }
    eventually(|| lab.get("/api/v1/pods")["items"][1].is_object().then_some(()).ok_or("the pods are not there yet"));
    assert_mentions(&lab.get("/apis/apps/v1/namespaces/default/deployments/charted"), PLANTED);

    grant(&lab, "rbac.yaml", "kube-rehearse", "auditor", "nodes");
    assert_mentions(&operator.check(&["--as", "auditor"]).report["not_checked"], "Helm");
    grant(&lab, "rbac-secrets.yaml", "kube-rehearse-helm", "auditor", "secrets");
    grant(&lab, "rbac-secrets.yaml", "kube-rehearse-pull-secrets", "auditor", "secrets");

    let live = ["--as", "auditor", "--use-pull-secrets", "-vv"];
    let mut runs = vec![[&["snapshot", "saved"], &live[..]].concat()];
    for action in [&["check", "--all"][..], &["check", "-o", "json"], &["explain", "Deployment/plain"]] {
        runs.extend([[action, &live].concat(), [action, &["saved"]].concat()]);
    }
    for arguments in runs {
        let output = operator.run(&arguments);
        assert!(output.status.success(), "{arguments:?}: {output:?}");
        assert_clean(&format!("{arguments:?}"), &[output.stdout, output.stderr].concat());
    }
    for folder in ["saved", "cache"] {
        assert!(operator.home().join(folder).is_dir(), "{folder} was not written");
    }
    for file in WalkDir::new(operator.home()).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        assert_clean(file.path().to_str().unwrap(), &std::fs::read(file.path()).unwrap());
    }

    let release =
        json!([{"tool": "helm", "name": "invoices", "namespace": "default", "chart": "billing-1.2.3", "revision": 2}]);
    for run in [operator.check(&live), operator.check_elsewhere(&["saved"])] {
        assert_eq!(run.on("charted")["managed_by"], release);
        assert_eq!(run.on("plain")["managed_by"], json!([]));
    }
}

fn holders(name: &str, value: &str) -> [Value; 3] {
    let mut deployment = non_root("default", name, "registry.example/root:1");
    let pod = &mut deployment["spec"]["template"]["spec"];
    pod["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": value}]);
    pod["containers"][0]["args"] = json!([format!("--password={value}")]);
    pod["imagePullSecrets"] = json!([{"name": name}]);
    [
        object("v1", "Secret", "default", name, json!({"stringData": {"password": value}})),
        object("v1", "ConfigMap", "default", name, json!({"data": {"password": value}})),
        deployment,
    ]
}

#[track_caller]
fn assert_clean(source: &str, bytes: &[u8]) {
    // Anything compressed would fail here, and not slip past the search.
    let text = std::str::from_utf8(bytes).unwrap();
    // Base64 spells a value in three ways, by where it starts.
    let encoded = (0..3).map(|skip| STANDARD.encode(&PLANTED[skip..skip + 18]));
    // Helm gzips a release, which hides the value. These start every such record, encoded once and twice.
    for trace in encoded.chain([PLANTED, "H4sIAAAA", "SDRzSUFBQU"].map(String::from)) {
        assert!(!text.contains(&trace), "{source} holds {trace}");
    }
}
