//! Reads and writes a value through serde, and trades it with the crates that want `serde_json`'s.

use std::fmt;

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};

use super::{Map, Text, Value};

/// Room for most mappings, which spares them from growing.
const USUAL_ENTRIES: usize = 7;

impl Value {
    /// Serializes a typed value, giving null for what JSON cannot hold.
    pub(crate) fn encode(typed: &impl Serialize) -> Self {
        serde_json::to_value(typed).unwrap_or_default().into()
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_value(self.into())
    }
}

impl From<serde_json::Value> for Value {
    fn from(theirs: serde_json::Value) -> Self {
        Self::deserialize(theirs).unwrap_or_default()
    }
}

impl From<&Value> for serde_json::Value {
    fn from(ours: &Value) -> Self {
        serde_json::to_value(ours).unwrap_or_default()
    }
}

/// Compact, or indented with `{:#}`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = if f.alternate() { serde_json::to_string_pretty(self) } else { serde_json::to_string(self) };
        f.write_str(&text.map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => flag.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(fields) => fields.serialize(serializer),
        }
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut value = Self::Null;
        InPlaceSeed(&mut value).deserialize(deserializer).map(|()| value)
    }
}

/// A serde seed that builds each part where it will stay. Handing it up would copy it at every
/// level.
struct InPlaceSeed<'a, T>(&'a mut T);

impl<T> InPlaceSeed<'_, T> {
    fn put<E>(self, value: impl Into<T>) -> Result<(), E> {
        *self.0 = value.into();
        Ok(())
    }
}

impl<'de, T> DeserializeSeed<'de> for InPlaceSeed<'_, T>
where
    Self: Visitor<'de, Value = ()>,
{
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl Visitor<'_> for InPlaceSeed<'_, Text> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<(), E> {
        self.put(key)
    }
}

impl<'de> Visitor<'de> for InPlaceSeed<'_, Value> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.put(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<(), E> {
        self.put(flag)
    }

    fn visit_i64<E>(self, number: i64) -> Result<(), E> {
        self.put(number)
    }

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.put(number)
    }

    fn visit_f64<E>(self, number: f64) -> Result<(), E> {
        self.put(number)
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.put(Value::String(Text::new(text)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        let mut items = Vec::new();
        while let Some(item) = source.next_element()? {
            items.push(item);
        }
        self.put(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        let mut entries: Vec<(Text, Value)> = Vec::with_capacity(USUAL_ENTRIES);
        loop {
            let (key, value) = entries.push_mut(Default::default());
            if source.next_key_seed(InPlaceSeed(key))?.is_none() {
                entries.pop();
                return self.put(Value::Object(if entries.is_empty() { Map::new() } else { entries.into() }));
            }
            source.next_value_seed(InPlaceSeed(value))?;
        }
    }
}
