//! Reads `data/redaction.toml` into a tree of rules for each kind.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;

use crate::model::data;
use crate::model::json::Value;
use crate::model::object::Key;

#[derive(Deserialize)]
pub(super) struct Table {
    pub(super) annotations: Annotations,
    types: BTreeMap<String, Type>,
}

/// Patterns of keys.
#[derive(Deserialize)]
pub(super) struct Annotations {
    pub(super) keep: Vec<String>,
    pub(super) show: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Type {
    kinds: Vec<String>,
    like: Vec<String>,
    keep: Vec<String>,
    hide: Vec<String>,
    show: Vec<String>,
    fields: BTreeMap<String, Field>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Field {
    Treated(Treatment),
    OfType(String),
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Treatment {
    #[default]
    Hide,
    Keep,
    Hash,
    Certificates,
    LooseAddress,
    StatusMessage,
    Annotations,
}

/// What becomes of one field, or of each item if it is a list.
#[derive(Default)]
pub(super) struct Rule {
    pub(super) treatment: Treatment,
    /// A report may quote all of it.
    pub(super) is_shown: bool,
    fields: HashMap<String, Rule>,
}

pub(super) static TABLE: LazyLock<Table> = LazyLock::new(|| data::table(include_str!("../../../data/redaction.toml")));

/// By the names under `kinds`.
static RULES: LazyLock<HashMap<&str, Rule>> = LazyLock::new(|| {
    let mut rules: HashMap<&str, Rule> = HashMap::default();
    for own in TABLE.types.values() {
        for kind in &own.kinds {
            rules.entry(kind).or_default().add(own);
        }
    }
    rules
});

pub(super) fn rule_for(key: &Key, object: &Value) -> &'static Rule {
    let name = if key.group.is_empty() { key.kind.to_string() } else { format!("{}/{}", key.group, key.kind) };
    let has_pod_template = object["spec"]["template"]["spec"]["containers"].is_array();
    RULES.get(&*name).unwrap_or_else(|| &RULES[if has_pod_template { "Deployment" } else { "*" }])
}

pub(super) fn rule_for_templates() -> &'static Rule {
    &RULES["Pod"]
}

impl Rule {
    pub(super) fn has_fields(&self) -> bool {
        !self.fields.is_empty()
    }

    pub(super) fn field(&self, name: &str) -> Option<&Self> {
        self.fields.get(name).or_else(|| self.fields.get("*"))
    }

    fn add(&mut self, own: &Type) {
        for name in &own.like {
            self.add(&TABLE.types[name]);
        }
        for path in &own.keep {
            self.at(path).treatment = Treatment::Keep;
        }
        for path in &own.hide {
            self.at(path);
        }
        for path in &own.show {
            self.at(path).is_shown = true;
        }
        for (path, field) in &own.fields {
            match field {
                Field::Treated(treatment) => self.at(path).treatment = *treatment,
                Field::OfType(name) => self.at(path).add(&TABLE.types[name]),
            }
        }
    }

    fn at(&mut self, path: &str) -> &mut Self {
        path.split('.').fold(self, |parent, name| parent.fields.entry(name.into()).or_default())
    }
}
