//! The types of the fields that the simulation reads.
//!
//! A server refuses `runAsUser: "1000"`. Reading it as "not set" would give a confident wrong answer.

use super::object::ObjectKey;
use super::pod;
use super::workload_kind::WorkloadKind;
use crate::json::Value;
use crate::quantity;

enum FieldType {
    Text,
    Flag,
    Number,
    Quantity,
    Amount,
    List(&'static FieldType),
    Map(&'static FieldType),
    Fields(&'static [(&'static str, FieldType)]),
}

use FieldType::{Amount, Fields, Flag, List, Map, Number, Quantity, Text};

const TEXTS: FieldType = List(&Text);
const METADATA: FieldType =
    Fields(&[("name", Text), ("namespace", Text), ("labels", Map(&Text)), ("annotations", Map(&Text))]);
const PROFILE: FieldType = Fields(&[("type", Text), ("localhostProfile", Text)]);
const SELECTOR: FieldType = Fields(&[("matchLabels", Map(&Text)), ("matchExpressions", REQUIREMENTS)]);
const REQUIREMENTS: FieldType = List(&Fields(&[("key", Text), ("operator", Text), ("values", TEXTS)]));
const NODE_SELECTOR: FieldType = Fields(&[(
    "nodeSelectorTerms",
    List(&Fields(&[("matchExpressions", REQUIREMENTS), ("matchFields", REQUIREMENTS)])),
)]);
const RESOURCES: FieldType = Fields(&[("requests", Map(&Quantity)), ("limits", Map(&Quantity))]);
const TAINTS: FieldType = List(&Fields(&[("key", Text), ("operator", Text), ("value", Text), ("effect", Text)]));
/// Affinity terms and spread constraints.
const TOPOLOGY_TERMS: FieldType = List(&Fields(&[
    ("topologyKey", Text),
    ("labelSelector", SELECTOR),
    ("matchLabelKeys", TEXTS),
    ("namespaces", TEXTS),
    ("namespaceSelector", SELECTOR),
    ("maxSkew", Number),
    ("minDomains", Number),
]));
const AFFINITY: FieldType = Fields(&[
    ("nodeAffinity", Fields(&[(pod::REQUIRED, NODE_SELECTOR)])),
    ("podAffinity", Fields(&[(pod::REQUIRED, TOPOLOGY_TERMS)])),
    ("podAntiAffinity", Fields(&[(pod::REQUIRED, TOPOLOGY_TERMS)])),
]);

const SECURITY_CONTEXT: FieldType = Fields(&[
    ("runAsUser", Number),
    ("runAsGroup", Number),
    ("fsGroup", Number),
    ("supplementalGroups", List(&Number)),
    ("runAsNonRoot", Flag),
    ("privileged", Flag),
    ("allowPrivilegeEscalation", Flag),
    ("readOnlyRootFilesystem", Flag),
    ("procMount", Text),
    ("capabilities", Fields(&[("add", TEXTS), ("drop", TEXTS)])),
    ("seccompProfile", PROFILE),
    ("appArmorProfile", PROFILE),
    ("seLinuxOptions", Map(&Text)),
    ("windowsOptions", Fields(&[("hostProcess", Flag)])),
    ("sysctls", List(&Fields(&[("name", Text)]))),
]);

const CONTAINERS: FieldType = List(&Fields(&[
    ("name", Text),
    ("image", Text),
    ("command", TEXTS),
    ("args", TEXTS),
    ("workingDir", Text),
    ("resources", RESOURCES),
    ("securityContext", SECURITY_CONTEXT),
    ("ports", List(&Fields(&[("containerPort", Number), ("hostPort", Number)]))),
    ("volumeMounts", List(&Fields(&[("name", Text), ("readOnly", Flag)]))),
]));

const POD: FieldType = Fields(&[
    ("metadata", METADATA),
    (
        "spec",
        Fields(&[
            ("containers", CONTAINERS),
            ("initContainers", CONTAINERS),
            ("securityContext", SECURITY_CONTEXT),
            ("volumes", List(&Fields(&[("name", Text), ("hostPath", Fields(&[("path", Text)]))]))),
            ("hostNetwork", Flag),
            ("hostPID", Flag),
            ("hostIPC", Flag),
            ("hostUsers", Flag),
            ("automountServiceAccountToken", Flag),
            ("serviceAccountName", Text),
            ("runtimeClassName", Text),
            ("nodeName", Text),
            ("nodeSelector", Map(&Text)),
            ("affinity", AFFINITY),
            ("tolerations", TAINTS),
            ("topologySpreadConstraints", TOPOLOGY_TERMS),
            ("priority", Number),
            ("resources", RESOURCES),
            ("overhead", Map(&Quantity)),
        ]),
    ),
]);

const RANGES: FieldType = List(&Fields(&[("min", Number), ("max", Number)]));
const STRATEGY: FieldType = Fields(&[("rule", Text), ("ranges", RANGES), ("seLinuxOptions", Map(&Text))]);
const POLICY: FieldType = Fields(&[
    ("privileged", Flag),
    ("hostNetwork", Flag),
    ("hostPID", Flag),
    ("hostIPC", Flag),
    ("readOnlyRootFilesystem", Flag),
    ("allowPrivilegeEscalation", Flag),
    ("defaultAllowPrivilegeEscalation", Flag),
    ("hostPorts", RANGES),
    ("runAsUser", STRATEGY),
    ("runAsGroup", STRATEGY),
    ("fsGroup", STRATEGY),
    ("supplementalGroups", STRATEGY),
    ("seLinux", STRATEGY),
    ("volumes", TEXTS),
    ("allowedCapabilities", TEXTS),
    ("defaultAddCapabilities", TEXTS),
    ("requiredDropCapabilities", TEXTS),
    ("allowedProcMountTypes", TEXTS),
    ("allowedUnsafeSysctls", TEXTS),
    ("forbiddenSysctls", TEXTS),
    ("allowedHostPaths", List(&Fields(&[("pathPrefix", Text), ("readOnly", Flag)]))),
]);

const CHOICE: FieldType = Fields(&[
    ("type", Text),
    ("uid", Number),
    ("uidRangeMin", Number),
    ("uidRangeMax", Number),
    ("ranges", RANGES),
    ("seLinuxOptions", Map(&Text)),
]);
const CONSTRAINT: FieldType = Fields(&[
    ("priority", Number),
    ("allowPrivilegedContainer", Flag),
    ("allowHostDirVolumePlugin", Flag),
    ("allowHostNetwork", Flag),
    ("allowHostPorts", Flag),
    ("allowHostPID", Flag),
    ("allowHostIPC", Flag),
    ("readOnlyRootFilesystem", Flag),
    ("allowPrivilegeEscalation", Flag),
    ("defaultAllowPrivilegeEscalation", Flag),
    ("runAsUser", CHOICE),
    ("seLinuxContext", CHOICE),
    ("fsGroup", CHOICE),
    ("supplementalGroups", CHOICE),
    ("users", TEXTS),
    ("groups", TEXTS),
    ("volumes", TEXTS),
    ("seccompProfiles", TEXTS),
    ("allowedCapabilities", TEXTS),
    ("defaultAddCapabilities", TEXTS),
    ("requiredDropCapabilities", TEXTS),
    ("allowedUnsafeSysctls", TEXTS),
    ("forbiddenSysctls", TEXTS),
]);

const RULES: FieldType = List(&Fields(&[
    ("apiGroups", TEXTS),
    ("apiVersions", TEXTS),
    ("resources", TEXTS),
    ("resourceNames", TEXTS),
    ("verbs", TEXTS),
    ("operations", TEXTS),
]));
const REFERENCE: FieldType = Fields(&[("kind", Text), ("name", Text), ("namespace", Text)]);
const WEBHOOKS: FieldType = List(&Fields(&[
    ("rules", RULES),
    ("failurePolicy", Text),
    ("namespaceSelector", SELECTOR),
    ("objectSelector", SELECTOR),
    ("clientConfig", Fields(&[("service", REFERENCE)])),
]));

/// The parts to check in each kind, by JSON pointer.
fn parts(kind: &str) -> &'static [(&'static str, FieldType)] {
    match kind {
        "PodSecurityPolicy" => &[("/spec", POLICY)],
        "SecurityContextConstraints" => &[("", CONSTRAINT)],
        "Role" | "ClusterRole" => &[("/rules", RULES), ("/aggregationRule/clusterRoleSelectors", List(&SELECTOR))],
        "RoleBinding" | "ClusterRoleBinding" => &[("/roleRef", REFERENCE), ("/subjects", List(&REFERENCE))],
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => &[("/webhooks", WEBHOOKS)],
        "PodDisruptionBudget" => {
            &[("/spec/selector", SELECTOR), ("/spec/minAvailable", Amount), ("/spec/maxUnavailable", Amount)]
        }
        "Node" => &[("/spec/taints", TAINTS), ("/spec/unschedulable", Flag), ("/status/allocatable", Map(&Quantity))],
        "PersistentVolume" => &[("/spec/nodeAffinity/required", NODE_SELECTOR)],
        "Service" => &[("/spec/selector", Map(&Text))],
        "PodSecurityConfiguration" => &[("/defaults", Map(&Text)), ("/exemptions", Map(&TEXTS))],
        _ => &[],
    }
}

/// A field of the wrong type. It never holds the field's value, which may be a secret.
#[derive(Debug, PartialEq)]
pub(crate) struct TypeMismatch {
    pub(crate) path: Vec<String>,
    pub(crate) expected: &'static str,
}

pub(crate) fn check(key: &ObjectKey, object: &Value) -> Result<(), TypeMismatch> {
    let check_part = |pointer: &str, shape: &FieldType| {
        fits(object.pointer(pointer).unwrap_or(&Value::Null), shape).map_err(|mut mismatch| {
            mismatch.path.splice(0..0, pointer.split('/').skip(1).map(String::from));
            mismatch
        })
    };
    if !key.group.is_empty() {
        return Ok(());
    }
    check_part("/metadata", &METADATA)?;
    if key.is("Namespace") && object["metadata"]["uid"].is_null() {
        check_pod_security_labels(&object["metadata"]["labels"])?;
    }
    if let Some(kind) = WorkloadKind::of(key) {
        check_part("/spec", &Fields(&[("replicas", Number)]))?;
        check_part(kind.template, &POD)?;
    }
    parts(&key.kind).iter().try_for_each(|(pointer, shape)| check_part(pointer, shape))
}

/// The server refuses to store these, though it keeps any that predate the plugin.
fn check_pod_security_labels(labels: &Value) -> Result<(), TypeMismatch> {
    for (key, value) in labels.entries() {
        let value = value.as_str().unwrap_or_default();
        let is_version =
            || value == "latest" || value.strip_prefix("v1.").is_some_and(|minor| minor.parse::<u16>().is_ok());
        let expected = match key.strip_prefix("pod-security.kubernetes.io/") {
            _ if labels[key].is_null() => continue,
            Some("enforce" | "warn" | "audit") if !matches!(value, "privileged" | "baseline" | "restricted") => {
                "privileged, baseline or restricted"
            }
            Some("enforce-version" | "warn-version" | "audit-version") if !is_version() => {
                "latest, or a version such as v1.34"
            }
            _ => continue,
        };
        return Err(TypeMismatch { path: vec!["metadata".into(), "labels".into(), key.into()], expected });
    }
    Ok(())
}

fn fits(value: &Value, shape: &FieldType) -> Result<(), TypeMismatch> {
    let inside = |step: &dyn ToString, child: &Value, shape: &FieldType| {
        fits(child, shape).map_err(|mut mismatch| {
            mismatch.path.insert(0, step.to_string());
            mismatch
        })
    };
    let expected = match (shape, value) {
        (_, Value::Null) | (Text, Value::String(_)) | (Flag, Value::Bool(_)) => return Ok(()),
        (Number, Value::Number(number)) if number.is_i64() => return Ok(()),
        (Quantity, _) if quantity::of_resource("", value).is_some() => return Ok(()),
        (Amount, _) if quantity::IntOrPercent::of(value).is_some() => return Ok(()),
        (List(shape), Value::Array(items)) => {
            return items.iter().enumerate().try_for_each(|(index, item)| inside(&index, item, shape));
        }
        (Map(shape), Value::Object(map)) => return map.iter().try_for_each(|(key, child)| inside(&key, child, shape)),
        (Fields(fields), Value::Object(map)) => {
            let mut present = fields.iter().filter_map(|(key, shape)| Some((key, map.get(key)?, shape)));
            return present.try_for_each(|(key, child, shape)| inside(key, child, shape));
        }
        (Text, _) => "a string (put it in quotes)",
        (Flag, _) => "true or false",
        (Number, _) => "a whole number",
        (Quantity, _) => "a quantity such as 250m or 1Gi",
        (Amount, _) => "a whole number with no quotes, or a share such as 25%",
        (List(_), _) => "a list",
        (Map(_) | Fields(_), _) => "a mapping",
    };
    Err(TypeMismatch { path: Vec::new(), expected })
}
