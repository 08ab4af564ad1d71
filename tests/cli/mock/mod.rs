//! Stand-ins for an API server and a registry, on the loopback interface. They can misbehave on cue.

pub(crate) mod api;
pub(crate) mod registry;
pub(crate) mod server;
