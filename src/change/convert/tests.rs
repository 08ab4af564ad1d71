use std::collections::BTreeSet;
use std::sync::Arc;

use super::*;
use crate::json::json;
use crate::model::k8s::object::Object;
use crate::model::release::apis::ApiLifecycle;

/// `tests/lab/conversions.rs` holds the same pairs to real servers.
fn pairs() -> Vec<Value> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conversions")).unwrap();
    let texts = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    texts.flat_map(|text| serde_json::from_str::<Vec<Value>>(&text).unwrap()).collect()
}

fn manifest(version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": spec})
}

#[track_caller]
fn assert_refused(manifest: &Value, to: &str, words: &str) {
    let refusal = convert(manifest, to, &Objects::default()).unwrap_err();
    assert!(refusal.contains(words), "{refusal}");
}

#[test]
fn each_manifest_becomes_its_pair() {
    for pair in pairs() {
        let it = convert(&pair["before"], pair["after"]["apiVersion"].text(), &Objects::default()).unwrap();
        assert_eq!(it.object, pair["after"], "{}", pair["about"]);
        assert_eq!(it.notes, Vec::from_iter(pair["notes"].texts()), "{}", pair["about"]);
        assert_eq!(it.weakens.as_deref(), pair["weakens"].as_str(), "{}", pair["about"]);
    }
}

/// A new release's rows fail this until someone has compared their fields.
#[test]
fn every_replaced_version_is_converted_or_known_not_to_be() {
    let is_refused = |api: &&ApiLifecycle| {
        api.replacement.as_ref().is_some_and(|to| VersionHop::find(&api.kind, &api.version, to).is_none())
    };
    let refused: BTreeSet<String> =
        ApiLifecycle::shipped().filter(is_refused).map(|it| format!("{} {}", it.version, it.kind)).collect();
    let known = [
        "admissionregistration.k8s.io/v1alpha1 ExternalAdmissionHookConfiguration",
        "batch/v2alpha1 Job",
        "certificates.k8s.io/v1alpha1 CertificateSigningRequest",
        "certificates.k8s.io/v1beta1 PodCertificateRequest",
        "coordination.k8s.io/v1alpha1 LeaseCandidate",
        "events.k8s.io/v1beta1 Event",
        "extensions/v1beta1 HorizontalPodAutoscaler",
        "extensions/v1beta1 Job",
        "resource.k8s.io/v1alpha1 ResourceClaim",
        "resource.k8s.io/v1alpha1 ResourceClaimTemplate",
        "resource.k8s.io/v1alpha2 ResourceClaim",
        "resource.k8s.io/v1alpha2 ResourceClaimTemplate",
        "resource.k8s.io/v1alpha2 ResourceSlice",
        "scheduling.k8s.io/v1alpha1 Workload",
        "scheduling.k8s.io/v1alpha2 PodGroup",
        "scheduling.k8s.io/v1alpha2 Workload",
        "storagemigration.k8s.io/v1alpha1 StorageVersionMigration",
        "v1 Endpoints",
    ];
    assert_eq!(Vec::from_iter(refused), known);
}

#[test]
fn every_listed_version_exists() {
    for row in &TABLE.conversion {
        let renames = matches!(row.converter, Some(KindConverter::ScheduledJob | KindConverter::ThirdParty));
        for (kind, version) in row.kinds.iter().flat_map(|kind| row.versions.iter().map(move |it| (kind, it))) {
            let is_custom = version == "snapshot.storage.k8s.io/v1";
            let exists = ApiLifecycle::shipped().any(|api| api.version == *version && (renames || api.kind == *kind));
            assert!(exists || is_custom, "{version} {kind}");
        }
    }
}

#[test]
fn what_is_not_listed_is_never_guessed() {
    for (from, kind, to) in [
        ("a.example/v1beta1", "Deployment", "a.example/v1"),
        ("apps/v1", "Deployment", "apps/v1beta2"),
        ("apps/v1", "Deployment", "apps/v1"),
    ] {
        assert_refused(&manifest(from, kind, json!({})), to, "rewrite it by hand");
    }
}

#[test]
fn a_running_workload_keeps_its_selector() {
    let old =
        manifest("apps/v1beta1", "Deployment", json!({"template": {"metadata": {"labels": {"app": "a", "new": "b"}}}}));
    let beside = |labels: Value| {
        let mut live = manifest("apps/v1", "Deployment", json!({"selector": {"matchLabels": labels}}));
        live["metadata"]["uid"] = "1".into();
        let mut objects = Objects::default();
        objects.insert(Arc::new(Object::new(live, None)));
        convert(&old, "apps/v1", &objects)
    };
    assert_eq!(beside(json!({"app": "a"})).unwrap().object["spec"]["selector"], json!({"matchLabels": {"app": "a"}}));
    assert!(beside(json!({"app": "z"})).unwrap_err().contains("app=z"));
}

#[test]
fn what_a_person_must_decide_is_refused() {
    let ingress = |spec| (manifest("extensions/v1beta1", "Ingress", spec), "networking.k8s.io/v1");
    let ripen = |group: &str, kind: &str, fields: Value| {
        let mut object = manifest(&format!("{group}/v1beta1"), kind, json!({}));
        crate::json::fill(&mut object, fields);
        (object, format!("{group}/v1"))
    };
    let webhooks =
        |list| ripen("admissionregistration.k8s.io", "MutatingWebhookConfiguration", json!({"webhooks": list}));
    for ((object, to), words) in [
        (webhooks(json!([{"name": "a", "sideEffects": "Some"}])), "NoneOnDryRun"),
        (webhooks(json!([{"name": "a"}, {"name": "a"}])), "two webhooks"),
        (ripen("apps", "StatefulSet", json!({})), "no selector"),
        (ripen("certificates.k8s.io", "CertificateSigningRequest", json!({})), "signerName"),
        (ripen("discovery.k8s.io", "EndpointSlice", json!({"addressType": "IP"})), "IPv4"),
        (ripen("apiextensions.k8s.io", "CustomResourceDefinition", json!({})), "no version"),
    ] {
        assert_refused(&object, &to, words);
    }
    let metrics = json!({"metrics": [{"type": "Pods", "pods": {"metricName": "a"}}]});
    for ((object, to), words) in [
        (ingress(json!({"backend": {"serviceName": "a"}})), "no servicePort"),
        (ingress(json!({"rules": [{"http": {"paths": [{}]}}]})), "no service"),
        (ingress(json!({"tls": [{"secretName": "other/a"}]})), "other/a"),
        ((manifest("autoscaling/v2beta1", "HorizontalPodAutoscaler", metrics), "autoscaling/v2"), "no target"),
        (
            (manifest("resource.k8s.io/v1alpha3", "ResourceClaim", json!({"controller": "a"})), "resource.k8s.io/v1"),
            "controller",
        ),
    ] {
        assert_refused(&object, to, words);
    }
}

#[test]
fn a_schema_with_no_structural_form_is_refused_with_its_place() {
    for (fields, words) in [
        (json!({"spec": {"oneOf": [{"type": "string"}, {"type": "array"}]}}), ".spec has type within"),
        (json!({"spec": {"not": {"properties": {"a": {"enum": [1]}}}}}), ".spec.a is named only"),
        (json!({"spec": {"type": "array", "items": [{}]}}), ".spec has a list"),
        (json!({"metadata": {"properties": {"labels": {}}}}), ".metadata restricts"),
    ] {
        let spec = json!({"version": "v1", "validation": {"openAPIV3Schema": {"properties": fields}}});
        let definition = manifest("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", spec);
        assert_refused(&definition, "apiextensions.k8s.io/v1", words);
    }
}

#[test]
fn a_field_of_the_wrong_type_is_no_crash() {
    fn pointers(value: &Value, at: &str) -> Vec<String> {
        let fields = value.entries().map(|(key, it)| (key.replace('/', "~1"), it));
        let inner = fields.chain(value.items().iter().enumerate().map(|(index, it)| (index.to_string(), it)));
        inner.flat_map(|(key, it)| pointers(it, &format!("{at}/{key}"))).chain([at.to_owned()]).collect()
    }
    for pair in pairs() {
        for pointer in pointers(&pair["before"], "") {
            for wrong in [json!(null), json!("a"), json!([1]), json!({})] {
                let mut manifest = pair["before"].clone();
                *manifest.pointer_mut(&pointer).unwrap() = wrong;
                convert(&manifest, pair["after"]["apiVersion"].text(), &Objects::default()).ok();
            }
        }
    }
}
