//! Follows a workload's next pod through the API server and the kubelet.

pub(crate) mod admission;
mod defaults;
pub(crate) mod fate;
mod kubelet;
pub(crate) mod launch;
mod rbac;
mod registry;

use serde_json::Value;

use self::admission::Admission;
use self::fate::{Fate, Need, Path, Trail};
use crate::model::distro::Distro;
use crate::model::finding::Stage;
use crate::model::json;
use crate::model::workload::Workload;
use crate::model::world::World;

pub(crate) struct Simulator<'a> {
    world: &'a World,
    admission: Admission<'a>,
}

impl<'a> Simulator<'a> {
    pub(crate) fn new(world: &'a World) -> Self {
        Self { world, admission: Admission::new(world) }
    }

    /// The fate of the next pod while every webhook answers. `trail` says whether to keep notes.
    pub(crate) fn fate(&self, workload: &Workload, trail: &Trail) -> Fate {
        let mut fate = self.fate_of(workload, workload.template(), trail);
        if workload.rebuilt_from_pod
            && let Some(original) = self.admission.psp.before_defaults(&workload.template())
        {
            fate.paths.extend(self.fate_of(workload, original, trail).paths);
            fate.fork = Some(Need::Template);
        }
        self.mended(workload, &fate, trail).unwrap_or(fate)
    }

    fn fate_of(&self, workload: &Workload, mut pod: Value, trail: &Trail) -> Fate {
        defaults::apply(&mut pod);
        let mut path = Path::new(trail.clone());
        path.trail.note(Stage::Api, || {
            let creator = workload.controller.map_or("someone unknown".into(), |name| format!("kube-system/{name}"));
            format!("{creator} creates a pod with service account {}", pod["spec"]["serviceAccountName"])
        });
        let (admitted, fork) = self.admission.admit(workload, pod, path);
        let paths = admitted.into_iter().map(|(mut path, pod)| {
            if let Some(pod) = pod {
                kubelet::start(self.world, workload, &pod, &mut path);
            }
            path
        });
        Fate { paths: paths.collect(), fork, mended: false }
    }

    /// A template may fail only because we cannot run what mutates it. Its running pod shows the result.
    fn mended(&self, workload: &Workload, fate: &Fate, trail: &Trail) -> Option<Fate> {
        let running = workload.running.as_ref().filter(|_| !workload.edited && fate.is_refused())?;
        let mutated = self.world.distro == Distro::Openshift || fate.webhooks().any(|webhook| webhook.mutating);
        // A policy's defaults are in that pod too, and those may be just what the change takes away.
        if !mutated || workload.admitted_by().is_some() {
            return None;
        }
        let as_it_runs = self.fate_of(workload, json::expand(running), trail);
        (!as_it_runs.is_refused()).then_some(Fate { mended: true, ..as_it_runs })
    }
}
