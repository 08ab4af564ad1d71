//! Admission policies on a pod's eviction, and on its binding to a node.

use crate::cel::UNKNOWN;
use crate::json::json;
use crate::model::cluster::workload::Workload;
use crate::model::result::finding::{Cause, Code, Finding, Role, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::FailureOnset;
use crate::rehearse::unknowns;
use crate::simulate::admission::AdmissionChain;
use crate::simulate::admission::manifests::ObjectRequest;
use crate::simulate::admission::policies::{BindingDecision, PolicyAction, VALIDATING};

/// A request that is made for each pod besides its creation.
struct Subresource {
    name: &'static str,
    api_version: &'static str,
    kind: &'static str,
    /// Where a refusal stops the pod, and what follows.
    stage: Stage,
    impact: &'static str,
}

const EVICTION: Subresource = Subresource {
    name: "pods/eviction",
    api_version: "policy/v1",
    kind: "Eviction",
    stage: Stage::Drain,
    impact: "the drain of any node with one of its pods stalls",
};
const BINDING: Subresource = Subresource {
    name: "pods/binding",
    api_version: "v1",
    kind: "Binding",
    stage: Stage::Scheduling,
    impact: "its new pods stay Pending",
};

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { fates_today, fates_after, replacing, .. } = *context;
    let names_one = ["/eviction\"", "/binding\"", "/*\""];
    if !context.after.objects.of_kind(VALIDATING).any(|policy| names_one.iter().any(|it| policy.mentions(it))) {
        return;
    }
    let admissions = [fates_today, fates_after].map(|state| state.simulator().admission);
    for (workload, _) in fates_after.iter().filter(|(workload, fate)| !fate.is_refused() && !workload.scaled_to_zero) {
        let is_evicted = replacing.any_of(workload) && !workload.id.source.is("DaemonSet");
        if is_evicted {
            out.findings.extend(judge(&admissions, workload, &EVICTION, is_evicted));
        }
        out.findings.extend(judge(&admissions, workload, &BINDING, is_evicted));
    }
}

fn judge(
    [before, after]: &[AdmissionChain<'_>; 2],
    workload: &Workload,
    subresource: &Subresource,
    is_evicted: bool,
) -> Option<Finding> {
    let Subresource { name, stage, impact, .. } = *subresource;
    let decision = objection(after, workload, subresource)?;
    let fails_today = objection(before, workload, subresource).is_some_and(|it| it.digest == decision.digest);
    let message = match &decision.verdict {
        PolicyAction::Denies(message) => message.clone(),
        PolicyAction::Unknown(why) if !fails_today => {
            return Some(unknowns::undecided_policy(&workload.owner, &decision.policy, why));
        }
        _ => return None,
    };
    let outcome = FailureOnset { fails_today, is_triggered: is_evicted || workload.edited }.outcome();
    let cause =
        Cause::new(Role::After, format!("{} selects {name}", decision.policy)).by(Some(decision.policy.clone()));
    let finding = Finding::new(Code::AdmissionPolicyRefuses, outcome, stage, workload.owner.clone(), message)
        .identified_by(None, name)
        .in_manifest(stage != Stage::Drain && workload.is_undeployed())
        .so(impact)
        .fixed_by(format!("exempt its pods in {}", decision.binding));
    Some(Finding { caused_by: vec![cause], ..finding })
}

fn objection(
    admission: &AdmissionChain<'_>,
    workload: &Workload,
    subresource: &Subresource,
) -> Option<BindingDecision> {
    let metadata = json!({"name": format!("{}-{UNKNOWN}", workload.id.source.name), "namespace": workload.namespace()});
    let object = json!({"apiVersion": subresource.api_version, "kind": subresource.kind, "metadata": metadata});
    let request = ObjectRequest { object, subresource: Some(subresource.name), ..ObjectRequest::default() };
    let decisions = admission.admit_object(request).decisions;
    let objections =
        decisions.into_iter().filter(|it| matches!(it.verdict, PolicyAction::Denies(_) | PolicyAction::Unknown(_)));
    objections.min_by_key(|it| matches!(it.verdict, PolicyAction::Unknown(_)))
}
