//! Takes out of an object every free-form value that the simulation does not read, since any may be a secret.

use std::collections::BTreeSet;

use super::definition::{self, Definition};
use super::flags::Flags;
use super::json::Value;
use super::object::{Key, LAST_APPLIED, take_managers};
use super::{api_use, apis, karpenter, openshift, pod, pod_status, resources};

/// Stands for a value that was there, which is not the same as none.
pub(crate) const REDACTED: &str = "<redacted>";

/// Every string under a field of one of these names goes.
const FREE_FORM: [&str; 13] = [
    "args",
    "binaryData",
    "clusterID",
    "command",
    "data",
    "options",
    "repository",
    "runAsUserName",
    "stringData",
    "upstream",
    "url",
    "volumeAttributes",
    "gmsaCredentialSpec",
];
/// Lists of `name` and `value`.
const NAMED_VALUES: [&str; 3] = ["env", "environment", "httpHeaders"];
/// Mappings whose keys are the user's, so they are no fields.
const LABELS: [&str; 4] = ["labels", "matchLabels", "nodeSelector", "selector"];

/// Other annotations may hold a copy of the whole object, as several deployment tools' do.
const KEPT_ANNOTATIONS: [&str; 23] = [
    "apparmor.security.beta.kubernetes.io/",
    pod::CRITICAL,
    "argocd.argoproj.io/instance",
    "argocd.argoproj.io/tracking-id",
    "helm.sh/chart",
    "components.gke.io/",
    "deployment.kubernetes.io/",
    "kubernetes.io/config.mirror",
    "meta.helm.sh/",
    "pod-security.kubernetes.io/",
    "seccomp.security.alpha.kubernetes.io/",
    "security.openshift.io/MinimallySufficientPodSecurityStandard",
    "release.openshift.io/",
    karpenter::DO_NOT_DISRUPT,
    openshift::OPERATOR_PROPERTIES[0],
    openshift::OPERATOR_PROPERTIES[1],
    openshift::ADMITTED_BY,
    openshift::ALLOCATION,
    openshift::REQUIRED_SCC,
    pod::CONTAINER_APPARMOR,
    pod::CONTAINER_SECCOMP,
    pod::LIMIT_RANGER,
    pod::PSP_ANNOTATION,
];

pub(crate) fn redact(object: &mut Value) {
    // Some operators hand their own resource's copy down to what they make, and we cannot know its fields.
    let copy = serde_json::from_str::<Value>(pod::annotations(object)[LAST_APPLIED].text()).ok();
    let copy = copy.filter(|copy| {
        copy.is_object() && Key::of(copy).kind == Key::of(object).kind && Key::of(copy).group == Key::of(object).group
    });
    // They hold the names of fields, and no values.
    let traces = api_use::traces(object);
    let managers = take_managers(object).or(traces);
    prune(object);
    redact_object(object);
    managers.into_iter().for_each(|managers| *object.slot(&["metadata", "managedFields"]) = managers);
    if let Some(mut copy) = copy {
        prune(&mut copy);
        redact_object(&mut copy);
        *object.slot(&["metadata", "annotations", LAST_APPLIED]) = copy.to_string().into();
    }
}

/// Takes out of another program's words about an object whatever it quotes of the free-form values.
pub(crate) fn scrubbed(words: &str, object: &Value) -> String {
    /// Shorter values are words such as `true`.
    const SHORTEST: usize = 5;
    fn strings<'a>(value: &'a Value, found: &mut BTreeSet<&'a str>) {
        found.extend(value.as_str().filter(|text| text.len() >= SHORTEST));
        value.items().iter().chain(value.entries().map(|(_, it)| it)).for_each(|inner| strings(inner, found));
    }
    let mut kept = object.clone();
    redact(&mut kept);
    let (mut all, mut harmless) = (BTreeSet::new(), BTreeSet::new());
    strings(object, &mut all);
    strings(&kept, &mut harmless);
    // A value goes before one that it starts with.
    let hidden = Vec::from_iter(all.difference(&harmless));
    hidden.into_iter().rev().fold(words.into(), |words: String, value| words.replace(value, REDACTED))
}

/// A revision's `data` is a pod template, and a policy's `message` is what it tells everyone whom it refuses.
fn redact_object(object: &mut Value) {
    let key = Key::of(object);
    let template = key.is("ControllerRevision").then(|| object.remove(&["data", "spec", "template"])).flatten();
    let checks = key.is("ValidatingAdmissionPolicy").then(|| object.remove(&["spec", "validations"])).flatten();
    redact_fields(object);
    if let Some(mut template) = template {
        redact_fields(&mut template);
        *object.slot(&["data", "spec", "template"]) = template;
    }
    checks.into_iter().for_each(|checks| *object.slot(&["spec", "validations"]) = checks);
}

/// A custom resource may hold a secret in any field, so only those that we read are kept.
fn prune(object: &mut Value) {
    let key = Key::of(object);
    if Definition::is_kind_of(&key) {
        return definition::drop_schemas(object);
    }
    let is_its_kind = |it: &&resources::Resource| {
        *it.kind == *key.kind && it.groups.iter().any(|it| it == apis::group_of(object["apiVersion"].text()))
    };
    let Some(resource) = resources::all().iter().find(is_its_kind).filter(|it| !it.stored.is_empty()) else { return };
    let mut whole = object.take();
    for field in ["apiVersion", "kind", "metadata"].into_iter().chain(resource.stored.iter().map(String::as_str)) {
        let path: Vec<&str> = field.split('.').collect();
        whole.remove(&path).into_iter().for_each(|value| *object.slot(&path) = value);
    }
}

pub(crate) fn redact_fields(value: &mut Value) {
    value.items_mut().iter_mut().for_each(redact_fields);
    let command = pod::component(value).map(|program| {
        let flags = Flags::of_container(value, program).redacted();
        [program].into_iter().chain(flags.words()).collect::<Value>()
    });
    let Some(fields) = value.as_object_mut() else { return };
    fields.remove("managedFields");
    for (name, field) in fields.iter_mut() {
        match name {
            "annotations" => redact_annotations(field),
            "message" => match pod_status::quotable(field.text()) {
                Some(harmless) => *field = harmless.into(),
                None => erase(field),
            },
            "httpGet" => {
                field.get_mut("path").into_iter().for_each(erase);
                redact_fields(field);
            }
            name if FREE_FORM.contains(&name) => erase(field),
            name if NAMED_VALUES.contains(&name) => erase_values(field),
            name if LABELS.contains(&name) => {}
            _ => redact_fields(field),
        }
    }
    if let Some(command) = command.filter(|words| words.items().len() > 1) {
        fields.remove("args");
        *fields.slot("command") = command;
    }
}

/// A file may have them in a shape that no server takes, such as Compose's.
fn erase_values(list: &mut Value) {
    let Value::Array(items) = list else { return erase(list) };
    for item in items {
        match item {
            Value::Object(fields) => {
                fields.iter_mut().filter(|(key, _)| *key != "name" && *key != "valueFrom").for_each(|(_, it)| erase(it))
            }
            other => erase(other),
        }
    }
}

fn erase(value: &mut Value) {
    match value {
        Value::String(text) => *text = REDACTED.into(),
        Value::Array(items) => items.iter_mut().for_each(erase),
        Value::Object(fields) => fields.values_mut().for_each(erase),
        _ => {}
    }
}

fn redact_annotations(annotations: &mut Value) {
    annotations
        .entries_mut()
        .filter(|(key, _)| !KEPT_ANNOTATIONS.iter().any(|kept| key.starts_with(kept)))
        .for_each(|(_, value)| erase(value));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::json::json;

    #[test]
    fn no_free_form_value_survives() {
        let container = json!({"name": "a", "image": "a:1", "command": ["hunter2"], "args": ["--key=hunter2"],
            "env": [{"name": "KEY", "value": "hunter2"}, {"name": "REF", "valueFrom": {"secretKeyRef": {"name": "db"}}}],
            "livenessProbe": {"httpGet": {"path": "/hunter2", "httpHeaders": [{"name": "Authorization", "value": "hunter2"}]}},
            "lifecycle": {"preStop": {"exec": {"command": ["hunter2"]}}}});
        let spec = json!({"containers": [container], "volumes": [{"gitRepo": {"repository": "https://a:hunter2@git.example"}},
            {"csi": {"volumeAttributes": {"key": "hunter2"}}}]});
        let mut pod = json!({"spec": spec, "status": {"containerStatuses": [{"state": {"terminated": {"message": "hunter2"}}}]},
            "metadata": {"labels": {"data": "kept"},
                "annotations": {LAST_APPLIED: json!({"spec": spec}).to_string(), "kapp.k14s.io/original": "hunter2", pod::PSP_ANNOTATION: "p"}}});
        redact(&mut pod);
        assert!(!pod.to_string().contains("hunter2"), "{pod}");
        assert_eq!(pod["metadata"]["labels"]["data"], "kept");
        assert_eq!(pod["metadata"]["annotations"][pod::PSP_ANNOTATION], "p");
        assert_eq!(pod["spec"]["containers"][0]["env"][1]["valueFrom"]["secretKeyRef"]["name"], "db");
        assert_eq!(pod["metadata"]["annotations"][LAST_APPLIED], json!({"spec": pod["spec"]}).to_string());
    }

    #[test]
    fn a_copy_of_another_kind_goes_whole() {
        let copy =
            json!({"apiVersion": "db.example/v1", "kind": "Database", "spec": {"password": "hunter2"}}).to_string();
        let annotated = json!({"annotations": {LAST_APPLIED: copy}});
        let mut child = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": annotated, "spec": {"template": {"metadata": annotated}}});
        redact(&mut child);
        assert!(!child.to_string().contains("hunter2"), "{child}");
    }

    #[test]
    fn a_component_keeps_its_flags_names() {
        let mut container = json!({"name": "kube-apiserver", "image": "kube-apiserver:v1.30.0",
            "command": ["sh", "-c", "kube-apiserver --token=hunter2 --enable-admission-plugins A,B --feature-gates=C=true"]});
        redact(&mut container);
        let kept: Vec<&str> = container["command"].texts().skip(1).collect();
        assert_eq!(kept, ["--token=<redacted>", "--enable-admission-plugins=A,B", "--feature-gates=C=true"]);
    }
}
