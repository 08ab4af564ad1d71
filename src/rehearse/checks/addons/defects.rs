//! Known defects in the versions that a step brings, on the objects that meet their conditions.

use std::collections::BTreeMap;

use super::defect_search::{AffectedObject, DefectSearch};
use super::support::{self, InstalledAddon};
use crate::model::cluster::machine::MachineSoftware;
use crate::model::cluster::machine_group::NodeImageSource;
use crate::model::data::KnownDefect;
use crate::model::k8s::image_reference::ImageReference;
use crate::model::k8s::object::ObjectKey;
use crate::model::release::distro::Distro;
use crate::model::release::dotted_version::DottedVersion;
use crate::model::release::version::Version;
use crate::model::result::finding::{Code, Finding, FixAdvice, Likelihood, Outcome, Role, Stage};
use crate::model::result::report::{NotChecked, NotCheckedCode};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::simulate::scheduler::EligibleNodes;

const KUBERNETES: [&str; 6] =
    ["kubernetes", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy"];

/// The version of each Kubernetes component and add-on, by name.
type ComponentVersions = BTreeMap<String, DottedVersion>;

/// A defect that is present after the step.
pub(super) struct PresentDefect<'a> {
    pub(super) defect: &'a KnownDefect,
    /// By group, or under `None` for a defect that is not about nodes: the version, and whether today's has it too.
    pub(super) places: BTreeMap<Option<usize>, (DottedVersion, bool)>,
    /// The patch release that fixes it, if only earlier patches have it and the step names none.
    pub(super) early_fix: Option<&'a DottedVersion>,
}

/// A defect that only the first patches of the step's release have.
struct EarlyPatchDefect<'a> {
    fixed: &'a DottedVersion,
    defect: &'a KnownDefect,
    /// One object that meets its condition.
    example: ObjectKey,
}

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let eligible = &EligibleNodes::new(&context.after.machines);
    let installed = &support::installed(context);
    let [before, mut after] =
        [context.before.version, context.after.version].map(|release| versions(context, installed, release));
    let sample = context.change.node_like.as_ref().and_then(|host| host.kubelet_version());
    after.extend(sample.filter(|it| it.minor == context.after.version.minor).map(|it| ("kubelet".into(), dotted(it))));
    let defects = context.change.tables.defects();
    let present_defects: Vec<PresentDefect<'_>> =
        defects.into_iter().filter_map(|it| PresentDefect::of(it, eligible, &before, &after, context)).collect();
    out.not_checked.extend(unshown(context, eligible, &after));
    let hits = DefectSearch { context, eligible }.run(&present_defects, out);

    let mut early = Vec::new();
    for (present, hits) in present_defects.iter().zip(hits) {
        match present.early_fix {
            Some(fixed) => early.extend(hits.into_iter().next().map(|hit| EarlyPatchDefect {
                fixed,
                defect: present.defect,
                example: hit.object,
            })),
            None => out.findings.extend(hits.into_iter().map(|hit| present.finding(hit, eligible))),
        }
    }
    out.findings.extend(least_patch(early, context.after.version));
}

/// The components that the user's defect rows name and the input does not show. A mistyped name would otherwise turn
/// the user's row off in silence.
fn unshown(
    context: &CheckContext<'_>,
    eligible: &EligibleNodes<'_>,
    cluster: &ComponentVersions,
) -> Option<NotChecked> {
    let tables = &context.change.tables;
    let machines = || eligible.groups.iter().flat_map(|it| [&it.today, &it.next]);
    let is_known = |name: &&String| {
        cluster.contains_key(*name)
            || machines().any(|machine| machine.versions.contains_key(*name))
            || tables.addons().iter().any(|addon| addon.name == **name)
    };
    let parts = tables.own_defects().flat_map(|defect| defect.beside.keys().chain([&defect.component]));
    NotChecked::listing(
        NotCheckedCode::Defects,
        "your own defect rows, since the input shows no version of",
        parts.filter(|it| !is_known(it)).cloned(),
    )
}

fn dotted(release: Version) -> DottedVersion {
    let series = DottedVersion::of([1, release.minor.into()]);
    release.patch.map_or(series.newest_patch(), |patch| DottedVersion::of([1, release.minor.into(), patch.into()]))
}

fn versions(context: &CheckContext<'_>, installed: &[InstalledAddon<'_>], release: Version) -> ComponentVersions {
    let mut versions: ComponentVersions = KUBERNETES.map(|name| (name.into(), dotted(release))).into();
    if context.today.distro == Distro::Eks {
        // It stays at the version that its owner gave it.
        let proxy = context
            .workloads
            .iter()
            .find(|it| it.owner == ObjectKey::built_in("DaemonSet", "kube-system", "kube-proxy"));
        let version = proxy.and_then(|it| DottedVersion::leading(ImageReference::parse(it.images().next()?).tag));
        versions.extend(version.map(|version| ("kube-proxy".into(), version)));
    }
    versions.extend(installed.iter().filter_map(|it| Some((it.addon.name.clone(), it.version.clone()?))));
    versions
}

/// The version of the defect's own component, if all else that it needs is so.
fn version_at<'a>(
    defect: &KnownDefect,
    cluster: &'a ComponentVersions,
    machine: &'a MachineSoftware,
) -> Option<&'a DottedVersion> {
    let of = |name: &String| cluster.get(name).or(machine.versions.get(name));
    let is_beside =
        defect.beside.iter().all(|(name, range)| of(name).and_then(|it| range.holds(&it.to_string())) == Some(true));
    of(&defect.component).filter(|_| is_beside && defect.is_for_os(&machine.os))
}

impl<'a> PresentDefect<'a> {
    fn of(
        defect: &'a KnownDefect,
        eligible: &EligibleNodes<'_>,
        before: &ComponentVersions,
        after: &ComponentVersions,
        context: &CheckContext<'_>,
    ) -> Option<Self> {
        let mut parts = defect.beside.keys().chain([&defect.component]);
        let is_about_nodes = !defect.os.is_empty() || parts.any(|name| !after.contains_key(name));
        let nowhere = MachineSoftware::default();
        let sites = eligible.groups.iter().enumerate().map(|(group, it)| {
            // Whatever the next image is, it is not of another operating system altogether.
            let next = if it.source == NodeImageSource::Unseen
                && after.contains_key(&defect.component)
                && defect.beside.is_empty()
            {
                &it.today
            } else {
                &it.next
            };
            (Some(group), &it.today, next)
        });
        let sites: Vec<_> = if is_about_nodes { sites.collect() } else { vec![(None, &nowhere, &nowhere)] };
        let mut present = Self { defect, places: BTreeMap::new(), early_fix: None };
        for (group, today, next) in sites {
            let Some(version) = version_at(defect, after, next) else { continue };
            let had_it = version_at(defect, before, today).is_some_and(|old| defect.span_of(old).is_some());
            let is_unnamed = KUBERNETES.contains(&defect.component.as_str())
                && *version == dotted(Version::minor(context.after.version.minor));
            let mut fixes = defect.affected.iter().filter_map(|span| span.fixed.as_ref());
            let early_fix = fixes.find(|it| {
                is_unnamed && it.series() == version.series() && !dotted(context.before.version).reaches(it)
            });
            if defect.span_of(version).is_some() || early_fix.is_some() {
                present.early_fix = early_fix.filter(|_| defect.span_of(version).is_none());
                present.places.insert(group, (version.clone(), had_it));
            }
        }
        (!present.places.is_empty()).then_some(present)
    }

    fn finding(&self, hit: AffectedObject, eligible: &EligibleNodes<'_>) -> Finding {
        let KnownDefect { id, component, source, .. } = self.defect;
        let (version, had_it) = &self.places[&hit.place];
        let finding = Finding::new(
            Code::KnownDefect,
            self.defect.outcome,
            self.defect.stage,
            hit.object,
            self.defect.message.clone(),
        );
        let culprit = match hit.place.filter(|_| component == "os") {
            Some(group) => eligible.groups[group].next.os.clone(),
            None => format!("{component} {version}"),
        };
        let patch = self
            .defect
            .fix_after(version)
            .map(|fixed| format!("take {} {fixed} or later", if component == "os" { "version" } else { component }));
        let fixes = patch.into_iter().chain(self.defect.workaround.clone());
        let fix = FixAdvice::of_first(fixes)
            .unwrap_or_else(|| FixAdvice::new("no fix is known; check the linked source for one"));
        let finding =
            Finding { evidence: hit.evidence, fix: Some(fix), likelihood: self.defect.likelihood(), ..finding }
                .identified_by(hit.container.as_deref(), id);
        let finding = finding.because(Role::After, format!("{culprit} has the defect {id}; see {source}"));
        let outcome = finding.outcome.max(Outcome::AtRisk);
        let uncertainty = match hit.place.map(|group| eligible.groups[group].source) {
            _ if *had_it => {
                // The upgrade restarts everything, which is when many defects show.
                return Finding { outcome, likelihood: Likelihood::Remote, ..finding }
                    .because(Role::Today, "today's version has it too");
            }
            Some(NodeImageSource::Likely) => "the node group may be moved to another image instead",
            _ if !hit.is_everywhere => "its pods may land on other nodes instead",
            _ => return finding,
        };
        Finding { outcome, ..finding }.uncertain(uncertainty)
    }
}

/// For a step that names no patch, one finding says which is the first that is free of them all.
fn least_patch(mut early: Vec<EarlyPatchDefect<'_>>, release: Version) -> Option<Finding> {
    early.sort_by_key(|it| it.defect.likelihood());
    let least = early.iter().map(|it| it.fixed).max()?;
    let outcome = early.iter().map(|it| it.defect.outcome.max(Outcome::AtRisk)).min()?;
    let message = format!("Kubernetes 1.{} has defects before {least} that this cluster may meet", release.minor);
    let mut finding = Finding::new(Code::PatchAdvised, outcome, Stage::Node, ObjectKey::cluster(), message);
    finding.likelihood = early.first()?.defect.likelihood();
    for EarlyPatchDefect { fixed, defect, example } in &early {
        let KnownDefect { id, message, source, .. } = defect;
        finding =
            finding.because(Role::After, format!("before {fixed}, {example} for one: {message} ({id}; see {source})"));
    }
    let remedy = format!("take Kubernetes {least} or later; --to with a patch release lists what that one meets");
    Some(finding.identified_by(None, &release.minor.to_string()).fixed_by(remedy))
}
