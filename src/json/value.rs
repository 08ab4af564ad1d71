//! A JSON tree that is cheap to build, search and drop, which is most of what a large rehearsal does.
//!
//! Short texts and keys lie inline, and a mapping is one allocation. Names are those of `serde_json::Value`.

use std::borrow::Cow;
use std::ops::{Index, IndexMut};

use compact_str::CompactString;
use serde_json::Number;

use super::Map;

/// A JSON string or key. A short one is stored inline, with no allocation.
pub(crate) type Text = CompactString;

/// A JSON value, the form in which every object is read.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Text),
    Array(Vec<Value>),
    Object(Map),
}

impl Value {
    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn is_boolean(&self) -> bool {
        matches!(self, Self::Bool(_))
    }

    pub(crate) fn is_number(&self) -> bool {
        matches!(self, Self::Number(_))
    }

    pub(crate) fn is_string(&self) -> bool {
        matches!(self, Self::String(_))
    }

    pub(crate) fn is_array(&self) -> bool {
        matches!(self, Self::Array(_))
    }

    pub(crate) fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    pub(crate) fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    fn as_number(&self) -> Option<&Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub(crate) fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_i64()
    }

    pub(crate) fn as_u64(&self) -> Option<u64> {
        self.as_number()?.as_u64()
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub(crate) fn as_array(&self) -> Option<&Vec<Self>> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub(crate) fn as_array_mut(&mut self) -> Option<&mut Vec<Self>> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub(crate) fn as_object(&self) -> Option<&Map> {
        if let Self::Object(fields) = self { Some(fields) } else { None }
    }

    pub(crate) fn as_object_mut(&mut self) -> Option<&mut Map> {
        if let Self::Object(fields) = self { Some(fields) } else { None }
    }

    pub(crate) fn take(&mut self) -> Self {
        std::mem::take(self)
    }

    pub(crate) fn get(&self, key: impl AsRef<str>) -> Option<&Self> {
        self.as_object()?.get(key.as_ref())
    }

    pub(crate) fn get_mut(&mut self, key: impl AsRef<str>) -> Option<&mut Self> {
        self.as_object_mut()?.get_mut(key.as_ref())
    }

    /// The value at a JSON pointer (RFC 6901).
    pub(crate) fn pointer(&self, pointer: &str) -> Option<&Self> {
        steps(pointer)?.try_fold(self, |parent, step| match parent {
            Self::Array(items) => items.get(position(&step)?),
            _ => parent.get(step),
        })
    }

    pub(crate) fn pointer_mut(&mut self, pointer: &str) -> Option<&mut Self> {
        steps(pointer)?.try_fold(self, |parent, step| match parent {
            Self::Array(items) => items.get_mut(position(&step)?),
            _ => parent.get_mut(step),
        })
    }
}

fn steps(pointer: &str) -> Option<impl Iterator<Item = Cow<'_, str>>> {
    let mut steps = pointer.split('/').map(|step| match step.contains('~') {
        true => step.replace("~1", "/").replace("~0", "~").into(),
        false => Cow::from(step),
    });
    steps.next()?.is_empty().then_some(steps)
}

fn position(step: &str) -> Option<usize> {
    step.parse().ok().filter(|_| step == "0" || !step.starts_with(['0', '+']))
}

/// A key or a position, by which a [`Value`] can be indexed.
pub(crate) trait JsonIndex {
    fn within<'a>(&self, parent: &'a Value) -> Option<&'a Value>;
}

impl JsonIndex for usize {
    fn within<'a>(&self, parent: &'a Value) -> Option<&'a Value> {
        parent.items().get(*self)
    }
}

impl<T: AsRef<str> + ?Sized> JsonIndex for &T {
    fn within<'a>(&self, parent: &'a Value) -> Option<&'a Value> {
        parent.get(self)
    }
}

impl JsonIndex for String {
    fn within<'a>(&self, parent: &'a Value) -> Option<&'a Value> {
        parent.get(self)
    }
}

/// What is missing is null.
impl<S: JsonIndex> Index<S> for Value {
    type Output = Self;

    fn index(&self, step: S) -> &Self {
        step.within(self).unwrap_or(&Self::Null)
    }
}

/// What is missing is made, and whatever is no mapping gives way to one.
impl IndexMut<&str> for Value {
    fn index_mut(&mut self, key: &str) -> &mut Self {
        match self {
            Self::Object(fields) => fields.slot(key),
            _ => {
                *self = Self::Object(Map::new());
                &mut self[key]
            }
        }
    }
}
