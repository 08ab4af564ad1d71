//! The marker that takes the place of a value which may be a secret.

use super::Value;

/// Stands for a value that was there, which is not the same as none. As a key, it stands for a mapping's entries.
pub(crate) const REDACTED: &str = "<redacted>";

/// Whether a text is the marker, or a digest.
pub(crate) fn is_marker(text: &str) -> bool {
    text.starts_with(REDACTED)
}

/// Whether a value is a mapping whose entries, or some of them, were taken out.
pub(crate) fn is_hidden_mapping(value: &Value) -> bool {
    value.get(REDACTED).is_some()
}
