//! One thing that a rehearsal found.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::object::{Key, Origin};
use super::version::Version;

/// Declares an enum whose variants each have a fixed name in reports.
macro_rules! named {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            #[allow(dead_code, reason = "not every such enum is listed")]
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            #[allow(dead_code, reason = "not every such enum is read back")]
            pub(crate) fn named(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|known| known.name() == name)
            }

            pub(crate) fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name())
            }
        }
    };
}

named! {
    /// What a change means for an object, the most serious first.
    #[non_exhaustive]
    pub enum Outcome {
        /// It fails after the change, or stalls the upgrade.
        Breaks = "breaks",
        /// A replica is unavailable while a node is out.
        Disrupts = "disrupts",
        /// It hangs on a fact that the input lacks.
        Unknown = "unknown",
        /// It runs, but differently.
        Changes = "changes",
        /// It fails both before and after.
        AlreadyBroken = "already-broken",
        /// Worth knowing, though nothing fails.
        Advice = "advice",
    }
}

named! {
    /// The answer for the whole cluster.
    #[non_exhaustive]
    pub enum Verdict {
        /// Nothing breaks.
        Safe = "safe",
        /// Something breaks, or has an outcome that the caller asked to fail on.
        Breaks = "breaks",
        /// Nothing is known to break, but some fate is unknown.
        Incomplete = "incomplete",
    }
}

named! {
    pub(crate) enum Stage {
        Api = "api",
        Admission = "admission",
        Kubelet = "kubelet",
        Runtime = "runtime",
        Node = "node",
        ControlPlane = "control-plane",
    }
}

named! {
    /// Each code has a section in `docs/findings.md`, and is never renamed.
    pub(crate) enum Code {
        PspRefuses = "psp-refuses",
        PodInvalid = "pod-invalid",
        PodSecurityRefuses = "pod-security-refuses",
        PodSecurityWarns = "pod-security-warns",
        WebhookDown = "webhook-down",
        ImageRunsAsRoot = "image-runs-as-root",
        ImageUserNotNumeric = "image-user-not-numeric",
        RunAsUserIsRoot = "run-as-user-is-root",
        VolumeTypeDisabled = "volume-type-disabled",
        ImageGone = "image-gone",
        ImageTagsMoved = "image-tags-moved",
        UserChanges = "user-changes",
        HardeningLost = "hardening-lost",
        NodesNotReady = "nodes-not-ready",
        ClusterDnsDown = "cluster-dns-down",
        EksDefaultPolicy = "eks-default-policy",
        ImageUnknown = "image-unknown",
        PspUndecided = "psp-undecided",
        TemplateUnknown = "template-unknown",
        WebhookUndecided = "webhook-undecided",
        ListFailed = "list-failed",
        NamespaceUnknown = "namespace-unknown",
        NotSimulated = "not-simulated",
        ReleaseUnknown = "release-unknown",
    }
}

/// One thing that the change does to one object.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub(crate) code: Code,
    pub(crate) outcome: Outcome,
    pub(crate) stage: Stage,
    pub(crate) object: Key,
    pub(crate) container: Option<String>,
    /// The release whose step brings it about; none without an upgrade.
    pub(crate) step: Option<Version>,
    pub(crate) message: String,
    /// What follows for the upgrade or the cluster, where that is more than one failed pod.
    pub(crate) impact: Option<String>,
    pub(crate) caused_by: Vec<Cause>,
    /// Failures that this one hides, or that come at an earlier step.
    pub(crate) also: Vec<Further>,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) fix: Option<Fix>,
    /// For an unknown, the name of the missing fact, such as `image:nginx:1`.
    pub(crate) gap: Option<String>,
    /// The outermost first.
    pub(crate) managed_by: Vec<Manager>,
    pub(crate) fingerprint: String,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Manager {
    pub(crate) tool: Tool,
    pub(crate) name: String,
    pub(crate) namespace: Option<String>,
    pub(crate) chart: Option<String>,
    pub(crate) revision: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Tool {
    ArgoCd,
    FluxKustomization,
    FluxHelmRelease,
    Helm,
    Provider,
}

impl Manager {
    pub(crate) fn new(tool: Tool, name: &str, namespace: Option<&str>) -> Self {
        Self { tool, name: name.into(), namespace: namespace.map(String::from), chart: None, revision: None }
    }
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.tool {
            Tool::ArgoCd => "Argo CD application ",
            Tool::FluxKustomization => "Flux Kustomization ",
            Tool::FluxHelmRelease => "Flux HelmRelease ",
            Tool::Helm => "Helm release ",
            Tool::Provider => "",
        };
        let namespace = self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        write!(f, "{what}{namespace}{}", self.name)?;
        self.chart.iter().try_for_each(|chart| write!(f, " (chart {chart})"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Cause {
    pub(crate) role: Role,
    pub(crate) summary: String,
    pub(crate) object: Option<Key>,
}

named! {
    pub(crate) enum Role {
        /// What keeps it working now.
        Today = "today",
        /// What is different after the change.
        After = "after",
        /// Another object whose failure takes this one down.
        Upstream = "upstream",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Further {
    pub(crate) code: Code,
    pub(crate) stage: Stage,
    pub(crate) step: Option<Version>,
    pub(crate) message: String,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Evidence {
    pub(crate) object: Key,
    pub(crate) pointer: String,
    #[serde(flatten)]
    pub(crate) origin: Option<Origin>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Fix {
    pub(crate) summary: String,
    /// Other ways out, the better first.
    pub(crate) alternatives: Vec<String>,
}

impl Fix {
    pub(crate) fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), alternatives: Vec::new() }
    }

    pub(crate) fn or(mut self, alternative: impl Into<String>) -> Self {
        self.alternatives.push(alternative.into());
        self
    }
}

impl Cause {
    pub(crate) fn new(role: Role, summary: impl Into<String>) -> Self {
        Self { role, summary: summary.into(), object: None }
    }

    pub(crate) fn by(self, object: Option<Key>) -> Self {
        Self { object, ..self }
    }
}

impl Finding {
    pub(crate) fn new(code: Code, outcome: Outcome, stage: Stage, object: Key, message: String) -> Self {
        let finding = Self {
            code,
            outcome,
            stage,
            object,
            message,
            container: None,
            step: None,
            impact: None,
            caused_by: Vec::new(),
            also: Vec::new(),
            evidence: Vec::new(),
            fix: None,
            gap: None,
            managed_by: Vec::new(),
            fingerprint: String::new(),
        };
        finding.identified_by(None, "")
    }

    /// Sets the fingerprint from the code, object, container and cause, so that it survives pod renames.
    pub(crate) fn identified_by(mut self, container: Option<&str>, cause: &str) -> Self {
        let identity = format!("{}\0{}\0{}\0{cause}", self.code, self.object, container.unwrap_or_default());
        self.fingerprint = Sha256::digest(identity).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        self.container = container.map(String::from);
        self
    }

    /// An unknown, which is told apart from others on the same object by the fact that it lacks.
    pub(crate) fn unknown(code: Code, stage: Stage, object: &Key, gap: String, message: String) -> Self {
        let finding = Self::new(code, Outcome::Unknown, stage, object.clone(), message).identified_by(None, &gap);
        Self { gap: Some(gap), ..finding }
    }

    pub(crate) fn fixed_by(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(Fix::new(fix)), ..self }
    }

    pub(crate) fn provider(&self) -> Option<&str> {
        self.managed_by.iter().find(|manager| manager.tool == Tool::Provider).map(|manager| manager.name.as_str())
    }

    pub(crate) fn upstream(&self) -> impl Iterator<Item = &Key> {
        self.caused_by.iter().filter(|cause| cause.role == Role::Upstream).filter_map(|cause| cause.object.as_ref())
    }

    /// The stable name of this kind of finding, such as `image-runs-as-root`.
    pub fn code(&self) -> &'static str {
        self.code.name()
    }

    /// What the change means for the object.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The object's kind, namespace and name. The namespace is empty for a cluster-wide object.
    pub fn object(&self) -> (&str, &str, &str) {
        (&self.object.kind, &self.object.namespace, &self.object.name)
    }

    /// For a failure, the text that the cluster would print.
    pub fn message(&self) -> &str {
        &self.message
    }
}
