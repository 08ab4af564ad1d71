//! How far a workload's next pod gets today, and after the change.

use super::finding::Stage;
use crate::model::k8s::object::ObjectKey;

/// How far the next pod of one workload gets, today and after the change. An owner has one for each template.
#[derive(Clone, Debug)]
pub(crate) struct FateSummary {
    pub(crate) owner: ObjectKey,
    /// `None` for a workload that the change creates.
    pub(crate) today: Option<StageReached>,
    pub(crate) after: StageReached,
    /// The input has a running pod of it, for a drain to move.
    pub(crate) has_pods: bool,
}

/// The stage that refuses a pod, if one does, and how much is known of the others.
#[derive(Clone, Debug)]
pub(crate) struct StageReached {
    pub(crate) stops_at: Option<Stage>,
    /// The stages that lack a fact.
    pub(crate) unknown_at: Vec<Stage>,
    pub(crate) meets_webhooks: bool,
    /// Its program has been seen to run, and nothing that we could not read has changed since.
    pub(crate) is_start_known: bool,
}
