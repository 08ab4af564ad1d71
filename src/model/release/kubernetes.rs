//! What each release does, from `data/releases.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::version::Version;
use crate::model::embedded;

pub(crate) static RELEASES: LazyLock<ReleaseTable> =
    LazyLock::new(|| embedded::table(include_str!("../../../data/releases.toml")));

/// The contents of `data/releases.toml`.
#[derive(Deserialize)]
pub(crate) struct ReleaseTable {
    pub(crate) oldest: u16,
    pub(crate) newest: u16,
    behaviours: BTreeMap<Behaviour, MinorRange>,
    pub(crate) pod_fields: Vec<VersionedPodField>,
    pub(crate) volumes: Vec<DisabledVolumeType>,
    pub(crate) quota_skips_overhead: PatchedBug,
    pub(crate) delete_first: Vec<UnreadableAlpha>,
}

/// A bug that was fixed in patches of several minor releases.
#[derive(Deserialize)]
pub(crate) struct PatchedBug {
    since: Version,
    /// One patch for each minor release that got the fix, in order.
    fixed_in: Vec<Version>,
}

impl PatchedBug {
    pub(crate) fn affects(&self, version: Version) -> bool {
        let fix = self.fixed_in.iter().find(|fix| fix.minor >= version.minor);
        !version.is_older_than(self.since) && fix.is_some_and(|fix| version.is_older_than(*fix))
    }
}

/// Something that only some Kubernetes releases do. `data/releases.toml` gives the releases and the source.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Behaviour {
    Psp,
    PspGrantedByNamespace,
    PspOrdered,
    PspGrantedInPolicyGroup,
    PspNamesItself,
    PspAllowsPingGroupRange,
    PspAllowsUnprivilegedPortStart,
    PspEquatesSeccompDefaults,
    PspAllowsProjectedToken,
    ProjectedToken,
    NamespaceNameLabel,
    SeccompField,
    SeccompFieldToAnnotation,
    SeccompAnnotationToField,
    SeccompAnnotationHonoured,
    ApparmorField,
    ApparmorFieldToAnnotation,
    SchedulerGivesOneReason,
    HostProcess,
    HostProcessBehindGate,
    PodSecurityBehindGate,
    PodSecurity,
    PodSecurityHidesWeakerChecks,
    PodSecurityExplainsSelinuxUser,
    PodSecurityAllowsImageVolumes,
    WebhookErrorNamesCall,
    PendingPodsSkipBudget,
    UnreadyPodsSpareBudget,
    BudgetSkipsBarePods,
    UnhealthyPodEvictionPolicy,
    EvictionHonoursEmptySelector,
    NamedNodesNarrowScheduling,
    EmptySpreadSelectorCountsNone,
    SidecarsTakeHostPorts,
    OversizedPodsSkipPreemption,
    Dockershim,
    DockerSharesProcesses,
    OomKillsWholeContainer,
    CriV1Only,
    SwapRefusedByDefault,
    CgroupV1Switch,
    CgroupV1RefusedByDefault,
    StaticPodsStandAlone,
    StaticPodReferencesGate,
    KubeletRefusesReservedLabels,
    NodesMayNotSetRestrictedLabels,
    NodesMayNotSetReservedLabels,
    KubeletChecksApparmorProfiles,
    KubeadmMountsFlexDrivers,
    CriticalPodAnnotationIgnored,
    NoTokenSecrets,
    UnusedTokensExpire,
    NewRegistry,
    SshTunnels,
    StoredVersionErrorExplains,
    StrictAddresses,
    ClaimStatusNeedsMore,
    SelinuxMount,
    QuotaNamesContainers,
    LimitRangeErrorsEndBare,
    LimitErrorNamesLimit,
    PodRangeNeedsEveryContainer,
    PodsHaveGenerations,
    PodIndexLabel,
    JobLabelsHavePrefix,
    Initializers,
    DryRun,
    Leases,
    EvictionV1,
    TlsErrorNamesVerification,
}

/// A run of minor releases, both ends included.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct MinorRange {
    #[serde(default)]
    pub(crate) since: u16,
    until: Option<u16>,
}

impl MinorRange {
    pub(crate) fn covers(self, version: Version) -> bool {
        version.minor >= self.since && self.until.is_none_or(|until| version.minor <= until)
    }
}

/// A pod field that the API server discards before some release.
#[derive(Deserialize)]
pub(crate) struct VersionedPodField {
    #[serde(rename = "in")]
    pub(crate) place: PodFieldLocation,
    pub(crate) name: String,
    pub(crate) since: u16,
}

/// Where in a pod a field is: the spec, a container's security context, any security context, or a volume.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PodFieldLocation {
    Spec,
    Container,
    Context,
    Volume,
}

/// A volume type that the kubelet stops mounting at some release.
#[derive(Debug, Deserialize, PartialEq)]
pub(crate) struct DisabledVolumeType {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) since: u16,
    pub(crate) error: Option<String>,
    /// With this CSI driver it goes on working.
    pub(crate) driver: Option<String>,
    /// As a StorageClass names it.
    pub(crate) provisioner: Option<String>,
    pub(crate) instead: String,
}

/// An alpha API version whose stored objects must be deleted before the upgrade to a release.
#[derive(Deserialize)]
pub(crate) struct UnreadableAlpha {
    pub(crate) version: String,
    pub(crate) before: u16,
    pub(crate) source: String,
}

impl Version {
    pub(crate) fn has(self, behaviour: Behaviour) -> bool {
        RELEASES.behaviours.get(&behaviour).is_some_and(|span| span.covers(self))
    }

    pub(crate) fn disabled_volume(self, kind: &str) -> Option<&'static DisabledVolumeType> {
        RELEASES.volumes.iter().rfind(|row| row.kind == kind && row.since <= self.minor)
    }
}
