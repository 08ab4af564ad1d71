//! Known defects in the versions that a step brings, on the objects that meet their conditions.

use std::collections::BTreeMap;

use super::defect_search::{Hit, Search};
use super::support::{self, Installed};
use crate::model::distro::Distro;
use crate::model::dotted::Dotted;
use crate::model::finding::{Code, Finding, Fix, Likelihood, Outcome, Role, Stage};
use crate::model::image::Reference;
use crate::model::machine::Machine;
use crate::model::machine_group::ImageSource;
use crate::model::object::Key;
use crate::model::report::{Gap, GapCode};
use crate::model::tables::Defect;
use crate::model::version::Version;
use crate::rehearse::checks::{Context, Output};
use crate::simulate::scheduler::EligibleNodes;

const KUBERNETES: [&str; 6] =
    ["kubernetes", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy"];

type Versions = BTreeMap<String, Dotted>;

/// A defect that is present after the step.
pub(super) struct Exposure<'a> {
    pub(super) defect: &'a Defect,
    /// By group, or under `None` for a defect that is not about nodes: the version, and whether today's has it too.
    pub(super) places: BTreeMap<Option<usize>, (Dotted, bool)>,
    /// Only a patch that the step does not rule out has it. This is the one that mends it.
    pub(super) early_fix: Option<&'a Dotted>,
}

/// A defect that only the first patches of the step's release have.
struct EarlyDefect<'a> {
    fixed: &'a Dotted,
    defect: &'a Defect,
    /// One object that meets its condition.
    example: Key,
}

pub(in crate::rehearse) fn check(context: &Context<'_>, out: &mut Output) {
    let (eligible, installed) = (&EligibleNodes::new(&context.after.machines), &support::installed(context));
    let [before, mut after] =
        [context.before.version, context.after.version].map(|release| versions(context, installed, release));
    let sample = context.change.node_like.as_ref().and_then(|host| host.kubelet_version());
    after.extend(sample.filter(|it| it.minor == context.after.version.minor).map(|it| ("kubelet".into(), dotted(it))));
    let defects = context.change.tables.defects();
    let exposures: Vec<Exposure<'_>> =
        defects.into_iter().filter_map(|it| Exposure::of(it, eligible, [&before, &after], context)).collect();
    out.not_checked.extend(unshown(context, eligible, &after));
    let hits = Search { context, eligible }.run(&exposures, out);

    let mut early = Vec::new();
    for (exposure, hits) in exposures.iter().zip(hits) {
        match exposure.early_fix {
            Some(fixed) => early.extend(hits.into_iter().next().map(|hit| EarlyDefect {
                fixed,
                defect: exposure.defect,
                example: hit.object,
            })),
            None => out.findings.extend(hits.into_iter().map(|hit| exposure.finding(hit, eligible))),
        }
    }
    out.findings.extend(least_patch(early, context.after.version));
}

/// A mistyped name would otherwise turn the user's row off in silence.
fn unshown(context: &Context<'_>, eligible: &EligibleNodes<'_>, cluster: &Versions) -> Option<Gap> {
    let (tables, machines) = (&context.change.tables, || eligible.groups.iter().flat_map(|it| [&it.today, &it.next]));
    let is_known = |name: &&String| {
        cluster.contains_key(*name)
            || machines().any(|machine| machine.versions.contains_key(*name))
            || tables.addons().iter().any(|addon| addon.name == **name)
    };
    let parts = tables.own_defects().flat_map(|defect| defect.beside.keys().chain([&defect.component]));
    Gap::listing(
        GapCode::Defects,
        "your defects in what the input shows no version of",
        parts.filter(|it| !is_known(it)).cloned(),
    )
}

fn dotted(release: Version) -> Dotted {
    let series = Dotted::of([1, release.minor.into()]);
    release.patch.map_or(series.newest_patch(), |patch| Dotted::of([1, release.minor.into(), patch.into()]))
}

fn versions(context: &Context<'_>, installed: &[Installed<'_>], release: Version) -> Versions {
    let mut versions: Versions = KUBERNETES.map(|name| (name.into(), dotted(release))).into();
    if context.today.distro == Distro::Eks {
        // It stays at the version that its owner gave it.
        let proxy =
            context.workloads.iter().find(|it| it.owner == Key::built_in("DaemonSet", "kube-system", "kube-proxy"));
        let version = proxy.and_then(|it| Dotted::leading(Reference::parse(it.images().next()?).tag));
        versions.extend(version.map(|version| ("kube-proxy".into(), version)));
    }
    versions.extend(installed.iter().filter_map(|it| Some((it.addon.name.clone(), it.version.clone()?))));
    versions
}

/// The version of the defect's own component, if all else that it needs is so.
fn version_at<'a>(defect: &Defect, cluster: &'a Versions, machine: &'a Machine) -> Option<&'a Dotted> {
    let of = |name: &String| cluster.get(name).or(machine.versions.get(name));
    let is_beside =
        defect.beside.iter().all(|(name, range)| of(name).and_then(|it| range.holds(&it.to_string())) == Some(true));
    of(&defect.component).filter(|_| is_beside && defect.is_for_os(&machine.os))
}

impl<'a> Exposure<'a> {
    fn of(
        defect: &'a Defect,
        eligible: &EligibleNodes<'_>,
        [before, after]: [&Versions; 2],
        context: &Context<'_>,
    ) -> Option<Self> {
        let mut parts = defect.beside.keys().chain([&defect.component]);
        let is_about_nodes = !defect.os.is_empty() || parts.any(|name| !after.contains_key(name));
        let nowhere = Machine::default();
        let sites = eligible.groups.iter().enumerate().map(|(at, it)| {
            // Whatever the next image is, it is not of another operating system altogether.
            let next = if it.source == ImageSource::Unseen
                && after.contains_key(&defect.component)
                && defect.beside.is_empty()
            {
                &it.today
            } else {
                &it.next
            };
            (Some(at), &it.today, next)
        });
        let sites: Vec<_> = if is_about_nodes { sites.collect() } else { vec![(None, &nowhere, &nowhere)] };
        let mut exposure = Self { defect, places: BTreeMap::new(), early_fix: None };
        for (at, today, next) in sites {
            let Some(version) = version_at(defect, after, next) else { continue };
            let had_it = version_at(defect, before, today).is_some_and(|old| defect.span_of(old).is_some());
            let is_unnamed = KUBERNETES.contains(&defect.component.as_str())
                && *version == dotted(Version::minor(context.after.version.minor));
            let mut fixes = defect.affected.iter().filter_map(|span| span.fixed.as_ref());
            let early_fix = fixes.find(|it| {
                is_unnamed && it.series() == version.series() && !dotted(context.before.version).reaches(it)
            });
            if defect.span_of(version).is_some() || early_fix.is_some() {
                exposure.early_fix = early_fix.filter(|_| defect.span_of(version).is_none());
                exposure.places.insert(at, (version.clone(), had_it));
            }
        }
        (!exposure.places.is_empty()).then_some(exposure)
    }

    fn finding(&self, hit: Hit, eligible: &EligibleNodes<'_>) -> Finding {
        let Defect { id, component, source, .. } = self.defect;
        let (version, had_it) = &self.places[&hit.place];
        let finding = Finding::new(
            Code::KnownDefect,
            self.defect.outcome,
            self.defect.stage,
            hit.object,
            self.defect.message.clone(),
        );
        let culprit = match hit.place.filter(|_| component == "os") {
            Some(at) => eligible.groups[at].next.os.clone(),
            None => format!("{component} {version}"),
        };
        let patch = self
            .defect
            .fix_after(version)
            .map(|fixed| format!("take {} {fixed} or later", if component == "os" { "version" } else { component }));
        let ways = patch.into_iter().chain(self.defect.workaround.clone());
        let fix = Fix::of_first(ways).unwrap_or_else(|| Fix::new("the data knows of no fix; see its source for one"));
        let finding =
            Finding { evidence: hit.evidence, fix: Some(fix), likelihood: self.defect.likelihood(), ..finding }
                .identified_by(hit.container.as_deref(), id);
        let finding = finding.because(Role::After, format!("{culprit} has the defect {id}; see {source}"));
        let outcome = finding.outcome.max(Outcome::AtRisk);
        let doubt = match hit.place.map(|at| eligible.groups[at].source) {
            _ if *had_it => {
                // The upgrade restarts everything, which is when many a defect strikes.
                return Finding { outcome, likelihood: Likelihood::Remote, ..finding }
                    .because(Role::Today, "today's version has it too");
            }
            Some(ImageSource::Likely) => "the pool may be moved to another image instead",
            _ if !hit.is_everywhere => "its pods may land on other nodes instead",
            _ => return finding,
        };
        Finding { outcome, ..finding }.doubted(doubt)
    }
}

/// For a step that names no patch, one finding says which is the first that is free of them all.
fn least_patch(mut early: Vec<EarlyDefect<'_>>, release: Version) -> Option<Finding> {
    early.sort_by_key(|it| it.defect.likelihood());
    let least = early.iter().map(|it| it.fixed).max()?;
    let outcome = early.iter().map(|it| it.defect.outcome.max(Outcome::AtRisk)).min()?;
    let message = format!("Kubernetes 1.{} has defects before {least} that this cluster may meet", release.minor);
    let mut finding = Finding::new(Code::PatchAdvised, outcome, Stage::Node, Key::cluster(), message);
    finding.likelihood = early.first()?.defect.likelihood();
    for EarlyDefect { fixed, defect, example } in &early {
        let Defect { id, message, source, .. } = defect;
        finding =
            finding.because(Role::After, format!("before {fixed}, {example} for one: {message} ({id}; see {source})"));
    }
    let remedy = format!("take Kubernetes {least} or later; --to with a patch release lists what that one meets");
    Some(finding.identified_by(None, &release.minor.to_string()).fixed_by(remedy))
}
