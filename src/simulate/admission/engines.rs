//! Kyverno's and Gatekeeper's policies. Only their own programs can judge them.
//!
//! Follows no upstream file: `sources/engines/` runs those programs, and their answers are looked up here.

use std::collections::HashSet;
use std::sync::Arc;

use super::request::AdmissionRequest;
use crate::json::{self, Value};
use crate::model::addons::engines::{EngineDecision, EnginePolicy};
use crate::model::cluster::redact::scrubbed;
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::Stage;
use crate::simulate::fate::{FatePath, MissingFact, RefusalReason};

/// The Kyverno and Gatekeeper policies of a World, each with whether the change adds or edits it.
pub(super) struct EnginePolicies(Vec<(Arc<EnginePolicy>, bool)>);

/// An object that a policy's program has not yet seen.
#[derive(Clone, Debug)]
pub(crate) struct EngineQuestion {
    pub(crate) policy: Arc<EnginePolicy>,
    pub(crate) object: Arc<str>,
    pub(crate) digest: u64,
}

/// What one such policy makes of an object. If it is undecided, there may be a question that would settle it.
pub(crate) enum EngineResult {
    Admits(ObjectKey),
    Refuses(ObjectKey, String),
    Undecided(MissingFact, Option<EngineQuestion>),
}

impl EnginePolicies {
    /// Reads the policies. `today` holds the digests of those before the change.
    pub(super) fn new(world: &World, today: &HashSet<u64>) -> Self {
        let with_age = |policy: Arc<EnginePolicy>| (policy.clone(), !today.contains(&policy.digest));
        Self(EnginePolicy::all(&world.objects).into_iter().map(Arc::new).map(with_age).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The result of each policy that may match the request.
    pub(super) fn judge(&self, request: &AdmissionRequest<'_>) -> Vec<EngineResult> {
        let labels = request.namespace_labels.unwrap_or(&Value::Null);
        let mut shown: Option<(Arc<str>, u64)> = None;
        let judge = |(policy, is_new): &(Arc<EnginePolicy>, bool)| {
            let (object, digest) = shown.get_or_insert_with(|| {
                let mut object = request.object().clone();
                object.remove(&["metadata", "managedFields"]);
                if object["kind"] == "Pod" && !object["spec"]["priority"].is_number() {
                    object.remove(&["spec", "priority"]);
                }
                (object.to_string().into(), json::digest(&(&object, labels)))
            });
            let key = policy.key.clone();
            let quoted = |words: &str| scrubbed(words, request.object());
            let decision = request.world.answers.engine_decisions.get(&(policy.digest, *digest));
            let (why, question) = match (&policy.obstacle, decision) {
                (_, Some(EngineDecision::Admits)) => return EngineResult::Admits(key),
                (_, Some(EngineDecision::Refuses(words))) => return EngineResult::Refuses(key, quoted(words)),
                (Some(why), _) | (_, Some(EngineDecision::Unknown(why))) => (Some(quoted(why)), None),
                (None, None) => {
                    (None, Some(EngineQuestion { policy: policy.clone(), object: object.clone(), digest: *digest }))
                }
            };
            EngineResult::Undecided(
                MissingFact::Engine { engine: policy.engine, policy: key, why, is_new: *is_new },
                question,
            )
        };
        self.0.iter().filter(|(policy, _)| policy.may_match(request.object(), labels)).map(judge).collect()
    }
}

impl EngineResult {
    pub(super) fn record(self, path: &mut FatePath) {
        match self {
            Self::Admits(policy) => path.trace_log.note(Stage::Admission, || format!("{policy} passes it")),
            Self::Refuses(policy, words) => path.refuse(RefusalReason::Engine(policy), words),
            Self::Undecided(missing_fact, question) => {
                if let MissingFact::Engine { policy, .. } = &missing_fact {
                    path.trace_log
                        .note(Stage::Admission, || format!("UNKNOWN: {policy} may match it, and has not judged it"));
                }
                path.questions.extend(question);
                path.note_missing(missing_fact);
            }
        }
    }
}
