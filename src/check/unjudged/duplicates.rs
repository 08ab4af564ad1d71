//! Objects with different definitions, of which the rehearsal takes only the last.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::CheckInputs;
use super::differences::DuplicateObjectComparer;
use crate::model::cluster::world::World;
use crate::model::cluster::{redefined, workload};
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::workload_kind::WorkloadKind;
use crate::model::result::finding::{Code, Evidence, Finding, Stage};

const FIX: &str = "check each environment by itself, or remove the definition that is out of date";

/// An unknown finding for each redefinition that matters, and the names of those that do not.
pub(super) fn judge(inputs: &CheckInputs<'_>) -> (Vec<Finding>, Vec<String>) {
    let CheckInputs { world, change, .. } = inputs;
    let comparer = LazyCell::new(|| DuplicateObjectComparer::new(world, change));
    let with_pods = LazyCell::new(|| owners_of_pods(world));
    let mut findings = Vec::new();
    let mut replaced = Vec::new();
    let sent: BTreeSet<&ObjectKey> = change.apply.iter().map(|it| &it.key).collect();
    let alternates: BTreeSet<&ObjectKey> = world.objects.alternates().map(|(it, _)| &it.key).collect();
    for key in inputs.redefined.objects.iter().filter(|key| !change.delete.contains(key) && !is_elsewhere(key, inputs))
    {
        let mut definitions = world.objects.definitions(key).map(Arc::as_ref);
        let Some(last) = definitions.next() else { continue };
        let earlier = definitions.filter(|it| !it.same_content(last));
        if alternates.contains(key) {
            let hidden =
                earlier.filter(|it| !sent.contains(key) && hides_a_drain(it, last, inputs, || with_pods.contains(key)));
            findings.extend(finding(hidden.collect(), last, "so its drain was not judged"));
            continue;
        }
        let (hidden, harmless): (Vec<_>, Vec<_>) = earlier.partition(|it| comparer.differ(it, last));
        findings.extend(finding(hidden, last, "and only the last was judged"));
        replaced.extend(harmless.into_iter().map(|it| format!("{key} ({})", place(it))));
    }

    let mut manifests: BTreeMap<&ObjectKey, Vec<&Object>> = BTreeMap::new();
    for manifest in change.apply.iter().filter(|it| !is_elsewhere(&it.key, inputs)) {
        manifests.entry(&manifest.key).or_default().push(manifest);
    }
    for (last, earlier) in manifests.values().filter_map(|definitions| definitions.split_last()) {
        let hidden = earlier.iter().copied().filter(|it| !it.same_content(last) && comparer.differ(it, last));
        findings.extend(finding(hidden.collect(), last, "and only the result of applying them in turn was judged"));
    }

    for pod in inputs.redefined.pods.iter().filter(|pod| !is_elsewhere(&pod.key, inputs)) {
        // A pod stands in for a template that the input lacks.
        if pod.has_other_shape && world.objects.get(&pod.owner).is_none_or(|it| WorkloadKind::of(&it.key).is_none()) {
            let message = "two exports hold different pods of this name, and only the last was judged".into();
            findings.push(unknown(&pod.key, message));
        } else {
            replaced.push(pod.key.to_string());
        }
    }
    (findings, replaced)
}

/// The workloads that have pods in the input. A ReplicaSet may be missing, so its Deployment is
/// also told by name.
fn owners_of_pods(world: &World) -> BTreeSet<ObjectKey> {
    let mut owners = BTreeSet::new();
    for replicas in world.pods.chunk_by(|a, b| Arc::ptr_eq(&a.owner, &b.owner)) {
        let owner = &*replicas[0].owner;
        owners.extend(workload::surviving_top_owner(owner, &world.objects));
        owners.insert(owner.clone());
        if let Some((name, _)) = owner.name.rsplit_once('-').filter(|_| owner.is("ReplicaSet")) {
            owners.insert(ObjectKey::built_in("Deployment", &owner.namespace, name));
        }
    }
    owners
}

/// Whether `last` hides a definition whose drain could differ. Admission judges each definition of
/// a workload, but a drain simulates only one, or the pods that the input has.
fn hides_a_drain(earlier: &Object, last: &Object, inputs: &CheckInputs<'_>, has_pods: impl Fn() -> bool) -> bool {
    let world = inputs.world;
    let is_drained = last.owner.is_none() && !["Pod", "Job", "CronJob"].iter().any(|kind| last.key.is(kind));
    if !inputs.change.drains() || !is_drained {
        return false;
    }
    let uid = |it: &Object| it.field("metadata")["uid"].take();
    let is_alike = redefined::drain_alike(earlier, last, &world.objects);
    match (earlier.from_server, last.from_server) {
        // They are two clusters' workloads, whose pods would be counted as one's.
        (true, true) if uid(earlier) != uid(last) => !is_alike || has_pods(),
        (true, false) | (false, true) => !is_alike && !has_pods(),
        _ => !is_alike,
    }
}

/// Whether an object bears only on a namespace outside the report's. A Service, a parameter or a
/// policy engine's object may bear on any.
fn is_elsewhere(key: &ObjectKey, inputs: &CheckInputs<'_>) -> bool {
    let stays_at_home =
        (key.group.is_empty() && !key.is("Service") && !key.is("ConfigMap")) || &*key.group == "autoscaling";
    stays_at_home && !key.namespace.is_empty() && inputs.namespace.is_some_and(|scope| *scope != *key.namespace)
}

/// The finding that `last` hides other definitions, or `None` if it hides none.
fn finding(hidden: Vec<&Object>, last: &Object, consequence: &str) -> Option<Finding> {
    if hidden.is_empty() {
        return None;
    }
    let definitions = [hidden, vec![last]].concat();
    let file = |it: &&Object| it.origin.as_ref().map(|origin| origin.file.to_string());
    let mut places = Vec::from_iter(definitions.iter().map(|it| file(it).unwrap_or_else(|| place(it))));
    places.dedup();
    let message = match places.split_last()? {
        (only, []) => format!("it is defined more than once in {only}, with differences, {consequence}"),
        (last, others) => format!("it is defined differently in {} and {last}, {consequence}", others.join(", ")),
    };
    let evidence = definitions.iter().map(|it| Evidence::at(it, "/kind")).collect();
    Some(Finding { evidence, ..unknown(&last.key, message) })
}

fn unknown(key: &ObjectKey, message: String) -> Finding {
    Finding::unknown(Code::DefinedTwice, Stage::Input, key, format!("definition:{key}"), message).fixed_by(FIX)
}

fn place(object: &Object) -> String {
    object.origin.as_ref().map_or_else(|| "the cluster".into(), ToString::to_string)
}
