//! Tries the constraints in turn, and words the refusal if none accepts the pod.
//!
//! Follows openshift/apiserver-library-go `pkg/securitycontextconstraints/sccadmission/admission.go`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::allocation::NamespaceAllocation;
use super::constraint::SecurityContextConstraint;
use super::{SccPlugin, defaults, limits};
use crate::json::{self, Value};
use crate::model::cluster::workload::Workload;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::pod;
use crate::model::release::openshift::{OpenshiftBehaviour, REQUIRED_SCC, SCC};
use crate::model::result::finding::Stage;
use crate::simulate::admission::field_errors::aggregate;
use crate::simulate::admission::policy_defaults::PolicyDefault;
use crate::simulate::admission::{AdmittedPod, PodCreateRequest};
use crate::simulate::fate::{FatePath, RefusalReason};

const NONE_ACCEPTS: &str = "unable to validate against any security context constraint";

/// Why no SCC admits a pod.
#[derive(Clone, Debug, Default)]
pub(crate) struct SccRefusal {
    /// Whether an SCC, or the namespace's ranges, make no sense.
    pub(crate) is_faulty: bool,
    /// The SCC that the pod's annotation insists on.
    pub(crate) required: Option<String>,
    /// The SCCs that the pod may use, in the order tried.
    pub(crate) usable: Vec<Arc<str>>,
    /// The fields that the first usable SCC objects to.
    pub(crate) fields: BTreeSet<String>,
    /// The strictest SCC that would accept the pod, were it granted.
    pub(crate) would_accept: Option<Arc<str>>,
    /// The message without the constraints that the pod may not use, which bury the objections of those that it may.
    pub(crate) short_message: Option<String>,
}

impl SccPlugin<'_> {
    pub(super) fn first_to_accept(
        &self,
        creation: &PodCreateRequest<'_>,
        workload: &Workload,
        pod: &Value,
        mut path: FatePath,
        grant: impl Fn(&SecurityContextConstraint) -> Option<String>,
    ) -> AdmittedPod {
        let version = self.world.version;
        let running = workload.running.as_deref().map(json::expand).unwrap_or_default();
        let allocation = NamespaceAllocation::of(self.world, creation.namespace).or_shown_by(&running).or_shown_by(pod);
        let try_out = |constraint: &SecurityContextConstraint| {
            let settled = constraint.settled(&allocation);
            let mut pod = pod.clone();
            let filled = defaults::fill(&settled, &mut pod, version);
            (limits::objections(&constraint.name, &settled, &pod, version), filled, pod)
        };
        let required = pod::annotations(pod)[REQUIRED_SCC].as_str();
        let required =
            required.filter(|name| !name.is_empty() && version.openshift_has(OpenshiftBehaviour::RequiredConstraint));
        let considered = || self.constraints.iter().filter(|it| required.is_none_or(|name| *it.name == *name));
        // One that cannot be set up stops every pod, whoever may use it.
        if let Some(fault) = considered().find_map(|it| it.fault(&allocation, creation.namespace)) {
            path.refuse(RefusalReason::Scc(Box::new(SccRefusal { is_faulty: true, ..SccRefusal::default() })), fault);
            return (path, None);
        }
        let mut refused = SccRefusal { required: required.map(String::from), ..SccRefusal::default() };
        let mut errors = Vec::new();
        let mut unusable_errors = Vec::new();
        for constraint in considered() {
            let name = &constraint.name;
            let Some(grant) = grant(constraint) else {
                let unusable = format!("provider {name:?}: Forbidden: not usable by user or serviceaccount");
                if version.openshift_has(OpenshiftBehaviour::NamesUnusableConstraints) {
                    errors.push(unusable.clone());
                    unusable_errors.push(unusable);
                }
                continue;
            };
            let (objections, filled, pod) = try_out(constraint);
            if objections.is_empty() {
                path.trace_log.note(Stage::Admission, || {
                    let effect =
                        PolicyDefault::describe(&filled).map_or("changes nothing".into(), |it| format!("sets {it}"));
                    format!("SCC {name:?} is the first to accept it, and {effect} ({grant})")
                });
                path.policy = Some(ObjectKey::built_in(SCC, "", name));
                path.filled = filled.into();
                return (path, Some(pod));
            }
            if refused.usable.is_empty() {
                refused.fields = objections.paths().map(field_name).collect();
            }
            let objections = objections.into_messages();
            path.trace_log
                .note(Stage::Admission, || format!("SCC {name:?} is skipped: {} ({grant})", objections.join("; ")));
            errors.extend(objections);
            refused.usable.push(name.clone());
        }
        let named = |name: &str| self.constraints.iter().find(|it| *it.name == *name);
        let would_do = |old: &SecurityContextConstraint| grant(old).is_none() && try_out(old).0.is_empty();
        if required.is_none()
            && version.openshift_has(OpenshiftBehaviour::PointsToRestricted)
            && named("restricted").is_some_and(would_do)
        {
            errors.push(
                "no access to scc/restricted: Forbidden: the pod fails to validate against the `restricted-v2` security \
                 context constraint, but would validate successfully against the `restricted` security context constraint"
                    .into(),
            );
        }
        if !unusable_errors.is_empty() && !refused.usable.is_empty() {
            let mut seen = BTreeSet::from_iter(&unusable_errors);
            let others = Vec::from_iter(errors.iter().filter(|error| seen.insert(*error)).map(String::as_str));
            refused.short_message = Some(format!("{NONE_ACCEPTS}: [{}]", others.join(", ")));
        }
        let message = match required.filter(|name| named(name).is_none()) {
            Some(name) => format!(
                "failed to retrieve the required SCC {name:?}: securitycontextconstraints.security.openshift.io {name:?} not found"
            ),
            None => format!("{NONE_ACCEPTS}: {}", aggregate(errors).unwrap_or("[]".into())),
        };
        let accepting = self.constraints.iter().filter(|it| try_out(it).0.is_empty());
        refused.would_accept = accepting.min_by_key(|it| it.strictness()).map(|it| it.name.clone());
        path.refuse(RefusalReason::Scc(Box::new(refused)), message);
        (path, None)
    }
}

/// The short name of a field, such as `runAsUser` for `.containers[0].runAsUser`.
fn field_name(path: &str) -> String {
    match path.rsplit('.').next().unwrap_or(path) {
        // The only annotations that an SCC objects to are seccomp's.
        _ if path.starts_with("pod.metadata.annotations[") => "seccompProfile".into(),
        "add" => "capabilities.add".into(),
        last => last.into(),
    }
}
