//! `roll --status` and `roll --abort`.

use serde::Serialize;

use super::events::{RollEvent, RollListener};
use super::lease::{FRESH, RollLease, StoredLease};
use super::progress::{NodeUpgradePhase, RollProgress};
use super::server::{RetryingClient, name};
use super::stop::{RollStop, pause};
use super::{cordon, preconditions};
use crate::error::Error;
use crate::model::k8s::selector;
use crate::sources::cluster::ConnectionOptions;

/// A running roll renews its Lease between our look and our write only now and then.
const MOST_ATTEMPTS: usize = 5;

/// What `roll --status` prints.
#[derive(Serialize)]
pub(crate) struct RollStatus {
    /// `None` where no roll is under way.
    pub(crate) progress: Option<RollProgress>,
    /// The run that has the Lease, or had it when it was killed, and when it last renewed it.
    pub(crate) holder: Option<String>,
    pub(crate) renewed: Option<String>,
    /// The nodes that the roll has not begun.
    pub(crate) pending: Vec<String>,
    /// The nodes that a roll has cordoned.
    pub(crate) cordoned: Vec<String>,
}

pub(crate) fn status(connection: &ConnectionOptions) -> Result<RollStatus, RollStop> {
    let server = RetryingClient::connect(connection)?;
    let stored = StoredLease::find(&server)?;
    let nodes = server.nodes()?;
    let progress = stored.as_ref().map(StoredLease::progress).transpose()?;
    let mut pending = Vec::new();
    if let Some(progress) = &progress {
        let labels =
            progress.selector.as_deref().map(selector::parse).transpose().map_err(Error::new)?.unwrap_or_default();
        pending = preconditions::pending(&nodes, &labels, progress.to.parse().map_err(Error::new)?, progress);
    }
    Ok(RollStatus {
        holder: stored.as_ref().and_then(StoredLease::holder).map(String::from),
        renewed: stored.as_ref().map(|it| it.renewed().into()),
        cordoned: nodes.iter().filter(|node| cordon::is_ours(node)).map(|node| name(node).into()).collect(),
        progress,
        pending,
    })
}

/// Takes the Lease, even from a running roll, which then stops. Progress that cannot be read is no obstacle.
pub(crate) fn abort(connection: &ConnectionOptions, tell: RollListener<'_>) -> Result<(), RollStop> {
    let server = RetryingClient::connect(connection)?;
    let note = |message: &str| tell(RollEvent::Note { message });
    let seize = || {
        let Some(stored) = StoredLease::find(&server)? else { return Ok(None) };
        let progress =
            stored.progress().unwrap_or_else(|_| RollProgress::new(String::new(), None, jiff::Timestamp::now()));
        Ok(Some((RollLease::take(&server, Some(&stored), progress)?, stored.holder().is_some())))
    };
    let mut attempts = std::iter::repeat_with(seize).take(MOST_ATTEMPTS);
    let seized = attempts.find(|it| !matches!(it, Err(RollStop::LeaseLost))).unwrap_or(Err(RollStop::LeaseLost))?;
    let mut busy = Vec::new();
    if let Some((lease, was_held)) = &seized {
        if *was_held {
            note("waiting until the run that held the Lease can no longer write");
            pause(FRESH)?;
        }
        for (node, node_progress) in lease.progress().nodes {
            if node_progress.phase == NodeUpgradePhase::Exec && *was_held {
                note(&format!(
                    "{node} stays cordoned, since its command may still be running; abort again once it has ended"
                ));
                busy.push(node);
            } else if [NodeUpgradePhase::Exec, NodeUpgradePhase::Rejoin].contains(&node_progress.phase) {
                note(&format!("the upgrade of {node} had begun, and is not known to have ended; look at that node"));
            }
        }
    }
    let confirm = || seized.iter().try_for_each(|(lease, _)| lease.confirm());
    let patch = |path: &str, patch: &_| server.send(http::Method::PATCH, path, Some(patch), &confirm);
    for node in server.nodes()?.iter().filter(|it| cordon::is_marked(it) && !busy.iter().any(|busy| busy == name(it))) {
        if cordon::set(&server, name(node), false, &patch)? {
            note(&format!("uncordoned {}", name(node)));
        }
    }
    if let Some((lease, _)) = &seized {
        lease.remove()?;
    }
    note(if seized.is_some() { "the roll is aborted, and its progress removed" } else { "no roll is under way" });
    Ok(())
}
