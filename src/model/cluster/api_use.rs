//! The places that name an API version: a manifest, or what a live object remembers of its writers.

use std::hash::Hash;

use serde::Deserialize;

use crate::json::{Value, json};
use crate::model::k8s::object::{FileLocation, LAST_APPLIED, ObjectKey, is_from_server};
use crate::model::k8s::pod;
use crate::model::release::apis::ApiLifecycle;

/// Kubernetes' own field managers, which an upgrade brings up to date.
const OWN_MANAGERS: [&str; 5] =
    ["api-priority-and-fairness-", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"];

/// One place that names an API version for an object.
#[derive(Clone, Debug)]
pub(crate) struct ApiVersionUse {
    pub(crate) key: ObjectKey,
    pub(crate) version: String,
    pub(crate) origin: Option<FileLocation>,
    pub(crate) place: ApiVersionSource,
}

/// The kind of place in which an API version is named.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ApiVersionSource {
    Manifest,
    /// A file that has a server's marks. It is a manifest after all if no such server has that version.
    Export,
    /// The last-applied annotation, with the day of kubectl's last write where that is known.
    LastApplied(Option<String>),
    Manager {
        name: String,
        day: Option<String>,
    },
}

/// An object's `apiVersion` and `kind`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TypeMeta {
    api_version: String,
    kind: String,
}

impl ApiVersionUse {
    /// What tells one use from another. Copies of a live object count once, but each manifest needs its own fix.
    pub(crate) fn identity(&self) -> impl Eq + Hash + use<> {
        let origin = match (&self.place, &self.origin) {
            (ApiVersionSource::Manifest, Some(origin)) => Some((origin.file.clone(), origin.line)),
            _ => None,
        };
        (self.key.clone(), self.version.clone(), self.place.clone(), origin)
    }

    pub(crate) fn all_in(key: &ObjectKey, object: &Value, origin: Option<&FileLocation>) -> Vec<Self> {
        let at =
            |version: &str, place| Self { key: key.clone(), version: version.into(), origin: origin.cloned(), place };
        let own = object["apiVersion"].text();
        if !is_from_server(object) {
            if own == "v1" && &*key.kind != "Endpoints" {
                return Vec::new();
            }
            return vec![at(own, ApiVersionSource::Manifest)];
        }
        if own == "v1" {
            return Vec::new();
        }
        let day = |entry: &Value| entry["time"].as_str().and_then(|time| time.get(..10)).map(String::from);
        let copy = serde_json::from_str::<TypeMeta>(pod::annotations(object)[LAST_APPLIED].text()).ok();
        let copy = copy.filter(|it| *it.kind == *key.kind && !ApiLifecycle::is_settled(&it.api_version, &it.kind));
        let managers: Vec<&Value> = old_managers(object).collect();
        let is_kubectl = |entry: &&Value| entry["manager"].text().starts_with("kubectl");
        let (kubectl, others): (Vec<&Value>, _) = managers
            .into_iter()
            .partition(|it| is_kubectl(it) && copy.as_ref().is_some_and(|copy| it["apiVersion"] == *copy.api_version));
        let applied = copy.map(|copy| {
            at(&copy.api_version, ApiVersionSource::LastApplied(kubectl.into_iter().filter_map(day).max()))
        });
        let managed = others.into_iter().map(|it| {
            at(it["apiVersion"].text(), ApiVersionSource::Manager { name: it["manager"].text().into(), day: day(it) })
        });
        let exported =
            (origin.is_some() && !ApiLifecycle::is_settled(own, &key.kind)).then(|| at(own, ApiVersionSource::Export));
        applied.into_iter().chain(managed).chain(exported).collect()
    }
}

fn old_managers(object: &Value) -> impl Iterator<Item = &Value> {
    object["metadata"]["managedFields"].items().iter().filter(|entry| {
        !OWN_MANAGERS.iter().any(|own| entry["manager"].text().starts_with(own))
            && !ApiLifecycle::is_settled(entry["apiVersion"].text(), object["kind"].text())
    })
}

/// The entries of `managedFields` that may name an old version, without their fields.
pub(super) fn traces(object: &Value) -> Option<Value> {
    let short = |it: &Value| json!({"manager": it["manager"], "operation": it["operation"], "apiVersion": it["apiVersion"], "time": it["time"]});
    if object["apiVersion"] == "v1" {
        return None;
    }
    let entries: Vec<Value> = old_managers(object).map(short).collect();
    (!entries.is_empty()).then(|| entries.into())
}
