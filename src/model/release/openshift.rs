//! What each OpenShift release does, from `data/openshift.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::version::Version;
use crate::json::{self, Value, json};
use crate::model::embedded;

pub(crate) const SCC: &str = "SecurityContextConstraints";
pub(crate) const RUN_LEVEL: &str = "openshift.io/run-level";
/// Where an operator's bundle has its properties, as a list; and where OLM copies them, under `properties`.
pub(crate) const OPERATOR_PROPERTIES: [&str; 2] = ["olm.properties", "operatorframework.io/properties"];
/// On a pod: the constraint that admitted it, and the one that it asks for.
pub(crate) const ADMITTED_BY: &str = "openshift.io/scc";
pub(crate) const REQUIRED_SCC: &str = "openshift.io/required-scc";
/// The start of the annotations that hold a namespace's users, groups and SELinux level.
pub(crate) const ALLOCATION: &str = "openshift.io/sa.scc.";
/// The start of the name of the role that grants one constraint.
pub(crate) const SCC_ROLE: &str = "system:openshift:scc:";
pub(crate) const EVERYONE: &str = "system:authenticated";

pub(crate) static OPENSHIFT: LazyLock<OpenshiftTable> =
    LazyLock::new(|| embedded::table(include_str!("../../../data/openshift.toml")));

/// A minor release of OpenShift 4, counted on into 5.
type OpenshiftMinor = u16;

/// The contents of `data/openshift.toml`.
#[derive(Deserialize)]
pub(crate) struct OpenshiftTable {
    lines: Vec<OpenshiftReleaseLine>,
    pub(crate) newest_kubernetes: u16,
    pub(crate) exempt_namespaces: Vec<String>,
    pub(crate) admin_gates: Vec<String>,
    safe_sysctls: BTreeMap<String, OpenshiftMinor>,
    behaviours: BTreeMap<OpenshiftBehaviour, OpenshiftMinor>,
    volumes: BTreeMap<String, OpenshiftMinor>,
    constraints: Vec<DefaultScc>,
}

/// An OpenShift release and its Kubernetes minor. Until the next row, the two count up together.
#[derive(Deserialize)]
struct OpenshiftReleaseLine {
    major: u16,
    minor: u16,
    kubernetes: u16,
}

/// Something that OpenShift does from some release on. `data/openshift.toml` gives the release.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OpenshiftBehaviour {
    NamesUnusableConstraints,
    NamesObjectingConstraint,
    MarksNonRootUsers,
    SkipsWindowsPods,
    PointsToRestricted,
    RequiredConstraint,
    SyncsPodSecurityLabels,
    WithholdsRestricted,
    WidensOldConstraints,
    CvoDropsUnlistedVolumes,
    CvoClearsOmittedContext,
    CvoSetsTokenAndUserNamespace,
}

/// A SecurityContextConstraints object that OpenShift ships.
#[derive(Deserialize)]
pub(crate) struct DefaultScc {
    pub(crate) name: String,
    since: OpenshiftMinor,
    like: Option<String>,
    #[serde(default)]
    pub(crate) reconciled: bool,
    #[serde(default)]
    pub(crate) for_everyone: bool,
    sets: Value,
}

impl OpenshiftTable {
    pub(super) fn kubernetes_of(&self, major: u16, minor: u16) -> Option<u16> {
        let line = self.lines.iter().rfind(|line| line.major == major && line.minor <= minor)?;
        line.kubernetes.checked_add(minor - line.minor)
    }

    /// The release with this Kubernetes. Where two have it, the one of `major`.
    pub(super) fn release_of(&self, kubernetes: u16, major: u16) -> Option<(u16, u16)> {
        let is_superseded = |line: &OpenshiftReleaseLine| line.major > major && kubernetes <= self.newest_kubernetes;
        let line = self.lines.iter().rfind(|line| line.kubernetes <= kubernetes && !is_superseded(line))?;
        let minor = line.minor + (kubernetes - line.kubernetes);
        (self.kubernetes_of(line.major, minor) == Some(kubernetes)).then_some((line.major, minor))
    }
}

impl Version {
    fn has_reached(self, since: OpenshiftMinor) -> bool {
        since <= 1 || OPENSHIFT.kubernetes_of(4, since).is_some_and(|first| self.minor >= first)
    }

    pub(crate) fn openshift_has(self, behaviour: OpenshiftBehaviour) -> bool {
        OPENSHIFT.behaviours.get(&behaviour).is_some_and(|since| self.has_reached(*since))
    }

    pub(crate) fn openshift_trusts_sysctl(self, name: &str) -> bool {
        OPENSHIFT.safe_sysctls.get(name).is_some_and(|since| self.has_reached(*since))
    }

    pub(crate) fn default_constraints(self) -> impl Iterator<Item = &'static DefaultScc> {
        OPENSHIFT.constraints.iter().filter(move |it| self.has_reached(it.since))
    }
}

impl DefaultScc {
    /// The object, as a fresh install of `version` has it.
    pub(crate) fn object(&self, version: Version) -> Value {
        let parent = |it: &&Self| OPENSHIFT.constraints.iter().find(|other| Some(&other.name) == it.like.as_ref());
        let mut object =
            json!({"apiVersion": "security.openshift.io/v1", "kind": SCC, "metadata": {"name": self.name}});
        for (field, value) in std::iter::successors(Some(self), parent).flat_map(|it| it.sets.entries()) {
            if object[field].is_null() {
                object[field] = value.clone();
            }
        }
        for (volume, _) in OPENSHIFT.volumes.iter().filter(|(_, since)| version.has_reached(**since)) {
            json::push(object.slot(&["volumes"]), volume.as_str().into());
        }
        if self.name == "restricted" && !version.openshift_has(OpenshiftBehaviour::WithholdsRestricted) {
            object["groups"] = json!([EVERYONE]);
        }
        object
    }
}
