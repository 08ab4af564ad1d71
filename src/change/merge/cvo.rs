//! OpenShift's cluster-version operator. It reconciles a fixed list of fields, and leaves every other as it is.

use crate::json::{self, Value};
use crate::model::k8s::objects::Objects;
use crate::model::k8s::pod;
use crate::model::release::openshift::OpenshiftBehaviour;
use crate::model::release::version::Version;

const PROFILE: &str = "include.release.openshift.io/self-managed-high-availability";
const FEATURE_SET: &str = "release.openshift.io/feature-set";

/// The rules for the fields of one mapping. Each is listed with the fields that it is for, between spaces.
type FieldMergeRules = &'static [(&'static str, FieldMergeRule)];

/// What the cluster-version operator does to one field of a live object.
enum FieldMergeRule {
    /// As in the manifest, even if that omits it.
    Exact,
    /// As in the manifest, unless that omits it.
    IfGiven,
    /// The manifest's keys or elements are added, and none is removed.
    Joined,
    /// A mapping that stays when it is omitted.
    Within(FieldMergeRules),
    /// A list whose elements are matched by a key. Those that the manifest omits go.
    Each(&'static str, FieldMergeRules),
    /// An omitted field is removed by the releases with this behaviour, and otherwise the inner rule holds.
    Cleared(OpenshiftBehaviour, &'static FieldMergeRule),
    /// The inner rule holds only for the releases with this behaviour.
    From(OpenshiftBehaviour, &'static FieldMergeRule),
}

use FieldMergeRule::{Cleared, Each, Exact, From, IfGiven, Joined, Within};

const fn context(rule: &'static FieldMergeRule) -> FieldMergeRule {
    Cleared(OpenshiftBehaviour::CvoClearsOmittedContext, rule)
}

const METADATA: (&str, FieldMergeRule) = ("metadata", Within(&[("labels annotations ownerReferences", Joined)]));
const CONTAINER: FieldMergeRules = &[
    ("image workingDir", IfGiven),
    ("command args env envFrom resources ports livenessProbe readinessProbe", Exact),
    ("volumeMounts", Joined),
    ("volumeMounts", From(OpenshiftBehaviour::CvoDropsUnlistedVolumes, &Exact)),
    (
        "securityContext",
        context(&Within(&[
            ("privileged runAsUser runAsNonRoot readOnlyRootFilesystem allowPrivilegeEscalation", context(&IfGiven)),
            ("seccompProfile", From(OpenshiftBehaviour::CvoClearsOmittedContext, &Exact)),
            ("capabilities", context(&Within(&[("add drop", Joined)]))),
            ("seLinuxOptions", context(&Joined)),
        ])),
    ),
];
const POD_SPEC: FieldMergeRules = &[
    ("initContainers containers", Each("name", CONTAINER)),
    ("volumes", Joined),
    ("volumes", From(OpenshiftBehaviour::CvoDropsUnlistedVolumes, &Exact)),
    ("restartPolicy serviceAccountName priorityClassName affinity", IfGiven),
    ("hostNetwork dnsPolicy terminationGracePeriodSeconds", Exact),
    ("priority shareProcessNamespace", context(&IfGiven)),
    ("automountServiceAccountToken hostUsers", From(OpenshiftBehaviour::CvoSetsTokenAndUserNamespace, &Exact)),
    ("nodeSelector tolerations", Joined),
    (
        "securityContext",
        context(&Within(&[
            ("runAsUser runAsGroup runAsNonRoot fsGroup", context(&IfGiven)),
            ("seccompProfile", From(OpenshiftBehaviour::CvoClearsOmittedContext, &Exact)),
            ("supplementalGroups sysctls", Joined),
            ("seLinuxOptions", context(&Joined)),
        ])),
    ),
];
const TEMPLATE: (&str, FieldMergeRule) = ("template", Within(&[METADATA, ("spec", Within(POD_SPEC))]));
const JOB: FieldMergeRules =
    &[METADATA, ("spec", Within(&[TEMPLATE, ("replicas selector strategy backoffLimit suspend", Exact)]))];

/// Whether a manifest is for this cluster's profile, feature set and capabilities. One that names none is for all.
pub(crate) fn is_for(manifest: &Value, objects: &Objects) -> bool {
    let config = |kind| objects.of_group("config.openshift.io", kind).next().map(|it| it.value()).unwrap_or_default();
    let gates = config("FeatureGate");
    let version = config("ClusterVersion");
    let marks = pod::annotations(manifest);
    let list = |key: &str| marks[key].text().split([',', '+']).map(str::trim).filter(|name| !name.is_empty());
    let feature_set = gates["spec"]["featureSet"].as_str().filter(|name| !name.is_empty()).unwrap_or("Default");
    let is_enabled =
        |name: &str| gates["status"]["featureGates"][0]["enabled"].items().iter().any(|it| it["name"] == name);
    let capabilities = &version["status"]["capabilities"];
    let is_off =
        |name: &str| capabilities["knownCapabilities"].lists(name) && !capabilities["enabledCapabilities"].lists(name);
    (marks[PROFILE] == "true" || !marks.entries().any(|(key, _)| key.starts_with("include.release.openshift.io/")))
        && (list(FEATURE_SET).next().is_none() || list(FEATURE_SET).any(|name| name == feature_set))
        && list("release.openshift.io/feature-gate")
            .all(|gate| is_enabled(gate.trim_start_matches('-')) != gate.starts_with('-'))
        && !list("capability.openshift.io/name").any(is_off)
}

pub(super) fn is_tombstone(manifest: &Value) -> bool {
    pod::annotations(manifest)["release.openshift.io/delete"] == "true"
}

pub(super) fn reconcile(live: &mut Value, wanted: &Value, kind: Option<&str>, release: Version) {
    if pod::annotations(wanted)["release.openshift.io/create-only"].text().eq_ignore_ascii_case("true") {
        return;
    }
    let rules: FieldMergeRules = match kind.unwrap_or_default() {
        "Namespace" => &[METADATA],
        "ConfigMap" => &[METADATA, ("data binaryData", Joined)],
        "ServiceAccount" => &[METADATA, ("automountServiceAccountToken", Exact)],
        "Service" => &[METADATA, ("spec", Within(&[("selector ports type", Exact)]))],
        "Deployment" | "DaemonSet" | "Job" => JOB,
        "CronJob" => &[METADATA, ("spec", Within(&[("schedule suspend", Exact), ("jobTemplate", Within(JOB))]))],
        "Role"
        | "ClusterRole"
        | "RoleBinding"
        | "ClusterRoleBinding"
        | "SecurityContextConstraints"
        | "ValidatingWebhookConfiguration" => {
            if let Some(fields) = live.as_object_mut() {
                fields.retain(|field, _| !is_content(field));
            }
            copy_content(live, wanted);
            &[METADATA]
        }
        // Any other kind is rewritten, labels and all, but only if its content differs.
        _ if content(live).eq(content(wanted)) => &[],
        _ => {
            copy_content(live, wanted);
            &[("metadata", Within(&[("labels annotations ownerReferences", Exact)]))]
        }
    };
    follow(rules, live, wanted, release);
}

fn is_content(field: &str) -> bool {
    !matches!(field, "apiVersion" | "kind" | "metadata" | "status")
}

fn content(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.entries().filter(|(field, _)| is_content(field))
}

fn copy_content(live: &mut Value, wanted: &Value) {
    for (field, value) in content(wanted) {
        *live.slot(&[field]) = value.clone();
    }
}

fn follow(rules: FieldMergeRules, live: &mut Value, wanted: &Value, release: Version) {
    for (fields, rule) in rules {
        for field in fields.split(' ') {
            let mut value = live.remove(&[field]).unwrap_or_default();
            rule.apply(&mut value, &wanted[field], release);
            if !value.is_null() {
                *live.slot(&[field]) = value;
            }
        }
    }
}

impl FieldMergeRule {
    fn apply(&self, live: &mut Value, wanted: &Value, release: Version) {
        match self {
            From(behaviour, _) if !release.openshift_has(*behaviour) => {}
            Cleared(behaviour, _) if wanted.is_null() && release.openshift_has(*behaviour) => *live = Value::Null,
            From(_, rule) | Cleared(_, rule) => rule.apply(live, wanted, release),
            Exact => live.clone_from(wanted),
            Each(key, rules) => {
                let mut items = live.items().to_vec();
                items.retain(|item| wanted.items().iter().any(|other| other[key] == item[key]));
                for item in wanted.items() {
                    match items.iter_mut().find(|other| other[key] == item[key]) {
                        Some(known) => follow(rules, known, item, release),
                        None => items.push(item.clone()),
                    }
                }
                *live = if items.is_empty() { Value::Null } else { items.into() };
            }
            _ if wanted.is_null() => {}
            IfGiven => live.clone_from(wanted),
            _ if live.is_null() => live.clone_from(wanted),
            Within(rules) => follow(rules, live, wanted, release),
            Joined => {
                for (key, value) in wanted.entries() {
                    *live.slot(&[key]) = value.clone();
                }
                for item in wanted.items() {
                    let is_same = |other: &&mut Value| {
                        *other == item || (item["name"].is_string() && other["name"] == item["name"])
                    };
                    match live.items_mut().iter_mut().find(is_same) {
                        Some(known) => known.clone_from(item),
                        None => json::push(live, item.clone()),
                    }
                }
            }
        }
    }
}
