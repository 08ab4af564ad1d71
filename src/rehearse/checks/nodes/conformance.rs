//! Checks each host against the user's node spec, or else against the release's.

use crate::model::cluster::host::Host;
use crate::model::release::node_spec::{NodeSpec, VersionRange};
use crate::model::result::finding::{Code, Finding, Outcome, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::{lacks_node_facts, on_host};

/// A requirement of the node spec that a host does not meet, or that the input does not show.
enum SpecShortfall {
    Misses { what: String, found: String, range: String },
    Unseen(&'static str),
}

/// A release's own ranges are what upstream has tested, and a node outside them often works: that is advice.
pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let state = context.hosts_after();
    let users_spec = context.change.node_spec.as_ref();
    let Some(spec) = users_spec.or_else(|| NodeSpec::shipped_with(state.upgraded_to?)) else { return };
    let hosts = || state.hosts.iter().filter(|host| host.is_linux() && !host.name.is_empty());
    if users_spec.is_some() && hosts().next().is_none() {
        let message = "the input has no node to check against the node spec";
        out.findings.push(lacks_node_facts(&Host::default(), Stage::Node, "nodes", message));
        return;
    }
    let report = |host: &Host, verdict| match verdict {
        SpecShortfall::Misses { what, found, range } => {
            let whose = if users_spec.is_some() {
                "the node spec asks for".into()
            } else {
                format!("{} is supported with", state.release())
            };
            let finding = on_host(
                host,
                Code::NodeSpecUnmet,
                Stage::Node,
                &what,
                format!("{what} is {found}, and {whose} {range}"),
            );
            let outcome = if users_spec.is_some() { Outcome::Breaks } else { Outcome::AtRisk };
            Some(Finding { outcome, ..finding }.fixed_by(format!("install {what} {range}")))
        }
        SpecShortfall::Unseen(what) => users_spec.map(|_| {
            lacks_node_facts(
                host,
                Stage::Node,
                what,
                format!("the node spec names the {what}, and the input does not show that"),
            )
        }),
    };
    for host in hosts().filter(|host| users_spec.is_some() || state.is_self_managed(host)) {
        out.findings.extend(verdicts(host, spec).into_iter().filter_map(|verdict| report(host, verdict)));
    }
}

fn verdicts(host: &Host, spec: &NodeSpec) -> Vec<SpecShortfall> {
    let misses = |what: &str, found: &str, range: &VersionRange| SpecShortfall::Misses {
        what: what.into(),
        found: found.into(),
        range: range.to_string(),
    };
    let judge = |what: &str, kind, found: Option<&str>, range: &VersionRange| match found
        .and_then(|it| Some((it, range.holds(it)?)))
    {
        Some((found, holds)) => (!holds).then(|| misses(what, found, range)),
        None => Some(SpecShortfall::Unseen(kind)),
    };
    let mut verdicts =
        Vec::from_iter(spec.kernel.as_ref().and_then(|range| judge("the kernel", "kernel", host.kernel(), range)));
    verdicts.extend(match host.runtime() {
        Some((name, version)) => spec.runtimes.get(name).and_then(|range| judge(name, "runtime", version, range)),
        None => (!spec.runtimes.is_empty()).then_some(SpecShortfall::Unseen("runtime")),
    });
    let Some(packages) = host.facts.as_ref().and_then(|facts| facts.packages.as_ref()) else {
        if !spec.packages.is_empty() {
            verdicts.push(SpecShortfall::Unseen("packages"));
        }
        return verdicts;
    };
    for (name, range) in &spec.packages {
        let installed = packages.versions.get(name).map_or(&[][..], Vec::as_slice);
        if !installed.iter().any(|version| range.holds_package(packages.manager, version)) {
            let found = if installed.is_empty() { "not installed".into() } else { installed.join(" and ") };
            verdicts.push(misses(&format!("the package {name}"), &found, range));
        }
    }
    verdicts
}
