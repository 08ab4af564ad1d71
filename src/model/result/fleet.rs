//! The reports of several clusters, and the causes that they share. `docs/fleets.md` describes the format.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::str::FromStr;

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use sha2::{Digest as _, Sha256};

use super::finding::{Outcome, Role, Verdict};
use super::report::{Report, SCHEMA};

/// More would be a mistake, and `missing_shards` lists each.
const MOST_SHARDS: usize = 100_000;

/// The reports of several clusters, with one verdict for them all.
#[derive(Serialize)]
pub(crate) struct FleetReport {
    schema: u32,
    pub(crate) verdict: Verdict,
    pub(crate) shards: BTreeSet<Shard>,
    pub(crate) missing_shards: Vec<Shard>,
    pub(crate) shared_causes: Vec<SharedCause>,
    pub(crate) clusters: Vec<FleetCluster>,
}

/// The part of a fleet that one job checks: every `count`th cluster, from `index`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Shard {
    /// A digest of all the clusters' names. Shards of different lists leave gaps, and must not pass as a whole.
    fleet: u32,
    count: usize,
    index: usize,
}

/// One cluster, with its report or the reason why it has none.
#[derive(Serialize)]
pub(crate) struct FleetCluster {
    pub(crate) name: String,
    pub(crate) error: Option<String>,
    /// Its report, kept whole so that merging loses no field that another release wrote.
    report: Option<Box<RawValue>>,
    #[serde(skip)]
    pub(crate) digest: Option<ReportSummary>,
}

/// What a fleet reads of a cluster's report. Enums are read as text, since a later release may have more variants.
#[derive(Deserialize)]
#[serde(expecting = "a report of `check -o json`")]
pub(crate) struct ReportSummary {
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) distro: String,
    verdict: String,
    /// A stored report may lack these two.
    time: Option<String>,
    #[serde(default)]
    source: StoredSource,
    pub(crate) scope: Option<String>,
    pub(crate) workloads: usize,
    pub(crate) suppressed: Vec<IgnoredAny>,
    findings: Vec<StoredFinding>,
    pub(crate) not_checked: Vec<IgnoredAny>,
}

/// The `source` of a stored report.
#[derive(Default, Deserialize)]
#[serde(default)]
#[serde(expecting = "a report's source")]
struct StoredSource {
    context: Option<String>,
    paths: Vec<String>,
    snapshot_taken: Option<String>,
}

impl ReportSummary {
    pub(crate) fn time(&self) -> Option<Timestamp> {
        self.time.as_ref()?.parse().ok()
    }

    pub(crate) fn snapshot_taken(&self) -> Option<Timestamp> {
        self.source.snapshot_taken.as_ref()?.parse().ok()
    }

    /// Its context, or else its paths.
    pub(crate) fn source(&self) -> String {
        self.source.context.clone().unwrap_or_else(|| self.source.paths.join(", "))
    }

    pub(crate) fn has_undeployed(&self) -> bool {
        self.findings.iter().any(|entry| entry.undeployed)
    }
}

/// What a fleet reads of a finding in a stored report.
#[derive(Deserialize)]
#[serde(expecting = "a finding")]
struct StoredFinding {
    code: String,
    outcome: String,
    #[serde(default)]
    undeployed: bool,
    message: String,
    object: StoredObjectKey,
    caused_by: Vec<StoredCause>,
    fix: Option<StoredFix>,
}

/// An object's kind, namespace and name in a stored report.
#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(expecting = "a finding's object")]
struct StoredObjectKey {
    kind: String,
    namespace: Option<String>,
    name: String,
}

/// What a fleet reads of a finding's cause in a stored report.
#[derive(Deserialize)]
#[serde(expecting = "a finding's cause")]
struct StoredCause {
    role: String,
    object: Option<StoredObjectKey>,
}

/// What a fleet reads of a finding's fix in a stored report.
#[derive(Deserialize)]
#[serde(expecting = "a finding's fix")]
struct StoredFix {
    summary: String,
}

/// Findings of one code, in several clusters, that blame the same object or else have the same message.
#[derive(Serialize)]
pub(crate) struct SharedCause {
    pub(crate) code: String,
    pub(crate) outcome: Outcome,
    pub(crate) cause: Option<String>,
    /// The message and the fix are those of its first finding.
    pub(crate) message: String,
    pub(crate) fix: Option<String>,
    /// The objects that it hits, by cluster.
    pub(crate) clusters: BTreeMap<String, BTreeSet<String>>,
}

impl FleetReport {
    /// The report of one run. Nothing counts as missing, even if the run was of one shard.
    pub(crate) fn new(clusters: Vec<FleetCluster>, shard: Option<Shard>) -> Self {
        Self::of(clusters, shard.into_iter().collect(), Vec::new())
    }

    pub(crate) fn merged(clusters: Vec<FleetCluster>, shards: BTreeSet<Shard>) -> Self {
        let wholes = BTreeSet::from_iter(shards.iter().map(|shard| (shard.fleet, shard.count)));
        let all =
            wholes.into_iter().flat_map(|(fleet, count)| (0..count).map(move |index| Shard { fleet, count, index }));
        let missing = all.filter(|shard| !shards.contains(shard)).take(MOST_SHARDS).collect();
        Self::of(clusters, shards, missing)
    }

    fn of(mut clusters: Vec<FleetCluster>, shards: BTreeSet<Shard>, missing_shards: Vec<Shard>) -> Self {
        clusters.sort_by(|a, b| a.name.cmp(&b.name));
        let any = |verdict| clusters.iter().any(|member| member.verdict() == verdict);
        let verdict = if any(Verdict::Breaks) {
            Verdict::Breaks
        } else if any(Verdict::Incomplete) || !missing_shards.is_empty() {
            Verdict::Incomplete
        } else {
            Verdict::Safe
        };
        Self { schema: SCHEMA, verdict, shards, missing_shards, shared_causes: shared_causes(&clusters), clusters }
    }
}

fn shared_causes(clusters: &[FleetCluster]) -> Vec<SharedCause> {
    let mut places = HashMap::new();
    let mut causes = Vec::new();
    for (member, entry) in clusters.iter().flat_map(|it| it.findings().iter().map(move |entry| (it, entry))) {
        let is_cascade = entry.caused_by.iter().any(|reason| reason.role == Role::Upstream.name());
        let Some(outcome) = Outcome::named(&entry.outcome).filter(|it| *it != Outcome::Advice && !is_cascade) else {
            continue;
        };
        let blamed = entry.caused_by.iter().find_map(|reason| reason.object.as_ref());
        let place = *places.entry((&entry.code, outcome, blamed.ok_or(&entry.message))).or_insert_with(|| {
            causes.push(SharedCause {
                code: entry.code.clone(),
                outcome,
                cause: blamed.map(StoredObjectKey::to_string),
                message: entry.message.clone(),
                fix: entry.fix.as_ref().map(|it| it.summary.clone()),
                clusters: BTreeMap::new(),
            });
            causes.len() - 1
        });
        causes[place].clusters.entry(member.name.clone()).or_default().insert(entry.object.to_string());
    }
    causes.retain(|cause| cause.clusters.len() > 1);
    causes.sort_by_key(|cause| (cause.outcome, Reverse(cause.clusters.len())));
    causes
}

impl FleetCluster {
    pub(crate) fn of(name: String, report: &Report) -> serde_json::Result<Self> {
        Self::reported(name, to_raw_value(report)?)
    }

    pub(crate) fn reported(name: String, report: Box<RawValue>) -> serde_json::Result<Self> {
        Ok(Self { name, error: None, digest: Some(serde_json::from_str(report.get())?), report: Some(report) })
    }

    pub(crate) fn failed(name: String, error: String) -> Self {
        Self { name, error: Some(error), report: None, digest: None }
    }

    pub(crate) fn report(&self) -> Option<&str> {
        self.report.as_deref().map(RawValue::get)
    }

    pub(crate) fn verdict(&self) -> Verdict {
        self.digest.as_ref().and_then(|digest| Verdict::named(&digest.verdict)).unwrap_or(Verdict::Incomplete)
    }

    /// A sort key that puts the most urgent cluster first.
    pub(crate) fn urgency(&self) -> (bool, Verdict) {
        (self.verdict() == Verdict::Safe, self.verdict())
    }

    fn findings(&self) -> &[StoredFinding] {
        self.digest.as_ref().map_or(&[], |digest| &digest.findings)
    }

    pub(crate) fn count(&self, outcome: Outcome) -> usize {
        self.findings().iter().filter(|entry| entry.outcome == outcome.name()).count()
    }
}

impl std::fmt::Display for StoredObjectKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let namespace = self.namespace.as_ref().map(|it| format!("{it}/")).unwrap_or_default();
        f.write_str(format!("{} {namespace}{}", self.kind, self.name).trim_end())
    }
}

impl Shard {
    /// Keeps this shard's share of the clusters, which are in the order of their names.
    pub(crate) fn take<T>(self, clusters: Vec<(String, T)>) -> (Self, Vec<(String, T)>) {
        let digest = Sha256::digest(String::from_iter(clusters.iter().flat_map(|(name, _)| [name.as_str(), "\0"])));
        let fleet = digest.iter().take(4).fold(0, |all, byte| all << 8 | u32::from(*byte));
        (Self { fleet, ..self }, clusters.into_iter().skip(self.index).step_by(self.count).collect())
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(index, count): (&str, &str)| {
            Some(Self { fleet: 0, index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = text.split_once('/').and_then(parse).filter(|it| it.index < it.count && it.count <= MOST_SHARDS);
        shard.ok_or(format!(
            "a shard is INDEX/COUNT, such as 0/4: INDEX starts at 0, and COUNT is at most {MOST_SHARDS}"
        ))
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (share, fleet) = text.split_once('@').ok_or("it names no fleet")?;
        Ok(Self { fleet: u32::from_str_radix(fleet, 16).map_err(|cause| cause.to_string())?, ..share.parse()? })
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        format!("{}/{}@{:08x}", shard.index, shard.count, shard.fleet)
    }
}
