//! Takes a snapshot: what `check` would read from a cluster and its registries.

use crate::error::Error;
use crate::model::addons::helm::UnreadableRelease;
use crate::model::cluster::workload;
use crate::model::cluster::world::World;
use crate::rehearse;
use crate::sources::access::SourceOptions;
use crate::sources::cluster::LiveCluster;
use crate::sources::detect::{self, StatedFacts};
use crate::sources::images::facts;
use crate::sources::snapshot::{SnapshotExtras, SnapshotWriter};
use crate::text::plural::counted;

/// Counts of what a snapshot saved, and a list of what it lacks.
pub(crate) struct SnapshotSummary {
    pub(crate) objects: usize,
    pub(crate) images: usize,
    pub(crate) releases: usize,
    /// What could not be read, and why.
    pub(crate) missing: Vec<String>,
    /// Whether a list that a verdict needs is among them.
    pub(crate) is_incomplete: bool,
}

pub(crate) fn take(
    recording: SnapshotWriter,
    access: &SourceOptions,
    fallback_namespace: Option<&str>,
) -> Result<SnapshotSummary, Error> {
    let cluster = LiveCluster::connect(&access.connection, access.progress.clone())?;
    let inventory = cluster.read(fallback_namespace, Some(&recording))?;
    let server_version = inventory.version.as_ref().map(|version| version.text.clone()).unwrap_or_default();
    let unreadable_helm_releases = UnreadableRelease::descriptions(&inventory.unreadable_releases);
    let mut world = detect::world(inventory, StatedFacts::default())?.world;
    let workloads = workload::workloads(&world);
    let is_incomplete = rehearse::lacks_a_needed_list(&world);
    keep_a_better_one(&recording, &world, is_incomplete && workloads.is_empty())?;
    if let Some(registries) = access.registries(Some(&cluster)) {
        registries.complete(&mut world, &workloads, &facts::all_images(&workloads))?;
    }

    let images = world.images.all_facts().clone();
    let lists = world.unlisted.iter().map(|unlisted| format!("{}: {}", unlisted.resource, unlisted.reason()));
    let unread =
        images.iter().filter_map(|(image, facts)| facts.problem.as_ref().map(|problem| format!("{image}: {problem}")));
    let summary = SnapshotSummary {
        objects: 0,
        images: images.values().filter(|facts| facts.problem.is_none()).count(),
        releases: world.releases.len(),
        missing: lists.chain(unread).collect(),
        is_incomplete,
    };
    let contents = SnapshotExtras {
        server_version,
        unlisted: world.unlisted.to_vec(),
        helm_releases: world.releases.to_vec(),
        unreadable_helm_releases,
        images,
    };
    Ok(SnapshotSummary { objects: recording.finish(contents)?, ..summary })
}

/// Fails where the snapshot would take the place of one that can still give a verdict.
fn keep_a_better_one(recording: &SnapshotWriter, world: &World, lacks_workloads: bool) -> Result<(), Error> {
    let Some(earlier) = recording.earlier_lists() else { return Ok(()) };
    let what = if lacks_workloads {
        "no workload could be read"
    } else if world.lacks("pods") && earlier.contains_key("pods") {
        "no pod could be read"
    } else if world.objects.all().next().is_none() && world.pods.is_empty() {
        "the server listed no objects at all"
    } else {
        return Ok(());
    };
    let mut message = format!("{what}, so the snapshot in {} is left as it was", recording.destination().display());
    if let Some(first) = world.unlisted.first() {
        let lists = counted(world.unlisted.len(), "list");
        message += &format!(". {lists} failed, such as {}: {}", first.resource, first.reason());
    }
    Err(Error::source_failed(message))
}
