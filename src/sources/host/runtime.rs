//! The container runtime that the kubelet uses.

use super::kubelet::KubeletSettings;
use super::packages;
use super::root::{HostRoot, file_name, join, overlay};
use super::systemd::SystemdService;
use crate::json::Value;
use crate::model::cluster::node_facts::{ContainerRuntimeFacts, InstalledPackages};
use crate::model::k8s::flags::ComponentFlags;
use crate::text::linux_path::parent;

/// Where one container runtime keeps its unit, packages and configuration.
struct KnownRuntime {
    name: &'static str,
    /// Its unit's name, and a part of its socket's.
    service: &'static str,
    program: &'static str,
    packages: &'static [&'static str],
    config_flag: &'static str,
    config: &'static str,
    /// Fills in what the configuration says, and returns the folder for images.
    configure: fn(&HostRoot, &ComponentFlags, &mut ContainerRuntimeFacts) -> String,
}

/// The runtimes that we know, in the order of guessing where the kubelet names none.
const KNOWN: [KnownRuntime; 3] = [
    KnownRuntime {
        name: "cri-o",
        service: "crio",
        program: "crio",
        packages: &["cri-o"],
        config_flag: "config",
        config: "/etc/crio/crio.conf",
        configure: cri_o,
    },
    KnownRuntime {
        name: "containerd",
        service: "containerd",
        program: "containerd",
        packages: &["containerd.io", "containerd", "moby-containerd"],
        config_flag: "config",
        config: "/etc/containerd/config.toml",
        configure: containerd,
    },
    KnownRuntime {
        name: "docker",
        service: "docker",
        program: "dockerd",
        packages: &["docker-ce", "docker.io", "docker-ee", "docker-engine", "moby-engine", "docker"],
        config_flag: "config-file",
        config: "/etc/docker/daemon.json",
        configure: docker,
    },
];

/// The runtime's facts, and the folder that holds its images.
pub(super) fn read(
    root: &HostRoot,
    kubelet: &KubeletSettings,
    packages: Option<&InstalledPackages>,
) -> Option<(ContainerRuntimeFacts, String)> {
    let known = in_use(root, kubelet, packages)?;
    let service = SystemdService::read(root, &format!("{}.service", known.service));
    let (program, words) = service.as_ref().and_then(|it| it.command(known.program)).unzip();
    let words = words.unwrap_or_default().iter().map(|word| if word.text == "-c" { "--config" } else { &word.text });
    let flags = ComponentFlags::parse(words);
    let mut runtime = ContainerRuntimeFacts {
        name: known.name.into(),
        version: packages::version_of(packages, known.packages, program),
        config_path: flags
            .value(known.config_flag)
            .or(root.has(known.config).then_some(known.config))
            .map(String::from),
        ..ContainerRuntimeFacts::default()
    };
    let images = (known.configure)(root, &flags, &mut runtime);
    Some((runtime, images))
}

fn in_use(
    root: &HostRoot,
    kubelet: &KubeletSettings,
    packages: Option<&InstalledPackages>,
) -> Option<&'static KnownRuntime> {
    let flags = &kubelet.flags;
    let version = kubelet.facts.as_ref().and_then(|facts| facts.version.as_deref());
    let minor = version.and_then(|version| version.split('.').nth(1)?.parse::<u32>().ok());
    let endpoint = flags.value("container-runtime-endpoint").or(kubelet.config["containerRuntimeEndpoint"].as_str());
    let endpoint = endpoint.filter(|endpoint| !endpoint.is_empty());
    // Until 1.24 the endpoint counted only with `--container-runtime=remote`.
    let is_old = minor.map_or(endpoint.is_none() && flags.has("network-plugin"), |minor| minor < 24);
    let uses_dockershim = flags.value("container-runtime").map_or(is_old, |runtime| runtime == "docker");
    match if uses_dockershim { Some("docker") } else { endpoint } {
        Some(endpoint) => KNOWN.iter().find(|known| file_name(endpoint).contains(known.service)),
        None => {
            KNOWN.iter().find(|it| packages::version_of(packages, it.packages, None).is_some() || root.has(it.config))
        }
    }
}

fn toml(root: &HostRoot, path: &str) -> Option<Value> {
    root.or_note(toml::from_str(&root.text(path)?).ok(), path, "not TOML")
}

fn containerd(root: &HostRoot, flags: &ComponentFlags, runtime: &mut ContainerRuntimeFacts) -> String {
    const PLUGINS: [&str; 3] = ["io.containerd.cri.v1.runtime", "io.containerd.grpc.v1.cri", "cri"];
    let path = runtime.config_path.as_deref().unwrap_or_default();
    let mut config = runtime.config_path.as_ref().and_then(|path| toml(root, path)).unwrap_or_default();
    runtime.config_version = config.present().map(|config| config["version"].as_u64().unwrap_or(1));
    let disables = |part: &Value| PLUGINS.iter().any(|plugin| part["disabled_plugins"].lists(plugin));
    runtime.cri_disabled = disables(&config);
    for import in Vec::from_iter(config["imports"].texts().map(|import| join(parent(path), import))) {
        let Ok(pattern) = glob::Pattern::new(&import) else { continue };
        for part in root.list(parent(&import)).iter().filter(|it| pattern.matches(it)).filter_map(|it| toml(root, it)) {
            runtime.cri_disabled |= disables(&part);
            overlay(&mut config, part);
        }
    }
    runtime.systemd_cgroup = PLUGINS.iter().map(|plugin| &config["plugins"][plugin]).find_map(|plugin| {
        let default = plugin["containerd"]["default_runtime_name"].as_str().unwrap_or("runc");
        plugin["containerd"]["runtimes"][default]["options"]["SystemdCgroup"]
            .as_bool()
            .or(plugin["systemd_cgroup"].as_bool())
    });
    flags.value("root").or(config["root"].as_str()).unwrap_or("/var/lib/containerd").into()
}

fn cri_o(root: &HostRoot, flags: &ComponentFlags, runtime: &mut ContainerRuntimeFacts) -> String {
    let drop_ins = root.walk(&[flags.value("config-dir").unwrap_or("/etc/crio/crio.conf.d")]);
    let mut config = Value::Null;
    let parts = runtime.config_path.iter().chain(&drop_ins).filter_map(|path| toml(root, path));
    for part in parts {
        overlay(&mut config, part);
    }
    let manager = flags.value("cgroup-manager").or(config["crio"]["runtime"]["cgroup_manager"].as_str());
    runtime.systemd_cgroup = manager.map(|manager| manager == "systemd");
    flags.value("root").or(config["crio"]["root"].as_str()).unwrap_or("/var/lib/containers/storage").into()
}

fn docker(root: &HostRoot, flags: &ComponentFlags, runtime: &mut ContainerRuntimeFacts) -> String {
    let config = runtime.config_path.as_ref().and_then(|path| root.yaml(path)).unwrap_or_default();
    let options = config["exec-opts"].texts().chain(flags.list("exec-opt"));
    let driver = options.filter_map(|option| option.strip_prefix("native.cgroupdriver=")).last();
    runtime.systemd_cgroup = driver.map(|driver| driver == "systemd");
    flags.value("data-root").or(config["data-root"].as_str()).unwrap_or("/var/lib/docker").into()
}
