//! Finds each etcd member on the host, and its data folder.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use super::container::StaticPodContainer;
use super::packages;
use super::root::{HostRoot, file_name, join};
use super::static_pods::StaticPodManifest;
use super::systemd::{self, SystemdService};
use crate::model::cluster::node_facts::{EtcdFacts, EtcdFolder, InstalledPackages};
use crate::model::k8s::flags::{ComponentFlags, boolean};
use crate::model::k8s::image_reference::ImageReference;

/// The flags, environment and working folder that an etcd member starts with.
struct EtcdCommand<'a> {
    path: &'a str,
    flags: &'a ComponentFlags,
    environment: &'a BTreeMap<String, String>,
    working_folder: &'a str,
    host_path: &'a dyn Fn(&str) -> Option<String>,
}

pub(super) fn members(
    root: &HostRoot,
    manifests: &[StaticPodManifest],
    packages: Option<&InstalledPackages>,
) -> Vec<EtcdFacts> {
    let mut members = Vec::new();
    for StaticPodManifest { path, pod } in manifests {
        members.extend(StaticPodContainer::all(pod).filter(runs_etcd).map(|container| in_pod(root, path, &container)));
    }
    let has_pod = !members.is_empty();
    let enabled = systemd::enabled(root);
    for name in systemd::installed(root).union(&enabled).filter(|name| name.contains("etcd")) {
        let member = SystemdService::read(root, name).and_then(|service| in_service(root, &service, packages));
        // A package leaves its unit behind on hosts that never use it.
        members.extend(member.filter(|member| enabled.contains(name) || !(has_pod || member.folders.is_empty())));
    }
    members
}

/// Whether a container runs etcd itself. Sidecars that make backups use the same image, so the
/// image alone shows nothing.
fn runs_etcd(container: &StaticPodContainer<'_>) -> bool {
    let spec = container.spec;
    let words = ["command", "args"].into_iter().flat_map(|field| spec[field].texts()).flat_map(str::split_whitespace);
    let mut programs = words.take_while(|word| !word.starts_with("--")).filter(|word| !word.contains('='));
    let is_program = |word: &str| word == "etcd" || word.ends_with("bin/etcd");
    let is_image = file_name(&ImageReference::parse(spec["image"].text()).repository) == "etcd";
    spec["name"] == "etcd"
        || (is_image && spec["command"].is_null())
        || (spec["name"].text().contains("etcd") || is_image) && programs.any(is_program)
}

/// Gives a long flag two dashes, as etcd takes it with one too.
fn with_two_dashes(word: &str) -> String {
    let name = word.strip_prefix('-').and_then(|flag| flag.split('=').next()).unwrap_or_default();
    let is_long = name.len() > 3 && name.starts_with(char::is_alphabetic) && name != "euxc";
    format!("{}{word}", if is_long { "-" } else { "" })
}

fn in_pod(root: &HostRoot, path: &str, container: &StaticPodContainer<'_>) -> EtcdFacts {
    let flags = container.flags("etcd", with_two_dashes);
    let start = EtcdCommand {
        path,
        flags: &flags,
        environment: &container.environment,
        working_folder: container.working_folder(),
        host_path: &|path| container.host_path(path),
    };
    EtcdFacts {
        path: path.into(),
        is_static_pod: true,
        version: packages::upstream(ImageReference::parse(container.spec["image"].text()).tag),
        folders: start.folders(root).unwrap_or_default(),
        flags: flags.redacted(),
    }
}

fn in_service(root: &HostRoot, service: &SystemdService, packages: Option<&InstalledPackages>) -> Option<EtcdFacts> {
    if service.starts(&["docker", "podman", "nerdctl", "ctr", "rkt", "etcd-wrapper"]) {
        root.note(&service.path, "it runs a container, whose mounts are not followed");
        return None;
    }
    let (program, words) = service.command("etcd")?;
    let words = Vec::from_iter(words.iter().map(|word| with_two_dashes(&word.text)));
    let flags = ComponentFlags::parse(words.iter().map(String::as_str));
    let start = EtcdCommand {
        path: &service.path,
        flags: &flags,
        environment: &service.environment.iter().map(|(name, it)| (name.clone(), it.text.clone())).collect(),
        working_folder: &service.working_folder,
        host_path: &|path| Some(path.into()),
    };
    Some(EtcdFacts {
        path: service.path.clone(),
        is_static_pod: false,
        version: packages::version_of(packages, &["etcd-server", "etcd"], Some(program)),
        folders: start.folders(root).unwrap_or_default(),
        flags: flags.redacted(),
    })
}

impl EtcdCommand<'_> {
    fn setting(&self, flag: &str) -> Option<&str> {
        let variable = format!("ETCD_{}", flag.to_uppercase().replace('-', "_"));
        self.flags.value(flag).or(self.environment.get(&variable).map(String::as_str))
    }

    fn is_on(&self, flag: &str) -> bool {
        self.flags.switch(flag).or_else(|| boolean(self.setting(flag)?)) == Some(true)
    }

    fn folders(&self, root: &HostRoot) -> Option<Vec<EtcdFolder>> {
        let on_host = |path: &str, what: &str| {
            let found = (self.host_path)(&join(self.working_folder, path));
            root.or_note(found, self.path, &format!("etcd's {what} is on no hostPath volume"))
        };
        // With a file, etcd ignores its flags and variables.
        let file = match self.setting("config-file").filter(|path| !path.is_empty()) {
            Some(path) => Some(root.yaml(&on_host(path, "configuration file")?)?),
            None => None,
        };
        let text = |name| file.as_ref().map_or(self.setting(name), |it| it[name].as_str()).filter(|it| !it.is_empty());
        let is_on =
            |flag, section: &str| file.as_ref().map_or(self.is_on(flag), |it| it[section]["auto-tls"].is_true());
        let by_name = format!("{}.etcd", text("name").unwrap_or("default"));
        let data = join(self.working_folder, text("data-dir").unwrap_or(&by_name));
        let data_on_host = on_host(&data, "data folder")?;
        root.or_note(root.is_folder(&data_on_host).then_some(()), &data_on_host, "not found")?;

        let parts = [
            ("", true),
            ("fixtures/peer", is_on("peer-auto-tls", "peer-transport-security")),
            ("fixtures/client", is_on("auto-tls", "client-transport-security")),
            ("member", true),
            ("member/snap", true),
        ];
        let folder = |part: &str| {
            let path = join(&data, part);
            let host_path = (self.host_path)(&path)?;
            let mode = root.metadata(&host_path).filter(|found| found.is_dir())?.permissions().mode();
            Some(EtcdFolder { part: part.into(), path, host_path, mode: format!("{:04o}", mode & 0o7777) })
        };
        Some(parts.into_iter().filter(|(_, is_checked)| *is_checked).filter_map(|(part, _)| folder(part)).collect())
    }
}
