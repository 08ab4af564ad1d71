//! Sets aside findings that the team has accepted. They are counted, and no longer set the exit code.

use std::collections::HashSet;

use jiff::civil::Date;

use crate::model::result::finding::{Code, Finding, Outcome};
use crate::model::result::report::{SuppressedBy, SuppressedFinding};
use crate::text::pattern::fits;

/// A rule from the config file that accepts findings. It matches those that meet every condition
/// that it has.
#[derive(Clone, Debug)]
pub(crate) struct IgnoreRule {
    pub(crate) code: Option<String>,
    pub(crate) namespace: Option<String>,
    /// A pattern for the object, as `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub(crate) object: Option<String>,
    /// A pattern for the missing fact of an unknown finding.
    pub(crate) gap: Option<String>,
    pub(crate) reason: String,
    /// The last day on which it holds.
    pub(crate) expires: Option<Date>,
}

/// The findings that a team has accepted, by ignore rules and by a baseline.
#[derive(Clone, Debug, Default)]
pub(crate) struct Suppressions {
    pub(crate) rules: Vec<IgnoreRule>,
    /// The baseline's fingerprints, each with its outcome, so that a finding that has got worse is
    /// new.
    pub(crate) baseline: HashSet<(String, String)>,
}

impl IgnoreRule {
    fn matches(&self, finding: &Finding) -> bool {
        let key = &finding.object;
        let is_object = |pattern: &String| match pattern.split('/').collect::<Vec<_>>()[..] {
            [kind, ref within @ .., name] => {
                fits(&kind.to_lowercase(), &key.kind.to_lowercase())
                    && within.iter().all(|it| fits(it, &key.namespace))
                    && fits(name, &key.name)
            }
            _ => false,
        };
        self.code.as_ref().is_none_or(|code| code == finding.code.name())
            && self.namespace.as_ref().is_none_or(|pattern| !key.namespace.is_empty() && fits(pattern, &key.namespace))
            && self.object.as_ref().is_none_or(is_object)
            && self.gap.as_ref().is_none_or(|pattern| finding.gap.as_ref().is_some_and(|fact| fits(pattern, fact)))
    }

    fn expired_on(&self, today: Date) -> Option<Date> {
        self.expires.filter(|last_day| *last_day < today)
    }
}

impl Suppressions {
    /// Takes the suppressed findings out of `findings`.
    pub(crate) fn set_aside(&self, findings: &mut Vec<Finding>, today: Date) -> Vec<SuppressedFinding> {
        let mut suppressed = Vec::new();
        if self.rules.is_empty() && self.baseline.is_empty() {
            return suppressed;
        }
        for finding in std::mem::take(findings) {
            let is_known = self.is_in_baseline(&finding);
            match self.rules.iter().find(|rule| rule.expired_on(today).is_none() && rule.matches(&finding)) {
                Some(rule) => suppressed.push(SuppressedFinding {
                    finding,
                    suppressed_by: SuppressedBy::Rule,
                    reason: Some(rule.reason.clone()),
                }),
                None if is_known => {
                    suppressed.push(SuppressedFinding { finding, suppressed_by: SuppressedBy::Baseline, reason: None })
                }
                None => findings.push(finding),
            }
        }
        suppressed
    }

    fn is_in_baseline(&self, finding: &Finding) -> bool {
        let has = |outcome: Outcome| self.baseline.contains(&(finding.fingerprint.clone(), outcome.to_string()));
        match finding.outcome {
            // A failed list may hide any number of new findings, so only a rule can accept it.
            _ if finding.code == Code::ListFailed => false,
            // A stored baseline may have a risk as advice.
            Outcome::AtRisk | Outcome::Advice => has(Outcome::AtRisk) || has(Outcome::Advice),
            outcome => has(outcome),
        }
    }

    pub(crate) fn expiries(&self, today: Date) -> impl Iterator<Item = String> {
        let note = move |rule: &IgnoreRule| {
            Some(format!(
                "the ignore rule {:?} expired on {}, and no longer applies",
                rule.reason,
                rule.expired_on(today)?
            ))
        };
        self.rules.iter().filter_map(note)
    }
}
