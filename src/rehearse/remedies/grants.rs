//! PodSecurityPolicies to create: EKS's default, and one for kubeadm's own pods.

use super::RemedyContext;
use crate::change::eks;
use crate::json::json;
use crate::model::release::distro::Distro;
use crate::model::release::kubernetes::Behaviour;
use crate::model::result::finding::{Code, Finding};
use crate::model::result::remedy::{Remedy, RemedyEdit};

const KUBEADM: &str = "kubeadm-upgrade";
const RBAC: &str = "rbac.authorization.k8s.io";
pub(in crate::rehearse) const GRANT_TO_KUBEADM: &str =
    "grant kube-system's default service account a permissive policy that changes nothing in the pod, so that it wins";

pub(super) fn of(context: &RemedyContext<'_>, finding: &Finding) -> Option<Remedy> {
    let today = &context.today.world;
    let last = &context.last.world;
    let is_by_policy =
        [Code::PspRefuses, Code::ImageRunsAsRoot, Code::ImageUserNotNumeric, Code::UserChanges].contains(&finding.code);
    let is_kubeadms = &*finding.object.namespace == "kube-system"
        && finding.object.name.starts_with("upgrade-")
        && !context.by_owner.contains_key(&finding.object);
    if !is_by_policy || finding.outcome.is_warning() {
        None
    } else if today.distro == Distro::Eks && eks::turns_psp_on(today.version, last.version) {
        // Admission is off today, so this grants nothing new.
        let missing = eks::default_policy()
            .map(RemedyEdit::creating)
            .into_iter()
            .filter(|it| context.applied.objects.get(&it.object).is_none());
        Some(Remedy::new(eks::REMEDY, missing)).filter(|remedy| !remedy.edits.is_empty())
    } else if is_kubeadms && today.enforces_psp() {
        Some(for_kubeadm(today.version.has(Behaviour::PspGrantedInPolicyGroup)))
    } else {
        None
    }
}

/// A policy for kubeadm's pods, with its RBAC. It allows any user, and no access to the host.
fn for_kubeadm(has_policy_group: bool) -> Remedy {
    let group = if has_policy_group { "policy" } else { "extensions" };
    let any = json!({"rule": "RunAsAny"});
    let version = format!("{RBAC}/v1");
    let metadata = json!({"name": KUBEADM, "namespace": "kube-system"});
    let manifests = [
        json!({"apiVersion": format!("{group}/v1beta1"), "kind": "PodSecurityPolicy", "metadata": {"name": KUBEADM},
            "spec": {"volumes": ["projected", "secret"], "runAsUser": any, "seLinux": any, "fsGroup": any, "supplementalGroups": any}}),
        json!({"apiVersion": version, "kind": "Role", "metadata": metadata,
            "rules": [{"apiGroups": [group], "resources": ["podsecuritypolicies"], "resourceNames": [KUBEADM], "verbs": ["use"]}]}),
        json!({"apiVersion": version, "kind": "RoleBinding", "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": KUBEADM},
            "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": "kube-system"}]}),
    ];
    Remedy::new(GRANT_TO_KUBEADM, manifests.map(RemedyEdit::creating))
        .weakening("pods of kube-system's default service account may then run as root")
        .noting("delete these three once the upgrade is done")
}
