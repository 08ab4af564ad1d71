//! Reads a host, or a mounted copy of one. It writes nothing and runs nothing.

mod certificates;
mod container;
mod environment;
mod etcd;
mod kubelet;
mod packages;
mod root;
mod rpm;
mod runtime;
mod static_pods;
mod system;
mod systemd;

use std::path::Path;

use self::root::HostRoot;
use crate::error::Error;
use crate::model::cluster::node_facts::{KIND, NodeFacts, NodeFactsMetadata};
use crate::model::k8s::object::OWN_API_VERSION;

pub(crate) fn read(folder: &Path, name: Option<&str>) -> Result<NodeFacts, Error> {
    let root = &HostRoot::new(folder).map_err(|cause| Error::in_file(folder.display(), cause))?;
    let packages = packages::read(root);
    let kubelet = kubelet::read(root, packages.as_ref());
    let name = name.map(String::from).or_else(|| kubelet.node_name()).or_else(|| system::hostname(root));
    let name = name.ok_or_else(|| Error::in_file(folder.display(), "nothing here names the node; give --name"))?;

    let manifests = static_pods::manifests(root, &kubelet.manifests);
    let etcd = etcd::members(root, &manifests, packages.as_ref());
    let (runtime, images) = runtime::read(root, &kubelet, packages.as_ref()).unzip();
    let data_folders = etcd.iter().filter_map(|member| member.folders.first());
    let stores = [("kubelet", kubelet.root_dir())].into_iter().chain(images.as_deref().map(|path| ("images", path)));
    let stores = stores.chain(data_folders.map(|folder| ("etcd", folder.host_path.as_str())));
    let disks = stores.filter_map(|(holds, path)| system::disk(root, holds, path)).collect();
    Ok(NodeFacts {
        api_version: OWN_API_VERSION.into(),
        kind: KIND.into(),
        metadata: NodeFactsMetadata { name },
        collected_at: Some(rfc3339(jiff::Timestamp::now())),
        os: system::os(root),
        kernel: system::kernel(root),
        cgroup_version: system::cgroup_version(root),
        swap: system::swap(root),
        app_armor: system::app_armor(root),
        static_pods: manifests.into_iter().map(|manifest| manifest.stored(root)).collect(),
        etcd,
        certificates: certificates::all(root, &kubelet),
        kubelet: kubelet.facts,
        runtime,
        packages,
        disks,
        unread: root.unread(),
    })
}

fn rfc3339(time: jiff::Timestamp) -> String {
    time.strftime("%FT%TZ").to_string()
}
