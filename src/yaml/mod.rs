//! Reads YAML and JSON by kubectl's rules, a document or list item at a time, and edits such files in place.
//! It knows nothing of what the objects mean.

pub(crate) mod encoding;
mod json_nesting;
pub(crate) mod piece;
pub(crate) mod plain_scalar;
pub(crate) mod rewrite;
pub(crate) mod split_json;
pub(crate) mod split_yaml;
pub(crate) mod syntax;
pub(crate) mod to_json;
mod tool_output;
