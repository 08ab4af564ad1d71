//! Counts one caller's requests from their events, in any order and without remembering any of them.
//!
//! A request is logged at up to three stages, and a policy may leave out any. The first is written before the server
//! has looked at impersonation or permissions, so a later one may take it back.

use jiff::Timestamp;

use super::event::AuditEvent;
use crate::model::cluster::api_calls::{self, CallCount};

/// Counts one caller's requests, each once however many stages it was logged at.
#[derive(Default)]
pub(super) struct RequestCounter {
    /// The counts of reads, and of writes.
    counts: [StageCounts; 2],
    last_received: Option<Timestamp>,
    last_answered: Option<Timestamp>,
    pod: Option<String>,
}

/// Counts of events at each of the three audit stages.
#[derive(Default)]
struct StageCounts {
    seen: [u64; 3],
    taken_back: [u64; 3],
}

impl StageCounts {
    fn answered(&self) -> u64 {
        self.seen[1].max(self.seen[2])
    }

    fn total(&self) -> u64 {
        self.answered().max(self.seen[0].saturating_sub(self.taken_back[1].max(self.taken_back[2])))
    }
}

impl RequestCounter {
    pub(super) fn add(&mut self, event: &AuditEvent, pod: Option<String>) {
        self.counts_for(event).seen[event.stage()] += 1;
        let last = if event.stage() == 0 { &mut self.last_received } else { &mut self.last_answered };
        *last = event.time().max(*last);
        self.pod = pod.or(self.pod.take());
    }

    /// Takes back a request that was refused, or was made for someone else.
    pub(super) fn take_back(&mut self, event: &AuditEvent) {
        self.counts_for(event).taken_back[event.stage()] += 1;
    }

    fn counts_for(&mut self, event: &AuditEvent) -> &mut StageCounts {
        &mut self.counts[usize::from(!api_calls::is_read(event.verb()))]
    }

    /// The caller's total, or `None` if no request is left.
    pub(super) fn tally(self) -> Option<CallCount> {
        let [reads, writes] = self.counts.each_ref().map(StageCounts::total);
        let has_unanswered = self.counts.iter().any(|it| it.total() > it.answered());
        let last = self.last_answered.max(self.last_received.filter(|_| has_unanswered));
        (reads + writes > 0).then_some(CallCount { count: reads + writes, last, writes: writes > 0, pod: self.pod })
    }
}
