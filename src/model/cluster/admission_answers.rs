//! What others have said of simulated pods: the live server to a dry run, and the policy engines' programs.

use std::collections::HashMap;
use std::sync::Arc;

use super::workload::Workload;
use crate::model::addons::engines::EngineDecision;

#[derive(Clone, Debug, Default)]
pub(crate) struct AdmissionAnswers {
    /// By the digest of the workload.
    pub(crate) dry_runs: HashMap<u64, (Workload, DryRunResult)>,
    /// By the digests of the policy and the pod.
    pub(crate) engine_decisions: HashMap<(u64, u64), EngineDecision>,
}

#[derive(Clone, Debug)]
pub(crate) enum DryRunResult {
    /// With the shape of the pod that the server would store.
    Admitted(Arc<str>),
    Denied {
        webhook: String,
        message: String,
    },
    /// Something else stopped it, so the webhooks' answer is not known.
    Unanswered(String),
}
