//! Turns what the user gives us into a World.

pub(crate) mod detect;
pub(crate) mod files;
pub(crate) mod inventory;
mod oci_layout;
