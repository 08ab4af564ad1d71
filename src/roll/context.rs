//! What every step of a running roll has at hand.

use std::time::{Duration, Instant};

use http::Method;
use jiff::Timestamp;

use super::RollOptions;
use super::events::{RollEvent, RollListener};
use super::lease::RollLease;
use super::server::{ApiResponse, RetryingClient};
use super::stop::{RollStop, pause};
use crate::json::{Value, json};

pub(super) const POLL: Duration = Duration::from_secs(1);

/// What every part of a running roll needs: the API server, the Lease, the options and the
/// listener.
#[derive(Clone, Copy)]
pub(super) struct RollContext<'a> {
    pub(super) server: &'a RetryingClient,
    pub(super) lease: &'a RollLease<'a>,
    pub(super) options: &'a RollOptions,
    pub(super) tell: RollListener<'a>,
}

impl RollContext<'_> {
    /// Asks `obstacle` until there is none. The last one is the reason for halting at the time-out.
    pub(super) fn await_clear(
        &self,
        node: &str,
        every: Duration,
        mut obstacle: impl FnMut() -> Result<Option<String>, RollStop>,
    ) -> Result<(), RollStop> {
        let start = Instant::now();
        let mut told = String::new();
        while let Some(reason) = self.lease.confirm().and_then(|()| obstacle())? {
            if start.elapsed() >= self.options.timeout {
                return Err(RollStop::Halt(format!("{node}: after {:?}, {reason}", self.options.timeout)));
            }
            if reason != told {
                (self.tell)(RollEvent::Waiting { node, reason: &reason });
                told = reason;
            }
            pause(every.min(self.options.timeout))?;
        }
        Ok(())
    }

    pub(super) fn patch(&self, path: &str, patch: &Value) -> Result<ApiResponse, RollStop> {
        self.server.send(Method::PATCH, path, Some(patch), &|| self.lease.confirm())
    }

    /// Records an Event on a node. A failure is ignored, as it is no reason to halt a roll.
    pub(super) fn record(&self, node: &str, kind: &str, reason: &str, message: &str) {
        let now = Timestamp::now().strftime("%FT%TZ").to_string();
        // kubectl finds a node's Events by its name in place of a uid, as the kubelet writes them.
        let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"generateName": "kube-rehearse-roll."},
            "involvedObject": {"apiVersion": "v1", "kind": "Node", "name": node, "uid": node}, "source": {"component": "kube-rehearse"},
            "type": kind, "reason": reason, "message": message, "count": 1, "firstTimestamp": now, "lastTimestamp": now});
        self.server.attempt(&Method::POST, "/api/v1/namespaces/default/events", Some(&event), Some(POLL * 3)).ok();
    }
}
