//! What we know about a cluster and what we say about it. Nothing here does I/O.

pub(crate) mod capabilities;
pub(crate) mod data;
pub(crate) mod distro;
pub(crate) mod finding;
pub(crate) mod flags;
pub(crate) mod helm;
pub(crate) mod image;
pub(crate) mod json;
pub(crate) mod live_pod;
pub(crate) mod node;
pub(crate) mod node_facts;
pub(crate) mod object;
pub(crate) mod openshift;
pub(crate) mod options;
pub(crate) mod pod;
pub(crate) mod quantity;
pub(crate) mod redact;
pub(crate) mod releases;
pub(crate) mod report;
pub(crate) mod resources;
pub(crate) mod roll;
pub(crate) mod selector;
pub(crate) mod shape;
pub(crate) mod version;
pub(crate) mod workload;
pub(crate) mod world;
