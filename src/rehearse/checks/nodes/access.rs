//! Kubelets that a change of authorization or admission shuts out.

use crate::model::cluster::component_config;
use crate::model::cluster::host::Host;
use crate::model::cluster::node_facts::ClientIdentity;
use crate::model::k8s::flags::ComponentFlags;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Code, Finding, Outcome, Role, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::{lacks_node_facts, on_host};
use crate::rehearse::hosts::HostsAt;
use crate::simulate::apiserver::node_access::{self, KubeletAuthorizer, NODES, NodeAuthorizationConfig};

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let change = context.change;
    let today = context.hosts.at_start();
    let after = context.hosts_after();
    let old = gates(today);
    let new = gates(after);
    let kubelets = || after.hosts.iter().filter(|host| host.node.is_some() || host.kubelet().is_some());
    if new.restricts_nodes && api_server(after).is_some() {
        let is_new = |label: &str| {
            !old.restricts_nodes || api_server(today).is_none() || !node_access::forbids_label(label, today.release())
        };
        out.findings.extend(kubelets().filter_map(|host| labels(after, host, is_new)));
    }
    let is_binding = |key: &ObjectKey| key.is("ClusterRoleBinding") || key.is("ClusterRole");
    let touches_grants = change.delete.iter().chain(change.apply.iter().map(|it| &it.key)).any(is_binding);
    if !after.is_first_step || (old == new && !touches_grants) {
        return;
    }
    // Files may leave out the binding that the change deletes.
    let drops_unseen = change
        .delete
        .iter()
        .any(|key| is_binding(key) && &*key.name == "system:node" && today.world.objects.get(key).is_none());
    let old = KubeletAuthorizer::new(today.world, old);
    let new = KubeletAuthorizer::new(after.world, new);
    let shuts_out = |identity: &ClientIdentity, name: &str| {
        new.refusal(identity, name).filter(|_| drops_unseen || old.refusal(identity, name).is_none())
    };
    out.findings.extend(kubelets().filter_map(|host| identity(host, &old.gates, &new.gates, shuts_out)));
}

fn api_server(state: HostsAt<'_>) -> Option<ComponentFlags> {
    let mut flags = state.hosts.iter().find_map(|host| host.programs.get("kube-apiserver"))?.flags.clone();
    if let Some(kubeadm) = state.kubeadm.filter(|_| state.is_kubeadm_edited) {
        let extra = component_config::extra_flags(kubeadm, "kube-apiserver");
        flags = flags.without(|name| extra.has(name));
        flags.extend(extra);
    }
    Some(flags)
}

fn gates(state: HostsAt<'_>) -> NodeAuthorizationConfig {
    NodeAuthorizationConfig::of(api_server(state).as_ref())
}

fn identity(
    host: &Host,
    old: &NodeAuthorizationConfig,
    new: &NodeAuthorizationConfig,
    shuts_out: impl Fn(&ClientIdentity, &str) -> Option<String>,
) -> Option<Finding> {
    let proper = node_access::proper_identity(&host.name);
    let known = host.kubelet().and_then(|kubelet| kubelet.identity.as_ref());
    let identity = known.unwrap_or(&proper);
    let remedy = format!("give the kubelet a client certificate for {} in the group {NODES}", proper.user);
    let starts_restricting = new.restricts_nodes && !old.restricts_nodes;
    if let Some(message) = shuts_out(identity, &host.name) {
        let finding = on_host(host, Code::KubeletForbidden, Stage::Node, "", message)
            .so("the node goes NotReady, and its pods are evicted");
        let finding = if node_access::claimed_node(identity) == Some(&host.name) {
            finding.fixed_by("add Node to the API server's --authorization-mode first")
        } else {
            finding
                .because(Role::After, format!("the kubelet is {} in [{}]", identity.user, identity.groups.join(", ")))
                .fixed_by(remedy)
        };
        return Some(match (known, new.is_fully_seen()) {
            (_, false) => finding.uncertain("a webhook or a policy file may allow it"),
            (None, _) => {
                finding.uncertain("the kubelet's identity is not in the input, and another binding may name it")
            }
            _ => finding,
        });
    }
    if known.is_none() {
        let in_group = ClientIdentity { user: "kubelet".into(), groups: vec![NODES.into()] };
        let matters = starts_restricting || shuts_out(&in_group, &host.name).is_some();
        let message = "the change locks out a kubelet that is not system:node:NAME in system:nodes, and its identity is not in the input";
        return matters.then(|| lacks_node_facts(host, Stage::Node, "identity", message));
    }
    if !starts_restricting || node_access::claimed_node(identity).is_some() {
        return None;
    }
    let message = format!("NodeRestriction does not limit this kubelet, since it is {}", identity.user);
    let finding = on_host(host, Code::KubeletForbidden, Stage::Node, "unrestricted", message);
    Some(Finding { outcome: Outcome::Advice, ..finding }.fixed_by(remedy))
}

fn labels(state: HostsAt<'_>, host: &Host, is_new: impl Fn(&str) -> bool) -> Option<Finding> {
    let kubelet = state.kubelet(host);
    let is_node =
        host.kubelet()?.identity.as_ref().is_none_or(|identity| node_access::claimed_node(identity).is_some());
    let mut forbidden: Vec<&str> =
        kubelet.labels().filter(|it| node_access::forbids_label(it, state.release()) && is_new(it)).collect();
    forbidden.sort_unstable();
    if !is_node || forbidden.is_empty() || kubelet.refuses_labels().is_some() {
        return None;
    }
    let message = format!("node {:?} is not allowed to set the following labels: {}", host.name, forbidden.join(", "));
    Some(
        on_host(host, Code::NodeLabelForbidden, Stage::Node, "admission", message)
            .so("the kubelet cannot register when it next starts")
            .fixed_by("take them out of --node-labels, and set them with `kubectl label node`"),
    )
}
