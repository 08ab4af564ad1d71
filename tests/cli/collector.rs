//! Reading a host, and gathering what the collector's pods print.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::manifests::*;
use crate::mock::api::{connected, serving, status};
use crate::mock::server::{Response, Server};
use crate::scenario::Scenario;

const AUTHORITY: &str = include_str!("collector/ca.crt");
const NODE: &str = include_str!("collector/node.crt");
const KEY: &str = "-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----\n";
const SAMPLE: &str = include_str!("../formats/node-facts-1.json");
const DROP_IN: &str = "/lib/systemd/system/kubelet.service.d/10-kubeadm.conf";

/// Its `/` is the folder `host`, so that there is an outside.
struct Host(Scenario);

impl Host {
    fn new() -> Self {
        Self(Scenario::empty()).file("/etc/hostname", "Plain-Host\n")
    }

    fn path(&self, path: &str) -> std::path::PathBuf {
        self.0.path().join(format!("host{path}"))
    }

    fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        Self(self.0.file(&format!("host{path}"), content))
    }

    fn folder(self, path: &str, mode: u32) -> Self {
        fs::create_dir_all(self.path(path)).unwrap();
        fs::set_permissions(self.path(path), PermissionsExt::from_mode(mode)).unwrap();
        self
    }

    fn link(self, path: &str, target: impl AsRef<std::path::Path>) -> Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        symlink(target, self.path(path)).unwrap();
        self
    }

    fn manifest(self, name: &str, container: Value, volumes: Value) -> Self {
        let spec = json!({"containers": [container], "volumes": volumes});
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "kube-system"}, "spec": spec});
        self.file(&format!("/etc/kubernetes/manifests/{name}.yaml"), pod.to_string())
    }

    fn debs(self, packages: &[(&str, &str)]) -> Self {
        let entry =
            |(name, version): &(_, _)| format!("Package: {name}\nStatus: hold ok installed\nVersion: {version}\n\n");
        let removed = "Package: removed\nStatus: deinstall ok config-files\nVersion: 1.0\n";
        self.file("/var/lib/dpkg/status", String::from_iter(packages.iter().map(entry)) + removed)
    }

    /// Every run is also a check that no planted secret gets out.
    #[track_caller]
    fn facts(&self) -> Value {
        let run = self.0.run("node --root host");
        assert_eq!((run.code, run.stdout.lines().count(), run.stderr.as_str()), (0, 1, ""));
        assert!(
            !run.stdout.contains("hunter2") && !run.stdout.contains(&BASE64_STANDARD.encode(KEY)),
            "{}",
            run.stdout
        );
        run.json()
    }
}

fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

fn cause<'a>(facts: &'a Value, path: &str) -> &'a str {
    let unread = facts["unread"].as_array().unwrap().iter().find(|it| it["path"] == path);
    unread.map_or("", |it| it["cause"].as_str().unwrap())
}

fn kubeconfig(user: Value) -> String {
    json!({"current-context": "c", "contexts": [{"name": "c", "context": {"user": "u"}}],
        "users": [{"name": "other", "user": {"token": "hunter2"}}, {"name": "u", "user": user}]})
    .to_string()
}

fn kubeadm_node() -> Host {
    let etcd = json!({"name": "etcd", "image": "registry.k8s.io/etcd:3.5.16-0",
        "command": ["etcd", "--data-dir=/var/lib/etcd", "--initial-cluster-token=hunter2"],
        "volumeMounts": [{"name": "data", "mountPath": "/var/lib/etcd"}]});
    let scheduler = json!({"name": "kube-scheduler", "image": "registry.k8s.io/kube-scheduler:v1.32.3",
        "command": ["kube-scheduler", "--config=/config.yaml"], "env": [{"name": "KEY", "value": "hunter2"}],
        "volumeMounts": [{"name": "config", "mountPath": "/config.yaml"}]});
    let embedded = json!({"client-certificate-data": BASE64_STANDARD.encode(NODE), "client-key-data": BASE64_STANDARD.encode(KEY)});
    Host::new()
        .file("/usr/lib/os-release", "ID=debian\nVERSION_ID=\"12\"\n")
        .link("/etc/os-release", "../usr/lib/os-release")
        .link("/lib", "usr/lib")
        .file("/proc/sys/kernel/osrelease", "6.1.0-30-amd64\n")
        .file("/proc/swaps", "Filename Type Size Used Priority\n")
        .file("/etc/fstab", "#/old none swap sw 0 0\n/swapfile none swap sw 0 0\n")
        .file("/sys/fs/cgroup/cgroup.controllers", "cpu memory\n")
        .file("/sys/module/apparmor/parameters/enabled", "Y\n")
        .file("/sys/kernel/security/apparmor/profiles", "web (enforce)\ncri-containerd.apparmor.d (enforce)\n")
        .debs(&[("kubelet", "1.32.3-1.1"), ("containerd", "1:1.7.24~ds1-4")])
        .file("/usr/lib/systemd/system/kubelet.service", "[Service]\nExecStart=/usr/bin/kubelet --replaced\n")
        .file(
            "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf",
            "[Service]\nEnvironment=\"FILES=--config=/var/lib/kubelet/config.yaml --config-dir /etc/kubelet.d\" EXTRA=--overridden\n\
             EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\nEnvironmentFile=-/etc/default/kubelet\nEnvironmentFile=-/absent\n\
             ExecStart=\nExecStart=/usr/bin/kubelet $FILES \\\n# a comment\n  $KUBELET_KUBEADM_ARGS $UNSET $EXTRA\n",
        )
        .file(
            "/var/lib/kubelet/kubeadm-flags.env",
            "KUBELET_KUBEADM_ARGS=\"--container-runtime-endpoint=unix:///run/containerd/containerd.sock --pod-infra-container-image=pause:3\"\n",
        )
        .file("/etc/default/kubelet", "EXTRA=--manifest-url-header hunter2 --fail-swap-on=false\nPROXY=hunter2\n")
        .file(
            "/var/lib/kubelet/config.yaml",
            "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nrotateCertificates: true\n\
             featureGates: {A: true, B: true}\nstaticPodURLHeader: {Authorization: [hunter2]}\n",
        )
        .file("/etc/kubelet.d/10-gates.conf", "featureGates: {B: false}\n")
        .file("/etc/kubelet.d/20-ignored.yaml", "failSwapOn: true\n")
        .file("/var/lib/kubelet/pki/kubelet-client-new.pem", format!("{NODE}{KEY}"))
        .file("/var/lib/kubelet/pki/kubelet-client-old.pem", format!("{NODE}{KEY}"))
        .link("/var/lib/kubelet/pki/kubelet-client-current.pem", "/var/lib/kubelet/pki/kubelet-client-new.pem")
        .file("/etc/kubernetes/kubelet.conf", kubeconfig(json!({"client-certificate": "/var/lib/kubelet/pki/kubelet-client-current.pem"})))
        .file("/etc/kubernetes/admin.conf", kubeconfig(embedded))
        .file("/etc/kubernetes/pki/etcd/ca.crt", AUTHORITY)
        .file("/etc/kubernetes/pki/etcd/ca.key", KEY)
        .file("/etc/containerd/config.toml", "version = 2\nimports = ['conf.d/*.toml']\n[plugins.registry]\npassword = 'hunter2'\n")
        .file(
            "/etc/containerd/conf.d/cgroup.toml",
            "[plugins.'io.containerd.grpc.v1.cri'.containerd.runtimes.runc.options]\nSystemdCgroup = true\n",
        )
        .folder("/var/lib/containerd", 0o711)
        .manifest("etcd", etcd, json!([{"name": "data", "hostPath": {"path": "/var/lib/etcd"}}]))
        .manifest("kube-scheduler", scheduler, json!([{"name": "config", "hostPath": {"path": "/etc/scheduler.yaml"}}]))
        .file("/etc/scheduler.yaml", "apiVersion: kubescheduler.config.k8s.io/v1\n")
        .file("/etc/kubernetes/manifests/.etcd.yaml.swp", "{")
        .folder("/var/lib/etcd/fixtures/peer", 0o700)
        .folder("/var/lib/etcd/member/snap", 0o700)
        .folder("/var/lib/etcd/member", 0o700)
        .folder("/var/lib/etcd", 0o755)
}

#[test]
fn a_kubeadm_node_gives_all_its_facts() {
    let facts = kubeadm_node().facts();
    assert_eq!(facts["unread"], json!([]));
    let plain = ["os", "kernel", "cgroupVersion", "swap"].map(|field| &facts[field]);
    assert_eq!(json!(plain), json!(["debian 12", "6.1.0-30-amd64", 2, {"isOn": false, "atBoot": true}]));
    assert_eq!(facts["appArmor"], json!({"enabled": true, "profiles": ["cri-containerd.apparmor.d", "web"]}));
    let kubelet = &facts["kubelet"];
    assert_eq!(
        kubelet["flags"],
        json!([{"path": DROP_IN, "flags": ["--config=/var/lib/kubelet/config.yaml", "--config-dir=/etc/kubelet.d"]},
            {"path": "/var/lib/kubelet/kubeadm-flags.env",
                "flags": ["--container-runtime-endpoint=unix:///run/containerd/containerd.sock", "--pod-infra-container-image=<redacted>"]},
            {"path": "/etc/default/kubelet", "flags": ["--manifest-url-header=<redacted>", "--fail-swap-on=false"]}])
    );
    assert_eq!(kubelet["config"]["featureGates"], json!({"A": true, "B": false}));
    assert_eq!((&kubelet["version"], &kubelet["config"]["failSwapOn"]), (&json!("1.32.3"), &Value::Null));
    assert_eq!(kubelet["identity"], json!({"user": "system:node:cp-1", "groups": ["system:nodes"]}));
    assert_eq!(
        facts["runtime"],
        json!({"name": "containerd", "version": "1.7.24", "configPath": "/etc/containerd/config.toml", "configVersion": 2,
            "systemdCgroup": true, "criDisabled": false})
    );
    assert_eq!(facts["packages"]["versions"], json!({"containerd": ["1:1.7.24~ds1-4"], "kubelet": ["1.32.3-1.1"]}));
    assert_eq!(column(&facts["staticPods"], "configVersion"), json!([null, "kubescheduler.config.k8s.io/v1"]));
    assert_eq!(facts["etcd"][0]["version"], "3.5.16");
    assert_eq!(column(&facts["etcd"][0]["folders"], "mode"), json!(["0755", "0700", "0700"]));
    assert_eq!(column(&facts["disks"], "holds"), json!(["kubelet", "images", "etcd"]));
    assert!(facts["disks"][0]["totalBytes"].as_u64() > Some(0));
    assert_eq!(column(&facts["certificates"], "isAuthority"), json!([false, true, false]));
    assert_eq!(facts["certificates"][1]["notAfter"], "2036-12-22T10:19:10Z");
}

#[test]
fn the_stored_sample_has_no_field_that_has_changed_since() {
    fn is_within(old: &Value, new: &Value) -> bool {
        let varies = |name: &str| name == "collectedAt" || name.ends_with("Bytes");
        match (old, new) {
            (Value::Object(old), _) => {
                old.iter().all(|(name, it)| new.get(name).is_some_and(|new| varies(name) || is_within(it, new)))
            }
            (Value::Array(old), Value::Array(new)) => {
                old.len() == new.len() && old.iter().zip(new).all(|(a, b)| is_within(a, b))
            }
            _ => old == new,
        }
    }
    let facts = kubeadm_node().facts();
    assert!(is_within(&serde_json::from_str(SAMPLE).unwrap(), &facts), "{facts}");
}

#[test]
fn the_name_comes_from_the_best_source() {
    let name = |host: &Host| host.facts()["metadata"]["name"].clone();
    assert_eq!(name(&Host::new()), "plain-host");
    assert_eq!(name(&kubeadm_node()), "cp-1");
    let host = kubeadm_node().file("/etc/default/kubelet", "EXTRA='--hostname-override=Other'");
    assert_eq!(name(&host), "other");
    assert_eq!(host.0.run("node --root host --name given").json()["metadata"]["name"], "given");
    host.0.run("node --root absent").is_refused_with("absent");
    host.0.run("node --root host/etc/hostname").is_refused_with("hostname");
    host.0.run("node --root host/sys").is_refused_with("give --name");
}

#[test]
fn a_disk_copy_has_no_facts_of_a_running_kernel() {
    let facts = Host::new().folder("/proc", 0o555).folder("/sys", 0o555).facts();
    for field in ["kernel", "cgroupVersion", "swap", "appArmor", "kubelet", "runtime", "packages"] {
        assert_eq!(facts[field], Value::Null, "{field}");
    }
    for path in
        ["/proc/sys/kernel/osrelease", "/proc/swaps", "/sys/fs/cgroup", "/sys/module/apparmor/parameters/enabled"]
    {
        assert!(cause(&facts, path).contains("not running"), "{path}");
    }
}

#[test]
fn an_old_node_has_docker_and_version_one_cgroups() {
    let facts = Host::new()
        .debs(&[("kubelet", "1.19.4-00"), ("docker-ce", "5:19.03.13~3-0"), ("containerd.io", "1.3.7-1")])
        .file("/etc/docker/daemon.json", r#"{"exec-opts": ["native.cgroupdriver=cgroupfs"]}"#)
        .file("/var/lib/kubelet/kubeadm-flags.env", "KUBELET_KUBEADM_ARGS=--pod-manifest-path=/one")
        .file("/one", pod("one", json!({})).to_string())
        .file("/sys/fs/cgroup/unified/cgroup.controllers", "")
        .folder("/sys/module/ext4", 0o755)
        .facts();
    let runtime = ["name", "version", "systemdCgroup"].map(|field| &facts["runtime"][field]);
    assert_eq!(json!(runtime), json!(["docker", "19.03.13", false]));
    assert_eq!(json!([facts["cgroupVersion"], facts["appArmor"]["enabled"]]), json!([1, false]));
    assert_eq!(column(&facts["staticPods"], "path"), json!(["/one"]));
    assert!(cause(&facts, "/etc/systemd/system/kubelet.service").starts_with("no unit"));
}

#[test]
fn a_pods_etcd_folder_is_followed_through_its_mounts() {
    let folders = |more: Value| {
        let mounts = json!([{"name": "all", "mountPath": "/var"}, {"name": "disk", "mountPath": "/var/etcd/", "subPath": "one"},
            {"name": "scratch", "mountPath": "/var/tmp"}]);
        let volumes = json!([{"name": "all", "hostPath": {"path": "/srv"}}, {"name": "disk", "hostPath": {"path": "/mnt"}},
            {"name": "scratch", "emptyDir": {}}]);
        let host = Host::new()
            .manifest(
                "etcd",
                json!({"name": "etcd-container", "image": "etcd:v3.4.10", "volumeMounts": mounts}).with(more),
                volumes,
            )
            .file("/srv/etcd.yaml", "data-dir: /var/etcd/data\npeer-transport-security: {auto-tls: true}\n")
            .folder("/mnt/one/data/fixtures/peer", 0o755)
            .folder("/mnt/one/data/fixtures/client", 0o755)
            .folder("/srv/tmp/data", 0o700);
        column(&host.facts()["etcd"][0]["folders"], "hostPath")
    };
    let (data, variable) = ("/mnt/one/data", |name| json!({"env": [{"name": name, "value": "/var/etcd/data"}]}));
    assert_eq!(folders(variable("ETCD_DATA_DIR")), json!([data]));
    assert_eq!(folders(variable("D").with(json!({"command": ["etcd", "-data-dir", "$(D)"]}))), json!([data]));
    assert_eq!(
        folders(json!({"command": ["sh", "-c", "exec /bin/etcd --auto-tls --data-dir /var/etcd/data >>log"]})),
        json!([data, "/mnt/one/data/fixtures/client"])
    );
    assert_eq!(
        folders(json!({"args": ["--config-file=/var/etcd.yaml", "--data-dir=/ignored", "--auto-tls"]})),
        json!([data, "/mnt/one/data/fixtures/peer"])
    );
    assert_eq!(folders(json!({"args": ["--data-dir=/var/tmp/data"]})), json!([]));
}

#[test]
fn external_etcd_is_found_as_systemd_starts_it() {
    let host = |settings: &str| {
        Host::new()
            .debs(&[("etcd-server", "3.4.23-4+b4")])
            .file("/lib/systemd/system/etcd.service", format!("[Service]\nExecStart=/usr/bin/etcd $ARGS\n{settings}"))
            .link("/etc/systemd/system/etcd2.service", "/lib/systemd/system/etcd.service")
            .file("/etc/systemd/system/etcd-backup.service", "[Service]\nExecStart=/usr/bin/etcdctl snapshot save\n")
            .file("/etc/default/etcd", "ETCD_DATA_DIR=\"/data\"\nARGS=--initial-cluster-token hunter2\n")
            .folder("/data", 0o750)
            .folder("/srv/default.etcd", 0o700)
            .folder("/srv/Plain-Host.etcd", 0o755)
    };
    let mode = |host: Host| host.facts()["etcd"][0]["folders"][0]["mode"].clone();
    assert_eq!(mode(host("WorkingDirectory=/srv")), "0700");
    assert_eq!(mode(host("WorkingDirectory=/srv\nEnvironment=ETCD_NAME=%H")), "0755");
    let from_file = || host("EnvironmentFile=/etc/default/etcd\nEnvironment=ETCD_DATA_DIR=/overridden");
    assert_eq!(
        from_file().facts()["etcd"],
        json!([{"path": "/lib/systemd/system/etcd.service", "isStaticPod": false, "version": "3.4.23",
            "flags": ["--initial-cluster-token=<redacted>"], "folders": [{"part": "", "path": "/data", "hostPath": "/data", "mode": "0750"}]}])
    );
    let wrapped = "[Service]\nEnvironment=D=/srv/default.etcd\nExecStart=\nExecStart=/bin/bash -c \"N=$(nproc) /opt/etcd --data-dir=\\\"${D}\\\"\"";
    let member = &from_file().file("/etc/systemd/system/etcd.service.d/own.conf", wrapped).facts()["etcd"][0];
    assert_eq!(json!([member["version"], member["folders"][0]["mode"]]), json!([null, "0700"]));
    assert_eq!(from_file().link("/etc/systemd/system/etcd.service", "/dev/null").facts()["etcd"], json!([]));
    assert_eq!(host("").facts()["etcd"], json!([]));
    let enabled =
        host("").link("/etc/systemd/system/multi-user.target.wants/etcd.service", "/lib/systemd/system/etcd.service");
    assert_eq!(cause(&enabled.facts(), "/default.etcd"), "not found");
}

#[test]
fn links_stay_inside_the_root_and_lead_to_no_key() {
    let host = Host(Host::new().0.file("outside.yaml", pod("hunter2", json!({})).to_string()));
    let outside = host.0.path().join("outside.yaml");
    let facts = host
        .file("/inside.yaml", pod("inside", json!({})).to_string())
        .link("/etc/kubernetes/manifests/absolute", outside)
        .link("/etc/kubernetes/manifests/relative", "../../../../outside.yaml")
        .link("/etc/kubernetes/manifests/clamped", "../../../../../../inside.yaml")
        .link("/etc/kubernetes/manifests/loop", "loop")
        .link("/etc/kubernetes/pki/again", ".")
        .link("/etc/kubernetes/pki/sly.crt", "ca.key")
        .file("/etc/kubernetes/pki/ca.key", AUTHORITY)
        .file("/etc/kubernetes/pki/both.pem", format!("{KEY}{AUTHORITY}"))
        .facts();
    assert_eq!(column(&facts["staticPods"], "path"), json!(["/etc/kubernetes/manifests/clamped"]));
    assert_eq!(facts["certificates"], json!([]));
    let causes = ["manifests/absolute", "manifests/relative", "manifests/loop", "pki/sly.crt", "pki/ca.key"];
    assert_eq!(
        causes.map(|path| cause(&facts, &format!("/etc/kubernetes/{path}"))),
        ["not found", "not found", "too many levels of symbolic links", "it is named as a private key", ""]
    );
}

#[test]
fn broken_files_are_named_and_not_quoted() {
    let broken = [
        ("/etc/kubernetes/manifests/cut.bak", "a: [hunter2".into(), "not a YAML or JSON object"),
        ("/etc/kubernetes/manifests/other", "apiVersion: v1\nkind: Secret\nx: hunter2".into(), "not a valid Pod"),
        ("/etc/kubernetes/manifests/huge", "#".repeat(5 << 20), "over the limit of 4 MiB"),
        ("/etc/kubelet.d/10-gates.conf", "hunter2".into(), "not a YAML or JSON object"),
        ("/etc/containerd/config.toml", "password = hunter2".into(), "not TOML"),
        ("/etc/default/kubelet", "EXTRA=--token=\"hunter2".into(), "a quote is not closed"),
        ("/etc/kubernetes/pki/cut.crt", AUTHORITY[..200].into(), "a certificate is damaged"),
        ("/var/lib/dpkg/status", "hunter2".into(), "it lists no installed package"),
        ("/var/lib/rpm/rpmdb.sqlite", "hunter2".into(), "not a database of installed packages"),
    ];
    let host = broken.iter().fold(kubeadm_node(), |host, (path, text, _): &(_, String, _)| host.file(path, text));
    assert!(
        std::process::Command::new("mkfifo")
            .arg(host.path("/etc/kubernetes/manifests/pipe"))
            .status()
            .unwrap()
            .success()
    );
    let facts = host.facts();
    broken.iter().for_each(|(path, _, expected)| assert_eq!(cause(&facts, path), *expected, "{path}"));
    assert_eq!(cause(&facts, "/etc/kubernetes/manifests/pipe"), "not a regular file");
    assert_eq!((facts["staticPods"].as_array().unwrap().len(), &facts["kubelet"]["config"]), (2, &Value::Null));
}

fn rpm_header(texts: [&str; 3], epoch: Option<u32>) -> Vec<u8> {
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    let texts = (1000..).zip(texts).map(|(tag, text)| (tag, 6, format!("{text}\0").into_bytes()));
    for (tag, kind, bytes) in epoch.map(|epoch| (1003, 4, epoch.to_be_bytes().to_vec())).into_iter().chain(texts) {
        entries.extend([tag, kind, data.len() as u32, 1]);
        data.extend(bytes);
    }
    [entries.len() as u32 / 4, data.len() as u32]
        .into_iter()
        .chain(entries)
        .flat_map(u32::to_be_bytes)
        .chain(data)
        .collect()
}

#[test]
fn rpms_database_is_read_with_nothing_written_beside_it() {
    let host = Host::new().folder("/usr/lib/sysimage/rpm", 0o755).link("/var/lib/rpm", "../../usr/lib/sysimage/rpm");
    let database = rusqlite::Connection::open(host.path("/var/lib/rpm/rpmdb.sqlite")).unwrap();
    database
        .execute_batch("PRAGMA journal_mode=WAL; CREATE TABLE Packages (hnum INTEGER PRIMARY KEY, blob BLOB)")
        .unwrap();
    let kernel = |release| rpm_header(["kernel", "5.14.0", release], None);
    for header in [kernel("1.el9"), kernel("2.el9"), rpm_header(["cri-o", "1.30.4", "3"], Some(2)), vec![255; 9]] {
        database.execute("INSERT INTO Packages (blob) VALUES (?1)", [header]).unwrap();
    }
    drop(database);
    let host = host.file("/etc/crio/crio.conf.d/10.conf", "[crio.runtime]\ncgroup_manager = 'systemd'");
    let facts = host.facts();
    let versions = json!({"cri-o": ["2:1.30.4-3"], "kernel": ["5.14.0-1.el9", "5.14.0-2.el9"]});
    assert_eq!(facts["packages"], json!({"manager": "rpm", "versions": versions}));
    assert_eq!(json!([facts["runtime"]["version"], facts["runtime"]["systemdCgroup"]]), json!(["1.30.4", true]));
    assert_eq!(cause(&facts, "/var/lib/rpm/rpmdb.sqlite"), "a package's header is damaged");
    assert_eq!(fs::read_dir(host.path("/var/lib/rpm")).unwrap().count(), 1);
    assert!(
        cause(&Host::new().file("/var/lib/rpm/Packages", "").facts(), "/var/lib/rpm/Packages").contains("Berkeley DB")
    );
}

fn collector(name: &str, namespace: &str, label: &str) -> Value {
    let metadata = json!({"name": name, "namespace": namespace, "labels": {"app.kubernetes.io/name": label}});
    running(name, json!({"nodeName": format!("node-{name}")})).with(json!({"metadata": metadata}))
}

/// Collectors named by number, and two pods that only look like one.
fn cluster(count: usize, log: impl Fn(&str) -> Response + Send + Sync + 'static) -> Server {
    let pods = (0..count).map(|number| collector(&number.to_string(), "kube-rehearse", "kube-rehearse-node"));
    let others = [collector("x", "app", "kube-rehearse-node"), collector("y", "kube-rehearse", "other")];
    serving("v1.32.3", pods.chain(others).collect(), move |request| {
        Some(log(request.path.strip_suffix("/log")?.rsplit('/').next()?))
    })
}

fn text(body: String) -> Response {
    Response { status: 200, headers: Vec::new(), body: body.into() }
}

#[test]
fn gathered_facts_take_their_nodes_name_and_reach_a_snapshot_intact() {
    let printed =
        serde_json::from_str::<Value>(SAMPLE).unwrap().with(json!({"packages": {"versions": {"data": ["1.0"]}}}));
    let log = format!("a warning\n{printed}\n");
    let server = cluster(2, move |_| text(log.clone()));
    let scenario = connected(&server);
    assert_eq!(scenario.run("snapshot saved").code, 0);
    let asked = server.asked("/log");
    assert!(asked.len() == 2 && asked.iter().all(|it| it.method == "GET" && it.query["container"] == "facts"));
    let saved = fs::read_to_string(scenario.path().join("saved/objects/nodefacts.jsonl")).unwrap();
    assert_eq!(
        Vec::from_iter(saved.lines().map(|line| serde_json::from_str::<Value>(line).unwrap())),
        ["node-0", "node-1"].map(|name| printed.clone().with(json!({"metadata": {"name": name}})))
    );
    let (live, later) = (scenario.run("check -o json").json(), scenario.run("check saved -o json").json());
    assert_eq!((&live["findings"], &live["not_checked"]), (&later["findings"], &later["not_checked"]));
}

#[test]
fn a_log_that_cannot_be_used_is_named_and_leaves_the_exit_code() {
    let scenario_of = |server: &Server| (connected(server), connected(server).run("check -o json"));
    let (_, without) = scenario_of(&cluster(0, |_| status(404)));
    let server = cluster(5, |pod| match pod {
        "0" | "1" => status(403),
        "2" => text("error: hunter2".into()),
        "3" => text(json!({"apiVersion": "kube-rehearse/v1", "kind": "NodeFacts", "etcd": "hunter2"}).to_string()),
        _ => status(400),
    });
    let (scenario, run) = scenario_of(&server);
    assert_eq!((run.code, run.gap("unlisted").as_array().unwrap().len()), (without.code, 4));
    assert!(run.stdout.contains("`get` on pods/log in namespace kube-rehearse") && !run.stdout.contains("hunter2"));
    assert!(run.stdout.contains("node node-3: the log of pod 3 holds no NodeFacts"));
    assert_eq!(scenario.run("snapshot saved").code, 0);
    let in_our_own_words = run.gap("unlisted").to_string().replace(": as scripted", "");
    assert_eq!(scenario.run("check saved -o json").gap("unlisted").to_string(), in_our_own_words);

    let (_, run) = scenario_of(&cluster(20, |_| status(500)));
    assert_eq!((run.code, run.gap("unlisted").as_array().unwrap().len()), (without.code, 20));
    assert!(run.stdout.contains("not asked for"));
}

#[test]
fn the_shipped_daemon_set_passes_its_namespaces_admission() {
    let scenario = Scenario::empty().file("cluster/facts.yaml", include_str!("../../deploy/node-facts.yaml"));
    assert_eq!(scenario.check("--from 1.32 --to 1.33").finds(0, &[]).json()["workloads"], 1);
}
