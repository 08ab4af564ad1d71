//! Writes new values in block style, in the order in which people write manifests.

use super::layout::Indentation;
use super::scalar::{self, Quoting};
use crate::json::{Map, Value};

/// Writes a value as one YAML document, without a `---`.
pub(crate) fn to_yaml(value: &Value) -> String {
    Indentation::default().collection(value, 0).unwrap_or_else(|| scalar::inline(value, Quoting::Plain) + "\n")
}

/// The fields in the order to write them: what names a thing first, and `status` last.
pub(super) fn in_order(fields: &Map) -> Vec<(&str, &Value)> {
    let is_object = fields.contains_key("apiVersion") && fields.contains_key("kind") && !fields.contains_key("name");
    let first: &[&str] = if is_object { &["apiVersion", "kind", "metadata"] } else { &["name", "namespace"] };
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_by_key(|(key, _)| {
        first.iter().position(|it| it == key).unwrap_or(first.len() + usize::from(is_object && *key == "status"))
    });
    fields
}

/// The text of a value, as it follows its `:` or `-`.
#[derive(Default)]
pub(super) struct EmittedValue {
    /// The part on the same line.
    pub(super) head: String,
    /// The whole lines below it.
    pub(super) body: String,
}

impl EmittedValue {
    fn after(&self, lead: &str) -> String {
        format!("{lead}{}{}\n{}", if self.head.is_empty() { "" } else { " " }, self.head, self.body)
    }

    /// Moves the first line of a collection up, to sit beside its dash.
    pub(super) fn beside_dash(self, column: usize) -> Self {
        match self.body.get(column + 2..).and_then(|body| body.split_once('\n')) {
            Some((head, body)) if self.head.is_empty() => Self { head: head.into(), body: body.into() },
            _ => self,
        }
    }
}

impl Indentation {
    pub(super) fn field(self, key: &str, quoting: Quoting, value: &Value, column: usize) -> String {
        let indent = " ".repeat(column);
        let key = scalar::key(key, quoting, &format!("\n{indent}"));
        self.spell(value, column, false).after(&(indent + &key))
    }

    pub(super) fn list_item(self, value: &Value, column: usize) -> String {
        self.spell(value, column, true).beside_dash(column).after(&format!("{:column$}-", ""))
    }

    /// Writes the value of the key or dash at `column`.
    pub(super) fn spell(self, value: &Value, column: usize, is_item: bool) -> EmittedValue {
        let step = match value {
            _ if is_item => self.item,
            Value::Array(_) => self.list,
            _ => self.mapping,
        };
        if let Some(body) = self.collection(value, column + step) {
            return EmittedValue { body, ..EmittedValue::default() };
        }
        let text = value.as_str().filter(|text| self.block_scalars && text.contains('\n'));
        let block = text.and_then(|text| scalar::block(text, '|', column + step));
        let (head, body) = block.unwrap_or_else(|| (scalar::inline(value, Quoting::Plain), String::new()));
        EmittedValue { head, body }
    }

    fn collection(self, value: &Value, column: usize) -> Option<String> {
        let field = |(key, value): (&str, _)| self.field(key, Quoting::Plain, value, column);
        let lines: String = match value {
            Value::Object(fields) => in_order(fields).into_iter().map(field).collect(),
            Value::Array(items) => items.iter().map(|item| self.list_item(item, column)).collect(),
            _ => return None,
        };
        Some(lines).filter(|lines| !lines.is_empty())
    }
}
