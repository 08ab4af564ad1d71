//! Ingresses, whose backends changed shape in networking.k8s.io/v1.

use super::{ConvertedManifest, VersionHop, each, keep_default, shift};
use crate::json::Value;

pub(super) fn convert(it: &mut ConvertedManifest, step: &VersionHop<'_>) -> Result<(), String> {
    if !step.to.ends_with("/v1") {
        return Ok(());
    }
    // The betas did not check it, and some controllers read namespace/name there.
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c));
    let mut secrets = it.object["spec"]["tls"].items().iter().map(|tls| tls["secretName"].text());
    if let Some(name) = secrets.find(|name| !is_name(name)) {
        return Err(format!("v1 refuses the secretName {name:?}; name a Secret in the Ingress's own namespace"));
    }
    shift(&mut it.object, &["spec", "backend"], &["spec", "defaultBackend"]);
    if let Some(backend) = it.object.pointer_mut("/spec/defaultBackend") {
        reshape(backend)?;
    }
    let mut was_untyped = false;
    for path in each(&mut it.object, "/spec/rules").flat_map(|rule| each(rule, "/http/paths")) {
        was_untyped |= keep_default(path, &["pathType"], "ImplementationSpecific");
        reshape(path.slot(&["backend"]))?;
    }
    if was_untyped {
        it.note("pathType: ImplementationSpecific was the default, and leaves the matching of paths to the controller");
    }
    Ok(())
}

fn reshape(backend: &mut Value) -> Result<(), String> {
    let name = backend.remove(&["serviceName"]).unwrap_or_default();
    let port = backend.remove(&["servicePort"]).unwrap_or_default();
    if name.text().is_empty() {
        let has_other = backend["resource"].is_object() || backend["service"].is_object();
        return if has_other { Ok(()) } else { Err("a backend names no service and no resource; give it one".into()) };
    }
    // A port's name has a letter in it, so a quoted number is a number.
    let (field, port) = match (port.text().parse::<u16>(), port) {
        (Ok(number), _) => ("number", number.into()),
        (_, port @ Value::Number(_)) => ("number", port),
        (_, port) if !port.text().is_empty() => ("name", port),
        _ => return Err(format!("the backend {} has no servicePort; give it one", name.text())),
    };
    *backend.slot(&["service", "name"]) = name;
    *backend.slot(&["service", "port", field]) = port;
    Ok(())
}
