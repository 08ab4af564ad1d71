//! Everything known about one cluster at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::distro::Distro;
use super::image::Images;
use super::live_pod::LivePod;
use super::object::{Key, Object};
use super::releases::Behaviour;
use super::version::Version;

/// Cloning is cheap: a changed World shares whatever the change left alone.
#[derive(Clone, Debug)]
pub(crate) struct World {
    pub(crate) version: Version,
    /// The oldest kubelet, which may trail the control plane.
    pub(crate) kubelet: Version,
    pub(crate) distro: Distro,
    pub(crate) plugins: Plugins,
    pub(crate) objects: Arc<Objects>,
    pub(crate) pods: Arc<[LivePod]>,
    pub(crate) images: Arc<Images>,
}

/// How the API server's admission plugins are configured.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Plugins {
    pub(crate) psp: bool,
    /// Pods show that policies admitted them, but the input lacks the policies or their grants.
    pub(crate) psp_unseen: bool,
    /// Set only where a flag overrides the release's default.
    pub(crate) pod_security: Option<bool>,
}

impl World {
    pub(crate) fn enforces_psp(&self) -> bool {
        self.plugins.psp && self.version.has(Behaviour::Psp)
    }

    pub(crate) fn enforces_pod_security(&self) -> bool {
        match self.plugins.pod_security {
            Some(true) if self.version.has(Behaviour::PodSecurityBehindGate) => true,
            Some(false) => false,
            _ => self.version.has(Behaviour::PodSecurity),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Objects {
    by_key: BTreeMap<Key, Arc<Object>>,
    /// Earlier, different definitions of a workload, as in a repository with a folder for each environment.
    alternates: Vec<Arc<Object>>,
    /// Only a deletion tells us that an object is absent: files may simply leave it out.
    deleted: BTreeMap<Key, Option<Arc<Object>>>,
}

impl Objects {
    pub(crate) fn get(&self, key: &Key) -> Option<&Arc<Object>> {
        self.by_key.get(key)
    }

    pub(crate) fn find(&self, kind: &str, namespace: &str, name: &str) -> Option<&Arc<Object>> {
        self.get(&Key::built_in(kind, namespace, name))
    }

    /// The objects of a built-in kind, by namespace and then name.
    pub(crate) fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Arc<Object>> {
        let from_first = self.by_key.range(Key::built_in(kind, "", "")..);
        from_first.take_while(move |(key, _)| key.is(kind)).map(|(_, object)| object)
    }

    pub(crate) fn count(&self, kind: &str) -> usize {
        self.of_kind(kind).count()
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.by_key.values()
    }

    pub(crate) fn alternates(&self) -> &[Arc<Object>] {
        &self.alternates
    }

    /// Returns the object that this one replaces.
    pub(crate) fn insert(&mut self, object: Arc<Object>) -> Option<Arc<Object>> {
        self.deleted.remove(&object.key);
        self.by_key.insert(object.key.clone(), object)
    }

    pub(crate) fn keep_alternate(&mut self, object: Arc<Object>) {
        self.alternates.push(object);
    }

    pub(crate) fn drop_alternates(&mut self, key: &Key) {
        self.alternates.retain(|object| object.key != *key);
    }

    /// Deleting a Namespace takes its contents too.
    pub(crate) fn delete(&mut self, key: &Key) {
        let object = self.by_key.remove(key);
        self.drop_alternates(key);
        if key.is("Namespace") {
            self.by_key.retain(|inside, _| inside.namespace != key.name);
        }
        self.deleted.entry(key.clone()).or_insert(object);
    }

    /// The object, even if the change has deleted it.
    pub(crate) fn before_deletion(&self, key: &Key) -> Option<&Arc<Object>> {
        self.get(key).or_else(|| self.deleted.get(key)?.as_ref())
    }

    pub(crate) fn was_deleted(&self, key: &Key) -> bool {
        !self.deleted.is_empty()
            && (self.deleted.contains_key(key)
                || self.deleted.contains_key(&Key::built_in("Namespace", "", &key.namespace)))
    }
}
