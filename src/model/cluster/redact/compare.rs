//! Compares pod templates of which one or both may come from a snapshot.

use super::{component_command, set_command};
use crate::json::Value;
use crate::json::redacted::{is_hidden_mapping, is_marker};
use crate::model::k8s::pod;

/// Whether the two are equal in all that both show. It goes by the markers, and not by the table, since a snapshot
/// from an earlier release shows more.
pub(crate) fn may_be_same(mut one: Value, mut other: Value) -> bool {
    for container in pod::containers_mut(&mut one).chain(pod::containers_mut(&mut other)) {
        if let Some(command) = component_command(container) {
            set_command(container, command);
        }
    }
    agree(&one, &other)
}

fn agree(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Object(_), Value::Object(_)) if is_hidden_mapping(one) || is_hidden_mapping(other) => true,
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().eq(theirs.keys()) && ours.iter().all(|(name, field)| agree(field, &other[name]))
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| agree(ours, theirs))
        }
        _ => one == other || is_marker(one.text()) || is_marker(other.text()),
    }
}
