//! The users, groups and SELinux level that OpenShift gives to a namespace.
//!
//! Follows openshift/apiserver-library-go `pkg/securitycontextconstraints/sccmatching/matcher.go`.

use crate::json::Value;
use crate::model::cluster::world::World;
use crate::model::k8s::pod;
use crate::model::release::openshift::ALLOCATION;

/// OpenShift hands out blocks of this size, from this user up.
const BLOCK: i64 = 10_000;
const FIRST_USER: i64 = 1_000_000_000;
const SOME_LEVEL: &str = "s0:c1,c0";

/// A range of users or groups, as its first and last id.
pub(super) type IdRange = (i64, i64);

/// What a namespace's annotations allocate to its pods.
#[derive(Default)]
pub(super) struct NamespaceAllocation {
    pub(super) is_malformed: bool,
    users: Option<IdRange>,
    groups: Vec<IdRange>,
    level: Option<String>,
}

impl NamespaceAllocation {
    pub(super) fn of(world: &World, namespace: &str) -> Self {
        let object = world.objects.find("Namespace", "", namespace).map(|it| it.value()).unwrap_or_default();
        let annotation = |key: &str| pod::annotations(&object)[format!("{ALLOCATION}{key}")].text();
        Self {
            is_malformed: !annotation("uid-range").is_empty() && block(annotation("uid-range")).is_none(),
            users: block(annotation("uid-range")),
            groups: annotation("supplemental-groups").split(',').filter_map(block).collect(),
            level: Some(annotation("mcs")).filter(|level| !level.is_empty()).map(String::from),
        }
    }

    /// Where the input lacks the annotations, a pod's own values are taken to be the namespace's.
    pub(super) fn or_shown_by(self, pod: &Value) -> Self {
        let users = pod::containers(pod).map(|container| container.effective("runAsUser"));
        let id = users.chain([&pod::context(pod)["fsGroup"]]).filter_map(Value::as_i64).find(|id| *id >= FIRST_USER);
        let level = || pod::context(pod)["seLinuxOptions"]["level"].as_str().map(String::from);
        let around = |id: i64| (id - id % BLOCK, (id - id % BLOCK).saturating_add(BLOCK - 1));
        Self { users: self.users.or(id.map(around)), level: self.level.or_else(level), ..self }
    }

    /// The allocation as it was when a pod was admitted, since the change may have given the namespace other values.
    pub(super) fn when_it_admitted(self, pod: &Value) -> Self {
        let shown = Self::default().or_shown_by(pod);
        let groups = pod::context(pod)["fsGroup"].as_i64().map_or(self.groups, |id| vec![(id, id)]);
        Self { users: shown.users.or(self.users), groups, level: shown.level.or(self.level), ..self }
    }

    pub(super) fn users(&self) -> IdRange {
        self.users.unwrap_or((FIRST_USER, FIRST_USER + BLOCK - 1))
    }

    /// The ranges of groups, of which there is always one.
    pub(super) fn groups(&self) -> Vec<IdRange> {
        if self.groups.is_empty() { vec![self.users()] } else { self.groups.clone() }
    }

    pub(super) fn level(&self) -> &str {
        self.level.as_deref().unwrap_or(SOME_LEVEL)
    }
}

/// Parses `start/size` or `start-end`.
fn block(text: &str) -> Option<IdRange> {
    let (start, rest) = text.trim().split_once(['/', '-'])?;
    let start = i64::from(start.parse::<u32>().ok()?);
    let rest = i64::from(rest.parse::<u32>().ok()?);
    Some((start, if text.contains('/') { start + rest - 1 } else { rest }))
}
