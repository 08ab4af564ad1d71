//! Asks about simulated pods where they cannot be judged here: the cluster's webhooks, and the
//! policy engines' programs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::error::Error;
use crate::json::redacted::REDACTED;
use crate::json::{self, Value};
use crate::model::addons::engines::EnginePolicy;
use crate::model::cluster::admission_answers::DryRunResult;
use crate::model::cluster::world::World;
use crate::model::k8s::object::LAST_APPLIED;
use crate::model::k8s::policy_engine_kinds::PolicyEngine;
use crate::model::release::kubernetes::Behaviour;
use crate::rehearse::wanted_answers::AdmissionQuestions;
use crate::simulate;
use crate::sources::cluster::LiveCluster;
use crate::sources::engines;

/// The policies and the pods for one run of an engine's program, by their digests.
type EngineBatch<'a> = (BTreeMap<u64, &'a EnginePolicy>, BTreeMap<u64, &'a str>);

/// Sends each pod that has no answer yet to the cluster as a dry run. Returns whether there are new
/// answers.
pub(crate) fn webhooks(
    world: &mut World,
    questions: &AdmissionQuestions,
    cluster: &LiveCluster,
) -> Result<bool, Error> {
    // An older server would pass over the parameter, and really create the pods.
    if !cluster.version()?.has(Behaviour::DryRun) {
        return Err(Error::new("--ask-webhooks needs dry runs, which start with Kubernetes 1.13"));
    }
    let unasked = questions.for_webhooks.iter().filter(|(digest, _)| !world.answers.dry_runs.contains_key(digest));
    let (redacted, asked): (Vec<_>, Vec<_>) = unasked.partition(|(_, workload)| workload.mentions(REDACTED));
    let pods = asked.iter().map(|(_, workload)| {
        let mut pod = simulate::submitted_pod(world, workload);
        // A pod of that name may exist, and only a controller may block its owner's deletion.
        if let Some(name) = pod.remove(&["metadata", "name"]) {
            *pod.slot(&["metadata", "generateName"]) = format!("{}-", name.text()).into();
        }
        pod.remove(&["metadata", "annotations", LAST_APPLIED]);
        for owner in pod.pointer_mut("/metadata/ownerReferences").into_iter().flat_map(Value::items_mut) {
            owner.remove(&["blockOwnerDeletion"]);
        }
        pod
    });
    let answers = cluster.dry_runs(&Vec::from_iter(pods))?;
    let redacted = redacted.into_iter().map(|it| (it, DryRunResult::Unanswered("the template is redacted".into())));
    let all: Vec<_> = asked.into_iter().zip(answers).chain(redacted).collect();
    let has_new_facts = !all.is_empty();
    let known = &mut Arc::make_mut(&mut world.answers).dry_runs;
    known.extend(all.into_iter().map(|((digest, workload), answer)| (*digest, (workload.clone(), answer))));
    Ok(has_new_facts)
}

/// Runs the policy engines on each pod that has no answer yet. Returns whether there are new
/// answers, of which a program that is not installed gives none.
pub(crate) fn engines(world: &mut World, questions: &AdmissionQuestions) -> bool {
    // Today's form of a policy and the new one have one name, so each needs a run of its own.
    let mut runs: BTreeMap<(PolicyEngine, usize), EngineBatch<'_>> = BTreeMap::new();
    let mut forms: BTreeMap<_, BTreeSet<u64>> = BTreeMap::new();
    let unasked = || {
        questions
            .for_engines
            .iter()
            .filter(|(key, _)| !world.answers.engine_decisions.contains_key(key))
            .map(|(_, it)| it)
    };
    for question in unasked() {
        forms.entry(&question.policy.key).or_default().insert(question.policy.digest);
    }
    for question in unasked() {
        let policy = &*question.policy;
        let form = forms.get(&policy.key).map_or(0, |digests| digests.range(..policy.digest).count());
        let (policies, pods) = runs.entry((policy.engine, form)).or_default();
        policies.insert(policy.digest, policy);
        pods.insert(question.digest, &question.object);
    }
    let mut engine_decisions = Vec::new();
    for (policies, pods) in runs.into_values() {
        let subjects = Vec::from_iter(pods.values().map(|pod| json::expand(pod)));
        let rows = engines::judge(&Vec::from_iter(policies.values().copied()), world, &subjects).unwrap_or_default();
        for (policy, row) in policies.keys().zip(rows) {
            engine_decisions.extend(pods.keys().zip(row).map(|(pod, decision)| ((*policy, *pod), decision)));
        }
    }
    let has_new_facts = !engine_decisions.is_empty();
    Arc::make_mut(&mut world.answers).engine_decisions.extend(engine_decisions);
    has_new_facts
}
