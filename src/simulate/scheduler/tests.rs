//! The indexed scheduler against a naive one, which recounts everything and shares no code with it.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::label_index::LabelIndex;
use super::*;
use crate::json::{Value, json};
use crate::model::k8s::pod::REQUIRED;
use crate::sources::world_of;

const KEYS: [&str; 3] = ["kubernetes.io/hostname", "topology.kubernetes.io/zone", "tier"];
const VALUES: [&str; 3] = ["a", "b", "c"];

/// A node, as the naive scheduler sees it.
struct Machine {
    /// One for each of `KEYS`.
    labels: [Option<String>; 3],
    is_tainted: bool,
    cpu: u32,
    standing: NodeAvailability,
    pods: Vec<(usize, usize)>,
}

/// A pod affinity term: the pods of one app, by one of `KEYS`.
#[derive(Clone, Copy)]
struct Term {
    app: usize,
    key: usize,
}

/// A topology spread constraint.
#[derive(Clone, Copy)]
struct Constraint {
    term: Term,
    max_skew: usize,
    min_domains: usize,
    honours_taints: bool,
    ignores_selector: bool,
}

/// A pod template with random scheduling rules.
struct Template {
    app: usize,
    cpu: u32,
    selects: Option<(usize, String)>,
    tolerates_all: bool,
    port: Option<u16>,
    near: Vec<Term>,
    apart: Vec<Term>,
    spread: Vec<Constraint>,
}

fn some<T>(dice: &mut Rng, one_in: u8, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let count = if dice.u8(..one_in) == 0 { dice.usize(1..3) } else { 0 };
    (0..count).map(|_| make(dice)).collect()
}

impl Machine {
    fn random(dice: &mut Rng, number: usize) -> Self {
        let mut shared = || (dice.u8(..8) > 0).then(|| VALUES[dice.usize(..3)].into());
        Self {
            labels: [Some(format!("n{number}")), shared(), shared()],
            is_tainted: dice.u8(..5) == 0,
            cpu: dice.u32(3..9),
            standing: NodeAvailability::Open,
            pods: Vec::new(),
        }
    }

    fn object(&self) -> Value {
        let labels: Value = KEYS.iter().zip(&self.labels).filter_map(|(key, it)| Some((*key, it.clone()?))).collect();
        let taints = Vec::from_iter(self.is_tainted.then(|| json!({"key": "own", "effect": "NoSchedule"})));
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": self.labels[0], "labels": labels},
            "spec": {"taints": taints}, "status": {"allocatable": {"cpu": self.cpu, "pods": "4"}}})
    }
}

impl Term {
    fn random(dice: &mut Rng) -> Self {
        Self { app: dice.usize(..3), key: dice.usize(..3) }
    }

    fn object(self) -> Value {
        json!({"topologyKey": KEYS[self.key], "labelSelector": {"matchLabels": {"app": VALUES[self.app]}}})
    }
}

impl Template {
    fn random(dice: &mut Rng) -> Self {
        let selects = |dice: &mut Rng| match dice.usize(..3) {
            0 => (0, format!("n{}", dice.usize(..8))),
            key => (key, VALUES[dice.usize(..3)].into()),
        };
        let constraint = |dice: &mut Rng| Constraint {
            term: Term::random(dice),
            max_skew: dice.usize(1..3),
            min_domains: dice.usize(1..5),
            honours_taints: dice.bool(),
            ignores_selector: dice.bool(),
        };
        Self {
            app: dice.usize(..3),
            cpu: dice.u32(..4),
            selects: some(dice, 4, selects).pop(),
            tolerates_all: dice.u8(..5) == 0,
            port: some(dice, 4, |dice| dice.u16(80..82)).pop(),
            near: some(dice, 5, Term::random),
            apart: some(dice, 4, Term::random),
            spread: some(dice, 3, constraint),
        }
    }

    fn pod(&self) -> Value {
        let terms = |terms: &[Term]| json!({REQUIRED: Vec::from_iter(terms.iter().map(|term| term.object()))});
        let policy = |honours: bool| if honours { "Honor" } else { "Ignore" };
        let constraint = |it: &Constraint| {
            json!({"topologyKey": KEYS[it.term.key], "labelSelector": it.term.object()["labelSelector"],
                "maxSkew": it.max_skew, "minDomains": it.min_domains, "whenUnsatisfiable": "DoNotSchedule",
                "nodeTaintsPolicy": policy(it.honours_taints), "nodeAffinityPolicy": policy(!it.ignores_selector)})
        };
        json!({"metadata": {"labels": {"app": VALUES[self.app]}}, "spec": {
            "containers": [{"resources": {"requests": {"cpu": self.cpu}}, "ports": [{"hostPort": self.port}]}],
            "nodeSelector": Value::from_iter(self.selects.iter().map(|(key, value)| (KEYS[*key], value.clone()))),
            "tolerations": Vec::from_iter(self.tolerates_all.then(|| json!({"operator": "Exists"}))),
            "affinity": {"podAffinity": terms(&self.near), "podAntiAffinity": terms(&self.apart)},
            "topologySpreadConstraints": Vec::from_iter(self.spread.iter().map(constraint)),
        }})
    }

    fn selects(&self, machine: &Machine) -> bool {
        self.selects.as_ref().is_none_or(|(key, value)| machine.labels[*key].as_ref() == Some(value))
    }

    fn tolerates(&self, machine: &Machine) -> bool {
        self.tolerates_all || (!machine.is_tainted && machine.standing == NodeAvailability::Open)
    }
}

/// A scheduler that recounts everything for each question.
struct Naive<'a> {
    machines: Vec<&'a Machine>,
    templates: &'a [Template],
}

impl Naive<'_> {
    fn pods<'a>(&'a self, machine: &'a Machine) -> impl Iterator<Item = &'a Template> {
        machine.pods.iter().map(|(_, template)| &self.templates[*template])
    }

    /// Whether some pod that passes `test` shares a domain with `machine`.
    fn is_beside(&self, machine: &Machine, key: usize, test: impl Fn(&Template) -> bool) -> bool {
        let mut domain =
            self.machines.iter().filter(|it| it.labels[key].is_some() && it.labels[key] == machine.labels[key]);
        domain.any(|it| self.pods(it).any(&test))
    }

    fn keeps_spread(&self, pod: &Template, machine: &Machine, rule: Constraint) -> bool {
        let mut counts = BTreeMap::new();
        for other in &self.machines {
            if pod.spread.iter().all(|it| other.labels[it.term.key].is_some())
                && (rule.ignores_selector || pod.selects(other))
                && (!rule.honours_taints || pod.tolerates(other))
            {
                *counts.entry(&other.labels[rule.term.key]).or_insert(0) +=
                    self.pods(other).filter(|it| it.app == rule.term.app).count();
            }
        }
        let least = if counts.len() < rule.min_domains { 0 } else { *counts.values().min().unwrap() };
        let here = counts.get(&machine.labels[rule.term.key]).unwrap_or(&0) + usize::from(pod.app == rule.term.app);
        machine.labels[rule.term.key].is_some() && here <= least + rule.max_skew
    }

    fn has_company(&self, pod: &Template, machine: &Machine) -> bool {
        let is_wanted = |other: &Template| pod.near.iter().all(|term| term.app == other.app);
        let is_counted = |it: &&Machine| pod.near.iter().any(|term| it.labels[term.key].is_some());
        let is_first = is_wanted(pod) && !self.machines.iter().any(|it| is_counted(it) && self.pods(it).any(is_wanted));
        let is_met = |term: &Term| is_first || self.is_beside(machine, term.key, is_wanted);
        pod.near.iter().all(|term| machine.labels[term.key].is_some() && is_met(term))
    }

    /// The first rule that keeps the pod off the machine.
    fn objection(&self, pod: &Template, machine: &Machine) -> Option<&'static str> {
        let repels = |key: usize, other: &Template| other.apart.iter().any(|it| (it.key, it.app) == (key, pod.app));
        let used: u32 = self.pods(machine).map(|it| it.cpu).sum();
        [
            ("taint", !pod.tolerates(machine)),
            ("selector", !pod.selects(machine)),
            ("port", pod.port.is_some() && self.pods(machine).any(|other| other.port == pod.port)),
            ("room", machine.pods.len() >= 4 || (pod.cpu > 0 && used + pod.cpu > machine.cpu)),
            ("spread", !pod.spread.iter().all(|rule| self.keeps_spread(pod, machine, *rule))),
            ("affinity", !self.has_company(pod, machine)),
            ("anti-affinity", pod.apart.iter().any(|term| self.is_beside(machine, term.key, |it| it.app == term.app))),
            ("repelled", (0..3).any(|key| self.is_beside(machine, key, |other| repels(key, other)))),
        ]
        .into_iter()
        .find_map(|(name, objects)| objects.then_some(name))
    }
}

fn name_of(obstacle: FilterFailure) -> &'static str {
    match obstacle {
        FilterFailure::Cordon | FilterFailure::Taint(_) => "taint",
        FilterFailure::NodeAffinity => "selector",
        FilterFailure::HostPort => "port",
        FilterFailure::Resources => "room",
        FilterFailure::Spread(_) | FilterFailure::SpreadLabel(_) => "spread",
        FilterFailure::PodAffinity(_) => "affinity",
        FilterFailure::AntiAffinity(_) => "anti-affinity",
        FilterFailure::OthersAntiAffinity(_) => "repelled",
        _ => "volume",
    }
}

/// Returns the objections that came up.
fn compare(placement: &Scheduler<'_>, machines: &[Machine], templates: &[Template]) -> BTreeSet<Option<&'static str>> {
    let present = || machines.iter().enumerate().filter(|(_, machine)| machine.standing != NodeAvailability::Gone);
    let naive = Naive { machines: present().map(|(_, machine)| machine).collect(), templates };
    let mut seen = BTreeSet::new();
    for (shape, template) in templates.iter().enumerate() {
        let mut fitting = Vec::new();
        for (node, machine) in present() {
            let objection = naive.objection(template, machine);
            assert_eq!(
                placement.obstacle(ShapeId::new(shape), NodeId::new(node)).map(name_of),
                objection,
                "{} on n{node}",
                template.pod()
            );
            fitting.extend(objection.is_none().then_some(node));
            seen.insert(objection);
        }
        match placement.find(ShapeId::new(shape), PodGroupId::new(shape)) {
            None => assert_eq!(fitting, Vec::<usize>::new(), "{}", template.pod()),
            Some(choice) => {
                assert!(fitting.contains(&choice.node.index()), "{}", template.pod());
                assert!(!choice.is_forced || fitting.len() == 1, "{}", template.pod());
            }
        }
    }
    seen
}

#[test]
fn the_indexed_scheduler_agrees_with_a_naive_one() {
    let mut seen = BTreeSet::new();
    for seed in 0..60 {
        let dice = &mut Rng::with_seed(seed);
        let templates: Vec<Template> = (0..6).map(|_| Template::random(dice)).collect();
        let mut machines: Vec<Machine> = (0..dice.usize(2..8)).map(|number| Machine::random(dice, number)).collect();
        let world = world_of(&Vec::from_iter(machines.iter().map(Machine::object)), "1.34", "generic");
        let nodes = Node::all(&world.objects);
        let shapes = Vec::from_iter(templates.iter().map(|it| PodShape::read(&world, "app", &it.pod().to_string())));
        let index = LabelIndex::new(shapes.iter().map(|shape| (shape.namespace.as_str(), &shape.labels)));
        let catalog = ShapeCatalog::new(&world, &nodes, &shapes, &index);
        let mut placement = Scheduler::new(&catalog, world.version, dice.bool());
        nodes.into_iter().for_each(|node| _ = placement.add_node(node));

        for pod in 0..40 {
            let (node, shape) = (dice.usize(..machines.len()), dice.usize(..templates.len()));
            match dice.u8(..12) {
                0 => {
                    machines.push(Machine::random(dice, machines.len()));
                    placement.add_node(Node::of(&machines[machines.len() - 1].object()));
                }
                _ if machines[node].standing == NodeAvailability::Gone => {}
                turn @ 1..=3 => {
                    machines[node].standing =
                        [NodeAvailability::Gone, NodeAvailability::Cordoned, NodeAvailability::Open][turn as usize - 1];
                    placement.set_standing(NodeId::new(node), machines[node].standing);
                }
                4 | 5 => machines[node]
                    .pods
                    .pop()
                    .into_iter()
                    .for_each(|(pod, _)| placement.unbind(NodeId::new(node), PodId::new(pod))),
                // A running pod may be where the rules would no longer put it.
                turn => {
                    let node = placement
                        .find(ShapeId::new(shape), PodGroupId::new(shape))
                        .filter(|_| turn > 7)
                        .map_or(node, |choice| choice.node.index());
                    machines[node].pods.push((pod, shape));
                    let bound_pod = BoundPod {
                        pod: PodId::new(pod),
                        shape: ShapeId::new(shape),
                        pod_group: PodGroupId::new(shape),
                    };
                    placement.bind(NodeId::new(node), bound_pod);
                }
            }
            seen.extend(compare(&placement, &machines, &templates));
        }
    }
    assert_eq!(seen.len(), 9, "every rule objects at some point, and some pod fits: {seen:?}");
}
