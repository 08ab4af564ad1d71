//! Reads an earlier JSON report as a baseline.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::error::Category;

use crate::error::Error;
use crate::model::result::report::SCHEMA;
use crate::sources::{files, reports};

/// The parts of a JSON report that a baseline needs.
#[derive(Deserialize)]
#[serde(expecting = "a report of `check -o json`")]
struct BaselineReport {
    schema: u32,
    findings: Vec<BaselineFinding>,
    #[serde(default)]
    suppressed: Vec<BaselineFinding>,
}

/// The parts of a finding that a baseline needs.
#[derive(Deserialize)]
#[serde(expecting = "a finding")]
struct BaselineFinding {
    fingerprint: String,
    outcome: String,
    suppressed_by: Option<String>,
}

/// Each finding's fingerprint and outcome.
type BaselineFingerprints = HashSet<(String, String)>;

pub(crate) fn read(path: &Path) -> Result<BaselineFingerprints, Error> {
    parse(path, &files::read_text(path)?)
}

/// Reads a baseline for each cluster of a fleet report, since a fingerprint does not say which
/// cluster it is from.
pub(crate) fn read_fleet(path: &Path) -> Result<HashMap<String, BaselineFingerprints>, Error> {
    let fleet = reports::merge(&[path.into()])?;
    let reports = fleet.clusters.iter().filter_map(|member| Some((&member.name, member.report()?)));
    reports.map(|(name, report)| Ok((name.clone(), parse(path, report)?))).collect()
}

fn parse(path: &Path, text: &str) -> Result<BaselineFingerprints, Error> {
    let earlier: BaselineReport = serde_json::from_str(text).map_err(|fault| {
        let cause = match fault.classify() {
            Category::Eof => "it is empty or cut short",
            Category::Data => "it is not the output of `check -o json` on one cluster",
            _ => reports::cause(&fault),
        };
        Error::at_line(&path.display().to_string(), fault.line().max(1), format!("cannot use this baseline: {cause}"))
    })?;
    if earlier.schema > SCHEMA {
        return Err(Error::in_file(
            path.display(),
            format!("report schema {} is newer than this build reads", earlier.schema),
        ));
    }
    // What a rule had set aside stays out, or the baseline would outlive the rule's expiry.
    let carried = earlier.suppressed.into_iter().filter(|entry| entry.suppressed_by.as_deref() == Some("baseline"));
    Ok(earlier.findings.into_iter().chain(carried).map(|entry| (entry.fingerprint, entry.outcome)).collect())
}
