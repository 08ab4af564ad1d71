//! What is installed, from the package manager's own records.

use std::collections::BTreeMap;

use super::root::HostRoot;
use super::rpm;
use crate::model::cluster::node_facts::InstalledPackages;
use crate::model::release::node_spec::PackageManager;
use crate::text::linux_path::parent;

const DPKG_STATUS: &str = "/var/lib/dpkg/status";
const LARGEST_STATUS: u64 = 64 << 20;

pub(super) fn read(root: &HostRoot) -> Option<InstalledPackages> {
    // Either manager can be installed on the other's system, where it lists nothing.
    let (manager, installed) = match dpkg(root) {
        Some(installed) => (PackageManager::Dpkg, installed),
        None => (PackageManager::Rpm, rpm::installed(root)?),
    };
    let mut versions = BTreeMap::<String, Vec<String>>::new();
    for (name, version) in installed {
        let known = versions.entry(name).or_default();
        if !known.contains(&version) {
            known.push(version);
        }
    }
    Some(InstalledPackages { manager, versions })
}

fn dpkg(root: &HostRoot) -> Option<Vec<(String, String)>> {
    if !root.has(DPKG_STATUS) {
        return None;
    }
    let text = root.text_up_to(DPKG_STATUS, LARGEST_STATUS)?;
    let package = |paragraph: &str| {
        let field = |name| paragraph.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let state = field("Status:")?.rsplit(' ').next()?;
        if !matches!(state, "installed" | "triggers-awaited" | "triggers-pending") {
            return None;
        }
        Some((field("Package:")?.into(), field("Version:")?.into()))
    };
    let installed = Vec::from_iter(text.split("\n\n").filter_map(package));
    root.or_note((!installed.is_empty()).then_some(installed), DPKG_STATUS, "it lists no installed package")
}

/// The upstream version of the first that is installed. A `program` outside the system's folders is no package's.
pub(super) fn version_of(
    packages: Option<&InstalledPackages>,
    names: &[&str],
    program: Option<&str>,
) -> Option<String> {
    let is_packaged = program.is_none_or(|it| matches!(parent(it), "" | "/bin" | "/sbin" | "/usr/bin" | "/usr/sbin"));
    if !is_packaged {
        return None;
    }
    let versions = &packages?.versions;
    upstream(names.iter().find_map(|name| versions.get(*name))?.last()?)
}

/// The upstream part of a version: `5:20.10.7~3-0` is 20.10.7, and `v3.5.9-0` is 3.5.9.
pub(super) fn upstream(version: &str) -> Option<String> {
    let version = version.split_once(':').map_or(version, |(_, rest)| rest).trim_start_matches('v');
    let number = version.split(|it: char| !it.is_ascii_digit() && it != '.').next()?.trim_matches('.');
    number.contains('.').then(|| number.into())
}
