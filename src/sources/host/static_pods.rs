//! The pods that the kubelet runs from files.

use super::container::StaticPodContainer;
use super::root::{HostRoot, file_name};
use crate::json::Value;
use crate::model::cluster::node_facts::StaticPod;
use crate::model::cluster::redact::redact;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::{field_types, pod};

/// A static pod's manifest as it was read, not yet redacted.
pub(super) struct StaticPodManifest {
    pub(super) path: String,
    pub(super) pod: Value,
}

/// The manifests in `place`, a folder or one file. The kubelet ignores extensions, so a forgotten
/// `.bak` is a pod too.
pub(super) fn manifests(root: &HostRoot, place: &str) -> Vec<StaticPodManifest> {
    let is_one_file = root.metadata(place).is_some_and(|found| !found.is_dir());
    let paths = if is_one_file { vec![place.into()] } else { root.list(place) };
    let read = |path: String| {
        let pod = root.yaml(&path)?;
        let key = ObjectKey::of(&pod);
        let is_pod = key.is("Pod") && field_types::check(&key, &pod).is_ok();
        root.or_note(is_pod.then_some(pod), &path, "not a valid Pod").map(|pod| StaticPodManifest { path, pod })
    };
    paths.into_iter().filter(|it| !file_name(it).starts_with('.') && !root.is_folder(it)).filter_map(read).collect()
}

impl StaticPodManifest {
    pub(super) fn stored(mut self, root: &HostRoot) -> StaticPod {
        let config_version = StaticPodContainer::all(&self.pod).find_map(|it| self.config_version(root, &it));
        redact(&mut self.pod);
        StaticPod { path: self.path, pod: self.pod, config_version }
    }

    /// The `apiVersion` of the file that a Kubernetes component's `--config` names. Another
    /// program's may be in any format.
    fn config_version(&self, root: &HostRoot, container: &StaticPodContainer<'_>) -> Option<String> {
        let program =
            pod::component(container.spec).or((container.spec["name"] == "kube-proxy").then_some("kube-proxy"));
        let path = container.host_path(container.flags(program?, str::to_owned).value("config")?);
        let path = root.or_note(path, &self.path, "the file that --config names is on no hostPath volume")?;
        root.yaml(&path)?["apiVersion"].as_str().map(String::from)
    }
}
