//! Kubelets and kube-proxy that would be too far from the API server.

use super::{Moment, on_host};
use crate::model::distro::Distro;
use crate::model::finding::{Code, Finding, Outcome, Role, Stage};
use crate::model::host::Host;
use crate::model::image::Reference;
use crate::model::pod;
use crate::model::skew::SKEW;
use crate::model::version::Version;

const UNTESTED: &str = "Kubernetes neither tests nor prevents such a pair";

pub(super) fn findings(moment: Moment<'_>) -> Vec<Finding> {
    let Some(release) = moment.upgraded_to else { return Vec::new() };
    // The control plane goes first. By the next step, every kubelet has followed it.
    let kubelets = moment.hosts.iter().filter(|host| moment.is_first_step && host.is_real());
    kubelets.filter_map(|host| kubelet(moment, host, release)).chain(kube_proxy(moment, release)).collect()
}

fn kubelet(moment: Moment<'_>, host: &Host, release: Version) -> Option<Finding> {
    let version = host.kubelet_version()?;
    let by_kubeadm = moment.kubeadm_upgrade().is_some();
    let oldest = if by_kubeadm { &SKEW.kubeadm } else { &SKEW.policy }.oldest_beside(release);
    let finding = match () {
        () if version.minor > release.minor => {
            let message = format!("kubelet {version} is newer than an API server of 1.{}", release.minor);
            let finding = Finding {
                outcome: Outcome::Advice,
                ..on_host(host, Code::VersionSkew, Stage::Node, "kubelet", message)
            };
            return Some(finding.fixed_by(format!("bring the control plane to 1.{}", version.minor)));
        }
        () if version.minor >= oldest => return None,
        () if by_kubeadm => {
            let message =
                format!("There are kubelets in this cluster that are too old that have these versions [v{version}]");
            on_host(host, Code::VersionSkew, Stage::Node, "kubelet", message)
                .so("`kubeadm upgrade apply` stops, unless given --force")
        }
        () => {
            let message = format!("kubelet {version} is too old for an API server of 1.{}", release.minor);
            on_host(host, Code::VersionSkew, Stage::Node, "kubelet", message).doubted(UNTESTED)
        }
    };
    Some(finding.fixed_by(format!("bring the node to 1.{oldest} or later before the control plane moves")))
}

fn kube_proxy(moment: Moment<'_>, release: Version) -> Option<Finding> {
    // EKS leaves the add-on to its owner. Other upgrades bring it along, after the control plane.
    let stays = moment.world.distro == Distro::Eks;
    let object = moment
        .world
        .objects
        .find("DaemonSet", "kube-system", "kube-proxy")
        .filter(|_| stays || moment.is_first_step)?;
    let value = object.value();
    let container = pod::containers(&value["spec"]["template"]).find(|container| container.name() == "kube-proxy")?;
    let version: Version = Reference::parse(container.image()).tag.parse().ok()?;
    let oldest = SKEW.policy.oldest_beside(release);
    (version.minor < oldest).then(|| {
        let message = format!("kube-proxy {version} is too old for an API server of 1.{}", release.minor);
        let finding = Finding::new(Code::VersionSkew, Outcome::Breaks, Stage::Node, object.key.clone(), message);
        let finding =
            if stays { finding.because(Role::After, "an EKS upgrade does not update kube-proxy") } else { finding };
        finding.doubted(UNTESTED).fixed_by(format!("update kube-proxy to 1.{oldest} or later before that step"))
    })
}
