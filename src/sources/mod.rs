//! Turns what the user gives us into a World.

pub(crate) mod access;
pub(crate) mod audit;
pub(crate) mod baseline;
pub(crate) mod cluster;
pub(crate) mod configuration;
pub(crate) mod detect;
mod dumps;
pub(crate) mod engines;
pub(crate) mod entry;
pub(crate) mod files;
mod gzip;
mod helm;
pub(crate) mod host;
pub(crate) mod image_facts;
pub(crate) mod inventory;
mod layer;
pub(crate) mod left_out;
pub(crate) mod network;
mod oci_layout;
pub(crate) mod registry;
pub(crate) mod reports;
pub(crate) mod sample;
pub(crate) mod snapshot;
pub(crate) mod tables;

/// For tests of the layers below.
#[cfg(test)]
pub(crate) fn world_of(
    objects: &[crate::model::json::Value],
    version: &str,
    distro: &str,
) -> crate::model::world::World {
    let text = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
    let inventory = files::load(&[files::Input::Text { name: "test".into(), text }], entry::Purpose::Cluster.into());
    let stated = detect::Stated { from: version.parse().ok(), distro: distro.parse().ok(), ..Default::default() };
    detect::world(inventory.unwrap(), stated).unwrap().world
}
