//! Whatever stops a pod for certain refuses its fate, so that cascades, drains and `explain` all see it.

use serde_json::{Value, json};

use crate::admission_policies::{bound, checking};
use crate::hosts::*;
use crate::manifests::*;
use crate::new_nodes::schema_1_registry;
use crate::placed::{claiming, nodes, one_at_a_time, replicas};
use crate::scenario::{Run, Scenario};

const TO_AL2023: &str = "--distro eks --from 1.32 --to 1.33 --node-like new.json";

fn nodes_with(info: Value) -> Vec<Value> {
    nodes(2).into_iter().map(|node| node.with(json!({"status": {"nodeInfo": info}}))).collect()
}

fn machines(os: &str, runtime: &str) -> Vec<Value> {
    nodes_with(json!({"osImage": os, "containerRuntimeVersion": runtime, "kernelVersion": "3.10.0"}))
}

/// `hook` has this pod spec, a PodDisruptionBudget, and a webhook that `web` depends on.
fn cluster(spec: Value, others: Vec<Value>) -> Scenario {
    let guarded = [webhook("Validating", "hook", only_for("web")), vec![deployment("web", json!({}))]].concat();
    let info = json!({"osImage": "Amazon Linux 2023", "containerRuntimeVersion": "containerd://2.1.4", "kernelVersion": "6.1"});
    Scenario::new([replicas("hook", &[1, 2], spec), one_at_a_time("hook"), guarded, others].concat())
        .objects("new.json", [node("new", info)])
}

#[track_caller]
fn assert_refused(code: &str, arguments: &str, run: impl Fn(&str) -> Run) {
    let report = run(&format!("check cluster -o json {arguments}"));
    let found = report.found();
    for expected in [&format!("breaks {code} hook"), "breaks webhook-down web", "breaks budget-blocks-drain hook"] {
        assert!(found.iter().any(|it| it == expected), "{expected} is not in {found:?}");
    }
    assert_eq!(report.json()["roll"]["plan"]["finishes"], false);
    let explained = run(&format!("explain statefulset/hook -n app cluster {arguments}")).stdout;
    let last_step = explained.rsplit("at 1.").next().unwrap().lines().next().unwrap();
    assert!(last_step.contains("stops at"), "{explained}");
}

#[test]
fn a_missing_host_path_or_sysctl() {
    let al2 = || machines("Amazon Linux 2", "containerd://1.7.27");
    let path = cluster(mounting(json!({"hostPath": {"path": "/var/log/messages", "type": "File"}})), al2());
    assert_refused("host-path-missing", TO_AL2023, |it| path.run(it));
    let sysctls = json!([{"name": "net.ipv4.tcp_tw_recycle", "value": "1"}]);
    let sysctl = cluster(json!({"securityContext": {"sysctls": sysctls}}), al2());
    assert_refused("sysctl-missing", TO_AL2023, |it| sysctl.run(it));

    let unchecked = cluster(mounting(json!({"hostPath": {"path": "/var/log/messages"}})), al2());
    unchecked.check(TO_AL2023).finds(0, &["at-risk host-path-missing hook"]);
}

#[test]
fn a_schema_1_image() {
    let registry = schema_1_registry();
    let spec = json!({"containers": [{"name": "main", "image": "old:1"}]});
    let scenario = cluster(spec, machines("Amazon Linux 2", "containerd://1.7.27"));
    assert_refused("image-schema-1", TO_AL2023, |it| scenario.run_with(&registry, it));
}

#[test]
fn dockers_socket() {
    let socket = mounting(json!({"hostPath": {"path": "/var/run/docker.sock", "type": "Socket"}}));
    let scenario = cluster(socket, machines("Custom", "docker://20.10.7"));
    assert_refused("docker-socket-gone", "--distro gke --from 1.23 --to 1.24", |it| scenario.run(it));
}

#[test]
fn an_apparmor_profile_that_no_node_has() {
    let confined = json!({"securityContext": {"appArmorProfile": {"type": "Localhost", "localhostProfile": "hook"}}});
    let loaded = |name, profiles: &[&str]| facts(name, json!({"appArmor": {"enabled": true, "profiles": profiles}}));
    let scenario = cluster(confined.clone(), [nodes(2), vec![loaded("n1", &[]), loaded("n2", &[])]].concat());
    assert_refused("apparmor-profile-missing", "--from 1.33 --to 1.34", |it| scenario.run(it));

    // The sample's facts speak for nodes that are replaced, and today's do not.
    let today = [nodes(2), vec![loaded("n1", &["hook"]), loaded("n2", &["hook"])]].concat();
    let sample = loaded("new", &[]).with(json!({"os": "Ubuntu 24.04"}));
    let replaced = cluster(confined, today).objects("new.json", [sample]);
    assert_refused("apparmor-profile-missing", TO_AL2023, |it| replaced.run(it));
    assert_eq!(
        replaced.check("--distro eks --from 1.32").finds(0, &[]).gap("app-armor"),
        json!(["StatefulSet app/hook"])
    );
}

#[test]
fn a_volume_with_two_selinux_labels() {
    let at = |level: &str| claiming("data").with(json!({"securityContext": {"seLinuxOptions": {"level": level}}}));
    let storage = vec![
        deployment("other", at("s0:c2")),
        object("v1", "PersistentVolumeClaim", "data").with(json!({"spec": {"volumeName": "data"}})),
        object("v1", "PersistentVolume", "data").with(json!({"spec": {"iscsi": {}, "accessModes": ["ReadWriteOnce"]}})),
    ];
    let scenario = cluster(at("s0:c1"), [nodes_with(json!({"osImage": "Fedora CoreOS 42"})), storage].concat());
    assert_refused("selinux-volume-shared", "--from 1.36 --to 1.37", |it| scenario.run(it));
}

#[test]
fn a_pod_that_each_pool_stops_for_another_reason_starts_nowhere() {
    let rows = "format = 1\ndate = 2027-01-01\n\
        [[family]]\ndistro = 'eks'\nname = 'A'\nos_image = ['A']\nimages = [{ since = 33, os = 'A2', source = 's' }]\nsource = 's'\n\
        [[family]]\ndistro = 'eks'\nname = 'B'\nos_image = ['B']\nimages = [{ since = 33, os = 'B2', source = 's' }]\nsource = 's'\n\
        [[lack]]\nid = 'a'\nos = 'A2'\npaths = ['/run/a']\ninstead = 'i'\nsource = 's'\n\
        [[lack]]\nid = 'b'\nos = 'B2'\nsysctls = ['b']\ninstead = 'i'\nsource = 's'\n";
    let pools = || vec![nodes_with(json!({"osImage": "A"})).remove(0), nodes_with(json!({"osImage": "B"})).remove(1)];
    let path = mounting(json!({"hostPath": {"path": "/run/a", "type": "Directory"}}));
    let arguments = "--distro eks --from 1.32 --to 1.33 --data rows.toml";
    cluster(path.clone(), pools())
        .file("rows.toml", rows)
        .check(arguments)
        .finds(0, &["at-risk host-path-missing hook"]);
    let both = path.with(json!({"securityContext": {"sysctls": [{"name": "b", "value": "1"}]}}));
    let scenario = cluster(both, pools()).file("rows.toml", rows);
    assert_refused("host-path-missing", arguments, |it| scenario.run(it));
}

#[test]
fn a_dead_kubelet_stalls_the_roll_on_its_node() {
    let cgroups = |name, version: u8| facts(name, configured(json!({})).with(json!({"cgroupVersion": version})));
    let scenario = Scenario::new([nodes(2), vec![cgroups("n1", 2), cgroups("n2", 1), bystander()]].concat());
    let roll = scenario.check("--from 1.34").finds(1, &["breaks cgroup-v1-refused n2"]).json()["roll"].take();
    assert_eq!((&roll["stalled_nodes"], &roll["stalls"][0]["code"]), (&json!(["n2"]), &json!("cgroup-v1-refused")));
    assert_eq!((&roll["plan"]["finishes"], &roll["plan"]["waves"][0]["nodes"]), (&json!(false), &json!(["n1"])));
    assert!(scenario.run("check cluster --from 1.34").stdout.contains("at a time: it stalls"));
    assert!(scenario.run("check cluster --from 1.33").stdout.contains("no drain stalls"));
}

#[test]
fn a_dead_control_plane_stalls_the_roll_on_every_node() {
    let server = |flags: &[&str]| {
        let objects = vec![mirror("n1", "kube-apiserver", "v1.32.1", flags), bystander()];
        Scenario::new([nodes(2), objects].concat()).check("--from 1.32")
    };
    let roll = server(&["--cloud-provider=external"]).finds(1, &["breaks option-removed n1"]).json()["roll"].take();
    assert_eq!((&roll["stalled_nodes"], &roll["plan"]["waves"]), (&json!(["n1", "n2"]), &json!([])));
    assert_eq!(roll["stall_ends"], "the control plane does not come back, so no node follows it");
    assert_eq!(server(&[]).finds(0, &[]).json()["roll"]["stalls"], json!([]));
}

#[test]
fn a_dead_network_plugin_stalls_a_roll_that_replaces_nodes() {
    let plugin = workload("DaemonSet", "aws-node", git_repo()).with(in_namespace("kube-system"));
    let scenario = Scenario::new([nodes(2), vec![plugin]].concat());
    let stalls = |distro| scenario.check(&format!("--from 1.32 --distro {distro}")).json()["roll"]["stalls"].take();
    assert_eq!(stalls("eks")[0]["code"], "nodes-not-ready");
    assert_eq!(stalls("generic"), json!([]));
}

#[test]
fn a_known_defect_that_stops_a_pod() {
    let spec = json!({"containers": [{"name": "main", "image": "hook:1", "env": [{"name": "PRICE", "value": "$€"}]}]});
    let scenario = cluster(spec, nodes(2));
    assert_refused("known-defect", "--from 1.33 --to 1.34.1", |it| scenario.run(it));
    scenario.check("--from 1.33 --to 1.34.4").finds(0, &[]);
}

#[test]
fn a_defect_that_lasts_stops_the_pod_at_the_next_step_too() {
    let rows = "format = 1\ndate = 2027-01-01\n[[defect]]\nid = 'd'\ncomponent = 'kubelet'\naffected = [{ from = '1.34.0' }]\n\
        kinds = ['Pod']\nwhen = \"object.metadata.labels.app == 'hook'\"\noutcome = 'breaks'\nstage = 'runtime'\nmessage = 'm'\nsource = 's'\n";
    let scenario = cluster(json!({}), nodes(2)).file("rows.toml", rows);
    assert_refused("known-defect", "--from 1.33 --to 1.35 --data rows.toml", |it| scenario.run(it));
}

#[test]
fn a_policy_on_bindings() {
    let everyone = bound("Validating", "pods/binding", checking("request.namespace != 'app'"), json!({}));
    let explain = "explain statefulset/hook -n app cluster --from 1.34 --to 1.35";
    assert!(
        cluster(json!({}), [nodes(2), everyone].concat()).run(explain).stdout.contains("1.35: stops at scheduling")
    );
}

#[test]
fn a_pod_does_not_start_where_no_kubelet_does() {
    let cgroups = |name, version: u8| facts(name, configured(json!({})).with(json!({"cgroupVersion": version})));
    let explain = |first| {
        let objects = vec![cgroups("n1", first), cgroups("n2", 1), deployment("web", json!({}))];
        Scenario::new([nodes(2), objects].concat()).run("explain deployment/web -n app cluster --from 1.34").stdout
    };
    assert!(explain(1).contains("1.35: stops at node") && explain(2).contains("1.35: starts"));
}

#[test]
fn a_node_that_lacks_the_same_already_or_is_too_small_is_no_way_out() {
    let with_third =
        |old: Vec<Value>, status: Value| [old, vec![nodes(3).remove(2).with(json!({"status": status}))]].concat();
    let mut path = mounting(json!({"hostPath": {"path": "/var/log/messages", "type": "File"}}));
    let migrated =
        json!({"nodeInfo": {"osImage": "Amazon Linux 2023", "containerRuntimeVersion": "containerd://1.7.27"}});
    let scenario =
        cluster(path.clone(), with_third(machines("Amazon Linux 2", "containerd://1.7.27"), migrated.clone()));
    assert_refused("host-path-missing", TO_AL2023, |it| scenario.run(it));
    let all_migrated = cluster(path.clone(), machines("Amazon Linux 2023", "containerd://1.7.27"));
    all_migrated.check(TO_AL2023).finds(0, &[]);

    let socket = mounting(json!({"hostPath": {"path": "/var/run/docker.sock", "type": "Socket"}}));
    let scenario = cluster(socket, with_third(machines("Custom", "docker://20.10.7"), migrated));
    assert_refused("docker-socket-gone", "--distro gke --from 1.23 --to 1.24", |it| scenario.run(it));

    path["volumes"][0]["hostPath"] = json!({"path": "/sys/fs/cgroup/cpu", "type": "Directory"});
    path["containers"][0]["resources"] = json!({"requests": {"cpu": 1}});
    let with_spare = |cpu: &str| {
        let spare = json!({"allocatable": {"cpu": cpu}, "nodeInfo": {"osImage": "Flatcar"}});
        let old = machines("Ubuntu 18.04.6 LTS", "containerd://1.7.1");
        cluster(path.clone(), with_third(old, spare)).check("--distro aks --from 1.24").code
    };
    assert_eq!([with_spare("100m"), with_spare("4")], [1, 0]);
}

#[test]
fn a_daemon_set_that_starts_on_some_nodes_still_serves_its_webhook() {
    let hook = workload(
        "DaemonSet",
        "hook",
        mounting(json!({"hostPath": {"path": "/sys/fs/cgroup/cpu", "type": "Directory"}})),
    );
    let found = |second: &str| {
        let mut nodes = machines("Ubuntu 18.04.6 LTS", "containerd://1.7.1");
        nodes[1]["status"]["nodeInfo"]["osImage"] = second.into();
        let workloads = vec![hook.clone(), deployment("web", json!({}))];
        let run = Scenario::new([nodes, workloads, webhook("Validating", "hook", only_for("web"))].concat());
        Vec::from_iter(run.check("--distro aks --from 1.24").found().into_iter().filter(|it| it.starts_with("breaks")))
    };
    assert_eq!(found("Flatcar"), ["breaks host-path-missing hook"]);
    assert_eq!(found("Ubuntu 18.04.6 LTS"), ["breaks host-path-missing hook", "breaks webhook-down web"]);
}

#[test]
fn a_node_group_with_no_new_image_is_left_out_of_the_plan() {
    let scenario = Scenario::new([machines("Amazon Linux 2", "containerd://1.7.27"), vec![bystander()]].concat());
    let roll = scenario.check("--distro eks --from 1.32").json()["roll"].take();
    assert_eq!((&roll["stalls"][0]["code"], &roll["plan"]["waves"]), (&json!("node-image-gone"), &json!([])));
}

#[test]
fn explain_says_where_the_cluster_itself_does_not_come_back() {
    let explain = |other: Value, distro: &str| {
        let scenario = Scenario::new([nodes(2), vec![other, deployment("web", json!({}))]].concat());
        scenario.run(&format!("explain deployment/web -n app cluster --from 1.32 --distro {distro}")).stdout
    };
    let server = mirror("n1", "kube-apiserver", "v1.32.1", &["--cloud-provider=external"]);
    assert!(explain(server, "generic").contains("1.33: stops at control-plane"));
    let plugin = workload("DaemonSet", "aws-node", git_repo()).with(in_namespace("kube-system"));
    assert!(explain(plugin.clone(), "eks").contains("1.33: stops at node"));
    assert!(explain(plugin, "generic").contains("1.33: starts"));
}
