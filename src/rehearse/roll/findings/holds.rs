//! Nodes that Karpenter would never replace, and pods that it would delete.

use std::collections::BTreeSet;

use super::{Telling, by_chance, doubted};
use crate::model::finding::{Code, Finding, Fix, Outcome, Role, Stage};
use crate::model::json::Value;
use crate::model::karpenter::{DO_NOT_DISRUPT, GracePeriod, ImageChoice, NodePool, Window};
use crate::model::object::Key;
use crate::model::redact::REDACTED;
use crate::model::report::{Gap, GapCode};
use crate::model::roll::Stall;
use crate::rehearse::roll::growth::Growth;
use crate::rehearse::roll::pods::Place;
use crate::rehearse::roll::record::{Forced, Hold};

const STALLS: (Outcome, Stage) = (Outcome::Breaks, Stage::Drain);

impl Telling<'_> {
    pub(super) fn holds(&self) -> Vec<(Finding, Stall)> {
        let [first, second] = self.records.each_ref().map(|record| &record.holds);
        let all = first.iter().chain(second.iter().filter(|(hold, _)| !first.contains_key(hold)));
        let told = all.filter_map(|(hold, nodes)| {
            let impact = format!("Karpenter never brings {} to the new release", self.listed(nodes));
            let finding = self.held(*hold, nodes[0])?.so(impact);
            let is_in_both = first.contains_key(hold) && second.contains_key(hold);
            let finding = if is_in_both || !finding.certain { finding } else { by_chance(finding) };
            let (node, object) = (Some(self.node_name(nodes[0]).into()), finding.object.clone());
            let stall = Stall { node, pod: None, object, code: finding.code, certain: finding.certain };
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

    fn held(&self, hold: Hold, node: usize) -> Option<Finding> {
        let spec = |pool: usize| self.cast.pools[pool].karpenter();
        Some(match hold {
            Hold::Image(pool) => self.pinned_image(spec(pool)?)?,
            Hold::Budget(pool) => {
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
            Hold::UnreadyNodes(pool) => {
                let finding = self.closed_pool(spec(pool)?, Outcome::Breaks).identified_by(None, "unready");
                let finding = finding.because(Role::Today, "nodes that are not Ready use up its budget");
                doubted(finding, "node-repair", "those nodes may be repaired or removed first")
                    .fixed_by("mend or delete the nodes that are not Ready")
            }
            Hold::NodeLimit(pool) => self
                .on_pool(
                    spec(pool)?,
                    Code::PoolAtLimit,
                    "a static pool at its limit of nodes cannot launch a replacement",
                    "/spec/limits",
                )
                .fixed_by("set limits.nodes above replicas"),
            Hold::Node(node) => {
                let message = format!("Disruption is blocked through the {DO_NOT_DISRUPT:?} annotation");
                let key = Key::built_in("Node", "", self.node_name(node));
                let evidence = vec![self.evidence(&key, "/metadata/annotations")];
                let finding =
                    Finding { evidence, ..Finding::new(Code::DoNotDisrupt, STALLS.0, STALLS.1, key, message) };
                unless_redacted(finding, self.cast.drift.tenure(node).hold.as_deref())
                    .fixed_by("take the annotation off the Node, or delete the Node when it may go")
            }
            Hold::Pod { family, shape, is_there } => {
                let finding =
                    self.finding(family, Code::DoNotDisrupt, STALLS, format!("Pod has {DO_NOT_DISRUPT:?} annotation"));
                let fix = Fix::new("take the annotation off for the upgrade, or move the pod to a new node by hand")
                    .or("set terminationGracePeriod in the NodePool, which holds for nodes that are made from then on");
                let finding = unless_redacted(
                    Finding { fix: Some(fix), ..finding },
                    self.cast.catalog.traits(shape).hold.as_deref(),
                );
                self.unless_graced(if is_there { finding } else { by_chance(finding) }, node)
            }
            Hold::Homeless(family) => self.homeless(family)?,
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
        let ImageChoice::Pinned { terms, .. } = &class.image else { return None };
        let message =
            format!("EC2NodeClass {} pins {terms}, so its nodes do not drift when the control plane moves", class.name);
        let mut finding = self.on_pool(pool, Code::NodeImagePinned, &message, "/spec/template/spec/nodeClassRef");
        finding.evidence.extend(class.object.iter().map(|it| self.evidence(&it.key, "/spec/amiSelectorTerms")));
        let fix = Fix::new("name the new release's image once the control plane has moved; --apply rehearses that")
            .or("select the image by an alias, such as al2023@latest");
        Some(Finding { fix: Some(fix), ..finding })
    }

    fn homeless(&self, family: usize) -> Option<Finding> {
        let stranding = self.records.iter().find_map(|record| record.homeless.get(&family))?;
        let finding =
            |code, why: &str| self.finding(family, code, STALLS, format!("Not all pods would schedule: {why}"));
        let finding = match stranding.capped_by.and_then(|pool| Some((pool, self.cast.pools[pool].karpenter()?))) {
            Some((number, pool)) => {
                let is_past = pool.passed_limit(&Growth::new(self.cast).usage[number]);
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
            None => self.unsuited(finding(Code::NoPoolFits, &stranding.refusal.message), stranding.shape),
        };
        let unseen = self.cast.pools.iter().filter_map(|pool| pool.karpenter()).find(|pool| !pool.is_seen);
        Some(match unseen {
            Some(pool) => doubted(finding, "node-pools", &format!("{} is not in the input", pool.key)),
            None => self.with_doubts(finding, stranding, true),
        })
    }

    fn unsuited(&self, finding: Finding, shape: usize) -> Finding {
        let catalog = &self.cast.catalog;
        let rule = |it: &Value| {
            format!("{} {} {}", it["key"].text(), it["operator"].text(), Vec::from_iter(it["values"].texts()).join(","))
        };
        let labels = catalog.wishes(shape).into_iter().next().unwrap_or_default();
        let devices = catalog.requests(shape).map(|(name, _)| name).filter(|name| name.contains('/'));
        let needs: String =
            labels.iter().map(rule).chain(devices.map(String::from)).map(|it| format!("; {}", it.trim_end())).collect();
        let cause = "no NodePool can make a node with the labels, taints, zone and size that its pod needs";
        let finding = finding.because(Role::After, format!("{cause}{}", needs.replacen(';', ":", 1)));
        let mut pools = self.cast.pools.iter().filter_map(|pool| pool.karpenter());
        match pools.find_map(|pool| Some((pool, pool.unready.as_ref()?))) {
            Some((pool, reason)) => finding
                .because(Role::Today, format!("{} is not ready, and launches nothing: {reason}", pool.key))
                .fixed_by(format!("mend {} or its node class", pool.key)),
            None => finding.fixed_by("give a NodePool those labels, zones or machine types"),
        }
    }

    /// A stall on one of Karpenter's nodes ends if that node has a grace period.
    pub(super) fn unless_graced(&self, finding: Finding, node: usize) -> Finding {
        match self.cast.drift.tenure(node).grace_period {
            GracePeriod::Unseen if finding.certain => doubted(
                finding,
                "node-pools",
                "its NodeClaim, which is not in the input, may have a terminationGracePeriod",
            ),
            _ => finding,
        }
    }

    /// What only slows the roll, or costs a pod.
    pub(super) fn delays(&self) -> Vec<Finding> {
        let cast = self.cast;
        let forced = self.records[0].forced.iter().map(|(&family, Forced { node, broken_budget })| {
            let period = match &cast.drift.tenure(*node).grace_period {
                GracePeriod::Of(period) => period.as_str(),
                _ => "",
            };
            let guard =
                broken_budget.map_or("what guards it".into(), |budget| cast.budgets[budget].budget.key.to_string());
            let message = format!(
                "its pod is deleted when its node's terminationGracePeriod of {period} ends, in spite of {guard}"
            );
            self.finding(family, Code::PodDeletedByForce, (Outcome::Disrupts, Stage::Drain), message)
                .fixed_by("move the pod to a new node by hand, at a time of your choosing")
        });
        let pools = cast.pools.iter().enumerate().filter(|(_, pool)| self.is_drifting(&pool.nodes));
        let later = pools.filter_map(|(number, pool)| {
            let Window::From(time) = cast.drift.windows.get(&number)? else { return None };
            let impact = format!("its nodes wait until {} UTC", time.strftime("%Y-%m-%d %H:%M"));
            Some(
                self.closed_pool(pool.karpenter()?, Outcome::Advice)
                    .so(impact)
                    .fixed_by("plan the upgrade for a time when its budgets are open"),
            )
        });
        let waited_for =
            cast.pods.iter().filter(|pod| match (pod.place, cast.catalog.traits(pod.shape).hold.as_deref()) {
                (Place::On(node), Some(hold))
                    if self.is_drifting(&[node]) && !self.records[0].forced.contains_key(&pod.family) =>
                {
                    (hold == "true" && cast.finishes(*pod)) || hold.parse::<jiff::SignedDuration>().is_ok()
                }
                _ => false,
            });
        let waits = BTreeSet::from_iter(waited_for.map(|pod| pod.family)).into_iter().map(|family| {
            self.finding(
                family,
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
        self.procedure.has_drift && nodes.iter().any(|&node| self.cast.drift.is_karpenters(node) && self.chosen[node])
    }

    /// Files whose nodes name a NodePool that they lack. Its budgets, limits or image may stall the upgrade for good.
    pub(super) fn unseen_pools(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        if self.cast.state.world.is_listed {
            return findings;
        }
        for pool in self.cast.pools.iter().filter(|pool| self.is_drifting(&pool.nodes)) {
            let Some(spec) = pool.karpenter().filter(|spec| !spec.is_seen) else { continue };
            let message = "it decides whether its nodes are replaced, and is not in the input".into();
            let finding =
                Finding::unknown(Code::NodePoolUnknown, Stage::Drain, &spec.key, "node-pools".into(), message);
            findings
                .push(finding.fixed_by("add `kubectl get nodepools,nodeclaims,ec2nodeclasses -o json` to the input"));
        }
        findings
    }

    pub(super) fn gaps_of_autoscalers(&self) -> [Option<Gap>; 3] {
        let pools = || self.cast.pools.iter().filter_map(|pool| Some((pool, pool.karpenter()?)));
        let is_unknown = |nodes: &[usize]| !self.cast.state.world.is_listed && self.is_drifting(nodes);
        let unseen = pools()
            .filter(|(pool, spec)| !spec.is_seen && !is_unknown(&pool.nodes))
            .map(|(_, spec)| spec.key.name.to_string());
        let classes =
            pools().filter(|(pool, _)| self.is_drifting(&pool.nodes)).filter_map(|(_, spec)| spec.class.as_ref());
        let unsure = classes.filter(|class| class.image == ImageChoice::Unseen).map(|class| class.name.clone());
        let guessed = self.records[0].guessed.iter().map(|&family| self.cast.families[family].owner.to_string());
        [
            Gap::listing(
                GapCode::Autoscalers,
                "the limits, budgets and images of NodePools that are not in the input",
                unseen,
            ),
            Gap::listing(
                GapCode::Autoscalers,
                "whether the new release's image is selected by the node classes",
                unsure,
            ),
            Gap::listing(GapCode::Autoscalers, "whether the provider has a machine type for", guessed),
        ]
    }
}

fn unless_redacted(finding: Finding, annotation: Option<&str>) -> Finding {
    match annotation {
        Some(REDACTED) => {
            doubted(finding, "do-not-disrupt", "the snapshot does not have the annotation's value; take a new one")
        }
        _ => finding,
    }
}
