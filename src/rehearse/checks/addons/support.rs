//! Add-ons that a step takes out of the range that their maintainers support.

use std::collections::HashSet;

use rayon::prelude::*;

use crate::model::cluster::workload::Workload;
use crate::model::data::{Addon, SupportedRange};
use crate::model::k8s::image_reference::ImageReference;
use crate::model::k8s::pod;
use crate::model::release::distro::Distro;
use crate::model::release::dotted_version::DottedVersion;
use crate::model::release::provider;
use crate::model::release::version::Version;
use crate::model::result::finding::{Code, Finding, Likelihood, Outcome, Role, Stage};
use crate::model::result::report::{NotChecked, NotCheckedCode};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::{FailureOnset, on_workload};

/// In minor releases. Maintainers test few, so an add-on that is only just out of range most often works.
const FAR_OUT_OF_RANGE: u16 = 3;

/// An add-on that a workload's image shows, with its version if that can be told.
pub(super) struct InstalledAddon<'a> {
    pub(super) addon: &'a Addon,
    pub(super) version: Option<DottedVersion>,
    workload: &'a Workload,
}

/// The installed add-ons, once for each namespace and version, except those that the distribution upgrades by itself.
pub(super) fn installed<'a>(context: &CheckContext<'a>) -> Vec<InstalledAddon<'a>> {
    let addons = context.change.tables.addons();
    let distro = context.today.distro;
    let in_workload = |workload: &'a Workload| {
        workload.images().find_map(|image| {
            let reference = ImageReference::parse(image);
            let path = reference.repository.split_once('/')?.1;
            let addon = addons.iter().find(|addon| addon.has_image(path))?;
            let template = workload.template();
            // An operator may lend its image to its pods' init containers.
            pod::containers(&template).find(|it| it.list == "containers" && it.image() == image)?;
            let metadata = &workload.definition.as_ref().map_or(template, |it| it.value())["metadata"];
            let is_bundled = match distro {
                Distro::Gke | Distro::Aks => provider::manages(distro, workload.namespace(), metadata),
                Distro::K3s | Distro::Rke2 => path.starts_with("rancher/"),
                _ => false,
            };
            // A commit's hash may start with digits too.
            let tags = [reference.tag, metadata["labels"]["app.kubernetes.io/version"].as_str().unwrap_or_default()];
            let version = tags.into_iter().filter_map(DottedVersion::leading).find(|it| it.numbers().len() > 1);
            (!is_bundled).then_some(InstalledAddon { addon, version, workload })
        })
    };
    let is_judged = |it: &&Workload| !it.scaled_to_zero && (context.change.to.is_some() || it.edited);
    let mut found: Vec<InstalledAddon<'a>> =
        context.workloads.par_iter().filter(is_judged).filter_map(in_workload).collect();
    // A chart's hooks and clean-up jobs often run the same image.
    found.sort_by_key(|it| !["Deployment", "DaemonSet", "StatefulSet"].iter().any(|kind| it.workload.owner.is(kind)));
    let mut seen = HashSet::new();
    found.retain(|it| seen.insert((&it.addon.name, it.workload.namespace(), it.version.clone())));
    found
}

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let installed = installed(context);
    let today = context.today.version;
    let has_no_range =
        |it: &&InstalledAddon<'_>| it.version.as_ref().and_then(|version| it.addon.support(version)).is_none();
    let unjudged = installed.iter().filter(has_no_range).map(InstalledAddon::label);
    out.not_checked.extend(NotChecked::listing(
        NotCheckedCode::Addons,
        "add-ons whose supported releases are not known",
        unjudged,
    ));
    let releases: Vec<Version> = [today].into_iter().chain(context.releases()).collect();
    out.findings.extend(installed.iter().filter_map(|it| it.failure(&releases).or_else(|| it.out_of_range(&releases))));
}

impl InstalledAddon<'_> {
    fn label(&self) -> String {
        let called = self.version.as_ref().and_then(|version| self.addon.support(version)?.called.clone());
        let version = called.or(self.version.as_ref().map(DottedVersion::to_string));
        Vec::from_iter([self.addon.name.clone()].into_iter().chain(version)).join(" ")
    }

    /// A known failure of this version at one of the releases. `releases` starts with today's release.
    fn failure(&self, releases: &[Version]) -> Option<Finding> {
        let mut failures =
            self.addon.fails.iter().filter(|it| self.version.as_ref().is_some_and(|own| !own.reaches(&it.below)));
        let (failure, index) = failures
            .find_map(|it| Some((it, releases.iter().position(|release| release.minor >= it.from_kubernetes)?)))?;
        let outcome = FailureOnset { fails_today: index == 0, is_triggered: self.workload.edited }.outcome();
        let message = format!("{} fails from Kubernetes 1.{}: {}", self.label(), failure.from_kubernetes, failure.why);
        let finding = self.finding(outcome, message, &failure.source, releases.get(index).filter(|_| index > 0));
        Some(finding.in_manifest(self.workload.is_undeployed()).fixed_by(self.remedy(releases, index)))
    }

    fn out_of_range(&self, releases: &[Version]) -> Option<Finding> {
        let version = self.version.as_ref()?;
        let support = self.addon.support(version)?;
        let is_past = |release: &Version| support.newest.is_some_and(|newest| release.minor > newest);
        let name = self.label();
        let word = &self.addon.range_is;
        let (index, message, remedy) = match releases.iter().position(is_past) {
            Some(index) => (
                index,
                format!("{name} is {word} only up to Kubernetes 1.{}", support.newest?),
                self.remedy(releases, index),
            ),
            None => {
                // What runs today is no news, and the upgrade only brings its range nearer.
                let first_step = releases.get(1).unwrap_or(&releases[0]);
                let oldest = support
                    .oldest
                    .filter(|it| self.workload.edited && version.reaches(&support.version) && first_step.minor < *it)?;
                let remedy = format!("install it only once the cluster has 1.{oldest}");
                (1, format!("{name} is {word} only from Kubernetes 1.{oldest}"), remedy)
            }
        };
        let step = releases.get(index.max(1));
        let excess = releases.last()?.minor.saturating_sub(support.newest.unwrap_or(u16::MAX));
        let likelihood = if excess >= FAR_OUT_OF_RANGE { Likelihood::Likely } else { Likelihood::Possible };
        Some(self.finding(Outcome::AtRisk, message, &self.addon.source, step).at_risk(likelihood).fixed_by(remedy))
    }

    fn finding(&self, outcome: Outcome, message: String, source: &str, step: Option<&Version>) -> Finding {
        let finding = on_workload(self.workload, Code::AddonUnsupported, outcome, Stage::Runtime, message);
        Finding { step: step.copied(), ..finding.identified_by(None, &self.addon.name) }
            .because(Role::After, format!("see {source}"))
    }

    /// The fewest moves that keep it in range from `releases[index]` on, each to the oldest version that goes as far.
    fn remedy(&self, releases: &[Version], index: usize) -> String {
        let mut moves = Vec::new();
        let mut index = index.max(1).min(releases.len() - 1);
        let mut version = self.version.as_ref();
        while let Some(release) = releases.get(index) {
            let before = releases[index.saturating_sub(1)].minor;
            let reach = |row: &SupportedRange| releases[index..].iter().take_while(|it| row.covers(it.minor)).count();
            let newer =
                self.addon.releases.iter().rev().filter(|row| version.is_none_or(|it| !it.reaches(&row.version)));
            let Some(row) = newer.filter(|row| reach(row) > 0).max_by_key(|row| (row.covers(before), reach(row)))
            else {
                let wait = format!(
                    "look for a release that is {} with 1.{}: the data has none",
                    self.addon.range_is, release.minor
                );
                moves.push(self.addon.retired.clone().unwrap_or(wait));
                break;
            };
            moves.push(match (releases.len(), row.covers(before)) {
                (1, _) => format!("move to {} {}", self.addon.name, row.label()),
                (_, true) => format!("move to {} {} before the step to {release}", self.addon.name, row.label()),
                (_, false) => format!("move to {} {} right after the step to {release}", self.addon.name, row.label()),
            });
            index += reach(row);
            version = Some(&row.version);
        }
        moves.join("; then ")
    }
}
