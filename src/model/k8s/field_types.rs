//! The types of the fields that the simulation reads as JSON, such as those of pods. The kinds in `views/` need no row.
//!
//! A server refuses `runAsUser: "1000"`. Reading it as "not set" would give a confident wrong answer.

use std::fmt::Display;

use super::object::ObjectKey;
use super::pod;
use super::views::labels::{LabelSelector, NodeSelectorOperator, Requirement};
use super::views::{self, TypeMismatch, UnknownValues};
use super::workload_kind::WorkloadKind;
use crate::json::Value;
use crate::quantity;

/// The type that a field must have, unless it is null.
enum FieldType {
    Text,
    Flag,
    Number,
    Quantity,
    List(&'static FieldType),
    Map(&'static FieldType),
    Fields(&'static [(&'static str, FieldType)]),
    /// Whatever parses as a view.
    View(fn(&Value, UnknownValues) -> Result<(), TypeMismatch>),
}

use FieldType::{Fields, Flag, List, Map, Number, Quantity, Text, View};

const TEXTS: FieldType = List(&Text);
const METADATA: FieldType =
    Fields(&[("name", Text), ("namespace", Text), ("labels", Map(&Text)), ("annotations", Map(&Text))]);
const PROFILE: FieldType = Fields(&[("type", Text), ("localhostProfile", Text)]);
const SELECTOR: FieldType = View(views::parses::<LabelSelector>);
const REQUIREMENTS: FieldType = View(views::parses::<Vec<Requirement<NodeSelectorOperator>>>);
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
const PSP_STRATEGY: FieldType = Fields(&[("rule", Text), ("ranges", RANGES), ("seLinuxOptions", Map(&Text))]);
const POD_SECURITY_POLICY: FieldType = Fields(&[
    ("privileged", Flag),
    ("hostNetwork", Flag),
    ("hostPID", Flag),
    ("hostIPC", Flag),
    ("readOnlyRootFilesystem", Flag),
    ("allowPrivilegeEscalation", Flag),
    ("defaultAllowPrivilegeEscalation", Flag),
    ("hostPorts", RANGES),
    ("runAsUser", PSP_STRATEGY),
    ("runAsGroup", PSP_STRATEGY),
    ("fsGroup", PSP_STRATEGY),
    ("supplementalGroups", PSP_STRATEGY),
    ("seLinux", PSP_STRATEGY),
    ("volumes", TEXTS),
    ("allowedCapabilities", TEXTS),
    ("defaultAddCapabilities", TEXTS),
    ("requiredDropCapabilities", TEXTS),
    ("allowedProcMountTypes", TEXTS),
    ("allowedUnsafeSysctls", TEXTS),
    ("forbiddenSysctls", TEXTS),
    ("allowedHostPaths", List(&Fields(&[("pathPrefix", Text), ("readOnly", Flag)]))),
]);

const SCC_STRATEGY: FieldType = Fields(&[
    ("type", Text),
    ("uid", Number),
    ("uidRangeMin", Number),
    ("uidRangeMax", Number),
    ("ranges", RANGES),
    ("seLinuxOptions", Map(&Text)),
]);
const SCC: FieldType = Fields(&[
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
    ("runAsUser", SCC_STRATEGY),
    ("seLinuxContext", SCC_STRATEGY),
    ("fsGroup", SCC_STRATEGY),
    ("supplementalGroups", SCC_STRATEGY),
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

const RULES: FieldType =
    List(&Fields(&[("apiGroups", TEXTS), ("resources", TEXTS), ("resourceNames", TEXTS), ("verbs", TEXTS)]));
const REFERENCE: FieldType = Fields(&[("kind", Text), ("name", Text), ("namespace", Text)]);

/// The parts to check in each kind, by JSON pointer.
fn parts(kind: &str) -> &'static [(&'static str, FieldType)] {
    match kind {
        "PodSecurityPolicy" => &[("/spec", POD_SECURITY_POLICY)],
        "SecurityContextConstraints" => &[("", SCC)],
        "Role" | "ClusterRole" => &[("/rules", RULES), ("/aggregationRule/clusterRoleSelectors", List(&SELECTOR))],
        "RoleBinding" | "ClusterRoleBinding" => &[("/roleRef", REFERENCE), ("/subjects", List(&REFERENCE))],
        "Node" => &[("/spec/taints", TAINTS), ("/spec/unschedulable", Flag), ("/status/allocatable", Map(&Quantity))],
        "PersistentVolume" => &[("/spec/nodeAffinity/required", NODE_SELECTOR)],
        "Service" => &[("/spec/selector", Map(&Text))],
        "PodSecurityConfiguration" => &[("/defaults", Map(&Text)), ("/exemptions", Map(&TEXTS))],
        _ => &[],
    }
}

/// Finds the first field of an object that the server would refuse for its type.
pub(crate) fn check(key: &ObjectKey, object: &Value) -> Result<(), TypeMismatch> {
    let unknown_values = UnknownValues::in_object(object);
    let check_part = |pointer: &str, field_type: &FieldType| {
        fits(object.pointer(pointer).unwrap_or(&Value::Null), field_type, unknown_values).map_err(|mut mismatch| {
            mismatch.path.splice(0..0, pointer.split('/').skip(1).map(String::from));
            mismatch
        })
    };
    views::check(key, object, unknown_values)?;
    if !key.group.is_empty() {
        return Ok(());
    }
    check_part("/metadata", &METADATA)?;
    if key.is("Namespace") && object["metadata"]["uid"].is_null() {
        check_pod_security_labels(&object["metadata"]["labels"])?;
    }
    if let Some(kind) = WorkloadKind::of(key) {
        check_part("/spec/replicas", &Number)?;
        // Their selectors are plain maps of labels.
        if !key.is("ReplicationController") && !key.is("DeploymentConfig") {
            check_part("/spec/selector", &SELECTOR)?;
        }
        check_part(kind.template, &POD)?;
    }
    parts(&key.kind).iter().try_for_each(|(pointer, field_type)| check_part(pointer, field_type))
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
        return Err(TypeMismatch::expecting(expected).under(key).under("labels").under("metadata"));
    }
    Ok(())
}

fn fits(value: &Value, field_type: &FieldType, unknown_values: UnknownValues) -> Result<(), TypeMismatch> {
    let inside = |step: &dyn Display, child: &Value, field_type: &FieldType| {
        fits(child, field_type, unknown_values).map_err(|mismatch| mismatch.under(step))
    };
    let expected = match (field_type, value) {
        (_, Value::Null) | (Text, Value::String(_)) | (Flag, Value::Bool(_)) => return Ok(()),
        (Number, Value::Number(number)) if number.is_i64() => return Ok(()),
        (Quantity, _) if quantity::of_resource("", value).is_some() => return Ok(()),
        (View(parses), _) => return parses(value, unknown_values),
        (List(of_item), Value::Array(items)) => {
            return items.iter().enumerate().try_for_each(|(index, item)| inside(&index, item, of_item));
        }
        (Map(of_entry), Value::Object(map)) => {
            return map.iter().try_for_each(|(key, child)| inside(&key, child, of_entry));
        }
        (Fields(fields), Value::Object(map)) => {
            let mut present = fields.iter().filter_map(|(key, field_type)| Some((key, map.get(key)?, field_type)));
            return present.try_for_each(|(key, child, field_type)| inside(key, child, field_type));
        }
        (Text, _) => TypeMismatch::STRING,
        (Flag, _) => "true or false",
        (Number, _) => TypeMismatch::WHOLE_NUMBER,
        (Quantity, _) => TypeMismatch::QUANTITY,
        (List(_), _) => TypeMismatch::LIST,
        (Map(_) | Fields(_), _) => TypeMismatch::MAPPING,
    };
    Err(TypeMismatch::expecting(expected))
}
