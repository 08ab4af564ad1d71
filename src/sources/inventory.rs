//! Gathers what a source has read, and what it had to leave out.

use std::collections::HashSet;
use std::sync::Arc;

use crate::error::Error;
use crate::model::image::{ImageUser, Images};
use crate::model::live_pod::LivePod;
use crate::model::object::{Key, Object, Origin};
use crate::model::report::{Gap, GapCode};
use crate::model::version::Version;
use crate::model::workload::Kind;
use crate::model::world::Objects;

#[derive(Default)]
pub(crate) struct Inventory {
    /// In the order read, with any repeats.
    pub(crate) objects: Vec<Arc<Object>>,
    pub(crate) pods: Vec<LivePod>,
    pub(crate) images: Images,
    pub(crate) version: Option<ServerVersion>,
    pub(crate) other_files: Vec<String>,
    pub(crate) other_documents: Vec<String>,
    pub(crate) patches: Vec<String>,
    pub(crate) partial_lists: Vec<String>,
    pub(crate) shapes: HashSet<Arc<str>>,
    owners: HashSet<Arc<Key>>,
}

pub(crate) struct ServerVersion {
    pub(crate) number: Version,
    /// As the server gives it, with the provider's suffix.
    pub(crate) text: String,
    pub(crate) origin: Origin,
}

impl Inventory {
    pub(crate) fn add_object(&mut self, object: Object) {
        self.objects.push(Arc::new(object));
    }

    pub(crate) fn add_pod(&mut self, mut pod: LivePod, users: Vec<(String, ImageUser)>) {
        pod.shape = shared(&mut self.shapes, pod.shape);
        pod.owner = shared(&mut self.owners, pod.owner);
        self.pods.push(pod);
        for (image, user) in users {
            self.images.record_observation(&image, user);
        }
    }

    pub(crate) fn add_version(&mut self, text: String, origin: Origin) -> Result<(), Error> {
        let number: Version = text.parse().map_err(|cause| Error::in_file(&origin, cause))?;
        if let Some(known) = self.version.as_ref().filter(|known| known.number.minor != number.minor) {
            let cause = format!(
                "version {number} differs from {} in {}; check one cluster at a time",
                known.number, known.origin
            );
            return Err(Error::in_file(&origin, cause));
        }
        self.version = Some(ServerVersion { number, text, origin });
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.pods.is_empty()
    }

    /// Indexes the objects. Where one is defined twice, the last counts, as it would with `kubectl apply`.
    pub(crate) fn index(&self) -> (Objects, Option<Gap>) {
        let mut objects = Objects::default();
        let mut redefined = Vec::new();
        for object in &self.objects {
            let Some(earlier) = objects.insert(object.clone()).filter(|earlier| !earlier.same_content(object)) else {
                continue;
            };
            if Kind::of(&object.key).is_some() {
                objects.keep_alternate(earlier);
            } else if let Some(origin) = &earlier.origin {
                redefined.push(format!("{} ({origin})", earlier.key));
            }
        }
        (objects, Gap::listing(GapCode::Redefined, "definitions that a later one replaces", redefined))
    }

    pub(crate) fn gaps(&self) -> impl Iterator<Item = Gap> {
        [
            (GapCode::OtherFiles, "files that are not named as YAML or JSON", &self.other_files),
            (GapCode::OtherDocuments, "documents that are not Kubernetes objects", &self.other_documents),
            (GapCode::PartialObjects, "workloads with no containers or no image, taken for patches", &self.patches),
            (GapCode::PartialLists, "the further pages of lists that were saved in part", &self.partial_lists),
        ]
        .into_iter()
        .filter_map(|(code, message, items)| Gap::listing(code, message, items.iter().cloned()))
    }
}

fn shared<T: ?Sized + Eq + std::hash::Hash>(known: &mut HashSet<Arc<T>>, value: Arc<T>) -> Arc<T> {
    known.get(&value).cloned().unwrap_or_else(|| {
        known.insert(value.clone());
        value
    })
}
