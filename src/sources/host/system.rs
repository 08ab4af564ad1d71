//! The operating system and its kernel. Nothing under `/proc/self` is read, since in a pod that describes the pod.

use super::environment;
use super::root::HostRoot;
use crate::model::cluster::node_facts::{AppArmorFacts, DiskUsage, SwapFacts};

const NOT_RUNNING: &str = "empty or missing, as on a host that is not running";

pub(super) fn hostname_as_written(root: &HostRoot) -> Option<String> {
    let text = root.text_if_there("/etc/hostname")?;
    text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).map(String::from)
}

pub(super) fn hostname(root: &HostRoot) -> Option<String> {
    hostname_as_written(root).map(|name| name.to_lowercase())
}

pub(super) fn os(root: &HostRoot) -> Option<String> {
    let text = root.text_if_there("/usr/lib/os-release").filter(|_| !root.has("/etc/os-release"));
    let variables = environment::parse_file(&text.or_else(|| root.text("/etc/os-release"))?);
    let field = |wanted| variables.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str());
    Some(format!("{} {}", field("ID")?, field("VERSION_ID").unwrap_or_default()).trim().into())
}

/// The text of a file that only a running kernel provides.
fn from_kernel(root: &HostRoot, path: &str) -> Option<String> {
    let text = root.text_if_there(path).map(|text| text.trim().to_owned());
    root.or_note(text.filter(|text| !text.is_empty()), path, NOT_RUNNING)
}

pub(super) fn kernel(root: &HostRoot) -> Option<String> {
    from_kernel(root, "/proc/sys/kernel/osrelease")
}

/// The cgroup version. The hybrid layout, with version 2 under `unified`, is version 1 to the
/// kubelet.
pub(super) fn cgroup_version(root: &HostRoot) -> Option<u8> {
    let signs = [("cgroup.controllers", 2), ("memory", 1), ("cpu", 1), ("systemd", 1), ("unified", 1)];
    let found = signs.into_iter().find(|(name, _)| root.has(&format!("/sys/fs/cgroup/{name}")));
    root.or_note(found.map(|(_, version)| version), "/sys/fs/cgroup", NOT_RUNNING)
}

pub(super) fn swap(root: &HostRoot) -> Option<SwapFacts> {
    let is_on = from_kernel(root, "/proc/swaps").map(|table| table.lines().count() > 1);
    let table = root.text_if_there("/etc/fstab");
    let turns_on = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        [device, _, "swap", ref rest @ ..] => {
            !device.starts_with('#') && !rest.first().is_some_and(|options| options.split(',').any(|it| it == "noauto"))
        }
        _ => false,
    };
    let at_boot = table.as_ref().is_some_and(|table| table.lines().any(turns_on));
    (is_on.is_some() || table.is_some()).then_some(SwapFacts { is_on, at_boot })
}

pub(super) fn app_armor(root: &HostRoot) -> Option<AppArmorFacts> {
    const SWITCH: &str = "/sys/module/apparmor/parameters/enabled";
    // A kernel that was built without it lists only its other modules.
    let is_built_without = !root.has("/sys/module/apparmor") && !root.list("/sys/module").is_empty();
    let enabled = !is_built_without && from_kernel(root, SWITCH)?.starts_with('Y');
    let loaded = if enabled { root.text("/sys/kernel/security/apparmor/profiles") } else { None };
    let profiles = loaded.map(|text| {
        let names = text.lines().map(|line| line.rsplit_once(" (").map_or(line, |(name, _mode)| name).to_owned());
        Vec::from_iter(std::collections::BTreeSet::from_iter(names))
    });
    Some(AppArmorFacts { enabled, profiles })
}

pub(super) fn disk(root: &HostRoot, holds: &str, path: &str) -> Option<DiskUsage> {
    root.metadata(path)?;
    let space = root.noting(path, root.resolve(path).and_then(|real| Ok(rustix::fs::statvfs(&real)?)))?;
    Some(DiskUsage {
        holds: holds.into(),
        path: path.into(),
        total_bytes: space.f_blocks.saturating_mul(space.f_frsize),
        free_bytes: space.f_bavail.saturating_mul(space.f_frsize),
    })
}
