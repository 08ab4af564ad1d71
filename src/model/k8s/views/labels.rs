//! Label selectors, and requirements on the labels of nodes.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::json::{Text, Value};

/// Labels, by key.
pub(crate) type Labels = BTreeMap<Text, Text>;

/// A query over labels. An empty one selects everything.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LabelSelector {
    pub(crate) match_labels: Labels,
    pub(crate) match_expressions: Vec<Requirement<LabelOperator>>,
}

impl LabelSelector {
    pub(crate) fn selects(&self, labels: &Value) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.get(key).is_some_and(|label| label.text() == *value))
            && self.match_expressions.iter().all(|it| it.allows(labels[&it.key].as_str()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }
}

/// A condition on one label. `Allowed` is the set of operators that the API takes in that place.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Requirement<Allowed: Default = Operator> {
    pub(crate) key: Text,
    pub(crate) operator: Allowed,
    pub(crate) values: Vec<Text>,
}

impl<Allowed: Copy + Default + Into<Operator>> Requirement<Allowed> {
    /// Whether its label may have this value, or none.
    pub(crate) fn allows(&self, label: Option<&str>) -> bool {
        self.operator.into().allows(self.values.iter().map(Text::as_str), label)
    }
}

/// The operators of a label selector, and of a ResourceQuota's scope selector.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum LabelOperator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// The operators of a pod's or a PersistentVolume's node affinity.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum NodeSelectorOperator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// Every operator on a label. Only a Karpenter NodePool takes `Gte` and `Lte`.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    Gte,
    Lte,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

impl Operator {
    /// For matching a requirement in place, inside a pod's JSON.
    pub(crate) fn named(name: &str) -> Self {
        let name = serde::de::value::StrDeserializer::<serde::de::value::Error>::new(name);
        Self::deserialize(name).unwrap_or_default()
    }

    /// Whether a requirement with these `values` allows its label to have this value, or none.
    pub(crate) fn allows<'a>(self, mut values: impl Iterator<Item = &'a str>, label: Option<&str>) -> bool {
        let compare = match self {
            Self::In => return label.is_some_and(|label| values.any(|value| value == label)),
            Self::NotIn => return label.is_none_or(|label| values.all(|value| value != label)),
            Self::Exists => return label.is_some(),
            Self::DoesNotExist => return label.is_none(),
            Self::Unknown => return false,
            Self::Gt => i64::gt,
            Self::Lt => i64::lt,
            Self::Gte => i64::ge,
            Self::Lte => i64::le,
        };
        let number = |text: Option<&str>| text?.parse::<i64>().ok();
        number(label).zip(number(values.next())).is_some_and(|(label, bound)| compare(&label, &bound))
    }
}

impl From<LabelOperator> for Operator {
    fn from(operator: LabelOperator) -> Self {
        match operator {
            LabelOperator::In => Self::In,
            LabelOperator::NotIn => Self::NotIn,
            LabelOperator::Exists => Self::Exists,
            LabelOperator::DoesNotExist => Self::DoesNotExist,
            LabelOperator::Unknown => Self::Unknown,
        }
    }
}
