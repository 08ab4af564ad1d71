//! The Kubernetes releases that each version of an add-on supports.

use serde::Deserialize;

use super::DataRow;
use crate::model::release::dotted_version::DottedVersion;
use crate::text::pattern::admits;

/// An add-on, known by its images, with the releases that its versions support and those that they fail on.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Addon {
    pub(crate) name: String,
    images: Vec<String>,
    /// The maintainers' word for a release within the range.
    #[serde(default = "supported")]
    pub(crate) range_is: String,
    /// What to do where no version reaches a release, if that is not to wait for one.
    pub(crate) retired: Option<String>,
    #[serde(default)]
    pub(crate) releases: Vec<SupportedRange>,
    #[serde(default)]
    pub(crate) fails: Vec<KnownAddonFailure>,
    pub(crate) source: String,
}

fn supported() -> String {
    "supported".into()
}

/// The Kubernetes minors that an add-on supports, from one of its versions until the next row's.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "a range of supported releases")]
pub(crate) struct SupportedRange {
    pub(crate) version: DottedVersion,
    /// The product's own name for it, where the image's tag differs.
    pub(crate) called: Option<String>,
    pub(crate) oldest: Option<u16>,
    pub(crate) newest: Option<u16>,
}

/// A failure that an add-on's older versions are known to have from some Kubernetes minor on.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[serde(expecting = "a known failure of an add-on")]
pub(crate) struct KnownAddonFailure {
    pub(crate) below: DottedVersion,
    pub(crate) from_kubernetes: u16,
    pub(crate) why: String,
    pub(crate) source: String,
}

impl Addon {
    /// `path` is a repository without its registry.
    pub(crate) fn has_image(&self, path: &str) -> bool {
        !self.images.is_empty() && admits(&self.images, path)
    }

    /// What a version supports. `None` for one that is newer than the rows; an older one gets the first row.
    pub(crate) fn support(&self, version: &DottedVersion) -> Option<&SupportedRange> {
        let last = self.releases.last()?;
        let is_newer = version.series() > last.version.series() && last.newest.is_some();
        if is_newer {
            return None;
        }
        self.releases.iter().rfind(|row| version.reaches(&row.version)).or(self.releases.first())
    }
}

impl SupportedRange {
    pub(crate) fn covers(&self, minor: u16) -> bool {
        (self.oldest.unwrap_or(0)..=self.newest.unwrap_or(u16::MAX)).contains(&minor)
    }

    pub(crate) fn label(&self) -> String {
        self.called.clone().unwrap_or_else(|| self.version.to_string())
    }
}

impl DataRow for Addon {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn fault(&self) -> Option<String> {
        if !self.releases.is_sorted_by(|a, b| !a.version.reaches(&b.version)) {
            return Some("releases must be in the order of their versions".into());
        }
        let backwards = self.releases.iter().find(|row| row.oldest.zip(row.newest).is_some_and(|(a, b)| a > b))?;
        Some(format!("the oldest of {} is after its newest", backwards.version))
    }
}
