//! One workload's way through the stages, in each state of a rehearsal.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::revisions;
use crate::model::cluster::host::Host;
use crate::model::cluster::target::NamedObject;
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::result::finding::{Finding, Stage};
use crate::rehearse::drain::DrainHalt;
use crate::rehearse::state::SimulatedWorld;
use crate::simulate::apiserver::node_access;
use crate::simulate::fate::FatePath;
use crate::simulate::scheduler::EligibleNodes;

/// All that a rehearsal records for `explain`.
#[derive(Default)]
pub(crate) struct Traces {
    pub(crate) of_workloads: Vec<Trace>,
    pub(crate) revisions: Vec<revisions::RevisionFates>,
    /// What is certain not to come back in the state that is recorded next, each with its object's name.
    halts: Vec<(DrainHalt, Arc<str>)>,
    /// Where the target is a node: what it can read, each with a pod that names it.
    pub(crate) of_node: Option<BTreeSet<(ObjectKey, ObjectKey)>>,
}

/// One workload's way through the stages, at one or more points of the change.
pub(crate) struct Trace {
    pub(crate) owner: ObjectKey,
    pub(crate) source: ObjectKey,
    /// When it holds, as in "at 1.25". There are several if nothing differs from one to the next.
    pub(crate) moments: Vec<String>,
    /// The ways that the pod may take. There are several if a missing fact decides between them.
    pub(crate) branches: Vec<TraceBranch>,
}

/// One way through the stages: what each stage noted, and how it ends.
#[derive(PartialEq)]
pub(crate) struct TraceBranch {
    pub(crate) notes: Vec<(Stage, String)>,
    pub(crate) end: TracedFate,
}

/// Whether a traced pod starts, or where it stops.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TracedFate {
    Starts,
    Unknown,
    /// Nothing that is simulated stops it, yet none of its pods is ready today.
    Down,
    Stops(Stage),
}

impl Traces {
    pub(in crate::rehearse) fn record_node(&mut self, world: &World, target: Option<&NamedObject>) {
        let Some(name) = target.filter(|target| target.is_node()).map(|target| target.name.as_str()) else { return };
        let is_known = Host::all(&world.objects).iter().any(|host| host.name == name)
            || world.pods.iter().any(|pod| pod.node.as_deref() == Some(name));
        self.of_node = is_known.then(|| node_access::within_reach(world, name));
    }

    /// Notes which of a step's findings keep a node or the control plane from coming back.
    pub(in crate::rehearse) fn note_halts<'a>(&mut self, findings: impl Iterator<Item = &'a Finding>) {
        let certain = findings.filter(|finding| finding.certain);
        self.halts = certain.filter_map(|it| Some((DrainHalt::of(it)?, it.object.name.clone()))).collect();
    }

    /// Why a pod that nothing refuses has no working cluster or node to start on.
    fn halt_for(&self, world: &World, workload: &Workload) -> Option<(Stage, &'static str)> {
        let has = |halt: DrainHalt| self.halts.iter().any(|(known, _)| *known == halt);
        let pod = workload.template();
        if has(DrainHalt::ControlPlane) {
            return Some((Stage::ControlPlane, DrainHalt::ControlPlane.ending()));
        }
        if has(DrainHalt::Network) && world.has_new_nodes && !workload.id.source.is("DaemonSet") {
            return Some((Stage::Node, DrainHalt::Network.ending()));
        }
        let eligible = EligibleNodes::new(&world.machines);
        let hosts: Vec<&Host> =
            eligible.groups_for(&pod).into_iter().flat_map(|group| eligible.hosts_for(&pod, group)).collect();
        let is_down =
            |host: &&Host| self.halts.iter().any(|(halt, node)| *halt == DrainHalt::Kubelet && **node == *host.name);
        if hosts.is_empty() || !hosts.iter().all(is_down) {
            return None;
        }
        Some((Stage::Node, "the kubelet starts on none of the nodes that it can use"))
    }

    pub(in crate::rehearse) fn record(&mut self, moment: &str, state: &SimulatedWorld, target: Option<&NamedObject>) {
        for (workload, fate) in state.iter().filter(|(workload, _)| target.is_some_and(|target| target.names(workload)))
        {
            let halt = self.halt_for(&state.world, workload);
            let branches: Vec<TraceBranch> =
                fate.paths.iter().map(|path| TraceBranch::of(path, workload, halt)).collect();
            match self.of_workloads.iter_mut().rfind(|trace| trace.source == workload.id.source) {
                Some(last) if last.branches == branches => last.moments.push(moment.into()),
                _ => self.of_workloads.push(Trace {
                    owner: workload.owner.clone(),
                    source: workload.id.source.clone(),
                    moments: vec![moment.into()],
                    branches,
                }),
            }
        }
    }
}

impl TraceBranch {
    fn of(path: &FatePath, workload: &Workload, halt: Option<(Stage, &str)>) -> Self {
        let mut notes = path.trace_log.notes().to_vec();
        let end = match path.refusals.first() {
            Some(refusal) => TracedFate::Stops(refusal.stage()),
            None if let Some((stage, why)) = halt => {
                notes.push((stage, format!("REFUSED: {why}")));
                TracedFate::Stops(stage)
            }
            None if let Some(not_ready) = workload.down.as_ref().filter(|_| !workload.edited) => {
                notes.push((not_ready.stage, format!("no pod is ready today: {}", not_ready.reason)));
                TracedFate::Down
            }
            None if path.missing_facts.is_empty() => TracedFate::Starts,
            None => TracedFate::Unknown,
        };
        Self { notes, end }
    }
}
