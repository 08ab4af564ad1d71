//! Proposes, for each root cause, the edits that may clear it. Only another rehearsal can say whether they do.

mod budgets;
mod conversions;
mod grants;
mod namespaces;
mod placement;
mod templates;
mod webhooks;

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::api_changes::ApiChanges;
use super::checks::CheckContext;
use super::state::SimulatedWorld;
use crate::change::Change;
use crate::json::Value;
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::release::provider;
use crate::model::result::finding::{Code, Finding, FixAdvice};
use crate::model::result::remedy::{EditAction, Remedy, RemedyEdit};
use crate::simulate::Simulator;
use crate::simulate::fate::Fate;

pub(super) use self::grants::GRANT_TO_KUBEADM;
pub(crate) use self::namespaces::PodSecurityLevelRemedies;

/// What remedies are proposed from: the fates today and after the change, and the objects that can be edited.
pub(super) struct RemedyContext<'a> {
    today: &'a SimulatedWorld,
    last: &'a SimulatedWorld,
    /// Today's World with the manifests in it. It is these objects that are edited.
    applied: &'a World,
    change: &'a Change,
    api_changes: &'a ApiChanges<'a>,
    /// The simulators of today and of the last step.
    simulators: [Simulator<'a>; 2],
    by_owner: HashMap<&'a ObjectKey, Vec<usize>>,
}

impl<'a> RemedyContext<'a> {
    pub(super) fn new(context: &CheckContext<'a>) -> Self {
        let CheckContext { fates_today: today, fates_after: last, applied, change, apis: api_changes, .. } = *context;
        let mut by_owner: HashMap<_, Vec<_>> = HashMap::default();
        for (index, workload) in last.workloads.iter().enumerate() {
            by_owner.entry(&workload.owner).or_default().push(index);
        }
        Self { today, last, applied, change, api_changes, simulators: [today.simulator(), last.simulator()], by_owner }
    }

    /// Gives each finding its remedies, and words its fix as the best of them.
    pub(super) fn equip(&self, findings: &mut [Finding]) {
        findings.par_iter_mut().for_each(|finding| {
            // Cloning drops the spare capacity.
            finding.remedies = self.remedies(finding).clone();
            finding.remedies.sort_by_key(|remedy| remedy.weakens.is_some());
            if let Some(best) = finding.remedies.iter().find(|it| !namespaces::falls_short(self, finding, it)) {
                let is_of_template =
                    templates::FIXED.contains(&finding.code) && best.edits.iter().all(|it| it.object == finding.object);
                reword(finding.fix.get_or_insert_with(|| FixAdvice::new(&best.summary)), best, is_of_template);
            }
        });
    }

    fn remedies(&self, finding: &mut Finding) -> Vec<Remedy> {
        let mut found =
            Vec::from_iter(namespaces::run_level(self, finding).into_iter().chain(grants::of(self, finding)));
        match finding.code {
            Code::ApiRemoved | Code::ThirdPartyResource => found.extend(conversions::of(self, finding)),
            Code::ApiReferenced => found.extend(conversions::retargeting(self, finding)),
            Code::BudgetBlocksDrain => found.extend(budgets::of(self, finding)),
            Code::WebhookDeadlock => found.extend(webhooks::exemption(self, finding)),
            Code::PodUnschedulable | Code::NodeLabelMoves | Code::NodeLabelLost | Code::WaitsForNewNode => {
                found.extend(self.in_each_definition(finding, |it, _| Vec::from_iter(placement::of(self, it))));
            }
            code if templates::FIXED.contains(&code) && !finding.outcome.is_warning() => {
                found.extend(self.in_each_definition(finding, |workload, fate| templates::of(self, workload, fate)));
                found.extend(namespaces::relaxed(self, finding));
            }
            _ => {}
        }
        found
    }

    /// The finding's workload. Of several under one owner, it is the one that the evidence points at.
    fn workload(&self, finding: &Finding) -> Option<(&Workload, &Fate)> {
        let origin = finding.evidence.iter().find(|it| it.object == finding.object).and_then(|it| it.origin.as_ref());
        let own = self
            .by_owner
            .get(&finding.object)?
            .iter()
            .map(|&index| (&self.last.workloads[index], &self.last.fates[index]));
        own.min_by_key(|(workload, _)| workload.definition.as_ref().and_then(|it| it.origin.as_ref()) != origin)
    }

    /// Proposes the same remedies for each definition of the workload. A live object and its file share one finding,
    /// which goes only when both are fixed.
    fn in_each_definition(&self, finding: &Finding, propose: impl Fn(&Workload, &Fate) -> Vec<Remedy>) -> Vec<Remedy> {
        let Some((own, fate)) = self.workload(finding) else { return Vec::new() };
        let mut remedies = propose(own, fate);
        let all = self.by_owner.get(&finding.object).into_iter().flatten();
        let all = all.map(|&index| (&self.last.workloads[index], &self.last.fates[index]));
        for (other, fate) in all.filter(|(it, _)| it.id.source == own.id.source && it.id != own.id) {
            let theirs = propose(other, fate);
            for (rank, remedy) in remedies.iter_mut().enumerate() {
                if let Some(counterpart) = theirs.get(rank).or(theirs.last()) {
                    remedy.join(counterpart);
                }
            }
        }
        remedies
    }

    /// An operator or the provider would undo an edit to what it manages.
    fn is_editable(&self, object: &Object) -> bool {
        object.owner.is_none()
            && !provider::manages(self.applied.distro, &object.key.namespace, &object.field("metadata"))
    }

    fn editable(&self, key: &ObjectKey) -> Option<&Arc<Object>> {
        self.applied.objects.get(key).filter(|object| self.is_editable(object))
    }

    /// An edit that patches the workload's pod template. The server lets nobody change the template of a Pod or a Job
    /// that it has.
    fn template_edit(&self, workload: &Workload, patch: Value) -> Option<RemedyEdit> {
        let object = workload.definition.as_ref().filter(|it| self.is_editable(it) && !workload.rebuilt_from_pod)?;
        // A strategic merge patch does not work on a custom resource.
        if !object.key.group.is_empty() {
            return None;
        }
        if object.from_server && ["Pod", "Job"].iter().any(|kind| object.key.is(kind)) {
            return None;
        }
        let whole = workload
            .template_pointer()
            .rsplit('/')
            .filter(|step| !step.is_empty())
            .fold(patch, |inner, step| Value::from_iter([(step, inner)]));
        Some(RemedyEdit::of(object, EditAction::Patch(whole.into())))
    }
}

/// Words the fix as its best remedy. A template's remedy replaces the finding's own advice; any other is added to it.
fn reword(fix: &mut FixAdvice, best: &Remedy, says_it_all: bool) {
    let marked = best.marked();
    let is_the_same = |advice: &String| *advice == best.summary || *advice == marked;
    fix.alternatives.retain(|it| !is_the_same(it));
    match &best.weakens {
        _ if is_the_same(&fix.summary) => fix.summary = marked,
        Some(_) => fix.alternatives.insert(0, marked),
        None if says_it_all => fix.summary = marked,
        None => fix.alternatives.insert(0, std::mem::replace(&mut fix.summary, marked)),
    }
}
