//! The pods that are worth showing to the live server's webhooks, or to a policy engine's program.

use std::collections::BTreeMap;

use super::state::{ReplacedPods, SimulatedWorld};
use super::unknowns;
use crate::model::cluster::workload::Workload;
use crate::simulate::admission::engines::EngineQuestion;
use crate::simulate::fate::{Fate, MissingFact};

/// The pods to send to the server as dry runs, and those to give to a policy engine.
#[derive(Default)]
pub(crate) struct AdmissionQuestions {
    /// The workloads to dry-run, by digest.
    pub(crate) for_webhooks: BTreeMap<u64, Workload>,
    pub(crate) for_engines: BTreeMap<(u64, u64), EngineQuestion>,
}

impl AdmissionQuestions {
    pub(super) fn add(&mut self, question: EngineQuestion) {
        self.for_engines.insert((question.policy.digest, question.digest), question);
    }

    /// An engine is asked only about what the change touches, and then about today's pod too.
    pub(super) fn gather(&mut self, today: &SimulatedWorld, after: &SimulatedWorld, replacing: &ReplacedPods) {
        let is_asked = |fate: &Fate| fate.webhooks().any(|it| today.world.objects.get(&it.configuration).is_some());
        for (workload, fate) in after.iter() {
            let before = today.find(&workload.id);
            let both = || [(workload, fate)].into_iter().chain(before);
            // A pod that we know only as it runs has been through the webhooks, and lacks its annotations.
            for (workload, _) in both().filter(|(workload, fate)| is_asked(fate) && !workload.rebuilt_from_pod) {
                self.for_webhooks.entry(workload.digest()).or_insert_with(|| workload.clone());
            }
            let is_raised = || {
                let raised = unknowns::about_starting(before.map(|(_, fate)| fate), fate, false);
                raised.iter().any(|missing_fact| matches!(missing_fact, MissingFact::Engine { .. }))
            };
            if !fate.path().questions.is_empty() && (workload.edited || replacing.any_of(workload) || is_raised()) {
                let questions = both().flat_map(|(_, fate)| &fate.paths).flat_map(|path| &path.questions);
                for question in questions {
                    self.add(question.clone());
                }
            }
        }
    }
}
