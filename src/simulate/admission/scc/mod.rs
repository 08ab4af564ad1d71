//! OpenShift's SecurityContextConstraints: which one admits a pod.
//!
//! Of those that the pod's service account or its creator may use, the first that accepts the pod wins, even
//! if it changes the pod and a later one would not.
//!
//! Follows openshift/apiserver-library-go `pkg/securitycontextconstraints/sccadmission/admission.go`.

mod allocation;
mod choice;
mod constraint;
mod defaults;
mod label_sync;
mod limits;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use self::allocation::NamespaceAllocation;
pub(crate) use self::choice::SccRefusal;
use self::constraint::SecurityContextConstraint;
pub(super) use self::label_sync::pod_security_defaults;
use super::policy_defaults::PolicyDefault;
use super::{AdmittedPod, PodCreateRequest};
use crate::json::{self, Value};
use crate::model::cluster::workload::Workload;
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::pod;
use crate::model::k8s::workload_kind::WorkloadKind;
use crate::model::release::distro::Distro;
use crate::model::release::openshift::{ADMITTED_BY, OPENSHIFT, OpenshiftBehaviour, RUN_LEVEL, SCC};
use crate::model::result::finding::Stage;
use crate::simulate::apiserver::rbac::{RbacGrants, ResourceAttributes, ServiceAccount};
use crate::simulate::fate::{FatePath, MissingFact};

/// The SecurityContextConstraints of an OpenShift World, and who may use them.
pub(in crate::simulate) struct SccPlugin<'a> {
    world: &'a World,
    /// In the order in which they are tried.
    constraints: Vec<SecurityContextConstraint>,
    rbac: RbacGrants,
    /// The names of the ServiceAccounts, by namespace.
    accounts: HashMap<&'a str, Vec<&'a str>>,
    enforces_pod_security: bool,
}

/// Why no constraint applies to a pod.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SccExemption {
    RunLevel(String),
    BuiltIn,
    Windows,
}

impl fmt::Display for SccExemption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RunLevel(level) => write!(f, "its namespace has the label {RUN_LEVEL}: {level:?}"),
            Self::BuiltIn => f.write_str("its namespace is exempt by name"),
            Self::Windows => f.write_str("it is a Windows pod"),
        }
    }
}

/// The controller that creates the pods of Builds. It is exempt from Pod Security.
pub(super) const BUILD_CONTROLLER: ServiceAccount<'static> =
    ServiceAccount { namespace: "openshift-infra", name: "build-controller" };

impl<'a> SccPlugin<'a> {
    pub(super) fn new(world: &'a World) -> Option<Self> {
        if world.distro != Distro::Openshift {
            return None;
        }
        let mut constraints = Vec::from_iter(world.objects.of_kind(SCC).map(|it| SecurityContextConstraint::read(it)));
        constraints.sort_by_key(SecurityContextConstraint::rank);
        let mut accounts: HashMap<&str, Vec<&str>> = HashMap::new();
        for account in world.objects.of_kind("ServiceAccount") {
            accounts.entry(&account.key.namespace).or_default().push(&account.key.name);
        }
        let rbac = RbacGrants::for_verb(&world.objects, "use");
        Some(Self { world, constraints, rbac, accounts, enforces_pod_security: label_sync::is_enforced(world) })
    }

    /// A pod that a constraint has admitted, less whatever equals that constraint's defaults.
    pub(in crate::simulate) fn before_defaults(&self, namespace: &str, pod: &Value) -> Option<Value> {
        let name = pod::annotations(pod)[ADMITTED_BY].as_str()?;
        let constraint =
            SecurityContextConstraint::read(self.world.objects.before_deletion(&ObjectKey::built_in(SCC, "", name))?);
        let allocation = NamespaceAllocation::of(self.world, namespace).when_it_admitted(pod);
        PolicyDefault::undo(pod, |blank| defaults::fill(&constraint.settled(&allocation), blank, self.world.version))
    }

    pub(super) fn admit(
        &self,
        creation: &PodCreateRequest<'_>,
        workload: &Workload,
        pod: Value,
        mut path: FatePath,
    ) -> (Vec<AdmittedPod>, Option<MissingFact>) {
        let admitted_by = workload.admitted_by();
        path.exemption = self.exemption(creation, &pod);
        if let Some(exemption) = path.exemption.clone() {
            path.trace_log.note(Stage::Admission, || format!("no SCC applies, since {exemption}"));
            return (vec![(path, Some(pod))], None);
        }
        if let Some(name) = admitted_by.clone().filter(|name| self.is_unseen(name)) {
            path.trace_log.note(Stage::Admission, || format!("UNKNOWN: the input lacks SCC {name:?}"));
            path.note_missing(MissingFact::Constraint { name, is_edited: workload.edited });
            return (vec![(path, None)], None);
        }
        let own = ServiceAccount { namespace: creation.namespace, name: pod["spec"]["serviceAccountName"].text() };
        let known_grant = |constraint: &SecurityContextConstraint| {
            std::iter::once(own).chain(creation.creator).find_map(|it| self.grant(constraint, it, creation.namespace))
        };
        let attempt = |creator_may_use: &dyn Fn(&str) -> bool| {
            let grant = |it: &SecurityContextConstraint| {
                known_grant(it).or_else(|| creator_may_use(&it.name).then(|| "its creator may use it".into()))
            };
            self.first_to_accept(creation, workload, &pod, path.clone(), grant)
        };
        match (creation.creator, admitted_by) {
            (Some(_), _) => (vec![attempt(&|_| false)], None),
            (None, Some(shown)) => (vec![attempt(&|name| name == shown)], None),
            // Whoever creates it may be an administrator.
            (None, None) => (vec![attempt(&|_| false), attempt(&|_| true)], Some(MissingFact::Creator)),
        }
    }

    fn exemption(&self, creation: &PodCreateRequest<'_>, pod: &Value) -> Option<SccExemption> {
        let namespace = creation.namespace;
        let level = creation.namespace_labels[RUN_LEVEL].text();
        if OPENSHIFT.exempt_namespaces.iter().any(|exempt| exempt == namespace) {
            Some(SccExemption::BuiltIn)
        } else if matches!(level, "0" | "1") {
            Some(SccExemption::RunLevel(level.into()))
        } else if pod["spec"]["os"]["name"] == "windows"
            && self.world.version.openshift_has(OpenshiftBehaviour::SkipsWindowsPods)
        {
            Some(SccExemption::Windows)
        } else {
            None
        }
    }

    fn is_unseen(&self, name: &str) -> bool {
        (!self.world.is_listed || self.world.lacks("securitycontextconstraints"))
            && self.world.objects.before_deletion(&ObjectKey::built_in(SCC, "", name)).is_none()
    }

    fn grant(
        &self,
        constraint: &SecurityContextConstraint,
        account: ServiceAccount<'_>,
        namespace: &str,
    ) -> Option<String> {
        let who = || format!("{}/{}", account.namespace, account.name);
        if constraint.json["users"].lists(&account.username())
            || constraint.json["groups"].texts().any(|it| account.is_in(it))
        {
            return Some(format!("its own users or groups include {}", who()));
        }
        let group = "security.openshift.io";
        let resource = "securitycontextconstraints";
        let binding = self
            .rbac
            .grant(account, &ResourceAttributes { verb: "use", group, resource, name: &constraint.name, namespace })?;
        Some(format!("{binding} grants it to {}", who()))
    }
}

/// Namespace, service account and constraint, for each grant that running pods show and that the input may leave out.
pub(crate) fn grants_shown_by_pods(world: &World, has_cluster_bindings: bool) -> BTreeSet<(String, String, String)> {
    let Some(scc) = SccPlugin::new(world) else { return BTreeSet::new() };
    // Every project has some bindings, so a namespace with none in the input was saved without them.
    let whole: HashSet<&str> =
        world.objects.of_kind("RoleBinding").filter(|_| has_cluster_bindings).map(|it| &*it.key.namespace).collect();
    let controlled = world.pods.iter().filter(|pod| WorkloadKind::of(&pod.owner).is_some() && !pod.owner.is("Pod"));
    let shapes: HashSet<(&str, &str)> = controlled.map(|pod| (&*pod.owner.namespace, &*pod.shape)).collect();
    let implied = |(namespace, shape): (&str, &str)| {
        let pod = json::expand(shape);
        let name = pod["spec"]["serviceAccountName"].as_str().unwrap_or("default");
        let constraint = scc.constraints.iter().find(|it| pod::annotations(&pod)[ADMITTED_BY] == *it.name)?;
        // A constraint that is itself assumed may have had users and groups of its own.
        let may_be_left_out = !whole.contains(namespace) || constraint.is_assumed;
        let is_unexplained =
            may_be_left_out && scc.grant(constraint, ServiceAccount { namespace, name }, namespace).is_none();
        is_unexplained.then(|| (namespace.into(), name.into(), constraint.name.to_string()))
    };
    shapes.into_iter().filter_map(implied).collect()
}
