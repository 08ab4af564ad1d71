//! OpenShift's SecurityContextConstraints: which one admits a pod.
//!
//! Of those that the pod's service account or its creator may use, the first that accepts the pod wins, even
//! if it changes the pod and a later one would not.

mod allocation;
mod constraint;
mod defaults;
mod label_sync;
mod limits;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use serde_json::Value;

use self::allocation::Allocation;
use self::constraint::Constraint;
pub(super) use self::label_sync::pod_security_defaults;
use super::filled::Filled;
use super::{Admitted, Creation};
use crate::model::distro::Distro;
use crate::model::finding::Stage;
use crate::model::json::{self, Fields};
use crate::model::object::Key;
use crate::model::openshift::{ADMITTED_BY, Habit, OPENSHIFT, REQUIRED_SCC, RUN_LEVEL, SCC};
use crate::model::pod;
use crate::model::workload::{Kind, Workload};
use crate::model::world::World;
use crate::simulate::fate::{Need, Path, Reason};
use crate::simulate::rbac::{Account, Rbac, Request};

pub(in crate::simulate) struct Scc<'a> {
    world: &'a World,
    /// In the order in which they are tried.
    constraints: Vec<Constraint>,
    rbac: Rbac,
    /// By namespace.
    accounts: HashMap<&'a str, Vec<&'a str>>,
    enforces_pod_security: bool,
}

/// Why no constraint applies to a pod.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Exemption {
    RunLevel(String),
    BuiltIn,
    Windows,
    /// Its namespace is not in the input, and its pods bear no constraint's name.
    Evident,
}

impl fmt::Display for Exemption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RunLevel(level) => write!(f, "its namespace has the label {RUN_LEVEL}: {level:?}"),
            Self::BuiltIn => f.write_str("its namespace is exempt by name"),
            Self::Windows => f.write_str("it is a Windows pod"),
            Self::Evident => f.write_str("its namespace evidently has a run-level"),
        }
    }
}

impl<'a> Scc<'a> {
    pub(super) fn new(world: &'a World) -> Option<Self> {
        (world.distro == Distro::Openshift).then(|| {
            let mut constraints: Vec<Constraint> = world.objects.of_kind(SCC).map(|it| Constraint::read(it)).collect();
            constraints.sort_by_key(Constraint::rank);
            let mut accounts: HashMap<&str, Vec<&str>> = HashMap::new();
            for account in world.objects.of_kind("ServiceAccount") {
                accounts.entry(&account.key.namespace).or_default().push(&account.key.name);
            }
            let (rbac, enforces_pod_security) = (Rbac::for_verb(&world.objects, "use"), label_sync::is_enforced(world));
            Self { world, constraints, rbac, accounts, enforces_pod_security }
        })
    }

    /// A pod that a constraint has admitted, less whatever equals that constraint's defaults.
    pub(in crate::simulate) fn before_defaults(&self, namespace: &str, pod: &Value) -> Option<Value> {
        let name = pod::annotations(pod)[ADMITTED_BY].as_str()?;
        let constraint = Constraint::read(self.world.objects.before_deletion(&Key::built_in(SCC, "", name))?);
        let allocation = Allocation::of(self.world, namespace).when_it_admitted(pod);
        Filled::undo(pod, |blank| defaults::fill(&constraint.settled(&allocation), blank, self.world.version))
    }

    pub(super) fn admit(
        &self,
        creation: &Creation<'_>,
        workload: &Workload,
        pod: Value,
        mut path: Path,
    ) -> (Vec<Admitted>, Option<Need>) {
        let admitted_by = workload.admitted_by();
        path.exemption = self.exemption(creation, &pod, workload.running.is_some() && admitted_by.is_none());
        if let Some(exemption) = path.exemption.clone() {
            path.trail.note(Stage::Admission, || format!("no SCC applies, since {exemption}"));
            return (vec![(path, Some(pod))], None);
        }
        if let Some(name) = admitted_by.clone().filter(|name| self.is_unseen(name)) {
            path.trail.note(Stage::Admission, || format!("UNKNOWN: the input lacks SCC {name:?}"));
            path.need(Need::Constraint { name, is_edited: workload.edited });
            return (vec![(path, None)], None);
        }
        let own = Account { namespace: creation.namespace, name: pod["spec"]["serviceAccountName"].text() };
        let known_grant = |constraint: &Constraint| {
            std::iter::once(own).chain(creation.creator).find_map(|it| self.grant(constraint, it, creation.namespace))
        };
        let attempt = |creator_may_use: &dyn Fn(&str) -> bool| {
            let grant = |it: &Constraint| {
                known_grant(it).or_else(|| creator_may_use(&it.name).then(|| "its creator may use it".into()))
            };
            self.first_to_accept(creation, workload, &pod, path.clone(), grant)
        };
        match (creation.creator, admitted_by) {
            (Some(_), _) => (vec![attempt(&|_| false)], None),
            (None, Some(shown)) => (vec![attempt(&|name| name == shown)], None),
            // Whoever creates it may be an administrator.
            (None, None) => (vec![attempt(&|_| false), attempt(&|_| true)], Some(Need::Creator)),
        }
    }

    fn exemption(&self, creation: &Creation<'_>, pod: &Value, runs_without_one: bool) -> Option<Exemption> {
        let (namespace, level) = (creation.namespace, creation.namespace_labels[RUN_LEVEL].text());
        if OPENSHIFT.exempt_namespaces.iter().any(|exempt| exempt == namespace) {
            Some(Exemption::BuiltIn)
        } else if matches!(level, "0" | "1") {
            Some(Exemption::RunLevel(level.into()))
        } else if pod["spec"]["os"]["name"] == "windows" && self.world.version.openshift_has(Habit::SkipsWindowsPods) {
            Some(Exemption::Windows)
        } else {
            let is_unseen =
                namespace.starts_with("openshift-") && self.world.objects.find("Namespace", "", namespace).is_none();
            (runs_without_one && is_unseen).then_some(Exemption::Evident)
        }
    }

    fn is_unseen(&self, name: &str) -> bool {
        (!self.world.is_listed || self.world.lacks("securitycontextconstraints"))
            && self.world.objects.before_deletion(&Key::built_in(SCC, "", name)).is_none()
    }

    fn grant(&self, constraint: &Constraint, account: Account<'_>, namespace: &str) -> Option<String> {
        let who = || format!("{}/{}", account.namespace, account.name);
        if constraint.json["users"].lists(&account.username())
            || constraint.json["groups"].texts().any(|it| account.is_in(it))
        {
            return Some(format!("its own users or groups include {}", who()));
        }
        let (group, resource) = ("security.openshift.io", "securitycontextconstraints");
        let binding =
            self.rbac.grant(account, &Request { verb: "use", group, resource, name: &constraint.name, namespace })?;
        Some(format!("{binding} grants it to {}", who()))
    }

    fn first_to_accept(
        &self,
        creation: &Creation<'_>,
        workload: &Workload,
        pod: &Value,
        mut path: Path,
        grant: impl Fn(&Constraint) -> Option<String>,
    ) -> Admitted {
        let version = self.world.version;
        let running = workload.running.as_deref().map(json::expand).unwrap_or_default();
        let allocation = Allocation::of(self.world, creation.namespace).or_shown_by(&running).or_shown_by(pod);
        let try_out = |constraint: &Constraint| {
            let (settled, mut pod) = (constraint.settled(&allocation), pod.clone());
            let filled = defaults::fill(&settled, &mut pod, version);
            (limits::objections(&constraint.name, &settled, &pod, version), filled, pod)
        };
        let required = pod::annotations(pod)[REQUIRED_SCC].as_str();
        let required = required.filter(|name| !name.is_empty() && version.openshift_has(Habit::RequiredConstraint));
        let (mut usable, mut errors) = (Vec::new(), Vec::new());
        for constraint in self.constraints.iter().filter(|it| required.is_none_or(|name| *it.name == *name)) {
            let name = &constraint.name;
            let Some(grant) = grant(constraint) else {
                let unusable = format!("provider {name:?}: Forbidden: not usable by user or serviceaccount");
                errors.extend(version.openshift_has(Habit::NamesUnusableConstraints).then_some(unusable));
                continue;
            };
            let (objections, filled, pod) = try_out(constraint);
            if objections.is_empty() {
                path.trail.note(Stage::Admission, || {
                    let effect = Filled::describe(&filled).map_or("changes nothing".into(), |it| format!("sets {it}"));
                    format!("SCC {name:?} is the first to accept it, and {effect} ({grant})")
                });
                (path.policy, path.filled) = (Some(Key::built_in(SCC, "", name)), filled);
                return (path, Some(pod));
            }
            path.trail
                .note(Stage::Admission, || format!("SCC {name:?} is passed over: {} ({grant})", objections.join("; ")));
            errors.extend(objections);
            usable.push(name.clone());
        }
        let named = |name: &str| self.constraints.iter().find(|it| *it.name == *name);
        let would_do = |old: &Constraint| grant(old).is_none() && try_out(old).0.is_empty();
        if required.is_none()
            && version.openshift_has(Habit::PointsToRestricted)
            && named("restricted").is_some_and(would_do)
        {
            errors.push(
                "no access to scc/restricted: Forbidden: the pod fails to validate against the `restricted-v2` security \
                 context constraint, but would validate successfully against the `restricted` security context constraint"
                    .into(),
            );
        }
        let message = match required.filter(|name| named(name).is_none()) {
            Some(name) => format!(
                "failed to retrieve the required SCC {name:?}: securitycontextconstraints.security.openshift.io {name:?} not found"
            ),
            None => format!("unable to validate against any security context constraint: {}", aggregate(errors)),
        };
        path.refuse(Reason::Scc(usable), message);
        (path, None)
    }
}

/// Without repeats, and in brackets unless there is just one.
fn aggregate(mut errors: Vec<String>) -> String {
    let mut seen = HashSet::new();
    errors.retain(|error| seen.insert(error.clone()));
    if errors.len() == 1 { errors.concat() } else { format!("[{}]", errors.join(", ")) }
}

/// Namespace, service account and constraint, for each grant that running pods show and that the input may leave out.
pub(crate) fn grants_shown_by_pods(world: &World, has_cluster_bindings: bool) -> BTreeSet<(String, String, String)> {
    let Some(scc) = Scc::new(world) else { return BTreeSet::new() };
    // Every project has some bindings, so a namespace with none in the input was saved without them.
    let whole: HashSet<&str> =
        world.objects.of_kind("RoleBinding").filter(|_| has_cluster_bindings).map(|it| &*it.key.namespace).collect();
    let controlled = world.pods.iter().filter(|pod| Kind::of(&pod.owner).is_some() && !pod.owner.is("Pod"));
    let shapes: HashSet<(&str, &str)> = controlled.map(|pod| (&*pod.owner.namespace, &*pod.shape)).collect();
    let implied = |(namespace, shape): (&str, &str)| {
        let pod = json::expand(shape);
        let name = pod["spec"]["serviceAccountName"].as_str().unwrap_or("default");
        let constraint = scc.constraints.iter().find(|it| pod::annotations(&pod)[ADMITTED_BY] == *it.name)?;
        let is_unexplained = scc.grant(constraint, Account { namespace, name }, namespace).is_none();
        is_unexplained.then(|| (namespace.into(), name.into(), constraint.name.to_string()))
    };
    shapes.into_iter().filter(|(namespace, _)| !whole.contains(namespace)).filter_map(implied).collect()
}
