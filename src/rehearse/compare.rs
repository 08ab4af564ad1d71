//! A finding is a difference between two fates.

use super::diagnosis::{Case, rollout};
use super::doubts;
use super::findings::Failure;
use super::state::{Replacing, State};
use crate::model::finding::{Code, Finding, Fix, Outcome, Stage};
use crate::model::hook::Hook;
use crate::simulate::admission::pod_security::Violation;
use crate::simulate::fate::{Fate, Need, Path};
use crate::simulate::launch::{Launch, User};

pub(super) struct Comparison<'a> {
    pub(super) today: &'a State,
    pub(super) after: &'a State,
    pub(super) replacing: &'a Replacing,
}

impl Comparison<'_> {
    /// The findings on the workload at `index` in the later state.
    pub(super) fn findings(&self, index: usize) -> Vec<Finding> {
        let mut findings = self.of_next_pod(index);
        let hook = findings.first().and_then(|_| Hook::of(&self.after.workloads[index]));
        let Some(hook) = hook else { return findings };
        if self.after.fates[index].is_refused() {
            findings.iter_mut().for_each(|failure| failure.impact = Some(hook.impact()));
        }
        if hook.is_only_a_test() {
            findings.retain(|it| it.outcome != Outcome::Unknown);
            findings.iter_mut().for_each(|it| (it.outcome, it.undeployed) = (Outcome::Advice, false));
        }
        findings
    }

    fn of_next_pod(&self, index: usize) -> Vec<Finding> {
        let (workload, fate) = (&self.after.workloads[index], &self.after.fates[index]);
        let earlier = self.today.find(&workload.id);
        let before = earlier.map(|(_, before)| before);
        let admitted_by =
            earlier.filter(|(_, before)| before.paths.len() > 1).and_then(|(workload, _)| workload.admitted_by());
        let case = Case {
            workload,
            world_today: &self.today.world,
            world: &self.after.world,
            before: before.map(|before| before.path_under(admitted_by.as_deref())),
            after: fate.path_under(admitted_by.as_deref()),
        };
        if fate.is_refused() {
            let loses_its_pods = self.replacing.any_of(workload) && workload.runs_today();
            let fails_today = before.is_some_and(Fate::is_refused);
            let mut failure = case.failure(Failure { fails_today, is_triggered: loses_its_pods }.outcome());
            if let Some((failure, refusal)) = failure.as_mut().zip(case.refusals().next()) {
                case.allow_for_webhooks(failure, refusal, fate.is_as_mutated);
                if earlier.is_some() && workload.edited {
                    failure.impact = rollout::impact(workload, &self.today.world, refusal).or(failure.impact.take());
                }
            }
            return Vec::from_iter(failure.map(|it| it.in_manifest(workload.is_undeployed())));
        }

        let mut needs = doubts::about_starting(before, fate, self.replacing.any_of(workload));
        let mut findings: Vec<Finding> =
            warning(&case).into_iter().chain(case.policy_warnings()).chain(case.blocked_rollout()).collect();
        findings.extend(
            case.after.startup.doubts.iter().map(|(container, doubts)| case.doubtful_startup(container, doubts)),
        );
        let is_replaced = self.replacing.any_of(workload);
        findings.extend(case.after.node_risks.iter().map(|unmet| case.node_risk(unmet, is_replaced)));
        let is_comparable =
            fate.undecided().is_none() && before.is_some_and(|before| before.is_as_mutated == fate.is_as_mutated);
        if let Some(before) = case.before.filter(|before| is_comparable && before.refusals.is_empty()) {
            // With the policies unseen, so is whatever they were adding.
            needs.extend(before.needs.iter().find(|need| **need == Need::Policies).cloned());
            let differences = differences(&case, before, &mut needs);
            findings.extend(case.other_constraint(is_replaced).filter(|_| differences.is_empty()));
            findings.extend(differences);
        }
        needs.sort();
        needs.dedup();
        // Both come with the image.
        let lacks_user = needs.iter().any(|need| matches!(need, Need::Image(_)));
        needs.retain(|need| !(lacks_user && matches!(need, Need::Files(_))));
        findings
            .extend(needs.iter().map(|need| case.with_evidence(doubts::finding(need, &workload.owner, case.world))));
        findings
    }
}

fn differences(case: &Case<'_>, before: &Path, needs: &mut Vec<Need>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut lost: Vec<String> = Vec::new();
    for after in &case.after.launches {
        let Some(before) = before.launch(&after.container) else { continue };
        match user_change(before, after, case.workload.edited) {
            UserChange::None => {}
            UserChange::Certain => findings.push(case.user_changes(before, after)),
            UserChange::DependsOn(image) => needs.push(Need::Image(image.into())),
        }
        let newly_lost: Vec<String> =
            before.lost_in(after).into_iter().filter(|setting| !lost.contains(setting)).collect();
        lost.extend(newly_lost);
    }
    findings.extend((!lost.is_empty()).then(|| case.hardening_lost(&lost)));
    findings
}

enum UserChange<'a> {
    None,
    Certain,
    DependsOn(&'a str),
}

fn user_change<'a>(before: &'a Launch, after: &'a Launch, edited: bool) -> UserChange<'a> {
    match (&before.user, &after.user) {
        (User::Unknown { .. }, User::Unknown { .. }) => UserChange::None,
        (old, new) if old == new => UserChange::None,
        (_, User::Unknown { non_root: false }) => UserChange::DependsOn(&after.image),
        (User::Unknown { non_root: false }, _) if !edited => UserChange::DependsOn(&before.image),
        _ => UserChange::Certain,
    }
}

fn warning(case: &Case<'_>) -> Option<Finding> {
    let (mode, standard, violations) = case.after.warning.as_deref()?;
    let message = format!("would violate PodSecurity \"{standard}\": {}", Violation::join(violations));
    let finding =
        Finding::new(Code::PodSecurityWarns, Outcome::Advice, Stage::Admission, case.workload.owner.clone(), message);
    Some(case.with_evidence(Finding {
        impact: Some(format!("this is the namespace's {mode} level, so the pod is admitted")),
        fix: Some(Fix::new(Violation::remedies(violations))),
        ..finding
    }))
}
