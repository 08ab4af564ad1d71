//! Reads earlier JSON reports, of single clusters or of fleets, as one fleet or as a baseline.

pub(crate) mod baseline;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::files;
use crate::error::Error;
use crate::model::result::fleet::{FleetCluster, FleetReport, Shard};
use crate::model::result::report::SCHEMA;

/// The outer fields of a JSON report, of one cluster or of a fleet.
#[derive(Deserialize)]
#[serde(expecting = "a report of `check -o json`")]
struct StoredReport {
    schema: u32,
    /// `None` in the report of one cluster.
    clusters: Option<Vec<StoredFleetCluster>>,
    #[serde(default)]
    shards: BTreeSet<Shard>,
}

/// One cluster in a stored fleet report, with its own report or its error.
#[derive(Deserialize)]
#[serde(expecting = "a cluster of a fleet's report")]
struct StoredFleetCluster {
    name: String,
    error: Option<String>,
    report: Option<Box<RawValue>>,
}

/// The clusters in one JSON document, and where that was read.
struct ReportDocument {
    place: String,
    shards: BTreeSet<Shard>,
    members: Vec<FleetCluster>,
}

/// Merges reports into one fleet. Each path is a file, a folder or `-`. A file may hold several
/// reports, as a Job's logs do.
pub(crate) fn merge(paths: &[PathBuf]) -> Result<FleetReport, Error> {
    let mut parts = Vec::new();
    for path in paths {
        for file in files::files_under(path)? {
            parts.extend(read(&file, file.strip_prefix(path).ok().filter(|_| file != *path).unwrap_or(&file))?);
        }
    }
    let shards = BTreeSet::from_iter(parts.iter().flat_map(|part| part.shards.iter().copied()));
    let mut members: BTreeMap<String, (&str, &BTreeSet<Shard>, FleetCluster)> = BTreeMap::new();
    for ReportDocument { place, shards, members: own } in &mut parts {
        for member in own.drain(..) {
            match members.get(&member.name) {
                Some((other, others, _)) if others.is_disjoint(shards) => {
                    return Err(Error::new(format!("the cluster {:?} is in both {other} and {place}", member.name)));
                }
                // A shard was run again. Logs do not say which run was the later, so the worse one counts.
                Some((.., known)) if known.urgency() <= member.urgency() => {}
                _ => {
                    members.insert(member.name.clone(), (place, shards, member));
                }
            }
        }
    }
    if members.is_empty() && shards.is_empty() {
        return Err(Error::new("these hold no cluster's report"));
    }
    Ok(FleetReport::merged(members.into_values().map(|(.., member)| member).collect(), shards))
}

/// A folder's entries in order, without hidden ones such as a mounted volume's own.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let list = || std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<BTreeSet<_>>>();
    Ok(list()
        .map_err(|cause| Error::in_file(folder.display(), cause))?
        .into_iter()
        .filter(|it| files::is_shown(it))
        .collect())
}

/// The reports in one file. A report of one cluster is called after `name`.
fn read(path: &Path, name: &Path) -> Result<Vec<ReportDocument>, Error> {
    let input = files::Input::Path(path.into());
    let file = input.name();
    let text = files::read_report(&input)?;
    let mut documents = serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>();
    let mut parts = Vec::new();
    let mut counted = 0;
    let mut line = 1;
    while let Some(document) = documents.next() {
        let document = document.map_err(|fault| unusable(&file, fault.line(), &fault))?;
        let start = documents.byte_offset() - document.get().len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let stored: StoredReport =
            serde_json::from_str(document.get()).map_err(|fault| unusable(&file, line, &fault))?;
        if stored.schema > SCHEMA {
            return Err(Error::at_line(
                &file,
                line,
                format!("report schema {} is newer than this build reads", stored.schema),
            ));
        }
        let name = name.with_extension("").display().to_string();
        let alone = || vec![StoredFleetCluster { name, error: None, report: Some(document.to_owned()) }];
        let members = stored.clusters.unwrap_or_else(alone).into_iter().map(|it| match it.report {
            Some(report) => FleetCluster::reported(it.name, report).map_err(|fault| unusable(&file, line, &fault)),
            None => Ok(FleetCluster::failed(it.name, it.error.unwrap_or("it has no report".into()))),
        });
        let members = members.collect::<Result<_, _>>()?;
        parts.push(ReportDocument { place: format!("{file}:{line}"), shards: stored.shards, members });
    }
    if parts.is_empty() { Err(Error::in_file(file, "it is empty")) } else { Ok(parts) }
}

fn unusable(file: &str, line: usize, fault: &serde_json::Error) -> Error {
    Error::at_line(file, line.max(1), cause(fault))
}

/// Why a report cannot be parsed. Serde's own words could quote the file, which may be any file.
pub(super) fn cause(fault: &serde_json::Error) -> &'static str {
    match fault.classify() {
        Category::Eof => "it is cut short",
        Category::Syntax if fault.line() > 1 => "this line is not valid JSON",
        _ => "it is not the output of `check -o json`",
    }
}
