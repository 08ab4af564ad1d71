//! Starts each host's programs today and after a step, and compares what fails.

use std::collections::HashSet;

use crate::model::cluster::host::Host;
use crate::model::result::finding::{Cause, Code, Finding, Outcome, Role};
use crate::rehearse::checks::CheckContext;
use crate::rehearse::findings::FailureOnset;
use crate::rehearse::hosts::HostsAt;

/// What `start` finds after the step. A fault that is there today does no harm while the program runs, and an upgrade
/// restarts it.
pub(super) fn faults(context: &CheckContext<'_>, start: fn(HostsAt<'_>, &Host) -> Vec<Finding>) -> Vec<Finding> {
    let after = context.hosts_after();
    let mut findings: Vec<Finding> = after.hosts.iter().flat_map(|host| start(after, host)).collect();
    if findings.is_empty() {
        return findings;
    }
    let today = context.hosts.at_start();
    let known: HashSet<String> =
        today.hosts.iter().flat_map(|host| start(today, host)).map(|finding| finding.fingerprint).collect();
    for finding in findings.iter_mut().filter(|it| it.outcome == Outcome::Breaks && known.contains(&it.fingerprint)) {
        let host = after.hosts.binary_search_by(|host| host.name.as_str().cmp(&finding.object.name));
        let runs = host.is_ok_and(|index| after.hosts[index].is_ready());
        let is_triggered = runs && after.upgraded_to.is_some() && finding.code != Code::ScratchSpaceShort;
        finding.outcome = FailureOnset { fails_today: true, is_triggered }.outcome();
        if is_triggered {
            finding.caused_by.insert(0, Cause::new(Role::Today, "it runs only until it is next started"));
        }
    }
    findings
}
