//! Rehearses one change on many clusters, a few at a time.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Check;
use crate::error::Error;
use crate::model::result::fleet::FleetCluster;
use crate::sources::network::{ProgressMessage, ProgressReporter};

/// A worker's stack size. It matches the main thread's, which deeply nested input needs.
const STACK: usize = 8 << 20;

/// A cluster's name, and its result or the error that prevented one.
type ClusterResult = (String, Result<FleetCluster, Error>);

/// Runs the named checks, `at_once` at a time. The results are in no particular order.
pub(crate) fn run(
    checks: &[(String, Check)],
    at_once: usize,
    progress: &ProgressReporter,
) -> Result<Vec<ClusterResult>, Error> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut results = Vec::new();
        loop {
            let turn = next.fetch_add(1, Ordering::Relaxed);
            let Some((name, check)) = checks.get(turn) else { return results };
            progress.tell(ProgressMessage::Count(&format!("cluster {} of {}", turn + 1, checks.len())));
            results.push((name.clone(), rehearse(name, check)));
        }
    };
    let outcomes = std::thread::scope(|scope| {
        let start = |_| std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work);
        let threads: Result<Vec<_>, _> = (0..at_once.min(checks.len())).map(start).collect();
        let joined: Result<Vec<_>, _> = threads.ok()?.into_iter().map(|thread| thread.join()).collect();
        Some(Vec::from_iter(joined.ok()?.into_iter().flatten()))
    });
    outcomes.ok_or_else(|| Error::source_failed("a thread failed; try fewer --jobs"))
}

/// The error that every cluster failed with, if there is one: that is a mistake in the command.
pub(crate) fn common_mistake(outcomes: &[ClusterResult]) -> Option<Error> {
    let mistake =
        |(_, outcome): &ClusterResult| Some(outcome.as_ref().err().filter(|it| !it.is_source_failure)?.to_string());
    let first = mistake(outcomes.first()?)?;
    outcomes.iter().all(|it| mistake(it).as_ref() == Some(&first)).then(|| Error::new(first))
}

/// The fleet report's entries. A cluster that failed has its error in place of a report.
pub(crate) fn members(outcomes: Vec<ClusterResult>) -> Vec<FleetCluster> {
    outcomes
        .into_iter()
        .map(|(name, outcome)| outcome.unwrap_or_else(|it| FleetCluster::failed(name, it.to_string())))
        .collect()
}

fn rehearse(name: &str, check: &Check) -> Result<FleetCluster, Error> {
    FleetCluster::of(name.into(), &check.run()?).map_err(|cause| Error::source_failed(cause.to_string()))
}
