//! The PodSecurityPolicy plugin: which policy admits a pod.
//!
//! Among the policies that the pod's service account or its creator may use, one that accepts the pod
//! as it is wins. Failing that, the first by name that accepts it once its defaults are filled in.
//!
//! Follows kubernetes/kubernetes `plugin/pkg/admission/security/podsecuritypolicy/admission.go`, which 1.25 removed.

mod defaults;
mod limits;
mod profiles;
pub(super) mod volumes;

use std::sync::Arc;

use super::policy_defaults::{PolicyDefault, PolicyDefaultsCache};
use super::{AdmittedPod, PodCreateRequest};
use crate::json::Value;
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::pod;
use crate::model::release::kubernetes::Behaviour;
use crate::model::result::finding::Stage;
use crate::simulate::apiserver::rbac::{RbacGrants, ResourceAttributes, ServiceAccount};
use crate::simulate::fate::{FatePath, MissingFact, RefusalReason};

/// The PodSecurityPolicies of one World, and who may use them.
pub(in crate::simulate) struct PspPlugin<'a> {
    world: &'a World,
    /// Each policy with its name, in order of name.
    policies: Vec<(Arc<str>, Value)>,
    rbac: RbacGrants,
    defaults_cache: PolicyDefaultsCache,
}

/// What one policy makes of a pod: the defaults that it fills in, and its objections.
struct PspAttempt {
    policy: Arc<str>,
    /// The binding that lets the pod use it, in words. `None` if we know of none.
    grant: Option<String>,
    pod: Value,
    filled: Vec<PolicyDefault>,
    objections: Vec<String>,
}

impl<'a> PspPlugin<'a> {
    pub(super) fn new(world: &'a World) -> Self {
        let policies = world.objects.of_kind("PodSecurityPolicy").map(|object| {
            let mut policy = object.value();
            // Its feature gate was off in every release that had policies, so the server discards it.
            if !object.from_server {
                policy.remove(&["spec", "allowedProcMountTypes"]);
            }
            (object.key.name.clone(), policy)
        });
        let rbac =
            if world.enforces_psp() { RbacGrants::for_verb(&world.objects, "use") } else { RbacGrants::default() };
        Self { world, policies: policies.collect(), rbac, defaults_cache: PolicyDefaultsCache::default() }
    }

    /// A pod that a policy has admitted, less whatever that policy may have filled in.
    pub(in crate::simulate) fn before_defaults(&self, pod: &Value) -> Option<Value> {
        let name = pod::annotations(pod)[pod::PSP_ANNOTATION].as_str()?;
        let policy = self.world.objects.before_deletion(&ObjectKey::built_in("PodSecurityPolicy", "", name))?;
        PolicyDefault::undo(pod, |blank| defaults::fill(&policy.value(), blank))
    }

    pub(super) fn admit(
        &self,
        creation: &PodCreateRequest<'_>,
        pod: Value,
        mut path: FatePath,
    ) -> (Vec<AdmittedPod>, Option<MissingFact>) {
        if !self.world.enforces_psp() {
            return (vec![(path, Some(pod))], None);
        }
        if self.world.plugins.psp_unseen {
            path.trace_log.note(Stage::Admission, || "UNKNOWN: the input lacks the policies or their grants".into());
            path.note_missing(MissingFact::Policies);
            return (vec![(path, None)], None);
        }
        let mut attempts = Vec::new();
        for (name, policy) in &self.policies {
            let grant = self.grant(creation, &pod, name);
            if grant.is_none() && creation.creator.is_some() {
                path.trace_log.note(Stage::Admission, || {
                    format!("PodSecurityPolicy {name:?} is skipped: neither the service account nor the controller may use it")
                });
                continue;
            }
            let mut pod = pod.clone();
            let filled = defaults::fill(policy, &mut pod);
            let objections = limits::objections(policy, &pod, self.world.version);
            attempts.push(PspAttempt { policy: name.clone(), grant, pod, filled, objections });
        }
        let (granted, all): (Vec<&PspAttempt>, Vec<&PspAttempt>) =
            (attempts.iter().filter(|attempt| attempt.grant.is_some()).collect(), attempts.iter().collect());
        let mut winners = self.winners(&granted);
        let mut fork = (winners.len() > 1).then_some(MissingFact::PolicyOrder);
        let refused = winners.is_empty().then(|| (self.refuse(&granted, path.clone()), None));
        // An unknown creator may hold a grant of any other policy, as an administrator does.
        for other in all.iter().filter(|attempt| attempt.grant.is_none()) {
            let widened: Vec<&PspAttempt> =
                all.iter().copied().filter(|it| it.grant.is_some() || it.policy == other.policy).collect();
            if self.winners(&widened).iter().any(|winner| winner.policy == other.policy) {
                winners.push(other);
                fork = Some(MissingFact::Creator);
            }
        }
        let admitted =
            winners.into_iter().map(|winner| (self.accept(winner, &all, path.clone()), Some(winner.pod.clone())));
        (refused.into_iter().chain(admitted).collect(), fork)
    }

    fn grant(&self, creation: &PodCreateRequest<'_>, pod: &Value, name: &str) -> Option<String> {
        let version = self.world.version;
        let namespace = if version.has(Behaviour::PspGrantedByNamespace) { creation.namespace } else { "" };
        let groups: &[&str] =
            if version.has(Behaviour::PspGrantedInPolicyGroup) { &["policy", "extensions"] } else { &["extensions"] };
        let own = ServiceAccount { namespace: creation.namespace, name: pod["spec"]["serviceAccountName"].text() };
        std::iter::once(own).chain(creation.creator).find_map(|account| {
            let binding = groups.iter().find_map(|group| {
                self.rbac.grant(
                    account,
                    &ResourceAttributes { verb: "use", group, resource: "podsecuritypolicies", name, namespace },
                )
            })?;
            Some(format!("{binding} grants it to {}/{}", account.namespace, account.name))
        })
    }

    /// The policy that admits the pod, if any; or all that accept it, in the releases that try them in no set order.
    fn winners<'b>(&self, attempts: &[&'b PspAttempt]) -> Vec<&'b PspAttempt> {
        let accepting = attempts.iter().copied().filter(|attempt| attempt.objections.is_empty());
        if self.world.version.has(Behaviour::PspOrdered) {
            accepting.min_by_key(|attempt| !attempt.filled.is_empty()).into_iter().collect()
        } else {
            accepting.collect()
        }
    }

    fn accept(&self, winner: &PspAttempt, attempts: &[&PspAttempt], mut path: FatePath) -> FatePath {
        self.note(Some(winner), attempts, &mut path);
        path.policy = Some(ObjectKey::built_in("PodSecurityPolicy", "", &winner.policy));
        path.filled = self.defaults_cache.shared(&winner.filled);
        path
    }

    fn refuse(&self, attempts: &[&PspAttempt], mut path: FatePath) -> FatePath {
        self.note(None, attempts, &mut path);
        let objections = attempts.iter().flat_map(|attempt| &attempt.objections).cloned().collect::<Vec<_>>().join(" ");
        let message = match (self.world.version.has(Behaviour::PspNamesItself), self.policies.is_empty()) {
            (true, true) => "PodSecurityPolicy: no providers available to validate pod request".into(),
            (false, true) => "no providers available to validate pod request".into(),
            (true, false) => format!("PodSecurityPolicy: unable to admit pod: [{objections}]"),
            (false, false) => format!("unable to validate against any pod security policy: [{objections}]"),
        };
        let usable = attempts.iter().map(|it| it.policy.clone()).collect();
        let objections = if self.policies.is_empty() { None } else { Some(objections) };
        path.refuse(RefusalReason::Psp { usable, objections }, message);
        path
    }

    fn note(&self, winner: Option<&PspAttempt>, attempts: &[&PspAttempt], path: &mut FatePath) {
        for attempt in attempts {
            path.trace_log.note(Stage::Admission, || {
                let grant = attempt.grant.as_deref().unwrap_or("only its creator could use it");
                format!("PodSecurityPolicy {:?} {} ({grant})", attempt.policy, self.verdict(attempt, winner))
            });
        }
    }

    fn verdict(&self, attempt: &PspAttempt, winner: Option<&PspAttempt>) -> String {
        match winner.filter(|_| attempt.objections.is_empty()) {
            None => format!("is skipped: {}", attempt.objections.join("; ")),
            Some(winner) if winner.policy == attempt.policy => match PolicyDefault::describe(&attempt.filled) {
                None => "is chosen, and changes nothing".into(),
                Some(filled) => format!("is chosen, and sets {filled}"),
            },
            Some(_) if attempt.grant.is_none() => "would accept it".into(),
            Some(_) if !self.world.version.has(Behaviour::PspOrdered) => {
                "would accept it too, and may be tried first".into()
            }
            Some(winner) if winner.filled.is_empty() && !attempt.filled.is_empty() => {
                format!("is skipped: it would change the pod, and {:?} would not", winner.policy)
            }
            Some(winner) => format!("is skipped: {:?} comes first by name", winner.policy),
        }
    }
}
