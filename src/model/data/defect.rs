//! A known defect: the versions that have it, and the objects that it strikes.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::DataRow;
use super::condition::CelCondition;
use crate::model::release::dotted_version::DottedVersion;
use crate::model::release::node_spec::VersionRange;
use crate::model::result::finding::{Likelihood, Outcome, Stage};
use crate::text::pattern::admits;

const OUTCOMES: [Outcome; 5] = [Outcome::Breaks, Outcome::Disrupts, Outcome::Changes, Outcome::AtRisk, Outcome::Advice];

/// A bug in some versions of a component, with the condition under which it strikes an object.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "a defect")]
pub(crate) struct KnownDefect {
    pub(crate) id: String,
    pub(crate) component: String,
    pub(crate) affected: Vec<AffectedVersions>,
    /// Other components that must be within these ranges.
    #[serde(default)]
    pub(crate) beside: BTreeMap<String, VersionRange>,
    /// Patterns for the node's operating system. One that starts with `!` excludes.
    #[serde(default)]
    pub(crate) os: Vec<String>,
    /// `Pod` stands for each workload's. Other kinds may follow their group, as in `example.com/Widget`.
    pub(crate) kinds: Vec<String>,
    pub(crate) when: CelCondition,
    #[serde(deserialize_with = "outcome")]
    pub(crate) outcome: Outcome,
    likelihood: Option<Likelihood>,
    #[serde(deserialize_with = "stage")]
    pub(crate) stage: Stage,
    pub(crate) message: String,
    pub(crate) workaround: Option<String>,
    pub(crate) source: String,
}

/// A range of versions that have a defect.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "a range of affected versions")]
pub(crate) struct AffectedVersions {
    pub(crate) from: DottedVersion,
    pub(crate) fixed: Option<DottedVersion>,
    /// Where the span ends with no fix, as a release branch does.
    until: Option<DottedVersion>,
}

impl KnownDefect {
    pub(crate) fn span_of(&self, version: &DottedVersion) -> Option<&AffectedVersions> {
        let has_ended = |span: &AffectedVersions| span.fixed.iter().chain(&span.until).any(|end| version.reaches(end));
        self.affected.iter().find(|span| version.reaches(&span.from) && !has_ended(span))
    }

    /// The first fix that is newer than `version`, on its own branch or a later one.
    pub(crate) fn fix_after(&self, version: &DottedVersion) -> Option<&DottedVersion> {
        self.affected.iter().filter_map(|span| span.fixed.as_ref()).filter(|fixed| !version.reaches(fixed)).min()
    }

    /// How likely it is to do harm, for where it is reported as a risk.
    pub(crate) fn likelihood(&self) -> Likelihood {
        self.likelihood.unwrap_or(if self.outcome.is_warning() { Likelihood::Possible } else { Likelihood::Likely })
    }

    pub(crate) fn is_for_os(&self, os: &str) -> bool {
        admits(&self.os, os)
    }
}

impl DataRow for KnownDefect {
    fn name(&self) -> String {
        self.id.clone()
    }

    fn fault(&self) -> Option<String> {
        let is_empty =
            |span: &&AffectedVersions| span.fixed.iter().chain(&span.until).any(|end| span.from.reaches(end));
        if let Some(span) = self.affected.iter().find(is_empty) {
            return Some(format!("the span from {} ends before it starts", span.from));
        }
        let reads_containers = self.when.reads("container") || self.when.reads("image");
        match self.when.fault() {
            Some(cause) => Some(format!("when: {cause}")),
            None if self.kinds.is_empty() => Some("kinds is empty".into()),
            None if reads_containers && self.kinds != ["Pod"] => Some("only a Pod has a container and an image".into()),
            None => None,
        }
    }
}

fn outcome<'de, D: Deserializer<'de>>(from: D) -> Result<Outcome, D::Error> {
    let named = Outcome::named(&String::deserialize(from)?).filter(|outcome| OUTCOMES.contains(outcome));
    named.ok_or_else(|| D::Error::custom(format!("outcome must be one of {}", OUTCOMES.map(Outcome::name).join(", "))))
}

fn stage<'de, D: Deserializer<'de>>(from: D) -> Result<Stage, D::Error> {
    let names = || Vec::from_iter(Stage::ALL.iter().map(|stage| stage.name())).join(", ");
    Stage::named(&String::deserialize(from)?)
        .ok_or_else(|| D::Error::custom(format!("stage must be one of {}", names())))
}
