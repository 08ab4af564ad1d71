//! HorizontalPodAutoscalers, whose metrics changed shape after v2beta1.

use super::{ConvertedManifest, VersionHop, each, shift, take_annotation};
use crate::json::Value;

/// Where v2beta1 keeps the field that it lacks.
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";
const SOURCES: [&str; 5] = ["resource", "containerResource", "pods", "object", "external"];
/// The old field, the new one and the type of target. Of two that are set, the later one counts.
const TARGETS: [(&str, &str, &str); 4] = [
    ("targetAverageValue", "averageValue", "AverageValue"),
    ("targetValue", "value", "Value"),
    ("averageValue", "averageValue", "AverageValue"),
    ("targetAverageUtilization", "averageUtilization", "Utilization"),
];

pub(super) fn convert(it: &mut ConvertedManifest, step: &VersionHop<'_>) -> Result<(), String> {
    if !step.leaves("v2beta1") {
        return Ok(());
    }
    for metric in each(&mut it.object, "/spec/metrics") {
        for name in SOURCES {
            if let Some(source) = metric.get_mut(name).filter(|it| it.is_object()) {
                reshape(name, source)?;
            }
        }
    }
    // They have the old shape too, and the server takes no status from a manifest.
    it.object.remove(&["status", "currentMetrics"]);
    if let Some(text) = take_annotation(&mut it.object, BEHAVIOR) {
        let behavior = serde_json::from_str(text.text()).ok().filter(Value::is_object);
        let behavior = behavior.ok_or_else(|| format!("the annotation {BEHAVIOR} cannot be read; fix or remove it"))?;
        *it.object.slot(&["spec", "behavior"]) = as_fields(&behavior);
        it.note(format!("the annotation {BEHAVIOR} is now spec.behavior"));
    }
    Ok(())
}

fn reshape(name: &str, source: &mut Value) -> Result<(), String> {
    if name == "object" {
        shift(source, &["target"], &["describedObject"]);
    }
    shift(source, &["metricName"], &["metric", "name"]);
    shift(source, &["selector"], &["metric", "selector"]);
    shift(source, &["metricSelector"], &["metric", "selector"]);
    for (old, new, kind) in TARGETS {
        if let Some(amount) = source.remove(&[old]).filter(|it| !it.is_null()) {
            *source.slot(&["target", new]) = amount;
            *source.slot(&["target", "type"]) = kind.into();
        }
    }
    match source["target"]["type"].present() {
        Some(_) => Ok(()),
        None => Err(format!("one of its {name} metrics has no target; give it one")),
    }
}

/// Turns the annotation into API fields. It has Go's names, which start with a capital, and nulls for what is unset.
fn as_fields(value: &Value) -> Value {
    let lowered =
        |key: &str| String::from_iter(key.chars().take(1).flat_map(char::to_lowercase).chain(key.chars().skip(1)));
    match value {
        Value::Object(_) => {
            value.entries().filter(|(_, it)| !it.is_null()).map(|(key, it)| (lowered(key), as_fields(it))).collect()
        }
        Value::Array(items) => items.iter().map(as_fields).collect(),
        other => other.clone(),
    }
}
