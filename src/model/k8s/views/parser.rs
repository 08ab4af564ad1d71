//! Parses JSON into a view as the API server decodes it: null is the zero value, and nothing else changes type.
//!
//! `serde_json` would refuse null, lose the field's path, and quote the value, which may be a secret.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::json::Value;
use crate::json::redacted::is_marker;
use crate::model::k8s::object;

/// The key by which a strategic merge patch says how to merge a list or a mapping.
const PATCH_DIRECTIVE: &str = "$patch";
/// An enum with a variant of this name also takes any name that has a domain.
const QUALIFIED_NAME: &str = "DOMAIN/NAME";

/// By view, the field without which a list's item would match nothing. A patch replaces these lists whole, so it too
/// must have the field.
const REQUIRED: [(&str, &str); 3] =
    [("RuleWithOperations", "operations"), ("Requirement", "operator"), ("LimitRangeItem", "type")];

/// A field of the wrong type. It never holds the field's value, which may be a secret.
#[derive(Debug, PartialEq)]
pub(crate) struct TypeMismatch {
    pub(crate) path: Vec<String>,
    /// The words that follow "must be".
    pub(crate) expected: String,
}

impl TypeMismatch {
    pub(crate) const STRING: &str = "a string (put it in quotes)";
    pub(crate) const WHOLE_NUMBER: &str = "a whole number";
    pub(crate) const QUANTITY: &str = "a quantity such as 250m or 1Gi";
    pub(crate) const LIST: &str = "a list";
    pub(crate) const MAPPING: &str = "a mapping";

    pub(crate) fn expecting(expected: impl fmt::Display) -> Self {
        Self { path: Vec::new(), expected: expected.to_string() }
    }

    /// The same mismatch, seen from the list or mapping that holds the field.
    pub(crate) fn under(mut self, step: impl fmt::Display) -> Self {
        self.path.insert(0, step.to_string());
        self
    }
}

impl fmt::Display for TypeMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} must be {}", self.path.join("."), self.expected)
    }
}

impl std::error::Error for TypeMismatch {}

impl de::Error for TypeMismatch {
    fn custom<T: fmt::Display>(expected: T) -> Self {
        Self::expecting(expected)
    }
}

/// What becomes of a string that names no variant of its enum.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UnknownValues {
    Refuse,
    /// It is read as `Unknown`.
    Keep,
}

impl UnknownValues {
    /// A server that has stored an object has accepted its values, and may know more of them than we do.
    pub(crate) fn in_object(object: &Value) -> Self {
        if object::is_from_server(object) { Self::Keep } else { Self::Refuse }
    }
}

/// A serde `Deserializer` over one value.
#[derive(Clone, Copy)]
pub(super) struct ViewParser<'a> {
    pub(super) value: &'a Value,
    pub(super) unknown_values: UnknownValues,
}

impl<'de> Deserializer<'de> for ViewParser<'_> {
    type Error = TypeMismatch;

    /// For a field that judges its own type, such as a quantity.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        match self.value {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => number.deserialize_any(visitor).map_err(TypeMismatch::expecting),
            Value::String(text) => visitor.visit_str(text),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Object(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        if self.value.is_null() || is_marker(self.value.text()) {
            return visitor.visit_none();
        }
        visitor.visit_some(self)
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        visitor.visit_i64(self.value.as_i64().ok_or_else(|| TypeMismatch::expecting(TypeMismatch::WHOLE_NUMBER))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        match self.value {
            Value::Null | Value::String(_) => visitor.visit_str(self.value.text()),
            _ => Err(TypeMismatch::expecting(TypeMismatch::STRING)),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.deserialize_str(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        if !self.value.is_array() && !self.value.is_null() {
            return Err(TypeMismatch::expecting(TypeMismatch::LIST));
        }
        let is_directive = |item: &Value| item.get(PATCH_DIRECTIVE).is_some() && item.entries().count() == 1;
        let items = self.value.items().iter().enumerate().filter(|(_, item)| !is_directive(item));
        visitor.visit_seq(ListItems { items, parent: self })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.visit_entries(visitor, |key, _| key != PATCH_DIRECTIVE)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        if let Some((_, field)) = REQUIRED.iter().find(|(view, _)| *view == name)
            && self.unknown_values != UnknownValues::Keep
            && self.value.is_object()
            && self.value[*field].is_null()
            && self.value[PATCH_DIRECTIVE].is_null()
        {
            return Err(TypeMismatch::expecting("set").under(field));
        }
        self.visit_entries(visitor, |key, value| !value.is_null() && fields.contains(&key))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        let known = || variants.iter().copied().filter(|name| !name.is_empty());
        let is_accepted = |text: &str| {
            self.unknown_values == UnknownValues::Keep
                || is_marker(text)
                || known().any(|name| name == text || (name == QUALIFIED_NAME && text.contains('/')))
        };
        if !self.value.is_null() && !self.value.as_str().is_some_and(is_accepted) {
            let mut names = Vec::from_iter(known());
            let last = names.pop().unwrap_or_default();
            return Err(TypeMismatch::expecting(format_args!("{} or {last}", names.join(", "))));
        }
        visitor.visit_enum(StrDeserializer::new(self.value.text()))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct
        identifier ignored_any
    }
}

impl ViewParser<'_> {
    fn visit_entries<'de, V: Visitor<'de>>(
        self,
        visitor: V,
        is_read: impl Fn(&str, &Value) -> bool,
    ) -> Result<V::Value, TypeMismatch> {
        if !self.value.is_object() && !self.value.is_null() {
            return Err(TypeMismatch::expecting(TypeMismatch::MAPPING));
        }
        let entries = self.value.entries().filter(|(key, value)| is_read(key, value));
        visitor.visit_map(MappingEntries { entries, current: ("", &Value::Null), parent: self })
    }
}

/// The items of a list that are still to be parsed, each with its position.
struct ListItems<'a, I> {
    items: I,
    parent: ViewParser<'a>,
}

impl<'de, 'a, I: Iterator<Item = (usize, &'a Value)>> SeqAccess<'de> for ListItems<'a, I> {
    type Error = TypeMismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, TypeMismatch> {
        let Some((index, value)) = self.items.next() else { return Ok(None) };
        seed.deserialize(ViewParser { value, ..self.parent }).map(Some).map_err(|mismatch| mismatch.under(index))
    }
}

/// The entries of a mapping that are still to be parsed.
struct MappingEntries<'a, I> {
    entries: I,
    /// The entry whose key was handed out last.
    current: (&'a str, &'a Value),
    parent: ViewParser<'a>,
}

impl<'de, 'a, I: Iterator<Item = (&'a str, &'a Value)>> MapAccess<'de> for MappingEntries<'a, I> {
    type Error = TypeMismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, TypeMismatch> {
        let Some((key, value)) = self.entries.next() else { return Ok(None) };
        self.current = (key, value);
        seed.deserialize(StrDeserializer::new(key)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, TypeMismatch> {
        let (key, value) = self.current;
        seed.deserialize(ViewParser { value, ..self.parent }).map_err(|mismatch| mismatch.under(key))
    }
}
