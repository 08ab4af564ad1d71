//! Lays a pod's volumes over its image, with the owners and modes that the kubelet and the runtime give them.
//!
//! Follows kubernetes/kubernetes `pkg/volume/volume_linux.go` (`fsGroup`) and `pkg/volume/util/atomic_writer.go`
//! (ConfigMaps and Secrets), and containerd/containerd `internal/cri/opts/container.go` (an image's own volumes).

use std::collections::BTreeMap;

use super::ContainerContext;
use super::process::Privileges;
use super::tree::{ContainerFilesystem, PathState};
use crate::json::Value;
use crate::json::redacted::REDACTED;
use crate::model::cluster::image::{Inode, InodeKind, RegularFile};
use crate::model::k8s::capabilities::Capabilities;
use crate::model::k8s::pod::{self, TOKEN_PATH};
use crate::model::release::distro::Distro;
use crate::text::linux_path::{MOST_LINKS, parent};

const OF_THE_RUNTIME: [&str; 2] = ["/dev", "/proc"];
/// Root may write there, in a privileged container.
const KERNEL_SETTINGS: [&str; 2] = ["/proc/sys", "/sys"];
const OF_THE_KUBELET: [&str; 3] = ["/etc/hostname", "/etc/hosts", "/etc/resolv.conf"];
const PROJECTED: [&str; 4] = ["configMap", "downwardAPI", "projected", "secret"];

pub(super) fn tree<'a>(context: &ContainerContext<'a>, privileges: &Privileges) -> ContainerFilesystem<'a> {
    let mut tree = ContainerFilesystem::new(context.image, privileges.has_read_only_root);
    let open = || PathState::Unknown { is_writable: true };
    for path in OF_THE_RUNTIME {
        tree.replace(path, open(), open());
        tree.mark_mount(path, false);
    }
    for path in KERNEL_SETTINGS {
        let file = PathState::Perhaps(Inode::of_root(InodeKind::File(RegularFile::default()), 0o755));
        tree.replace(path, file.clone(), file);
        tree.mark_mount(path, privileges.capabilities != Capabilities::ALL);
    }
    for path in OF_THE_KUBELET {
        tree.set(path, PathState::Is(Inode::of_root(InodeKind::File(RegularFile::default()), 0o644)));
        tree.mark_mount(path, privileges.has_read_only_root);
    }
    let token = real_path(&tree, TOKEN_PATH);
    tree.replace(&token, open(), open());
    // containerd gives each of the image's own volumes a writable copy. CRI-O does not.
    if context.world.distro != Distro::Openshift {
        for (path, _) in context.image.config["Volumes"].entries() {
            let path = real_path(&tree, path);
            if tree.get(&path) == PathState::Absent {
                tree.set(&path, PathState::Is(Inode::of_root(InodeKind::Folder, 0o755)));
            }
            tree.mark_mount(&path, false);
        }
    }
    let mut mounts: Vec<&Value> = context.container.json["volumeMounts"].items().iter().collect();
    mounts.sort_by_key(|mount| mount["mountPath"].text().len());
    for mount in mounts {
        let path = real_path(&tree, mount["mountPath"].text());
        // One that the pod does not list comes from a StatefulSet's `volumeClaimTemplates`, or from a webhook.
        let volume = pod::volumes(context.container.pod).iter().find(|it| it["name"] == mount["name"]);
        let kind = volume.map_or("persistentVolumeClaim", pod::volume_type);
        match volume {
            Some(volume) if PROJECTED.contains(&kind) => {
                project(context, kind, &volume[kind], mount["subPath"].text(), privileges, &mut tree, &path)
            }
            _ => attach(context, kind, mount, privileges, &mut tree, &path),
        }
        tree.mark_mount(&path, mount["readOnly"].is_true() || PROJECTED.contains(&kind) || kind == "image");
    }
    tree
}

/// Where the runtime ends up, through the image's links.
pub(super) fn real_path(tree: &ContainerFilesystem<'_>, given: &str) -> String {
    let mut pending: Vec<String> = given.rsplit('/').map(String::from).collect();
    let mut path = String::new();
    let mut links = 0;
    while let Some(name) = pending.pop() {
        match name.as_str() {
            "" | "." => continue,
            ".." => path.truncate(parent(&path).len()),
            name => path.extend(["/", name]),
        }
        if let PathState::Is(Inode { kind: InodeKind::Link(target), .. }) = tree.get(&path)
            && links < MOST_LINKS
        {
            links += 1;
            path.truncate(if target.starts_with('/') { 0 } else { parent(&path).len() });
            pending.extend(target.rsplit('/').map(String::from));
        }
    }
    path
}

/// Mounts a volume whose files the kubelet does not write.
fn attach(
    context: &ContainerContext<'_>,
    kind: &str,
    mount: &Value,
    privileges: &Privileges,
    tree: &mut ContainerFilesystem<'_>,
    path: &str,
) {
    let mounts = pod::containers(context.container.pod).flat_map(|container| container.json["volumeMounts"].items());
    let is_private = mounts.filter(|other| other["name"] == mount["name"]).count() == 1;
    if kind == "emptyDir" && is_private {
        let (gid, mode) = privileges.fs_group.map_or((0, 0o777), |group| (group, 0o2777));
        tree.replace(path, PathState::Is(Inode { kind: InodeKind::Folder, uid: 0, gid, mode }), PathState::Absent);
    } else {
        let takes_group = privileges.fs_group.is_some() && matches!(kind, "persistentVolumeClaim" | "ephemeral");
        let unknown = PathState::Unknown { is_writable: kind == "emptyDir" || takes_group };
        tree.replace(path, unknown.clone(), unknown);
    }
}

/// Mounts a volume whose files the kubelet writes.
fn project(
    context: &ContainerContext<'_>,
    kind: &str,
    source: &Value,
    sub_path: &str,
    privileges: &Privileges,
    tree: &mut ContainerFilesystem<'_>,
    path: &str,
) {
    let inode = |mode: &Value, file: RegularFile| {
        let mode = mode.as_u64().or(source["defaultMode"].as_u64()).unwrap_or(0o644) as u32;
        let (gid, mode) = privileges.fs_group.map_or((0, mode), |group| (group, mode | 0o440));
        Inode { kind: InodeKind::File(file), uid: 0, gid, mode }
    };
    let config_map = if kind == "configMap" { context.config_map(source["name"].text()) } else { None };
    let entry = |key: &str, mode: &Value| {
        let Some(object) = &config_map else { return PathState::Perhaps(inode(mode, RegularFile::default())) };
        let Some(text) = object["data"][key].as_str().or(object["binaryData"][key].as_str()) else {
            return PathState::Absent;
        };
        let mut file = RegularFile::default();
        if text != REDACTED {
            file.is_empty = Some(text.is_empty());
            if object["data"][key].is_string() {
                file.text = Some(text.into());
            }
        }
        PathState::Is(inode(mode, file))
    };
    let items = source["items"].items();
    let keys = config_map.iter().flat_map(|object| object["data"].entries().chain(object["binaryData"].entries()));
    let files: BTreeMap<&str, PathState> = match items {
        [] => keys.map(|(key, _)| (key, entry(key, &Value::Null))).collect(),
        items => items.iter().map(|item| (item["path"].text(), entry(item["key"].text(), &item["mode"]))).collect(),
    };
    let unlisted = match kind {
        // Its sources have modes and owners of their own.
        "projected" => PathState::Unknown { is_writable: false },
        _ if config_map.is_some() || !items.is_empty() => PathState::Absent,
        _ => entry("", &Value::Null),
    };
    if !sub_path.is_empty() {
        let own = files.get(sub_path).or(Some(&unlisted)).filter(|seen| **seen != PathState::Absent);
        let unknown = PathState::Unknown { is_writable: false };
        return tree.replace(path, own.cloned().unwrap_or(unknown.clone()), unknown);
    }
    tree.replace(path, PathState::Is(Inode::of_root(InodeKind::Folder, 0o777)), unlisted);
    for (name, seen) in files {
        tree.set(&format!("{path}/{name}"), seen);
    }
}
