//! A ThirdPartyResource, as the CustomResourceDefinition that takes over its objects.

use super::{ConvertedManifest, VersionHop, crds};
use crate::json::{Value, json};
use crate::model::cluster::world::World;
use crate::model::k8s::object::Object;
use crate::text::plural::derived_resource;

/// A ThirdPartyResource's API version, kind and resource. `cron-tab.stable.example.com` has the kind CronTab, in the
/// group after the first dot.
pub(crate) fn names(resource: &Value) -> Option<[String; 3]> {
    let (first, group) = resource["metadata"]["name"].text().split_once('.')?;
    let capital =
        |word: &str| String::from_iter(word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)));
    let kind: String = first.split('-').map(capital).collect();
    let plural = derived_resource(&kind);
    Some([format!("{group}/{}", resource["versions"][0]["name"].as_str().unwrap_or("v1")), kind, plural])
}

/// Its CustomResourceDefinition in `apiextensions.k8s.io/v1beta1`, as 1.7 takes it.
pub(crate) fn definition(resource: &Value) -> Option<Value> {
    let [api_version, kind, plural] = names(resource)?;
    let (group, version) = api_version.rsplit_once('/')?;
    Some(json!({"apiVersion": "apiextensions.k8s.io/v1beta1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "version": version, "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural, "singular": kind.to_lowercase()}}}))
}

pub(super) fn convert(it: &mut ConvertedManifest, step: &VersionHop<'_>) -> Result<(), String> {
    let mut new = definition(&it.object).ok_or("its name has no group; name it as in cron-tab.stable.example.com")?;
    for field in ["labels", "annotations"] {
        if let Some(entries) = it.object["metadata"][field].present() {
            *new.slot(&["metadata", field]) = entries.clone();
        }
    }
    if it.object["versions"].items().len() > 1 {
        it.note("only the first of its versions is kept, as no other was served");
    }
    it.note("its objects move only if the definition is created on 1.7, and the ThirdPartyResource deleted after that");
    it.object = new;
    if step.to.ends_with("/v1") { crds::convert(it) } else { Ok(()) }
}

/// Each ThirdPartyResource, with its API version, kind and resource.
pub(crate) fn kinds(world: &World) -> impl Iterator<Item = (&Object, [String; 3])> {
    world.objects.of_kind("ThirdPartyResource").filter_map(|object| Some((&**object, names(&object.value())?)))
}
