//! Why a pod's nodes do not suit it, and what would.

use super::WorkloadCase;
use super::failure::Diagnosis;
use crate::model::result::finding::{Cause, Finding, FixAdvice, Likelihood, Outcome, Role};
use crate::rehearse::findings::FailureOnset;
use crate::simulate::kubelet::node_needs::{NodeNeed, NodeUncertainty, UnmetNeed};

const MOST_NAMED_NODES: usize = 5;

impl WorkloadCase<'_> {
    /// The finding for a requirement on the node that may or may not stop the pod. `is_replaced` says that the change
    /// replaces its pods.
    pub(in crate::rehearse) fn node_risk(&self, unmet: &UnmetNeed, is_replaced: bool) -> Finding {
        let (causes, fix) = diagnose(unmet);
        let owner = self.workload.owner.clone();
        let finding = Finding::new(unmet.need.code(), Outcome::Breaks, unmet.stage, owner, unmet.message.clone());
        let finding = self.with_evidence(Finding {
            caused_by: causes.into_iter().flatten().collect(),
            impact: impact(&unmet.need),
            fix: Some(fix),
            ..finding.identified_by(unmet.need.container(), lasting_cause(&unmet.need))
        });
        let is_about_profile = matches!(unmet.need, NodeNeed::AppArmor { .. });
        match unmet.uncertainty {
            Some(NodeUncertainty::OtherNodes) if is_about_profile => self.profile_on_some_nodes(finding, is_replaced),
            Some(NodeUncertainty::OtherNodes) => {
                finding.at_risk(Likelihood::Likely).uncertain("its pods may land on other nodes instead")
            }
            Some(NodeUncertainty::OtherImage) => {
                finding.at_risk(Likelihood::Likely).uncertain("the node group may be moved to another image instead")
            }
            Some(NodeUncertainty::DockerMayStay) => finding
                .at_risk(Likelihood::Possible)
                .uncertain("Docker may stay installed, though it no longer sees the pods"),
            Some(NodeUncertainty::SeparateNodes) => finding.uncertain("only pods on the same node conflict"),
            Some(NodeUncertainty::SelinuxMayBeOff) => {
                finding.at_risk(Likelihood::Possible).uncertain("its nodes may not have SELinux")
            }
            None if unmet.need == NodeNeed::DockerSocket => {
                finding.uncertain("the pod starts, and fails only if it uses the socket")
            }
            None => finding.at_risk(Likelihood::Likely),
        }
    }

    fn profile_on_some_nodes(&self, finding: Finding, is_replaced: bool) -> Finding {
        if self.workload.id.source.is("DaemonSet") {
            let outcome = FailureOnset { fails_today: true, is_triggered: false }.outcome();
            return Finding { outcome, ..finding }.in_manifest(self.workload.is_undeployed());
        }
        let finding = finding.uncertain("the scheduler does not know of profiles, and may pick any of them");
        let gets_new_pods = self.workload.edited || (is_replaced && self.workload.runs_today());
        if gets_new_pods { finding } else { finding.at_risk(Likelihood::Possible) }
    }
}

pub(super) fn diagnose(unmet: &UnmetNeed) -> Diagnosis {
    let after = |summary: String| Some(Cause::new(Role::After, summary));
    let (cause, fix) = match &unmet.need {
        NodeNeed::HostPath(_) | NodeNeed::Sysctl(_) => match &unmet.row {
            Some(row) => (after(format!("see {}", row.source)), row.instead.as_str()),
            None => (None, "take it out of the pod"),
        },
        NodeNeed::Schema1 { .. } => (None, "build the image again, or copy it with `skopeo copy --format v2s2`"),
        NodeNeed::AppArmor { profile, .. } => {
            let lacking = unmet.nodes.len();
            let all = unmet.eligible_nodes;
            let summary = match &unmet.nodes[..lacking.min(MOST_NAMED_NODES)] {
                [] => format!("{profile} is not available on the new nodes"),
                names => format!(
                    "{profile} is not available on {lacking} of the {all} nodes that it can land on: {}",
                    names.join(", ")
                ),
            };
            let fix =
                "turn AppArmor on there and load the profile, or keep the pod off those nodes with a node selector";
            (after(summary), fix)
        }
        NodeNeed::DockerSocket => (
            after("its nodes no longer run their pods with Docker".into()),
            "use the new runtime's socket, or a builder that needs no daemon",
        ),
        NodeNeed::SelinuxLabel { claim, sharers, .. } => (
            after(format!("{sharers} share the PersistentVolumeClaim {claim}, with different SELinux labels")),
            "set spec.securityContext.seLinuxChangePolicy: Recursive in each of those pods",
        ),
    };
    let machine = unmet.machine.as_ref().and_then(|machine| after(format!("its nodes have {machine}")));
    (vec![cause, machine], FixAdvice::new(fix))
}

pub(super) fn impact(need: &NodeNeed) -> Option<String> {
    match need {
        NodeNeed::SelinuxLabel { .. } => Some("whichever pod comes second to a node stays in ContainerCreating".into()),
        _ => None,
    }
}

/// What tells this requirement from another of the same code. Fingerprints hash this.
pub(super) fn lasting_cause(need: &NodeNeed) -> &str {
    match need {
        NodeNeed::HostPath(cause)
        | NodeNeed::Sysctl(cause)
        | NodeNeed::AppArmor { profile: cause, .. }
        | NodeNeed::SelinuxLabel { volume: cause, .. } => cause,
        NodeNeed::Schema1 { .. } | NodeNeed::DockerSocket => "",
    }
}
