//! ResourceQuotas and LimitRanges.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::TypeMismatch;
use super::labels::LabelOperator;
use crate::json::{Text, Value};
use crate::quantity;

/// Quantities by the name of their resource. They stay as written, since admission copies some into pods.
#[derive(Clone, Debug, Default)]
pub(crate) struct ResourceList(pub(crate) Value);

impl<'de> Deserialize<'de> for ResourceList {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let entries = BTreeMap::<Text, Option<WrittenQuantity>>::deserialize(from)?;
        Ok(Self(entries.into_iter().filter_map(|(name, quantity)| Some((name, quantity?.0))).collect()))
    }
}

/// A string or a number that the server can read as a quantity.
struct WrittenQuantity(Value);

impl<'de> Deserialize<'de> for WrittenQuantity {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(from)?;
        // The server stores a LimitRange or a NodePool with an amount below zero.
        let unsigned = value.text().strip_prefix('-').map(Value::from);
        if value.is_number() || quantity::of_resource("", unsigned.as_ref().unwrap_or(&value)).is_some() {
            return Ok(Self(value));
        }
        Err(D::Error::custom(TypeMismatch::QUANTITY))
    }
}

/// A ResourceQuota: the most that a namespace may use in all.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ResourceQuota {
    pub(crate) spec: ResourceQuotaSpec,
    pub(crate) status: ResourceQuotaStatus,
}

/// What a quota allows, and which pods count against it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ResourceQuotaSpec {
    pub(crate) hard: ResourceList,
    pub(crate) scopes: Vec<QuotaScope>,
    pub(crate) scope_selector: ScopeSelector,
}

/// What the quota controller last counted.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ResourceQuotaStatus {
    pub(crate) used: ResourceList,
}

/// The scopes that a pod must be in, all at once, to count against a quota.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ScopeSelector {
    pub(crate) match_expressions: Vec<ScopeRequirement>,
}

/// A condition on one scope. Of those for pods, only `PriorityClass` takes values.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ScopeRequirement {
    pub(crate) scope_name: QuotaScope,
    pub(crate) operator: LabelOperator,
    pub(crate) values: Vec<Text>,
}

/// A class of objects to which a quota can be confined.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum QuotaScope {
    Terminating,
    NotTerminating,
    BestEffort,
    NotBestEffort,
    PriorityClass,
    CrossNamespacePodAffinity,
    VolumeAttributesClass,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// A LimitRange: defaults and bounds for each object in a namespace.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LimitRange {
    pub(crate) spec: LimitRangeSpec,
}

/// The items of a LimitRange.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LimitRangeSpec {
    pub(crate) limits: Vec<LimitRangeItem>,
}

/// The defaults and bounds for one type of object.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LimitRangeItem {
    pub(crate) r#type: LimitType,
    pub(crate) min: ResourceList,
    pub(crate) max: ResourceList,
    /// The default limits.
    pub(crate) default: ResourceList,
    pub(crate) default_request: ResourceList,
    pub(crate) max_limit_request_ratio: ResourceList,
}

/// What an item of a LimitRange applies to.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum LimitType {
    Container,
    Pod,
    PersistentVolumeClaim,
    /// It lets in a distribution's own types, such as `openshift.io/Image`, which are read as `Unknown`.
    #[serde(rename = "DOMAIN/NAME")]
    Qualified,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}
