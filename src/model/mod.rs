//! What we know about a cluster and what we say about it. Nothing here does I/O.
//!
//! Each group imports only those after it: `data`, `cluster`, `addons`, `result`, `k8s`, `release`, `embedded`.

pub(crate) mod addons;
pub(crate) mod cluster;
pub(crate) mod data;
pub(crate) mod embedded;
pub(crate) mod k8s;
pub(crate) mod release;
pub(crate) mod result;
