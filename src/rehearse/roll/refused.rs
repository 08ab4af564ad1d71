//! Adds to a roll's summary the evictions that an admission policy denies, whatever their order.

use std::collections::{BTreeMap, BTreeSet};

use super::Drains;
use crate::model::finding::{Code, Finding, Outcome, Stage};
use crate::model::live_pod::Phase;
use crate::model::roll::Stall;
use crate::model::workload;
use crate::rehearse::state::State;

impl Drains {
    pub(in crate::rehearse) fn add_refused_evictions(&mut self, state: &State, findings: &[Finding]) {
        let refusals = findings.iter().filter(|it| {
            (it.code, it.stage, it.outcome) == (Code::AdmissionPolicyRefuses, Stage::Drain, Outcome::Breaks)
        });
        let refused = BTreeMap::from_iter(refusals.map(|it| (&it.object, it.code)));
        let Some(roll) = self.summary.as_mut().filter(|_| !refused.is_empty()) else { return };
        let drained = self.nodes.iter().zip(&self.chosen).filter(|(_, is_chosen)| **is_chosen);
        let drained = BTreeSet::from_iter(drained.map(|(node, _)| node.name.as_str()));
        let (mut stalled, mut first_pods) = (BTreeSet::new(), BTreeMap::new());
        for pod in state.world.pods.iter().filter(|pod| pod.phase != Phase::Finished) {
            let owner =
                workload::position_of(pod, &state.workloads, &state.world.objects).map(|at| &state.workloads[at].owner);
            let node = pod.node.as_deref().filter(|node| drained.contains(node));
            if let Some((owner, node)) = owner.filter(|owner| refused.contains_key(owner)).zip(node) {
                stalled.insert(node.to_owned());
                let found = (node, &*pod.name);
                first_pods.entry(owner).and_modify(|first| *first = found.min(*first)).or_insert(found);
            }
        }
        for (owner, code) in refused {
            // With no pods in the input, which nodes it holds up is not known.
            let (node, pod) = first_pods.get(owner).map(|&(node, pod)| (node.into(), pod.into())).unzip();
            if !roll.stalls.iter().any(|stall| stall.object == *owner && stall.certain) {
                roll.stalls.push(Stall { node, pod, object: owner.clone(), code, certain: true });
            }
        }
        roll.plan.take_if(|_| stalled.is_empty());
        roll.leave_out(&stalled);
    }
}
