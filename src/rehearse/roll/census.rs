//! The pods that a roll starts with: those in the input, and those that manifests or the change call for.

use std::sync::Arc;

use foldhash::HashMap;

use super::pods::{Place, Pod, Pods, Start};
use crate::model::custom_workload;
use crate::model::finding::Stage;
use crate::model::json::{self, Value};
use crate::model::live_pod::{self, LivePod, Phase};
use crate::model::node::{Health, Node};
use crate::model::object::{Key, Object};
use crate::model::objects::Objects;
use crate::model::redefined;
use crate::model::workload::{self, SCALED, Workload};
use crate::model::world::World;
use crate::rehearse::state::State;
use crate::simulate::disruption::Scale;
use crate::simulate::scheduler::Reach;

/// Kubernetes' own limit for a cluster. A manifest may ask for any number.
pub(super) const MOST_PODS: usize = 150_000;

#[derive(Default)]
pub(super) struct Census<'a> {
    pub(super) pods: Pods,
    /// Those of the pods that the input shows, which come first.
    pub(super) names: Vec<&'a str>,
    pub(super) families: Vec<Family>,
    /// Each with its namespace.
    pub(super) shapes: Vec<(Arc<str>, Arc<str>)>,
    shape_numbers: HashMap<(Arc<str>, *const str), usize>,
    family_numbers: HashMap<Key, usize>,
}

/// The pods of one controller, or of one Deployment.
pub(super) struct Family {
    pub(super) source: Key,
    pub(super) owner: Key,
    pub(super) workload: Option<usize>,
    pub(super) keeper: Keeper,
    pub(super) scale: Scale,
    pub(super) members: Vec<usize>,
}

/// What a drain does with a pod, and what brings it back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Keeper {
    /// A DaemonSet's pod, or a mirror pod. It stays.
    Node,
    /// It is evicted, and comes back with its node.
    NodeOperator,
    /// Its template names the node, so its replacement skips the scheduler and the cordon.
    NodeName,
    Controller,
    Job,
    Nobody,
    /// It has an owner that is not its controller. kubectl takes it for a bare pod.
    LooseOwner,
}

impl<'a> Census<'a> {
    pub(super) fn take(today: &World, state: &'a State, nodes: &[Node]) -> Self {
        let count = state.world.pods.len();
        let mut census = Self {
            pods: Pods::with_capacity(count + nodes.len()),
            names: Vec::with_capacity(count + nodes.len()),
            ..Self::default()
        };
        let places: HashMap<&str, Place> = nodes.iter().zip(0..).map(|(it, at)| (&*it.name, Place::On(at))).collect();
        let place =
            |node: Option<&str>| node.map_or(Place::Unscheduled, |it| *places.get(it).unwrap_or(&Place::Elsewhere));
        let mut kin: HashMap<(*const Key, *const str), Option<Pod>> = HashMap::default();
        for live in state.world.pods.iter().filter(|live| !live.is_terminating) {
            let model = kin.entry((Arc::as_ptr(&live.owner), Arc::as_ptr(&live.shape)));
            let Some(model) = *model.or_insert_with(|| census.like(live, state)) else { continue };
            let place = match place(live.node.as_deref()) {
                Place::Unscheduled if live.phase != Phase::Waiting => Place::Elsewhere,
                place => place,
            };
            let is_on_a_sick_node = matches!(place, Place::On(node) if nodes[node].health != Health::Ready);
            let is_ailing = !live.is_ready && place != Place::Unscheduled && !is_on_a_sick_node;
            let is_mended = || census.families[model.family].workload.is_some_and(|it| state.workloads[it].edited);
            let start =
                if model.start == Start::Ready && is_ailing && !is_mended() { Start::Unready } else { model.start };
            let is_ready = live.is_ready || (start == Start::Ready && is_ailing && live.phase != Phase::Finished);
            let phase = if is_ready { Phase::Running } else { live.phase };
            census.add(Pod { start, place, phase, is_ready, ..model }, Some(&live.name));
        }
        for object in state.world.objects.of_kind("Pod") {
            let pod = object.value();
            if live_pod::is_static(&pod) {
                let place = place(pod["spec"]["nodeName"].as_str());
                let family = census.family(&object.key, &object.key, None, Keeper::Node);
                let (phase, is_ready) = (Phase::of(&pod), live_pod::is_ready(&pod));
                let shape = census.shape(&object.key.namespace, &live_pod::shape(pod).to_string().into());
                census.add(Pod { shape, family, start: Start::Ready, place, phase, is_ready }, Some(&object.key.name));
            }
        }
        let (minimums, minimums_today) =
            (autoscaled_minimums(&state.world.objects), autoscaled_minimums(&today.objects));
        let objects = &*state.world.objects;
        let drains_otherwise =
            |it: &&Arc<Object>| objects.get(&it.key).is_some_and(|last| !redefined::drain_alike(it, last, objects));
        let alternates = objects.alternates().map(|(object, _)| object);
        let redefined: Vec<&Key> = alternates.filter(drains_otherwise).map(|object| &object.key).collect();
        // Where a repository defines a workload once for each environment, we cannot tell which has which budget.
        let speaks_for_all = |definition: &Arc<Object>| {
            objects.get(&definition.key).is_some_and(|last| Arc::ptr_eq(last, definition))
                && redefined.binary_search(&&definition.key).is_err()
        };
        for (number, workload) in state.workloads.iter().enumerate() {
            let source = &workload.id.source;
            let Some(definition) = workload.definition.as_ref().filter(|_| workload.is_scaled()) else {
                continue;
            };
            let replicas = wanted(workload.replicas, source, &minimums);
            let is_rescaled = today.objects.get(source).is_none_or(|before| {
                let count = || before.value()["spec"]["replicas"].as_u64();
                (!Arc::ptr_eq(before, definition) || minimums != minimums_today)
                    && wanted(count(), source, &minimums_today) != replicas
            });
            let has_pods = census.family_numbers.contains_key(source);
            let is_unseen = !has_pods && !today.is_listed && (today.pods.is_empty() || !definition.from_server);
            if (is_rescaled || is_unseen) && speaks_for_all(definition) {
                census.scale_to(replicas, number, state);
            }
        }
        for (number, workload) in state.workloads.iter().enumerate().filter(|(_, it)| it.id.source.is("DaemonSet")) {
            let (source, Some(definition)) = (&workload.id.source, &workload.definition) else { continue };
            let is_unseen = !today.is_listed && (today.pods.is_empty() || !definition.from_server);
            let lacks_pods = !census.family_numbers.contains_key(source) && speaks_for_all(definition);
            if lacks_pods && (is_unseen || today.objects.get(source).is_none()) {
                census.put_on_each(nodes, number, state);
            }
        }
        census.count_replicas(state);
        census
    }

    /// What all pods of one owner and shape have in common. `None` if the change deletes them.
    fn like(&mut self, live: &LivePod, state: &State) -> Option<Pod> {
        let (objects, owner) = (&state.world.objects, &*live.owner);
        let number = workload::position_of(live, &state.workloads, objects);
        let workload = number.map(|number| &state.workloads[number]);
        let keeper = match &*owner.kind {
            "DaemonSet" => Keeper::Node,
            _ if workload.is_some_and(Workload::names_its_node) => Keeper::NodeName,
            "Job" if owner.group.is_empty() => Keeper::Job,
            "Pod" if owner.group.is_empty() => bare_keeper(objects, owner),
            _ => Keeper::Controller,
        };
        let family = match workload {
            Some(workload) => self.family(&workload.id.source, &workload.owner, number, keeper),
            None if live.phase != Phase::Finished => return None,
            None => self.family(owner, &workload::surviving_top_owner(owner, objects)?, None, keeper),
        };
        let shape = match workload.filter(|workload| workload.edited && live.phase != Phase::Finished) {
            Some(workload) => edited_shape(workload, Some(&live.shape)),
            None => live.shape.clone(),
        };
        Some(self.unscheduled(
            self.families[family].source.namespace.clone(),
            &shape,
            family,
            number.map(|it| start(state, it)),
        ))
    }

    fn unscheduled(&mut self, namespace: Arc<str>, shape: &Arc<str>, family: usize, start: Option<Start>) -> Pod {
        let (shape, start) = (self.shape(&namespace, shape), start.unwrap_or(Start::Ready));
        Pod { shape, family, start, place: Place::Unscheduled, phase: Phase::Waiting, is_ready: false }
    }

    fn scale_to(&mut self, replicas: usize, number: usize, state: &State) {
        let workload = &state.workloads[number];
        let family = self.family(&workload.id.source, &workload.owner, Some(number), Keeper::Controller);
        let mut members = self.families[family].members.clone();
        members.retain(|&pod| self.pods.get(pod).phase != Phase::Finished);
        members.sort_by_key(|&pod| !self.pods.get(pod).is_ready);
        members
            .iter()
            .skip(replicas)
            .for_each(|&pod| self.pods.set(pod, Pod { place: Place::Gone, ..self.pods.get(pod) }));

        let fresh = self.unscheduled(
            workload.id.source.namespace.clone(),
            &edited_shape(workload, None),
            family,
            Some(start(state, number)),
        );
        let sibling = members.first().filter(|_| !workload.id.source.is("StatefulSet"));
        let fresh = Pod { shape: sibling.map_or(fresh.shape, |&pod| self.pods.get(pod).shape), ..fresh };
        (members.len()..replicas).take(self.room()).for_each(|_| self.add(fresh, None));
    }

    /// A DaemonSet's pods take room, and other pods may have to run beside them.
    fn put_on_each(&mut self, nodes: &[Node], number: usize, state: &State) {
        let (workload, start) = (&state.workloads[number], start(state, number));
        if start == Start::Refused {
            return;
        }
        let (source, reach) = (&workload.id.source, Reach::of(&workload.template()["spec"]));
        let family = self.family(source, &workload.owner, Some(number), Keeper::Node);
        let model = self.unscheduled(source.namespace.clone(), &edited_shape(workload, None), family, Some(start));
        for (at, node) in nodes.iter().enumerate().filter(|(_, node)| reach.can_land_on(node)).take(self.room()) {
            let is_ready = start == Start::Ready && node.health == Health::Ready;
            self.add(Pod { place: Place::On(at), phase: Phase::Running, is_ready, ..model }, None);
        }
    }

    /// How many more pods may be made up.
    pub(super) fn room(&self) -> usize {
        MOST_PODS.saturating_sub(self.pods.len() - self.names.len())
    }

    fn count_replicas(&mut self, state: &State) {
        for (controller, family) in self.families.iter_mut().enumerate() {
            let is_active = |pod: &&usize| {
                self.pods.get(**pod).phase != Phase::Finished && self.pods.get(**pod).place != Place::Gone
            };
            // One that is scaled to zero has pods only if it lends its template to a Rollout.
            let stated = family.workload.and_then(|workload| state.workloads[workload].replicas).filter(|it| *it > 0);
            let replicas =
                stated.map_or_else(|| family.members.iter().filter(is_active).count(), |it| it as u32 as usize);
            let is_custom = !family.source.group.is_empty();
            family.scale = match family.keeper {
                Keeper::Nobody | Keeper::LooseOwner => Scale::NoController,
                _ if is_custom || SCALED.iter().any(|kind| family.source.is(kind)) => {
                    Scale::Replicas { controller, replicas, is_custom }
                }
                _ => Scale::Unscalable,
            };
        }
    }

    fn add(&mut self, pod: Pod, name: Option<&'a str>) {
        self.families[pod.family].members.push(self.pods.len());
        self.pods.push(pod);
        self.names.extend(name);
    }

    fn shape(&mut self, namespace: &Arc<str>, shape: &Arc<str>) -> usize {
        *self.shape_numbers.entry((namespace.clone(), Arc::as_ptr(shape))).or_insert_with(|| {
            self.shapes.push((namespace.clone(), shape.clone()));
            self.shapes.len() - 1
        })
    }

    fn family(&mut self, source: &Key, owner: &Key, workload: Option<usize>, keeper: Keeper) -> usize {
        *self.family_numbers.entry(source.clone()).or_insert_with(|| {
            let (source, owner) = (source.clone(), owner.clone());
            self.families.push(Family {
                source,
                owner,
                workload,
                keeper,
                scale: Scale::Unscalable,
                members: Vec::new(),
            });
            self.families.len() - 1
        })
    }
}

fn bare_keeper(objects: &Objects, pod: &Key) -> Keeper {
    let is_owned = objects.get(pod).is_some_and(|pod| !pod.value()["metadata"]["ownerReferences"].items().is_empty());
    if is_owned { Keeper::LooseOwner } else { Keeper::Nobody }
}

fn start(state: &State, workload: usize) -> Start {
    let fate = &state.fates[workload];
    match fate.path().refusals.first().filter(|_| fate.is_refused()).map(|refusal| refusal.stage()) {
        None => Start::Ready,
        Some(Stage::Kubelet | Stage::Runtime) => Start::Stuck,
        Some(_) => Start::Refused,
    }
}

/// A pod from the template. Each of a StatefulSet's has its own claims, which only a running pod shows.
fn edited_shape(workload: &Workload, running: Option<&str>) -> Arc<str> {
    let mut pod = workload.template();
    if workload.id.source.is("StatefulSet") {
        let volumes = running.and_then(|running| json::expand(running).remove(&["spec", "volumes"]));
        *pod.slot(&["spec", "volumes"]) = volumes.unwrap_or_default();
    }
    pod.to_string().into()
}

/// A chart leaves `replicas` out where an autoscaler sets it.
fn wanted(replicas: Option<u64>, source: &Key, minimums: &HashMap<Key, u64>) -> usize {
    replicas.max(minimums.get(source).copied()).unwrap_or(1) as u32 as usize
}

fn autoscaled_minimums(objects: &Objects) -> HashMap<Key, u64> {
    let minimum = |autoscaler: Value| {
        let (target, namespace) = (&autoscaler["spec"]["scaleTargetRef"], autoscaler["metadata"]["namespace"].text());
        let namespace = if namespace.is_empty() { "default" } else { namespace };
        let key = Key::new(
            target["apiVersion"].as_str().unwrap_or("apps/v1"),
            target["kind"].text(),
            namespace,
            target["name"].text(),
        );
        (key, autoscaler["spec"]["minReplicas"].as_u64().unwrap_or(1))
    };
    let autoscaled = objects.of_group("autoscaling", "HorizontalPodAutoscaler").map(|it| minimum(it.value()));
    custom_workload::borrowed_templates(objects).chain(autoscaled).collect()
}
