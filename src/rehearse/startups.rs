//! The runtime stage. It judges only the containers whose privileges the change may narrow.

use rayon::prelude::*;

use super::state::SimulatedWorld;
use crate::json::Value;
use crate::json::redacted::REDACTED;
use crate::model::cluster::image::ContentsUnread;
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::k8s::pod;
use crate::model::result::finding::Stage;
use crate::simulate::fate::{Fate, FatePath, MissingFact, RefusalReason};
use crate::simulate::kubelet::launch::{ContainerLaunch, ContainerUser};
use crate::simulate::runtime::{ContainerContext, Privileges};

pub(super) fn judge(today: &SimulatedWorld, state: &mut SimulatedWorld) {
    let SimulatedWorld { world, workloads, fates, .. } = state;
    workloads.par_iter().zip(fates).for_each(|(workload, fate)| judge_one(today, world, workload, fate));
}

pub(super) fn judge_one(today: &SimulatedWorld, world: &World, workload: &Workload, fate: &mut Fate) {
    let before = today.find(&workload.id).map(|(_, before)| before);
    // With no launch of today's to compare with, there is no telling what the change has altered.
    if before.is_some_and(|before| before.is_as_mutated != fate.is_as_mutated) || pod_is_for_windows(workload) {
        return;
    }
    for (number, path) in fate.paths.iter_mut().enumerate().filter(|(_, path)| path.refusals.is_empty()) {
        let earlier = before.map(|before| before.paths.get(number).unwrap_or(before.path()));
        for launch in path.launches.clone() {
            let old = earlier.and_then(|earlier| earlier.launch(&launch.container));
            let usual = Privileges::usual(world.distro);
            let is_new = old.is_none() && (before.is_none() || workload.edited);
            if old.map_or(is_new && launch.privileges != usual, |old| may_narrow(old, &launch)) {
                let mut pod = workload.template();
                for injection in &path.injections {
                    injection.mutation.apply(&mut pod);
                }
                start(world, workload, &pod, old.map_or(&usual, |old| &old.privileges), &launch, path);
            }
        }
    }
}

fn pod_is_for_windows(workload: &Workload) -> bool {
    workload.mentions("windows") && pod::runs_on_windows(&workload.template())
}

fn may_narrow(old: &ContainerLaunch, new: &ContainerLaunch) -> bool {
    let before = &old.privileges;
    let after = &new.privileges;
    let keeps_capabilities = before.capabilities.without(after.capabilities).is_empty();
    let is_full_root = new.user == ContainerUser::Id(0) && after.capabilities.has("DAC_OVERRIDE");
    let keeps_identity = (old.user == new.user && before.group == after.group)
        && (before.fs_group.is_none() || before.fs_group == after.fs_group)
        && before.more_groups.iter().all(|group| after.more_groups.contains(group))
        && before.ignores_image_groups >= after.ignores_image_groups;
    (after.has_read_only_root && !before.has_read_only_root) || !keeps_capabilities || !(is_full_root || keeps_identity)
}

fn start(
    world: &World,
    workload: &Workload,
    pod: &Value,
    old: &Privileges,
    launch: &ContainerLaunch,
    path: &mut FatePath,
) {
    let name = &launch.container;
    let image = &launch.image;
    let Some(container) = pod::containers(pod).find(|container| container.name() == name) else { return };
    if ["command", "args"].iter().any(|field| container.json[field].lists(REDACTED)) {
        path.startup.lacks_command = true;
        return;
    }
    let contents = match world.images.contents(image) {
        Some(Ok(contents)) => contents,
        unread => {
            path.trace_log.note(Stage::Runtime, || {
                format!("container {name:?} is not simulated: the files of {image} are not known")
            });
            path.startup.unread_images.push(image.clone());
            if let Some(Err(ContentsUnread::Failed(_))) = unread {
                path.note_missing(MissingFact::Files(image.clone()));
            }
            return;
        }
    };
    let context = ContainerContext::new(world, workload.namespace(), container, contents);
    let verdict = context.compare(old, &launch.privileges).unwrap_or_default();
    path.startup.missed_config_maps.extend(context.missed.take());
    match verdict.crash {
        Some(failure) => {
            path.refuse(RefusalReason::Crash { container: name.clone(), obstacle: failure.obstacle }, failure.message)
        }
        None => path.trace_log.note(Stage::Runtime, || match &verdict.unknowns[..] {
            [] => format!(
                "container {name:?} has different privileges now, and nothing that it is seen to do needs the old ones"
            ),
            unknowns => format!("container {name:?} may fail: {}", unknowns.join("; ")),
        }),
    }
    if !verdict.unknowns.is_empty() {
        path.startup.unknowns.push((name.clone(), verdict.unknowns));
    }
}
