//! Words what the two playings of a roll show.

mod holds;
mod losses;
mod silent_nodes;
mod stalls;
mod strandings;

use std::collections::{BTreeMap, BTreeSet};

use super::cast::Cast;
use super::record::Record;
use crate::change::roll::Procedure;
use crate::model::finding::{Code, Evidence, Finding, Outcome, Stage};
use crate::model::object::Key;
use crate::model::report::{Gap, GapCode};
use crate::model::roll;

const BY_CHANCE: &str =
    "this hangs on the order in which pods are evicted, and on which nodes the scheduler picks for them";

pub(super) struct Telling<'a> {
    pub(super) cast: &'a Cast<'a>,
    pub(super) procedure: &'a Procedure,
    pub(super) chosen: &'a [bool],
    pub(super) records: &'a [Record; 2],
}

impl Telling<'_> {
    pub(super) fn findings(&self) -> (Vec<Finding>, Vec<roll::Stall>) {
        let (mut findings, mut stalls) = self.stalls();
        let silent = self.silent_nodes().into_iter().map(|node| self.never_empties(node));
        for (finding, stall) in silent.chain(self.holds()) {
            findings.push(finding);
            stalls.push(stall);
        }
        findings
            .extend(self.strandings().into_iter().chain(self.losses()).chain(self.preemptions()).chain(self.outages()));
        findings.extend(self.delays().into_iter().chain(self.unseen_pools()));
        // One owner may have many workloads or pods that meet the same end.
        let mut worst: BTreeMap<String, Finding> = BTreeMap::new();
        for finding in findings {
            let rank = |it: &Finding| (it.outcome, !it.certain);
            if worst.get(&finding.fingerprint).is_none_or(|known| rank(&finding) < rank(known)) {
                worst.insert(finding.fingerprint.clone(), finding);
            }
        }
        (worst.into_values().collect(), stalls)
    }

    pub(super) fn gaps(&self) -> Vec<Gap> {
        let cast = self.cast;
        let displaced = self.records[0].displaced.iter().map(|&family| &cast.families[family]);
        let (mut claims, mut placed_by_others) = (BTreeSet::new(), BTreeSet::new());
        for family in displaced {
            for traits in family.members.iter().map(|&pod| cast.catalog.traits(cast.pods.get(pod).shape)) {
                claims.extend(&traits.unseen_claims);
                placed_by_others.extend(traits.has_other_rules.then_some(&family.owner));
            }
        }
        let habits = cast.budgets.iter().filter_map(|covering| covering.steward.habit());
        let unseen = habits.filter_map(|habit| Some(format!("{}: {}", habit.operator, habit.unseen.as_ref()?)));
        let has_no_pods = cast.state.world.pods.is_empty() && !cast.nodes.is_empty() && !cast.pods.is_empty();
        [
            has_no_pods.then(|| {
                Gap::plain(
                    GapCode::NoPods,
                    "where pods really run: the input has none, so they were placed by simulation",
                )
            }),
            Gap::listing(
                GapCode::NoPods,
                "replicas that fit none of the input's nodes, and are taken to run elsewhere",
                self.records[0].unplaced.iter().map(|&family| cast.families[family].owner.to_string()),
            ),
            Gap::listing(
                GapCode::Volumes,
                "which nodes can reach the volumes of",
                claims.iter().map(ToString::to_string),
            ),
            Gap::listing(
                GapCode::Schedulers,
                "other schedulers' and devices' rules for",
                placed_by_others.iter().map(ToString::to_string),
            ),
            Gap::listing(GapCode::Operators, "what operators wait for", unseen),
        ]
        .into_iter()
        .chain(self.gaps_of_autoscalers())
        .flatten()
        .collect()
    }

    fn finding(
        &self,
        family: usize,
        code: Code,
        (outcome, stage): (Outcome, Stage),
        message: impl Into<String>,
    ) -> Finding {
        let family = &self.cast.families[family];
        let workload = family.workload.map(|workload| &self.cast.state.workloads[workload]);
        let template = workload.filter(|workload| workload.definition.is_some());
        let evidence = template.map(|it| self.evidence(&it.id.source, &format!("{}/spec", it.template_pointer())));
        Finding {
            evidence: evidence.into_iter().collect(),
            ..Finding::new(code, outcome, stage, family.owner.clone(), message.into())
        }
    }

    fn evidence(&self, object: &Key, pointer: &str) -> Evidence {
        let origin = self.cast.state.world.objects.get(object).and_then(|object| object.origin.clone());
        Evidence { object: object.clone(), pointer: pointer.into(), origin }
    }

    fn procedure_on(&self, node: usize) -> &Procedure {
        if self.is_drifting(&[node]) { Procedure::karpenters() } else { self.procedure }
    }

    fn node_name(&self, node: usize) -> &str {
        self.cast.nodes.get(node).map_or("a surge node", |node| &node.name)
    }
}

/// What would break becomes unknown, for want of the fact `gap`.
fn doubted(finding: Finding, gap: &str, why: &str) -> Finding {
    let finding = finding.doubted(why);
    if finding.outcome == Outcome::Breaks { finding.lacking(gap.into()) } else { finding }
}

fn by_chance(finding: Finding) -> Finding {
    doubted(finding, "scheduling-order", BY_CHANCE)
}
