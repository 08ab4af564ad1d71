//! Follows a workload's next pod through the API server and the kubelet.

pub(crate) mod admission;
mod architectures;
mod controllers;
mod counts;
pub(crate) mod disruption;
pub(crate) mod etcd;
pub(crate) mod fate;
pub(crate) mod karpenter;
mod kubelet;
pub(crate) mod kubelet_start;
pub(crate) mod label_index;
pub(crate) mod launch;
pub(crate) mod node_access;
pub(crate) mod node_needs;
pub(crate) mod options;
pub(crate) mod pruning;
mod rbac;
mod references;
mod registry;
pub(crate) mod runtime;
pub(crate) mod scheduler;
pub(crate) mod selinux;
pub(crate) mod volumes;

use std::sync::{Arc, OnceLock};

use self::admission::mutations::{Basis, Lessons};
use self::admission::{Admission, Injecting};
use self::architectures::Architectures;
use self::fate::{Fate, Need, Path, Trail};
use self::references::Makers;
use self::scheduler::EligibleNodes;
use crate::model::defaults;
use crate::model::finding::Stage;
use crate::model::json::Value;
use crate::model::workload::Workload;
use crate::model::world::World;

pub(crate) struct Simulator<'a> {
    world: &'a World,
    pub(crate) admission: Admission<'a>,
    architectures: Architectures,
    drivers: OnceLock<volumes::Drivers>,
    eligible_nodes: EligibleNodes<'a>,
    makers: Makers,
}

impl<'a> Simulator<'a> {
    pub(crate) fn new(world: &'a World, lessons: Arc<Lessons>) -> Self {
        Self {
            world,
            admission: Admission::new(world, lessons),
            architectures: Architectures::default(),
            drivers: OnceLock::new(),
            eligible_nodes: EligibleNodes::new(&world.machines),
            makers: Makers::default(),
        }
    }

    /// The fate of the next pod while every webhook answers and no quota is full. `trail` says whether to keep notes.
    pub(crate) fn fate(&self, workload: &Workload, trail: &Trail) -> Fate {
        if workload.rebuilt_from_pod {
            return self.fate_of_rebuilt(workload, trail);
        }
        let mut fate = self.fate_of(workload, workload.template(), Injecting::AsLearnt, trail);
        let Some(injection) = fate.path().injections.first() else { return fate };
        let lapsing = (injection.basis == Basis::Lapsing).then(|| Need::Injection(injection.author()).into());
        let plain = self.fate_of(workload, workload.template(), Injecting::Nothing, trail);
        match (fate.is_refused(), plain.is_refused()) {
            (true, true) => Fate { set_aside: fate.paths, ..plain },
            (false, false) => Fate { set_aside: plain.paths, ..fate },
            _ if lapsing.is_some() => {
                fate.paths.extend(plain.paths);
                Fate { fork: lapsing, ..fate }
            }
            _ => Fate { is_as_mutated: true, set_aside: plain.paths, ..fate },
        }
    }

    fn fate_of_rebuilt(&self, workload: &Workload, trail: &Trail) -> Fate {
        let fate_of =
            |pod| self.fate_of(workload, self.admission.before_plugins(workload, pod), Injecting::Nothing, trail);
        let mut fate = fate_of(workload.template());
        if let Some(original) = self.admission.psp.before_defaults(&workload.template()) {
            fate.paths.extend(fate_of(original).paths);
            fate.fork = Some(Need::Template.into());
        }
        fate
    }

    fn fate_of(&self, workload: &Workload, mut pod: Value, injecting: Injecting, trail: &Trail) -> Fate {
        defaults::apply(&mut pod);
        let mut path = Path::new(trail.clone());
        path.trail.note(Stage::Api, || {
            let creator = workload.controller.map_or("someone unknown".into(), |name| format!("kube-system/{name}"));
            format!("{creator} creates a pod with service account {}", pod["spec"]["serviceAccountName"])
        });
        let (admitted, fork) = self.admission.admit(workload, pod, injecting, path);
        let paths = admitted.into_iter().map(|(mut path, pod)| {
            if let Some(pod) = pod {
                references::check(self.world, &self.makers, workload, &pod, &mut path);
                kubelet::start(self, workload, &pod, &mut path);
            }
            path.allow_for_unknown_mutation();
            path
        });
        Fate { paths: paths.collect(), fork: fork.map(Box::new), is_as_mutated: false, set_aside: Vec::new() }
    }
}

/// A workload's next pod, as its controller sends it to the server.
pub(crate) fn submitted_pod(world: &World, workload: &Workload) -> Value {
    let mut pod = workload.template();
    controllers::label(workload, &mut pod, world.version);
    controllers::stamp(workload, &mut pod);
    pod
}
