//! Pools for which there is no image of the new release, or which could get one too soon.

use std::collections::BTreeSet;

use crate::change::machines::{Fleet, Lineage};
use crate::change::pools;
use crate::model::dotted::Dotted;
use crate::model::finding::{Code, Finding, Likelihood, Outcome, Role, Stage};
use crate::model::host::Host;
use crate::model::karpenter::{ImageChoice, NodeClass, NodePool};
use crate::model::machine_group::{ImageSource, MachineGroup};
use crate::model::object::Key;
use crate::model::report::{Gap, GapCode};
use crate::model::tables::Family;
use crate::model::version::Version;
use crate::rehearse::hosts::on_host;
use crate::rehearse::subject::Subject;

pub(super) fn findings(subject: &Subject<'_>, fleet: &Fleet<'_>, release: Version) -> Vec<Finding> {
    let gone = fleet.members.iter().filter_map(|(host, _, lineage)| match lineage {
        Lineage::Of(family) if host.node.is_some() && family.ends_before(release.minor) => ended(host, family),
        _ => None,
    });
    gone.chain(classes(subject).filter_map(|(pool, class)| unbuilt(subject, pool, &class, release))).collect()
}

pub(super) fn unseen(subject: &Subject<'_>, groups: &[MachineGroup]) -> Option<Gap> {
    let hosts = groups
        .iter()
        .filter(|group| matches!(group.source, ImageSource::Unseen | ImageSource::Build))
        .flat_map(MachineGroup::hosts);
    let families = subject.change.tables.families();
    let is_custom = |host: &&Host| {
        host.node.as_ref().is_some_and(|node| !pools::is_virtual(node))
            && (host.is_linux() || Family::of(host, subject.today.distro, &families).is_none())
    };
    Gap::listing(
        GapCode::NodeImages,
        "the next image (--node-like names one) of",
        hosts.filter(is_custom).map(|it| it.name.clone()),
    )
}

fn ended(host: &Host, family: &Family) -> Option<Finding> {
    let Family { distro, name, instead, source, .. } = family;
    let message = format!("{distro} has no {name} image after 1.{}", family.last?);
    let finding =
        on_host(host, Code::NodeImageGone, Stage::Node, name, message).because(Role::After, format!("see {source}"));
    let pool = host.node.as_ref().and_then(pools::name_of).map_or("the pool".into(), |name| format!("the pool {name}"));
    Some(match family.migrates {
        true => finding
            .at_risk(Likelihood::Possible)
            .so(format!("the upgrade moves {pool} to {instead}"))
            .fixed_by("try your workloads on a pool with that image first"),
        false => {
            finding.so("the pool cannot follow the control plane").fixed_by(format!("move {pool} to {instead} first"))
        }
    })
}

fn classes(subject: &Subject<'_>) -> impl Iterator<Item = (Key, NodeClass)> {
    let objects = &subject.applied.objects;
    NodePool::names(objects).map(|name| NodePool::named(objects, name)).filter_map(|pool| Some((pool.key, pool.class?)))
}

/// An alias is looked up anew for each release, and a build may be older than that release.
fn unbuilt(subject: &Subject<'_>, pool: Key, class: &NodeClass, release: Version) -> Option<Finding> {
    let ImageChoice::Alias { family: alias, build } = &class.image else { return None };
    let families = subject.change.tables.families();
    let family = families.iter().find(|family| family.alias.as_ref() == Some(alias))?;
    let (cause, fix) = match family.first_builds.range(..=release.minor).next_back() {
        _ if family.ends_before(release.minor) => (
            format!("there is no {} image for 1.{}", family.name, release.minor),
            format!("move to {}", family.instead),
        ),
        Some((minor, first)) if !Dotted::leading(build.as_ref()?)?.reaches(first) => (
            format!("the first {} image for 1.{minor} is v{first}", family.name),
            format!("name a build that exists for both 1.{} and 1.{}", release.minor - 1, release.minor),
        ),
        _ => return None,
    };
    let message = format!("failed to discover any AMIs for alias {alias}@{}", build.as_deref().unwrap_or("latest"));
    let finding = Finding::new(Code::NodeImageGone, Outcome::Breaks, Stage::Node, pool, message);
    let finding = finding.because(Role::After, cause).so("Karpenter finds no image of the new release for this pool");
    Some(finding.fixed_by(format!("in EC2NodeClass {}, {fix} first", class.name)))
}

/// A kubelet must not be newer than the API server.
pub(super) fn early_kubelets(subject: &Subject<'_>, fleet: &Fleet<'_>) -> Vec<Finding> {
    let Subject { today, applied, .. } = *subject;
    let risk = |object: Key, why: String| {
        let message =
            format!("a new node may start with a newer kubelet than the API server's 1.{}", today.version.minor);
        Finding::new(Code::EarlyKubelet, Outcome::AtRisk, Stage::Node, object, message).because(Role::After, why)
    };
    let by_karpenter = classes(subject).filter_map(|(pool, class)| match class.image {
        ImageChoice::Pinned { terms, minor: Some(minor) } if minor > today.version.minor => Some(
            risk(pool, format!("EC2NodeClass {} names {terms}, which is for 1.{minor}", class.name))
                .fixed_by("apply that only after the control plane has moved"),
        ),
        ImageChoice::AnyRelease(name) => Some(
            risk(pool, format!("EC2NodeClass {} takes the newest {name}, of whichever release", class.name))
                .fixed_by("put the release in that name, or use an alias"),
        ),
        _ => None,
    });
    // A managed pool cannot be given a release ahead of its control plane.
    let nodes = fleet.members.iter().filter_map(|(host, ..)| host.node.as_ref());
    let own_groups: BTreeSet<&str> = nodes.filter_map(pools::self_managed_group).collect();
    let is_at_risk = !own_groups.is_empty() && pools::runs_cluster_autoscaler(applied, subject.workloads);
    let by_cluster_autoscaler = is_at_risk.then(|| {
        let groups = Vec::from_iter(own_groups).join(", ");
        risk(
            Key::cluster(),
            format!("cluster-autoscaler adds nodes from whichever template these groups have: {groups}"),
        )
        .at_risk(Likelihood::Remote)
        .fixed_by("give those groups the new release only after every API server has it")
    });
    by_karpenter.chain(by_cluster_autoscaler).collect()
}
