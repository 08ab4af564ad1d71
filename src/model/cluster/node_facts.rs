//! What a host shows and the API does not. This is a stored format: fields may be added, and never changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::json::{Value, json};
use crate::model::k8s::flags::ComponentFlags;
use crate::model::k8s::object::{OWN_API_VERSION, OWN_GROUP, ObjectKey};
use crate::model::release::node_spec::PackageManager;

pub(crate) const KIND: &str = "NodeFacts";

/// The fields of a kubelet's configuration that the simulation reads. Others may hold a secret.
pub(crate) fn kubelet_config(config: &Value) -> Value {
    const KEPT: [&str; 13] = [
        "apiVersion",
        "cgroupDriver",
        "containerRuntimeEndpoint",
        "evictionHard",
        "failCgroupV1",
        "failSwapOn",
        "featureGates",
        "kind",
        "kubeReserved",
        "memorySwap",
        "rotateCertificates",
        "staticPodPath",
        "systemReserved",
    ];
    KEPT.into_iter().filter_map(|name| Some((name, config.get(name)?.clone()))).collect()
}

/// Why an object of this kind cannot be used. No value is quoted, in case it is a secret.
pub(crate) fn fault(key: &ObjectKey, value: &Value) -> Option<String> {
    if (&*key.group, &*key.kind) != (OWN_GROUP, KIND) {
        return None;
    }
    if value["apiVersion"] != OWN_API_VERSION {
        return Some(format!("these node facts are not of the version {OWN_API_VERSION}; update kube-rehearse"));
    }
    let is_sound = |facts: NodeFacts| {
        let mut folders = facts.etcd.iter().flat_map(|member| &member.folders);
        !facts.metadata.name.is_empty()
            && folders.all(|folder| u32::from_str_radix(&folder.mode, 8).is_ok())
            && facts.certificates.iter().all(|it| it.not_after.parse::<jiff::Timestamp>().is_ok())
    };
    let is_unsound = |part: &Value| !part.decode().is_ok_and(is_sound);
    if !is_unsound(value) {
        return None;
    }
    let alone = |name: &str, field: &Value| json!({"metadata": value["metadata"], name: field});
    let culprit = match value.entries().find(|(name, field)| is_unsound(&alone(name, field))) {
        Some((name, _)) if !key.name.is_empty() => name,
        _ => "metadata",
    };
    Some(format!("the field {culprit} of these node facts is not as `kube-rehearse node` writes it"))
}

/// What `kube-rehearse node` collects from one host.
///
/// `None` means that it was not found or not read. Paths are as the host sees them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NodeFacts {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) metadata: NodeFactsMetadata,
    /// In RFC 3339.
    pub(crate) collected_at: Option<String>,
    /// `ID` and `VERSION_ID` of os-release, as `debian 12`.
    pub(crate) os: Option<String>,
    pub(crate) kernel: Option<String>,
    pub(crate) cgroup_version: Option<u8>,
    pub(crate) swap: Option<SwapFacts>,
    pub(crate) app_armor: Option<AppArmorFacts>,
    pub(crate) static_pods: Vec<StaticPod>,
    pub(crate) etcd: Vec<EtcdFacts>,
    pub(crate) kubelet: Option<KubeletFacts>,
    pub(crate) runtime: Option<ContainerRuntimeFacts>,
    pub(crate) packages: Option<InstalledPackages>,
    pub(crate) disks: Vec<DiskUsage>,
    pub(crate) certificates: Vec<CertificateFacts>,
    pub(crate) unread: Vec<UnreadHostFile>,
}

/// The name of the node that the facts are about.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct NodeFactsMetadata {
    pub(crate) name: String,
}

/// Whether a host has swap, now and after a reboot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct SwapFacts {
    pub(crate) is_on: Option<bool>,
    /// `/etc/fstab` turns it on at the next boot.
    pub(crate) at_boot: bool,
}

/// Whether a host has AppArmor, and with which profiles.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AppArmorFacts {
    pub(crate) enabled: bool,
    /// The profiles that the kernel has loaded.
    pub(crate) profiles: Option<Vec<String>>,
}

/// A static pod manifest on a host.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct StaticPod {
    pub(crate) path: String,
    /// Redacted as in a snapshot.
    pub(crate) pod: Value,
    /// The `apiVersion` of the file that its `--config` names.
    pub(crate) config_version: Option<String>,
}

/// An etcd member that runs on a host.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct EtcdFacts {
    /// The static pod manifest or systemd unit that starts it.
    pub(crate) path: String,
    pub(crate) is_static_pod: bool,
    pub(crate) version: Option<String>,
    /// The flags on its command line.
    pub(crate) flags: ComponentFlags,
    /// The existing folders that etcd checks as it starts, in the order of its checks: the data folder first.
    pub(crate) folders: Vec<EtcdFolder>,
}

/// A folder of etcd's data, with its permissions.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct EtcdFolder {
    /// Within the data folder: empty, `fixtures/peer`, `fixtures/client`, `member` or `member/snap`.
    pub(crate) part: String,
    /// The path as etcd sees it, which in a container differs from `host_path`.
    pub(crate) path: String,
    pub(crate) host_path: String,
    /// Four octal digits.
    pub(crate) mode: String,
}

/// The version, flags and configuration of a host's kubelet.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct KubeletFacts {
    pub(crate) version: Option<String>,
    /// Its flags, by the file that gives them, in the order of the command line.
    pub(crate) flags: Vec<FlagFile>,
    pub(crate) config_path: Option<String>,
    /// Its configuration, with the drop-ins applied, and only the fields that hold no secret.
    pub(crate) config: Option<Value>,
    /// Who its client certificate says that it is.
    pub(crate) identity: Option<ClientIdentity>,
}

/// The kubelet flags that one file gives.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FlagFile {
    pub(crate) path: String,
    pub(crate) flags: ComponentFlags,
}

/// The user and groups that a client certificate names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ClientIdentity {
    pub(crate) user: String,
    pub(crate) groups: Vec<String>,
}

/// The version and configuration of a host's container runtime.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ContainerRuntimeFacts {
    /// As a Node names it: `containerd`, `cri-o` or `docker`.
    pub(crate) name: String,
    /// The upstream version, with no packager's epoch or revision.
    pub(crate) version: Option<String>,
    pub(crate) config_path: Option<String>,
    pub(crate) config_version: Option<u64>,
    pub(crate) systemd_cgroup: Option<bool>,
    /// containerd's configuration turns its CRI plugin off.
    pub(crate) cri_disabled: bool,
}

/// The packages that are installed on a host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct InstalledPackages {
    pub(crate) manager: PackageManager,
    /// Versions by package. One may be installed more than once, as kernels are.
    pub(crate) versions: BTreeMap<String, Vec<String>>,
}

/// The size and free space of one of a host's file systems.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct DiskUsage {
    /// What is kept on it: `kubelet`, `images` or `etcd`.
    pub(crate) holds: String,
    pub(crate) path: String,
    pub(crate) total_bytes: u64,
    pub(crate) free_bytes: u64,
}

/// The subject and expiry of a certificate on a host.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CertificateFacts {
    pub(crate) path: String,
    pub(crate) subject: String,
    pub(crate) is_authority: bool,
    /// In RFC 3339.
    pub(crate) not_after: String,
}

/// A file on a host that could not be read, and why.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct UnreadHostFile {
    pub(crate) path: String,
    pub(crate) cause: String,
}
