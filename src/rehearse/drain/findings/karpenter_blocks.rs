//! Nodes that Karpenter would never replace, and pods that it would delete.

use std::collections::BTreeSet;

use super::{DrainReporter, by_chance, uncertain};
use crate::json::Value;
use crate::json::redacted::REDACTED;
use crate::model::addons::karpenter::{
    AmiSelection, DO_NOT_DISRUPT, DisruptionWindow, NodePool, TerminationGracePeriod,
};
use crate::model::k8s::object::ObjectKey;
use crate::model::result::drain_summary::DrainStall;
use crate::model::result::finding::{Code, Finding, FixAdvice, Outcome, Role, Stage};
use crate::model::result::report::{NotChecked, NotCheckedCode};
use crate::rehearse::drain::log::{DriftBlocker, ForcedDeletion};
use crate::rehearse::drain::pods::PodLocation;
use crate::rehearse::drain::scale_up::ScaleUp;

const STALLS: (Outcome, Stage) = (Outcome::Breaks, Stage::Drain);

impl DrainReporter<'_> {
    pub(super) fn holds(&self) -> Vec<(Finding, DrainStall)> {
        let [first, second] = self.records.each_ref().map(|record| &record.holds);
        let all = first.iter().chain(second.iter().filter(|(hold, _)| !first.contains_key(hold)));
        let told = all.filter_map(|(hold, nodes)| {
            let impact = format!("Karpenter never brings {} to the new release", self.listed(nodes));
            let finding = self.held(*hold, nodes[0])?.so(impact);
            let is_in_both = first.contains_key(hold) && second.contains_key(hold);
            let finding = if is_in_both || !finding.certain { finding } else { by_chance(finding) };
            let (node, object) = (Some(self.node_name(nodes[0]).into()), finding.object.clone());
            let stall = DrainStall { node, pod: None, object, code: finding.code, certain: finding.certain };
            Some((finding, stall))
        });
        told.collect()
    }

    fn listed(&self, nodes: &[usize]) -> String {
        match nodes {
            [first, second] => format!("{} and {}", self.node_name(*first), self.node_name(*second)),
            [first, rest @ ..] if !rest.is_empty() => {
                format!("{} and {} more nodes", self.node_name(*first), rest.len())
            }
            _ => nodes.iter().map(|&node| self.node_name(node)).collect(),
        }
    }

    fn held(&self, hold: DriftBlocker, node: usize) -> Option<Finding> {
        let spec = |pool: usize| self.model.pools[pool].karpenter();
        Some(match hold {
            DriftBlocker::Image(pool) => self.pinned_image(spec(pool)?)?,
            DriftBlocker::Budget(pool) => {
                let expiry = spec(pool)?
                    .expire_after
                    .iter()
                    .map(|after| format!("; a node goes only as it expires, after {after}"));
                self.closed_pool(spec(pool)?, Outcome::Breaks)
                    .because(
                        Role::Today,
                        format!("its budgets allow no drifted node to go at any time{}", String::from_iter(expiry)),
                    )
                    .fixed_by(
                        "add `reasons: [Empty, Underutilized]` to the budgets of 0 nodes, or lift them for the upgrade",
                    )
            }
            DriftBlocker::UnreadyNodes(pool) => {
                let finding = self.closed_pool(spec(pool)?, Outcome::Breaks).identified_by(None, "unready");
                let finding = finding.because(Role::Today, "nodes that are not Ready use up its budget");
                uncertain(finding, "node-repair", "those nodes may be repaired or removed first")
                    .fixed_by("mend or delete the nodes that are not Ready")
            }
            DriftBlocker::NodeLimit(pool) => self
                .on_pool(
                    spec(pool)?,
                    Code::PoolAtLimit,
                    "a static pool at its limit of nodes cannot launch a replacement",
                    "/spec/limits",
                )
                .fixed_by("set limits.nodes above replicas"),
            DriftBlocker::Node(node) => {
                let message = format!("Disruption is blocked through the {DO_NOT_DISRUPT:?} annotation");
                let key = ObjectKey::built_in("Node", "", self.node_name(node));
                let evidence = vec![self.evidence(&key, "/metadata/annotations")];
                let finding =
                    Finding { evidence, ..Finding::new(Code::DoNotDisrupt, STALLS.0, STALLS.1, key, message) };
                unless_redacted(finding, self.model.drift.disruption_settings(node).hold.as_deref())
                    .fixed_by("take the annotation off the Node, or delete the Node when it may go")
            }
            DriftBlocker::Pod { pod_group, shape, is_there } => {
                let finding = self.finding(
                    pod_group,
                    Code::DoNotDisrupt,
                    STALLS,
                    format!("Pod has {DO_NOT_DISRUPT:?} annotation"),
                );
                let fix = FixAdvice::new(
                    "take the annotation off for the upgrade, or move the pod to a new node by hand",
                )
                .or("set terminationGracePeriod in the NodePool, which holds for nodes that are made from then on");
                let finding = unless_redacted(
                    Finding { fix: Some(fix), ..finding },
                    self.model.catalog.traits(shape).hold.as_deref(),
                );
                self.unless_graced(if is_there { finding } else { by_chance(finding) }, node)
            }
            DriftBlocker::NoNodeForPod(pod_group) => self.without_node(pod_group)?,
        })
    }

    fn on_pool(&self, pool: &NodePool, code: Code, message: &str, pointer: &str) -> Finding {
        let finding = Finding::new(code, STALLS.0, STALLS.1, pool.key.clone(), message.into());
        Finding { evidence: vec![self.evidence(&pool.key, pointer)], ..finding }
    }

    fn closed_pool(&self, pool: &NodePool, outcome: Outcome) -> Finding {
        let message = "No allowed disruptions for disruption reason Drifted due to blocking budget";
        Finding { outcome, ..self.on_pool(pool, Code::PoolBudgetBlocks, message, "/spec/disruption/budgets") }
    }

    fn pinned_image(&self, pool: &NodePool) -> Option<Finding> {
        let class = pool.class.as_ref()?;
        let AmiSelection::Pinned { terms, .. } = &class.image else { return None };
        let message =
            format!("EC2NodeClass {} pins {terms}, so its nodes do not drift when the control plane moves", class.name);
        let mut finding = self.on_pool(pool, Code::NodeImagePinned, &message, "/spec/template/spec/nodeClassRef");
        finding.evidence.extend(class.object.iter().map(|it| self.evidence(&it.key, "/spec/amiSelectorTerms")));
        let fix =
            FixAdvice::new("name the new release's image once the control plane has moved; --apply rehearses that")
                .or("select the image by an alias, such as al2023@latest");
        Some(Finding { fix: Some(fix), ..finding })
    }

    fn without_node(&self, pod_group: usize) -> Option<Finding> {
        let unschedulable = self.records.iter().find_map(|record| record.without_node.get(&pod_group))?;
        let finding =
            |code, why: &str| self.finding(pod_group, code, STALLS, format!("Not all pods would schedule: {why}"));
        let finding = match unschedulable.capped_by.and_then(|pool| Some((pool, self.model.pools[pool].karpenter()?))) {
            Some((number, pool)) => {
                let is_past = pool.passed_limit(&ScaleUp::new(self.model).usage[number]);
                let why = if is_past.is_some() {
                    "resource usage exceeds limit"
                } else {
                    "all available instance types exceed limits for nodepool"
                };
                let cause = is_past.map_or_else(
                    || format!("the limits of {} leave no room for a node that its pod needs", pool.key),
                    |resource| format!("{} is past its limit of {resource}, so it launches no node", pool.key),
                );
                let mut finding = finding(Code::PoolAtLimit, why).because(Role::Today, cause);
                finding.evidence.push(self.evidence(&pool.key, "/spec/limits"));
                finding.fixed_by(format!("raise the limits of {}", pool.key))
            }
            None => self.unsuited(finding(Code::NoPoolFits, &unschedulable.refusal.message), unschedulable.shape),
        };
        let unseen = self.model.pools.iter().filter_map(|pool| pool.karpenter()).find(|pool| !pool.is_seen);
        Some(match unseen {
            Some(pool) => uncertain(finding, "node-pools", &format!("{} is not in the input", pool.key)),
            None => self.with_uncertainty(finding, unschedulable, true),
        })
    }

    fn unsuited(&self, finding: Finding, shape: usize) -> Finding {
        let catalog = &self.model.catalog;
        let rule = |it: &Value| {
            format!("{} {} {}", it["key"].text(), it["operator"].text(), Vec::from_iter(it["values"].texts()).join(","))
        };
        let labels = catalog.requirement_sets(shape).into_iter().next().unwrap_or_default();
        let devices = catalog.requests(shape).map(|(name, _)| name).filter(|name| name.contains('/'));
        let needs: String =
            labels.iter().map(rule).chain(devices.map(String::from)).map(|it| format!("; {}", it.trim_end())).collect();
        let cause = "no NodePool can make a node with the labels, taints, zone and size that its pod needs";
        let finding = finding.because(Role::After, format!("{cause}{}", needs.replacen(';', ":", 1)));
        let mut pools = self.model.pools.iter().filter_map(|pool| pool.karpenter());
        match pools.find_map(|pool| Some((pool, pool.unready.as_ref()?))) {
            Some((pool, reason)) => finding
                .because(Role::Today, format!("{} is not ready, and launches nothing: {reason}", pool.key))
                .fixed_by(format!("mend {} or its node class", pool.key)),
            None => finding.fixed_by("give a NodePool those labels, zones or machine types"),
        }
    }

    /// A stall on one of Karpenter's nodes ends if that node has a grace period.
    pub(super) fn unless_graced(&self, finding: Finding, node: usize) -> Finding {
        match self.model.drift.disruption_settings(node).grace_period {
            TerminationGracePeriod::Unseen if finding.certain => uncertain(
                finding,
                "node-pools",
                "its NodeClaim, which is not in the input, may have a terminationGracePeriod",
            ),
            _ => finding,
        }
    }

    /// What only slows the roll, or costs a pod.
    pub(super) fn delays(&self) -> Vec<Finding> {
        let model = self.model;
        let forced = self.records[0].forced.iter().map(|(&pod_group, ForcedDeletion { node, broken_budget })| {
            let period = match &model.drift.disruption_settings(*node).grace_period {
                TerminationGracePeriod::Of(period) => period.as_str(),
                _ => "",
            };
            let guard =
                broken_budget.map_or("what guards it".into(), |budget| model.budgets[budget].budget.key.to_string());
            let message = format!(
                "its pod is deleted when its node's terminationGracePeriod of {period} ends, in spite of {guard}"
            );
            self.finding(pod_group, Code::PodDeletedByForce, (Outcome::Disrupts, Stage::Drain), message)
                .fixed_by("move the pod to a new node by hand, at a time of your choosing")
        });
        let pools = model.pools.iter().enumerate().filter(|(_, pool)| self.is_drifting(&pool.nodes));
        let later = pools.filter_map(|(number, pool)| {
            let DisruptionWindow::From(time) = model.drift.windows.get(&number)? else { return None };
            let impact = format!("its nodes wait until {} UTC", time.strftime("%Y-%m-%d %H:%M"));
            Some(
                self.closed_pool(pool.karpenter()?, Outcome::Advice)
                    .so(impact)
                    .fixed_by("plan the upgrade for a time when its budgets are open"),
            )
        });
        let waited_for =
            model.pods.iter().filter(|pod| match (pod.place, model.catalog.traits(pod.shape).hold.as_deref()) {
                (PodLocation::On(node), Some(hold))
                    if self.is_drifting(&[node]) && !self.records[0].forced.contains_key(&pod.pod_group) =>
                {
                    (hold == "true" && model.finishes(*pod)) || hold.parse::<jiff::SignedDuration>().is_ok()
                }
                _ => false,
            });
        let waits = BTreeSet::from_iter(waited_for.map(|pod| pod.pod_group)).into_iter().map(|pod_group| {
            self.finding(
                pod_group,
                Code::DoNotDisrupt,
                (Outcome::Advice, Stage::Drain),
                format!("Pod has {DO_NOT_DISRUPT:?} annotation"),
            )
            .so("its node waits until the pod finishes, or the annotation's time is up")
            .fixed_by("allow for that wait in the upgrade")
        });
        forced.chain(later).chain(waits).collect()
    }

    pub(super) fn is_drifting(&self, nodes: &[usize]) -> bool {
        self.procedure.has_drift && nodes.iter().any(|&node| self.model.drift.is_karpenters(node) && self.chosen[node])
    }

    /// Files whose nodes name a NodePool that they lack. Its budgets, limits or image may stall the upgrade for good.
    pub(super) fn unseen_pools(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        if self.model.state.world.is_listed {
            return findings;
        }
        for pool in self.model.pools.iter().filter(|pool| self.is_drifting(&pool.nodes)) {
            let Some(spec) = pool.karpenter().filter(|spec| !spec.is_seen) else { continue };
            let message = "it decides whether its nodes are replaced, and is not in the input".into();
            let finding =
                Finding::unknown(Code::NodePoolUnknown, Stage::Drain, &spec.key, "node-pools".into(), message);
            findings
                .push(finding.fixed_by("add `kubectl get nodepools,nodeclaims,ec2nodeclasses -o json` to the input"));
        }
        findings
    }

    pub(super) fn not_checked_of_autoscalers(&self) -> [Option<NotChecked>; 3] {
        let pools = || self.model.pools.iter().filter_map(|pool| Some((pool, pool.karpenter()?)));
        let is_unknown = |nodes: &[usize]| !self.model.state.world.is_listed && self.is_drifting(nodes);
        let unseen = pools()
            .filter(|(pool, spec)| !spec.is_seen && !is_unknown(&pool.nodes))
            .map(|(_, spec)| spec.key.name.to_string());
        let classes =
            pools().filter(|(pool, _)| self.is_drifting(&pool.nodes)).filter_map(|(_, spec)| spec.class.as_ref());
        let unsure = classes.filter(|class| class.image == AmiSelection::Unseen).map(|class| class.name.clone());
        let guessed =
            self.records[0].guessed.iter().map(|&pod_group| self.model.pod_groups[pod_group].owner.to_string());
        [
            NotChecked::listing(
                NotCheckedCode::Autoscalers,
                "the limits, budgets and images of NodePools that are not in the input",
                unseen,
            ),
            NotChecked::listing(
                NotCheckedCode::Autoscalers,
                "whether the new release's image is selected by the node classes",
                unsure,
            ),
            NotChecked::listing(NotCheckedCode::Autoscalers, "whether the provider has a machine type for", guessed),
        ]
    }
}

fn unless_redacted(finding: Finding, annotation: Option<&str>) -> Finding {
    match annotation {
        Some(REDACTED) => {
            uncertain(finding, "do-not-disrupt", "the snapshot does not have the annotation's value; take a new one")
        }
        _ => finding,
    }
}
