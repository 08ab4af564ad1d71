//! What the kube-apiserver pod shows, on clusters that have one.

use crate::json::Value;
use crate::model::cluster::node_facts::NodeFacts;
use crate::model::k8s::flags::ComponentFlags;
use crate::model::k8s::image_reference::ImageReference;
use crate::model::k8s::objects::Objects;
use crate::model::k8s::pod;
use crate::model::release::version::Version;

/// What the kube-apiserver's static pod shows of the cluster.
pub(super) struct ApiServerPod {
    pub(super) flags: ComponentFlags,
    pub(super) version: Option<Version>,
    pub(super) annotation_keys: Vec<String>,
}

impl ApiServerPod {
    pub(super) fn find(objects: &Objects, facts: &[NodeFacts]) -> Option<Self> {
        let mut system = objects.of_kind("Pod").filter(|pod| pod.key.namespace.contains("kube-"));
        let mut files = facts.iter().flat_map(|facts| &facts.static_pods);
        system.find_map(|pod| Self::of(&pod.value())).or_else(|| files.find_map(|file| Self::of(&file.pod)))
    }

    fn of(pod: &Value) -> Option<Self> {
        let container = pod::containers(pod).find(|container| pod::is_api_server(container.json))?;
        Some(Self {
            flags: ComponentFlags::of_container(container.json, "kube-apiserver"),
            annotation_keys: pod::annotations(pod).entries().map(|(key, _)| key.into()).collect(),
            version: ImageReference::parse(container.image()).tag.parse().ok(),
        })
    }

    /// Whether PodSecurityPolicy admission is on, or `None` if the flags are somewhere that we
    /// cannot see.
    pub(super) fn runs_psp(&self) -> Option<bool> {
        (!self.flags.is_empty()).then(|| self.flags.enables_plugin("PodSecurityPolicy"))
    }
}
