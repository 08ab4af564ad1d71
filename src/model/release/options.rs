//! The options that each release removed or locked, from `data/options/`. A binary outranks a document.

use std::fmt;
use std::sync::LazyLock;

use serde::Deserialize;

use super::version::Version;
use crate::model::embedded;

pub(crate) static OPTIONS: LazyLock<OptionTables> = LazyLock::new(|| {
    OptionTables::read(
        include_str!("../../../data/options/observed.toml"),
        include_str!("../../../data/options/documented.toml"),
    )
});

/// A Kubernetes program whose options change from one release to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Component {
    ApiServer,
    ControllerManager,
    Scheduler,
    Kubelet,
    Kubeadm,
}

impl Component {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ApiServer => "kube-apiserver",
            Self::ControllerManager => "kube-controller-manager",
            Self::Scheduler => "kube-scheduler",
            Self::Kubelet => "kubelet",
            Self::Kubeadm => "kubeadm",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let all = [Self::ApiServer, Self::ControllerManager, Self::Scheduler, Self::Kubelet, Self::Kubeadm];
        all.into_iter().find(|component| component.name() == name)
    }
}

/// One option of a component: a flag, feature gate, admission plugin, cloud provider or configuration version.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ComponentOption {
    /// Without its dashes.
    Flag(String),
    Gate(String),
    Plugin(String),
    /// A value of `--cloud-provider`.
    Cloud(String),
    /// The `apiVersion` of a configuration file.
    Config(String),
}

impl ComponentOption {
    fn key(&self) -> (OptionKind, &str) {
        match self {
            Self::Flag(name) => (OptionKind::Flag, name),
            Self::Gate(name) => (OptionKind::Gate, name),
            Self::Plugin(name) => (OptionKind::Plugin, name),
            Self::Cloud(name) => (OptionKind::Cloud, name),
            Self::Config(name) => (OptionKind::Config, name),
        }
    }
}

impl fmt::Display for ComponentOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(name) => write!(f, "--{name}"),
            Self::Gate(name) => write!(f, "the feature gate {name}"),
            Self::Plugin(name) => write!(f, "the admission plugin {name}"),
            Self::Cloud(name) => write!(f, "--cloud-provider={name}"),
            Self::Config(version) => f.write_str(version),
        }
    }
}

/// The fact that a release no longer accepts an option, with what to use instead.
#[derive(Debug, PartialEq)]
pub(crate) struct OptionRemoval<'a> {
    pub(crate) certain: bool,
    pub(crate) instead: Option<&'a str>,
}

/// The value to which a release has locked a feature gate.
#[derive(Debug, PartialEq)]
pub(crate) struct FeatureGateLock {
    pub(crate) to: bool,
    pub(crate) certain: bool,
}

/// Which sort of option a row is about.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum OptionKind {
    Flag,
    /// Rows of locks name no kind.
    #[default]
    Gate,
    Plugin,
    Cloud,
    Config,
}

/// A row of `data/options/`: one fact that holds for each of several options.
#[derive(Deserialize)]
struct OptionRow<T> {
    #[serde(default)]
    kind: OptionKind,
    components: Option<Vec<String>>,
    names: Vec<String>,
    #[serde(flatten)]
    fact: T,
}

fn facts<'a, T>(rows: &'a [OptionRow<T>], component: Component, kind: OptionKind, name: &str) -> Vec<&'a T> {
    let covers = |row: &OptionRow<T>| match &row.components {
        Some(names) => names.iter().any(|it| it == component.name()),
        None => component != Component::Kubeadm,
    };
    let rows = rows.iter().filter(|row| row.kind == kind && row.names.iter().any(|it| it == name) && covers(row));
    rows.map(|row| &row.fact).collect()
}

/// What real binaries were seen to accept and to lock.
#[derive(Deserialize)]
struct ObservedOptions {
    binaries: Vec<Version>,
    accepted: Vec<OptionRow<AcceptedReleases>>,
    locked: Vec<OptionRow<ObservedLock>>,
}

/// The last minor whose binary accepted an option, the first that refused it, and the one that took it back.
#[derive(Deserialize)]
struct AcceptedReleases {
    last: u16,
    refused: Option<u16>,
    back: Option<u16>,
}

/// The minors whose binaries had a feature gate locked, and to which value.
#[derive(Deserialize)]
struct ObservedLock {
    to: bool,
    first: u16,
    last: u16,
}

/// What Kubernetes' documents say was removed or locked.
#[derive(Deserialize)]
struct DocumentedOptions {
    removed: Vec<OptionRow<DocumentedRemoval>>,
    locked: Vec<OptionRow<DocumentedLock>>,
}

/// The minor that removed an option, by the documents.
#[derive(Deserialize)]
struct DocumentedRemoval {
    release: u16,
    instead: Option<String>,
}

/// The minor that locked a feature gate, by the documents.
#[derive(Deserialize)]
struct DocumentedLock {
    release: u16,
    to: bool,
}

/// Both tables of `data/options/`.
pub(crate) struct OptionTables {
    observed: ObservedOptions,
    documented: DocumentedOptions,
}

impl OptionTables {
    fn read(observed: &str, documented: &str) -> Self {
        Self { observed: embedded::table(observed), documented: embedded::table(documented) }
    }

    /// The newest binary up to this release, and the oldest after it.
    fn binaries_around(&self, minor: u16) -> (Option<u16>, Option<u16>) {
        let minors = || self.observed.binaries.iter().map(|binary| binary.minor);
        (minors().rfind(|it| *it <= minor), minors().find(|it| *it > minor))
    }

    /// Whether a release refuses an option. That is uncertain where no binary or document covers the release.
    pub(crate) fn removal(
        &self,
        component: Component,
        setting: &ComponentOption,
        release: Version,
    ) -> Option<OptionRemoval<'_>> {
        let minor = release.minor;
        let (kind, name) = setting.key();
        let seen = facts(&self.observed.accepted, component, kind, name);
        let documented = facts(&self.documented.removed, component, kind, name);
        let mut ended = seen.iter().filter(|it| it.last < minor && it.back.is_none_or(|back| minor < back));
        let certain = match ended.find_map(|it| Some((it, it.refused?))) {
            Some((accepted, refused)) if minor >= refused => {
                let (before, after) = self.binaries_around(minor);
                before == Some(minor) || accepted.back.is_none() || accepted.back != after
            }
            Some((accepted, refused)) => {
                match documented.iter().find(|row| accepted.last < row.release && row.release <= refused) {
                    Some(row) if minor < row.release => return None,
                    row => row.is_some(),
                }
            }
            None => {
                let stands = |row: &DocumentedRemoval| seen.iter().all(|it| it.last < row.release && it.back.is_none());
                if !documented.iter().any(|row| row.release <= minor && stands(row)) {
                    return None;
                }
                true
            }
        };
        Some(OptionRemoval { certain, instead: documented.iter().find_map(|row| row.instead.as_deref()) })
    }

    /// How a release has locked a feature gate, supposing that it still has the gate.
    pub(crate) fn lock(&self, component: Component, gate: &str, release: Version) -> Option<FeatureGateLock> {
        let minor = release.minor;
        let seen = facts(&self.observed.locked, component, OptionKind::Gate, gate);
        let seen_in = |minor: u16| seen.iter().find(|it| (it.first..=it.last).contains(&minor)).map(|it| it.to);
        if let Some(to) = seen_in(minor) {
            return Some(FeatureGateLock { to, certain: true });
        }
        let (before, after) = self.binaries_around(minor);
        if before == Some(minor) {
            return None;
        }
        let accepted = facts(&self.observed.accepted, component, OptionKind::Gate, gate);
        let is_lifted_after = |to: bool| {
            after.is_some_and(|after| seen_in(after) != Some(to) && accepted.iter().any(|it| it.last >= after))
        };
        let mut documented = facts(&self.documented.locked, component, OptionKind::Gate, gate);
        documented.retain(|row| Some(row.release) > before && after.is_none_or(|after| row.release <= after));
        documented.retain(|row| !is_lifted_after(row.to));
        if let Some(row) = documented.iter().filter(|row| row.release <= minor).max_by_key(|row| row.release) {
            return Some(FeatureGateLock { to: row.to, certain: true });
        }
        if let Some(to) = seen_in(before?) {
            let is_removed_after = accepted.iter().any(|it| it.refused == after);
            return Some(FeatureGateLock { to, certain: after.is_none() || is_removed_after });
        }
        if !documented.is_empty() {
            return None;
        }
        seen_in(after?).map(|to| FeatureGateLock { to, certain: false })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OBSERVED: &str = r#"
        binaries = ["1.24.3", "1.25.3", "1.29.4", "1.30.3"]
        accepted = [
          { last = 25, refused = 29, names = ["Unsettled", "Settled", "Misdated", "Brief", "Old"] },
          { last = 24, refused = 25, back = 29, names = ["Back"] },
          { last = 30, names = ["Kept"] },
        ]
        locked = [
          { to = true, first = 29, last = 30, names = ["Late", "Dated"] },
          { to = true, first = 24, last = 25, names = ["Old", "Lifted"] },
        ]"#;
    const DOCUMENTED: &str = r#"
        removed = [
          { release = 27, names = ["Settled", "Kept"] },
          { release = 25, names = ["Misdated"] },
          { release = 31, names = ["Future"] },
        ]
        locked = [
          { release = 27, to = true, names = ["Dated", "Brief", "Kept"] },
          { release = 31, to = false, names = ["Future"] },
        ]"#;

    /// One mark for each release from 1.24 to 1.31.
    fn timeline(certain: impl Fn(&OptionTables, Version) -> Option<bool>) -> String {
        let options = OptionTables::read(OBSERVED, DOCUMENTED);
        let mark = |minor| certain(&options, Version::minor(minor)).map_or('.', |it| if it { 'x' } else { '?' });
        (24..=31).map(mark).collect()
    }

    #[test]
    fn documents_date_a_removal_only_where_binaries_leave_room() {
        for (gate, expected) in [
            ("Unsettled", "..???xxx"),
            ("Settled", "...xxxxx"),
            ("Misdated", "..???xxx"),
            ("Back", ".x???..."),
            ("Kept", "........"),
            ("Future", ".......x"),
            ("Stranger", "........"),
        ] {
            let setting = ComponentOption::Gate(gate.into());
            let found = timeline(|it, release| Some(it.removal(Component::Kubelet, &setting, release)?.certain));
            assert_eq!(found, expected, "{gate}");
        }
    }

    #[test]
    fn documents_date_a_lock_only_where_binaries_leave_room() {
        for (gate, expected) in [
            ("Late", "..???xxx"),
            ("Dated", "...xxxxx"),
            ("Brief", "...xx..."),
            ("Old", "xxxxx..."),
            ("Lifted", "xx???..."),
            ("Kept", "........"),
            ("Future", ".......x"),
        ] {
            let found = timeline(|it, release| Some(it.lock(Component::Kubelet, gate, release)?.certain));
            assert_eq!(found, expected, "{gate}");
        }
    }

    #[test]
    fn the_tables_name_only_real_components() {
        let OptionTables { observed, documented } = &*OPTIONS;
        let lists = (observed.accepted.iter().map(|row| &row.components))
            .chain(observed.locked.iter().map(|row| &row.components))
            .chain(documented.removed.iter().map(|row| &row.components))
            .chain(documented.locked.iter().map(|row| &row.components));
        for name in lists.flatten().flatten() {
            assert!(Component::named(name).is_some(), "{name}");
        }
    }
}
