//! Reads objects as the API server does: a field that is missing or null has its zero value.

use super::{Map, Value};

impl Value {
    pub(crate) fn present(&self) -> Option<&Self> {
        (!self.is_null()).then_some(self)
    }

    pub(crate) fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    pub(crate) fn is_true(&self) -> bool {
        self.as_bool() == Some(true)
    }

    pub(crate) fn items(&self) -> &[Self] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn items_mut(&mut self) -> &mut [Self] {
        self.as_array_mut().map_or(&mut [], Vec::as_mut_slice)
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().map(Self::text)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.as_object().into_iter().flat_map(Map::iter)
    }

    pub(crate) fn entries_mut(&mut self) -> impl Iterator<Item = (&str, &mut Self)> {
        self.as_object_mut().into_iter().flat_map(Map::iter_mut)
    }

    /// Whether this list holds `text`.
    pub(crate) fn lists(&self, text: &str) -> bool {
        self.texts().any(|item| item == text)
    }

    /// Whether this list holds `text` or `*`.
    pub(crate) fn covers(&self, text: &str) -> bool {
        self.lists("*") || self.lists(text)
    }

    /// The entry of this type in an object's `status.conditions`, or null.
    pub(crate) fn condition(&self, kind: &str) -> &Self {
        self["status"]["conditions"].items().iter().find(|it| it["type"] == kind).unwrap_or(&Self::Null)
    }

    /// The field at `path`, made on the way if it is missing.
    pub(crate) fn slot(&mut self, path: &[&str]) -> &mut Self {
        path.iter().fold(self, |parent, key| &mut parent[*key])
    }

    pub(crate) fn remove(&mut self, path: &[&str]) -> Option<Self> {
        let (last, parents) = path.split_last()?;
        parents.iter().try_fold(self, |parent, key| parent.get_mut(key))?.as_object_mut()?.remove(last)
    }
}

pub(crate) fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.push(item),
        None => *list = Value::Array(vec![item]),
    }
}

/// Sets each field that is missing.
pub(crate) fn fill(object: &mut Value, defaults: Value) {
    let Value::Object(defaults) = defaults else { return };
    for (field, default) in defaults {
        match object.slot(&[&field]) {
            own if own.is_null() => *own = default,
            own => fill(own, default),
        }
    }
}
