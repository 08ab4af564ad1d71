//! What a drain costs even when it goes well.

use super::{DrainReporter, by_chance};
use crate::change::drain_procedure::BarePodPolicy;
use crate::json::Value;
use crate::model::cluster::live_pod::PodPhase;
use crate::model::result::drain_summary::NodeUpgradeMethod;
use crate::model::result::finding::{Cause, Code, Finding, FixAdvice, Outcome, Role, Stage};
use crate::rehearse::drain::pod_inventory::PodManager;
use crate::rehearse::drain::pods::PodLocation;

const BREAKS: (Outcome, Stage) = (Outcome::Breaks, Stage::Drain);
const DISRUPTS: (Outcome, Stage) = (Outcome::Disrupts, Stage::Drain);

impl DrainReporter<'_> {
    /// These are lost whenever the node is drained, so a stall that comes first does not hide them.
    pub(super) fn losses(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (number, pod_group) in self.model.pod_groups.iter().enumerate() {
            let pods = pod_group
                .members
                .iter()
                .map(|&pod| self.model.pods.get(pod))
                .filter(|pod| pod.phase != PodPhase::Finished);
            let mut drained = pods.filter_map(|pod| match pod.place {
                PodLocation::On(node) if self.chosen[node] => Some((pod, node)),
                _ => None,
            });
            findings.extend(drained.clone().find_map(|(pod, node)| self.local_volume(number, pod.shape, node)));
            findings.extend(drained.find_map(|(pod, node)| {
                match pod_group.managed_by {
                    PodManager::Nobody => Some(self.bare_pod(number, Some(node))),
                    PodManager::Job => {
                        let is_awaited = self.model.catalog.traits(pod.shape).hold.as_deref() == Some("true")
                            && self.is_drifting(&[node]);
                        (pod.phase == PodPhase::Running && !is_awaited).then(|| self.job(number))
                    }
                    PodManager::NodeName => (self.procedure_on(node).method == NodeUpgradeMethod::Replace)
                        .then(|| self.node_name_lost(number, node)),
                    PodManager::Controller => self.host_data(number, pod.shape, node),
                    _ => None,
                }
            }));
        }
        findings
    }

    pub(super) fn bare_pod(&self, pod_group: usize, node: Option<usize>) -> Finding {
        let procedure = node.map_or(self.procedure, |node| self.procedure_on(node));
        let node = node.map_or("its node", |node| self.node_name(node));
        let is_owned = self.model.pod_groups[pod_group].managed_by == PodManager::LooseOwner;
        let (message, impact) = match procedure.bare_pods {
            BarePodPolicy::Refused => (
                "cannot delete Pods that declare no controller (use --force to override)",
                format!(
                    "kubectl refuses to drain {node}; with --force, the pod is gone {}",
                    if is_owned { "unless its owner makes another" } else { "for good" }
                ),
            ),
            _ => ("the pod has no controller, so nothing replaces it", format!("it is gone for good with {node}")),
        };
        let fix = FixAdvice::new("delete it if nobody needs it").or("run it from a Deployment, a StatefulSet or a Job");
        Finding { impact: Some(impact), fix: Some(fix), ..self.finding(pod_group, Code::BarePodLost, BREAKS, message) }
    }

    fn job(&self, pod_group: usize) -> Finding {
        let source = &self.model.pod_groups[pod_group].source;
        let object = self.model.state.world.objects.get(source).map(|it| it.value()).unwrap_or_default();
        let spec = object["spec"]["jobTemplate"]["spec"].present().unwrap_or(&object["spec"]);
        let is_about_evictions =
            |rule: &&Value| rule["onPodConditions"].items().iter().any(|it| it["type"] == "DisruptionTarget");
        let action =
            spec["podFailurePolicy"]["rules"].items().iter().find(is_about_evictions).map(|it| it["action"].text());
        let is_last_try = spec["backoffLimit"]
            .as_u64()
            .is_some_and(|limit| limit <= object["status"]["failed"].as_u64().unwrap_or(0));
        let cost = match action {
            Some("Ignore") => "",
            _ if action == Some("FailJob") || is_last_try => ", and the Job fails with no retry",
            _ => ", and it counts against the Job's backoffLimit",
        };
        let message = format!("a running pod is evicted: its progress is lost{cost}");
        let mut fix = FixAdvice::new("let the Job finish before its node is drained");
        if !cost.is_empty() {
            fix = fix.or(
                "ignore the DisruptionTarget condition in its podFailurePolicy, so that the eviction costs no retry",
            );
        }
        Finding { fix: Some(fix), ..self.finding(pod_group, Code::JobInterrupted, DISRUPTS, message) }
    }

    pub(super) fn local_volume(&self, pod_group: usize, shape: usize, node: usize) -> Option<Finding> {
        let mut volumes =
            self.model.catalog.traits(shape).volumes.iter().filter(|_| self.procedure_on(node).method.wipes_nodes());
        let claim = &volumes.find(|volume| volume.lives_on(&self.model.nodes[node]))?.claim;
        let cause = format!("{claim} is on the disks of {}, which the upgrade throws away", self.node_name(node));
        let mut finding =
            self.finding(pod_group, Code::LocalVolumeLost, BREAKS, "its local volume is lost with its node");
        finding.evidence.push(self.evidence(claim, "/spec/volumeName"));
        Some(Finding {
            impact: Some("the data is gone for good".into()),
            caused_by: vec![Cause::new(Role::After, cause).by(Some(claim.clone()))],
            fix: Some(
                FixAdvice::new("move the data to a volume that outlives its node")
                    .or("if other replicas hold the data, delete each claim as its node goes, and let that replica catch up before the next"),
            ),
            ..finding
        })
    }

    /// Whether that folder holds anything worth keeping is not ours to know.
    fn host_data(&self, pod_group: usize, shape: usize, node: usize) -> Option<Finding> {
        let folder = self
            .model
            .catalog
            .traits(shape)
            .host_data
            .as_ref()
            .filter(|_| self.procedure_on(node).method.wipes_nodes())?;
        let message = format!("whatever it keeps in the hostPath {folder} is lost with its node");
        let finding = self.finding(pod_group, Code::LocalVolumeLost, (Outcome::Changes, Stage::Drain), message);
        Some(
            finding
                .identified_by(None, folder)
                .fixed_by("if that data matters, move it to a volume that outlives its node"),
        )
    }

    fn node_name_lost(&self, pod_group: usize, node: usize) -> Finding {
        let message =
            format!("its template sets nodeName: {}, and the new node has another name", self.node_name(node));
        self.finding(pod_group, Code::NodeLabelLost, (Outcome::Breaks, Stage::Scheduling), message)
            .fixed_by("select a label of the node pool in place of one node's name")
    }

    /// Worded alike for every workload, so that they make one entry.
    pub(super) fn outages(&self) -> Vec<Finding> {
        let is_unschedulable = |pod_group: &usize| {
            self.records[0].unschedulable_pods.get(pod_group).is_some_and(|it| it.has_no_replica_left)
        };
        let [first, second] = self.records.each_ref().map(|record| &record.outages);
        let has_wide_waves = self.procedure.method != NodeUpgradeMethod::Drain && self.records[1].nodes_at_once > 1;
        let by_luck = second.keys().filter(|pod_group| has_wide_waves && !first.contains_key(pod_group));
        let all = first
            .iter()
            .map(|(pod_group, (_, is_certain))| (pod_group, *is_certain))
            .chain(by_luck.map(|it| (it, false)));
        let finding = |(&pod_group, is_certain): (&usize, bool)| {
            let message = "no replica is ready from the eviction until a replacement has started";
            let finding = self.finding(pod_group, Code::AllReplicasEvicted, DISRUPTS, message);
            let finding =
                finding.fixed_by("where that matters, run two replicas under a budget with maxUnavailable: 1");
            if is_certain { finding } else { by_chance(finding) }
        };
        all.filter(|(pod_group, _)| !is_unschedulable(pod_group)).map(finding).collect()
    }
}
