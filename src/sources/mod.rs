//! Turns what the user gives us into a World.

pub(crate) mod cluster;
pub(crate) mod detect;
mod dumps;
pub(crate) mod entry;
pub(crate) mod files;
mod helm;
pub(crate) mod image_facts;
pub(crate) mod inventory;
mod layer;
pub(crate) mod network;
mod oci_layout;
pub(crate) mod registry;
pub(crate) mod snapshot;
