//! Makes a value of Rust's plain types, and compares it with them.

use serde_json::Number;

use super::{Map, Text, Value};

macro_rules! from {
    ($($plain:ty),+ => $wrap:expr) => {$(
        impl From<$plain> for Value {
            fn from(plain: $plain) -> Self {
                $wrap(plain)
            }
        }
    )+};
}

from!(bool => Self::Bool);
from!(Map => Self::Object);
from!(&str, String, Text => |text| Self::String(Text::from(text)));
from!(i32, i64, u8, u16, u32, u64, usize => |number| Self::Number(Number::from(number)));
from!(f64 => |number| Number::from_f64(number).map_or(Self::Null, Self::Number));

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(optional: Option<T>) -> Self {
        optional.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::from_iter(items)
    }
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl<K: Into<Text>, V: Into<Self>> FromIterator<(K, V)> for Value {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self::Object(entries.into_iter().collect())
    }
}

macro_rules! equals {
    ($($value:ty),+ => $plain:ty, $is_equal:expr) => {$(
        impl PartialEq<$plain> for $value {
            fn eq(&self, plain: &$plain) -> bool {
                let is_equal: fn(&Value, &$plain) -> bool = $is_equal;
                is_equal(self, plain)
            }
        }
    )+};
}

equals!(Value => str, |value, text| value.as_str() == Some(text));
equals!(Value => &str, |value, text| value == *text);
equals!(Value => String, |value, text| value == text.as_str());
equals!(Value, &Value => bool, |value, flag| value.as_bool() == Some(*flag));
equals!(Value, &Value => i64, |value, number| value.as_i64() == Some(*number));
