//! Foresees which images' files a rehearsal will ask for, so that a large cluster need not be rehearsed twice.

use std::sync::Arc;

use foldhash::HashSet;

use super::state::SimulatedWorld;
use super::{images, startups};
use crate::change::{self, Change};
use crate::model::cluster::image::WantedImages;
use crate::model::cluster::workload::{self, Workload};
use crate::model::cluster::world::World;

/// Simulates one workload for each list of images. It is a guess: the rehearsal still asks for whatever this misses.
pub(crate) fn wanted_images(world: &World, change: &Change) -> WantedImages {
    let mut wanted = WantedImages::default();
    let Some(release) = change.to else { return wanted };
    let mut seen = HashSet::default();
    let definitions = workload::definitions(&world.objects).filter(|it| it.owner.is_none());
    let sample = definitions.filter(|it| seen.insert(Vec::from_iter(it.images())));
    let mut sample = Vec::from_iter(sample.filter_map(|it| Workload::defined_by(it, &world.objects, 0)));
    sample.sort_by(|a, b| a.id.cmp(&b.id));
    let today = SimulatedWorld::simulate(world, sample.into(), Arc::default(), None);
    let mut after =
        SimulatedWorld::simulate(&change::upgraded(world, release), today.workloads.clone(), Arc::default(), None);
    startups::judge(&today, &mut after);
    images::want(&today, &after, &mut wanted);
    wanted
}
