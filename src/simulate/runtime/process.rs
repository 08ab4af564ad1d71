//! What a container's first process may do: its user, groups and capabilities.
//!
//! Follows containerd/containerd `pkg/oci/spec.go` and `pkg/oci/spec_opts.go`, cri-o/cri-o
//! `internal/config/capabilities/capabilities_linux.go`, and Linux's capabilities(7).

use std::sync::LazyLock;

use crate::json::Value;
use crate::model::cluster::image::{ImageContents, Inode};
use crate::model::k8s::capabilities::Capabilities;
use crate::model::k8s::pod::{self, Container};
use crate::model::release::distro::Distro;

/// CRI-O's default capabilities, and those that containerd gives besides.
static EVERYWHERE: LazyLock<Capabilities> = LazyLock::new(|| {
    Capabilities::named("CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETGID SETPCAP SETUID".split(' '))
});
static UNDER_CONTAINERD: LazyLock<Capabilities> =
    LazyLock::new(|| Capabilities::named("AUDIT_WRITE MKNOD NET_RAW SETFCAP SYS_CHROOT".split(' ')));

pub(super) const READ: u32 = 4;
pub(super) const WRITE: u32 = 2;
pub(super) const ENTER: u32 = 1;

/// The user, groups, capabilities and root file system that a pod asks for. The image settles whatever is left open.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Privileges {
    pub(crate) user: Option<i64>,
    pub(crate) group: Option<i64>,
    pub(crate) fs_group: Option<i64>,
    pub(crate) more_groups: Vec<i64>,
    pub(crate) ignores_image_groups: bool,
    pub(crate) capabilities: Capabilities,
    pub(crate) has_read_only_root: bool,
}

impl Privileges {
    pub(crate) fn of(container: Container<'_>, distro: Distro) -> Self {
        let context = pod::context(container.pod);
        let listed = container.own("capabilities");
        let has_all = |list: &str| listed[list].texts().any(|name| name.eq_ignore_ascii_case("ALL"));
        let start = match (has_all("drop"), has_all("add")) {
            (true, _) => Capabilities::default(),
            (false, true) => Capabilities::ALL,
            (false, false) if distro == Distro::Openshift => *EVERYWHERE,
            (false, false) => EVERYWHERE.with(*UNDER_CONTAINERD),
        };
        let [added, dropped] = ["add", "drop"].map(|list| Capabilities::named(listed[list].texts()));
        Self {
            user: container.effective("runAsUser").as_i64(),
            group: container.effective("runAsGroup").as_i64(),
            fs_group: context["fsGroup"].as_i64(),
            more_groups: context["supplementalGroups"].items().iter().filter_map(Value::as_i64).collect(),
            ignores_image_groups: context["supplementalGroupsPolicy"] == "Strict",
            capabilities: if container.own("privileged").is_true() {
                Capabilities::ALL
            } else {
                start.with(added).without(dropped)
            },
            has_read_only_root: container.own("readOnlyRootFilesystem").is_true(),
        }
    }

    /// The privileges of a container with no security context, which images are built for.
    pub(crate) fn usual(distro: Distro) -> Self {
        Self::of(Container { pod: &Value::Null, json: &Value::Null, list: "containers", index: 0 }, distro)
    }
}

/// The user, groups and capabilities that the kernel checks a process by.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct ProcessCredentials {
    pub(super) uid: i64,
    pub(super) gid: i64,
    /// All of its groups, `gid` included.
    pub(super) groups: Vec<i64>,
    /// Its effective capabilities. Only root has any.
    pub(super) effective: Capabilities,
}

impl ProcessCredentials {
    /// Those of a container's first process. `None` if the image names a user that it does not have.
    pub(super) fn new(privileges: &Privileges, image: &ImageContents) -> Option<Self> {
        let named = image.config["User"].text().split(':').next().unwrap_or_default();
        let uid =
            privileges.user.or_else(|| if named.is_empty() { Some(0) } else { id_of(image, "/etc/passwd", named) })?;
        let account = image.records("/etc/passwd").find(|fields| fields[2].parse() == Ok(uid));
        // The kubelet passes on the image's user, and not its group.
        let gid = privileges.group.or_else(|| account.as_ref()?[3].parse().ok()).unwrap_or(0);
        let is_member =
            |fields: &Vec<&str>| account.as_ref().is_some_and(|it| fields[3].split(',').any(|name| name == it[0]));
        let joined = image.records("/etc/group").filter(|it| !privileges.ignores_image_groups && is_member(it));
        let given = [gid].into_iter().chain(privileges.fs_group).chain(privileges.more_groups.iter().copied());
        Some(Self {
            uid,
            gid,
            groups: given.chain(joined.filter_map(|fields| fields[2].parse().ok())).collect(),
            effective: if uid == 0 { privileges.capabilities } else { Capabilities::default() },
        })
    }

    pub(super) fn overrides_modes(&self) -> bool {
        self.effective.has("DAC_OVERRIDE")
    }

    pub(super) fn acts_as_owner(&self, inode: &Inode) -> bool {
        inode.uid == self.uid || self.effective.has("FOWNER")
    }

    pub(super) fn may(&self, access: u32, inode: &Inode) -> bool {
        let shift = match (inode.uid == self.uid, self.groups.contains(&inode.gid)) {
            (true, _) => 6,
            (false, true) => 3,
            (false, false) => 0,
        };
        let runs_a_file = access & ENTER != 0 && !inode.is_folder();
        inode.mode >> shift & access == access
            || (self.overrides_modes() && (!runs_a_file || inode.mode & 0o111 != 0))
            || (self.effective.has("DAC_READ_SEARCH") && access & WRITE == 0 && !runs_a_file)
    }
}

/// The number that a name has in `/etc/passwd` or `/etc/group`, unless it is a number itself.
pub(super) fn id_of(image: &ImageContents, file: &str, name: &str) -> Option<i64> {
    let listed = || image.records(file).find(|fields| fields[0] == name)?[2].parse().ok();
    name.parse().ok().or_else(listed).or((name == "root").then_some(0))
}
