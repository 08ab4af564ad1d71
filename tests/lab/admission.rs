//! Asks the real API server about each workload's next pod, and holds the prediction to its answer.

use serde_json::Value;

use crate::cluster::{Lab, eventually};
use crate::manifests::{CONTROLLERS, name, pod_of};
use crate::tool::Refusals;

#[derive(Clone, Debug)]
pub(crate) enum Answer {
    /// With the pod as it would be stored.
    Admitted(Value),
    Refused(String),
    Invalid(String),
}

impl Answer {
    pub(crate) fn refusal(&self) -> Option<&str> {
        match self {
            Self::Admitted(_) => None,
            Self::Refused(message) | Self::Invalid(message) => Some(message),
        }
    }
}

/// A dry run, as the workload's controller.
pub(crate) fn ask(lab: &Lab, workload: &Value) -> Answer {
    let (.., controller) = CONTROLLERS.iter().find(|row| workload["kind"] == row.0).unwrap();
    // The controller copies the stored template, which has lost the fields that this server does not take.
    let stored = if workload["metadata"]["uid"].is_string() { workload.clone() } else { dry_run(lab, None, workload) };
    let user = format!("system:serviceaccount:kube-system:{controller}");
    let reply = if stored["kind"] == "Status" { stored } else { dry_run(lab, Some(&user), &pod_of(&stored)) };
    let Some(message) = reply["message"].as_str() else { return Answer::Admitted(reply) };
    match message.strip_prefix(&format!("pods {:?} is forbidden: ", name(workload))) {
        None if reply["reason"] == "Invalid" => Answer::Invalid(message.into()),
        reason => Answer::Refused(reason.unwrap_or(message).into()),
    }
}

fn dry_run(lab: &Lab, user: Option<&str>, object: &Value) -> Value {
    let [api, kind, namespace] =
        [&object["apiVersion"], &object["kind"], &object["metadata"]["namespace"]].map(|it| it.as_str().unwrap());
    let root = if api == "v1" { "api" } else { "apis" };
    lab.post(user, &format!("/{root}/{api}/namespaces/{namespace}/{}s?dryRun=All", kind.to_lowercase()), object)
}

/// The server's answers, once `judge` accepts them all. Its caches lag behind what was just created, so a
/// disagreement counts only if it lasts.
pub(crate) fn agree(
    lab: &Lab,
    workloads: &[Value],
    mut judge: impl FnMut(&Value, &Answer) -> Result<(), String>,
) -> Vec<Answer> {
    let mut answers: Vec<Option<Answer>> = vec![None; workloads.len()];
    eventually(|| {
        let mut disputes = Vec::new();
        for (workload, slot) in workloads.iter().zip(&mut answers).filter(|(_, slot)| slot.is_none()) {
            let answer = ask(lab, workload);
            match judge(workload, &answer) {
                Ok(()) => *slot = Some(answer),
                Err(dispute) => disputes.push(format!("{dispute}\n workload: {workload}")),
            }
        }
        let count = disputes.len();
        disputes.truncate(8);
        let summary = format!("{count} of {} pods differ on {}", workloads.len(), lab.version());
        if count == 0 { Ok(()) } else { Err(format!("{summary}\n\n{}", disputes.join("\n\n"))) }
    });
    answers.into_iter().flatten().collect()
}

/// Whether both admit the pod or both refuse it, with texts that `same` accepts.
pub(crate) fn same_end(
    predicted: &Refusals,
    workload: &Value,
    answer: &Answer,
    same: impl Fn(&str, &str) -> bool,
) -> Result<(), String> {
    let refusal = predicted.get(name(workload)).filter(|refusal| refusal.stage == "admission");
    let agrees = match (refusal, answer) {
        (None, Answer::Admitted(_)) => true,
        (Some(refusal), Answer::Refused(message)) => same(&refusal.message, message),
        (Some(refusal), Answer::Invalid(message)) => {
            refusal.code == "pod-invalid" && message.contains(&refusal.message)
        }
        _ => false,
    };
    let predicted = refusal.map_or("admitted", |refusal| &refusal.message);
    agrees
        .then_some(())
        .ok_or_else(|| format!("predicted: {predicted}\n   server: {}", answer.refusal().unwrap_or("admitted")))
}

pub(crate) fn exactly(lab: &Lab, workloads: &[Value], predicted: &Refusals) -> Vec<Answer> {
    agree(lab, workloads, |workload, answer| same_end(predicted, workload, answer, |ours, theirs| ours == theirs))
}

/// Agreement means little unless both ends are common.
pub(crate) fn assert_mixed(version: &str, answers: &[Answer]) {
    let share = 100 * answers.iter().filter_map(Answer::refusal).count() / answers.len();
    assert!((20..=80).contains(&share), "{share}% of the pods are refused on {version}");
}

/// Shows that the generators reach every rule.
pub(crate) fn assert_said(answers: &[Answer], phrases: &[&str]) {
    let is_said = |phrase: &str| answers.iter().filter_map(Answer::refusal).any(|message| message.contains(phrase));
    let missed: Vec<_> = phrases.iter().filter(|phrase| !is_said(phrase)).collect();
    assert!(missed.is_empty(), "no refusal says {missed:?}");
}
