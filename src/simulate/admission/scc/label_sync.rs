//! Pod Security on OpenShift: its defaults, and the labels that a controller keeps in step with the SCCs.
//!
//! Follows openshift/cluster-policy-controller `pkg/psalabelsyncer/podsecurity_label_sync_controller.go`, and the rest
//! of its folder.

use super::allocation::NamespaceAllocation;
use super::constraint::{allows_volume, allows_volume_outside};
use super::{BUILD_CONTROLLER, SccPlugin};
use crate::json::{Value, json};
use crate::model::cluster::world::World;
use crate::model::k8s::pod;
use crate::model::release::distro::Distro;
use crate::model::release::openshift::OpenshiftBehaviour;
use crate::simulate::admission::pod_security::{LABEL, PodSecurityLevel};
use crate::simulate::apiserver::rbac::ServiceAccount;

const GATE: &str = "OpenShiftPodSecurityAdmission";
const OPT_IN: &str = "security.openshift.io/scc.podSecurityLabelSync";
/// Where the controller notes the level that it last worked out.
const LAST_LEVEL: &str = "security.openshift.io/MinimallySufficientPodSecurityStandard";
const ALWAYS_PRIVILEGED: [&str; 3] = ["default", "kube-public", "kube-system"];
const NEVER_SYNCED: [&str; 2] = ["kube-node-lease", "openshift"];

const RESTRICTED_VOLUMES: &str =
    "configMap csi downwardAPI emptyDir ephemeral image none persistentVolumeClaim projected secret";
const BASELINE_CAPABILITIES: &str =
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT";

/// Whether the feature gate for cluster-wide enforcement is on.
pub(super) fn is_enforced(world: &World) -> bool {
    let gates =
        world.objects.of_group("config.openshift.io", "FeatureGate").next().map(|it| it.value()).unwrap_or_default();
    let spec = &gates["spec"];
    let reported = gates["status"]["featureGates"][0]["enabled"].items();
    let is_on = spec["featureSet"].text().ends_with("PreviewNoUpgrade")
        || spec["customNoUpgrade"]["enabled"].lists(GATE)
        || reported.iter().any(|gate| gate["name"] == GATE);
    is_on && !spec["customNoUpgrade"]["disabled"].lists(GATE)
}

/// The configuration that OpenShift gives to the PodSecurity plugin.
pub(in crate::simulate::admission) fn pod_security_defaults(world: &World) -> Option<Value> {
    if world.distro != Distro::Openshift || !world.version.openshift_has(OpenshiftBehaviour::SyncsPodSecurityLabels) {
        return None;
    }
    let enforce = if is_enforced(world) { "restricted" } else { "privileged" };
    Some(json!({"defaults": {"enforce": enforce, "warn": "restricted", "audit": "restricted"},
        "exemptions": {"usernames": [BUILD_CONTROLLER.username()]}}))
}

impl SccPlugin<'_> {
    /// Sets a namespace's Pod Security labels as the controller would.
    pub(in crate::simulate::admission) fn sync_labels(&self, namespace: &str, labels: &mut Value) {
        let is_forced = labels[OPT_IN] == "true";
        let is_left_alone = NEVER_SYNCED.contains(&namespace)
            || labels[OPT_IN] == "false"
            || (namespace.starts_with("openshift-") && !is_forced);
        if is_left_alone || !self.world.version.openshift_has(OpenshiftBehaviour::SyncsPodSecurityLabels) {
            return;
        }
        let level = if ALWAYS_PRIVILEGED.contains(&namespace) {
            PodSecurityLevel::Privileged
        } else {
            self.sufficient_level(namespace)
        };
        let object = self.world.objects.find("Namespace", "", namespace).map(|it| it.value()).unwrap_or_default();
        let last_level = pod::annotations(&object)[LAST_LEVEL].as_str();
        for mode in ["warn", "audit"].into_iter().chain(self.enforces_pod_security.then_some("enforce")) {
            let key = format!("{LABEL}{mode}");
            let version_key = format!("{LABEL}{mode}-version");
            // It leaves a person's label alone. Its own comes with a version, and agrees with its note.
            let is_its_own = |given: &str| {
                labels[&version_key].is_string() && last_level.map_or(mode != "enforce", |last| last == given)
            };
            if is_forced || labels[&key].as_str().is_none_or(is_its_own) {
                *labels.slot(&[&key]) = level.name().into();
            }
        }
    }

    /// The strictest level that allows all that the namespace's service accounts may do.
    fn sufficient_level(&self, namespace: &str) -> PodSecurityLevel {
        let names = || self.accounts.get(namespace).into_iter().flatten().copied().chain(["default"]);
        let usable = self
            .constraints
            .iter()
            .filter(|it| names().any(|name| self.grant(it, ServiceAccount { namespace, name }, namespace).is_some()));
        let allocation = NamespaceAllocation::of(self.world, namespace);
        usable
            .map(|constraint| self.level_of(&constraint.settled(&allocation)))
            .min()
            .unwrap_or(PodSecurityLevel::Restricted)
    }

    /// The strictest level that allows all that one SCC does.
    fn level_of(&self, it: &Value) -> PodSecurityLevel {
        let has_other =
            |list: &str, known: &str| it[list].texts().any(|name| !known.split(' ').any(|known| known == name));
        let selinux = &it["seLinuxContext"]["seLinuxOptions"];
        let user = &it["runAsUser"];
        let is_confining = |profile: &str| profile.ends_with("/default") || profile.starts_with("localhost/");
        let exceeds_baseline =
            ["allowPrivilegedContainer", "allowHostNetwork", "allowHostPorts", "allowHostPID", "allowHostIPC"]
                .iter()
                .any(|flag| it[flag].is_true())
                || allows_volume(it, "hostPath")
                || has_other("allowedCapabilities", BASELINE_CAPABILITIES)
                || !it["allowedUnsafeSysctls"].texts().all(|name| self.world.version.openshift_trusts_sysctl(name))
                || !it["seccompProfiles"].texts().all(is_confining)
                || it["seLinuxContext"]["type"] != "MustRunAs"
                || !matches!(selinux["type"].text(), "" | "container_t" | "container_init_t" | "container_kvm_t")
                || ["user", "role"].iter().any(|part| !selinux[part].text().is_empty());
        let is_non_root =
            user["type"] == "MustRunAsNonRoot" || ["uid", "uidRangeMin"].iter().any(|id| user[id].as_i64() > Some(0));
        let meets_restricted = is_non_root
            && it["allowPrivilegeEscalation"] == false
            && it["requiredDropCapabilities"].lists("ALL")
            && !has_other("allowedCapabilities", "NET_BIND_SERVICE")
            && !it["seccompProfiles"].items().is_empty()
            && !allows_volume_outside(it, &Vec::from_iter(RESTRICTED_VOLUMES.split(' ')));
        if exceeds_baseline {
            PodSecurityLevel::Privileged
        } else if meets_restricted {
            PodSecurityLevel::Restricted
        } else {
            PodSecurityLevel::Baseline
        }
    }
}
