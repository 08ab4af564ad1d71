//! etcd's members.

use serde_json::{Value, json};

use crate::hosts::*;
use crate::manifests::With;
use crate::scenario::Scenario;

fn folder(part: &str, mode: &str) -> Value {
    let path = |root: &str| format!("{root}/{part}").trim_end_matches('/').to_owned();
    json!({"part": part, "path": path("/data"), "hostPath": path("/srv/my etcd"), "mode": mode})
}

fn member(name: &str, version: &str, fields: Value) -> Value {
    let usual =
        json!({"path": "/etc/systemd/system/etcd.service", "version": version, "folders": [folder("", "0700")]});
    facts(name, json!({"etcd": [usual.with(fields)]}))
}

fn three(modes: [&str; 3]) -> Scenario {
    let each = |(name, mode)| member(name, "3.4.7", json!({"folders": [folder("", mode)]}));
    Scenario::new(["a", "b", "c"].into_iter().zip(modes).map(each))
}

#[test]
fn only_the_strict_releases_refuse_an_open_folder() {
    let cluster = three(["0700", "0755", "0755"]);
    let run = cluster.check("--etcd 3.4.10");
    run.finds(1, &["breaks etcd-folder-mode b", "breaks etcd-folder-mode c"]);
    let (second, third) = (run.on("b"), run.on("c"));
    assert_eq!([&second["object"]["kind"], &second["stage"]], ["Node", "control-plane"]);
    assert_eq!(
        second["message"],
        r#"cannot access data directory: directory "/data","drwxr-xr-x" exist without desired file permission "-rwx------"."#
    );
    assert_eq!(second["impact"], "member 2 of the 3 in the input stays down, which leaves 2: quorum holds");
    assert!(third["impact"].as_str().unwrap().contains("leaves 1: quorum is lost here"));
    assert_eq!(third["fix"]["summary"], "on the host, run: chmod 700 '/srv/my etcd'");

    assert_eq!(cluster.check("--etcd v3.4.12").code, 1);
    cluster.check("--etcd 3.4.9").finds(0, &[]);
    for later in ["3.4.13", "3.4", "3.5.0"] {
        cluster.check(&format!("--etcd {later}")).finds(0, &["advice etcd-folder-mode b", "advice etcd-folder-mode c"]);
    }
    three(["0700", "2700", "0500"]).check("--etcd 3.4.11").finds(1, &["breaks etcd-folder-mode c"]);
}

#[test]
fn inner_folders_count_too() {
    for (part, start) in [
        ("member", "cannot access member"),
        ("member/snap", "create snapshot"),
        ("fixtures/peer", "could not get certs"),
    ] {
        let folders = json!({"folders": [folder("", "0700"), folder(part, "0750")]});
        let cluster = Scenario::new([member("a", "3.3.22", folders)]);
        assert!(cluster.check("--etcd 3.3.23").on("a")["message"].as_str().unwrap().starts_with(start));
        cluster.check("--etcd 3.3.25").finds(0, &["advice etcd-folder-mode a"]);
    }
}

#[test]
fn a_mirror_pod_does_not_show_its_folders() {
    let cluster = Scenario::new([mirror("a", "etcd", "3.4.9-1", &[])]);
    cluster.check("--etcd 3.4.10").finds(3, &["unknown node-facts-unknown a"]);
    cluster.check("--etcd 3.4.13").finds(0, &[]);
    Scenario::new([node("a", json!({}))]).check("--etcd 3.5.21").finds(3, &["unknown node-facts-unknown "]);
    cluster.check("--etcd 4").is_refused_with("not an etcd version");

    let edit = cluster.objects("etcd.json", [manifest("etcd", "3.6.4-0", &[])]);
    edit.check("--from 1.33 --apply etcd.json").finds(1, &["breaks etcd-step-unsupported a"]);
}

#[test]
fn steps_go_one_minor_at_a_time_from_the_right_patch() {
    let step = |from: &str, to: &str| Scenario::new([member("a", from, json!({}))]).check(&format!("--etcd {to}"));
    for (from, to, words) in [
        ("3.4.16", "3.6.4", "skips a minor"),
        ("3.5.31", "3.6.4", "3.5.32"),
        ("3.6.10", "3.7.0", "3.6.11"),
        ("3.6.4", "3.5.21", "invalid downgrade"),
    ] {
        assert!(
            step(from, to).finds(1, &["breaks etcd-step-unsupported a"]).on("a")["message"]
                .as_str()
                .unwrap()
                .contains(words)
        );
    }
    for (from, to) in [("3.5.32", "3.6.4"), ("3.6.11", "3.7.0"), ("3.6.8", "3.6.4")] {
        step(from, to).finds(0, &[]);
    }
    step("3.7.0", "3.8.0").finds(3, &["unknown release-unknown "]);
}

#[test]
fn kubeadm_brings_its_own_etcd_and_drops_its_own_flags() {
    let flags = ["--experimental-initial-corrupt-check=true", "--experimental-compact-hash-check-enabled"];
    let upgrade = |objects: &[Value]| Scenario::new(objects.to_vec()).check("--from 1.36 --to 1.37 --distro kubeadm");
    upgrade(&[mirror("a", "etcd", "3.6.11-0", &flags[..1])]).finds(0, &[]);
    upgrade(&[mirror("a", "etcd", "3.6.8-0", &[])]).finds(0, &["at-risk etcd-step-unsupported a"]);
    let own = mirror("a", "etcd", "3.6.11-0", &flags);
    let run = upgrade(std::slice::from_ref(&own));
    assert_eq!(
        run.finds(1, &["breaks option-removed a"]).on("a")["message"],
        "flag provided but not defined: -experimental-compact-hash-check-enabled"
    );
    upgrade(&[own, kubeadm_config("v1beta4", "etcd: {local: {imageTag: 3.6.11-0}}")]).finds(0, &[]);
    upgrade(&[member("external", "3.6.11", json!({"flags": flags}))]).finds(0, &[]);
}

#[test]
fn damaged_facts_are_refused() {
    let refused =
        |object: Value, message: &str| Scenario::new([object]).check("--etcd 3.4.10").is_refused_with(message);
    refused(member("a", "3.4.9", json!({"folders": [folder("", "rwx")]})), "objects.json:1: the field etcd");
    refused(facts("a", json!({"cgroupVersion": "two"})), "the field cgroupVersion");
    refused(facts("a", json!({"apiVersion": "kube-rehearse/v2"})), "update kube-rehearse");
    refused(facts("", json!({})), "the field metadata");
}

#[test]
fn kubeadms_releases_lead_up_to_the_stated_one() {
    let cluster = Scenario::new([mirror("a", "etcd", "3.5.32-0", &[])]);
    let run = cluster.check("--from 1.33 --to 1.37 --etcd 3.7.0 --distro kubeadm");
    assert!(run.on("a")["message"].as_str().unwrap().contains("should go to 3.6.11"));
    assert_eq!(run.on("a")["step"], "1.37");
    assert_eq!(cluster.check("--from 1.33 --to 1.34").gap("etcd"), json!(["a"]));
    assert_eq!(Scenario::new([member("a", "latest", json!({}))]).check("--etcd 3.7.0").gap("etcd"), json!(["a"]));
}
