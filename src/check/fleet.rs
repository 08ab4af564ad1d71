//! Rehearses one change on many clusters, a few at a time.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Check;
use crate::error::Error;
use crate::model::result::fleet::FleetCluster;
use crate::sources::network::{ProgressMessage, ProgressReporter};

/// As the main thread has, which deep input needs.
const STACK: usize = 8 << 20;

/// With the cluster's name.
type ClusterResult = (String, Result<FleetCluster, Error>);

pub(crate) fn run(
    checks: &[(String, Check)],
    at_once: usize,
    progress: &ProgressReporter,
) -> Result<Vec<ClusterResult>, Error> {
    let next = AtomicUsize::new(0);
    let work = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        Vec::from_iter(turns.map_while(|turn| Some((turn, checks.get(turn)?))).map(|(turn, (name, check))| {
            progress.tell(ProgressMessage::Count(&format!("cluster {} of {}", turn + 1, checks.len())));
            (name.clone(), rehearse(name, check))
        }))
    };
    let outcomes = std::thread::scope(|scope| {
        let start = |_| std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work);
        let threads: Result<Vec<_>, _> = (0..at_once.min(checks.len())).map(start).collect();
        let joined: Result<Vec<_>, _> = threads.ok()?.into_iter().map(|thread| thread.join()).collect();
        Some(Vec::from_iter(joined.ok()?.into_iter().flatten()))
    });
    outcomes.ok_or_else(|| Error::source_failed("a thread failed; try fewer --jobs"))
}

/// A mistake that fails every cluster alike is the command's.
pub(crate) fn common_mistake(outcomes: &[ClusterResult]) -> Option<Error> {
    let mistake =
        |(_, outcome): &ClusterResult| Some(outcome.as_ref().err().filter(|it| !it.is_source_failure)?.to_string());
    let first = mistake(outcomes.first()?)?;
    outcomes.iter().all(|it| mistake(it).as_ref() == Some(&first)).then(|| Error::new(first))
}

/// A cluster that failed has its error in place of a report.
pub(crate) fn members(outcomes: Vec<ClusterResult>) -> Vec<FleetCluster> {
    outcomes
        .into_iter()
        .map(|(name, outcome)| outcome.unwrap_or_else(|it| FleetCluster::failed(name, it.to_string())))
        .collect()
}

fn rehearse(name: &str, check: &Check) -> Result<FleetCluster, Error> {
    FleetCluster::of(name.into(), &check.run()?).map_err(|cause| Error::source_failed(cause.to_string()))
}
