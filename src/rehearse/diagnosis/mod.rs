//! Words a finding on one workload: what keeps it working today, what is different after, and the remedy.

mod difference;
mod failure;

use crate::model::finding::{Cause, Evidence, Finding, Role};
use crate::model::object::Key;
use crate::model::workload::Workload;
use crate::model::world::World;
use crate::simulate::admission::psp::{Filled, Scope};
use crate::simulate::fate::Path;

pub(super) struct Case<'a> {
    pub(super) workload: &'a Workload,
    pub(super) world_today: &'a World,
    pub(super) world: &'a World,
    /// `None` for a workload that the change creates.
    pub(super) before: Option<&'a Path>,
    pub(super) after: &'a Path,
}

impl Case<'_> {
    /// Points at the template, and at each object that a cause names.
    pub(super) fn with_evidence(&self, mut finding: Finding) -> Finding {
        let origin =
            |key: &Key| [self.world, self.world_today].iter().find_map(|world| world.objects.get(key))?.origin.clone();
        let template = Evidence {
            object: self.workload.id.source.clone(),
            pointer: format!("{}/spec", self.workload.template_pointer()),
            origin: self.workload.definition.as_ref().and_then(|definition| definition.origin.clone()),
        };
        let named = finding
            .caused_by
            .iter()
            .filter(|cause| cause.role != Role::Upstream)
            .filter_map(|cause| cause.object.as_ref());
        let others = named.map(|key| {
            let pointer = match &*key.kind {
                "Namespace" => "/metadata/labels",
                "PodSecurityPolicy" => "/spec",
                _ => "/webhooks",
            };
            Evidence { object: key.clone(), pointer: pointer.into(), origin: origin(key) }
        });
        finding.evidence = self.workload.definition.is_some().then_some(template).into_iter().chain(others).collect();
        finding
    }

    /// What the policy on `path` sets: everything, or one field of one container.
    fn filled_by_policy(&self, path: &Path, role: Role, only: Option<(&str, &str)>) -> Option<Cause> {
        let is_wanted = |filled: &&Filled| {
            only.is_none_or(|(container, field)| {
                filled.field == field && matches!(&filled.scope, Scope::Container(name) if name == container)
            })
        };
        let (name, fields) = (path.policy.as_deref()?, Filled::describe(path.filled.iter().filter(is_wanted))?);
        Some(Cause::new(role, format!("PodSecurityPolicy {name:?} sets {fields}")).by(policy_key(name)))
    }

    fn policy_change(&self) -> Option<String> {
        let before = self.before?;
        match (before.policy.as_ref()?, &self.after.policy) {
            (_, None) => Some("1.25 has no PodSecurityPolicy".into()),
            (old, Some(new)) if old != new => Some(format!("PodSecurityPolicy {new:?} admits it instead")),
            (_, Some(same)) => {
                (before.filled != self.after.filled).then(|| format!("PodSecurityPolicy {same:?} sets other defaults"))
            }
        }
    }

    fn and_policy_change(&self, fact: String) -> String {
        self.policy_change().map_or_else(|| fact.clone(), |change| format!("{change}, and {fact}"))
    }

    fn edit(&self) -> Option<Cause> {
        let summary = if self.before.is_some() { "the change edits its pod template" } else { "the change creates it" };
        self.workload.edited.then(|| Cause::new(Role::After, summary))
    }

    /// A pod spec field's path in the object that a person edits.
    fn field(&self, field: &str) -> String {
        if self.workload.definition.is_none() || self.workload.owner != self.workload.id.source {
            return format!("its pods' {field}");
        }
        let parents = self.workload.template_pointer().split('/').skip(1);
        parents.chain(["spec", field]).collect::<Vec<_>>().join(".")
    }

    /// The cause, and for one of several workloads under one owner, a name that outlives a rollout.
    fn identity(&self, cause: &str) -> String {
        let source = &self.workload.id.source;
        let is_lasting = ["Deployment", "StatefulSet", "DaemonSet", "CronJob"].iter().any(|kind| source.is(kind));
        if is_lasting && *source != self.workload.owner { format!("{source}: {cause}") } else { cause.into() }
    }
}

fn policy_key(name: &str) -> Option<Key> {
    Some(Key::built_in("PodSecurityPolicy", "", name))
}
