//! A finding is a difference between two fates.

use super::diagnosis::{WorkloadCase, rollout};
use super::findings::FailureOnset;
use super::state::{ReplacedPods, SimulatedWorld};
use super::unknowns;
use crate::model::cluster::helm_hook::HelmHook;
use crate::model::result::finding::{Code, Finding, FixAdvice, Outcome, Stage};
use crate::simulate::admission::pod_security::PodSecurityViolation;
use crate::simulate::fate::{Fate, FatePath, MissingFact};
use crate::simulate::kubelet::launch::{ContainerLaunch, ContainerUser};

/// Every workload's fate today and after one step, to be compared.
pub(super) struct FateComparison<'a> {
    pub(super) today: &'a SimulatedWorld,
    pub(super) after: &'a SimulatedWorld,
    pub(super) replacing: &'a ReplacedPods,
}

impl FateComparison<'_> {
    /// The findings on the workload at `index` in the later state.
    pub(super) fn findings(&self, index: usize) -> Vec<Finding> {
        let mut findings = self.of_next_pod(index);
        if findings.is_empty() {
            return findings;
        }
        let Some(hook) = HelmHook::of(&self.after.workloads[index]) else { return findings };
        if self.after.fates[index].is_refused() {
            for failure in &mut findings {
                failure.impact = Some(hook.impact());
            }
        }
        if hook.is_only_a_test() {
            findings.retain(|it| it.outcome != Outcome::Unknown);
            for finding in &mut findings {
                finding.outcome = Outcome::Advice;
                finding.undeployed = false;
            }
        }
        findings
    }

    fn of_next_pod(&self, index: usize) -> Vec<Finding> {
        let workload = &self.after.workloads[index];
        let fate = &self.after.fates[index];
        let earlier = self.today.find(&workload.id);
        let before = earlier.map(|(_, before)| before);
        let admitted_by =
            earlier.filter(|(_, before)| before.paths.len() > 1).and_then(|(workload, _)| workload.admitted_by());
        let case = WorkloadCase {
            workload,
            world_today: &self.today.world,
            world: &self.after.world,
            before: before.map(|before| before.path_under(admitted_by.as_deref())),
            after: fate.path_under(admitted_by.as_deref()),
        };
        if fate.is_refused() {
            let loses_its_pods = self.replacing.any_of(workload) && workload.runs_today();
            let fails_today = before.is_some_and(Fate::is_refused);
            let mut failure = case.failure(FailureOnset { fails_today, is_triggered: loses_its_pods }.outcome());
            if let Some((failure, refusal)) = failure.as_mut().zip(case.refusals().next()) {
                case.allow_for_webhooks(failure, refusal, fate.is_as_mutated);
                if earlier.is_some() && workload.edited {
                    failure.impact = rollout::impact(workload, &self.today.world, refusal).or(failure.impact.take());
                }
            }
            return Vec::from_iter(failure.map(|it| it.in_manifest(workload.is_undeployed())));
        }

        let mut missing_facts = unknowns::about_starting(before, fate, self.replacing.any_of(workload));
        let mut findings: Vec<Finding> =
            warning(&case).into_iter().chain(case.policy_warnings()).chain(case.blocked_rollout()).collect();
        findings.extend(
            case.after.startup.unknowns.iter().map(|(container, unknowns)| case.uncertain_startup(container, unknowns)),
        );
        let is_replaced = self.replacing.any_of(workload);
        findings.extend(case.after.node_risks.iter().map(|unmet| case.node_risk(unmet, is_replaced)));
        let is_comparable =
            fate.undecided().is_none() && before.is_some_and(|before| before.is_as_mutated == fate.is_as_mutated);
        if let Some(before) = case.before.filter(|before| is_comparable && before.refusals.is_empty()) {
            // If the input lacks the policies, the defaults that they set are not known either.
            missing_facts.extend(
                before.missing_facts.iter().find(|missing_fact| **missing_fact == MissingFact::Policies).cloned(),
            );
            let differences = differences(&case, before, &mut missing_facts);
            if differences.is_empty() {
                findings.extend(case.other_constraint(is_replaced));
            }
            findings.extend(differences);
        }
        missing_facts.sort();
        missing_facts.dedup();
        // An image's user and its files are fetched together, so one finding covers both.
        let lacks_user = missing_facts.iter().any(|missing_fact| matches!(missing_fact, MissingFact::Image(_)));
        missing_facts.retain(|missing_fact| !(lacks_user && matches!(missing_fact, MissingFact::Files(_))));
        findings.extend(
            missing_facts
                .iter()
                .map(|missing_fact| case.with_evidence(unknowns::finding(missing_fact, &workload.owner, case.world))),
        );
        findings
    }
}

fn differences(case: &WorkloadCase<'_>, before: &FatePath, missing_facts: &mut Vec<MissingFact>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut lost: Vec<String> = Vec::new();
    for after in &case.after.launches {
        let Some(before) = before.launch(&after.container) else { continue };
        match user_change(before, after, case.workload.edited) {
            UserChange::None => {}
            UserChange::Certain => findings.push(case.user_changes(before, after)),
            UserChange::DependsOn(image) => missing_facts.push(MissingFact::Image(image.into())),
        }
        let newly_lost: Vec<String> =
            before.lost_in(after).into_iter().filter(|setting| !lost.contains(setting)).collect();
        lost.extend(newly_lost);
    }
    if !lost.is_empty() {
        findings.push(case.hardening_lost(&lost));
    }
    findings
}

/// Whether a container would run as another user.
enum UserChange<'a> {
    None,
    Certain,
    /// That depends on this image's user, which is not known.
    DependsOn(&'a str),
}

fn user_change<'a>(before: &'a ContainerLaunch, after: &'a ContainerLaunch, edited: bool) -> UserChange<'a> {
    match (&before.user, &after.user) {
        (ContainerUser::Unknown { .. }, ContainerUser::Unknown { .. }) => UserChange::None,
        (old, new) if old == new => UserChange::None,
        (_, ContainerUser::Unknown { non_root: false }) => UserChange::DependsOn(&after.image),
        (ContainerUser::Unknown { non_root: false }, _) if !edited => UserChange::DependsOn(&before.image),
        _ => UserChange::Certain,
    }
}

fn warning(case: &WorkloadCase<'_>) -> Option<Finding> {
    let (mode, standard, violations) = case.after.warning.as_deref()?;
    let message = format!("would violate PodSecurity \"{standard}\": {}", PodSecurityViolation::join(violations));
    let finding =
        Finding::new(Code::PodSecurityWarns, Outcome::Advice, Stage::Admission, case.workload.owner.clone(), message);
    Some(case.with_evidence(Finding {
        impact: Some(format!("this is the namespace's {mode} level, so the pod is admitted")),
        fix: Some(FixAdvice::new(PodSecurityViolation::remedies(violations))),
        ..finding
    }))
}
