//! Finds the node that the others are to become like.

use std::path::Path;

use super::entry::InputPurpose;
use super::files::{self, Input, LoadOptions};
use crate::error::Error;
use crate::model::cluster::host::Host;
use crate::model::cluster::machine::MachineSoftware;
use crate::model::cluster::world::World;
use crate::model::k8s::objects::Objects;

/// The host that `--node-like` names: a node of the cluster, or else a file with one node's Node,
/// its node facts, or both.
pub(crate) fn named(text: &str, world: &World) -> Result<Host, Error> {
    let name = text.strip_prefix("node/").unwrap_or(text);
    let host = match Host::all(&world.objects).into_iter().find(|host| host.name == name) {
        Some(host) => host,
        None if Path::new(text).exists() => in_file(text)?,
        None => return Err(Error::new(format!("--node-like {text}: no node has that name, and no file"))),
    };
    if MachineSoftware::of(&host, &[]) == MachineSoftware::default() {
        return Err(Error::new(format!("--node-like {text}: it shows no operating system, kernel or runtime")));
    }
    Ok(host)
}

fn in_file(path: &str) -> Result<Host, Error> {
    let mut objects = Objects::default();
    for object in
        files::load(&[Input::Path(path.into())], LoadOptions { purpose: InputPurpose::Change, namespace: None })?
            .objects
    {
        objects.insert(object);
    }
    let mut hosts = Host::all(&objects);
    hosts.retain(|host| !host.name.is_empty());
    match <[Host; 1]>::try_from(hosts) {
        Ok([only]) => Ok(only),
        Err(hosts) => Err(Error::in_file(
            path,
            format!("--node-like needs one Node or one node's facts, and this has {}", hosts.len()),
        )),
    }
}
