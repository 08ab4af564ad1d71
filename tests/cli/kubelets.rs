//! Kubelets on their hosts, and the pods that lean on those hosts.

use serde_json::{Value, json};

use crate::hosts::*;
use crate::manifests::*;
use crate::placed::{asking, replicas};
use crate::scenario::{Run, Scenario};

fn upgrade(objects: &[Value], from: u16, more: &str) -> Run {
    Scenario::new([objects, &[bystander()]].concat()).check(&format!("--from 1.{from} --to 1.{} {more}", from + 1))
}

fn applying(cluster: &[Value], change: Value) -> Run {
    Scenario::new(cluster.to_vec()).objects("new.json", [change]).check("--from 1.33 --apply new.json")
}

fn running_on(runtime: &str) -> Value {
    node("a", json!({"containerRuntimeVersion": runtime}))
}

#[test]
fn cgroup_v1_is_refused_from_1_35_unless_waived() {
    let host = |version: u8, config: Value| [facts("a", configured(config).with(json!({"cgroupVersion": version})))];
    upgrade(&host(1, json!({})), 34, "").finds(1, &["breaks cgroup-v1-refused a"]);
    upgrade(&host(1, json!({})), 33, "").finds(0, &[]);
    upgrade(&host(2, json!({})), 34, "").finds(0, &[]);
    upgrade(&host(1, json!({"failCgroupV1": false})), 34, "").finds(0, &[]);
    upgrade(&host(1, json!({})), 34, "--distro gke").finds(0, &[]);
    let early = applying(&host(1, json!({})), kubelet_config(json!({"failCgroupV1": true})));
    let finding = early.finds(1, &["breaks cgroup-v1-refused a"]).on("a");
    assert!(finding["message"].as_str().unwrap().ends_with("cgroup v1 support is in maintenance mode"));
    assert!(upgrade(&[node("a", json!({}))], 34, "").gap("node-facts").is_array());
}

#[test]
fn swap_stops_a_kubelet_at_its_next_start() {
    let host = |swap: Value, config: Value| facts("a", configured(config).with(json!({"swap": swap})));
    let on = host(json!({"isOn": true}), json!({}));
    upgrade(std::slice::from_ref(&on), 33, "").finds(0, &["already-broken swap-refused a"]);
    upgrade(&[on, node("a", json!({}))], 33, "").finds(1, &["breaks swap-refused a"]);
    upgrade(&[host(json!({"isOn": true}), json!({"failSwapOn": false}))], 33, "").finds(0, &[]);
    upgrade(&[host(json!({"isOn": false, "atBoot": true}), json!({}))], 33, "").finds(0, &["at-risk swap-refused a"]);
}

#[test]
fn runtimes_must_serve_the_kubelets_cri() {
    const UNSUPPORTED: &[&str] = &["breaks runtime-unsupported a"];
    let socket = |path: &str| json!({"metadata": {"annotations": {"kubeadm.alpha.kubernetes.io/cri-socket": path}}});
    let docker = || running_on("docker://20.10.7");
    assert_eq!(upgrade(&[docker()], 23, "").finds(1, UNSUPPORTED).on("a")["certain"], false);
    assert_eq!(upgrade(&[docker().with(socket("/var/run/dockershim.sock"))], 23, "").on("a")["certain"], true);
    upgrade(&[docker().with(socket("unix:///var/run/cri-dockerd.sock"))], 23, "").finds(0, &[]);
    assert!(upgrade(&[docker()], 23, "").on("a")["message"].as_str().unwrap().contains("dial unix: missing address"));
    upgrade(&[docker()], 24, "").finds(0, &[]);
    upgrade(&[docker()], 23, "--distro eks --psp off").finds(0, &[]);
    assert!(upgrade(&[running_on("containerd://1.5.13")], 25, "").found().contains(&UNSUPPORTED[0].into()));
    upgrade(&[running_on("containerd://1.7.27")], 36, "").finds(0, &["at-risk node-spec-unmet a"]);
}

#[test]
fn dockers_socket_goes_with_its_nodes() {
    let cluster = [
        running_on("docker://20.10.7"),
        deployment("ci", mounting(json!({"hostPath": {"path": "/var/run/docker.sock", "type": "Socket"}}))),
    ];
    upgrade(&cluster, 23, "--distro gke").finds(1, &["breaks docker-socket-gone ci"]);
    upgrade(&cluster, 22, "--distro gke").finds(0, &[]);
    upgrade(&cluster, 23, "").finds(1, &["at-risk docker-socket-gone ci", "breaks runtime-unsupported a"]);
}

#[test]
fn static_pods_stand_alone_from_1_34() {
    let host = |spec: Value, config: Value| {
        [facts("a", configured(config).with(json!({"staticPods": [{"path": "/m/vip.yaml", "pod": pod("vip", spec)}]})))]
    };
    let secret = mounting(json!({"secret": {"secretName": "s"}}));
    let run = upgrade(&host(secret.clone(), json!({})), 33, "");
    assert_eq!(
        run.finds(1, &["breaks static-pod-refused a"]).on("a")["message"],
        "static pods may not reference secrets"
    );
    upgrade(&host(secret, json!({"featureGates": {"PreventStaticPodAPIReferences": false}})), 33, "").finds(0, &[]);
    upgrade(&host(mounting(json!({"hostPath": {"path": "/etc"}})), json!({})), 33, "").finds(0, &[]);
}

#[test]
fn skew_is_by_each_releases_rule() {
    let skewed = |kubelet: u16, from: u16, more: &str| {
        upgrade(&[node("a", json!({"kubeletVersion": format!("v1.{kubelet}.1")}))], from, more).code
    };
    assert_eq!(
        [skewed(25, 26, ""), skewed(24, 26, ""), skewed(25, 27, ""), skewed(31, 33, ""), skewed(30, 33, "")],
        [0, 1, 0, 0, 1]
    );
    assert_eq!([skewed(26, 27, "--distro kubeadm"), skewed(27, 28, "--distro kubeadm")], [1, 0]);

    let container = json!({"containers": [{"name": "kube-proxy", "image": "kube-proxy:v1.30.6-minimal-eksbuild.3"}]});
    let proxy = Scenario::new([workload("DaemonSet", "kube-proxy", container).with(in_namespace("kube-system"))]);
    let run = proxy.check("--from 1.31 --to 1.35 --distro eks");
    assert_eq!(run.finds(1, &["breaks version-skew kube-proxy"]).on("kube-proxy")["step"], "1.34");
    proxy.check("--from 1.31 --to 1.35 --distro gke").finds(0, &[]);
}

#[test]
fn a_node_spec_is_a_gate() {
    let packages = json!({"manager": "dpkg", "versions": {"iptables": ["1.8.9-2"], "socat": ["1.7.4~rc1-1"]}});
    let host = facts("a", json!({"kernel": "5.15.0-91-generic", "packages": packages}));
    let against = |host: &Value, name: &str, spec: &str| {
        Scenario::new([host.clone(), bystander()]).file(name, spec).check(&format!("--from 1.33 --node-spec {name}"))
    };
    against(&host, "spec.yaml", "\u{feff}kernel: '>=5.10 <7'\r\npackages: {iptables: '>=1.8'}\r\n").finds(0, &[]);
    let run = against(&host, "spec.toml", "kernel = '>=6.1'\n[packages]\nsocat = '>=1.7.4'\nnfs-common = '*'");
    run.finds(1, &["breaks node-spec-unmet a"; 3]);
    against(&node("a", json!({})), "spec.json", r#"{"packages": {"socat": "*"}}"#)
        .finds(3, &["unknown node-facts-unknown a"]);
    against(&host, "spec.yaml", "kernel: '>=5'\npakages: {}").is_refused_with("spec.yaml:2: unknown field `pakages`");
    against(&host, "spec.yaml", "\nkernel: newest").is_refused_with("spec.yaml:2: \"newest\" is not a range");
    against(&host, "spec.yaml", "# nothing").is_refused_with("names a kernel");
}

#[test]
fn certificates_are_judged_by_their_dates() {
    let ending = |days: i64, path: &str| {
        let end = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days);
        upgrade(&[facts("a", json!({"certificates": [{"path": path, "notAfter": end.to_string()}]}))], 33, "")
    };
    ending(-1, "/pki/apiserver.crt").finds(0, &["already-broken certificate-expires a"]);
    ending(29, "/pki/apiserver.crt").finds(0, &["at-risk certificate-expires a"]);
    ending(31, "/pki/apiserver.crt").finds(0, &[]);
    ending(-1, "/pki/kubelet.crt").finds(0, &["advice certificate-expires a"]);
}

#[test]
fn scratch_reservations_must_leave_room() {
    const SHORT: &[&str] = &["breaks scratch-space-short n1"];
    let disk = json!({"disks": [{"holds": "kubelet", "path": "/var/lib/kubelet", "totalBytes": 20_u64 << 30, "freeBytes": 5_u64 << 30}]});
    let host = [facts("n1", configured(json!({})).with(disk))];
    let evicting = |at: &str| kubelet_config(json!({"evictionHard": {"nodefs.available": at}}));
    applying(&host, evicting("30%")).finds(1, SHORT);
    applying(&host, evicting("4Gi")).finds(0, &[]);

    let cluster =
        [crate::placed::nodes(1), replicas("web", &[1, 1], asking(json!({"ephemeral-storage": "4Gi"})))].concat();
    let reserving = |amount: &str| kubelet_config(json!({"kubeReserved": {"ephemeral-storage": amount}}));
    applying(&cluster, reserving("10Gi")).finds(0, &[]);
    applying(&cluster, reserving("11Gi")).finds(1, SHORT);
}

#[test]
fn a_profile_must_be_loaded_where_the_pod_can_land() {
    let loaded =
        |name: &str, profiles: &[&str]| facts(name, json!({"appArmor": {"enabled": true, "profiles": profiles}}));
    let cluster = [crate::placed::nodes(2), vec![loaded("n1", &["web"]), loaded("n2", &[])]].concat();
    let confined = json!({"securityContext": {"appArmorProfile": {"type": "Localhost", "localhostProfile": "web"}}});
    let on = |node: &str| {
        deployment("web", confined.clone().with(json!({"nodeSelector": {"kubernetes.io/hostname": node}})))
    };
    applying(&cluster, on("n1")).finds(0, &[]);
    let finding = applying(&cluster, on("n2")).finds(1, &["breaks apparmor-profile-missing web"]).on("web");
    assert_eq!(finding["message"], "failed to generate apparmor spec opts: apparmor profile not found web");
    assert_eq!(applying(&cluster, deployment("web", confined.clone())).on("web")["certain"], false);
    assert_eq!(applying(&cluster[..2], on("n2")).finds(0, &[]).gap("app-armor"), json!(["Deployment app/web"]));

    let drained = Scenario::new([cluster, replicas("web", &[1], confined)].concat());
    drained.check("--from 1.33 --drain n1").finds(1, &["breaks apparmor-profile-missing web"]);

    let annotation = json!({"container.apparmor.security.beta.kubernetes.io/main": "runtime/default"});
    let old =
        [deployment("web", json!({})).with(json!({"spec": {"template": {"metadata": {"annotations": annotation}}}}))];
    upgrade(&old, 29, "").finds(0, &["advice apparmor-annotation web"]);
    upgrade(&old, 28, "").finds(0, &[]);
}

#[test]
fn sharing_processes_displaces_pid_1() {
    let sharing = |command: &[&str]| {
        let spec = json!({"containers": [{"name": "main", "image": "web:1", "command": command}]});
        applying(
            &[deployment("web", spec.clone())],
            deployment("web", spec.with(json!({"shareProcessNamespace": true}))),
        )
    };
    sharing(&["/sbin/init"]).finds(0, &["at-risk no-longer-pid-1 web"]);
    sharing(&["sh", "-c", "sleep 5; kill -HUP 1; sleep 9"]).finds(0, &["at-risk no-longer-pid-1 web"]);
    sharing(&["sh", "-c", "kill $pid; sleep 1"]).finds(0, &[]);
}

#[test]
fn kubeadm_stops_mounting_flex_drivers() {
    let user = [deployment("db", mounting(json!({"flexVolume": {"driver": "vendor/disk"}})))];
    upgrade(&user, 35, "--distro kubeadm").finds(0, &["at-risk flex-drivers-unmounted "]);
    upgrade(&user, 34, "--distro kubeadm").finds(0, &[]);
    upgrade(&user, 35, "").finds(0, &[]);
}
