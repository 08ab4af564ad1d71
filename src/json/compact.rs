//! Values that are kept for long, stored as compact JSON text.

use std::ops::{Deref, Range};
use std::sync::Arc;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde::{Serialize, Serializer};

use super::{Text, Value};

/// Opens JSON that we wrote ourselves, from a value whose depth the loader had already limited.
pub(crate) fn expand(compact: &str) -> Value {
    serde_json::from_str(compact).unwrap_or_default()
}

/// Opens one field of such JSON, and passes over the rest.
pub(crate) fn expand_field(compact: &str, field: &str) -> Value {
    serde_json::Deserializer::from_str(compact).deserialize_map(FieldVisitor(field)).unwrap_or_default()
}

/// A serde visitor that parses one field of an object, and skips the others.
struct FieldVisitor<'a>(&'a str);

impl<'de> Visitor<'de> for FieldVisitor<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut found = Value::Null;
        while let Some(key) = fields.next_key::<Text>()? {
            match key == self.0 {
                true => found = fields.next_value()?,
                false => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(found)
    }
}

/// The reverse of [`expand`]. It is copied out of its buffer, which an allocator may not care to shrink.
pub(crate) fn compact<T: for<'a> From<&'a str>>(value: &Value) -> T {
    let mut text = Vec::with_capacity(2048);
    serde_json::to_writer(&mut text, value).ok();
    str::from_utf8(&text).unwrap_or_default().into()
}

/// A value kept as JSON text, for one that each workload may have. As a tree it would take many
/// times the memory.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PackedJson(Box<str>);

impl PackedJson {
    pub(crate) fn value(&self) -> Value {
        expand(&self.0)
    }
}

impl From<Value> for PackedJson {
    fn from(value: Value) -> Self {
        Self(compact(&value))
    }
}

impl Serialize for PackedJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value().serialize(serializer)
    }
}

/// Compact JSON that may lie within a larger text.
#[derive(Clone, Debug)]
pub(crate) struct JsonSlice(Arc<str>, Range<usize>);

impl JsonSlice {
    pub(crate) fn of(whole: &Arc<str>, value: &Value) -> Self {
        let own: Arc<str> = compact(value);
        match memchr::memmem::find(whole.as_bytes(), own.as_bytes()) {
            Some(start) => Self(whole.clone(), start..start + own.len()),
            None => own.into(),
        }
    }
}

impl From<Arc<str>> for JsonSlice {
    fn from(whole: Arc<str>) -> Self {
        Self(whole.clone(), 0..whole.len())
    }
}

impl Deref for JsonSlice {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0[self.1.clone()]
    }
}

/// The `image` fields in compact JSON, by a text search that may find more than its containers'
/// images.
pub(crate) fn images(compact: &str) -> impl Iterator<Item = &str> {
    const KEY: &str = r#""image":""#;
    memchr::memmem::find_iter(compact.as_bytes(), KEY).filter_map(|at| compact[at + KEY.len()..].split('"').next())
}
