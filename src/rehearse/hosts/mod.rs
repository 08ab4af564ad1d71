//! Whether each node, etcd member and part of the control plane comes back.

mod access;
mod apparmor;
mod certificates;
mod conformance;
mod etcd;
mod gaps;
mod kubelets;
mod moment;
mod options;
mod runtimes;
mod scratch;
mod skew;

use std::collections::HashSet;

pub(super) use self::moment::{Hosts, HostsAt};
use super::ledger::Worst;
use super::subject::Subject;
use crate::model::finding::{Cause, Code, Evidence, Finding, Outcome, Role, Stage};
use crate::model::host::Host;
use crate::model::machine_group::MachineGroup;
use crate::model::report::Gap;
use crate::model::version::Version;

/// What would not start. An installer that writes every flag anew is trusted to know its own.
fn faults(at: HostsAt<'_>) -> Vec<Finding> {
    let each = at.hosts.iter().flat_map(|host| {
        [options::findings(at, host), kubelets::findings(at, host), scratch::findings(at, host)].concat()
    });
    each.chain(options::of_kubeadm(at)).collect()
}

pub(super) fn rehearse(
    subject: &Subject<'_>,
    hosts: &Hosts<'_>,
    steps: &[Option<Version>],
    machines: &[MachineGroup],
) -> (Vec<Finding>, Vec<Gap>) {
    let change = subject.change;
    let (today, first) = (hosts.at_start(), hosts.at_step(steps, 0));
    let known: HashSet<String> = faults(today).into_iter().map(|finding| finding.fingerprint).collect();
    let mut members = etcd::Members::of(today, first, change.etcd);
    let mut told = Worst::default();
    for (index, &step) in steps.iter().enumerate() {
        let moment = hosts.at_step(steps, index);
        let faults =
            faults(moment).into_iter().map(|it| if known.contains(&it.fingerprint) { of_old(it, moment) } else { it });
        let others = [
            members.restart(moment),
            skew::findings(moment),
            access::findings(today, moment, change),
            conformance::findings(moment, change.node_spec.as_ref()),
            runtimes::findings(moment, subject),
        ];
        for finding in faults.chain(others.into_iter().flatten()) {
            told.add(Finding { step: step.filter(|_| finding.outcome != Outcome::AlreadyBroken), ..finding });
        }
    }
    let (of_profiles, unseen_profiles) = apparmor::findings(subject, machines);
    let mut findings = told.into_findings();
    findings.extend(of_profiles);
    findings.extend(certificates::findings(&hosts.edited, change.now));
    findings.sort_by(|a, b| (&a.object, a.code, &a.message).cmp(&(&b.object, b.code, &b.message)));
    (findings, gaps::of(first, change).into_iter().chain(unseen_profiles).collect())
}

/// A fault that is there today does no harm while the program runs, and an upgrade restarts it.
fn of_old(mut finding: Finding, moment: HostsAt<'_>) -> Finding {
    let runs = moment
        .hosts
        .binary_search_by(|host| host.name.as_str().cmp(&finding.object.name))
        .is_ok_and(|at| moment.hosts[at].is_ready());
    if finding.outcome != Outcome::Breaks {
        finding
    } else if runs && moment.upgraded_to.is_some() && finding.code != Code::ScratchSpaceShort {
        finding.caused_by.insert(0, Cause::new(Role::Today, "it runs only until it is next started"));
        finding
    } else {
        Finding { outcome: Outcome::AlreadyBroken, ..finding }
    }
}

/// A finding on a host. `cause` tells it from others of its code.
pub(super) fn on_host(host: &Host, code: Code, stage: Stage, cause: &str, message: impl Into<String>) -> Finding {
    let evidence =
        host.origin.iter().map(|it| Evidence { object: host.key(), pointer: String::new(), origin: Some(it.clone()) });
    let finding = Finding::new(code, Outcome::Breaks, stage, host.key(), message.into()).identified_by(None, cause);
    Finding { evidence: evidence.collect(), ..finding }
}

/// What only the host's own facts could settle.
fn undecided(host: &Host, stage: Stage, what: &str, message: impl Into<String>) -> Finding {
    let finding =
        Finding::unknown(Code::NodeFactsUnknown, stage, &host.key(), format!("node-facts:{what}"), message.into());
    finding.fixed_by("run `kube-rehearse node` there as root, and add its output to the input")
}
