//! The families of node images that providers offer, from `data/node-images.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::data;
use super::distro::Distro;
use super::host::Host;
use super::json::Fields;

#[derive(Deserialize)]
struct Table {
    family: Vec<Family>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| data::table(include_str!("../../data/node-images.toml")));

#[derive(Deserialize)]
pub(crate) struct Family {
    distro: Distro,
    pub(crate) name: String,
    os_image: Vec<String>,
    runtime: Option<String>,
    label: Option<String>,
    /// The last minor release that has it.
    pub(crate) last: Option<u16>,
    /// Past that, the provider moves the pool to `instead` by itself.
    #[serde(default)]
    pub(crate) migrates: bool,
    #[serde(default)]
    pub(crate) instead: String,
    pub(crate) source: String,
}

impl Family {
    /// `None` for a custom image, which is also what a kubelet newer than the family's last release shows.
    pub(crate) fn of(host: &Host, distro: Distro) -> Option<&'static Self> {
        let family = TABLE.family.iter().find(|family| family.distro == distro && family.describes(host))?;
        family.last.zip(host.kubelet_version()).is_none_or(|(last, kubelet)| kubelet.minor <= last).then_some(family)
    }

    fn describes(&self, host: &Host) -> bool {
        let has_label =
            |(key, pattern)| host.node.as_ref().and_then(|node| node.label(key)).is_some_and(|it| fits(pattern, it));
        self.label.as_ref().and_then(|label| label.split_once('=')).is_none_or(has_label)
            && self.runtime.as_ref().is_none_or(|wanted| host.runtime().is_some_and(|(name, _)| name == wanted))
            && self.os_image.iter().any(|pattern| fits(pattern, host.info["osImage"].text()))
    }
}

fn fits(pattern: &str, text: &str) -> bool {
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(text))
}
