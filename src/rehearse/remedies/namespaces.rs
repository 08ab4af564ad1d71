//! Edits to a namespace's labels: its Pod Security level, and OpenShift's run-level.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::RemedyContext;
use crate::json::{Value, json};
use crate::model::cluster::workload::Workload;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::pod;
use crate::model::release::openshift::RUN_LEVEL;
use crate::model::result::finding::{Code, Finding, Outcome};
use crate::model::result::remedy::{EditAction, Remedy, RemedyEdit};
use crate::simulate::admission::pod_security::{LABEL, PodSecurityLevel};
use crate::simulate::fate::Fate;
use crate::simulate::kubelet::launch::ContainerUser;

/// The Pod Security levels that could take over from PodSecurityPolicy. They belong to no one finding.
#[derive(Default)]
pub(crate) struct PodSecurityLevelRemedies {
    /// The levels to try for each namespace, the strictest first.
    pub(crate) candidates: Vec<Vec<Remedy>>,
    pub(crate) notes: Vec<String>,
}

fn labelling(namespace: &Object, label: &str, value: &str) -> RemedyEdit {
    RemedyEdit::of(namespace, EditAction::Patch(json!({"metadata": {"labels": {label: value}}}).into()))
}

fn enforcing(namespace: &Object, level: PodSecurityLevel) -> Remedy {
    let edit = labelling(namespace, &format!("{LABEL}enforce"), level.name());
    Remedy::new(format!("enforce {} on {}", level.name(), namespace.key), [edit])
}

/// Empties a leftover run-level label. An empty label counts as none, and unlike a missing one it survives the merge.
pub(super) fn run_level(context: &RemedyContext<'_>, finding: &Finding) -> Option<Remedy> {
    if finding.outcome != Outcome::Breaks {
        return None;
    }
    let pointer = format!("/metadata/labels/{}", RUN_LEVEL.replace('/', "~1"));
    let stale = finding.evidence.iter().find(|it| it.object.is("Namespace") && it.pointer == pointer)?;
    let edit = labelling(context.applied.objects.get(&stale.object)?, RUN_LEVEL, "");
    let summary = format!("set {RUN_LEVEL} to \"\" in the manifest of {}", stale.object);
    Some(Remedy::new(summary, [edit]))
}

/// Pins or lowers the namespace's level, for a pod that no added field brings up to it.
pub(super) fn relaxed(context: &RemedyContext<'_>, finding: &Finding) -> Vec<Remedy> {
    if finding.code != Code::PodSecurityRefuses || finding.outcome != Outcome::Breaks {
        return Vec::new();
    }
    let key = ObjectKey::built_in("Namespace", "", &finding.object.namespace);
    let (Some(namespace), Some((workload, fate))) = (context.editable(&key), context.workload(finding)) else {
        return Vec::new();
    };
    let Some(standard) = fate.path().standard else { return Vec::new() };
    let before =
        context.today.find(&workload.id).map(|(_, fate)| fate).filter(|it| !it.is_refused() && !workload.edited);
    let is_by_release =
        before.is_some_and(|it| it.path().standard == Some(standard) && it.path().filled == fate.path().filled);
    let mut pinned = None;
    if is_by_release && !standard.is_default {
        let version = format!("v1.{}", context.today.world.version.minor);
        let summary = format!("pin the level with the label {LABEL}enforce-version: {version}");
        pinned = Some(Remedy::new(summary, [labelling(namespace, &format!("{LABEL}enforce-version"), &version)]));
    }
    let lower = [PodSecurityLevel::Baseline, PodSecurityLevel::Privileged]
        .into_iter()
        .filter(|level| *level < standard.level && context.change.seeks_remedies);
    let how = format!("every pod in the namespace may then do more than {} allows", standard.level.name());
    pinned.into_iter().chain(lower.map(|level| enforcing(namespace, level).weakening(&how))).collect()
}

/// Baseline is tried first for the sake of the namespace's other pods, but is no advice for one that it refuses too.
pub(super) fn falls_short(context: &RemedyContext<'_>, finding: &Finding, remedy: &Remedy) -> bool {
    let is_baseline = |namespace: &Arc<Object>| remedy.edits == enforcing(namespace, PodSecurityLevel::Baseline).edits;
    remedy.weakens.is_some()
        && context.workload(finding).is_some_and(|(_, fate)| fate.path().fails_baseline)
        && context.editable(&ObjectKey::built_in("Namespace", "", &finding.object.namespace)).is_some_and(is_baseline)
}

impl RemedyContext<'_> {
    /// A policy that assigns or demands a user has no need of runAsNonRoot, but the level asks for it.
    fn restricting(&self, namespace: &Object) -> Remedy {
        let declaring = |(workload, fate): (&Workload, &Fate)| {
            let template = workload.template();
            let launches = &fate.path().launches;
            let is_non_root =
                !launches.is_empty() && launches.iter().all(|it| matches!(it.user, ContainerUser::Id(1..)));
            let is_unset = pod::containers(&template).any(|it| it.effective("runAsNonRoot").is_null());
            let patch = json!({"spec": {"securityContext": {"runAsNonRoot": true}}});
            let is_stopped =
                !workload.runs_today() && self.today.find(&workload.id).is_some_and(|it| it.1.is_refused());
            if is_non_root && is_unset && !is_stopped { self.template_edit(workload, patch) } else { None }
        };
        let own = self.last.iter().filter(|(it, _)| it.namespace() == &*namespace.key.name);
        let mut remedy = enforcing(namespace, PodSecurityLevel::Restricted);
        remedy.edits.extend(own.filter_map(declaring));
        match remedy.edits.len() {
            1 => remedy,
            _ => remedy.noting("the workloads named get runAsNonRoot: true, as their users are not root"),
        }
    }

    pub(in crate::rehearse) fn levels(&self) -> PodSecurityLevelRemedies {
        let world = &self.last.world;
        let mut levels = PodSecurityLevelRemedies::default();
        if !self.today.world.enforces_psp() || world.enforces_psp() || !world.enforces_pod_security() {
            return levels;
        }
        let with_workloads: BTreeSet<&str> = self.last.workloads.iter().map(|workload| workload.namespace()).collect();
        let is_unlabelled = |namespace: &&Arc<Object>| {
            let labels: &Value = &namespace.value()["metadata"]["labels"];
            labels[format!("{LABEL}enforce")].text().is_empty()
        };
        let (used, empty): (Vec<_>, Vec<_>) = self
            .applied
            .objects
            .of_kind("Namespace")
            .filter(is_unlabelled)
            .partition(|it| with_workloads.contains(&*it.key.name));
        let standards = self.last.fates.iter().filter_map(|fate| fate.path().standard);
        let default =
            standards.filter(|it| it.is_default).map(|it| it.level).max().unwrap_or(PodSecurityLevel::Privileged);
        for namespace in used {
            // The control plane's mirror pods and a provider's agents arrive there unannounced.
            let strictest = if &*namespace.key.name == "kube-system" {
                PodSecurityLevel::Privileged
            } else {
                PodSecurityLevel::Restricted
            };
            let all = [PodSecurityLevel::Restricted, PodSecurityLevel::Baseline, PodSecurityLevel::Privileged]
                .into_iter()
                .filter(|it| (default..=strictest).contains(it));
            let remedy = |level| match level {
                PodSecurityLevel::Restricted => self.restricting(namespace),
                _ => enforcing(namespace, level),
            };
            levels.candidates.push(all.map(remedy).collect());
        }
        let empty = empty.iter().map(|it| &*it.key.name).filter(|name| !name.starts_with("kube-"));
        let unseen =
            with_workloads.iter().copied().filter(|name| self.applied.objects.find("Namespace", "", name).is_none());
        for (names, why) in
            [(Vec::from_iter(empty), "have no workloads"), (Vec::from_iter(unseen), "are not in the input")]
        {
            if !names.is_empty() {
                levels
                    .notes
                    .push(format!("these namespaces {why}, so they get no Pod Security level: {}", names.join(", ")));
            }
        }
        levels
    }
}
