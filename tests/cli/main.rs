//! Runs the binary as a user would. Needs no cluster, network or root.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod adoption;
mod apply;
mod cascades;
mod collector;
mod commands;
mod dumps;
mod etcd;
mod evictions;
mod fleet;
mod hosts;
mod images;
mod input;
mod kubelets;
mod live;
mod managers;
mod manifests;
mod merges;
mod mock;
mod node_access;
mod node_images;
mod openshift;
mod operators;
mod options;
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
