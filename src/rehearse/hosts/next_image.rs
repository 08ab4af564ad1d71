//! Nodes whose provider has no image of their family for the new release.

use super::{Moment, on_host};
use crate::model::finding::{Code, Finding, Outcome, Role, Stage};
use crate::model::host::Host;
use crate::model::node_image::Family;
use crate::model::report::{Gap, GapCode};

pub(super) fn findings(moment: Moment<'_>) -> Vec<Finding> {
    replaced(moment).filter_map(|host| finding(moment, host)).collect()
}

pub(super) fn unrecognised(moment: Moment<'_>) -> Option<Gap> {
    let custom = replaced(moment).filter(|host| Family::of(host, moment.world.distro).is_none());
    Gap::listing(
        GapCode::NodeImages,
        "whether there is a next image for custom nodes",
        custom.map(|host| host.name.clone()),
    )
}

fn replaced(moment: Moment<'_>) -> impl Iterator<Item = &Host> {
    let is_replacing = moment.upgraded_to.is_some() && moment.world.distro.replaces_nodes();
    moment.hosts.iter().filter(move |host| is_replacing && host.node.is_some() && host.is_real())
}

fn finding(moment: Moment<'_>, host: &Host) -> Option<Finding> {
    let distro = moment.world.distro;
    let family @ Family { name, instead, source, .. } = Family::of(host, distro)?;
    let last = family.last.filter(|last| *last < moment.release().minor)?;
    let message = format!("{distro} has no {name} image after 1.{last}");
    let finding =
        on_host(host, Code::NodeImageGone, Stage::Node, name, message).because(Role::After, format!("see {source}"));
    Some(match family.migrates {
        true => Finding { outcome: Outcome::Advice, ..finding }
            .so(format!("the upgrade moves the pool to {instead}"))
            .fixed_by("try your workloads on a pool with that image first"),
        false => {
            finding.so("the pool cannot follow the control plane").fixed_by(format!("move the pool to {instead} first"))
        }
    })
}
