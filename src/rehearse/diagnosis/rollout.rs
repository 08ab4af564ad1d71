//! What the rollout of a template that cannot start costs.

use crate::json::Value;
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::k8s::rollout::RolloutStrategy;
use crate::simulate::fate::Refusal;

/// How many pods a workload is meant to have.
fn size(workload: &Workload, definition: &Value, world: &World) -> usize {
    let stated = if workload.id.source.is("DaemonSet") {
        definition["status"]["desiredNumberScheduled"].as_u64().or_else(|| {
            let pods = world.pods.iter().filter(|pod| *pod.owner == workload.id.source).count();
            Some(pods as u64).filter(|count| *count > 0)
        })
    } else {
        Some(workload.replicas.unwrap_or(1))
    };
    stated.unwrap_or(0) as usize
}

/// What a rollout of a template that cannot start does to the pods that run.
pub(in crate::rehearse) fn impact(workload: &Workload, today: &World, refusal: &Refusal) -> Option<String> {
    let definition = workload.definition.as_ref()?.value();
    let pods = size(workload, &definition, today);
    if pods == 0 || refusal.is_for_want_of_room() {
        return None;
    }
    Some(match RolloutStrategy::of(&definition, pods)? {
        RolloutStrategy::Rolling { unavailable: 0, .. } => {
            "the rollout stalls, and takes down none of the old pods".into()
        }
        RolloutStrategy::Rolling { unavailable, .. } => {
            format!("the rollout stalls after it takes down {unavailable} of its {pods} pods")
        }
        RolloutStrategy::Recreate => {
            "its strategy is Recreate, so the rollout first takes down all of the old pods".into()
        }
        RolloutStrategy::OnDelete => {
            "its strategy is OnDelete, so each pod runs until it is deleted or its node is replaced".into()
        }
        RolloutStrategy::Held => return None,
    })
}
