//! What a removed API version breaks: manifests, Helm releases, callers, and the objects that refer to it.

mod addresses;
mod alphas;
mod callers;
mod definitions;
mod log_gaps;
mod outlook;
mod references;
mod rules;
mod switched_on;
mod third_party;
mod unread_releases;
mod uses;

pub(crate) use self::outlook::Outlook;
pub(crate) use self::third_party::kinds as third_party_kinds;
use super::subject::Subject;
use crate::model::finding::Finding;
use crate::model::report::Gap;
use crate::model::version::Version;

pub(super) fn rehearse(subject: &Subject<'_>, steps: &[Option<Version>]) -> (Vec<Finding>, Vec<Gap>) {
    let outlook = Outlook::new((subject.today, subject.applied), steps, &subject.change.tables);
    let (of_callers, gaps_of_callers) = callers::findings(subject, &outlook);
    let (of_definitions, unlisted) = definitions::findings(subject);
    let findings = [
        uses::findings(subject, &outlook),
        unread_releases::findings(subject, &outlook),
        of_callers,
        references::findings(subject.applied, &outlook),
        rules::findings(subject.applied, &outlook),
        of_definitions,
        third_party::findings(subject.applied, &outlook),
        alphas::findings(subject.applied, &outlook),
        addresses::findings(subject, steps),
    ];
    (findings.concat(), gaps_of_callers.into_iter().chain(unlisted).collect())
}
