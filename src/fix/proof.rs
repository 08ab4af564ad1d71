//! Applies remedies all at once, rehearses again, and drops each that fails its finding or is to blame for a new one.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::change::Change;
use crate::check::session::Session;
use crate::error::Error;
use crate::json;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Code, Finding, Outcome};
use crate::model::result::fix_plan::{ProvenRemedy, RejectedRemedy};
use crate::model::result::remedy::{EditAction, Remedy, RemedyEdit};
use crate::model::result::report::Report;
use crate::rehearse::Rehearsal;
use crate::rehearse::remedies::PodSecurityLevelRemedies;

/// The ways to mend some findings that share a cause, the best first.
pub(super) struct RemedyCandidates {
    targets: Vec<Finding>,
    pub(super) candidates: Vec<Remedy>,
}

pub(super) struct RemedyProver<'a> {
    session: Session<'a>,
    change: Change,
    /// Today's release with the same drains, for the time between the remedies and the change.
    meanwhile: Change,
    accepted: Vec<ProvenRemedy>,
    /// With the accepted remedies.
    known: RemedyTrial,
    tried: HashSet<u64>,
    /// Each with the fingerprints of the findings that it was for.
    rejected: Vec<(Vec<String>, RejectedRemedy)>,
}

struct RemedyTrial {
    before: Vec<Finding>,
    after: Rehearsal,
}

/// One definition of an object may have a finding that another lacks.
pub(super) fn identity(finding: &Finding) -> (&str, Outcome, Option<String>) {
    let origin =
        finding.evidence.first().and_then(|it| it.origin.as_ref()).filter(|_| finding.code == Code::ApiRemoved);
    (&finding.fingerprint, finding.outcome, origin.map(ToString::to_string))
}

fn digest(remedy: &Remedy) -> u64 {
    json::digest(&serde_json::to_string(&remedy.edits).unwrap_or_default())
}

impl RemedyCandidates {
    pub(super) fn new(targets: Vec<Finding>, candidates: Vec<Remedy>) -> Self {
        Self { targets, candidates }
    }

    /// Findings whose best remedy is the same share one.
    pub(super) fn for_findings(findings: &[Finding]) -> Vec<Self> {
        let (mut places, mut proposals) = (HashMap::new(), Vec::new());
        for finding in findings {
            let Some(best) = finding.remedies.first() else { continue };
            let place = *places.entry(digest(best)).or_insert(proposals.len());
            if place == proposals.len() {
                proposals.push(Self::new(Vec::new(), finding.remedies.clone()));
            }
            proposals[place].targets.push(finding.clone());
        }
        proposals
    }

    fn remedy(&self) -> &Remedy {
        &self.candidates[0]
    }
}

impl<'a> RemedyProver<'a> {
    pub(super) fn new(mut session: Session<'a>, change: Change) -> Result<Self, Error> {
        let to = change.to.map(|_| session.world().version);
        let meanwhile =
            Change { to, drain_options: change.drain_options.clone(), now: change.now, ..Change::default() };
        let known = RemedyTrial {
            before: session.rehearse(&meanwhile, None)?.findings,
            after: session.rehearse(&change, None)?,
        };
        Ok(Self {
            session,
            change,
            meanwhile,
            accepted: Vec::new(),
            known,
            tried: HashSet::new(),
            rejected: Vec::new(),
        })
    }

    /// The change's, with the remedies so far.
    pub(super) fn report(&self) -> Result<Report, Error> {
        self.session.report(&self.change, &self.known.after, self.known.after.findings.clone())
    }

    pub(super) fn take_levels(&mut self) -> PodSecurityLevelRemedies {
        std::mem::take(&mut self.known.after.levels)
    }

    pub(super) fn has_tried(&self, remedy: &Remedy) -> bool {
        self.tried.contains(&digest(remedy))
    }

    pub(super) fn save(&self) -> usize {
        self.accepted.len()
    }

    /// Returns the remedies that were accepted since.
    pub(super) fn go_back(&mut self, saved: usize) -> Result<Vec<ProvenRemedy>, Error> {
        let later = self.accepted.split_off(saved);
        if !later.is_empty() {
            self.known = self.trial(&[])?;
        }
        Ok(later)
    }

    /// No manifest deletes anything, so what remains is rehearsed without the deletions that the proof took as done.
    pub(super) fn leave_deletions(&mut self) -> Result<(), Error> {
        let mut has_left_any = false;
        for ProvenRemedy { remedy, clears } in &mut self.accepted {
            for RemedyEdit { object, .. } in
                remedy.edits.extract_if(.., |it| matches!(it.action, EditAction::Delete(_)))
            {
                remedy
                    .notes
                    .insert(0, format!("this is only the first step: the finding stays until you delete {object}"));
                clears.clear();
                has_left_any = true;
            }
        }
        if has_left_any {
            self.known = self.trial(&[])?;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> (Vec<ProvenRemedy>, Vec<(Vec<String>, RejectedRemedy)>) {
        (self.accepted, self.rejected)
    }

    /// With no reason, it is passed over in silence.
    pub(super) fn reject(&mut self, proposal: &RemedyCandidates, remedy: &Remedy, reason: Option<String>) {
        self.tried.insert(digest(remedy));
        let object = proposal.targets.first().map(|it| &it.object).or(remedy.edits.first().map(|it| &it.object));
        let rejection = object.zip(reason).map(|(object, reason)| RejectedRemedy {
            object: object.clone(),
            summary: remedy.summary.clone(),
            reason,
        });
        self.rejected.extend(rejection.map(|it| (fingerprints(&proposal.targets), it)));
    }

    fn trial(&mut self, proposals: &[RemedyCandidates]) -> Result<RemedyTrial, Error> {
        let remedies =
            self.accepted.iter().map(|offer| &offer.remedy).chain(proposals.iter().map(RemedyCandidates::remedy));
        let mut seen = HashSet::new();
        self.change.remedy_edits =
            remedies.filter(|it| seen.insert(digest(it))).flat_map(|it| it.edits.clone()).collect();
        // An edit to one of the change's own manifests lands with the change.
        let own: HashSet<&ObjectKey> = self.change.apply.iter().map(|it| &it.key).collect();
        self.meanwhile.remedy_edits =
            self.change.remedy_edits.iter().filter(|it| !own.contains(&it.object)).cloned().collect();
        Ok(RemedyTrial {
            before: self.session.rehearse(&self.meanwhile, None)?.findings,
            after: self.session.rehearse(&self.change, None)?,
        })
    }

    /// Every pass drops a candidate or halves the list, so this ends.
    pub(super) fn prove(&mut self, mut proposals: Vec<RemedyCandidates>) -> Result<(), Error> {
        while !proposals.is_empty() {
            let trial = self.trial(&proposals)?;
            let Some(faults) = self.faults(&trial, &proposals) else {
                let rest = proposals.split_off(proposals.len() / 2);
                return self.prove(proposals).and_then(|()| self.prove(rest));
            };
            if faults.is_empty() {
                self.accept(proposals, trial);
                return Ok(());
            }
            for (index, reason) in faults {
                let remedy = proposals[index].candidates.remove(0);
                let is_last = proposals[index].candidates.is_empty();
                let RemedyCandidates { targets, candidates } = &mut proposals[index];
                if let Some(next) = candidates.first_mut().filter(|_| targets.is_empty()) {
                    next.notes.push(format!("nothing stricter will do: {reason}"));
                }
                self.reject(&proposals[index], &remedy, is_last.then_some(reason));
            }
            proposals.retain(|proposal| !proposal.candidates.is_empty());
        }
        Ok(())
    }

    fn accept(&mut self, proposals: Vec<RemedyCandidates>, trial: RemedyTrial) {
        let left: HashSet<_> = trial.after.findings.iter().map(identity).collect();
        for mut proposal in proposals {
            let remedy = proposal.candidates.remove(0);
            proposal.targets.retain(|it| !left.contains(&identity(it)));
            let clears = fingerprints(&proposal.targets);
            match self.tried.insert(digest(&remedy)) {
                true => self.accepted.push(ProvenRemedy { remedy, clears }),
                false => self
                    .accepted
                    .iter_mut()
                    .filter(|it| it.remedy.edits == remedy.edits)
                    .for_each(|it| it.clears.extend(clears.clone())),
            }
        }
        self.known = trial;
    }

    /// The workloads whose next pod is stopped today by a policy, or by the runAsNonRoot that a policy may fill in.
    fn shut_out(&self, outcome: Outcome) -> HashSet<&ObjectKey> {
        let refused = self.known.before.iter().filter(|it| it.outcome == outcome);
        let is_by_policy =
            |code: &Code| matches!(code, Code::PspRefuses | Code::ImageRunsAsRoot | Code::ImageUserNotNumeric);
        refused.filter(|it| codes(it).iter().any(is_by_policy)).map(|it| &it.object).collect()
    }

    /// The proposals to drop, each with the reason. `None` if there is harm that no one of them is seen to do.
    fn faults(&self, trial: &RemedyTrial, proposals: &[RemedyCandidates]) -> Option<BTreeMap<usize, String>> {
        let mut by_object: HashMap<&ObjectKey, Vec<usize>> = HashMap::new();
        for (index, proposal) in proposals.iter().enumerate() {
            proposal.remedy().edits.iter().for_each(|edit| by_object.entry(&edit.object).or_default().push(index));
        }
        let (mut faults, mut does_harm) = (BTreeMap::new(), false);
        let sides = [
            ("before the change", &self.known.before, &trial.before),
            ("after the change", &self.known.after.findings, &trial.after.findings),
        ];
        let (stopped, running) = (self.shut_out(Outcome::AlreadyBroken), self.shut_out(Outcome::Breaks));
        for (moment, known, found) in sides {
            let mut harms = harms(known, found);
            // A level that goes on refusing what today's policies stop does no harm.
            let is_kept_out = |it: &Finding| it.outcome == Outcome::AlreadyBroken && stopped.contains(&it.object);
            harms.retain(|it| !(is_kept_out(it) && codes(it).contains(&Code::PodSecurityRefuses)));
            let harmed: HashSet<&ObjectKey> = harms.iter().map(|harm| &harm.object).collect();
            // A casualty is the fault of whatever harms its cause.
            let is_casualty = |harm: &Finding| harm.upstream().any(|it| *it != harm.object && harmed.contains(it));
            does_harm |= !harms.is_empty();
            for harm in harms.iter().filter(|harm| !is_casualty(harm)) {
                let namespace = ObjectKey::built_in("Namespace", "", &harm.object.namespace);
                let near = [&harm.object]
                    .into_iter()
                    .chain(harm.upstream())
                    .chain(harm.evidence.iter().map(|it| &it.object))
                    .chain([&namespace]);
                let suspects = near
                    .filter_map(|key| by_object.get(key))
                    .next()
                    .cloned()
                    .or((proposals.len() == 1).then(|| vec![0]));
                let reason = || {
                    let aside = match running.contains(&harm.object) {
                        true => "; its next pod would be stopped today too, but it has running pods",
                        false => "",
                    };
                    format!(
                        "{moment} it would leave {} {} [{}]: {}{aside}",
                        harm.object, harm.outcome, harm.code, harm.message
                    )
                };
                for index in suspects.into_iter().flatten() {
                    faults.entry(index).or_insert_with(reason);
                }
            }
        }
        if does_harm {
            faults.extend(
                (faults.is_empty() && proposals.len() == 1).then(|| (0, "it would make other things fail".into())),
            );
            return (!faults.is_empty()).then_some(faults);
        }
        let left: HashSet<_> = trial.after.findings.iter().map(identity).collect();
        let is_idle = |it: &RemedyCandidates| {
            !it.targets.is_empty() && it.targets.iter().all(|target| left.contains(&identity(target)))
        };
        let idle = proposals.iter().enumerate().filter(|(_, it)| is_idle(it));
        Some(idle.map(|(index, _)| (index, "the finding stays".into())).collect())
    }
}

fn fingerprints(findings: &[Finding]) -> Vec<String> {
    findings.iter().map(|finding| finding.fingerprint.clone()).collect()
}

fn codes(finding: &Finding) -> Vec<Code> {
    finding.also.iter().map(|further| further.code).chain([finding.code]).collect()
}

/// The findings that are new, and that a failure did not merely hide before.
fn harms<'a>(known: &[Finding], found: &'a [Finding]) -> Vec<&'a Finding> {
    let mut earlier: HashMap<&ObjectKey, Vec<&Finding>> = HashMap::new();
    known.iter().for_each(|finding| earlier.entry(&finding.object).or_default().push(finding));
    let is_harm = |finding: &&Finding| {
        let earlier = earlier.get(&finding.object).map_or(&[][..], Vec::as_slice);
        let was_hidden = |code: &Code| earlier.iter().any(|old| old.also.iter().any(|further| further.code == *code));
        let is_same = |old: &&Finding| {
            (old.fingerprint == finding.fingerprint && old.outcome <= finding.outcome
                || old.code == finding.code && old.outcome == finding.outcome && finding.outcome == Outcome::Changes)
                && codes(finding).iter().all(|code| codes(old).contains(code))
        };
        let has_failed = earlier.iter().any(|old| matches!(old.outcome, Outcome::Breaks | Outcome::AlreadyBroken));
        match finding.outcome {
            Outcome::AtRisk | Outcome::Advice => false,
            Outcome::Disrupts | Outcome::Changes if has_failed => false,
            _ => !earlier.iter().any(is_same) && !codes(finding).iter().all(was_hidden),
        }
    };
    found.iter().filter(is_harm).collect()
}
