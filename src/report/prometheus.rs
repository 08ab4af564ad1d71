//! Readiness in Prometheus' text format. A count of none is written as 0, so that no series goes stale.

use std::io::{self, Write};

use prometheus::{IntGaugeVec, Opts, Registry, TextEncoder};

use super::terminal::TerminalSafe;
use crate::model::result::finding::{Outcome, Verdict};
use crate::model::result::fleet::FleetReport;

pub(crate) fn write(fleet: &FleetReport, now: jiff::Timestamp, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(text(fleet, now).map_err(io::Error::other)?.as_bytes())
}

fn text(fleet: &FleetReport, now: jiff::Timestamp) -> prometheus::Result<String> {
    let registry = Registry::new();
    let gauge = |name: &str, labels: &[&str], help: &str| {
        let gauge = IntGaugeVec::new(Opts::new(name, help).namespace("kube_rehearse"), labels)?;
        registry.register(Box::new(gauge.clone()))?;
        Ok::<_, prometheus::Error>(move |values: &[&str], value: i64| {
            let values = Vec::from_iter(values.iter().map(|it| TerminalSafe(it).to_string()));
            gauge.with_label_values(&values).set(value);
        })
    };
    let read = gauge("read", &["cluster"], "Whether the cluster could be read.")?;
    let verdict = gauge("verdict", &["cluster", "verdict"], "1 for the rehearsal's verdict, and 0 for the others.")?;
    let info = gauge("info", &["cluster", "from", "to", "distro"], "The change that was rehearsed.")?;
    let source = gauge("source_info", &["cluster", "source"], "The context or the input that was read.")?;
    let snapshot = gauge("snapshot_timestamp_seconds", &["cluster"], "When its snapshot was taken, if it is one.")?;
    let findings = gauge("findings", &["cluster", "outcome"], "Findings, by outcome.")?;
    let workloads = gauge("workloads", &["cluster"], "Workloads that were rehearsed.")?;
    let not_checked = gauge("not_checked", &["cluster"], "Things that were not checked.")?;
    for member in &fleet.clusters {
        let name = member.name.as_str();
        read(&[name], member.digest.is_some().into());
        for it in Verdict::ALL {
            verdict(&[name, it.name()], (member.verdict() == *it).into());
        }
        if let Some(digest) = &member.digest {
            info(&[name, &digest.from, &digest.to, &digest.distro], 1);
            source(&[name, &digest.source()], 1);
            if let Some(taken) = digest.snapshot_taken() {
                snapshot(&[name], taken.as_second());
            }
            for it in Outcome::ALL {
                findings(&[name, it.name()], member.count(*it) as i64);
            }
            not_checked(&[name], digest.not_checked.len() as i64);
            workloads(&[name], digest.workloads as i64);
        }
    }
    gauge("missing_shards", &[], "Shards with no report.")?(&[], fleet.missing_shards.len() as i64);
    gauge("timestamp_seconds", &[], "When this was written.")?(&[], now.as_second());
    TextEncoder::new().encode_to_string(&registry.gather())
}
