//! The node that a Karpenter NodePool would launch for a pod.
//!
//! The provider's list of machine types is not in the cluster. So a node is either like one that the pool has, or a
//! guess: any machine that the pool's requirements and limits leave room for.
//!
//! Follows kubernetes-sigs/karpenter `pkg/controllers/provisioning/scheduling/nodeclaim.go` and
//! `pkg/apis/v1/labels.go`.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::json::{Text, Value, json};
use crate::model::addons::karpenter::{NODES, NodePool, ResourceTotals};
use crate::model::k8s::node::{HOSTNAME, KARPENTER_POOL_LABEL, Node};
use crate::model::k8s::views;
use crate::model::k8s::views::labels::{Operator, Requirement};

const ZONE: &str = "topology.kubernetes.io/zone";
const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
/// Labels that Karpenter takes for another.
const ALIASES: [(&str, &str); 8] = [
    ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
    ("beta.kubernetes.io/instance-type", INSTANCE_TYPE),
    ("beta.kubernetes.io/os", "kubernetes.io/os"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("topology.disk.csi.azure.com/zone", ZONE),
    ("topology.ebs.csi.aws.com/zone", ZONE),
    ("topology.ebs.csi.eks.amazonaws.com/zone", ZONE),
];
/// A pod may select labels under these, though the NodePool does not name them.
const PROVIDERS_DOMAINS: [&str; 4] = ["karpenter.", "eks.amazonaws.com/", "kubernetes.azure.com/", "topology.k8s.aws/"];
/// The ends of the labels that give a machine's size, with the resource and its unit.
const SIZES: [(&str, &str, i64); 4] = [
    ("/instance-cpu", "cpu", 1000),
    ("/instance-memory", "memory", 1 << 20),
    ("/sku-cpu", "cpu", 1000),
    ("/sku-memory", "memory", 1 << 20),
];
/// Each accelerator, with how the names start of the AWS instance families that have it.
const ACCELERATORS: [(&str, &[&str]); 4] = [
    ("nvidia.com/gpu", &["g", "p"]),
    ("amd.com/gpu", &["g"]),
    ("aws.amazon.com/neuron", &["inf", "trn"]),
    ("habana.ai/gaudi", &["dl"]),
];
/// The least that a guessed machine has.
const SMALLEST: [(&str, i64); 2] = [("cpu", 1000), ("memory", 512 << 20)];

/// What a pod asks of a pool.
pub(crate) struct NodeRequest<'a> {
    pub(crate) pool: &'a NodePool,
    /// The pod's requirements on node labels: one of the ways in which a node can suit it.
    pub(crate) requirements: &'a [Value],
}

impl NodeRequest<'_> {
    /// `model` with the pool's labels and taints, or `None` if the pool could not make such a machine for the pod.
    pub(crate) fn like(&self, model: Node) -> Option<Node> {
        let node = self.labelled(model.clone())?;
        let mut sizing = self.keys().into_iter().filter(|key| names_a_machine(key));
        sizing.all(|key| node.labels[key] == model.labels[key]).then_some(node)
    }

    /// A node as large as `model` and the pod together, or as `room` allows.
    pub(crate) fn guess(
        &self,
        model: Node,
        requests: &ResourceTotals,
        room: &ResourceTotals,
        known: &[&Node],
    ) -> Option<Node> {
        let is_known = |name: &str| known.iter().any(|node| node.label(INSTANCE_TYPE) == Some(name));
        let lists_known_types =
            |rule: &Requirement| rule.operator == Operator::In && rule.values.iter().all(|it| is_known(it));
        if self.rules(INSTANCE_TYPE).iter().any(lists_known_types) || requests.keys().any(|it| self.rules_out(it)) {
            return None;
        }
        let mut node = self.labelled(model)?;
        let names: BTreeSet<String> = node.capacity.keys().chain(requests.keys()).cloned().collect();
        for name in names.into_iter().filter(|name| name != "pods") {
            let [capacity, usable, asked] =
                [&*node.capacity, &*node.allocatable, requests].map(|it| it.get(&name).copied().unwrap_or(0));
            let size =
                self.size(&name, capacity.saturating_add(asked), room.get(&name).copied().unwrap_or(i64::MAX))?;
            Arc::make_mut(&mut node.allocatable)
                .insert(name.clone(), size.saturating_sub(capacity.saturating_sub(usable)));
            Arc::make_mut(&mut node.capacity).insert(name, size);
        }
        Some(node)
    }

    /// Whether the requirements allow only instance families that lack an accelerator.
    fn rules_out(&self, resource: &str) -> bool {
        let Some((_, starts)) = ACCELERATORS.iter().find(|(name, _)| resource.starts_with(name)) else { return false };
        let is_family = |key: &&str| {
            key.ends_with("/instance-category") || key.ends_with("/instance-family") || *key == INSTANCE_TYPE
        };
        let mut rules = self.keys().into_iter().filter(is_family).flat_map(|key| self.rules(key));
        // Other providers' types have no dot, and are not judged.
        let lacks_it = |rule: &Requirement, name: &str| {
            (rule.key != INSTANCE_TYPE || name.contains('.')) && !starts.iter().any(|start| name.starts_with(start))
        };
        rules.any(|rule| rule.operator == Operator::In && rule.values.iter().all(|name| lacks_it(&rule, name)))
    }

    /// The values that a new node may have for a label that pods are spread by. `seen` are those of today's nodes.
    pub(crate) fn domains(&self, key: &str, seen: BTreeSet<String>) -> Vec<Value> {
        let listed = self.rules(canonical(key)).into_iter().find(|rule| rule.operator == Operator::In);
        let values = listed.map_or(seen, |rule| rule.values.into_iter().map(String::from).collect());
        values.into_iter().map(|value| json!({"key": key, "operator": "In", "values": [value]})).collect()
    }

    /// The amount of a resource nearest to `wanted` that the requirements allow within `room`.
    fn size(&self, resource: &str, wanted: i64, room: i64) -> Option<i64> {
        let smallest = SMALLEST.iter().find(|(name, _)| *name == resource).map_or(0, |(_, amount)| *amount);
        let mut sizing = self.keys().into_iter().filter_map(|key| {
            let (.., unit) = SIZES.iter().find(|(end, name, _)| key.ends_with(end) && *name == resource)?;
            Some((self.rules(key), *unit))
        });
        let Some((rules, unit)) = sizing.next() else {
            return (room >= smallest).then_some(wanted.max(smallest).min(room));
        };
        let numbers = rules.iter().flat_map(candidates).filter_map(|value| value.parse().ok());
        let numbers = numbers.chain([wanted / unit + 1, room / unit]).filter(|it: &i64| (1..=room / unit).contains(it));
        let allowed = numbers.filter(|it| rules.iter().all(|rule| rule.allows(Some(&it.to_string()))));
        allowed.map(|number| number * unit).min_by_key(|size| (*size < wanted, size.abs_diff(wanted)))
    }

    /// The node with the pool's taints and labels that meet every requirement, or `None` if no labels can.
    fn labelled(&self, mut node: Node) -> Option<Node> {
        for key in self.keys() {
            let rules = self.rules(key);
            let own = self.pool.requirements.iter().any(|rule| canonical(&rule.key) == key);
            let can_be_set = own || self.pool.labels.contains_key(key) || is_providers(key);
            let values = node.label(key).map(String::from).into_iter().chain(rules.iter().flat_map(candidates));
            let is_needed = rules.iter().any(|rule| !rule.allows(None));
            let values = values.chain(is_needed.then(|| "any".into())).filter(|_| can_be_set).map(Some);
            let value = values.chain([None]).find(|it| rules.iter().all(|rule| rule.allows(it.as_deref())))?;
            for name in ALIASES.iter().filter(|(_, of)| *of == key).map(|(alias, _)| *alias).chain([key]) {
                if let Some(value) = &value {
                    *node.labels.slot(&[name]) = value.as_str().into();
                } else {
                    node.labels.remove(&[name]);
                }
            }
        }
        node.taints.clone_from(&self.pool.taints);
        Some(node)
    }

    /// The labels on which the pool or the pod has a requirement.
    fn keys(&self) -> BTreeSet<&str> {
        let of_pool = self.pool.requirements.iter().map(|rule| rule.key.as_str());
        let required = of_pool.chain(self.requirements.iter().map(|rule| rule["key"].text())).map(canonical);
        let set = self.pool.labels.keys().map(Text::as_str);
        required.chain(set).chain([KARPENTER_POOL_LABEL]).filter(|key| *key != HOSTNAME).collect()
    }

    /// Every requirement on one label, whether stated or implied by the pool's labels, name and subnets.
    fn rules(&self, key: &str) -> Vec<Requirement> {
        let one_of = |values| Requirement { key: key.into(), operator: Operator::In, values };
        let mut rules = Vec::new();
        if let Some(value) = self.pool.labels.get(key) {
            rules.push(one_of(vec![value.clone()]));
        }
        if key == KARPENTER_POOL_LABEL {
            rules.push(one_of(vec![Text::new(&self.pool.key.name)]));
        }
        if key == ZONE
            && let Some(class) = &self.pool.class
            && !class.zones.is_empty()
        {
            rules.push(one_of(class.zones.iter().map(Text::new).collect()));
        }
        rules.extend(self.pool.requirements.iter().filter(|rule| canonical(&rule.key) == key).cloned());
        let of_pod = self.requirements.iter().filter(|rule| canonical(rule["key"].text()) == key);
        rules.extend(of_pod.map(views::read::<Requirement>));
        rules
    }
}

/// What a node takes of its pool's limits.
pub(crate) fn footprint(node: &Node) -> impl Iterator<Item = (&str, i64)> {
    node.capacity.iter().map(|(name, amount)| (name.as_str(), *amount)).chain([(NODES, 1)])
}

/// The values that a rule suggests: those that it lists, or the numbers around its bound.
fn candidates(rule: &Requirement) -> Vec<String> {
    if rule.operator == Operator::In {
        return rule.values.iter().map(Text::to_string).collect();
    }
    let Some(bound) = rule.values.first().and_then(|it| it.parse::<i64>().ok()) else { return Vec::new() };
    [-1, 0, 1].map(|step| bound.saturating_add(step).to_string()).into()
}

fn canonical(key: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, name)| name)
}

fn is_providers(key: &str) -> bool {
    key == "node.kubernetes.io/windows-build"
        || ALIASES.iter().any(|(_, name)| *name == key)
        || PROVIDERS_DOMAINS.iter().any(|domain| key.starts_with(domain))
}

fn names_a_machine(key: &str) -> bool {
    key.contains("/instance-") || key.contains("/sku-") || key == "kubernetes.io/arch"
}
