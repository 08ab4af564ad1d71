//! Refusals by quotas, limit ranges, policies and webhooks, and for want of an object.

use super::Case;
use super::failure::Diagnosis;
use crate::model::finding::{Cause, Code, Finding, Fix, Likelihood, Outcome, Role, Stage};
use crate::model::names::Absence;
use crate::model::object::Key;
use crate::model::world::World;
use crate::simulate::admission::mutations::Basis;
use crate::simulate::admission::policies::{Decision, VALIDATING, Verdict};
use crate::simulate::admission::webhooks::{Deadlock, Loss, Webhook};
use crate::simulate::fate::{Refusal, Shortage};

impl Case<'_> {
    /// What the change does to an object that has a say in the pod.
    fn fortune(&self, key: &Key, what: &str) -> Option<Cause> {
        let spec = |world: &World| world.objects.get(key).map(|it| it.value()["spec"].take());
        let summary = match (spec(self.world_today), spec(self.world)) {
            (None, Some(_)) => format!("the change creates {key}, which {what}"),
            (before, after) if before != after => format!("the change edits {key}, which {what}"),
            _ => format!("{key} {what}"),
        };
        Some(Cause::new(Role::After, summary).by(Some(key.clone())))
    }

    pub(super) fn missing(&self, key: &Key, absence: Absence) -> Diagnosis {
        let (summary, remedy) = match absence {
            Absence::Deleted => (format!("the change deletes {key}"), format!("keep {key}")),
            Absence::Unlisted => (format!("the cluster has no {key}"), format!("create {key}")),
            Absence::Ending => (format!("{key} is being deleted"), format!("create {key} again once it is gone")),
        };
        let is_new = absence == Absence::Unlisted && self.workload.edited;
        let doubt = is_new.then(|| Cause::new(Role::Doubt, "something outside these manifests may create it first"));
        let fix = Fix::new(remedy);
        let fix = if key.is("Namespace") { fix } else { fix.or("take the reference out of the pod template") };
        (vec![self.edit(), Some(Cause::new(Role::After, summary).by(Some(key.clone()))), doubt], fix)
    }

    pub(super) fn in_conflict(&self, class: &Key) -> Diagnosis {
        let fix = Fix::new(format!("take that setting out of the pod template, and leave it to {class}"));
        (vec![self.edit(), self.fortune(class, "sets it otherwise")], fix)
    }

    pub(super) fn out_of_range(&self, range: &Key, is_by_default: bool) -> Diagnosis {
        let (what, remedy) = match is_by_default {
            true => ("gives it a default limit below its request", "give the container a limit of its own"),
            false => ("bounds its requests and limits", "bring its requests and limits within the range"),
        };
        (vec![self.edit(), self.fortune(range, what)], Fix::new(remedy).or(format!("widen {range}")))
    }

    pub(super) fn over_quota(&self, quota: &Key, shortage: &Shortage) -> Diagnosis {
        let Shortage::Room { fit, wanted, doubt } = *shortage else {
            let fix = Fix::new("state those resources for each container")
                .or("add a LimitRange with defaults to the namespace");
            return (vec![self.edit(), self.fortune(quota, "limits a resource that a container does not state")], fix);
        };
        let what = match fit {
            0 => "has no room for it beside the namespace's other pods".into(),
            _ if fit < wanted => format!("has room for {fit} of its {wanted} pods"),
            _ => "has no room for all that the change adds".into(),
        };
        let causes = vec![self.edit(), self.fortune(quota, &what), doubt.map(|why| Cause::new(Role::Doubt, why))];
        (causes, Fix::new(format!("raise {quota}")).or("lower the pods' requests and limits, or their number"))
    }

    pub(super) fn denied_by_policy(&self, decision: &Decision) -> Diagnosis {
        let Decision { policy, binding, .. } = decision;
        let is_as_before = |key: &Key| {
            self.world_today.objects.get(key).zip(self.world.objects.get(key)).is_some_and(|(a, b)| a.same_content(b))
        };
        let bound = (is_as_before(policy) && !is_as_before(binding))
            .then(|| self.fortune(binding, "puts it in force"))
            .flatten();
        (vec![self.edit(), self.fortune(policy, "selects it"), bound], policy_remedy(decision, "the pod"))
    }

    pub(super) fn denied_by_engine(&self, policy: &Key) -> Diagnosis {
        let fix = Fix::new(format!("make the pod meet {policy}"))
            .or("exempt the workload, or only audit the policy at first");
        (vec![self.edit(), self.fortune(policy, "matches it")], fix)
    }

    pub(super) fn denied_by_webhook(&self, webhook: &Webhook, is_by_condition: bool) -> Diagnosis {
        let (summary, remedy) = match is_by_condition {
            true => ("fails closed, and a match condition of its ends in an error", "guard that condition with has()"),
            false => ("refused a dry run of this pod", "make the pod meet what the webhook asks"),
        };
        let cause = Cause::new(Role::After, format!("webhook {:?} {summary}", webhook.name));
        (vec![self.edit(), Some(cause.by(Some(webhook.configuration.clone())))], Fix::new(remedy))
    }

    pub(super) fn webhook_down(&self, webhook: &Webhook, loss: &Loss) -> Diagnosis {
        let (causes, fix) = match loss {
            Loss::Deadlock(deadlock) if deadlock.backends.contains(&self.workload.owner) => {
                locked_out(webhook, deadlock)
            }
            _ => unanswered(self.world, webhook, loss),
        };
        let doubt = loss.doubt().map(|why| Cause::new(Role::Doubt, why));
        (causes.into_iter().map(Some).chain([doubt]).collect(), fix)
    }

    /// What webhooks have to do with a refusal. `is_as_mutated` says that the template alone would pass.
    pub(in crate::rehearse) fn allow_for_webhooks(
        &self,
        finding: &mut Finding,
        refusal: &Refusal,
        is_as_mutated: bool,
    ) {
        let basis = self.after.injections.first().map(|injection| injection.basis).filter(|_| is_as_mutated);
        let mut doubt = None;
        if let Some(basis) = basis {
            let shown = match basis {
                Basis::DryRun => "a dry run shows",
                Basis::OtherPods => "other pods show",
                _ => "its pods show",
            };
            let summary = format!("its template would pass, but {shown} that a webhook adds to it");
            finding.caused_by.insert(0, Cause::new(Role::Today, summary));
            finding.fix =
                finding.fix.take().map(|fix| Fix { summary: "change what the webhook injects".into(), ..fix });
            let is_a_guess = basis == Basis::OtherPods || (basis == Basis::OwnPods && self.workload.edited);
            doubt = is_a_guess.then(|| "the webhook may treat this pod otherwise".into());
        } else if let Some(name) = self.after.unseen_mutators.first().filter(|_| refusal.is_after_webhooks()) {
            doubt = Some(format!("webhook {name:?} may mend the pod first; --ask-webhooks would tell"));
        }
        finding.caused_by.extend(doubt.map(|why| Cause::new(Role::Doubt, why)));
        finding.certain &= finding.caused_by.iter().all(|cause| cause.role != Role::Doubt);
    }

    pub(in crate::rehearse) fn policy_warnings(&self) -> impl Iterator<Item = Finding> {
        let warnings = self.after.policy_warnings.iter().filter_map(|it| policy_warning(it, &self.workload.owner));
        warnings.map(|finding| self.with_evidence(finding))
    }

    /// It breaks a rollout that the change starts, and is a risk where the change only takes away the room.
    pub(in crate::rehearse) fn blocked_rollout(&self) -> Option<Finding> {
        let (quota, words) = self.after.no_surge.as_deref()?;
        let (outcome, impact) = match self.workload.edited {
            true => (Outcome::Breaks, "the rollout stalls, and the old pods go on running"),
            false if self.before?.no_surge.is_some() => return None,
            false => (Outcome::AtRisk, "a pod that is evicted is replaced, but its next rollout would stall"),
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
            self.fortune(quota, "has no room for one more pod, and the rollout may not stop an old one first"),
        ];
        let fix = Fix::new(format!("raise {quota} by one pod's share"))
            .or("let the rollout take a pod down first, with maxUnavailable: 1");
        let caused_by = causes.into_iter().flatten().collect();
        let finding = Finding { caused_by, fix: Some(fix), likelihood: Likelihood::Likely, ..finding };
        Some(self.with_evidence(finding.identified_by(None, &quota.name).so(impact)))
    }
}

pub(in crate::rehearse) fn policy_remedy(decision: &Decision, subject: &str) -> Fix {
    let Decision { policy, binding, .. } = decision;
    let fix = match decision.expression.is_empty() {
        true => Fix::new(format!("mend {policy}, or supply what it lacks")),
        false => Fix::new(format!("make {subject} meet {policy}")),
    };
    match policy.is(VALIDATING) && !decision.expression.is_empty() {
        true => fix.or(format!("exempt it in {binding}, or set that binding's validationActions to Warn")),
        false => fix,
    }
}

pub(in crate::rehearse) fn policy_warning(decision: &Decision, object: &Key) -> Option<Finding> {
    let Verdict::Warns(message) = &decision.verdict else { return None };
    let finding =
        Finding::new(Code::AdmissionPolicyWarns, Outcome::Advice, Stage::Admission, object.clone(), message.clone());
    let finding =
        finding.identified_by(None, &decision.binding.name).so("its binding only warns or audits, so it is admitted");
    Some(finding.fixed_by(format!("make it meet {} before that is enforced", decision.policy)))
}

pub(in crate::rehearse) fn unanswered(world: &World, webhook: &Webhook, loss: &Loss) -> (Vec<Cause>, Fix) {
    let upstream = loss.objects().iter().map(|key| {
        let fate = match loss {
            _ if world.objects.was_deleted(key) => "is deleted",
            Loss::Service(_) => "does not exist",
            Loss::Unready(_) => "has no ready pod",
            _ if key.is("Service") => "no longer selects any pod",
            _ => "can keep no pod running",
        };
        Cause::new(Role::Upstream, format!("{key} {fate}")).by(Some(key.clone()))
    });
    let (state, remedy) = match loss {
        Loss::Certificate => {
            ("its caBundle has expired", "renew the webhook's certificate, and put the new authority in caBundle")
        }
        _ => ("has no backend", "keep the webhook's backend running"),
    };
    let closed = Cause::new(Role::After, format!("webhook {:?} fails closed and {state}", webhook.name));
    let fix = Fix::new(remedy).or(format!("delete {}, or set its failurePolicy to Ignore", webhook.configuration));
    (upstream.chain([closed.by(Some(webhook.configuration.clone()))]).collect(), fix)
}

fn locked_out(webhook: &Webhook, deadlock: &Deadlock) -> (Vec<Cause>, Fix) {
    let guarded = deadlock.network.as_ref().map_or("its own backend's pods".into(), |it| format!("the pods of {it}"));
    let exempt = deadlock.trapped_namespace();
    let causes = vec![
        Cause::new(Role::Today, format!("webhook {:?} fails closed, and is asked about {guarded}", webhook.name))
            .by(Some(webhook.configuration.clone())),
        Cause::new(Role::After, format!("the drain of {} evicts its last ready replica", deadlock.node)),
    ];
    let fix = Fix::new(format!("exempt namespace {exempt} in the webhook's namespaceSelector"));
    (causes, fix.or("run two replicas on different nodes, under a disruption budget"))
}
