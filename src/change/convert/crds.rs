//! CustomResourceDefinitions, in which v1 gives each version its own schema, subresources and columns.

use super::{ConvertedManifest, each, keep_default, schemas, shift};
use crate::json::json;

const APPROVAL: &str = "api-approved.kubernetes.io";
/// The field for all versions, and its name within one.
const SHARED: [(&str, &str); 3] = [
    ("validation", "schema"),
    ("subresources", "subresources"),
    ("additionalPrinterColumns", "additionalPrinterColumns"),
];

pub(super) fn convert(it: &mut ConvertedManifest) -> Result<(), String> {
    let spec = it.object.slot(&["spec"]);
    keep_default(spec, &["scope"], "Namespaced");
    if let Some(name) = spec.remove(&["version"]).filter(|name| !name.text().is_empty()) {
        keep_default(spec, &["versions"], json!([{"name": name, "served": true, "storage": true}]));
    }
    if spec["versions"].items().is_empty() {
        return Err("it names no version; set spec.versions".into());
    }
    for (shared, own) in SHARED {
        let Some(value) = spec.remove(&[shared]).filter(|it| !it.is_null()) else { continue };
        for version in each(spec, "/versions") {
            keep_default(version, &[own], value.clone());
        }
    }
    let keeps_unknown = spec.remove(&["preserveUnknownFields"]).is_none_or(|it| it != false);
    for version in each(spec, "/versions") {
        for column in each(version, "/additionalPrinterColumns") {
            shift(column, &["JSONPath"], &["jsonPath"]);
        }
        // A definition that prunes has had to be structural all along.
        if keeps_unknown {
            let name = version["name"].text().to_owned();
            schemas::open(version.slot(&["schema", "openAPIV3Schema"])).map_err(|fault| {
                format!("v1 needs a structural schema, and in that of {name}, {fault}; rewrite that part by hand")
            })?;
        }
    }
    if let Some(conversion) = spec.get_mut("conversion").filter(|it| it["strategy"] == "Webhook") {
        keep_default(conversion, &["conversionReviewVersions"], json!(["v1beta1"]));
        shift(conversion, &["conversionReviewVersions"], &["webhook", "conversionReviewVersions"]);
        shift(conversion, &["webhookClientConfig"], &["webhook", "clientConfig"]);
    }
    let group = format!(".{}", spec["group"].text());
    if keeps_unknown {
        it.note(format!("fields that its schema does not name were kept, so {} keeps them still", schemas::KEEP));
    }
    let is_reserved = group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io");
    if is_reserved && keep_default(&mut it.object, &["metadata", "annotations", APPROVAL], "unapproved, predates v1") {
        it.note(format!("v1 needs the annotation {APPROVAL} in a group of Kubernetes' own, so it says unapproved"));
    }
    Ok(())
}
