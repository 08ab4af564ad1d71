//! The kubelet's flags, configuration and identity.

use super::root::{HostRoot, join, overlay};
use super::systemd::{SystemdService, TextFromFile};
use super::{certificates, packages};
use crate::json::Value;
use crate::model::cluster::node_facts::{ClientIdentity, FlagFile, InstalledPackages, KubeletFacts, kubelet_config};
use crate::model::k8s::flags::ComponentFlags;
use crate::text::linux_path::parent;

const KUBEADM_CONFIG: &str = "/var/lib/kubelet/config.yaml";
const KUBEADM_FILES: [&str; 3] =
    ["-/var/lib/kubelet/kubeadm-flags.env", "-/etc/default/kubelet", "-/etc/sysconfig/kubelet"];

/// The kubelet's facts as they are stored, and its unredacted settings that lead to other files.
pub(super) struct KubeletSettings {
    pub(super) facts: Option<KubeletFacts>,
    pub(super) flags: ComponentFlags,
    pub(super) config: Value,
    pub(super) manifests: String,
    pub(super) kubeconfig: String,
    pub(super) certificate_folder: String,
}

pub(super) fn read(root: &HostRoot, packages: Option<&InstalledPackages>) -> KubeletSettings {
    let unit = SystemdService::read(root, "kubelet.service");
    let unit_path = unit.as_ref().map(|unit| unit.path.clone());
    let unit = unit.filter(|unit| unit.command("kubelet").is_some());
    let is_assumed = unit.is_none();
    let service = unit.unwrap_or_else(|| {
        SystemdService::assumed(root, &KUBEADM_FILES, "kubelet $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS")
    });
    let (program, words) = service.command("kubelet").unwrap_or_default();
    let flags = ComponentFlags::parse(words.iter().map(|word| word.text.as_str()));
    let path_of = |flag| flags.value(flag).filter(|it| !it.is_empty()).map(|it| join(&service.working_folder, it));

    let config_path =
        path_of("config").or_else(|| (is_assumed && root.has(KUBEADM_CONFIG)).then(|| KUBEADM_CONFIG.into()));
    let config = config(root, config_path.as_deref(), path_of("config-dir").as_deref());
    let configured = config["staticPodPath"].as_str().filter(|path| !path.is_empty());
    let configured = configured.map(|path| join(parent(config_path.as_deref().unwrap_or_default()), path));
    let mut settings = KubeletSettings {
        facts: None,
        manifests: path_of("pod-manifest-path").or(configured).unwrap_or("/etc/kubernetes/manifests".into()),
        kubeconfig: path_of("kubeconfig").unwrap_or("/etc/kubernetes/kubelet.conf".into()),
        certificate_folder: path_of("cert-dir").unwrap_or("/var/lib/kubelet/pki".into()),
        flags,
        config,
    };
    let facts = KubeletFacts {
        version: packages::version_of(packages, &["kubelet", "kubernetes-node"], Some(program)),
        flags: by_file(words),
        config: settings.config.present().map(kubelet_config),
        config_path,
        identity: settings.identity(root),
    };
    let is_there = facts.version.is_some() || facts.config_path.is_some() || facts.identity.is_some();
    if is_there || unit_path.is_some() || !facts.flags.is_empty() {
        if is_assumed {
            let cause = "no unit was found that starts the kubelet itself, so only kubeadm's usual files were read";
            root.note(unit_path.as_deref().unwrap_or("/etc/systemd/system/kubelet.service"), cause);
        }
        settings.facts = Some(facts);
    }
    settings
}

/// The kubelet's configuration with its drop-ins. Null if there is none, or if a part is unread:
/// any part may override the others.
fn config(root: &HostRoot, path: Option<&str>, drop_ins: Option<&str>) -> Value {
    let drop_ins = root.walk(drop_ins.as_slice());
    let paths = path.into_iter().chain(drop_ins.iter().map(String::as_str).filter(|path| path.ends_with(".conf")));
    let parts = Vec::from_iter(paths.map(|path| root.yaml(path)));
    let mut config = Value::Null;
    let Some(parts) = parts.into_iter().collect::<Option<Vec<_>>>() else { return config };
    for part in parts {
        overlay(&mut config, part);
    }
    config
}

/// Groups flags by the file that gives them. A value stays with its flag, wherever it comes from.
fn by_file(words: &[TextFromFile]) -> Vec<FlagFile> {
    let mut runs: Vec<(&str, Vec<&str>)> = Vec::new();
    for word in words {
        match runs.last_mut() {
            Some((path, run)) if *path == word.path || !word.text.starts_with('-') => run.push(&word.text),
            _ => runs.push((&word.path, vec![&word.text])),
        }
    }
    let files = runs
        .into_iter()
        .map(|(path, run)| FlagFile { path: path.into(), flags: ComponentFlags::parse(run).redacted() });
    files.filter(|file| !file.flags.is_empty()).collect()
}

impl KubeletSettings {
    pub(super) fn root_dir(&self) -> &str {
        self.flags.value("root-dir").unwrap_or("/var/lib/kubelet")
    }

    /// The client certificate that rotation keeps fresh. It outranks the kubeconfig's, which is then only the first.
    pub(super) fn rotated_certificate(&self, root: &HostRoot) -> Option<String> {
        let rotates = self.flags.switch("rotate-certificates").unwrap_or(self.config["rotateCertificates"].is_true());
        let path = join(&self.certificate_folder, "kubelet-client-current.pem");
        ((rotates || !root.has(&self.kubeconfig)) && root.has(&path)).then_some(path)
    }

    fn identity(&self, root: &HostRoot) -> Option<ClientIdentity> {
        let chain = match self.rotated_certificate(root) {
            Some(path) => certificates::in_file(root, &path),
            None => certificates::in_kubeconfig(root, &self.kubeconfig),
        };
        chain.into_iter().next().map(|found| found.identity)
    }

    /// The node's name, from `--hostname-override` or a `system:node:` certificate. Any other
    /// common name may be shared by all nodes.
    pub(super) fn node_name(&self) -> Option<String> {
        let given = self.flags.value("hostname-override").map(|name| name.trim().to_lowercase());
        let certified = || self.facts.as_ref()?.identity.as_ref()?.user.strip_prefix("system:node:").map(String::from);
        given.filter(|name| !name.is_empty()).or_else(certified).filter(|name| !name.is_empty())
    }
}
