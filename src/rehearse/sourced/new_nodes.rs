//! What a node's new operating system, runtime and cgroup version do to its pods.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;

use super::landing::Landing;
use super::{Notes, Step};
use crate::change::machines::{Basis, Cohort};
use crate::model::dotted::Dotted;
use crate::model::finding::{Code, Finding, Likelihood, Outcome, Role, Stage};
use crate::model::image::Images;
use crate::model::json::Value;
use crate::model::node_spec::Range;
use crate::model::pod::{self, Container};
use crate::model::releases::Behaviour;
use crate::model::report::{Gap, GapCode};
use crate::model::tables::Lack;
use crate::model::version::Version;
use crate::model::workload::Workload;
use crate::rehearse::subject::{Subject, on_workload};

/// The runtimes that cannot read cgroup v2, and the first that can. From Kubernetes' page on cgroup v2, and for .NET
/// from AKS's on memory after an upgrade.
const BLIND_RUNTIMES: [(&str, &str, &str, &str); 3] = [
    ("java", "Java", "<8.0.372 || >=9 <11.0.16 || >=12 <15", "8u372, 11.0.16 or 15"),
    ("openj9", "OpenJ9", "<8.0.382 || >=9 <11.0.20 || >=12 <17.0.8", "8u382, 11.0.20 or 17.0.8"),
    ("dotnet", ".NET", "<5", "5"),
];
/// For each type of hostPath that the kubelet checks, what it says that a missing path is not.
const CHECKED_TYPES: [(&str, &str); 5] = [
    ("Directory", "directory"),
    ("File", "file"),
    ("Socket", "socket file"),
    ("CharDevice", "character device"),
    ("BlockDevice", "block device"),
];

/// What is new on one cohort's machines.
struct News<'a> {
    cohort: &'a Cohort<'a>,
    lacks: Vec<&'a Lack>,
    refuses_schema_1: bool,
    has_cgroup_v2: bool,
    kills_whole_containers: bool,
}

pub(super) fn findings(
    subject: &Subject<'_>,
    landing: &Landing<'_>,
    step: Step,
    notes: &mut Notes<'_>,
) -> Vec<Finding> {
    let (lacks, images) = (subject.change.tables.lacks(), &*subject.applied.images);
    let news: Vec<News<'_>> = landing.cohorts.iter().map(|cohort| News::of(cohort, &lacks, step)).collect();
    if news.iter().all(News::is_empty) {
        return Vec::new();
    }
    let judge = |workload: &Workload| {
        let pod = workload.template();
        let places: Vec<&News<'_>> = landing.of(&pod).into_iter().map(|at| &news[at]).collect();
        let needs_config = |it: &Container<'_>| {
            places.iter().any(|news| news.refuses_schema_1 || (news.has_cgroup_v2 && has_limits(*it)))
        };
        let wanted: Vec<String> = pod::containers(&pod).filter(needs_config).map(|it| it.image().into()).collect();
        let by_place: Vec<Vec<Finding>> = places.iter().map(|news| news.findings(workload, &pod, images)).collect();
        let is_everywhere = |finding: &Finding| {
            let has_it = |found: &Vec<Finding>| {
                found.iter().any(|it| (&it.fingerprint, it.outcome) == (&finding.fingerprint, finding.outcome))
            };
            workload.id.source.is("DaemonSet") || by_place.iter().all(has_it)
        };
        let told = by_place.iter().flatten().cloned().map(|finding| match finding.outcome {
            Outcome::Breaks if !is_everywhere(&finding) => {
                uncertain(finding, "its pods may land on other nodes instead")
            }
            _ => finding,
        });
        (told.collect::<Vec<_>>(), wanted)
    };
    let (findings, wanted): (Vec<_>, Vec<_>) = subject.workloads.par_iter().map(judge).unzip();
    let wanted: BTreeSet<String> = wanted.into_iter().flatten().collect();
    let is_unread =
        |image: &&String| images.runtimes(image).is_none() && !images.facts(image).is_some_and(|it| it.is_schema_1);
    let unread = wanted.iter().filter(is_unread).cloned();
    notes.gaps.push(Gap::listing(
        GapCode::ImageConfigs,
        "whether the new nodes suit the format and runtime of",
        unread,
    ));
    notes.wanted.configs.extend(wanted);
    findings.concat()
}

/// A failure that may not come about is a risk.
fn uncertain(finding: Finding, why: &str) -> Finding {
    let likelihood = if finding.outcome == Outcome::Breaks { Likelihood::Likely } else { finding.likelihood };
    finding.at_risk(likelihood).doubted(why)
}

fn has_limits(container: Container<'_>) -> bool {
    ["memory", "cpu"].iter().any(|resource| container.json["resources"]["limits"][resource].present().is_some())
}

impl<'a> News<'a> {
    fn of(cohort: &'a Cohort<'a>, lacks: &[&'a Lack], step: Step) -> Self {
        let Cohort { today, next, .. } = cohort;
        let has_cgroup_v2 = next.cgroup == Some(2) && today.cgroup != Some(2);
        let kills = |version: Version| version.has(Behaviour::OomKillsWholeContainer);
        let is_new = |lack: &&Lack| lack.holds_on(next) == Some(true) && lack.holds_on(today) != Some(true);
        Self {
            cohort,
            lacks: lacks.iter().copied().filter(is_new).collect(),
            refuses_schema_1: next.has("containerd", [2]) == Some(true) && today.has("containerd", [2]) != Some(true),
            has_cgroup_v2,
            kills_whole_containers: next.cgroup == Some(2)
                && kills(step.to)
                && (today.cgroup == Some(1) || !kills(step.from)),
        }
    }

    fn is_empty(&self) -> bool {
        self.lacks.is_empty() && !self.refuses_schema_1 && !self.has_cgroup_v2 && !self.kills_whole_containers
    }

    fn findings(&self, workload: &Workload, pod: &Value, images: &Images) -> Vec<Finding> {
        let of_containers = pod::containers(pod)
            .flat_map(|it| [self.schema_1(workload, it, images), self.blind_runtime(workload, it, images)]);
        let of_lacks = self.lacks.iter().flat_map(|lack| missing(lack, workload, pod));
        let explained = of_containers
            .chain([self.whole_kill(workload, pod), self.unread_runtime(workload, pod, images)])
            .flatten()
            .chain(of_lacks)
            .map(|finding| {
                let finding = finding.because(Role::After, format!("its nodes have {}", self.cohort.next));
                match self.cohort.basis {
                    Basis::Likely => uncertain(finding, "the pool may be moved to another image instead"),
                    _ => finding,
                }
            });
        explained.collect()
    }

    fn schema_1(&self, workload: &Workload, container: Container<'_>, images: &Images) -> Option<Finding> {
        images.facts(container.image()).filter(|facts| self.refuses_schema_1 && facts.is_schema_1)?;
        let refusal = match self.cohort.next.has("containerd", [2, 1])? {
            true => "schema 1 image manifests are no longer supported",
            false => "Pulling Schema 1 images have been deprecated and disabled by default since containerd v2.0",
        };
        let message = format!("Failed to pull image {:?}: {refusal}", container.image());
        let finding = on_workload(workload, Code::ImageSchema1, Outcome::Breaks, Stage::Kubelet, message);
        let finding = finding.identified_by(Some(container.name()), "");
        Some(finding.fixed_by("build the image again, or copy it with `skopeo copy --format v2s2`"))
    }

    fn blind_runtime(&self, workload: &Workload, container: Container<'_>, images: &Images) -> Option<Finding> {
        let runtimes = images.runtimes(container.image()).filter(|_| self.has_cgroup_v2 && has_limits(container))?;
        let is_within =
            |range: &str, version: &Dotted| Range::try_from(range.to_owned()).ok()?.holds(&version.to_string());
        let (name, version, first) = BLIND_RUNTIMES.iter().find_map(|(key, name, range, first)| {
            let version = runtimes.get(*key)?;
            is_within(range, version)?.then_some((name, version, first))
        })?;
        let message = format!(
            "{name} {version} cannot read cgroup v2's limits, so it sizes itself by the whole node and may be OOMKilled"
        );
        let mut finding = on_workload(workload, Code::RuntimeIgnoresLimits, Outcome::AtRisk, Stage::Runtime, message)
            .at_risk(Likelihood::Likely);
        if version.numbers().len() == 1 {
            finding = finding.doubted("the image gives only the major version");
        } else if self.cohort.today.cgroup.is_none() {
            finding = finding.doubted("its nodes may have cgroup v2 already");
        }
        Some(
            finding
                .identified_by(Some(container.name()), "")
                .fixed_by(format!("move to {name} {first}, or later; or set the heap's size")),
        )
    }

    /// Where the whole container is killed too, that finding already says that the nodes move.
    fn unread_runtime(&self, workload: &Workload, pod: &Value, images: &Images) -> Option<Finding> {
        if !self.has_cgroup_v2 || self.cohort.today.cgroup != Some(1) || self.kills_whole_containers {
            return None;
        }
        pod::containers(pod).find(|it| has_limits(*it) && images.runtimes(it.image()).is_none())?;
        let message = "the nodes move to cgroup v2, whose limits old Java and .NET cannot read".into();
        let finding = on_workload(workload, Code::RuntimeIgnoresLimits, Outcome::AtRisk, Stage::Runtime, message);
        let finding = finding.at_risk(Likelihood::Remote).doubted("the image's config was not read");
        Some(
            finding.fixed_by(
                "give access to the image's registry, or check that it has no Java before 8u372, 11.0.16 or 15",
            ),
        )
    }

    fn whole_kill(&self, workload: &Workload, pod: &Value) -> Option<Finding> {
        pod::containers(pod)
            .find(|it| self.kills_whole_containers && it.json["resources"]["limits"]["memory"].present().is_some())?;
        let message = match self.has_cgroup_v2 {
            true => {
                "the nodes move to cgroup v2, where one process over the memory limit gets the whole container OOMKilled"
            }
            false => "under cgroup v2, one process over the memory limit now gets the whole container OOMKilled",
        };
        let message = message.into();
        let finding = on_workload(workload, Code::OomKillsContainer, Outcome::AtRisk, Stage::Runtime, message);
        Some(finding.fixed_by("where a container outlives its workers, raise its limit, or set the kubelet's singleProcessOOMKill (from 1.32)"))
    }
}

fn missing(lack: &Lack, workload: &Workload, pod: &Value) -> Vec<Finding> {
    // The kubelet sets up only the volumes that some container uses.
    let mounts = || {
        pod::containers(pod)
            .flat_map(|it| ["volumeMounts", "volumeDevices"].map(|list| it.json[list].items()))
            .flatten()
    };
    let used = pod::volumes(pod).iter().filter(|volume| mounts().any(|mount| mount["name"] == volume["name"]));
    let paths = used.filter_map(|volume| {
        let (name, path) = (volume["name"].text(), volume["hostPath"]["path"].as_str()?);
        lack.paths.iter().find(|lacked| Path::new(path).starts_with(lacked))?;
        let (outcome, message) = match CHECKED_TYPES.iter().find(|(kind, _)| volume["hostPath"]["type"] == *kind) {
            Some((_, thing)) => (
                Outcome::Breaks,
                format!(
                    "MountVolume.SetUp failed for volume {name:?} : hostPath type check failed: {path} is not a {thing}"
                ),
            ),
            None => (
                Outcome::AtRisk,
                format!("the new node has no {path}, so the pod does not find there what it does today"),
            ),
        };
        let finding = on_workload(workload, Code::HostPathMissing, outcome, Stage::Kubelet, message);
        Some(Finding { likelihood: Likelihood::Likely, ..finding }.identified_by(None, path))
    });
    let names = pod::context(pod)["sysctls"].items().iter().map(|sysctl| sysctl["name"].text().replace('/', "."));
    let sysctls = names.filter(|name| lack.sysctls.contains(name)).map(|name| {
        let message = format!("open /proc/sys/{}: no such file or directory", name.replace('.', "/"));
        on_workload(workload, Code::SysctlMissing, Outcome::Breaks, Stage::Runtime, message).identified_by(None, &name)
    });
    paths
        .chain(sysctls)
        .map(|it| it.because(Role::After, format!("see {}", lack.source)).fixed_by(&lack.instead))
        .collect()
}
