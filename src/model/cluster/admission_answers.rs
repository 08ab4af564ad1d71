//! What others have said of simulated pods: the live server to a dry run, and the policy engines' programs.

use std::collections::HashMap;
use std::sync::Arc;

use super::workload::Workload;
use crate::model::addons::engines::EngineDecision;

/// The admission decisions that were fetched for simulated pods.
#[derive(Clone, Debug, Default)]
pub(crate) struct AdmissionAnswers {
    /// The server's answers to dry runs, by the digest of the workload.
    pub(crate) dry_runs: HashMap<u64, (Workload, DryRunResult)>,
    /// The policy engines' decisions, by the digests of the policy and the pod.
    pub(crate) engine_decisions: HashMap<(u64, u64), EngineDecision>,
}

/// The API server's answer to creating a pod in a dry run.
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
