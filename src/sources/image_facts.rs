//! Fills in the image facts that a World lacks, from registries.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::cluster::Cluster;
use super::network::Progress;
use super::registry::{self, PullSecret, Question, Settings};
use crate::error::Error;
use crate::model::image::WantedImages;
use crate::model::json::{self, Fields};
use crate::model::object::Key;
use crate::model::pod;
use crate::model::workload::Workload;
use crate::model::world::World;

pub(crate) struct Registries<'a> {
    pub(crate) settings: &'a Settings,
    /// Where pull secrets are.
    pub(crate) cluster: Option<&'a Cluster>,
    pub(crate) progress: &'a Progress,
}

impl Registries<'_> {
    /// Returns whether there was anything to ask. An image that was asked about before, in vain or not, is left alone.
    pub(crate) fn complete(
        &self,
        world: &mut World,
        workloads: &[Workload],
        wanted: &WantedImages,
    ) -> Result<bool, Error> {
        let images = &world.images;
        let lacks_user = |image: &&String| {
            images.facts(image).is_none_or(|facts| facts.platforms.is_empty() && facts.problem.is_none())
        };
        let unasked = wanted.presence.iter().filter(|image| images.facts(image).is_none());
        let open: BTreeSet<&String> = wanted.users.iter().filter(lacks_user).chain(unasked).collect();
        let secrets_of = if open.is_empty() { BTreeMap::new() } else { pull_secrets_by_image(world, workloads) };
        let secrets =
            self.read_secrets(open.iter().filter_map(|image| secrets_of.get(*image)).flatten().cloned().collect())?;
        let question = |image: &&String| {
            let named = || secrets_of.get(*image).into_iter().flatten();
            Question {
                image: (*image).clone(),
                wants_user: wanted.users.contains(*image),
                running_as: images.running_as(image).into_iter().flatten().cloned().collect(),
                pull_secrets: named().filter_map(|key| secrets.get(key)).cloned().collect(),
                is_private: named().any(|key| !secrets.contains_key(key)),
            }
        };
        let architectures = if open.is_empty() { Vec::new() } else { architectures(world) };
        let answers = registry::ask(self.settings, open.iter().map(question).collect(), &architectures, self.progress)?;
        let has_news = !answers.is_empty();
        for (image, facts) in answers {
            Arc::make_mut(&mut world.images).record(&image, facts);
        }
        Ok(has_news)
    }

    fn read_secrets(&self, keys: BTreeSet<Key>) -> Result<HashMap<Key, PullSecret>, Error> {
        let Some(cluster) = self.cluster.filter(|_| self.settings.use_pull_secrets) else { return Ok(HashMap::new()) };
        let keys = Vec::from_iter(keys);
        let data = cluster.pull_secrets(&keys)?;
        Ok(keys.into_iter().zip(data).filter_map(|(key, data)| Some((key, PullSecret::from_data(&data?)?))).collect())
    }
}

/// Every image of every workload, for a snapshot from which any change may be rehearsed.
pub(crate) fn all_images(workloads: &[Workload]) -> WantedImages {
    let images_of = |pod: Value| Vec::from_iter(pod::containers(&pod).map(|container| container.image().to_owned()));
    WantedImages { users: workloads.iter().flat_map(pods_of).flat_map(images_of).collect(), ..WantedImages::default() }
}

fn pods_of(workload: &Workload) -> impl Iterator<Item = Value> {
    std::iter::once(workload.template()).chain(workload.running.as_deref().map(json::expand))
}

fn pull_secrets_by_image(world: &World, workloads: &[Workload]) -> BTreeMap<String, BTreeSet<Key>> {
    let mut by_image: BTreeMap<String, BTreeSet<Key>> = BTreeMap::new();
    for (namespace, pod) in
        workloads.iter().flat_map(|workload| pods_of(workload).map(|pod| (workload.namespace(), pod)))
    {
        // A pod that names none of its own gets its service account's.
        let account = || {
            world.objects.find(
                "ServiceAccount",
                namespace,
                pod["spec"]["serviceAccountName"].as_str().unwrap_or("default"),
            )
        };
        let holder = if pod["spec"]["imagePullSecrets"][0].is_null() {
            account().map(|it| it.value())
        } else {
            Some(pod["spec"].clone())
        };
        for secret in holder.iter().flat_map(|holder| holder["imagePullSecrets"].items()) {
            for container in pod::containers(&pod) {
                by_image.entry(container.image().into()).or_default().insert(Key::built_in(
                    "Secret",
                    namespace,
                    secret["name"].text(),
                ));
            }
        }
    }
    by_image
}

/// Where the input has no nodes, the two that clusters commonly have.
fn architectures(world: &World) -> Vec<String> {
    let known: BTreeSet<String> = world
        .objects
        .of_kind("Node")
        .filter_map(|node| pod::node_architecture(&node.value()).map(String::from))
        .collect();
    if known.is_empty() { vec!["amd64".into(), "arm64".into()] } else { known.into_iter().collect() }
}
