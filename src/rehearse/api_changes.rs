//! What the change does to each API version: by Kubernetes' table, the user's rows, and the CRDs.

use std::collections::{BTreeSet, HashMap};

use crate::model::cluster::world::World;
use crate::model::data::DataTables;
use crate::model::k8s::crd::Crd;
use crate::model::release::apis::{ApiLifecycle, group_of};
use crate::model::release::version::Version;

/// Replacements are replaced in turn, and the user's rows may form a loop.
const LONGEST_CHAIN: usize = 8;

/// Which API versions the change removes or deprecates, and what replaces them.
pub(crate) struct ApiChanges<'a> {
    /// The lifecycle rows, by apiVersion. The user's rows come first.
    apis: HashMap<&'a str, Vec<&'a ApiLifecycle>>,
    /// The CRDs by group, each as it is today and after the change.
    definitions: HashMap<String, Vec<[Option<Crd>; 2]>>,
    pub(super) today: Version,
    releases: Vec<Version>,
}

/// What the change does to one kind in one API version.
pub(crate) struct ApiChange {
    pub(super) kind: String,
    pub(super) status: ApiStatus,
    /// The release whose step brings it about.
    pub(super) step: Option<Version>,
    pub(super) cause: String,
    /// The API version to move to.
    pub(super) successor: Option<String>,
    /// The kind to move to, if that differs.
    successor_kind: Option<String>,
    /// Whether today's server already serves the successor.
    pub(super) can_move_today: bool,
    note: Option<String>,
}

/// Why an API version is a problem after the change.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ApiStatus {
    /// The change takes it away.
    Goes,
    /// It is served neither today nor after.
    Gone,
    /// It is served only by a later release.
    NotYet,
    Deprecated,
    /// It is served only if the server is told to.
    Off,
}

impl<'a> ApiChanges<'a> {
    pub(crate) fn new(today: &World, applied: &World, steps: &[Option<Version>], tables: &'a DataTables) -> Self {
        let mut apis: HashMap<&str, Vec<&ApiLifecycle>> = HashMap::new();
        for api in tables.apis().into_iter().chain(ApiLifecycle::shipped().map(|api| api as &'a ApiLifecycle)) {
            apis.entry(&api.version).or_default().push(api);
        }
        let mut pairs: HashMap<_, [Option<Crd>; 2]> = HashMap::new();
        for (side, world) in [today, applied].into_iter().enumerate() {
            for definition in Crd::all(&world.objects) {
                let pair = pairs.entry((definition.group().to_owned(), definition.key.clone())).or_default();
                pair[side] = Some(definition);
            }
        }
        let mut definitions: HashMap<String, Vec<_>> = HashMap::new();
        for ((group, _), pair) in pairs {
            definitions.entry(group).or_default().push(pair);
        }
        Self { apis, definitions, today: today.version, releases: steps.iter().flatten().copied().collect() }
    }

    pub(super) fn target(&self) -> Version {
        self.releases.last().copied().unwrap_or(self.today)
    }

    /// The step that arrives at that minor, if the upgrade takes it.
    pub(super) fn step_to(&self, minor: u16) -> Option<Version> {
        self.releases.iter().copied().find(|release| release.minor >= minor && minor > self.today.minor)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &'a ApiLifecycle> {
        self.apis.values().flatten().copied()
    }

    /// The API version that a manifest is to move to.
    pub(crate) fn heir(&self, version: &str, kind: &str) -> Option<String> {
        self.of_kind(version, kind)?.successor
    }

    /// What the change does to that kind. `None` if it is served and not deprecated, or if no table knows it.
    pub(super) fn of_kind(&self, version: &str, kind: &str) -> Option<ApiChange> {
        self.of(version, |it| it.kind() == kind, |it| it.kind == kind).or_else(|| self.misspelt(version, kind))
    }

    /// Whether Kubernetes stopped serving it before today's release.
    pub(super) fn is_long_gone(&self, version: &str, kind: &str) -> bool {
        let mut rows = self.apis.get(version).into_iter().flatten();
        rows.any(|api| api.kind == kind && api.removed.is_some_and(|removed| removed <= self.today.minor))
    }

    pub(super) fn of_resource(&self, version: &str, resource: &str) -> Option<ApiChange> {
        self.of(version, |it| it.plural() == resource, |it| it.resource == resource)
    }

    pub(crate) fn takes_away(&self, version: &str, resource: &str) -> bool {
        self.of_resource(version, resource).is_some_and(|it| it.status == ApiStatus::Goes)
    }

    /// Each version and resource that the change takes away. Of those that are off by default, the ones that `is_on`.
    pub(super) fn losses(&self, is_on: impl Fn(&str) -> bool) -> BTreeSet<(String, &str)> {
        let own = self.all().filter(|it| self.takes_away(&it.version, &it.resource));
        let own = own.filter(|it| !it.off_by_default || is_on(&it.version));
        let defined = self.definitions.values().flatten().filter_map(|[today, _]| today.as_ref());
        let defined = defined
            .flat_map(|it| it.versions().into_iter().map(move |name| (format!("{}/{name}", it.group()), it.plural())))
            .filter(|(version, resource)| self.takes_away(version, resource));
        own.map(|it| (it.version.clone(), it.resource.as_str())).chain(defined).collect()
    }

    /// The versions in which the same objects are served after the change.
    pub(super) fn heirs(&self, version: &str, resource: &str, api_change: &ApiChange) -> Vec<String> {
        let successor = if api_change.successor_kind.is_none() { api_change.successor.as_deref() } else { None };
        let mut heirs = Vec::new();
        for group in BTreeSet::from_iter([version].into_iter().chain(successor).map(group_of)) {
            let rows = self.versions(group, self.target().minor, |it| it.resource == resource);
            heirs.extend(rows.iter().map(|it| it.version.clone()));
            let defined = self.definitions.get(group).into_iter().flatten().filter_map(|[_, after]| after.as_ref());
            for definition in defined.filter(|it| it.plural() == resource) {
                let served = definition.versions().into_iter().filter(|name| definition.serves(name));
                heirs.extend(served.map(|name| format!("{group}/{name}")));
            }
        }
        heirs.retain(|heir| !self.takes_away(heir, resource));
        if heirs.is_empty() { Vec::from_iter(successor.map(String::from)) } else { heirs }
    }

    /// The versions of a group's resource that exist at that release.
    pub(super) fn versions(
        &self,
        group: &str,
        minor: u16,
        is_match: impl Fn(&ApiLifecycle) -> bool,
    ) -> Vec<&'a ApiLifecycle> {
        let rows = self.apis.iter().filter(|(version, _)| group_of(version) == group).flat_map(|(_, rows)| rows);
        rows.copied().filter(|it| it.exists_at(minor) && !it.off_by_default && is_match(it)).collect()
    }

    fn of(
        &self,
        version: &str,
        defines: impl Fn(&Crd) -> bool,
        is_match: impl Fn(&ApiLifecycle) -> bool,
    ) -> Option<ApiChange> {
        let by_row = self.apis.get(version).and_then(|rows| self.by_row(rows.iter().find(|it| is_match(it))?));
        let mut pairs = self.definitions.get(group_of(version)).into_iter().flatten();
        let by_definition =
            pairs.find(|pair| pair.iter().flatten().any(&defines)).and_then(|pair| by_definition(pair, version));
        match by_row {
            Some(api_change) if api_change.status != ApiStatus::Deprecated => Some(api_change),
            other => by_definition.or(other),
        }
    }

    fn by_row(&self, api: &ApiLifecycle) -> Option<ApiChange> {
        let today = self.today.minor;
        let target = self.target().minor;
        let (status, cause) = match (api.removed, api.deprecated) {
            (Some(removed), _) if removed <= target => (
                if removed > today { ApiStatus::Goes } else { ApiStatus::Gone },
                format!("is not served from Kubernetes 1.{removed}"),
            ),
            _ if api.introduced > target => {
                (ApiStatus::NotYet, format!("is served only from Kubernetes 1.{}", api.introduced))
            }
            (removed, Some(since)) if since <= target => {
                let end = removed.map(|it| format!(", unavailable in v1.{it}+")).unwrap_or_default();
                (ApiStatus::Deprecated, format!("is deprecated in v1.{since}+{end}"))
            }
            _ if api.off_by_default => (ApiStatus::Off, "is served only if the API server's flags turn it on".into()),
            _ => return None,
        };
        let successor = match status {
            ApiStatus::NotYet => {
                let older = self
                    .versions(group_of(&api.version), target, |it| it.kind == api.kind)
                    .into_iter()
                    .max_by_key(|it| it.introduced);
                older.map(|it| SuccessorApi { version: it.version.clone(), other_kind: None, introduced: 0 })
            }
            _ => self.successor(api),
        };
        let step = api.removed.and_then(|removed| self.step_to(removed));
        let cause = format!("{} {} {cause}", api.version, api.kind);
        Some(ApiChange {
            kind: api.kind.clone(),
            status,
            step,
            cause,
            can_move_today: successor.as_ref().is_none_or(|it| it.introduced <= today),
            successor_kind: successor.as_ref().and_then(|it| it.other_kind.clone()),
            successor: successor.map(|it| it.version),
            note: api.note.clone(),
        })
    }

    /// The first of its replacements that outlasts the upgrade.
    fn successor(&self, api: &ApiLifecycle) -> Option<SuccessorApi> {
        let (mut version, mut kind) = (api.replacement.as_ref()?, api.replacement_kind.as_ref().unwrap_or(&api.kind));
        for _ in 0..LONGEST_CHAIN {
            match self.apis.get(version.as_str()).and_then(|rows| rows.iter().find(|it| it.kind == *kind)) {
                Some(next) if next.removed.is_some_and(|removed| removed <= self.target().minor) => {
                    (version, kind) = (next.replacement.as_ref()?, next.replacement_kind.as_ref().unwrap_or(kind));
                }
                next => {
                    return Some(SuccessorApi {
                        version: version.clone(),
                        other_kind: (*kind != api.kind).then(|| kind.clone()),
                        introduced: next.map_or(0, |it| it.introduced),
                    });
                }
            }
        }
        None
    }

    /// A version that one of Kubernetes' own kinds has never had.
    fn misspelt(&self, version: &str, kind: &str) -> Option<ApiChange> {
        let is_known = self.apis.get(version).is_some_and(|rows| rows.iter().any(|it| it.kind == kind));
        let is_defined = self.definitions.contains_key(group_of(version));
        let is_ours = |it: &ApiLifecycle| it.kind == kind && ApiLifecycle::is_settled(&it.version, kind);
        if is_known || is_defined {
            return None;
        }
        let real = self
            .versions(group_of(version), self.target().minor, is_ours)
            .into_iter()
            .max_by_key(|it| it.introduced)?;
        let cause = format!("no release that this build knows serves {version} {kind}");
        Some(ApiChange {
            kind: kind.into(),
            status: ApiStatus::Gone,
            step: None,
            cause,
            successor: Some(real.version.clone()),
            successor_kind: None,
            can_move_today: true,
            note: None,
        })
    }
}

/// The API that takes another's place.
struct SuccessorApi {
    version: String,
    other_kind: Option<String>,
    /// The minor release that first serves it.
    introduced: u16,
}

fn by_definition([today, after]: &[Option<Crd>; 2], version: &str) -> Option<ApiChange> {
    let (group, name) = version.rsplit_once('/')?;
    let any = after.as_ref().or(today.as_ref())?;
    let [was_served, is_served] = [today, after].map(|side| side.as_ref().is_some_and(|it| it.serves(name)));
    let (status, cause) = match (was_served, is_served) {
        (_, true) if !any.version(name)["deprecated"].is_true() => return None,
        (_, true) => (ApiStatus::Deprecated, format!("{version} {} is deprecated", any.kind())),
        (true, false) if after.is_none() => (ApiStatus::Goes, format!("the change deletes {}", any.key)),
        (true, false) => (ApiStatus::Goes, format!("the new {} no longer serves {name}", any.key)),
        // A definition that the change brings says nothing of what the cluster has today.
        (false, false) if today.is_none() => (ApiStatus::Goes, format!("the new {} does not serve {name}", any.key)),
        (false, false) => (ApiStatus::Gone, format!("{} does not serve {name}", any.key)),
    };
    let best = after.as_ref().and_then(Crd::best_version).filter(|best| *best != name);
    let can_move_today = best.zip(today.as_ref()).is_some_and(|(best, today)| today.serves(best));
    let successor = best.map(|best| format!("{group}/{best}"));
    Some(ApiChange {
        kind: any.kind().into(),
        status,
        step: None,
        cause,
        successor,
        successor_kind: None,
        can_move_today,
        note: None,
    })
}

impl ApiChange {
    /// The advice on what to move to. `what` is the thing to edit.
    pub(super) fn remedy(&self, what: &str) -> String {
        let successor = self.successor.as_ref().map(|version| match &self.successor_kind {
            Some(kind) => format!("{version} {kind}"),
            None => version.clone(),
        });
        match (successor, &self.note) {
            _ if self.status == ApiStatus::Off => "make sure that the cluster serves it".into(),
            (Some(successor), _) if self.can_move_today => format!("move {what} to {successor}"),
            (Some(successor), _) => {
                format!("move {what} to {successor} as soon as the cluster serves that, which it does not yet")
            }
            (None, Some(note)) => format!("drop {what}: {note}"),
            (None, None) if self.status == ApiStatus::NotYet => format!("keep {what} for a later release"),
            (None, None) => format!("drop {what}, since nothing replaces its kind"),
        }
    }
}
