//! What stops an etcd member from starting: the permissions of its folders, a removed flag, or a downgrade.
//!
//! Follows etcd-io/etcd `client/pkg/fileutil/fileutil.go`, `server/etcdserver/bootstrap.go`,
//! `server/etcdmain/config.go` and `server/etcdserver/version/downgrade.go`. `data/etcd.toml` says which release does
//! what.

use crate::model::cluster::node_facts::EtcdFolder;
use crate::model::k8s::flags::ComponentFlags;
use crate::model::release::etcd::EtcdVersion;

const PRIVATE: u32 = 0o700;
/// The folders that etcd checks, in its order, each with the words before and after the error.
const CHECKS: [(&str, &str, &str); 5] = [
    ("fixtures/peer", "could not get certs (", ")"),
    ("fixtures/client", "could not get certs (", ")"),
    ("", "cannot access data directory: ", ""),
    ("member/snap", "create snapshot directory error: ", ""),
    ("member", "cannot access member directory: ", ""),
];

/// The folders of an etcd member whose mode is not 0700.
pub(crate) struct LooseEtcdPermissions<'a> {
    pub(crate) folders: Vec<&'a EtcdFolder>,
    /// What etcd logs about the first of them.
    pub(crate) message: String,
}

/// The folders that this release checks and finds other than 0700, whether it then stops or only warns.
pub(crate) fn open_folders(version: EtcdVersion, folders: &[EtcdFolder]) -> Option<LooseEtcdPermissions<'_>> {
    let open = CHECKS.iter().filter_map(|check| {
        let folder = folders.iter().find(|folder| folder.part == check.0)?;
        let mode = u32::from_str_radix(&folder.mode, 8).ok()? & 0o777;
        (mode != PRIVATE).then_some((folder, mode, check))
    });
    let open: Vec<_> = open.collect();
    let &(EtcdFolder { path, .. }, mode, (_, before, after)) = open.first()?;
    let mode = format!("d{}", letters(mode));
    let private = format!("-{}", letters(PRIVATE));
    let message = if version.refuses_open_folders() {
        format!("{before}directory {path:?},{mode:?} exist without desired file permission {private:?}.{after}")
    } else if version.warns_of_open_folders() {
        format!(
            "check file permission: directory {path:?} exist, but the permission is {mode:?}. The recommended permission \
             is {private:?} to prevent possible unprivileged access to the data"
        )
    } else {
        return None;
    };
    Some(LooseEtcdPermissions { folders: open.iter().map(|(folder, ..)| *folder).collect(), message })
}

fn letters(mode: u32) -> String {
    "rwxrwxrwx".chars().zip((0..9).rev()).map(|(letter, bit)| if mode >> bit & 1 == 1 { letter } else { '-' }).collect()
}

/// The flags that this release refuses, each with its error. One in the environment or a config file is only ignored.
pub(crate) fn refused_flags(version: EtcdVersion, flags: &ComponentFlags) -> impl Iterator<Item = (&str, String)> {
    let removed = flags.iter().filter(move |(name, _)| version.refuses_flag(name));
    removed.map(|(name, _)| (name, format!("flag provided but not defined: -{name}")))
}

pub(crate) fn refused_downgrade(from: EtcdVersion, to: EtcdVersion) -> Option<String> {
    if to.minor >= from.minor {
        return None;
    }
    Some(match to.minor {
        ..=4 => format!(
            "cluster cannot be downgraded (current version: {to} is lower than determined cluster version: 3.{}).",
            from.minor
        ),
        _ => "invalid downgrade; server version is lower than determined cluster version".into(),
    })
}

/// How many members must be up.
pub(crate) fn quorum(members: usize) -> usize {
    members / 2 + 1
}
