//! A cluster that has been read, on which changes are rehearsed. It fetches whatever a rehearsal turns out to need.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

use crate::change::Change;
use crate::consult;
use crate::error::Error;
use crate::model::distro::Distro;
use crate::model::finding::{Code, Finding, Outcome};
use crate::model::object::Key;
use crate::model::releases::Behaviour;
use crate::model::report::{self, ChangeSummary, Gap, GapCode, Report};
use crate::model::tables::Tables;
use crate::model::target::Target;
use crate::model::world::World;
use crate::rehearse::{self, Rehearsal, snapshot_age};
use crate::sources::access::Access;
use crate::sources::cluster::Cluster;
use crate::sources::detect::Detected;
use crate::sources::image_facts;
use crate::triage::managers;
use crate::triage::scope::Scope;
use crate::triage::suppress::Accepted;

/// Whom a stage may ask, and what its reports are to hold.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub(crate) access: &'a Access,
    pub(crate) asks_webhooks: bool,
    pub(crate) runs_engines: bool,
    pub(crate) scope: &'a Scope,
    pub(crate) accepted: &'a Accepted,
    pub(crate) fail_on: &'a [Outcome],
    pub(crate) notes: &'a [String],
}

pub(crate) struct Stage<'a> {
    terms: Terms<'a>,
    detected: Detected,
    cluster: Option<Cluster>,
    /// The ConfigMaps that have been asked for.
    asked: BTreeSet<Key>,
}

impl<'a> Stage<'a> {
    pub(crate) fn new(terms: Terms<'a>, detected: Detected, cluster: Option<Cluster>) -> Self {
        Self { terms, detected, cluster, asked: BTreeSet::new() }
    }

    pub(crate) fn world(&self) -> &World {
        &self.detected.world
    }

    pub(crate) fn into_world(self) -> World {
        self.detected.world
    }

    pub(crate) fn rehearse(&mut self, change: &Change, target: Option<&Target>) -> Result<Rehearsal, Error> {
        if self.world().images.has_only_unread_layouts() {
            let foreseen = rehearse::sample::wanted_images(self.world(), change);
            // A fault matters only in an image that the rehearsal does ask for, and shows then.
            image_facts::read_stored_contents(&mut self.detected.world, &foreseen).ok();
        }
        loop {
            let rehearsal = rehearse::run(self.world(), change, target)?;
            if !self.fetch(&rehearsal)? {
                return Ok(rehearsal);
            }
        }
    }

    /// Adds the facts that a rehearsal had a use for, and returns whether there were any.
    fn fetch(&mut self, rehearsal: &Rehearsal) -> Result<bool, Error> {
        let (terms, world, cluster, asked) =
            (self.terms, &mut self.detected.world, self.cluster.as_ref(), &mut self.asked);
        let (workloads, wanted) = (&rehearsal.workloads, &rehearsal.wanted_images);
        let mut has_news = image_facts::read_stored_contents(world, wanted)?;
        if let Some(registries) = terms.access.registries(cluster) {
            // A user may show that the files do not matter, so those wait.
            has_news |=
                registries.complete(world, workloads, wanted)? || registries.read_contents(world, workloads, wanted)?;
        }
        let unasked: Vec<&Key> =
            rehearsal.wanted_config_maps.iter().filter(|key| asked.insert((*key).clone())).collect();
        for config_map in cluster.map(|cluster| cluster.config_maps(&unasked)).transpose()?.into_iter().flatten() {
            has_news |= Arc::make_mut(&mut world.objects).insert(Arc::new(config_map)).is_none();
        }
        if let Some(cluster) = cluster.filter(|_| terms.asks_webhooks) {
            has_news |= consult::webhooks(world, &rehearsal.questions, cluster)?;
        }
        Ok(has_news || (terms.runs_engines && consult::engines(world, &rehearsal.questions)))
    }

    /// `findings` are the rehearsal's. A caller that is done with it can spare a copy of them.
    pub(crate) fn report(
        &self,
        change: &Change,
        rehearsal: &Rehearsal,
        mut findings: Vec<Finding>,
    ) -> Result<Report, Error> {
        let (terms, Detected { world, psp_basis, assumptions, gaps, unjudged, source, .. }) =
            (self.terms, &self.detected);
        findings.extend(unjudged.iter().cloned());
        findings.extend(snapshot_age::finding(source, change.now));
        findings.sort_by_key(Finding::rank);
        let mut assumptions = assumptions.clone();
        if world.version.has(Behaviour::Psp) && world.distro != Distro::Openshift {
            let state = if world.plugins.psp { "on" } else { "off" };
            assumptions.push(format!("PodSecurityPolicy admission is {state} today ({psp_basis})"));
        }
        assumptions.extend(rehearsal.assumptions.iter().cloned());
        let owners = terms.scope.narrow(&rehearsal.workloads, &mut findings)?;
        managers::attribute(&mut findings, &rehearsal.workloads, world);
        let affected: HashSet<_> =
            findings.iter().filter(|it| it.outcome != Outcome::Advice).map(|it| &it.object).collect();
        let unaffected = owners.difference(&affected).count();
        let today = jiff::tz::Offset::UTC.to_datetime(change.now).date();
        let suppressed = terms.accepted.set_aside(&mut findings, today);
        assumptions.extend(terms.notes.iter().cloned().chain(terms.accepted.expiries(today)));
        let lacks_workloads = unjudged.iter().any(|it| it.code == Code::NoWorkloads);
        let is_no_unknown = |gap: &&Gap| !(lacks_workloads && gap.code == GapCode::NoWorkloads);
        Ok(Report {
            schema: report::SCHEMA,
            from: world.version,
            to: change.to.unwrap_or(world.version),
            verdict: report::verdict(&findings, terms.fail_on),
            source: source.clone(),
            time: change.now,
            distro: world.distro,
            data_date: Tables::shipped_date(),
            change: ChangeSummary {
                upgrade: change.to.is_some(),
                drain: !change.roll.nodes.is_empty(),
                applied: change.apply.len() + change.edits.len() + change.undone.len(),
                etcd: change.etcd,
                deleted: change.delete.len(),
            },
            scope: terms.scope.describe(),
            nodes: world.objects.count("Node"),
            workloads: owners.len(),
            unaffected,
            findings,
            roll: rehearsal.roll.clone(),
            suppressed,
            assumptions,
            not_checked: Gap::joined(gaps.iter().chain(&rehearsal.gaps).filter(is_no_unknown).cloned()),
            fail_on: terms.fail_on.to_vec(),
            passages: rehearsal.passages.iter().filter(|it| owners.contains(&it.owner)).cloned().collect(),
        })
    }
}
