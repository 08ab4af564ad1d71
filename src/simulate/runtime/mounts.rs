//! Lays a pod's volumes over its image.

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

pub(super) fn tree<'a>(setting: &ContainerContext<'a>, privileges: &Privileges) -> ContainerFilesystem<'a> {
    let mut tree = ContainerFilesystem::new(setting.image, privileges.has_read_only_root);
    let open = || PathState::Unknown { is_writable: true };
    for path in OF_THE_RUNTIME {
        tree.replace(path, open(), open());
        tree.mark_mount(path, false);
    }
    for path in KERNEL_SETTINGS {
        let setting = PathState::Perhaps(Inode::of_root(InodeKind::File(RegularFile::default()), 0o755));
        tree.replace(path, setting.clone(), setting);
        tree.mark_mount(path, privileges.capabilities != Capabilities::ALL);
    }
    for path in OF_THE_KUBELET {
        tree.set(path, PathState::Is(Inode::of_root(InodeKind::File(RegularFile::default()), 0o644)));
        tree.mark_mount(path, privileges.has_read_only_root);
    }
    let token = real_path(&tree, TOKEN_PATH);
    tree.replace(&token, open(), open());
    // containerd gives each of the image's own volumes a writable copy. CRI-O does not.
    for (path, _) in setting.image.config["Volumes"].entries().filter(|_| setting.world.distro != Distro::Openshift) {
        let path = real_path(&tree, path);
        if tree.get(&path) == PathState::Absent {
            tree.set(&path, PathState::Is(Inode::of_root(InodeKind::Folder, 0o755)));
        }
        tree.mark_mount(&path, false);
    }
    let mut mounts: Vec<&Value> = setting.container.json["volumeMounts"].items().iter().collect();
    mounts.sort_by_key(|mount| mount["mountPath"].text().len());
    for mount in mounts {
        let path = real_path(&tree, mount["mountPath"].text());
        // One that the pod does not list comes from a StatefulSet's claim template, or from a webhook.
        let volume = pod::volumes(setting.container.pod).iter().find(|it| it["name"] == mount["name"]);
        let kind = volume.map_or("persistentVolumeClaim", pod::volume_type);
        match volume.filter(|_| PROJECTED.contains(&kind)) {
            Some(volume) => {
                project(setting, (kind, &volume[kind]), mount["subPath"].text(), privileges, (&mut tree, &path))
            }
            None => attach(setting, kind, mount, privileges, (&mut tree, &path)),
        }
        tree.mark_mount(&path, mount["readOnly"].is_true() || PROJECTED.contains(&kind) || kind == "image");
    }
    tree
}

/// Where the runtime ends up, through the image's links.
pub(super) fn real_path(tree: &ContainerFilesystem<'_>, given: &str) -> String {
    let mut pending: Vec<String> = given.rsplit('/').map(String::from).collect();
    let (mut path, mut links) = (String::new(), 0);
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

fn attach(
    setting: &ContainerContext<'_>,
    kind: &str,
    mount: &Value,
    privileges: &Privileges,
    (tree, path): (&mut ContainerFilesystem<'_>, &str),
) {
    let mounts = pod::containers(setting.container.pod).flat_map(|container| container.json["volumeMounts"].items());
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

/// A volume whose files the kubelet writes.
fn project(
    setting: &ContainerContext<'_>,
    (kind, source): (&str, &Value),
    sub_path: &str,
    privileges: &Privileges,
    (tree, path): (&mut ContainerFilesystem<'_>, &str),
) {
    let inode = |mode: &Value, file: RegularFile| {
        let mode = mode.as_u64().or(source["defaultMode"].as_u64()).unwrap_or(0o644) as u32;
        let (gid, mode) = privileges.fs_group.map_or((0, mode), |group| (group, mode | 0o440));
        Inode { kind: InodeKind::File(file), uid: 0, gid, mode }
    };
    let config_map = (kind == "configMap").then(|| setting.config_map(source["name"].text())).flatten();
    let entry = |key: &str, mode: &Value| match &config_map {
        None => PathState::Perhaps(inode(mode, RegularFile::default())),
        Some(object) => {
            object["data"][key].as_str().or(object["binaryData"][key].as_str()).map_or(PathState::Absent, |text| {
                let text = Some(text).filter(|text| *text != REDACTED);
                let is_text = object["data"][key].is_string();
                PathState::Is(inode(
                    mode,
                    RegularFile {
                        is_empty: text.map(str::is_empty),
                        text: text.filter(|_| is_text).map(Into::into),
                        ..RegularFile::default()
                    },
                ))
            })
        }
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
    files.into_iter().for_each(|(name, seen)| tree.set(&format!("{path}/{name}"), seen));
}
