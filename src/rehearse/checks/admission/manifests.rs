//! Admission of the objects that hold no pod yet: the manifests that are applied or deleted, and the next update of a workload.

use std::sync::Arc;

use rayon::prelude::*;

use crate::change::Change;
use crate::model::engines::Engine;
use crate::model::finding::{Cause, Code, Evidence, Finding, Likelihood, Outcome, Role, Stage};
use crate::model::names::Absence;
use crate::model::object::{Key, Object};
use crate::model::workload::Kind;
use crate::model::world::World;
use crate::rehearse::applied::{differs, written};
use crate::rehearse::backends::{self, Health, Start};
use crate::rehearse::checks::{Context, Output};
use crate::rehearse::diagnosis::admission::{policy_remedy, policy_warning, unanswered};
use crate::rehearse::ledger::Worst;
use crate::rehearse::state::State;
use crate::rehearse::{cascade, doubts};
use crate::simulate::admission::Admission;
use crate::simulate::admission::engines::{Judgement, Question};
use crate::simulate::admission::manifests::{Hearing, Submission};
use crate::simulate::admission::policies::{Decision, Verdict};
use crate::simulate::admission::webhooks::Call;
use crate::simulate::fate::Need;

/// The requests that a change makes of the API server.
struct Requests<'a> {
    today: &'a State,
    last: &'a State,
    /// Today's World with the manifests in it.
    applied: &'a World,
    change: &'a Change,
}

/// A finding, or a question whose answer may bring one.
type Heard = (Option<Finding>, Vec<Question>);

pub(in crate::rehearse) fn check(context: &Context<'_>, out: &mut Output) {
    let Context { fates_today: today, fates_after: last, applied, change, .. } = *context;
    let requests = Requests { today, last, applied, change };
    let admission = Admission::new(applied, today.lessons.clone());
    let written = written(&today.world, applied, change).into_par_iter();
    let mut heard: Vec<Heard> =
        written.map(|(object, submission)| requests.write(object, admission.hear(submission))).collect();
    if change.sent().iter().any(|it| it.kind.contains("AdmissionPolicy") || Engine::of(it).is_some()) {
        heard.extend(requests.next_updates(&admission));
    }
    let mut findings = Worst::default();
    for (finding, questions) in heard {
        findings.extend(finding);
        out.wanted_answers.extend(questions);
    }
    findings.extend(requests.deletions());
    out.findings.extend(findings.into_findings());
}

impl Requests<'_> {
    fn write(&self, object: &Object, Hearing { decisions, calls, judgements, .. }: Hearing) -> Heard {
        let (by_engines, questions) = self.by_engines(object, judgements, Outcome::Breaks);
        let by_policies = decisions.iter().filter_map(|decision| refusal(self.today, object, decision));
        let by_webhooks = calls.iter().filter_map(|call| unheard(self.today, object, call));
        let all = self.homeless(object).into_iter().chain(by_webhooks).chain(by_policies).chain(by_engines);
        (all.min_by_key(|finding| finding.outcome), questions)
    }

    /// A workload's own finding says this already.
    fn homeless(&self, object: &Object) -> Option<Finding> {
        let (key, name) = (&object.key, &object.key.namespace);
        let is_plain = key.group.is_empty() && !name.is_empty() && Kind::of(key).is_none();
        self.applied
            .absence(&Key::built_in("Namespace", "", name))
            .filter(|it| is_plain && *it == Absence::Unlisted)?;
        let finding = Finding::new(
            Code::ReferenceMissing,
            Outcome::Breaks,
            Stage::Admission,
            key.clone(),
            format!("namespaces {name:?} not found"),
        );
        Some(on(
            object,
            finding
                .doubted("something outside these manifests may create it first")
                .fixed_by(format!("create Namespace {name}")),
        ))
    }

    /// What an engine says of a workload's pod need not be said of the workload again.
    fn by_engines(&self, object: &Object, judgements: Vec<Judgement>, outcome: Outcome) -> Heard {
        let first = self.last.workloads.partition_point(|it| it.id.source < object.key);
        let path =
            self.last.iter().nth(first).filter(|(it, _)| it.id.source == object.key).map(|(_, fate)| fate.path());
        let is_refused = path.is_some_and(|path| path.refusals.iter().any(|it| it.code() == Code::PolicyEngineRefuses));
        let (mut findings, mut questions) = (Vec::new(), Vec::new());
        for judgement in judgements.into_iter().filter(|_| !is_refused) {
            match judgement {
                Judgement::Refuses(policy, words) => {
                    let finding =
                        Finding::new(Code::PolicyEngineRefuses, outcome, Stage::Admission, object.key.clone(), words);
                    let cause = Cause::new(Role::After, format!("{policy} matches the {} itself", object.key.kind))
                        .by(Some(policy.clone()));
                    let finding =
                        Finding { caused_by: vec![cause], ..finding.identified_by(None, &format!("own {policy}")) };
                    findings.push(finding.fixed_by(format!("make the manifest meet {policy}")));
                }
                Judgement::Undecided(need, question) => {
                    let is_new = matches!(need, Need::Engine { is_new: true, .. });
                    questions.extend(question.filter(|_| is_new || outcome == Outcome::Breaks));
                    let is_untold = path.is_none_or(|path| !path.needs.contains(&need));
                    findings.extend((is_new && is_untold).then(|| doubts::finding(&need, &object.key, self.applied)));
                }
                Judgement::Admits(_) => {}
            }
        }
        (findings.into_iter().min_by_key(|finding| finding.outcome).map(|finding| on(object, finding)), questions)
    }

    /// They go first, so it is today's policies that judge them.
    fn deletions(&self) -> Vec<Finding> {
        let stored = self.change.delete.iter().filter_map(|key| self.today.world.objects.get(key));
        let simulator = (!self.change.delete.is_empty()).then(|| self.today.simulator());
        let refused = |object: &Arc<Object>| {
            let hearing =
                simulator.as_ref()?.admission.hear(Submission { old: Some(object.value()), ..Submission::default() });
            let found = hearing.decisions.iter().filter(|it| !self.applied.objects.was_deleted(&it.binding));
            found.filter_map(|it| refusal(self.today, object, it)).min_by_key(|finding| finding.outcome)
        };
        stored.filter_map(refused).collect()
    }

    /// A policy on Deployments leaves their pods alone, and stops whoever edits one next.
    fn next_updates(&self, after: &Admission<'_>) -> Vec<Heard> {
        let before = self.today.simulator().admission;
        let update = |admission: &Admission<'_>, object: &Object| {
            admission.hear(Submission { object: object.value(), old: Some(object.value()), ..Submission::default() })
        };
        let denies = |decision: &&Decision| matches!(decision.verdict, Verdict::Denies(_));
        let is_left_alone = |it: &&Arc<Object>| {
            !it.key.is("Pod") && self.applied.objects.get(&it.key).is_some_and(|new| !differs(it, new))
        };
        let hear = |object: &Arc<Object>| {
            let Hearing { decisions, judgements, .. } = update(after, object);
            let is_new = |_: &&Decision| !update(&before, object).decisions.iter().any(|it| denies(&it));
            let denied =
                decisions.iter().find(denies).filter(is_new).and_then(|it| denial(object, it, Outcome::AtRisk));
            let (by_engines, questions) = self.by_engines(object, judgements, Outcome::AtRisk);
            let explained = |it: Finding| {
                if it.outcome == Outcome::AtRisk {
                    it.at_risk(Likelihood::Likely).so("its pods are still made, but its next update is refused")
                } else {
                    it
                }
            };
            (by_engines.or(denied.map(|it| on(object, it))).map(explained), questions)
        };
        self.today
            .workloads
            .par_iter()
            .filter_map(|it| it.definition.as_ref())
            .filter(is_left_alone)
            .map(hear)
            .collect()
    }
}

fn on(object: &Object, finding: Finding) -> Finding {
    let evidence = vec![Evidence::at(object, "")];
    Finding {
        evidence,
        certain: finding.certain && finding.caused_by.iter().all(|it| it.role != Role::Doubt),
        ..finding
    }
}

fn denial(object: &Object, decision: &Decision, outcome: Outcome) -> Option<Finding> {
    let Verdict::Denies(message) = &decision.verdict else { return None };
    let finding =
        Finding::new(Code::AdmissionPolicyRefuses, outcome, Stage::Admission, object.key.clone(), message.clone());
    let cause = Cause::new(Role::After, format!("{} selects the {} itself", decision.policy, object.key.kind));
    let fix = policy_remedy(decision, "the manifest");
    let finding = Finding { caused_by: vec![cause.by(Some(decision.policy.clone()))], fix: Some(fix), ..finding };
    Some(finding.identified_by(None, &format!("own {} {}", decision.binding, decision.expression)))
}

fn refusal(today: &State, object: &Object, decision: &Decision) -> Option<Finding> {
    let is_in_force = [&decision.policy, &decision.binding].iter().all(|key| today.world.objects.get(key).is_some());
    let finding = match &decision.verdict {
        Verdict::Unknown(why) => doubts::undecided_policy(&object.key, &decision.policy, why),
        Verdict::Denies(_) => {
            let finding =
                denial(object, decision, Outcome::Breaks)?.so("the request fails, and leaves the cluster as it is");
            let why = "the policy comes with the same change, so this may pass once and fail the next time";
            if is_in_force { finding } else { finding.doubted(why) }
        }
        _ => policy_warning(decision, &object.key)?,
    };
    Some(on(object, finding))
}

/// The manifests are applied now, so it is today's webhooks that have to answer.
fn unheard(today: &State, object: &Object, call: &Call) -> Option<Finding> {
    let webhook = &call.webhook;
    let stored = today.world.objects.get(&webhook.configuration)?;
    let is_as_today = stored.value()["webhooks"].items().iter().any(|it| it["clientConfig"] == *webhook.client());
    if !webhook.fails_closed || call.fault.is_some() || !is_as_today {
        return None;
    }
    let serving = backends::of(today, webhook.service.as_ref());
    let Health::Down(loss) = cascade::health(today, Start::Today, webhook, &serving) else { return None };
    let message = webhook.unreachable_message(today.world.version, &loss);
    let (mut caused_by, fix) = unanswered(&today.world, webhook, &loss);
    caused_by.extend(loss.doubt().map(|why| Cause::new(Role::Doubt, why)));
    let finding = Finding::new(Code::WebhookDown, Outcome::Breaks, Stage::Admission, object.key.clone(), message);
    let finding =
        Finding { caused_by, fix: Some(fix), ..finding }.identified_by(None, &format!("own {}", webhook.name));
    Some(on(object, finding.so("the request fails, and leaves the cluster as it is")))
}
