//! Workloads whose fate differs from that on a fresh install of the same manifests, and the field that causes it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::startups;
use super::state::SimulatedWorld;
use crate::change::Change;
use crate::change::leftover_fields::{self, KeptObject, LeftoverField};
use crate::change::merge::MergeStrategy;
use crate::json::Value;
use crate::model::cluster::image::WantedImages;
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::workload_kind::WorkloadKind;
use crate::model::release::openshift::{RUN_LEVEL, SCC};
use crate::model::result::finding::{Cause, Code, Evidence, Finding, FixAdvice, Outcome, Role, Stage};
use crate::simulate::Simulator;
use crate::simulate::fate::{Fate, TraceLog};

/// Each trial of a field outside the workload itself takes a copy of the World.
const MOST_TRIALS: usize = 200;

/// A workload whose fate on the kept objects differs from its fate on a fresh install.
struct FreshInstallDifference<'a> {
    workload: &'a Workload,
    kept: Fate,
    fresh: Fate,
    culprit: Option<(&'a KeptObject, &'a LeftoverField)>,
}

/// Adds to each such workload's finding, or gives it one.
pub(super) fn explain(
    today: &SimulatedWorld,
    last: &SimulatedWorld,
    change: &Change,
    findings: &mut Vec<Finding>,
    wanted: &mut WantedImages,
) {
    let kept_objects = leftover_fields::of(change, &today.world, &last.world);
    if kept_objects.is_empty() {
        return;
    }
    let (own, shared): (Vec<&KeptObject>, Vec<&KeptObject>) =
        kept_objects.iter().partition(|it| WorkloadKind::of(&it.key).is_some());
    let own: HashMap<&ObjectKey, &KeptObject> = own.into_iter().map(|it| (&it.key, it)).collect();
    let scopes: HashSet<&str> = shared.iter().map(|it| scope(&it.key)).collect();
    let fresh_world = with(&last.world, shared.iter().map(|it| it.fresh.clone()));
    let kept = FreshInstallTrial::new(today, &last.world);
    let fresh = FreshInstallTrial::new(today, &fresh_world);

    let diverge = |workload| {
        let workload: &Workload = workload;
        let kept_object = own.get(&workload.id.source).copied();
        if kept_object.is_none() && !scopes.contains("") && !scopes.contains(workload.namespace()) {
            return None;
        }
        let as_kept = kept.fate(workload, None);
        let as_fresh = fresh.fate(workload, kept_object.map(|it| it.fresh.clone()));
        if ends_alike(&as_kept, &as_fresh) {
            return None;
        }
        let culprit = kept_object.and_then(|kept_object| {
            let matters = |it: &&LeftoverField| {
                !ends_alike(&as_kept, &kept.fate(workload, Some(it.removed_from(&kept_object.kept))))
            };
            Some((kept_object, kept_object.leftovers.iter().find(matters)?))
        });
        Some(FreshInstallDifference { workload, kept: as_kept, fresh: as_fresh, culprit })
    };
    let mut divergences: Vec<FreshInstallDifference<'_>> = last.workloads.par_iter().filter_map(diverge).collect();

    let mut trials = 0;
    for (kept_object, leftover) in
        shared.iter().flat_map(|kept_object| kept_object.leftovers.iter().map(move |it| (*kept_object, it)))
    {
        let is_open = |it: &FreshInstallDifference<'_>| {
            it.culprit.is_none() && ["", it.workload.namespace()].contains(&scope(&kept_object.key))
        };
        if trials < MOST_TRIALS && divergences.iter().any(is_open) {
            trials += 1;
            let world = with(&last.world, [leftover.removed_from(&kept_object.kept)]);
            let trial = FreshInstallTrial::new(today, &world);
            for it in divergences.iter_mut().filter(|it| is_open(it)) {
                if !ends_alike(&it.kept, &trial.fate(it.workload, None)) {
                    it.culprit = Some((kept_object, leftover));
                }
            }
        }
    }

    let is_about_its_pod = |it: &Finding| {
        matches!(it.outcome, Outcome::Breaks | Outcome::Changes | Outcome::AlreadyBroken)
            && matches!(it.stage, Stage::Admission | Stage::Kubelet | Stage::Runtime)
    };
    let first_finding: BTreeMap<ObjectKey, usize> = findings
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, it)| is_about_its_pod(it))
        .map(|(index, it)| (it.object.clone(), index))
        .collect();
    for divergence in divergences {
        wanted.contents.extend(divergence.fresh.path().startup.unread_images.iter().cloned());
        let advice = divergence.finding(&last.world, change.merge);
        match first_finding.get(&advice.object).map(|index| &mut findings[*index]) {
            Some(finding) => {
                let object = advice.caused_by.first().and_then(|cause| cause.object.clone());
                let kept = advice.caused_by.first().map(|cause| format!("{}; ", cause.summary)).unwrap_or_default();
                finding.caused_by.push(Cause::new(Role::After, kept + &advice.message).by(object));
                finding.evidence.extend(advice.evidence);
                let others =
                    finding.fix.take().into_iter().flat_map(|fix| [fix.summary].into_iter().chain(fix.alternatives));
                let own_fix = if divergence.fresh.is_refused() { None } else { advice.fix.map(|fix| fix.summary) };
                finding.fix = FixAdvice::of_first(own_fix.into_iter().chain(others));
            }
            None => findings.push(advice),
        }
    }
}

/// The namespace that an object bears on, or all of them if this is empty.
fn scope(key: &ObjectKey) -> &str {
    if key.is("Namespace") { &key.name } else { &key.namespace }
}

fn with(world: &World, objects: impl IntoIterator<Item = Value>) -> World {
    let mut world = world.clone();
    for object in objects {
        Arc::make_mut(&mut world.objects).insert(Arc::new(Object::new(object, None)));
    }
    world
}

fn ends_alike(one: &Fate, other: &Fate) -> bool {
    let first_code = |fate: &Fate| fate.path().refusals.first().map(|refusal| refusal.code());
    first_code(one) == first_code(other) && (first_code(one).is_some() || one.path().launches == other.path().launches)
}

/// Simulates pods in one variant of the World: with the leftover fields, or without some of them.
struct FreshInstallTrial<'a> {
    today: &'a SimulatedWorld,
    world: &'a World,
    simulator: Simulator<'a>,
}

impl<'a> FreshInstallTrial<'a> {
    fn new(today: &'a SimulatedWorld, world: &'a World) -> Self {
        Self { today, world, simulator: Simulator::new(world, today.observed_mutations.clone()) }
    }

    fn fate(&self, workload: &Workload, definition: Option<Value>) -> Fate {
        let redefined = definition.and_then(|it| workload.redefined(Object::new(it, None), &self.world.objects));
        let workload = redefined.as_ref().unwrap_or(workload);
        let mut fate = self.simulator.fate(workload, &TraceLog::default());
        startups::judge_one(self.today, self.world, workload, &mut fate);
        fate
    }
}

impl FreshInstallDifference<'_> {
    fn finding(&self, world: &World, merge: MergeStrategy) -> Finding {
        let kept = self.kept.path();
        let fresh = self.fresh.path();
        let other_user =
            fresh.launches.iter().find(|it| kept.launch(&it.container).is_some_and(|kept| kept.user != it.user));
        let on_fresh_install = match (fresh.refusals.first(), other_user) {
            (Some(refusal), _) => format!("fail at {} [{}]", refusal.stage(), refusal.code()),
            (None, Some(launch)) => format!("start as {}", launch.user),
            (None, None) if self.kept.is_refused() => "start".into(),
            (None, None) => "run with other containers or security settings".into(),
        };
        let message = format!("on a fresh install of the same manifests it would {on_fresh_install}");
        let mut finding =
            Finding::new(Code::LeftoverField, Outcome::Advice, Stage::Admission, self.workload.owner.clone(), message);
        let Some((kept_object, leftover)) = self.culprit else {
            return finding.fixed_by("compare the live objects with their manifests, and bring them in line");
        };
        let key = &kept_object.key;
        let pointer = leftover.pointer();
        let value = kept_object.kept.pointer(&pointer).unwrap_or(&Value::Null);
        let (what, remedy) = match &Vec::from_iter(leftover.path.iter().map(String::as_str))[..] {
            steps if leftover.unapplied.is_some() => (
                format!("{} as it was, since the merge skips it", steps.join(".")),
                format!("edit that field in the live {key}, or delete the object so that it is created again"),
            ),
            ["groups", _] if key.is(SCC) => (
                format!("its grant to {}, from before 4.11", value.text()),
                format!("make the pod fit restricted-v2, or grant its service account the SCC {} by name", key.name),
            ),
            ["metadata", "labels", RUN_LEVEL] => {
                (format!("the label {RUN_LEVEL}: {value}"), format!("set {RUN_LEVEL} to \"\" in the manifest of {key}"))
            }
            ["metadata", "labels", label] => (format!("the label {label}: {value}"), removal(merge, "the label", key)),
            // Any other text may be a secret.
            steps => {
                let name = value["name"].as_str().map(|name| format!(" ({name})"));
                let shown = if value.is_number() || value.is_boolean() { Some(format!(": {value}")) } else { name };
                (format!("{}{}", steps.join("."), shown.unwrap_or_default()), removal(merge, "that field", key))
            }
        };
        let origin = world.objects.get(key).and_then(|object| object.origin.clone());
        finding.evidence.push(Evidence { object: key.clone(), pointer, origin });
        finding.caused_by.push(Cause::new(Role::Today, format!("{key} keeps {what}")).by(Some(key.clone())));
        finding.fixed_by(if self.fresh.is_refused() {
            format!("first fix the workload, which relies on it; then {remedy}")
        } else {
            remedy
        })
    }
}

fn removal(merge: MergeStrategy, what: &str, key: &ObjectKey) -> String {
    match merge {
        MergeStrategy::Kubectl => format!("set {what} to null in the manifest of {key}, which removes it"),
        _ => format!("give {what} a value in the manifest of {key}, or remove it from the live object"),
    }
}
