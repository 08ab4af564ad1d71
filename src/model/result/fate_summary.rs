//! How far a workload's next pod gets today, and after the change.

use super::finding::Stage;
use crate::model::k8s::object::ObjectKey;

/// An owner has one for each of its templates.
#[derive(Clone, Debug)]
pub(crate) struct FateSummary {
    pub(crate) owner: ObjectKey,
    /// `None` for a workload that the change creates.
    pub(crate) today: Option<StageReached>,
    pub(crate) after: StageReached,
    /// The input has a running pod of it, for the roll to move.
    pub(crate) has_pods: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct StageReached {
    pub(crate) stops_at: Option<Stage>,
    /// The stages that lack a fact.
    pub(crate) unknown_at: Vec<Stage>,
    pub(crate) meets_webhooks: bool,
    /// Its program has been seen to run, and nothing that we could not read has changed since.
    pub(crate) is_start_known: bool,
}
