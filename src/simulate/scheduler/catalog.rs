//! Models what the scheduler works out before it filters nodes, once for every pod shape. Each selector is resolved
//! here, so that placing a pod only reads counters.
//!
//! Follows the PreFilter steps in `pkg/scheduler/framework/plugins/interpodaffinity/filtering.go` and
//! `pkg/scheduler/framework/plugins/podtopologyspread/filtering.go`.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::ids::{Id, IdVec, ShapeId};
use super::label_index::LabelIndex;
use super::node_constraints::{NodeConstraints, NodeSelectorTerms};
use super::shape::{PodShape, PodTraits};
use super::volumes::{BoundVolume, ZONE_LABELS};
use crate::json::Value;
use crate::model::cluster::world::World;
use crate::model::k8s::node::{HOSTNAME, NAME, Node};
use crate::model::k8s::selector;
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;

/// The built-in resources, in the order of the scheduler's messages. A node that does not give one has no limit on it.
pub(super) const USUAL_RESOURCES: [&str; 4] = ["pods", "cpu", "memory", "ephemeral-storage"];
/// A label with more values than this says little about any other node.
const MOST_SHARED_VALUES: usize = 64;
const MOST_REQUIREMENT_SETS: usize = 16;

/// What every pod shape demands of a node, and the tables that those demands point into.
pub(crate) struct ShapeCatalog {
    pub(super) demands: IdVec<ShapeId, ShapeDemand>,
    pub(super) resources: Vec<String>,
    /// The distinct sets of node selectors and tolerations.
    pub(super) reaches: Vec<NodeConstraints>,
    pub(super) topology_keys: Vec<String>,
    pub(super) tallies: Vec<DomainCountRule>,
    pub(super) scopes: Vec<SpreadNodes>,
    /// The labels that some demand reads, and that many nodes share.
    pub(super) shared_keys: BTreeSet<String>,
    /// The labels that some demand reads, and that tell single nodes apart.
    pub(super) fine_keys: BTreeSet<String>,
    pub(super) lowest_priority: i64,
}

/// What one pod shape demands of a node, with its selectors resolved to positions in the catalog.
pub(super) struct ShapeDemand {
    pub(super) traits: PodTraits,
    pub(super) requests: Vec<(usize, i64)>,
    /// Its node selectors and tolerations, as a position in `ShapeCatalog::reaches`.
    pub(super) reach: usize,
    /// The labels by which it names its nodes, if it does. Any node that fits has one of them.
    pub(super) pins: Option<Vec<(String, String)>>,
    pub(super) reads_fine_keys: bool,
    /// The tallies that a pod of this shape adds to.
    pub(super) counted_in: Vec<usize>,
    /// Tallies of the pods that it must be near, and whether it is one of them itself.
    pub(super) joins: Vec<usize>,
    pub(super) joins_itself: bool,
    /// Tallies of the pods that its anti-affinity keeps it away from.
    pub(super) avoids: Vec<usize>,
    /// Tallies of the pods that avoid it.
    pub(super) avoided_by: Vec<usize>,
    pub(super) spreads: Vec<SpreadConstraint>,
}

/// A topology spread constraint that must be met.
pub(super) struct SpreadConstraint {
    pub(super) tally: usize,
    pub(super) scope: usize,
    pub(super) max_skew: u64,
    pub(super) min_domains: usize,
    pub(super) counts_itself: bool,
}

/// The rule of a tally, which counts some pods in each domain of a topology key.
pub(super) struct DomainCountRule {
    pub(super) key: usize,
    pub(super) scope: Option<usize>,
}

/// The nodes that a spread constraint counts.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SpreadNodes {
    pub(super) key: usize,
    /// A node must have the key of each of the pod's constraints.
    pub(super) needed_keys: Vec<usize>,
    pub(super) selectors: Vec<NodeSelectorTerms>,
    /// The pod's entry in `ShapeCatalog::reaches`, if taints that it does not tolerate leave a node out.
    pub(super) tolerating: Option<usize>,
}

impl ShapeCatalog {
    pub(crate) fn new(world: &World, nodes: &[Node], shapes: &[PodShape], index: &LabelIndex<'_>) -> Self {
        let mut builder = CatalogBuilder::new(world, shapes, index);
        let mut demands: IdVec<ShapeId, ShapeDemand> =
            shapes.iter().enumerate().map(|(at, shape)| builder.demand(ShapeId::new(at), shape)).collect();
        for (tally, counted) in builder.counted.iter().enumerate() {
            counted.iter().for_each(|&shape| demands[shape].counted_in.push(tally));
        }
        for (&matched, &holders) in &builder.holders {
            builder.counted[matched].iter().for_each(|&shape| demands[shape].avoided_by.push(holders));
        }

        let topology_keys = builder.topology_keys.into_list();
        let selected = shapes.iter().flat_map(node_selectors).flat_map(NodeSelectorTerms::keys);
        let read = selected.chain(topology_keys.iter().map(String::as_str)).chain(ZONE_LABELS.into_iter().flatten());
        let read: BTreeSet<&str> = read.collect();
        let (fine_keys, shared_keys): (BTreeSet<String>, _) =
            read.into_iter().map(String::from).partition(|key| is_fine(key, nodes));
        for (demand, shape) in demands.iter_mut().zip(shapes) {
            demand.pins = node_selectors(shape).find_map(|terms| terms.pins(|key| fine_keys.contains(key)));
            demand.reads_fine_keys =
                node_selectors(shape).flat_map(NodeSelectorTerms::keys).any(|key| fine_keys.contains(key));
        }
        Self {
            lowest_priority: shapes.iter().map(|shape| shape.traits.priority).min().unwrap_or(0),
            demands,
            resources: builder.resources.into_list(),
            reaches: builder.reaches.into_list(),
            topology_keys,
            tallies: builder.tallies,
            scopes: builder.scopes.into_list(),
            shared_keys,
            fine_keys,
        }
    }

    pub(crate) fn traits(&self, shape: ShapeId) -> &PodTraits {
        &self.demands[shape].traits
    }

    /// Whether it names the nodes that it can use.
    pub(crate) fn is_pinned(&self, shape: ShapeId) -> bool {
        self.demands[shape].pins.is_some()
    }

    /// Whether a pod's coming or going on one node can change its chances on another.
    pub(crate) fn minds_other_pods(&self, shape: ShapeId) -> bool {
        let demand = &self.demands[shape];
        !demand.spreads.is_empty()
            || [&demand.joins, &demand.avoids, &demand.avoided_by].iter().any(|it| !it.is_empty())
    }

    /// Whether a node's labels and taints leave it open to the shape.
    pub(crate) fn reaches(&self, shape: ShapeId, node: &Node) -> bool {
        let demand = &self.demands[shape];
        let reach = &self.reaches[demand.reach];
        reach.repelled_by(node).is_none()
            && reach.selects(node)
            && demand.traits.volumes.iter().all(|volume| volume.can_reach(node) && volume.is_in_zone_of(node))
    }

    /// All that any pod reads of a node, and that is not about that node alone.
    pub(crate) fn kind_of(&self, node: &Node) -> (Vec<Option<String>>, Vec<Value>) {
        (self.shared_keys.iter().map(|key| node.label(key).map(String::from)).collect(), node.taints.clone())
    }

    pub(crate) fn tolerates(&self, shape: ShapeId, taint: &Value) -> bool {
        self.reaches[self.demands[shape].reach].tolerates(taint)
    }

    /// The ways in which a node's labels can suit the pod and its volumes, each a list of requirements.
    pub(crate) fn requirement_sets(&self, shape: ShapeId) -> Vec<Vec<Value>> {
        let (demand, volumes) = (&self.demands[shape], &self.demands[shape].traits.volumes);
        let selectors = self.reaches[demand.reach].selectors.iter();
        let mut ways = vec![Vec::from_iter(volumes.iter().flat_map(BoundVolume::zones))];
        for terms in selectors.chain(volumes.iter().filter_map(|volume| volume.affinity.as_ref())) {
            let longer = ways.iter().flat_map(|way| terms.alternatives().map(move |more| [way, more].concat()));
            ways = longer.take(MOST_REQUIREMENT_SETS).collect();
        }
        ways
    }

    /// The labels over whose values it is spread, or kept from other pods or beside them.
    pub(crate) fn topology_keys(&self, shape: ShapeId) -> BTreeSet<&str> {
        let demand = &self.demands[shape];
        let spreads = demand.spreads.iter().map(|spread| &spread.tally);
        let tallies = spreads.chain(&demand.joins).chain(&demand.avoids).chain(&demand.avoided_by);
        tallies.map(|&tally| self.topology_keys[self.tallies[tally].key].as_str()).collect()
    }

    pub(crate) fn requests(&self, shape: ShapeId) -> impl Iterator<Item = (&str, i64)> {
        self.demands[shape].requests.iter().map(|&(resource, amount)| (self.resources[resource].as_str(), amount))
    }

    /// The node labels that the pod's own selectors read.
    pub(crate) fn selected_keys(&self, shape: ShapeId) -> impl Iterator<Item = &str> {
        self.reaches[self.demands[shape].reach].selectors.iter().flat_map(NodeSelectorTerms::keys)
    }

    /// Its requests, to be compared with another shape's.
    pub(crate) fn size(&self, shape: ShapeId) -> [i64; 3] {
        let requests = &self.demands[shape].requests;
        [1, 2, 3].map(|resource| requests.iter().find(|(it, _)| *it == resource).map_or(0, |(_, amount)| *amount))
    }
}

fn node_selectors(shape: &PodShape) -> impl Iterator<Item = &NodeSelectorTerms> {
    shape.reach.selectors.iter().chain(shape.traits.volumes.iter().filter_map(|volume| volume.affinity.as_ref()))
}

fn is_fine(key: &str, nodes: &[Node]) -> bool {
    [NAME, HOSTNAME].contains(&key)
        || nodes.iter().any(|node| node.is_identified_by(key))
        || nodes.iter().map(|node| node.label(key)).collect::<HashSet<_>>().len() > MOST_SHARED_VALUES
}

/// Numbers distinct values in the order in which they are met.
pub(super) struct Interner<T>(HashMap<T, usize>);

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<T: Eq + Hash + Clone> Interner<T> {
    pub(super) fn number(&mut self, value: &T) -> usize {
        let next = self.0.len();
        self.0.get(value).copied().unwrap_or_else(|| *self.0.entry(value.clone()).or_insert(next))
    }

    fn into_list(self) -> Vec<T> {
        let by_number: BTreeMap<usize, T> = self.0.into_iter().map(|(value, number)| (number, value)).collect();
        by_number.into_values().collect()
    }
}

/// The tables of a `ShapeCatalog` while they are being filled.
struct CatalogBuilder<'a> {
    version: Version,
    index: &'a LabelIndex<'a>,
    namespace_labels: HashMap<&'a str, Value>,
    resources: Interner<String>,
    reaches: Interner<NodeConstraints>,
    topology_keys: Interner<String>,
    scopes: Interner<SpreadNodes>,
    tallies: Vec<DomainCountRule>,
    /// For each tally, the shapes that it counts, in order.
    counted: Vec<Vec<ShapeId>>,
    known_tallies: HashMap<(String, usize, Option<usize>), usize>,
    /// From the tally of the pods that an anti-affinity term matches, to that of the pods that have the term.
    holders: BTreeMap<usize, usize>,
}

impl<'a> CatalogBuilder<'a> {
    fn new(world: &World, shapes: &[PodShape], index: &'a LabelIndex<'a>) -> Self {
        let selects_namespaces = shapes
            .iter()
            .flat_map(|it| it.affinity.iter().chain(&it.anti_affinity))
            .any(|it| it["namespaceSelector"].is_object());
        let labelled = |name: &'a str| (name, world.namespace_labels(name));
        Self {
            version: world.version,
            index,
            namespace_labels: index.namespaces().filter(|_| selects_namespaces).map(labelled).collect(),
            resources: Interner(USUAL_RESOURCES.map(String::from).into_iter().zip(0..).collect()),
            reaches: Interner::default(),
            topology_keys: Interner::default(),
            scopes: Interner::default(),
            tallies: Vec::new(),
            counted: Vec::new(),
            known_tallies: HashMap::default(),
            holders: BTreeMap::new(),
        }
    }

    fn demand(&mut self, number: ShapeId, shape: &PodShape) -> ShapeDemand {
        let reach = self.reaches.number(&shape.reach);
        let mut requests: Vec<_> =
            shape.requests.iter().map(|(name, amount)| (self.resources.number(name), *amount)).collect();
        requests.sort_unstable();
        // Only a pod that meets all of the affinity terms counts for any of them.
        let joins: Vec<usize> =
            shape.affinity.iter().map(|term| self.tally(shape, &shape.affinity, term, None)).collect();
        let avoids: Vec<usize> =
            shape.anti_affinity.iter().map(|term| self.tally(shape, std::slice::from_ref(term), term, None)).collect();
        avoids.iter().for_each(|&matched| self.hold(matched, number));
        ShapeDemand {
            traits: shape.traits.clone(),
            requests,
            reach,
            pins: None,
            reads_fine_keys: false,
            counted_in: Vec::new(),
            joins_itself: joins.first().is_some_and(|&tally| self.counted[tally].binary_search(&number).is_ok()),
            joins,
            avoids,
            avoided_by: Vec::new(),
            spreads: shape.spreads.iter().map(|constraint| self.spread(shape, reach, constraint)).collect(),
        }
    }

    fn key(&mut self, term: &Value) -> usize {
        self.topology_keys.number(&term["topologyKey"].text().into())
    }

    fn spread(&mut self, shape: &PodShape, reach: usize, constraint: &Value) -> SpreadConstraint {
        let scope = SpreadNodes {
            key: self.key(constraint),
            needed_keys: shape.spreads.iter().map(|other| self.key(other)).collect(),
            selectors: if constraint["nodeAffinityPolicy"] == "Ignore" {
                Vec::new()
            } else {
                shape.reach.selectors.clone()
            },
            tolerating: (constraint["nodeTaintsPolicy"] == "Honor").then_some(reach),
        };
        let scope = self.scopes.number(&scope);
        let selector = &constraint["labelSelector"];
        let counts_none = selector::is_empty(selector) && self.version.has(Behaviour::EmptySpreadSelectorCountsNone);
        let counted = if counts_none { &Value::Null } else { constraint };
        SpreadConstraint {
            tally: self.tally(shape, std::slice::from_ref(counted), constraint, Some(scope)),
            scope,
            max_skew: constraint["maxSkew"].as_u64().unwrap_or(1),
            min_domains: constraint["minDomains"].as_u64().unwrap_or(1) as usize,
            counts_itself: selector.is_object() && selector::selects(selector, &shape.labels),
        }
    }

    /// The tally of the pods that meet all of `terms`, by the topology key of `keyed`.
    fn tally(&mut self, shape: &PodShape, terms: &[Value], keyed: &Value, scope: Option<usize>) -> usize {
        let key = self.key(keyed);
        let meaning = |term: &Value| {
            let own = if names_namespaces(term) { "" } else { &shape.namespace };
            format!("{own}{}{}{}", term["labelSelector"], term["namespaces"], term["namespaceSelector"])
        };
        let identity = (terms.iter().map(meaning).collect(), key, scope);
        if let Some(&known) = self.known_tallies.get(&identity) {
            return known;
        }
        let both = |mut ours: Vec<ShapeId>, theirs: Vec<ShapeId>| {
            ours.retain(|shape| theirs.binary_search(shape).is_ok());
            ours
        };
        let counted = terms.iter().map(|term| self.matching(&shape.namespace, term)).reduce(both).unwrap_or_default();
        self.known_tallies.insert(identity, self.tallies.len());
        self.add_tally(DomainCountRule { key, scope }, counted)
    }

    fn add_tally(&mut self, rule: DomainCountRule, counted: Vec<ShapeId>) -> usize {
        self.tallies.push(rule);
        self.counted.push(counted);
        self.tallies.len() - 1
    }

    fn hold(&mut self, matched: usize, shape: ShapeId) {
        let holders = match self.holders.get(&matched) {
            Some(&known) => known,
            None => self.add_tally(DomainCountRule { key: self.tallies[matched].key, scope: None }, Vec::new()),
        };
        self.holders.insert(matched, holders);
        self.counted[holders].push(shape);
    }

    fn matching(&self, own_namespace: &str, term: &Value) -> Vec<ShapeId> {
        let wanted = &term["namespaceSelector"];
        let selected = self.namespace_labels.iter().filter(|(_, labels)| selector::selects(wanted, labels));
        let namespaces: BTreeSet<&str> = match (names_namespaces(term), wanted.is_object()) {
            (false, _) => [own_namespace].into(),
            (true, false) => term["namespaces"].texts().collect(),
            (true, true) => term["namespaces"].texts().chain(selected.map(|(name, _)| *name)).collect(),
        };
        let mut shapes: Vec<ShapeId> =
            namespaces.iter().flat_map(|it| self.index.select(it, &term["labelSelector"])).collect();
        shapes.sort_unstable();
        shapes
    }
}

fn names_namespaces(term: &Value) -> bool {
    !term["namespaces"].items().is_empty() || term["namespaceSelector"].is_object()
}
