//! Reads a Helm 3 or 4 release from the Secret or ConfigMap that stores it.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::Value;

use super::files;
use crate::model::helm::{Release, Rendered};
use crate::model::json::Fields;
use crate::model::object::Key;

const LARGEST_RELEASE: u64 = 128 << 20;

#[derive(Deserialize)]
struct Stored {
    name: String,
    namespace: Option<String>,
    version: u64,
    chart: Chart,
    #[serde(default)]
    manifest: String,
}

#[derive(Deserialize)]
struct Chart {
    metadata: Value,
}

pub(super) fn is_record(key: &Key, object: &Value) -> bool {
    (key.is("Secret") || key.is("ConfigMap"))
        && object["metadata"]["labels"]["owner"] == "helm"
        && object["data"]["release"].is_string()
}

/// `None` for a revision that is not the deployed one, and `Some(None)` for one that cannot be decoded.
pub(super) fn deployed(record: &Value) -> Option<Option<Release>> {
    (record["metadata"]["labels"]["status"] == "deployed").then(|| decode(record))
}

fn decode(record: &Value) -> Option<Release> {
    let mut bytes = STANDARD.decode(record["data"]["release"].text()).ok()?;
    // Helm encodes the release itself, and a Secret encodes it once more.
    if record["kind"] == "Secret" {
        bytes = STANDARD.decode(bytes).ok()?;
    }
    if bytes.starts_with(&[0x1f, 0x8b]) {
        let packed = std::mem::take(&mut bytes);
        GzDecoder::new(&packed[..]).take(LARGEST_RELEASE).read_to_end(&mut bytes).ok()?;
    }
    let stored: Stored = serde_json::from_slice(&bytes).ok()?;
    let objects =
        files::parse_yaml(&stored.manifest)?.into_iter().filter(|object| object["kind"].is_string()).map(|object| {
            Rendered {
                api_version: object["apiVersion"].text().into(),
                kind: object["kind"].text().into(),
                namespace: object["metadata"]["namespace"].as_str().map(String::from),
                name: object["metadata"]["name"].text().into(),
            }
        });
    Some(Release {
        name: stored.name,
        namespace: stored.namespace.unwrap_or_else(|| record["metadata"]["namespace"].text().into()),
        revision: stored.version,
        chart: format!("{}-{}", stored.chart.metadata["name"].text(), stored.chart.metadata["version"].text()),
        objects: objects.collect(),
    })
}
