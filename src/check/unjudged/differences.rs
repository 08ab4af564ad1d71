//! Whether two definitions of an object differ in something that this rehearsal reads.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use super::is_workload;
use crate::change::Change;
use crate::json::Value;
use crate::model::cluster::component_config::ComponentConfigKind;
use crate::model::cluster::workload;
use crate::model::cluster::world::World;
use crate::model::embedded;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::objects::Objects;
use crate::model::k8s::policy_engine_kinds::PolicyEngine;

const POLICY_KINDS: [&str; 6] = [
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];
/// Kubernetes and its distributions act on labels and annotations under these.
const SYSTEM_DOMAINS: [&str; 4] = ["kubernetes.io/", "k8s.io/", "openshift.io/", "karpenter.sh/"];
/// The labels and annotations under those domains that nothing acts on, or only to warn.
const INERT_MARKS: [&str; 7] = [
    "app.kubernetes.io/",
    "config.kubernetes.io/",
    "kubectl.kubernetes.io/",
    "kubernetes.io/description",
    "kubernetes.io/metadata.name",
    "pod-security.kubernetes.io/audit",
    "pod-security.kubernetes.io/warn",
];

/// The contents of `data/compared.toml`.
#[derive(Deserialize)]
struct ComparedFieldTable {
    kinds: Vec<ComparedFields>,
}

/// The fields of some kinds that a rehearsal reads. With no `fields`, it reads them all.
#[derive(Deserialize)]
struct ComparedFields {
    read: ReadWhen,
    kinds: Vec<String>,
    #[serde(default)]
    fields: Vec<String>,
}

/// The condition under which a rehearsal reads objects of a kind.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ReadWhen {
    Always,
    Drain,
    Placement,
    Rbac,
    Backend,
    Content,
}

static TABLE: LazyLock<ComparedFieldTable> =
    LazyLock::new(|| embedded::table(include_str!("../../../data/compared.toml")));

/// Tells whether two definitions of one object differ in a way that could change the report.
pub(super) struct DuplicateObjectComparer<'a> {
    objects: &'a Objects,
    /// The text of each policy and webhook, less its own metadata. They may select by any label or annotation.
    rules: Vec<String>,
    /// Admission policies' `paramKind`s, and their bindings' `paramRef`s.
    parameter_kinds: Vec<Value>,
    parameter_references: Vec<Value>,
    backends: BTreeSet<ObjectKey>,
    places_pods: bool,
    simulates_drains: bool,
    reads_rbac: bool,
}

impl<'a> DuplicateObjectComparer<'a> {
    pub(super) fn new(world: &'a World, change: &Change) -> Self {
        let objects = &*world.objects;
        let is_policy =
            |it: &&Arc<Object>| POLICY_KINDS.iter().any(|kind| it.key.is(kind)) || PolicyEngine::of(&it.key).is_some();
        let today = objects.all().filter(is_policy).flat_map(|it| objects.definitions(&it.key));
        let policies =
            Vec::from_iter(today.chain(change.apply.iter().filter(is_policy)).map(|it| body(it.value(), &[])));
        let each = |field: &str| policies.iter().filter_map(|it| it["spec"][field].present()).cloned().collect();
        let rules = Vec::from_iter(policies.iter().map(Value::to_string));
        let has = |kind: &str| objects.of_kind(kind).chain(&change.apply).any(|it| it.key.is(kind));
        Self {
            objects,
            parameter_kinds: each("paramKind"),
            parameter_references: each("paramRef"),
            backends: backends(objects),
            places_pods: change.drains() && has("Node"),
            simulates_drains: change.drains() && (has("Node") || has("PodDisruptionBudget")),
            reads_rbac: world.consults_rbac()
                || has("PodSecurityPolicy")
                || rules.iter().any(|it| it.contains("authorizer.")),
            rules,
        }
    }

    pub(super) fn differ(&self, a: &Object, b: &Object) -> bool {
        let Some(fields) = self.fields_read(a, b) else { return false };
        let (of_a, of_b) = (a.value(), b.value());
        if self.marks(&a.key, &of_a) != self.marks(&a.key, &of_b) {
            return true;
        }
        let (of_a, of_b) = (body(of_a, fields), body(of_b, fields));
        // A server adds defaults to a manifest, but no resource to a quota.
        let has_defaults = |export: &Object, manifest: &Object| {
            export.from_server && !manifest.from_server && !export.key.is("ResourceQuota")
        };
        let a_adds_nothing = has_defaults(a, b) || is_within(&of_a, &of_b);
        let b_adds_nothing = has_defaults(b, a) || is_within(&of_b, &of_a);
        !(a_adds_nothing && b_adds_nothing)
    }

    /// The fields that the rehearsal reads: `None` if it reads nothing of the object, and an empty
    /// list if it reads all.
    fn fields_read(&self, a: &Object, b: &Object) -> Option<&'static [String]> {
        let key = &a.key;
        let has_template = is_workload(a) || is_workload(b);
        if has_template
            || PolicyEngine::of(key).is_some()
            || ComponentConfigKind::of(key).is_some()
            || self.is_parameter(key)
        {
            return Some(&[]);
        }
        let row = TABLE.kinds.iter().find(|row| row.kinds.iter().any(|kind| **kind == *key.kind))?;
        let is_read = match row.read {
            ReadWhen::Always => true,
            ReadWhen::Drain => self.simulates_drains,
            ReadWhen::Placement => self.places_pods,
            ReadWhen::Rbac => self.reads_rbac,
            ReadWhen::Backend => self.backends.contains(key),
            ReadWhen::Content => self.has_read_content(a) || self.has_read_content(b),
        };
        if is_read { Some(&row.fields) } else { None }
    }

    fn is_parameter(&self, key: &ObjectKey) -> bool {
        let may_pick = |reference: &Value| reference["selector"].is_object() || reference["name"] == *key.name;
        self.parameter_kinds.iter().any(|it| it["kind"] == *key.kind) && self.parameter_references.iter().any(may_pick)
    }

    fn has_read_content(&self, config_map: &Object) -> bool {
        let ObjectKey { namespace, name, .. } = &config_map.key;
        let has_script = config_map.mentions("\":\"#!") || config_map.mentions(".sh\":");
        let names_it =
            |it: &Arc<Object>| it.key.namespace == *namespace && it.mentions(&format!("\"name\":\"{name}\""));
        &**namespace == "kube-system"
            || namespace.starts_with("openshift-")
            || (has_script && workload::definitions(self.objects).any(names_it))
    }

    /// The object's labels and annotations that something acts on.
    fn marks(&self, key: &ObjectKey, object: &Value) -> Value {
        let is_selected = |mark: &str| {
            // As a selector's key, or in an expression.
            let spellings =
                [format!("\"{mark}\""), format!("\"{mark}\\\""), format!("'{mark}'"), format!("labels.{mark}")];
            let selects = |policy: &String| spellings.iter().any(|it| policy.contains(it));
            key.is("Node") || (key.is("Namespace") && self.rules.iter().any(selects))
        };
        let is_read = |mark: &str| {
            let is_of_system = SYSTEM_DOMAINS.iter().any(|domain| mark.contains(domain));
            is_of_system && !INERT_MARKS.iter().any(|start| mark.starts_with(start))
        };
        let metadata = &object["metadata"];
        let labels = metadata["labels"].entries().filter(|(mark, _)| is_read(mark) || is_selected(mark));
        // Controllers keep their state in the annotations of what a server has stored.
        let has_settings = key.is("Namespace") || key.is("PodSecurityPolicy");
        let annotations =
            metadata["annotations"].entries().filter(|(mark, _)| has_settings && (is_read(mark) || is_selected(mark)));
        labels.chain(annotations).map(|(mark, value)| (mark, value.clone())).collect()
    }
}

/// The Services of webhooks and aggregated APIs.
pub(super) fn backends(objects: &Objects) -> BTreeSet<ObjectKey> {
    let webhooks = POLICY_KINDS.iter().flat_map(|kind| objects.of_kind(kind));
    let apis = objects.of_group("apiregistration.k8s.io", "APIService");
    let conversions = objects.of_group("apiextensions.k8s.io", "CustomResourceDefinition");
    let mut services = BTreeSet::new();
    for object in webhooks.chain(apis).chain(conversions).flat_map(|it| objects.definitions(&it.key)) {
        let value = object.value();
        let clients = value["webhooks"].items().iter().chain([&value["spec"]["conversion"]["webhook"]]);
        for service in clients.map(|it| &it["clientConfig"]["service"]).chain([&value["spec"]["service"]]) {
            services.insert(ObjectKey::new("v1", "Service", service["namespace"].text(), service["name"].text()));
        }
    }
    services
}

/// The given fields of an object, or with none given, all but its metadata, status and CA bundles.
fn body(mut object: Value, fields: &[String]) -> Value {
    if !fields.is_empty() {
        return fields
            .iter()
            .map(|field| (field.as_str(), object.pointer(field).cloned().unwrap_or_default()))
            .collect();
    }
    for field in ["apiVersion", "metadata", "status", "sops"] {
        object.remove(&[field]);
    }
    object.remove(&["spec", "caBundle"]);
    for webhook in object.get_mut("webhooks").into_iter().flat_map(Value::items_mut) {
        webhook.remove(&["clientConfig", "caBundle"]);
    }
    object
}

/// Whether `whole` has every field of `part`, with the same value. A server stores a quantity as a string.
fn is_within(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Null, _) => true,
        (Value::Object(fields), Value::Object(_)) => fields.iter().all(|(key, field)| is_within(field, &whole[key])),
        (Value::Array(items), Value::Array(others)) => {
            items.len() == others.len() && items.iter().zip(others.iter()).all(|(item, other)| is_within(item, other))
        }
        (Value::Array(items), Value::Null) => items.is_empty(),
        (Value::Number(number), Value::String(text)) | (Value::String(text), Value::Number(number)) => {
            number.to_string() == **text
        }
        _ => part == whole,
    }
}
