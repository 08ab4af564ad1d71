//! Admission policies on a pod's eviction, and on its binding to a node.

use crate::model::cel::UNKNOWN;
use crate::model::finding::{Cause, Code, Finding, Role, Stage};
use crate::model::json::json;
use crate::model::workload::Workload;
use crate::rehearse::checks::{Context, Output};
use crate::rehearse::doubts;
use crate::rehearse::findings::Failure;
use crate::simulate::admission::Admission;
use crate::simulate::admission::manifests::Submission;
use crate::simulate::admission::policies::{Decision, VALIDATING, Verdict};

/// The subresource, its kind, where a refusal stops the pod, and what follows.
const REQUESTS: [(&str, &str, Stage, &str); 2] = [
    ("pods/eviction", "Eviction", Stage::Drain, "the drain of any node with one of its pods stalls"),
    ("pods/binding", "Binding", Stage::Scheduling, "its new pods stay Pending"),
];

pub(in crate::rehearse) fn check(context: &Context<'_>, out: &mut Output) {
    let Context { fates_today: today, fates_after: last, replacing, .. } = *context;
    let names_one = ["/eviction\"", "/binding\"", "/*\""];
    if !last.world.objects.of_kind(VALIDATING).any(|policy| names_one.iter().any(|it| policy.mentions(it))) {
        return;
    }
    let [before, after] = [today, last].map(|state| state.simulator().admission);
    for (workload, _) in last.iter().filter(|(workload, fate)| !fate.is_refused() && !workload.scaled_to_zero) {
        for (subresource, kind, stage, impact) in REQUESTS {
            let is_needed = replacing.any_of(workload) && !workload.id.source.is("DaemonSet");
            let Some(decision) =
                objection(&after, workload, (subresource, kind)).filter(|_| is_needed || stage != Stage::Drain)
            else {
                continue;
            };
            let is_old =
                objection(&before, workload, (subresource, kind)).is_some_and(|it| it.digest == decision.digest);
            out.findings.extend(match &decision.verdict {
                Verdict::Denies(words) => {
                    let outcome = Failure { fails_today: is_old, is_triggered: is_needed || workload.edited }.outcome();
                    let finding = Finding::new(
                        Code::AdmissionPolicyRefuses,
                        outcome,
                        stage,
                        workload.owner.clone(),
                        words.clone(),
                    );
                    let cause = Cause::new(Role::After, format!("{} selects {subresource}", decision.policy))
                        .by(Some(decision.policy.clone()));
                    let finding = Finding { caused_by: vec![cause], ..finding.identified_by(None, subresource) };
                    let finding = finding.in_manifest(stage != Stage::Drain && workload.is_undeployed());
                    Some(finding.so(impact).fixed_by(format!("exempt its pods in {}", decision.binding)))
                }
                Verdict::Unknown(why) if !is_old => {
                    Some(doubts::undecided_policy(&workload.owner, &decision.policy, why))
                }
                _ => None,
            });
        }
    }
}

fn objection(
    admission: &Admission<'_>,
    workload: &Workload,
    (subresource, kind): (&'static str, &str),
) -> Option<Decision> {
    let metadata = json!({"name": format!("{}-{UNKNOWN}", workload.id.source.name), "namespace": workload.namespace()});
    let api_version = if kind == "Eviction" { "policy/v1" } else { "v1" };
    let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
    let decisions =
        admission.hear(Submission { object, subresource: Some(subresource), ..Submission::default() }).decisions;
    let objections = decisions.into_iter().filter(|it| matches!(it.verdict, Verdict::Denies(_) | Verdict::Unknown(_)));
    objections.min_by_key(|it| matches!(it.verdict, Verdict::Unknown(_)))
}
