//! One thing that a rehearsal found.

mod manager;
mod missing_facts;
mod terms;

use serde::Serialize;
use sha2::{Digest, Sha256};

pub(crate) use self::manager::{ManagedBy, ManagingTool};
pub(crate) use self::missing_facts::can_name_a_fact;
pub(crate) use self::terms::{Code, Likelihood, Role, Stage};
pub use self::terms::{Outcome, Verdict};
use super::excerpt::SourceExcerpt;
use super::remedy::Remedy;
use crate::model::k8s::object::{FileLocation, Object, ObjectKey};
use crate::model::release::version::Version;

/// One thing that the change does to one object.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Finding {
    pub(crate) code: Code,
    pub(crate) outcome: Outcome,
    /// False for an unknown, and for what hangs on the scheduler's choices.
    pub(crate) certain: bool,
    /// It is `already-broken` in a manifest that has met no server, which makes the exit code 1.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) undeployed: bool,
    #[serde(skip)]
    pub(crate) likelihood: Likelihood,
    pub(crate) stage: Stage,
    pub(crate) object: ObjectKey,
    pub(crate) container: Option<String>,
    /// The release whose step brings it about; none without an upgrade.
    pub(crate) step: Option<Version>,
    pub(crate) message: String,
    /// The message without its long and less telling parts, where it has any.
    #[serde(skip)]
    pub(crate) short_message: Option<String>,
    /// What follows for the upgrade or the cluster, where that is more than one failed pod.
    pub(crate) impact: Option<String>,
    pub(crate) caused_by: Vec<Cause>,
    /// Failures that this one hides, or that come at an earlier step.
    pub(crate) also: Vec<HiddenRefusal>,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) fix: Option<FixAdvice>,
    /// The ways to write its fix as manifests, the best first. A report has that one.
    #[serde(rename = "remedy", serialize_with = "first", skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(test, schemars(with = "Remedy", description = "The best way to write its fix as manifests."))]
    pub(crate) remedies: Vec<Remedy>,
    /// For an unknown, the name of the missing fact, such as `image:nginx:1`.
    pub(crate) gap: Option<String>,
    /// The tools that manage its object, the outermost first.
    pub(crate) managed_by: Vec<ManagedBy>,
    pub(crate) fingerprint: String,
    /// The lines around its first evidence. They are read only once a format has asked for them.
    #[serde(skip)]
    pub(crate) excerpt: Option<SourceExcerpt>,
}

fn first<S: serde::Serializer>(remedies: &[Remedy], serializer: S) -> Result<S::Ok, S::Error> {
    remedies.first().serialize(serializer)
}

/// One part of the explanation of a finding.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Cause {
    pub(crate) role: Role,
    pub(crate) summary: String,
    pub(crate) object: Option<ObjectKey>,
}

/// A further failure of the same object, which the finding hides or which comes at an earlier step.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Further"))]
pub(crate) struct HiddenRefusal {
    pub(crate) code: Code,
    pub(crate) stage: Stage,
    pub(crate) step: Option<Version>,
    pub(crate) message: String,
}

/// A field that bears a finding out, and where its object starts in the input.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Evidence {
    pub(crate) object: ObjectKey,
    pub(crate) pointer: String,
    #[serde(flatten)]
    pub(crate) origin: Option<FileLocation>,
}

impl Evidence {
    pub(crate) fn at(object: &Object, pointer: impl Into<String>) -> Self {
        Self { object: object.key.clone(), pointer: pointer.into(), origin: object.origin.clone() }
    }
}

/// What to do about a finding, in words.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Fix"))]
pub(crate) struct FixAdvice {
    pub(crate) summary: String,
    /// Other ways out, the better first.
    pub(crate) alternatives: Vec<String>,
    /// The steps to take, where their order matters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) steps: Vec<String>,
    /// What the summary and the first alternative propose, where a remedy may say the same more exactly.
    #[serde(skip)]
    pub(crate) topics: [Option<FixTopic>; 2],
}

/// A way to let a drain past a PodDisruptionBudget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FixTopic {
    MoreReplicas,
    AllowOneEviction,
}

impl FixAdvice {
    pub(crate) fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), alternatives: Vec::new(), steps: Vec::new(), topics: [None; 2] }
    }

    /// Advice to take the first of `ways`, with the rest as its alternatives.
    pub(crate) fn of_first(ways: impl IntoIterator<Item = String>) -> Option<Self> {
        let mut ways = ways.into_iter();
        Some(Self { summary: ways.next()?, alternatives: ways.collect(), steps: Vec::new(), topics: [None; 2] })
    }

    pub(crate) fn about(self, summary: FixTopic, alternative: Option<FixTopic>) -> Self {
        Self { topics: [Some(summary), alternative], ..self }
    }

    /// Puts other words in the place of the advice on `topic`, if there is any.
    pub(crate) fn restate(&mut self, topic: FixTopic, words: &str) {
        let ways = [&mut self.summary].into_iter().chain(&mut self.alternatives);
        for (way, _) in ways.zip(self.topics).filter(|(_, known)| *known == Some(topic)) {
            *way = words.into();
        }
    }

    pub(crate) fn by_steps(self, steps: impl IntoIterator<Item = String>) -> Self {
        Self { steps: steps.into_iter().collect(), ..self }
    }

    pub(crate) fn or(mut self, alternative: impl Into<String>) -> Self {
        self.alternatives.push(alternative.into());
        self
    }
}

impl Cause {
    pub(crate) fn new(role: Role, summary: impl Into<String>) -> Self {
        Self { role, summary: summary.into(), object: None }
    }

    pub(crate) fn by(self, object: Option<ObjectKey>) -> Self {
        Self { object, ..self }
    }
}

impl Finding {
    pub(crate) fn new(code: Code, outcome: Outcome, stage: Stage, object: ObjectKey, message: String) -> Self {
        let finding = Self {
            code,
            outcome,
            certain: outcome != Outcome::Unknown,
            undeployed: false,
            likelihood: Likelihood::default(),
            stage,
            object,
            message,
            container: None,
            step: None,
            impact: None,
            caused_by: Vec::new(),
            also: Vec::new(),
            evidence: Vec::new(),
            fix: None,
            remedies: Vec::new(),
            gap: None,
            managed_by: Vec::new(),
            fingerprint: String::new(),
            excerpt: None,
            short_message: None,
        };
        finding.identified_by(None, "")
    }

    /// Sets the fingerprint from the code, object, container and cause, so that it survives pod renames.
    pub(crate) fn identified_by(mut self, container: Option<&str>, cause: &str) -> Self {
        let identity = format!("{}\0{}\0{}\0{cause}", self.code, self.object, container.unwrap_or_default());
        self.fingerprint = Sha256::digest(identity).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        self.container = container.map(String::from);
        self
    }

    /// An unknown, which is told apart from others on the same object by the fact that it lacks.
    pub(crate) fn unknown(code: Code, stage: Stage, object: &ObjectKey, fact: String, message: String) -> Self {
        Self::new(code, Outcome::Unknown, stage, object.clone(), message).identified_by(None, &fact).lacking(fact)
    }

    /// Makes it an unknown whose missing fact is `fact`.
    pub(crate) fn lacking(self, fact: String) -> Self {
        debug_assert!(fact.ends_with(':') || can_name_a_fact(&fact), "no ignore rule could name {fact}");
        Self { outcome: Outcome::Unknown, gap: Some(fact), ..self }
    }

    /// Ties it to the step that brings it about. What is broken already belongs to none.
    pub(crate) fn at_step(self, release: Option<Version>) -> Self {
        Self { step: release.filter(|_| self.outcome != Outcome::AlreadyBroken), ..self }
    }

    pub(crate) fn at_risk(self, likelihood: Likelihood) -> Self {
        Self { outcome: Outcome::AtRisk, likelihood, ..self }
    }

    /// Says whether it is about a manifest that has met no server. That matters only if it is already broken.
    pub(crate) fn in_manifest(self, is_undeployed: bool) -> Self {
        Self { undeployed: is_undeployed && self.outcome == Outcome::AlreadyBroken, ..self }
    }

    /// Whether it makes the exit code 1. To fail on advice is to fail on what is at risk too.
    pub(crate) fn fails(&self, fail_on: &[Outcome]) -> bool {
        self.outcome == Outcome::Breaks
            || self.undeployed
            || fail_on.contains(&self.outcome)
            || (self.outcome == Outcome::AtRisk && fail_on.contains(&Outcome::Advice))
    }

    /// Its place in a report: the most serious first, and of risks the likeliest.
    pub(crate) fn rank(&self) -> (Outcome, bool, Option<Likelihood>) {
        let likelihood = (self.outcome == Outcome::AtRisk).then_some(self.likelihood);
        (self.outcome, !self.undeployed, likelihood)
    }

    pub(crate) fn fixed_by(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(FixAdvice::new(fix)), ..self }
    }

    pub(crate) fn so(self, impact: impl Into<String>) -> Self {
        Self { impact: Some(impact.into()), ..self }
    }

    pub(crate) fn because(mut self, role: Role, summary: impl Into<String>) -> Self {
        self.caused_by.push(Cause::new(role, summary));
        self
    }

    pub(crate) fn uncertain(self, why: impl Into<String>) -> Self {
        Self { certain: false, ..self.because(Role::Doubt, why) }
    }

    /// Where the object of its first evidence starts.
    pub(crate) fn origin(&self) -> Option<&FileLocation> {
        self.evidence.first()?.origin.as_ref()
    }

    /// The most exact line that is known in the file of its `origin`.
    pub(crate) fn line(&self) -> Option<usize> {
        self.excerpt.as_ref().map(|excerpt| excerpt.line).or(self.origin().map(|origin| origin.line))
    }

    pub(crate) fn provider(&self) -> Option<&str> {
        self.managed_by
            .iter()
            .find(|manager| manager.tool == ManagingTool::Provider)
            .map(|manager| manager.name.as_str())
    }

    pub(crate) fn upstream(&self) -> impl Iterator<Item = &ObjectKey> {
        self.caused_by.iter().filter(|cause| cause.role == Role::Upstream).filter_map(|cause| cause.object.as_ref())
    }

    /// The stable name of this kind of finding, such as `image-runs-as-root`.
    pub fn code(&self) -> &'static str {
        self.code.name()
    }

    /// What the change means for the object.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The object's kind, namespace and name. The namespace is empty for a cluster-wide object.
    pub fn object(&self) -> (&str, &str, &str) {
        (&self.object.kind, &self.object.namespace, &self.object.name)
    }

    /// For a failure, the text that the cluster would print.
    pub fn message(&self) -> &str {
        &self.message
    }
}
