//! Findings on a kubelet that its host does not suit.

use super::startup;
use crate::model::cluster::host::Host;
use crate::model::result::finding::{Code, Finding, FixAdvice, Likelihood, Role, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::{lacks_node_facts, on_host};
use crate::rehearse::hosts::HostsAt;
use crate::simulate::kubelet::startup::KubeletStart;

const STAYS_DOWN: &str = "the kubelet does not start, and the node stays NotReady";

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    out.findings.extend(startup::faults(context, of_host));
}

fn of_host(state: HostsAt<'_>, host: &Host) -> Vec<Finding> {
    let is_own_host = state.is_self_managed(host) || (state.is_kubelet_edited && state.upgraded_to.is_none());
    if !is_own_host {
        return Vec::new();
    }
    let kubelet = state.kubelet(host);
    let by_kubeadm = state.kubeadm_upgrade().is_some();
    let stops = [cgroups(&kubelet, by_kubeadm), swap(&kubelet), dockershim(&kubelet), cri(&kubelet), labels(&kubelet)];
    stops.into_iter().flatten().chain(static_pods(&kubelet)).collect()
}

fn stop(kubelet: &KubeletStart<'_>, code: Code, cause: &str, message: impl Into<String>) -> Finding {
    on_host(kubelet.host, code, Stage::Node, cause, message).so(STAYS_DOWN)
}

fn cgroups(kubelet: &KubeletStart<'_>, by_kubeadm: bool) -> Option<Finding> {
    let message = kubelet.refuses_cgroups()?;
    let waive = if by_kubeadm {
        "set failCgroupV1: false in the kubelet-config ConfigMap, and pass --ignore-preflight-errors=SystemVerification"
    } else {
        "set failCgroupV1: false in the kubelet's configuration"
    };
    let finding = stop(kubelet, Code::CgroupV1Refused, "", message).because(Role::After, "the host uses cgroup v1");
    let finding = Finding {
        fix: Some(FixAdvice::new("boot the host with systemd.unified_cgroup_hierarchy=1").or(waive)),
        ..finding
    };
    Some(if kubelet.is_configuration_seen() {
        finding
    } else {
        finding.uncertain("the kubelet's configuration was not read")
    })
}

fn swap(kubelet: &KubeletStart<'_>) -> Option<Finding> {
    let swap = kubelet
        .host
        .facts
        .as_ref()
        .filter(|facts| facts.kubelet.is_some() || !kubelet.config.is_null())?
        .swap
        .as_ref()?;
    let finding = stop(kubelet, Code::SwapRefused, "", kubelet.refuses_swap()?);
    let fix = FixAdvice::new("run `swapoff -a`, and take swap out of /etc/fstab")
        .or("set failSwapOn: false in the kubelet's configuration");
    let finding = Finding { fix: Some(fix), ..finding };
    match (swap.is_on == Some(true), kubelet.is_configuration_seen()) {
        (true, true) => Some(finding.because(Role::After, "swap is on")),
        (true, false) if kubelet.host.is_ready() => None,
        (true, false) => Some(lacks_node_facts(
            kubelet.host,
            Stage::Node,
            "kubelet",
            "swap is on, and the kubelet's configuration was not read",
        )),
        (false, true) if swap.at_boot => Some(
            finding.at_risk(Likelihood::Likely).so("/etc/fstab turns swap on, so the kubelet stops at the next boot"),
        ),
        (false, _) => None,
    }
}

fn dockershim(kubelet: &KubeletStart<'_>) -> Option<Finding> {
    let finding = stop(kubelet, Code::RuntimeUnsupported, "dockershim", kubelet.lacks_dockershim()?)
        .because(Role::After, "the node runs Docker through dockershim, which left the kubelet in 1.24");
    let fix = FixAdvice::new("move the node to containerd or CRI-O first")
        .or("install cri-dockerd, and point --container-runtime-endpoint at it");
    let finding = Finding { fix: Some(fix), ..finding };
    Some(if kubelet.shows_its_runtime() {
        finding
    } else {
        finding.uncertain("a Node under cri-dockerd looks the same; node facts would tell")
    })
}

fn cri(kubelet: &KubeletStart<'_>) -> Option<Finding> {
    let (name, version) = kubelet.host.runtime()?;
    let finding = stop(kubelet, Code::RuntimeUnsupported, "cri", kubelet.lacks_cri()?);
    let runtime = [name].into_iter().chain(version).collect::<Vec<_>>().join(" ");
    let finding = finding
        .because(Role::After, format!("from 1.26 the kubelet needs CRI v1, which {runtime} does not serve here"));
    Some(finding.fixed_by(format!("upgrade {name} first, and leave its CRI plugin on")))
}

fn labels(kubelet: &KubeletStart<'_>) -> Option<Finding> {
    let finding = stop(kubelet, Code::NodeLabelForbidden, "kubelet", kubelet.refuses_labels()?);
    Some(finding.fixed_by("take them out of --node-labels, and set them with `kubectl label node`"))
}

fn static_pods(kubelet: &KubeletStart<'_>) -> Vec<Finding> {
    let files = kubelet.host.static_pods.iter();
    let refused = files.filter_map(|file| {
        let finding = on_host(
            kubelet.host,
            Code::StaticPodRefused,
            Stage::Node,
            &file.path,
            kubelet.refuses_static_pod(&file.pod)?,
        );
        let remedy = format!("take the reference out of {}, or run the pod from a DaemonSet", file.path);
        Some(finding.so(format!("the pod in {} does not run", file.path)).fixed_by(remedy))
    });
    refused.collect()
}
