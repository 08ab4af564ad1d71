//! What `fix` arrives at: the remedies that a rehearsal has borne out, and what is left.

use std::sync::Arc;

use serde::Serialize;

use super::finding::{Finding, ManagedBy};
use super::remedy::{Remedy, RemedyEdit};
use super::report::Report;
use crate::json::Value;
use crate::model::k8s::object::{FileLocation, Object, ObjectKey};

/// The result of `fix`: the remedies that it proved, those that it did not, and the report with them applied.
#[derive(Serialize)]
pub(crate) struct FixPlan {
    pub(crate) schema: u32,
    pub(crate) remedies: Vec<ProvenRemedy>,
    /// Remedies that were proved too, but that weaken something and were not allowed.
    pub(crate) held_back: Vec<ProvenRemedy>,
    pub(crate) rejected: Vec<RejectedRemedy>,
    /// Every finding that is gone, those that cascaded from another included.
    pub(crate) cleared: Vec<Finding>,
    pub(crate) notes: Vec<String>,
    /// The report of the change together with the remedies.
    pub(crate) report: Report,
    #[serde(skip)]
    pub(crate) object_edits: Vec<ObjectEdit>,
}

/// A remedy that a rehearsal has shown to work.
#[derive(Clone, Serialize)]
pub(crate) struct ProvenRemedy {
    #[serde(flatten)]
    pub(crate) remedy: Remedy,
    /// The fingerprints of the findings that it is for.
    pub(crate) clears: Vec<String>,
}

/// A remedy that was tried and set aside, with the reason.
#[derive(Serialize)]
pub(crate) struct RejectedRemedy {
    pub(crate) object: ObjectKey,
    pub(crate) summary: String,
    pub(crate) reason: String,
}

/// All that the remedies do to one definition of one object.
pub(crate) struct ObjectEdit {
    pub(crate) key: ObjectKey,
    /// The object today. `None` for one that they create.
    pub(crate) before: Option<Arc<Object>>,
    /// The object with the remedies applied. `None` for one that a person is to delete.
    pub(crate) after: Option<Value>,
    pub(crate) edits: Vec<RemedyEdit>,
    pub(crate) managed_by: Vec<ManagedBy>,
    /// An object of its kind in another namespace has the same name.
    pub(crate) has_namesake: bool,
    /// The input has the live object, be that this definition or another.
    pub(crate) is_live: bool,
}

impl ObjectEdit {
    /// Where the definition is, if that is a manifest which never met a server.
    pub(crate) fn source(&self) -> Option<&FileLocation> {
        self.before.as_ref().filter(|it| !it.from_server)?.origin.as_ref()
    }
}
