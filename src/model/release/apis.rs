//! The API versions that Kubernetes serves, from `data/apis/`.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::embedded;

/// The contents of one file in `data/apis/`.
#[derive(Deserialize)]
struct ApiTable {
    api: Vec<ApiLifecycle>,
}

/// When one kind in one API version is introduced, deprecated and removed. The numbers are minor releases.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "an API version with its kind")]
pub(crate) struct ApiLifecycle {
    /// With its group, as in `apiVersion`.
    pub(crate) version: String,
    pub(crate) kind: String,
    #[serde(default)]
    pub(crate) resource: String,
    #[serde(default)]
    pub(crate) introduced: u16,
    pub(crate) deprecated: Option<u16>,
    pub(crate) removed: Option<u16>,
    pub(crate) replacement: Option<String>,
    pub(crate) replacement_kind: Option<String>,
    /// What to do where nothing replaces it.
    pub(crate) note: Option<String>,
    #[serde(default)]
    pub(crate) off_by_default: bool,
    #[serde(rename = "source")]
    _source: Option<String>,
}

/// The shipped rows, by API version. A documented row takes the place of a generated one.
static SHIPPED: LazyLock<HashMap<String, Vec<ApiLifecycle>>> = LazyLock::new(|| {
    let texts = [
        include_str!("../../../data/apis/generated.toml"),
        include_str!("../../../data/apis/documented.toml"),
        include_str!("../../../data/apis/addons.toml"),
    ];
    let mut by_version: HashMap<String, Vec<ApiLifecycle>> = HashMap::new();
    for api in texts.into_iter().flat_map(|text| embedded::table::<ApiTable>(text).api) {
        let kinds = by_version.entry(api.version.clone()).or_default();
        kinds.retain(|known| known.kind != api.kind);
        kinds.push(api);
    }
    by_version
});

impl ApiLifecycle {
    pub(crate) fn shipped() -> impl Iterator<Item = &'static Self> {
        SHIPPED.values().flatten()
    }

    /// Why a type that comes close to a known one is none. It would otherwise pass for a custom kind, and go unjudged.
    pub(crate) fn misspelling(version: &str, kind: &str) -> Option<String> {
        let tidy = |text: &str| text.trim_matches(|it: char| !it.is_ascii_alphanumeric()).to_ascii_lowercase();
        let (known, apis) = SHIPPED.get_key_value(version).or_else(|| SHIPPED.get_key_value(&tidy(version)))?;
        if known != version {
            return Some(format!("there is no apiVersion {version:?}; it is spelt {known}"));
        } else if apis.iter().any(|api| api.kind == kind) {
            return None;
        }
        let meant =
            apis.iter().map(|api| api.kind.as_str()).chain(["List"]).find(|it| it.eq_ignore_ascii_case(&tidy(kind)));
        match meant {
            Some(meant) if meant != kind => Some(format!("there is no kind {kind:?}; it is spelt {meant}")),
            None if !kind.is_ascii() => {
                Some(format!("there is no kind {kind:?}; a kind is in ASCII letters and digits"))
            }
            _ => None,
        }
    }

    /// Whether it is Kubernetes' own, and has no end in sight.
    pub(crate) fn is_settled(version: &str, kind: &str) -> bool {
        let mut kinds = SHIPPED.get(version).into_iter().flatten();
        kinds.any(|it| it.kind == kind && it.removed.is_none() && it.replacement.is_none())
    }

    pub(crate) fn exists_at(&self, minor: u16) -> bool {
        self.introduced <= minor && self.removed.is_none_or(|removed| minor < removed)
    }
}

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}
