//! Adds to a roll's summary the evictions that an admission policy denies, whatever their order.

use std::collections::{BTreeMap, BTreeSet};

use super::DrainRehearsal;
use crate::model::cluster::live_pod::PodPhase;
use crate::model::cluster::workload;
use crate::model::result::drain_summary::DrainStall;
use crate::model::result::finding::{Code, Finding, Outcome, Stage};
use crate::rehearse::state::SimulatedWorld;

impl DrainRehearsal {
    pub(in crate::rehearse) fn add_refused_evictions(&mut self, state: &SimulatedWorld, findings: &[Finding]) {
        let refusals = findings.iter().filter(|it| {
            (it.code, it.stage, it.outcome) == (Code::AdmissionPolicyRefuses, Stage::Drain, Outcome::Breaks)
        });
        let refused = BTreeMap::from_iter(refusals.map(|it| (&it.object, it.code)));
        let Some(summary) = self.summary.as_mut().filter(|_| !refused.is_empty()) else { return };
        let drained = self.nodes.iter().zip(&self.chosen).filter(|(_, is_chosen)| **is_chosen);
        let drained = BTreeSet::from_iter(drained.map(|(node, _)| node.name.as_str()));
        let (mut stalled, mut first_pods) = (BTreeSet::new(), BTreeMap::new());
        for pod in state.world.pods.iter().filter(|pod| pod.phase != PodPhase::Finished) {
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
            if !summary.stalls.iter().any(|stall| stall.object == *owner && stall.certain) {
                summary.stalls.push(DrainStall { node, pod, object: owner.clone(), code, certain: true });
            }
        }
        summary.plan.take_if(|_| stalled.is_empty());
        summary.leave_out(&stalled);
    }
}
