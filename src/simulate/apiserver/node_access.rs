//! What the API server lets a kubelet do: the Node authorizer, RBAC and the NodeRestriction plugin.
//!
//! Follows kubernetes/kubernetes `plugin/pkg/auth/authorizer/node/node_authorizer.go`,
//! `plugin/pkg/admission/noderestriction/admission.go` and, for the labels that a kubelet may set,
//! `staging/src/k8s.io/kubelet/pkg/apis/well_known_labels.go`.

use std::collections::BTreeSet;

use super::rbac::{RbacGrants, ResourceAttributes};
use crate::json::{self, Value};
use crate::model::cluster::node_facts::ClientIdentity;
use crate::model::cluster::world::World;
use crate::model::k8s::flags::ComponentFlags;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::pod;
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;

pub(crate) const NODES: &str = "system:nodes";
const NODE_USER: &str = "system:node:";

pub(crate) const KUBELET_LABEL_DOMAINS: [&str; 2] = ["kubelet.kubernetes.io", "node.kubernetes.io"];
const KUBELET_LABELS: [&str; 10] = [
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

/// The API server's authorization modes, and whether its NodeRestriction plugin is on.
#[derive(Clone, PartialEq)]
pub(crate) struct NodeAuthorizationConfig {
    modes: Vec<String>,
    pub(crate) restricts_nodes: bool,
}

impl NodeAuthorizationConfig {
    /// Reads the API server's flags. Where they cannot be seen, it is taken to be set up as installers do it.
    pub(crate) fn of(flags: Option<&ComponentFlags>) -> Self {
        let flags = flags.filter(|flags| !flags.is_empty());
        let modes = match flags {
            Some(flags) if !flags.has("authorization-config") && flags.has("authorization-mode") => {
                flags.list("authorization-mode").collect()
            }
            Some(flags) if !flags.has("authorization-config") && flags.is_whole() => vec!["AlwaysAllow"],
            _ => vec!["Node", "RBAC"],
        };
        Self {
            modes: modes.into_iter().map(String::from).collect(),
            restricts_nodes: flags.is_none_or(|flags| flags.enables_plugin("NodeRestriction")),
        }
    }

    fn has(&self, mode: &str) -> bool {
        self.modes.iter().any(|given| given == mode)
    }

    /// Whether we can answer for every mode. A webhook or a policy file may allow anything.
    pub(crate) fn is_fully_seen(&self) -> bool {
        !self.has("Webhook") && !self.has("ABAC")
    }
}

/// Decides whether a kubelet may report the status of its Node.
pub(crate) struct KubeletAuthorizer {
    pub(crate) gates: NodeAuthorizationConfig,
    rbac: RbacGrants,
}

impl KubeletAuthorizer {
    pub(crate) fn new(world: &World, gates: NodeAuthorizationConfig) -> Self {
        Self { gates, rbac: RbacGrants::for_verb(&world.objects, "patch") }
    }

    /// Why a kubelet with this identity cannot report the status of the Node `name`.
    pub(crate) fn refusal(&self, identity: &ClientIdentity, name: &str) -> Option<String> {
        let claimed = claimed_node(identity);
        let request = ResourceAttributes { verb: "patch", group: "", resource: "nodes/status", name, namespace: "" };
        let is_allowed = self.gates.has("AlwaysAllow")
            || identity.groups.iter().any(|group| group == "system:masters")
            || (self.gates.has("Node") && claimed.is_some())
            || (self.gates.has("RBAC") && self.rbac.allows_user(&identity.user, &identity.groups, &request));
        if !is_allowed {
            return Some(format!(
                "nodes {name:?} is forbidden: User {:?} cannot patch resource \"nodes/status\" in API group \"\" at the cluster scope",
                identity.user
            ));
        }
        let other = claimed.filter(|claimed| self.gates.restricts_nodes && *claimed != name)?;
        Some(format!("nodes {name:?} is forbidden: node {other:?} is not allowed to modify node {name:?}"))
    }
}

pub(crate) fn proper_identity(name: &str) -> ClientIdentity {
    ClientIdentity { user: format!("{NODE_USER}{name}"), groups: vec![NODES.into()] }
}

/// The node that the server takes this user for.
pub(crate) fn claimed_node(identity: &ClientIdentity) -> Option<&str> {
    let name = identity.user.strip_prefix(NODE_USER)?;
    identity.groups.iter().any(|group| group == NODES).then_some(name)
}

fn is_under(label: &str, domain: &str) -> bool {
    let prefix = label.split_once('/').map_or("", |(prefix, _)| prefix);
    prefix.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Whether a label is Kubernetes' own, and not one of those left to kubelets.
pub(crate) fn is_reserved_label(label: &str) -> bool {
    ["kubernetes.io", "k8s.io"].iter().any(|domain| is_under(label, domain))
        && !KUBELET_LABELS.contains(&label)
        && !KUBELET_LABEL_DOMAINS.iter().any(|domain| is_under(label, domain))
}

/// Whether NodeRestriction refuses a kubelet that registers with this label.
pub(crate) fn forbids_label(label: &str, release: Version) -> bool {
    (release.has(Behaviour::NodesMayNotSetRestrictedLabels) && is_under(label, "node-restriction.kubernetes.io"))
        || (release.has(Behaviour::NodesMayNotSetReservedLabels) && is_reserved_label(label))
}

/// The fields that name an object in the pod's namespace, wherever in its spec they are.
const REFERENCES: [(&str, &str, &str); 10] = [
    ("secret", "secretName", "Secret"),
    ("secret", "name", "Secret"),
    ("secretRef", "name", "Secret"),
    ("secretKeyRef", "name", "Secret"),
    ("nodePublishSecretRef", "name", "Secret"),
    ("azureFile", "secretName", "Secret"),
    ("configMap", "name", "ConfigMap"),
    ("configMapRef", "name", "ConfigMap"),
    ("configMapKeyRef", "name", "ConfigMap"),
    ("persistentVolumeClaim", "claimName", "PersistentVolumeClaim"),
];

/// The Secrets, ConfigMaps and PersistentVolumeClaims that a pod's spec names. Some of them may not exist.
pub(crate) fn references(pod: &Value, namespace: &str) -> BTreeSet<ObjectKey> {
    let pull_secrets = pod["spec"]["imagePullSecrets"].items().iter();
    let mut found: BTreeSet<ObjectKey> =
        pull_secrets.map(|it| ObjectKey::built_in("Secret", namespace, it["name"].text())).collect();
    let mut pending = vec![&pod["spec"]];
    while let Some(value) = pending.pop() {
        pending.extend(value.items().iter().chain(value.entries().map(|(_, field)| field)));
        let named = REFERENCES.iter().filter_map(|(field, name, kind)| Some((value[field][name].as_str()?, kind)));
        found.extend(named.map(|(name, kind)| ObjectKey::built_in(kind, namespace, name)));
    }
    found
}

/// The objects that the Node authorizer lets a node read, each with a pod on that node which uses it.
pub(crate) fn within_reach(world: &World, node: &str) -> BTreeSet<(ObjectKey, ObjectKey)> {
    let mut reach = BTreeSet::new();
    for live in world.pods.iter().filter(|pod| pod.node.as_deref() == Some(node)) {
        let pod = json::expand(&live.shape);
        let namespace = &*live.owner.namespace;
        let mut keys = references(&pod, namespace);
        let generic = pod::volumes(&pod).iter().filter(|volume| volume["ephemeral"].is_object());
        keys.extend(generic.map(|it| {
            ObjectKey::built_in("PersistentVolumeClaim", namespace, &format!("{}-{}", live.name, it["name"].text()))
        }));
        let claims = keys.iter().filter(|key| key.is("PersistentVolumeClaim")).filter_map(|key| world.objects.get(key));
        let volumes: Vec<ObjectKey> = claims.flat_map(|claim| behind(world, &claim.value())).collect();
        let pod = ObjectKey::built_in("Pod", namespace, &live.name);
        reach.extend(keys.into_iter().chain(volumes).map(|key| (key, pod.clone())));
    }
    reach
}

/// A PersistentVolumeClaim's volume, and the Secrets that the kubelet needs to mount it.
fn behind(world: &World, claim: &Value) -> Vec<ObjectKey> {
    let Some(name) = claim["spec"]["volumeName"].as_str() else { return Vec::new() };
    let volume = world.objects.find("PersistentVolume", "", name).map(|it| it.value()).unwrap_or_default();
    let fields = volume["spec"].entries().flat_map(|(_, source)| source.entries());
    let secrets = fields
        .filter(|(field, _)| *field == "secretRef" || (field.starts_with("node") && field.ends_with("SecretRef")));
    let secret = |(_, it): (&str, &Value)| {
        ObjectKey::built_in(
            "Secret",
            it["namespace"].as_str().unwrap_or(claim["metadata"]["namespace"].text()),
            it["name"].text(),
        )
    };
    secrets.map(secret).chain([ObjectKey::built_in("PersistentVolume", "", name)]).collect()
}
