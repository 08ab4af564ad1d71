//! One workload's way through the stages, in each state of a rehearsal.

use std::collections::BTreeSet;

use super::revisions;
use super::state::State;
use crate::model::finding::Stage;
use crate::model::host::Host;
use crate::model::object::Key;
use crate::model::target::Target;
use crate::model::workload::Workload;
use crate::model::world::World;
use crate::simulate::fate::Path;
use crate::simulate::node_access;
use crate::simulate::scheduler::EligibleNodes;

#[derive(Default)]
pub(crate) struct Journeys {
    pub(crate) of_workloads: Vec<Journey>,
    pub(crate) revisions: Vec<revisions::Entry>,
    /// The nodes whose kubelet does not start in the state that is recorded next.
    pub(super) stopped_kubelets: BTreeSet<String>,
    /// Where the target is a node: what it can read, each with a pod that names it.
    pub(crate) of_node: Option<BTreeSet<(Key, Key)>>,
}

pub(crate) struct Journey {
    pub(crate) owner: Key,
    pub(crate) source: Key,
    /// When, as in "at 1.25". Several where nothing differs from one to the next.
    pub(crate) moments: Vec<String>,
    /// Several where a missing fact decides between them.
    pub(crate) ways: Vec<Way>,
}

#[derive(PartialEq)]
pub(crate) struct Way {
    pub(crate) notes: Vec<(Stage, String)>,
    pub(crate) end: End,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum End {
    Starts,
    Unknown,
    /// Nothing that is simulated stops it, yet none of its pods is ready today.
    Down,
    Stops(Stage),
}

impl Journeys {
    pub(super) fn record_node(&mut self, world: &World, target: Option<&Target>) {
        let Some(name) = target.filter(|target| target.is_node()).map(|target| target.name.as_str()) else { return };
        let is_known = Host::all(&world.objects).iter().any(|host| host.name == name)
            || world.pods.iter().any(|pod| pod.node.as_deref() == Some(name));
        self.of_node = is_known.then(|| node_access::within_reach(world, name));
    }

    /// Whether the kubelet is down on every node that the workload's pods can be placed on.
    fn lacks_a_kubelet(&self, world: &World, workload: &Workload) -> bool {
        let eligible = EligibleNodes::new(&world.machines);
        let pod = workload.template();
        let hosts: Vec<&Host> =
            eligible.groups_for(&pod).into_iter().flat_map(|group| eligible.hosts_for(&pod, group)).collect();
        !hosts.is_empty() && hosts.iter().all(|host| self.stopped_kubelets.contains(&host.name))
    }

    pub(super) fn record(&mut self, moment: &str, state: &State, target: Option<&Target>) {
        for (workload, fate) in state.iter().filter(|(workload, _)| target.is_some_and(|target| target.names(workload)))
        {
            let has_no_kubelet = self.lacks_a_kubelet(&state.world, workload);
            let ways: Vec<Way> = fate.paths.iter().map(|path| Way::of(path, workload, has_no_kubelet)).collect();
            match self.of_workloads.iter_mut().rfind(|journey| journey.source == workload.id.source) {
                Some(last) if last.ways == ways => last.moments.push(moment.into()),
                _ => self.of_workloads.push(Journey {
                    owner: workload.owner.clone(),
                    source: workload.id.source.clone(),
                    moments: vec![moment.into()],
                    ways,
                }),
            }
        }
    }
}

impl Way {
    fn of(path: &Path, workload: &Workload, has_no_kubelet: bool) -> Self {
        let mut notes = path.trail.notes().to_vec();
        let end = match path.refusals.first() {
            Some(refusal) => End::Stops(refusal.stage()),
            None if has_no_kubelet => {
                notes.push((Stage::Node, "REFUSED: the kubelet starts on none of the nodes that it can use".into()));
                End::Stops(Stage::Node)
            }
            None if let Some(trouble) = workload.down.as_ref().filter(|_| !workload.edited) => {
                notes.push((trouble.stage, format!("no pod is ready today: {}", trouble.reason)));
                End::Down
            }
            None if path.needs.is_empty() => End::Starts,
            None => End::Unknown,
        };
        Self { notes, end }
    }
}
