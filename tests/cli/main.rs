//! Runs the binary as a user would. Needs no cluster, network or root.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod adoption;
mod apply;
mod cascades;
mod collector;
mod commands;
mod dumps;
mod evictions;
mod fleet;
mod images;
mod input;
mod live;
mod managers;
mod manifests;
mod merges;
mod mock;
mod openshift;
mod operators;
mod owners;
mod pod_security;
mod psp;
mod recordings;
mod registries;
mod rolls;
mod scenario;
mod snapshots;
mod startups;
mod upgrades;
