//! The places that name an API version: a manifest, or what a live object remembers of its writers.

use std::hash::Hash;

use serde::Deserialize;

use crate::json::{Value, json};
use crate::model::k8s::object::{FileLocation, LAST_APPLIED, ObjectKey, is_from_server};
use crate::model::k8s::pod;
use crate::model::release::apis::ApiLifecycle;

/// An upgrade brings these up to date.
const OWN_MANAGERS: [&str; 5] =
    ["api-priority-and-fairness-", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"];

#[derive(Clone, Debug)]
pub(crate) struct ApiVersionUse {
    pub(crate) key: ObjectKey,
    pub(crate) version: String,
    pub(crate) origin: Option<FileLocation>,
    pub(crate) place: ApiVersionSource,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ApiVersionSource {
    Manifest,
    /// A file that has a server's marks. It is a manifest after all if no such server has that version.
    Export,
    /// With the day of kubectl's last write, where that is known.
    LastApplied(Option<String>),
    Manager {
        name: String,
        day: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TypeMeta {
    api_version: String,
    kind: String,
}

impl ApiVersionUse {
    /// Copies of a live object say the same, but each manifest needs mending where it stands.
    pub(crate) fn identity(&self) -> impl Eq + Hash + use<> {
        let origin = self
            .origin
            .as_ref()
            .filter(|_| self.place == ApiVersionSource::Manifest)
            .map(|it| (it.file.clone(), it.line));
        (self.key.clone(), self.version.clone(), self.place.clone(), origin)
    }

    pub(crate) fn all_in(key: &ObjectKey, object: &Value, origin: Option<&FileLocation>) -> Vec<Self> {
        let at =
            |version: &str, place| Self { key: key.clone(), version: version.into(), origin: origin.cloned(), place };
        let own = object["apiVersion"].text();
        if !is_from_server(object) {
            return Vec::from_iter(
                (own != "v1" || &*key.kind == "Endpoints").then(|| at(own, ApiVersionSource::Manifest)),
            );
        } else if own == "v1" {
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
    let entries: Vec<Value> = old_managers(object).filter(|_| object["apiVersion"] != "v1").map(short).collect();
    (!entries.is_empty()).then(|| entries.into())
}
