//! PodDisruptionBudgets. An empty selector matches no pod in policy/v1beta1, and every pod in policy/v1.

use super::ConvertedManifest;
use crate::json::json;
use crate::model::k8s::selector;

/// A label that no pod has. The server shows such a selector by it too, so applying the result changes nothing.
const NO_PODS: &str = "pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match";

pub(super) fn convert(it: &mut ConvertedManifest) {
    if it.object["spec"]["selector"].present().is_some_and(selector::is_empty) {
        *it.object.slot(&["spec", "selector"]) = json!({"matchExpressions": [{"key": NO_PODS, "operator": "Exists"}]});
        it.note("its empty selector matched no pod, and so does the new one; in policy/v1, {} would match every pod");
    }
}
