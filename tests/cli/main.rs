//! Runs the binary as a user would. Needs no cluster, network or root.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod apply;
mod cascades;
mod commands;
mod images;
mod input;
mod manifests;
mod owners;
mod pod_security;
mod psp;
mod recordings;
mod scenario;
mod upgrades;
