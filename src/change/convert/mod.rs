//! Turns a manifest in a removed API version into one in its successor, with the same meaning.
//!
//! The result goes back into someone's file, so a default is written out only where the two versions differ in it.

mod access;
mod admission;
mod autoscalers;
mod crds;
mod devices;
mod endpoint_slices;
mod flow_control;
mod ingresses;
mod pdbs;
mod runtime_classes;
mod schemas;
#[cfg(test)]
mod tests;
pub(crate) mod third_party;
mod workloads;

use std::sync::LazyLock;

use serde::Deserialize;

use crate::json::Value;
use crate::model::embedded;
use crate::model::k8s::objects::Objects;

static TABLE: LazyLock<ConversionTable> =
    LazyLock::new(|| embedded::table(include_str!("../../../data/conversions.toml")));

/// The contents of `data/conversions.toml`.
#[derive(Deserialize)]
struct ConversionTable {
    conversion: Vec<ConversionRow>,
}

/// Kinds that can be converted, with their API versions and the code that converts their fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConversionRow {
    kinds: Vec<String>,
    /// The API versions, oldest first.
    versions: Vec<String>,
    /// `None` where only `apiVersion` changes.
    #[serde(rename = "family")]
    converter: Option<KindConverter>,
}

/// Which function converts the fields of a kind.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum KindConverter {
    AccessReview,
    Autoscaler,
    Budget,
    Definition,
    Device,
    EndpointSlice,
    Ingress,
    PolicyBinding,
    PriorityLevel,
    RoleBinding,
    RuntimeClass,
    ScheduledJob,
    SigningRequest,
    ThirdParty,
    Webhook,
    Workload,
}

/// A manifest in its new API version, with what its author should know about the conversion.
#[derive(Debug)]
pub(crate) struct ConvertedManifest {
    pub(crate) object: Value,
    /// A line for each choice that had to be made.
    pub(crate) notes: Vec<String>,
    /// How the result grants more, or protects less, than the original.
    pub(crate) weakens: Option<String>,
}

impl ConvertedManifest {
    fn note(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.notes.contains(&text) {
            self.notes.push(text);
        }
    }
}

/// The conversion of one kind from one API version to a later one.
struct VersionHop<'a> {
    kind: &'a str,
    from: &'a str,
    to: &'a str,
    /// The versions that are left behind: `from`, and those on the way to `to`.
    left: &'static [String],
    converter: Option<KindConverter>,
}

impl<'a> VersionHop<'a> {
    fn find(kind: &'a str, from: &'a str, to: &'a str) -> Option<Self> {
        TABLE.conversion.iter().filter(|row| row.kinds.iter().any(|it| it == kind)).find_map(|row| {
            let place = |version: &str| row.versions.iter().position(|it| it == version);
            let left = row.versions.get(place(from)?..place(to)?).filter(|left| !left.is_empty())?;
            Some(Self { kind, from, to, left, converter: row.converter })
        })
    }

    /// Whether it starts at or before this version, such as `v1beta1`, and ends after it.
    fn leaves(&self, version: &str) -> bool {
        self.left.iter().any(|it| it.rsplit('/').next() == Some(version))
    }
}

/// Converts a manifest, as its author wrote it, to the API version `to`. `objects` is the rest of the input. An error
/// says what a person must do.
pub(crate) fn convert(manifest: &Value, to: &str, objects: &Objects) -> Result<ConvertedManifest, String> {
    let kind = manifest["kind"].text();
    let from = manifest["apiVersion"].text();
    let step = VersionHop::find(kind, from, to).ok_or_else(|| {
        format!("no conversion of {kind} from {from} to {to} is known to keep its meaning; rewrite it by hand")
    })?;
    let mut it = ConvertedManifest { object: manifest.clone(), notes: Vec::new(), weakens: None };
    match step.converter {
        None => {}
        Some(KindConverter::AccessReview) => access::review(&mut it),
        Some(KindConverter::Autoscaler) => autoscalers::convert(&mut it, &step)?,
        Some(KindConverter::Budget) => pdbs::convert(&mut it),
        Some(KindConverter::Definition) => crds::convert(&mut it)?,
        Some(KindConverter::Device) => devices::convert(&mut it, &step)?,
        Some(KindConverter::EndpointSlice) => endpoint_slices::convert(&mut it, &step)?,
        Some(KindConverter::Ingress) => ingresses::convert(&mut it, &step)?,
        Some(KindConverter::PolicyBinding) => admission::binding(&mut it, &step),
        Some(KindConverter::PriorityLevel) => flow_control::convert(&mut it, &step),
        Some(KindConverter::RoleBinding) => access::binding(&mut it, &step),
        Some(KindConverter::RuntimeClass) => runtime_classes::convert(&mut it, &step),
        Some(KindConverter::ScheduledJob) => workloads::scheduled_job(&mut it),
        Some(KindConverter::SigningRequest) => access::signing_request(&mut it)?,
        Some(KindConverter::ThirdParty) => third_party::convert(&mut it, &step)?,
        Some(KindConverter::Webhook) => admission::webhooks(&mut it)?,
        Some(KindConverter::Workload) => workloads::convert(&mut it, &step, objects)?,
    }
    *it.object.slot(&["apiVersion"]) = to.into();
    Ok(it)
}

/// Moves a field, if it is there.
fn shift(object: &mut Value, from: &[&str], to: &[&str]) {
    if let Some(value) = object.remove(from).filter(|it| !it.is_null()) {
        *object.slot(to) = value;
    }
}

/// Gives a field its old default if the server would have. Returns whether it did.
fn keep_default(object: &mut Value, path: &[&str], default: impl Into<Value>) -> bool {
    let field = object.slot(path);
    let is_unset = field.is_null() || *field == "" || field.as_array().is_some_and(Vec::is_empty);
    if is_unset {
        *field = default.into();
    }
    is_unset
}

fn each<'a>(object: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.pointer_mut(list).into_iter().flat_map(Value::items_mut)
}

/// Removes an annotation, and the mapping along with its last entry.
fn take_annotation(object: &mut Value, key: &str) -> Option<Value> {
    let value = object.remove(&["metadata", "annotations", key])?;
    if object["metadata"]["annotations"].entries().next().is_none() {
        object.remove(&["metadata", "annotations"]);
    }
    Some(value)
}
