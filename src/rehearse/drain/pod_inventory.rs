//! The pods that a roll starts with: those in the input, and those that manifests or the change call for.

use std::sync::Arc;

use foldhash::HashMap;

use super::pods::{DrainPod, DrainPods, PodLocation, ReplacementStart};
use crate::json::{self, Value};
use crate::model::cluster::live_pod::{self, LivePod, PodPhase};
use crate::model::cluster::redefined;
use crate::model::cluster::workload::{self, Workload};
use crate::model::cluster::world::World;
use crate::model::k8s::custom_workload;
use crate::model::k8s::node::{Node, NodeReadiness};
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::objects::Objects;
use crate::model::k8s::workload_kind::SCALED;
use crate::model::result::finding::Stage;
use crate::rehearse::state::SimulatedWorld;
use crate::simulate::disruption::ControllerScale;
use crate::simulate::scheduler::NodeConstraints;

/// Kubernetes' own limit for a cluster. A manifest may ask for any number.
pub(super) const MOST_PODS: usize = 150_000;

#[derive(Default)]
pub(super) struct PodInventory<'a> {
    pub(super) pods: DrainPods,
    /// Those of the pods that the input shows, which come first.
    pub(super) names: Vec<&'a str>,
    pub(super) pod_groups: Vec<PodGroup>,
    /// Each with its namespace.
    pub(super) shapes: Vec<(Arc<str>, Arc<str>)>,
    shape_numbers: HashMap<(Arc<str>, *const str), usize>,
    pod_group_numbers: HashMap<ObjectKey, usize>,
}

/// The pods of one controller, or of one Deployment.
pub(super) struct PodGroup {
    pub(super) source: ObjectKey,
    pub(super) owner: ObjectKey,
    pub(super) workload: Option<usize>,
    pub(super) managed_by: PodManager,
    pub(super) scale: ControllerScale,
    pub(super) members: Vec<usize>,
}

/// What a drain does with a pod, and what brings it back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum PodManager {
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

impl<'a> PodInventory<'a> {
    pub(super) fn take(today: &World, state: &'a SimulatedWorld, nodes: &[Node]) -> Self {
        let count = state.world.pods.len();
        let mut inventory = Self {
            pods: DrainPods::with_capacity(count + nodes.len()),
            names: Vec::with_capacity(count + nodes.len()),
            ..Self::default()
        };
        let places: HashMap<&str, PodLocation> =
            nodes.iter().zip(0..).map(|(it, at)| (&*it.name, PodLocation::On(at))).collect();
        let place = |node: Option<&str>| {
            node.map_or(PodLocation::Unscheduled, |it| *places.get(it).unwrap_or(&PodLocation::Elsewhere))
        };
        let mut kin: HashMap<(*const ObjectKey, *const str), Option<DrainPod>> = HashMap::default();
        for live in state.world.pods.iter().filter(|live| !live.is_terminating) {
            let like_node = kin.entry((Arc::as_ptr(&live.owner), Arc::as_ptr(&live.shape)));
            let Some(like_node) = *like_node.or_insert_with(|| inventory.like(live, state)) else { continue };
            let place = match place(live.node.as_deref()) {
                PodLocation::Unscheduled if live.phase != PodPhase::Waiting => PodLocation::Elsewhere,
                place => place,
            };
            let is_on_a_sick_node =
                matches!(place, PodLocation::On(node) if nodes[node].health != NodeReadiness::Ready);
            let is_unready = !live.is_ready && place != PodLocation::Unscheduled && !is_on_a_sick_node;
            let is_fixed =
                || inventory.pod_groups[like_node.pod_group].workload.is_some_and(|it| state.workloads[it].edited);
            let start = if like_node.start == ReplacementStart::Ready && is_unready && !is_fixed() {
                ReplacementStart::Unready
            } else {
                like_node.start
            };
            let is_ready =
                live.is_ready || (start == ReplacementStart::Ready && is_unready && live.phase != PodPhase::Finished);
            let phase = if is_ready { PodPhase::Running } else { live.phase };
            inventory.add(DrainPod { start, place, phase, is_ready, ..like_node }, Some(&live.name));
        }
        for object in state.world.objects.of_kind("Pod") {
            let pod = object.value();
            if live_pod::is_static(&pod) {
                let place = place(pod["spec"]["nodeName"].as_str());
                let pod_group = inventory.pod_group(&object.key, &object.key, None, PodManager::Node);
                let (phase, is_ready) = (PodPhase::of(&pod), live_pod::is_ready(&pod));
                let shape = inventory.shape(&object.key.namespace, &live_pod::shape(pod).to_string().into());
                inventory.add(
                    DrainPod { shape, pod_group, start: ReplacementStart::Ready, place, phase, is_ready },
                    Some(&object.key.name),
                );
            }
        }
        let (minimums, minimums_today) =
            (autoscaled_minimums(&state.world.objects), autoscaled_minimums(&today.objects));
        let objects = &*state.world.objects;
        let drains_otherwise =
            |it: &&Arc<Object>| objects.get(&it.key).is_some_and(|last| !redefined::drain_alike(it, last, objects));
        let alternates = objects.alternates().map(|(object, _)| object);
        let redefined: Vec<&ObjectKey> = alternates.filter(drains_otherwise).map(|object| &object.key).collect();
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
            let has_pods = inventory.pod_group_numbers.contains_key(source);
            let is_unseen = !has_pods && !today.is_listed && (today.pods.is_empty() || !definition.from_server);
            if (is_rescaled || is_unseen) && speaks_for_all(definition) {
                inventory.scale_to(replicas, number, state);
            }
        }
        for (number, workload) in state.workloads.iter().enumerate().filter(|(_, it)| it.id.source.is("DaemonSet")) {
            let (source, Some(definition)) = (&workload.id.source, &workload.definition) else { continue };
            let is_unseen = !today.is_listed && (today.pods.is_empty() || !definition.from_server);
            let lacks_pods = !inventory.pod_group_numbers.contains_key(source) && speaks_for_all(definition);
            if lacks_pods && (is_unseen || today.objects.get(source).is_none()) {
                inventory.put_on_each(nodes, number, state);
            }
        }
        inventory.count_replicas(state);
        inventory
    }

    /// What all pods of one owner and shape have in common. `None` if the change deletes them.
    fn like(&mut self, live: &LivePod, state: &SimulatedWorld) -> Option<DrainPod> {
        let (objects, owner) = (&state.world.objects, &*live.owner);
        let number = workload::position_of(live, &state.workloads, objects);
        let workload = number.map(|number| &state.workloads[number]);
        let managed_by = match &*owner.kind {
            "DaemonSet" => PodManager::Node,
            _ if workload.is_some_and(Workload::names_its_node) => PodManager::NodeName,
            "Job" if owner.group.is_empty() => PodManager::Job,
            "Pod" if owner.group.is_empty() => bare_pod_manager(objects, owner),
            _ => PodManager::Controller,
        };
        let pod_group = match workload {
            Some(workload) => self.pod_group(&workload.id.source, &workload.owner, number, managed_by),
            None if live.phase != PodPhase::Finished => return None,
            None => self.pod_group(owner, &workload::surviving_top_owner(owner, objects)?, None, managed_by),
        };
        let shape = match workload.filter(|workload| workload.edited && live.phase != PodPhase::Finished) {
            Some(workload) => edited_shape(workload, Some(&live.shape)),
            None => live.shape.clone(),
        };
        Some(self.unscheduled(
            self.pod_groups[pod_group].source.namespace.clone(),
            &shape,
            pod_group,
            number.map(|it| start(state, it)),
        ))
    }

    fn unscheduled(
        &mut self,
        namespace: Arc<str>,
        shape: &Arc<str>,
        pod_group: usize,
        start: Option<ReplacementStart>,
    ) -> DrainPod {
        let (shape, start) = (self.shape(&namespace, shape), start.unwrap_or(ReplacementStart::Ready));
        DrainPod { shape, pod_group, start, place: PodLocation::Unscheduled, phase: PodPhase::Waiting, is_ready: false }
    }

    fn scale_to(&mut self, replicas: usize, number: usize, state: &SimulatedWorld) {
        let workload = &state.workloads[number];
        let pod_group = self.pod_group(&workload.id.source, &workload.owner, Some(number), PodManager::Controller);
        let mut members = self.pod_groups[pod_group].members.clone();
        members.retain(|&pod| self.pods.get(pod).phase != PodPhase::Finished);
        members.sort_by_key(|&pod| !self.pods.get(pod).is_ready);
        members
            .iter()
            .skip(replicas)
            .for_each(|&pod| self.pods.set(pod, DrainPod { place: PodLocation::Gone, ..self.pods.get(pod) }));

        let fresh = self.unscheduled(
            workload.id.source.namespace.clone(),
            &edited_shape(workload, None),
            pod_group,
            Some(start(state, number)),
        );
        let sibling = members.first().filter(|_| !workload.id.source.is("StatefulSet"));
        let fresh = DrainPod { shape: sibling.map_or(fresh.shape, |&pod| self.pods.get(pod).shape), ..fresh };
        (members.len()..replicas).take(self.room()).for_each(|_| self.add(fresh, None));
    }

    /// A DaemonSet's pods take room, and other pods may have to run beside them.
    fn put_on_each(&mut self, nodes: &[Node], number: usize, state: &SimulatedWorld) {
        let (workload, start) = (&state.workloads[number], start(state, number));
        if start == ReplacementStart::Refused {
            return;
        }
        let (source, reach) = (&workload.id.source, NodeConstraints::of(&workload.template()["spec"]));
        let pod_group = self.pod_group(source, &workload.owner, Some(number), PodManager::Node);
        let like_node =
            self.unscheduled(source.namespace.clone(), &edited_shape(workload, None), pod_group, Some(start));
        for (at, node) in nodes.iter().enumerate().filter(|(_, node)| reach.can_land_on(node)).take(self.room()) {
            let is_ready = start == ReplacementStart::Ready && node.health == NodeReadiness::Ready;
            self.add(DrainPod { place: PodLocation::On(at), phase: PodPhase::Running, is_ready, ..like_node }, None);
        }
    }

    /// How many more pods may be made up.
    pub(super) fn room(&self) -> usize {
        MOST_PODS.saturating_sub(self.pods.len() - self.names.len())
    }

    fn count_replicas(&mut self, state: &SimulatedWorld) {
        for (controller, pod_group) in self.pod_groups.iter_mut().enumerate() {
            let is_active = |pod: &&usize| {
                self.pods.get(**pod).phase != PodPhase::Finished && self.pods.get(**pod).place != PodLocation::Gone
            };
            // One that is scaled to zero has pods only if it lends its template to a Rollout.
            let stated =
                pod_group.workload.and_then(|workload| state.workloads[workload].replicas).filter(|it| *it > 0);
            let replicas =
                stated.map_or_else(|| pod_group.members.iter().filter(is_active).count(), |it| it as u32 as usize);
            let is_custom = !pod_group.source.group.is_empty();
            pod_group.scale = match pod_group.managed_by {
                PodManager::Nobody | PodManager::LooseOwner => ControllerScale::NoController,
                _ if is_custom || SCALED.iter().any(|kind| pod_group.source.is(kind)) => {
                    ControllerScale::Replicas { controller, replicas, is_custom }
                }
                _ => ControllerScale::Unscalable,
            };
        }
    }

    fn add(&mut self, pod: DrainPod, name: Option<&'a str>) {
        self.pod_groups[pod.pod_group].members.push(self.pods.len());
        self.pods.push(pod);
        self.names.extend(name);
    }

    fn shape(&mut self, namespace: &Arc<str>, shape: &Arc<str>) -> usize {
        *self.shape_numbers.entry((namespace.clone(), Arc::as_ptr(shape))).or_insert_with(|| {
            self.shapes.push((namespace.clone(), shape.clone()));
            self.shapes.len() - 1
        })
    }

    fn pod_group(
        &mut self,
        source: &ObjectKey,
        owner: &ObjectKey,
        workload: Option<usize>,
        managed_by: PodManager,
    ) -> usize {
        *self.pod_group_numbers.entry(source.clone()).or_insert_with(|| {
            let (source, owner) = (source.clone(), owner.clone());
            self.pod_groups.push(PodGroup {
                source,
                owner,
                workload,
                managed_by,
                scale: ControllerScale::Unscalable,
                members: Vec::new(),
            });
            self.pod_groups.len() - 1
        })
    }
}

fn bare_pod_manager(objects: &Objects, pod: &ObjectKey) -> PodManager {
    let is_owned = objects.get(pod).is_some_and(|pod| !pod.value()["metadata"]["ownerReferences"].items().is_empty());
    if is_owned { PodManager::LooseOwner } else { PodManager::Nobody }
}

fn start(state: &SimulatedWorld, workload: usize) -> ReplacementStart {
    let fate = &state.fates[workload];
    match fate.path().refusals.first().filter(|_| fate.is_refused()).map(|refusal| refusal.stage()) {
        None => ReplacementStart::Ready,
        Some(Stage::Kubelet | Stage::Runtime) => ReplacementStart::Stuck,
        Some(_) => ReplacementStart::Refused,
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
fn wanted(replicas: Option<u64>, source: &ObjectKey, minimums: &HashMap<ObjectKey, u64>) -> usize {
    replicas.max(minimums.get(source).copied()).unwrap_or(1) as u32 as usize
}

fn autoscaled_minimums(objects: &Objects) -> HashMap<ObjectKey, u64> {
    let minimum = |autoscaler: Value| {
        let (target, namespace) = (&autoscaler["spec"]["scaleTargetRef"], autoscaler["metadata"]["namespace"].text());
        let namespace = if namespace.is_empty() { "default" } else { namespace };
        let key = ObjectKey::new(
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
