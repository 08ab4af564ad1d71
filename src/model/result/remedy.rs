//! A fix that can be written as manifests.

use serde::Serialize;

use crate::json::{PackedJson, Value};
use crate::model::k8s::object::{FileLocation, Object, ObjectKey};

/// A fix for a finding, as edits to objects.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Remedy {
    pub(crate) summary: String,
    pub(crate) edits: Vec<RemedyEdit>,
    /// What it grants beyond today, or how it lowers availability.
    pub(crate) weakens: Option<String>,
    pub(crate) notes: Vec<String>,
}

/// What a remedy does to one object.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Edit"))]
pub(crate) struct RemedyEdit {
    pub(crate) object: ObjectKey,
    /// Where the edited definition is, which tells it from others of the same object.
    #[serde(flatten)]
    pub(crate) origin: Option<FileLocation>,
    #[serde(flatten)]
    pub(crate) action: EditAction,
}

/// How a remedy changes an object: by patching, creating, converting or deleting it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, schemars(rename = "Action"))]
pub(crate) enum EditAction {
    /// A strategic merge patch.
    Patch(#[cfg_attr(test, schemars(with = "serde_json::Value"))] PackedJson),
    Create(#[cfg_attr(test, schemars(with = "serde_json::Value"))] Value),
    /// To this API version.
    Convert(String),
    /// No manifest can say this, so it is left to a person.
    Delete(bool),
}

impl Remedy {
    pub(crate) fn new(summary: impl Into<String>, edits: impl IntoIterator<Item = RemedyEdit>) -> Self {
        Self { summary: summary.into(), edits: edits.into_iter().collect(), weakens: None, notes: Vec::new() }
    }

    pub(crate) fn weakening(self, how: impl Into<String>) -> Self {
        Self { weakens: Some(how.into()), ..self }
    }

    pub(crate) fn noting(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Its summary, with what it gives up.
    pub(crate) fn marked(&self) -> String {
        self.weakens.as_ref().map_or_else(|| self.summary.clone(), |how| format!("{} ({how})", self.summary))
    }

    /// Takes in the remedy for another definition. Whichever comes first, the edits are the same.
    pub(crate) fn join(&mut self, other: &Self) {
        self.edits.extend(Vec::from_iter(other.edits.iter().filter(|it| !self.edits.contains(it)).cloned()));
        self.edits.sort_by_key(|it| it.origin.as_ref().map(ToString::to_string));
        self.notes.extend(Vec::from_iter(other.notes.iter().filter(|it| !self.notes.contains(it)).cloned()));
        self.weakens = self.weakens.take().or_else(|| other.weakens.clone());
    }
}

impl RemedyEdit {
    pub(crate) fn of(object: &Object, action: EditAction) -> Self {
        Self { object: object.key.clone(), origin: object.origin.clone(), action }
    }

    pub(crate) fn creating(manifest: Value) -> Self {
        Self { object: ObjectKey::of(&manifest), origin: None, action: EditAction::Create(manifest) }
    }
}
