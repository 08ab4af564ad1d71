//! Carries out a node upgrade. This is the only code that changes a cluster.

mod command;
mod context;
mod cordon;
pub(crate) mod events;
mod evict;
mod lease;
mod node_upgrade;
mod preconditions;
mod progress;
mod quorum;
mod replicas;
mod server;
pub(crate) mod status;
pub(crate) mod stop;
pub(crate) mod window;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use self::context::RollContext;
use self::events::{RollEvent, RollListener};
use self::lease::{RENEWAL, RollLease, StoredLease};
use self::progress::{NodeUpgradePhase, RollProgress};
use self::server::{RetryingClient, name};
use self::stop::RollStop;
use self::window::MaintenanceWindow;
use crate::check::Check;
use crate::error::Error;
use crate::json::Value;
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;

/// What the user asks of a roll: the version, the nodes, the commands and the limits.
pub(crate) struct RollOptions {
    pub(crate) to: Version,
    /// The selector on nodes, as it was typed.
    pub(crate) selector: Option<String>,
    /// The same selector, as a `LabelSelector`.
    pub(crate) labels: Value,
    pub(crate) exec: String,
    pub(crate) health: Option<String>,
    pub(crate) window: Option<MaintenanceWindow>,
    /// The time allowed for each phase of each node.
    pub(crate) timeout: Duration,
    pub(crate) min_ready: Duration,
    pub(crate) evicts_bare_pods: bool,
    pub(crate) deletes_empty_dirs: bool,
    /// How to reach the cluster and rehearse on it. It names no change.
    pub(crate) check: Check,
}

/// Starts a roll, or resumes the one that is stored. Nothing is written until `may_start` has said so.
pub(crate) fn run(
    options: &RollOptions,
    tell: RollListener<'_>,
    may_start: &dyn Fn() -> Result<bool, RollStop>,
) -> Result<(), RollStop> {
    let server = RetryingClient::connect(&options.check.access.connection)?;
    if !server.version()?.has(Behaviour::Leases) {
        return Err(Error::new("`roll` needs Leases, which start with Kubernetes 1.14").into());
    }
    let stored = StoredLease::find(&server)?;
    let mut progress = match &stored {
        Some(stored) => resumable(&server, stored, options, tell)?,
        None => RollProgress::new(options.to.to_string(), options.selector.clone(), jiff::Timestamp::now()),
    };
    progress.halted = None;

    // A rehearsal would take a node in mid-drain for trouble, so those are finished first.
    for (node, node_progress) in &progress.nodes {
        tell(RollEvent::Resumed { node, phase: node_progress.phase });
    }
    if !progress.nodes.is_empty() {
        let left = preconditions::pending(&server.nodes()?, &options.labels, options.to, &progress);
        let left = if left.is_empty() { "none".into() } else { left.join(", ") };
        tell(RollEvent::Note { message: &format!("the nodes that are then rehearsed and rolled: {left}") });
    }
    let waves = if progress.nodes.is_empty() { Some(preconditions::plan(&server, options, tell)?) } else { None };
    if stored.is_none() && waves.as_ref().is_some_and(Vec::is_empty) {
        let is_none_chosen = preconditions::chosen(&server.nodes()?, &options.labels).next().is_none();
        if is_none_chosen {
            return Err(Error::new("no node has those labels, or the cluster has none").into());
        }
        tell(RollEvent::Finished { nodes: 0 });
        return Ok(());
    }
    if !may_start()? {
        return Ok(());
    }
    let lease = RollLease::take(&server, stored.as_ref(), progress);
    let lease = lease.map_err(|stop| {
        if matches!(stop, RollStop::LeaseLost) { RollStop::Halt("another roll has just started".into()) } else { stop }
    })?;
    server.wait_out_absences(options.timeout);
    let context = RollContext { server: &server, lease: &lease, options, tell };
    let outcome = while_renewing(&lease, || carry_out(context, waves));
    match &outcome {
        Ok(()) => {
            lease.remove()?;
            tell(RollEvent::Finished { nodes: lease.progress().done });
        }
        Err(RollStop::LeaseLost) => {}
        Err(stop) => {
            for node in lease.progress().nodes.keys() {
                context.record(node, "Warning", "RollHalted", &stop.to_string());
            }
            lease.release(stop.to_string());
        }
    }
    outcome
}

/// The stored progress, if no other run is alive and it is of the same roll.
fn resumable(
    server: &RetryingClient,
    stored: &StoredLease,
    options: &RollOptions,
    tell: RollListener<'_>,
) -> Result<RollProgress, RollStop> {
    let progress = stored.progress()?;
    if let Some(holder) = stored.holder() {
        tell(RollEvent::Note {
            message: &format!("{holder} holds the Lease; waiting to see whether it is still running"),
        });
        if stored.is_alive(server)? {
            return Err(RollStop::Halt(format!("another roll is running, as {holder}; `roll --status` shows it")));
        }
    }
    if progress.to != options.to.to_string() {
        return Err(RollStop::Halt(format!(
            "a roll to {} is unfinished; resume it, or end it with `roll --abort`",
            progress.to
        )));
    }
    if progress.selector != options.selector {
        let nodes = progress.selector.map_or("every node".into(), |labels| format!("-l {labels}"));
        return Err(RollStop::Halt(format!(
            "a roll of {nodes} is unfinished; resume it as that, or end it with `roll --abort`"
        )));
    }
    for (node, _) in progress.nodes.iter().filter(|(_, node_progress)| node_progress.phase == NodeUpgradePhase::Exec) {
        tell(RollEvent::Note {
            message: &format!("the command is not known to have succeeded on {node}, so it will run again"),
        });
    }
    Ok(progress)
}

fn while_renewing<T>(lease: &RollLease<'_>, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let (_alive, end) = mpsc::channel::<()>();
        // A failure shows when the work next confirms the Lease.
        scope.spawn(move || {
            while end.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                lease.write().ok();
            }
        });
        work()
    })
}

fn carry_out(context: RollContext<'_>, waves: Option<Vec<Vec<String>>>) -> Result<(), RollStop> {
    let mut resumed = context.lease.progress().nodes;
    resumed.retain(|_, node_progress| node_progress.phase <= NodeUpgradePhase::Exec);
    if !resumed.is_empty() {
        preconditions::await_window(context, &Vec::from_iter(resumed.keys().cloned()).join(", "))?;
        for (node, node_progress) in &resumed {
            preconditions::check_health(context, node, &node_progress.address)?;
        }
    }
    finish_wave(context)?;
    let waves = match waves {
        Some(waves) => waves,
        None => preconditions::plan(context.server, context.options, context.tell)?,
    };
    for wave in waves {
        let (due, nodes) = preconditions::pass(context, &wave)?;
        context.lease.update(|progress| {
            progress.nodes.extend(due.iter().map(|node| (name(node).to_owned(), node_upgrade::new(node, &nodes))));
            progress.claimed.clear();
        })?;
        finish_wave(context)?;
    }
    Ok(())
}

/// Upgrades the nodes that have begun, each on its own thread. A node that halts lets the others
/// run to their end.
fn finish_wave(context: RollContext<'_>) -> Result<(), RollStop> {
    let outcomes: Vec<Result<(), RollStop>> = std::thread::scope(|scope| {
        let start = |(node, node_progress): (String, _)| {
            scope.spawn(move || node_upgrade::complete(context, &node, node_progress))
        };
        let threads = Vec::from_iter(context.lease.progress().nodes.into_iter().map(start));
        threads
            .into_iter()
            .map(|it| it.join().unwrap_or_else(|_| Err(RollStop::Halt("a node's thread failed".into()))))
            .collect()
    });
    outcomes.into_iter().collect()
}
