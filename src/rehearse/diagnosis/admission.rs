//! Refusals by ResourceQuotas, LimitRanges, policies and webhooks, and those that a missing object causes.

use super::WorkloadCase;
use super::failure::Diagnosis;
use crate::model::cluster::names::AbsenceReason;
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Cause, Code, Finding, FixAdvice, Likelihood, Outcome, Role, Stage};
use crate::simulate::admission::mutations::MutationBasis;
use crate::simulate::admission::policies::{BindingDecision, PolicyAction, VALIDATING};
use crate::simulate::admission::webhooks::{UnreachableCause, Webhook, WebhookDeadlock};
use crate::simulate::fate::{QuotaShortage, Refusal};

impl WorkloadCase<'_> {
    /// A cause that names an object which admission consults, and says whether the change creates or edits it.
    fn status(&self, key: &ObjectKey, what: &str) -> Option<Cause> {
        let spec = |world: &World| world.objects.get(key).map(|it| it.value()["spec"].take());
        let summary = match (spec(self.world_today), spec(self.world)) {
            (None, Some(_)) => format!("the change creates {key}, which {what}"),
            (before, after) if before != after => format!("the change edits {key}, which {what}"),
            _ => format!("{key} {what}"),
        };
        Some(Cause::new(Role::After, summary).by(Some(key.clone())))
    }

    pub(super) fn missing(&self, key: &ObjectKey, absence: AbsenceReason) -> Diagnosis {
        let (summary, remedy) = match absence {
            AbsenceReason::Deleted => (format!("the change deletes {key}"), format!("keep {key}")),
            AbsenceReason::NotFound => (format!("the cluster has no {key}"), format!("create {key}")),
            AbsenceReason::Terminating => {
                (format!("{key} is being deleted"), format!("create {key} again once it is gone"))
            }
        };
        let is_new = absence == AbsenceReason::NotFound && self.workload.edited;
        let uncertainty = if is_new {
            Some(Cause::new(Role::Doubt, "something outside these manifests may create it first"))
        } else {
            None
        };
        let fix = FixAdvice::new(remedy);
        let fix = if key.is("Namespace") { fix } else { fix.or("take the reference out of the pod template") };
        (vec![self.edit(), Some(Cause::new(Role::After, summary).by(Some(key.clone()))), uncertainty], fix)
    }

    pub(super) fn in_conflict(&self, class: &ObjectKey) -> Diagnosis {
        let fix = FixAdvice::new(format!("take that setting out of the pod template, and leave it to {class}"));
        (vec![self.edit(), self.status(class, "sets another value")], fix)
    }

    pub(super) fn out_of_range(&self, range: &ObjectKey, is_by_default: bool) -> Diagnosis {
        let (what, remedy) = if is_by_default {
            ("gives it a default limit below its request", "give the container a limit of its own")
        } else {
            ("bounds its requests and limits", "bring its requests and limits within the LimitRange")
        };
        (vec![self.edit(), self.status(range, what)], FixAdvice::new(remedy).or(format!("widen {range}")))
    }

    pub(super) fn over_quota(&self, quota: &ObjectKey, shortage: &QuotaShortage) -> Diagnosis {
        let QuotaShortage::Room { fit, wanted, uncertainty } = *shortage else {
            let fix = FixAdvice::new("set those requests and limits on each container")
                .or("add a LimitRange with defaults to the namespace");
            return (vec![self.edit(), self.status(quota, "limits a resource that a container does not set")], fix);
        };
        let what = match fit {
            0 => "has no room for it next to the namespace's other pods".into(),
            _ if fit < wanted => format!("has room for {fit} of its {wanted} pods"),
            _ => "has no room for all that the change adds".into(),
        };
        let causes = vec![self.edit(), self.status(quota, &what), uncertainty.map(|why| Cause::new(Role::Doubt, why))];
        (causes, FixAdvice::new(format!("raise {quota}")).or("lower the pods' requests and limits, or their number"))
    }

    pub(super) fn denied_by_policy(&self, decision: &BindingDecision) -> Diagnosis {
        let BindingDecision { policy, binding, .. } = decision;
        let is_as_before = |key: &ObjectKey| {
            self.world_today.objects.get(key).zip(self.world.objects.get(key)).is_some_and(|(a, b)| a.same_content(b))
        };
        let only_binding_changed = is_as_before(policy) && !is_as_before(binding);
        let bound = if only_binding_changed { self.status(binding, "puts it in force") } else { None };
        (vec![self.edit(), self.status(policy, "selects it"), bound], policy_remedy(decision, "the pod"))
    }

    pub(super) fn denied_by_engine(&self, policy: &ObjectKey) -> Diagnosis {
        let fix = FixAdvice::new(format!("make the pod meet {policy}"))
            .or("exempt the workload, or only audit the policy at first");
        (vec![self.edit(), self.status(policy, "matches it")], fix)
    }

    pub(super) fn denied_by_webhook(&self, webhook: &Webhook, is_by_condition: bool) -> Diagnosis {
        let (summary, remedy) = if is_by_condition {
            ("fails closed, and one of its matchConditions ends in an error", "guard that condition with has()")
        } else {
            ("refused a dry run of this pod", "change the pod as the webhook's message asks")
        };
        let cause = Cause::new(Role::After, format!("webhook {:?} {summary}", webhook.name));
        (vec![self.edit(), Some(cause.by(Some(webhook.configuration.clone())))], FixAdvice::new(remedy))
    }

    pub(super) fn webhook_down(&self, webhook: &Webhook, loss: &UnreachableCause) -> Diagnosis {
        let (causes, fix) = match loss {
            UnreachableCause::Deadlock(deadlock) if deadlock.backends.contains(&self.workload.owner) => {
                locked_out(webhook, deadlock)
            }
            _ => unanswered(self.world, webhook, loss),
        };
        let uncertainty = loss.uncertainty().map(|why| Cause::new(Role::Doubt, why));
        (causes.into_iter().map(Some).chain([uncertainty]).collect(), fix)
    }

    /// Adds the mutating webhooks' part in a refusal to its finding. `is_as_mutated` says that the template alone would
    /// pass.
    pub(in crate::rehearse) fn allow_for_webhooks(
        &self,
        finding: &mut Finding,
        refusal: &Refusal,
        is_as_mutated: bool,
    ) {
        let basis = self.after.injections.first().map(|injection| injection.basis).filter(|_| is_as_mutated);
        let mut uncertainty = None;
        if let Some(basis) = basis {
            let shown = match basis {
                MutationBasis::DryRun => "a dry run shows",
                MutationBasis::OtherPods => "other pods show",
                _ => "its pods show",
            };
            let summary = format!("its template would pass, but {shown} that a webhook adds to it");
            finding.caused_by.insert(0, Cause::new(Role::Today, summary));
            finding.fix =
                finding.fix.take().map(|fix| FixAdvice { summary: "change what the webhook injects".into(), ..fix });
            let is_a_guess =
                basis == MutationBasis::OtherPods || (basis == MutationBasis::OwnPods && self.workload.edited);
            if is_a_guess {
                uncertainty = Some("the webhook may treat this pod differently".into());
            }
        } else if let Some(name) = self.after.unseen_mutators.first().filter(|_| refusal.is_after_webhooks()) {
            uncertainty = Some(format!("webhook {name:?} may fix the pod first; --ask-webhooks would tell"));
        }
        finding.caused_by.extend(uncertainty.map(|why| Cause::new(Role::Doubt, why)));
        finding.certain &= finding.caused_by.iter().all(|cause| cause.role != Role::Doubt);
    }

    pub(in crate::rehearse) fn policy_warnings(&self) -> impl Iterator<Item = Finding> {
        let warnings = self.after.policy_warnings.iter().filter_map(|it| policy_warning(it, &self.workload.owner));
        warnings.map(|finding| self.with_evidence(finding))
    }

    /// A ResourceQuota that has no room for a rollout's surge. It breaks a rollout that the change starts, and is a
    /// risk where the change only takes away the room.
    pub(in crate::rehearse) fn blocked_rollout(&self) -> Option<Finding> {
        let (quota, words) = self.after.no_surge.as_deref()?;
        let (outcome, impact) = if self.workload.edited {
            (Outcome::Breaks, "the rollout stalls, and the old pods go on running")
        } else if self.before?.no_surge.is_some() {
            return None;
        } else {
            (Outcome::AtRisk, "a pod that is evicted is replaced, but its next rollout would stall")
        };
        let finding = Finding::new(
            Code::QuotaBlocksRollout,
            outcome,
            Stage::Admission,
            self.workload.owner.clone(),
            words.clone(),
        );
        let causes = [
            self.edit(),
            self.status(quota, "has no room for one more pod, and the rollout may not stop an old one first"),
        ];
        let fix = FixAdvice::new(format!("raise {quota} by one pod's share"))
            .or("let the rollout take a pod down first, with maxUnavailable: 1");
        let caused_by = causes.into_iter().flatten().collect();
        let finding = Finding { caused_by, fix: Some(fix), likelihood: Likelihood::Likely, ..finding };
        Some(self.with_evidence(finding.identified_by(None, &quota.name).so(impact)))
    }
}

pub(in crate::rehearse) fn policy_remedy(decision: &BindingDecision, subject: &str) -> FixAdvice {
    let BindingDecision { policy, binding, .. } = decision;
    let fix = if decision.expression.is_empty() {
        FixAdvice::new(format!("fix {policy}, or create the object that it needs"))
    } else {
        FixAdvice::new(format!("make {subject} meet {policy}"))
    };
    if policy.is(VALIDATING) && !decision.expression.is_empty() {
        fix.or(format!("exempt it in {binding}, or set that binding's validationActions to Warn"))
    } else {
        fix
    }
}

pub(in crate::rehearse) fn policy_warning(decision: &BindingDecision, object: &ObjectKey) -> Option<Finding> {
    let PolicyAction::Warns(message) = &decision.verdict else { return None };
    let finding =
        Finding::new(Code::AdmissionPolicyWarns, Outcome::Advice, Stage::Admission, object.clone(), message.clone());
    let finding =
        finding.identified_by(None, &decision.binding.name).so("its binding only warns or audits, so it is admitted");
    Some(finding.fixed_by(format!("make it meet {} before that is enforced", decision.policy)))
}

/// The causes and the fix for a webhook that fails closed and cannot be reached.
pub(in crate::rehearse) fn unanswered(
    world: &World,
    webhook: &Webhook,
    loss: &UnreachableCause,
) -> (Vec<Cause>, FixAdvice) {
    let upstream = loss.objects().iter().map(|key| {
        let problem = match loss {
            _ if world.objects.was_deleted(key) => "is deleted",
            UnreachableCause::Service(_) => "does not exist",
            UnreachableCause::Unready(_) => "has no ready pod",
            _ if key.is("Service") => "no longer selects any pod",
            _ => "cannot keep any pod running",
        };
        Cause::new(Role::Upstream, format!("{key} {problem}")).by(Some(key.clone()))
    });
    let (state, remedy) = match loss {
        UnreachableCause::Certificate => {
            ("its caBundle has expired", "renew the webhook's certificate, and put the new CA in caBundle")
        }
        _ => ("has no backend", "keep the webhook's backend running"),
    };
    let closed = Cause::new(Role::After, format!("webhook {:?} fails closed and {state}", webhook.name));
    let fix =
        FixAdvice::new(remedy).or(format!("delete {}, or set its failurePolicy to Ignore", webhook.configuration));
    (upstream.chain([closed.by(Some(webhook.configuration.clone()))]).collect(), fix)
}

/// The causes and the fix for a webhook that blocks the pods which it needs in order to run.
fn locked_out(webhook: &Webhook, deadlock: &WebhookDeadlock) -> (Vec<Cause>, FixAdvice) {
    let intercepted =
        deadlock.network.as_ref().map_or("its own backend's pods".into(), |it| format!("the pods of {it}"));
    let exempt = deadlock.trapped_namespace();
    let causes = vec![
        Cause::new(Role::Today, format!("webhook {:?} fails closed, and is called for {intercepted}", webhook.name))
            .by(Some(webhook.configuration.clone())),
        Cause::new(Role::After, format!("the drain of {} evicts its last ready replica", deadlock.node)),
    ];
    let fix = FixAdvice::new(format!("exempt namespace {exempt} in the webhook's namespaceSelector"));
    (causes, fix.or("run two replicas on different nodes, with a PodDisruptionBudget"))
}
