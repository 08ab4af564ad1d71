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

#[derive(Deserialize)]
#[serde(expecting = "struct Stored")]
struct StoredReport {
    schema: u32,
    /// `None` in the report of one cluster.
    clusters: Option<Vec<StoredFleetCluster>>,
    #[serde(default)]
    shards: BTreeSet<Shard>,
}

#[derive(Deserialize)]
#[serde(expecting = "struct StoredMember")]
struct StoredFleetCluster {
    name: String,
    error: Option<String>,
    report: Option<Box<RawValue>>,
}

/// One JSON document.
struct ReportDocument {
    place: String,
    shards: BTreeSet<Shard>,
    members: Vec<FleetCluster>,
}

/// Each path is a file, a folder or `-`. A file may hold several reports, as a Job's logs do.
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
                _ => drop(members.insert(member.name.clone(), (place, shards, member))),
            }
        }
    }
    if members.is_empty() && shards.is_empty() {
        return Err(Error::new("these hold no cluster's report"));
    }
    Ok(FleetReport::merged(members.into_values().map(|(.., member)| member).collect(), shards))
}

/// In order, and without hidden ones, such as a mounted volume's own.
pub(crate) fn entries(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let list = || std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<BTreeSet<_>>>();
    Ok(list()
        .map_err(|cause| Error::in_file(folder.display(), cause))?
        .into_iter()
        .filter(|it| files::is_shown(it))
        .collect())
}

/// A report of one cluster is called after `name`.
fn read(path: &Path, name: &Path) -> Result<Vec<ReportDocument>, Error> {
    let input = files::Input::Path(path.into());
    let (file, text) = (input.name(), files::read_report(&input)?);
    let (mut documents, mut parts) = (serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>(), Vec::new());
    let (mut counted, mut line) = (0, 1);
    while let Some(document) = documents.next() {
        let document = document.map_err(|fault| unusable(&file, fault.line(), &fault))?;
        let start = documents.byte_offset() - document.get().len();
        (line, counted) = (line + text[counted..start].matches('\n').count(), start);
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
        let (place, members) = (format!("{file}:{line}"), members.collect::<Result<_, _>>()?);
        parts.push(ReportDocument { place, shards: stored.shards, members });
    }
    if parts.is_empty() { Err(Error::in_file(file, "it is empty")) } else { Ok(parts) }
}

fn unusable(file: &str, line: usize, fault: &serde_json::Error) -> Error {
    Error::at_line(file, line.max(1), cause(fault))
}

/// Serde's own words could quote the file, which may be any file.
pub(super) fn cause(fault: &serde_json::Error) -> &'static str {
    match fault.classify() {
        Category::Eof => "it is cut short",
        Category::Syntax if fault.line() > 1 => "this line is not valid JSON",
        _ => "it is not the output of `check -o json`",
    }
}
