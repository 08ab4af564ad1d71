//! `kubectl` commands for a person to paste.

use crate::json::Value;
use crate::model::k8s::object::ObjectKey;
use crate::text::shell::quoted;

pub(crate) fn on_object(verb: &str, key: &ObjectKey, rest: &[&str]) -> String {
    let object = format!("{}/{}", key.kind.to_lowercase(), key.name);
    let namespace = (!key.namespace.is_empty()).then(|| format!("--namespace={}", key.namespace));
    let words = ["kubectl", verb, &object].into_iter().chain(namespace.as_deref()).chain(rest.iter().copied());
    Vec::from_iter(words.map(quoted)).join(" ")
}

pub(super) fn creating(manifest: &Value) -> String {
    format!("printf %s {} | kubectl apply -f -", quoted(&manifest.to_string()))
}
