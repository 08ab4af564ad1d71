//! Pods that a drain cannot evict.

use super::{DrainReporter, by_chance, uncertain};
use crate::model::k8s::object::ObjectKey;
use crate::model::result::drain_summary;
use crate::model::result::finding::{Cause, Code, Finding, FixAdvice, Outcome, Role, Stage};
use crate::quantity::IntOrPercent;
use crate::rehearse::drain::eviction::EvictionDenial;
use crate::rehearse::drain::log::{BlockedEviction, DrainLog, StallCause};
use crate::rehearse::drain::pod_inventory::PodManager;
use crate::simulate::admission::webhooks::UnreachableCause;
use crate::simulate::disruption::operators::{EvictionAllowed, PdbOwner};
use crate::simulate::disruption::{self, Pdb, PdbRule, PdbStatus};

const STALLS: (Outcome, Stage) = (Outcome::Breaks, Stage::Drain);

impl DrainReporter<'_> {
    pub(super) fn stalls(&self) -> (Vec<Finding>, Vec<drain_summary::DrainStall>) {
        let [first, second] = self.records.each_ref().map(DrainLog::denials);
        // Under a budget that several workloads share, the order only decides which of them is left.
        let only_second = self.records[1].stalls.iter().filter(|((_, denial), _)| !first.contains(denial));
        let mut all: Vec<_> =
            self.records[0].stalls.iter().map(|it| (0, it)).chain(only_second.map(|it| (1, it))).collect();
        all.sort_by_key(|(run, (_, stall))| (*run, stall.order));

        let (mut findings, mut stalls) = (Vec::new(), Vec::new());
        for (_, (&(pod_group, denial), stall)) in all {
            let finding = match denial {
                EvictionDenial::Unmanaged => self.bare_pod(pod_group, stall.nodes.first().copied()),
                EvictionDenial::SeveralBudgets => self.several_budgets(pod_group, stall),
                EvictionDenial::Webhook(guard) => self.webhook_down(pod_group, guard, stall),
                EvictionDenial::Budget(budget) => self.budget_spent(pod_group, budget, stall),
            };
            let finding = match &stall.why {
                _ if !finding.certain => finding,
                _ if !(first.contains(&denial) && second.contains(&denial)) => by_chance(finding),
                StallCause::Starting(_) => {
                    uncertain(finding, "pending-pod", "a node has room for that pod, so it may be about to start")
                }
                StallCause::Unschedulable(_, unschedulable) => self.with_uncertainty(finding, unschedulable, true),
                _ => finding,
            };
            let finding = match stall.nodes.first() {
                Some(&node) if self.is_drifting(&stall.nodes) && !matches!(denial, EvictionDenial::Webhook(_)) => {
                    let cause = "Karpenter does not even cordon a node while a budget allows no eviction: Pdb prevents pod evictions";
                    self.unless_graced(finding.because(Role::After, cause), node)
                }
                _ => finding,
            };
            let node = stall.nodes.first().and_then(|&node| self.model.nodes.get(node)).map(|node| node.name.clone());
            let (object, code, certain) = (finding.object.clone(), finding.code, finding.certain);
            stalls.extend((!stall.nodes.is_empty()).then(|| drain_summary::DrainStall {
                node,
                pod: stall.pod.clone(),
                object,
                code,
                certain,
            }));
            findings.push(finding);
        }
        (findings, stalls)
    }

    fn stall(&self, pod_group: usize, code: Code, message: &str, stall: &BlockedEviction) -> Finding {
        let pod = stall.pod.as_ref().map_or("its pod".into(), |name| format!("pod {name}"));
        let mut impact = match stall.nodes[..] {
            [] => "the drain of any node with one of its pods stalls".into(),
            [only] => format!("the drain of {} stalls on {pod}", self.node_name(only)),
            [first, second] => {
                format!(
                    "the drain of {} stalls on {pod}, and so does that of {}",
                    self.node_name(first),
                    self.node_name(second)
                )
            }
            [first, ref rest @ ..] => {
                format!(
                    "the drain of {} stalls on {pod}, and so do those of {} more nodes",
                    self.node_name(first),
                    rest.len()
                )
            }
        };
        if self.model.pod_groups[pod_group].managed_by == PodManager::Job && code != Code::EvictionWebhookDown {
            impact += ", until the Job finishes";
        }
        Finding { impact: Some(impact), ..self.finding(pod_group, code, STALLS, message) }
    }

    fn several_budgets(&self, pod_group: usize, stall: &BlockedEviction) -> Finding {
        let budgets = self.model.eviction_guards[stall.shape]
            .budgets
            .iter()
            .map(|&budget| &self.model.budgets[budget].budget.key);
        let names: Vec<&str> = budgets.clone().map(|key| &*key.name).collect();
        let mut finding = self.stall(pod_group, Code::SeveralBudgets, disruption::SEVERAL_BUDGETS, stall);
        finding.caused_by.push(Cause::new(
            Role::Today,
            format!("PodDisruptionBudgets {} each select its pods", names.join(" and ")),
        ));
        finding.evidence.extend(budgets.map(|key| self.evidence(key, "/spec/selector")));
        finding.fixed_by("delete all but one of them, or narrow their selectors so that they do not overlap")
    }

    fn webhook_down(&self, pod_group: usize, guard: usize, stall: &BlockedEviction) -> Finding {
        let guard = &self.model.guards[guard];
        let (webhook, version) = (&guard.webhook, self.model.state.world.version);
        let loss = webhook
            .service
            .clone()
            .filter(|_| !guard.has_service)
            .map_or(UnreachableCause::Backends(Vec::new()), UnreachableCause::Service);
        let mut finding =
            self.stall(pod_group, Code::EvictionWebhookDown, &webhook.unreachable_message(version, &loss), stall);
        let summary =
            format!("webhook {:?} is asked about each eviction, fails closed, and has no backend", webhook.name);
        finding.caused_by.push(Cause::new(Role::Today, summary).by(Some(webhook.configuration.clone())));
        finding.caused_by.extend(self.cause(pod_group, &stall.why));
        finding.evidence.push(self.evidence(&webhook.configuration, "/webhooks"));
        finding.fix =
            Some(FixAdvice::new("keep a replica of the webhook's backend ready on another node").or(format!(
                "set failurePolicy: Ignore in {}, or delete it if its backend is gone for good",
                webhook.configuration
            )));
        let finding = finding.identified_by(None, &webhook.name);
        match webhook.is_conditional() {
            true => uncertain(
                finding,
                &format!("webhook:{}", webhook.name),
                "its matchConditions, which are not evaluated, may spare this pod",
            ),
            false => finding,
        }
    }

    fn budget_spent(&self, pod_group: usize, number: usize, stall: &BlockedEviction) -> Finding {
        let pdb_pods = &self.model.budgets[number];
        let Pdb { key, rule, .. } = &pdb_pods.budget;
        let mut finding =
            self.stall(pod_group, Code::BudgetBlocksDrain, disruption::VIOLATION, stall).identified_by(None, &key.name);
        let is_caused_by_drain = matches!(stall.why, StallCause::Unschedulable(..) | StallCause::CannotStart(_));
        let state = match (stall.status, &stall.why) {
            (None, _) => "cannot count its pods, so it allows no eviction".into(),
            (Some(PdbStatus { expected: 0, .. }), _) => "expects no pods, and then it allows no eviction".into(),
            (Some(status), StallCause::Always) => {
                format!("needs {} of {} ready, so it never allows an eviction", status.desired, status.expected)
            }
            (Some(status), _) if is_caused_by_drain => format!(
                "needs {} of {} ready, so it waits for an earlier eviction's replacement",
                status.desired, status.expected
            ),
            (Some(status), _) => {
                format!("needs {} of {} ready, and has {}", status.desired, status.expected, status.healthy)
            }
        };
        finding.caused_by.push(Cause::new(Role::Today, format!("{key} ({rule}) {state}")).by(Some(key.clone())));
        finding.caused_by.extend(self.cause(pod_group, &stall.why));
        finding.evidence.push(self.evidence(key, "/spec"));
        finding.fix = Some(self.fix(&pdb_pods.budget, stall));

        match &pdb_pods.pdb_owner {
            PdbOwner::Known(operator_rule, _)
                if is_caused_by_drain && operator_rule.gives_way == EvictionAllowed::Never =>
            {
                finding
            }
            PdbOwner::Known(operator_rule, is_certain) => {
                finding.caused_by.push(Cause::new(Role::Today, &operator_rule.because));
                let finding = if is_caused_by_drain { finding } else { finding.fixed_by(&operator_rule.fix) };
                let why = format!(
                    "whether {} lifts the budget hangs on its own state, which the input does not show",
                    operator_rule.operator
                );
                if *is_certain {
                    finding
                } else {
                    uncertain(finding, &format!("operator:{}", operator_rule.operator), &why)
                }
            }
            PdbOwner::Unknown(name) if !is_caused_by_drain || pdb_pods.members.len() == 1 => {
                let why = format!("{name} manages this budget, and may lift it once the node is cordoned");
                uncertain(finding, &format!("operator:{name}"), &why).fixed_by(
                    "look up how that operator handles a drain; if it gives way, ignore this gap in the config file",
                )
            }
            _ => finding,
        }
    }

    fn cause(&self, blocked: usize, why: &StallCause) -> Option<Cause> {
        let owner = |pod_group: usize| &self.model.pod_groups[pod_group].owner;
        let whose =
            |pod_group: usize| if pod_group == blocked { "its".into() } else { format!("{}'s", owner(pod_group)) };
        Some(match why {
            StallCause::Always => return None,
            StallCause::Short => Cause::new(Role::Today, "there are fewer pods than replicas"),
            StallCause::Starting(name) => Cause::new(Role::Today, format!("pod {name} is Pending")),
            StallCause::UnreadyPods(pod_group, name) => {
                let pod = name
                    .as_ref()
                    .map_or_else(|| format!("one of {} pods", whose(*pod_group)), |name| format!("pod {name}"));
                Cause::new(Role::Today, format!("{pod} is not ready"))
            }
            StallCause::Uncountable(pod_group) => {
                let source = &self.model.pod_groups[*pod_group].source;
                Cause::new(Role::Today, format!("it selects a pod of {source}: {}", no_scale(source)))
            }
            StallCause::CannotStart(pod_group) => {
                let summary = format!("{} replacement cannot start, and so is never ready", whose(*pod_group));
                Cause::new(Role::Upstream, summary).by(Some(owner(*pod_group).clone()))
            }
            StallCause::Unschedulable(pod_group, unschedulable) => Cause::new(
                Role::After,
                format!("{} replacement has nowhere to go: {}", whose(*pod_group), unschedulable.refusal.message),
            ),
        })
    }

    fn fix(&self, budget: &Pdb, stall: &BlockedEviction) -> FixAdvice {
        let key = &budget.key;
        let allow_one = match budget.rule {
            PdbRule::MinAvailable(_) => format!("replace minAvailable with maxUnavailable: 1 in {key}"),
            _ => format!("set maxUnavailable: 1 in {key}"),
        };
        let can_grow = matches!(budget.rule, PdbRule::MinAvailable(least) if least != IntOrPercent::Percent(100));
        match (&stall.why, stall.status) {
            (StallCause::Uncountable(_), _) | (StallCause::Always, Some(PdbStatus { expected: 0, .. }))
                if budget.rule != PdbRule::Neither =>
            {
                FixAdvice::new(format!("narrow the selector of {key} to the pods of Deployments and StatefulSets"))
                    .or("give it a whole number as minAvailable, which needs no count of replicas")
            }
            (StallCause::Always, Some(PdbStatus { expected: 1, .. }))
                if budget.rule == PdbRule::MinAvailable(IntOrPercent::Count(1)) =>
            {
                FixAdvice::new("run a second replica").or(format!("{allow_one}, and accept the downtime"))
            }
            (StallCause::Always, _) if can_grow => FixAdvice::new(allow_one).or("run more replicas"),
            (StallCause::Always | StallCause::Uncountable(_), _) => FixAdvice::new(allow_one),
            (StallCause::Starting(_), _) => FixAdvice::new("wait for that pod to start, or see its events"),
            (StallCause::UnreadyPods(..), _) if stall.is_ready => FixAdvice::new("mend the pods that are not ready"),
            (StallCause::UnreadyPods(..), _) => FixAdvice::new("mend the pods that are not ready")
                .or(format!("set unhealthyPodEvictionPolicy: AlwaysAllow in {key}, which lets those pods go")),
            (StallCause::Short, _) => {
                FixAdvice::new("find out why pods are missing, in the events of their controller")
            }
            (StallCause::CannotStart(_), _) => FixAdvice::new("mend the pod that cannot start"),
            (StallCause::Unschedulable(pod_group, unschedulable), _) => {
                let lost = self.lost_with_its_node(*pod_group, unschedulable).and_then(|finding| finding.fix);
                lost.unwrap_or_else(|| FixAdvice::new(self.remedy_for(unschedulable)))
            }
        }
    }
}

/// In the disruption controller's words, where they are known.
fn no_scale(source: &ObjectKey) -> String {
    match &*source.kind {
        "Job" | "CronJob" if source.group.is_empty() => "jobs.batch does not implement the scale subresource".into(),
        "DaemonSet" if source.group.is_empty() => "daemonsets.apps does not implement the scale subresource".into(),
        _ => "it has no controller with a scale subresource".into(),
    }
}
