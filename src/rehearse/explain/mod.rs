//! What `explain` shows of one workload: its way through the stages, and its revisions' fates.

pub(crate) mod revisions;
pub(crate) mod trace;
