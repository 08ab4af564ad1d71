//! What a roll reports as it goes.

use serde::Serialize;

use super::progress::NodeUpgradePhase;
use crate::model::result::report::Report;

/// One item of a roll's progress, to be printed as text or as a line of JSON.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub(crate) enum RollEvent<'a> {
    Rehearsed {
        report: &'a Report,
    },
    Plan {
        to: &'a str,
        waves: &'a [Vec<String>],
        notes: &'a [String],
    },
    /// A node is taken up where an earlier run left it.
    Resumed {
        node: &'a str,
        phase: NodeUpgradePhase,
    },
    Phase {
        node: &'a str,
        phase: NodeUpgradePhase,
    },
    Evicted {
        node: &'a str,
        pod: &'a str,
    },
    Waiting {
        node: &'a str,
        reason: &'a str,
    },
    Upgraded {
        node: &'a str,
    },
    Note {
        message: &'a str,
    },
    Stopped {
        reason: &'a str,
    },
    Finished {
        nodes: usize,
    },
}

/// A callback that receives a roll's events, from any node's thread.
pub(crate) type RollListener<'a> = &'a (dyn Fn(RollEvent<'_>) + Sync);
