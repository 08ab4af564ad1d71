//! What a node's new image does to pods.

use serde_json::{Value, json};

use crate::hosts::{facts, node};
use crate::layers::with_image;
use crate::manifests::*;
use crate::mock::registry::{Registry, digest};
use crate::mock::server::{Response, Server};
use crate::scenario::Scenario;

const EKS: &str = "--distro eks --from 1.32";
const AL2: &str = "Amazon Linux 2";
const AL2023: &str = "Amazon Linux 2023.7.20250512";

fn machine(name: &str, os: &str, containerd: &str) -> Value {
    node(name, json!({"osImage": os, "containerRuntimeVersion": format!("containerd://{containerd}")}))
        .with(json!({"metadata": {"labels": {"pool": name}}}))
}

fn host_path(name: &str, path: &str, kind: &str) -> Value {
    deployment(name, mounting(json!({"hostPath": {"path": path, "type": kind}})))
}

/// `old:1` has a schema 1 manifest, and `corrupt:1` one that does not say what it is.
pub(crate) fn schema_1_registry() -> Server {
    let manifest = json!({"schemaVersion": 1, "fsLayers": []});
    let media_type = "application/vnd.docker.distribution.manifest.v1+prettyjws";
    Registry::with(&[("web:1", "")]).serve_with(move |request| {
        // A signed manifest's digest is of its content without the signatures.
        let body = manifest.clone().with(json!({"signatures": []})).to_string().into();
        let headers = vec![("Docker-Content-Digest", digest(manifest.to_string().as_bytes()))];
        let answer = Response { status: 200, headers, body };
        match request.path.split('/').rev().nth(2)? {
            "old" => Some(answer.header("Content-Type", media_type)),
            "corrupt" => Some(answer),
            _ => None,
        }
    })
}

#[test]
fn containerd_2_cannot_pull_schema_1() {
    let registry = schema_1_registry();
    let on = |containerd| {
        let workloads = ["old", "web", "corrupt"].map(|name| deployment(name, json!({})));
        Scenario::new(workloads.into_iter().chain([machine("a", AL2023, containerd)]))
    };
    let check = format!("check cluster -o json {EKS}");
    let run = on("1.7.27").run_with(&registry, &check);
    let message = run.finds(1, &["breaks image-schema-1 old"]).on("old")["message"].clone();
    assert_eq!(message, "Failed to pull image \"old:1\": schema 1 image manifests are no longer supported");
    assert_eq!(run.gap("image-configs"), json!(["corrupt:1"]));
    on("2.1.4").run_with(&registry, &check).finds(0, &[]);
    assert_eq!(on("1.7.27").check(EKS).finds(0, &[]).gap("image-configs"), json!(["corrupt:1", "old:1", "web:1"]));
}

#[test]
fn a_missing_host_path_breaks_only_where_that_is_certain() {
    let workloads = [
        host_path("checked", "/sys/fs/cgroup/memory/kubepods", "Directory"),
        host_path("unchecked", "/var/log/messages", ""),
        host_path("parent", "/sys/fs/cgroup", "Directory"),
    ];
    let cluster = Scenario::new([&workloads[..], &[machine("a", AL2, "1.7.27")]].concat());
    let risks = ["at-risk host-path-missing checked", "at-risk host-path-missing unchecked"];
    cluster.check(EKS).finds(1, &[risks[0], risks[1], "breaks node-image-gone a"]);
    cluster.check("--distro eks --from 1.31").finds(0, &[]);

    let cluster = cluster.objects("canary.json", [machine("canary", AL2023, "2.1.4")]);
    let run = cluster.check(&format!("{EKS} --node-like canary.json"));
    let finding = run.finds(1, &[risks[1], "breaks host-path-missing checked"]).on("checked");
    assert!(finding["message"].as_str().unwrap().ends_with("/sys/fs/cgroup/memory/kubepods is not a directory"));
}

#[test]
fn only_the_pools_that_a_pod_can_reach_count() {
    let on = |name, selector: Value| {
        host_path(name, "/sys/fs/cgroup/cpu", "Directory")
            .with(json!({"spec": {"template": {"spec": {"nodeSelector": selector}}}}))
    };
    let cluster = Scenario::new([
        machine("moving", "Ubuntu 18.04.6 LTS", "1.7.1"),
        machine("staying", "Flatcar Container Linux 3510", "1.7.1"),
        on("there", json!({"pool": "moving"})),
        on("elsewhere", json!({"pool": "staying"})),
        on("anywhere", json!({})),
    ]);
    let expected =
        ["at-risk host-path-missing anywhere", "at-risk node-image-gone moving", "breaks host-path-missing there"];
    assert_eq!(cluster.check("--distro aks --from 1.24").finds(1, &expected).gap("node-images"), json!(["staying"]));
}

#[test]
fn cgroup_v2_is_a_risk_for_limits_and_old_runtimes() {
    let limited =
        json!({"containers": [{"name": "main", "image": "web:1", "resources": {"limits": {"memory": "1Gi"}}}]});
    let running = |variable: &str, spec: &Value| {
        let cluster = Scenario::new([
            machine("a", AL2, "1.7.27"),
            machine("canary", AL2023, "1.7.27"),
            deployment("web", spec.clone()),
        ]);
        with_image(cluster, json!({"Env": [variable]}), &[]).check(&format!("{EKS} --node-like canary"))
    };
    let (whole, blind) = ("at-risk oom-kills-container web", "at-risk runtime-ignores-limits web");
    for old in ["JAVA_VERSION=jdk8u362-b09", "JAVA_VERSION=jdk-11.0.16+8_openj9-0.33.0", "DOTNET_VERSION=3.0.3"] {
        running(old, &limited).finds(0, &[whole, blind]);
        running(old, &json!({})).finds(0, &[]);
    }
    for new in ["JAVA_VERSION=jdk8u372-b07", "JAVA_VERSION=jdk-11.0.16+8", "DOTNET_VERSION=6.0.1"] {
        running(new, &limited).finds(0, &[whole]);
    }
}

#[test]
fn a_file_of_node_facts_stands_for_hosts_that_are_upgraded_in_place() {
    let tuned =
        deployment("web", json!({"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_tw_recycle", "value": "1"}]}}));
    let cluster = Scenario::new([facts("a", json!({"kernel": "3.10.0-1160.el7", "cgroupVersion": 1})), tuned]);
    let cluster = cluster.objects("new.json", [facts("b", json!({"kernel": "6.1.0", "cgroupVersion": 2}))]);
    let run = cluster.check("--from 1.34 --node-like new.json");
    let finding = run.finds(1, &["breaks sysctl-missing web"]).on("web");
    assert_eq!(finding["message"], "open /proc/sys/net/ipv4/tcp_tw_recycle: no such file or directory");
    assert!(cluster.check("--from 1.34").found().contains(&"breaks cgroup-v1-refused a".into()));
}

#[test]
fn a_sample_must_be_one_node_that_shows_something() {
    let cluster = Scenario::new([machine("a", AL2, "1.7.27"), machine("b", AL2, "1.7.27"), node("bare", json!({}))]);
    for (sample, error) in [
        ("c", "no node has that name, and no file"),
        ("bare", "it shows no operating system"),
        ("cluster", "needs one Node or one node's facts, and this has 3"),
        ("a --drain b", "it needs --to"),
    ] {
        cluster.check(&format!("{EKS} --node-like {sample}")).is_refused_with(error);
    }
}
