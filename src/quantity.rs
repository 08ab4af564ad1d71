//! Resource quantities such as `250m` and `1.5Gi`, and amounts such as `2` and `25%`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::json::Value;

const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [(&str, i32); 10] =
    [("n", -9), ("u", -6), ("m", -3), ("", 0), ("k", 3), ("M", 6), ("G", 9), ("T", 12), ("P", 15), ("E", 18)];
/// More significant digits than this change nothing that fits an `i64`.
const MOST_DIGITS: usize = 19;

/// As the scheduler counts it: CPU in thousandths and all else in whole units, rounded up.
pub(crate) fn of_resource(name: &str, quantity: &Value) -> Option<i64> {
    let shift = if name == "cpu" { 3 } else { 0 };
    match quantity {
        Value::String(text) => scaled(text.trim(), shift),
        Value::Number(number) => scaled(&number.to_string(), shift),
        _ => None,
    }
}

/// The quantity times ten to the power of `shift`. One below zero is no amount of a resource.
fn scaled(text: &str, shift: i32) -> Option<i64> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || whole.len() + fraction.len() == 0 {
        return None;
    }
    let (doublings, exponent) = match BINARY.iter().position(|known| *known == suffix) {
        Some(index) => (10 * (index + 1), 0),
        None => match DECIMAL.iter().find(|(known, _)| *known == suffix) {
            Some(&(_, exponent)) => (0, exponent),
            None => (0, suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into()),
        },
    };
    let all = format!("{whole}{fraction}");
    let significant = all.trim_start_matches('0');
    let (kept, dropped) = significant.split_at(significant.len().min(MOST_DIGITS));
    let digits = kept.parse::<u128>().unwrap_or(0) << doublings;
    let exponent = i64::from(exponent + shift) + dropped.len() as i64 - fraction.len() as i64;
    let power = 10_u128.saturating_pow(u32::try_from(exponent.unsigned_abs()).unwrap_or(u32::MAX));
    let value = if exponent < 0 { digits.div_ceil(power) } else { digits.saturating_mul(power) };
    Some(i64::try_from(value).unwrap_or(i64::MAX))
}

/// The powers of two and of ten that a suffix stands for.
pub(crate) fn multiplier(suffix: &str) -> Option<(u32, i32)> {
    let binary = BINARY.iter().zip(1..).find(|(known, _)| **known == suffix).map(|(_, step)| (10 * step, 0));
    let decimal = || DECIMAL.iter().find(|(known, _)| *known == suffix).map(|(_, exponent)| (0, *exponent));
    binary.or_else(decimal).or_else(|| Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)))
}

/// Those that can be read.
pub(crate) fn of_resources(list: &Value) -> BTreeMap<String, i64> {
    list.entries().filter_map(|(name, amount)| Some((name.into(), of_resource(name, amount)?))).collect()
}

/// A count, or a share of some total.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum IntOrPercent {
    Count(u32),
    Percent(u32),
}

impl IntOrPercent {
    /// In an object, a count is never in quotes.
    pub(crate) fn of(value: &Value) -> Option<Self> {
        match value.as_str() {
            Some(text) => text.parse().ok().filter(|amount| matches!(amount, Self::Percent(_))),
            None => u32::try_from(value.as_u64()?).ok().map(Self::Count),
        }
    }

    pub(crate) fn rounded_up(self, total: usize) -> usize {
        match self {
            Self::Count(count) => count as usize,
            Self::Percent(share) => (total * share as usize).div_ceil(100),
        }
    }

    /// A share that is not zero is at least one.
    pub(crate) fn rounded_down(self, total: usize) -> usize {
        match self {
            Self::Percent(share @ 1..) => (total * share as usize / 100).max(1),
            other => other.rounded_up(total),
        }
    }

    pub(crate) fn is_zero(self) -> bool {
        matches!(self, Self::Count(0) | Self::Percent(0))
    }
}

impl FromStr for IntOrPercent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount = match text.strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|share| *share <= 100).map(Self::Percent),
            None => text.parse().ok().map(Self::Count),
        };
        amount.ok_or_else(|| format!("{text:?} is not a count such as 2, or a share such as 25%"))
    }
}

impl<'de> serde::Deserialize<'de> for IntOrPercent {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(from)?;
        value.as_str().map_or_else(|| value.to_string(), String::from).parse().map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for IntOrPercent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::json;

    #[test]
    fn quantities_round_up_to_the_schedulers_units() {
        for (name, quantity, expected) in [
            ("cpu", json!("250m"), 250),
            ("cpu", json!(0.5), 500),
            ("cpu", json!(".1"), 100),
            ("cpu", json!("100u"), 1),
            ("cpu", json!(2), 2000),
            ("memory", json!("1.5Gi"), 3 << 29),
            ("memory", json!("129e6"), 129_000_000),
            ("memory", json!("1E"), 1_000_000_000_000_000_000),
            ("memory", json!("1E3"), 1000),
            ("memory", json!("400m"), 1),
            ("memory", json!("0"), 0),
            ("memory", json!("9999999999999999999999999Ei"), i64::MAX),
            ("memory", json!("1e-9999"), 1),
        ] {
            assert_eq!(of_resource(name, &quantity), Some(expected), "{quantity}");
        }
        for text in ["", "Gi", "1GB", "1.2.3", "-1", "1 Gi", "1K", "1e"] {
            assert_eq!(of_resource("memory", &json!(text)), None, "{text}");
        }
    }

    #[test]
    fn shares_round_either_way() {
        let share = IntOrPercent::of(&json!("34%")).unwrap();
        assert_eq!((share.rounded_up(3), share.rounded_down(3), share.rounded_down(2)), (2, 1, 1));
        assert_eq!([json!("2"), json!(-1), json!("101%")].map(|value| IntOrPercent::of(&value)), [None; 3]);
    }
}
