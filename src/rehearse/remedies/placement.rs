//! Selectors and tolerations that follow the control plane's nodes to their new label and taint.

use super::RemedyContext;
use crate::json::{self, Value, json};
use crate::model::cluster::workload::Workload;
use crate::model::k8s::pod::REQUIRED;
use crate::model::result::remedy::Remedy;

const OLD: &str = "node-role.kubernetes.io/master";
const NEW: &str = "node-role.kubernetes.io/control-plane";

pub(super) fn of(context: &RemedyContext<'_>, workload: &Workload) -> Option<Remedy> {
    if !workload.mentions(OLD) {
        return None;
    }
    let spec = workload.template()["spec"].take();
    let mut patch = json!({});
    let mut parts = Vec::new();
    let renamed = |entry: &Value| {
        let mut entry = entry.clone();
        *entry.slot(&["key"]) = NEW.into();
        entry
    };
    let tolerations = spec["tolerations"].items();
    let has_twin = |old: &Value| {
        tolerations.iter().any(|it| it["key"] == NEW && ["", old["effect"].text()].contains(&it["effect"].text()))
    };
    let twins = Vec::from_iter(tolerations.iter().filter(|it| it["key"] == OLD && !has_twin(it)).map(renamed));
    if !twins.is_empty() {
        patch["tolerations"] = tolerations.iter().cloned().chain(twins).collect();
        parts.push(format!("tolerate {NEW} too"));
    }
    let has_new_label =
        context.today.world.objects.of_kind("Node").any(|it| it.value()["metadata"]["labels"][NEW].is_string());
    let terms = spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"].items();
    let mut widened: Vec<Value> = Vec::new();
    for term in terms.iter().flat_map(|term| for_both_labels(term, &renamed)) {
        if !widened.contains(&term) {
            widened.push(term);
        }
    }
    if let Some(value) = spec["nodeSelector"][OLD].as_str() {
        patch["nodeSelector"] = json!({OLD: null});
        if has_new_label {
            patch["nodeSelector"][NEW] = value.into();
        } else {
            // Today's nodes have only the old label, and only an affinity can say "either".
            let terms = if widened.is_empty() { vec![json!({})] } else { widened };
            let with = |term: &Value, label: &str| {
                let mut term = term.clone();
                json::push(term.slot(&["matchExpressions"]), json!({"key": label, "operator": "Exists"}));
                term
            };
            widened = terms.iter().flat_map(|term| [with(term, OLD), with(term, NEW)]).collect();
        }
    }
    if widened != terms {
        patch["affinity"] = json!({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": widened}}});
    }
    if patch["nodeSelector"].is_object() || patch["affinity"].is_object() {
        parts.insert(0, format!("select nodes by {NEW}"));
    }
    if parts.is_empty() {
        return None;
    }
    let edit = context.template_edit(workload, json!({"spec": patch}))?;
    Some(Remedy::new(format!("in the pod template, {}", parts.join(", and ")), [edit]))
}

/// A term that asks for the old label gets a twin for the new one. One that excludes the old label excludes both.
fn for_both_labels(term: &Value, renamed: &dyn Fn(&Value) -> Value) -> Vec<Value> {
    let expressions = term["matchExpressions"].items();
    let is_old = |it: &&Value| it["key"] == OLD;
    if !expressions.iter().any(|it| is_old(&it)) || term.to_string().contains(NEW) {
        return vec![term.clone()];
    }
    let mut other = term.clone();
    if expressions.iter().filter(is_old).all(|it| matches!(it["operator"].text(), "DoesNotExist" | "NotIn")) {
        other["matchExpressions"] =
            expressions.iter().cloned().chain(expressions.iter().filter(is_old).map(renamed)).collect();
        return vec![other];
    }
    other["matchExpressions"] =
        expressions.iter().map(|it| if is_old(&it) { renamed(it) } else { it.clone() }).collect();
    vec![term.clone(), other]
}
