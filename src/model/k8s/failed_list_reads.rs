//! Records which of the kinds that could not be listed a rehearsal has looked for.

use std::sync::atomic::{AtomicBool, Ordering};

use super::object::ObjectKey;
use super::resources::{self, ListFailure};

/// The kinds whose list failed, each marked once the simulation has looked for it.
#[derive(Debug)]
pub(crate) struct FailedListReads(Vec<FailedListRead>);

/// One kind whose list failed, and whether the simulation has looked for it.
#[derive(Debug)]
struct FailedListRead {
    resource: &'static str,
    /// Its group and kind, as a key with no name.
    kind: ObjectKey,
    was_read: AtomicBool,
}

impl FailedListReads {
    /// `None` if none of these is a kind that the simulation could read.
    pub(crate) fn watching(unlisted: &[ListFailure]) -> Option<Self> {
        let failed = resources::all().iter().filter(|known| unlisted.iter().any(|it| it.resource == known.name));
        let watched = Vec::from_iter(failed.map(|resource| FailedListRead {
            resource: &resource.name,
            kind: resource.key(),
            was_read: AtomicBool::new(false),
        }));
        (!watched.is_empty()).then_some(Self(watched))
    }

    pub(in crate::model) fn note(&self, group: &str, kind: &str) {
        for watched in self.0.iter().filter(|it| *it.kind.kind == *kind && *it.kind.group == *group) {
            watched.was_read.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn includes(&self, resource: &str) -> bool {
        self.0.iter().any(|it| it.resource == resource && it.was_read.load(Ordering::Relaxed))
    }
}
