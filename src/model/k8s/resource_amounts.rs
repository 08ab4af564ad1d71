//! Amounts of resources as quotas and limit ranges count them, and print them.

use std::collections::BTreeMap;
use std::fmt;

use super::pod;
use crate::json::Value;
use crate::quantity;

pub(crate) type ResourceAmounts = BTreeMap<String, ResourceAmount>;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ResourceAmount {
    pub(crate) thousandths: i128,
    notation: QuantityFormat,
}

/// An amount is printed in the way that it was written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum QuantityFormat {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

impl QuantityFormat {
    fn of(text: &str) -> Self {
        match text.chars().last() {
            Some('i') => Self::Binary,
            Some('0'..='9') if text.contains(['e', 'E']) => Self::Exponent,
            _ => Self::Decimal,
        }
    }
}

impl ResourceAmount {
    pub(crate) const ONE: Self = Self { thousandths: 1000, notation: QuantityFormat::Decimal };

    pub(crate) fn of(value: &Value) -> Option<Self> {
        let thousandths = match quantity::of_resource("cpu", value)? {
            i64::MAX => i128::from(quantity::of_resource("", value)?) * 1000,
            exact => exact.into(),
        };
        Some(Self { thousandths, notation: QuantityFormat::of(value.text()) })
    }

    pub(crate) fn all(list: &Value) -> ResourceAmounts {
        list.entries().filter_map(|(name, value)| Some((name.into(), Self::of(value)?))).collect()
    }

    /// A sum is printed like its first term. `times` is below zero to take away.
    pub(crate) fn plus(self, other: Self, times: i64) -> Self {
        let thousandths = self.thousandths.saturating_add(other.thousandths.saturating_mul(times.into())).max(0);
        Self { thousandths, notation: if self.thousandths == 0 { other.notation } else { self.notation } }
    }

    pub(crate) fn in_decimal(self) -> Self {
        Self { notation: QuantityFormat::Decimal, ..self }
    }

    pub(crate) fn exceeds(self, other: Self) -> bool {
        self.thousandths > other.thousandths
    }
}

pub(crate) fn add(total: &mut ResourceAmounts, more: &ResourceAmounts, times: i64) {
    for (name, amount) in more {
        let sum = total.entry(name.clone()).or_default();
        *sum = sum.plus(*amount, times);
    }
}

/// The most that a pod's containers ask for at one time. `side` is `requests` or `limits`.
pub(crate) fn of_pod(pod: &Value, side: &str) -> ResourceAmounts {
    let (mut lasting, mut peak) = (ResourceAmounts::new(), ResourceAmounts::new());
    for container in pod::containers(pod) {
        let mut beside_sidecars = lasting.clone();
        add(&mut beside_sidecars, &ResourceAmount::all(&container.json["resources"][side]), 1);
        for (name, amount) in &beside_sidecars {
            if peak.get(name).is_none_or(|known| !known.exceeds(*amount)) {
                peak.insert(name.clone(), *amount);
            }
        }
        if container.lasts() {
            lasting = beside_sidecars;
        }
    }
    peak.extend(ResourceAmount::all(&pod["spec"]["resources"][side]));
    peak
}

/// In the server's canonical form: a whole number, with the largest suffix that allows one.
impl fmt::Display for ResourceAmount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut number, base, suffixes) = match self.thousandths {
            0 => return f.write_str("0"),
            it if self.notation == QuantityFormat::Binary && it % 1000 == 0 && it >= 1_024_000 => {
                (it / 1000, 1024, &["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"][..])
            }
            it if self.notation == QuantityFormat::Exponent => {
                (it, 1000, &["e-3", "", "e3", "e6", "e9", "e12", "e15", "e18"][..])
            }
            it => (it, 1000, &["m", "", "k", "M", "G", "T", "P", "E"][..]),
        };
        let mut place = 0;
        while number % base == 0 && place + 1 < suffixes.len() {
            (number, place) = (number / base, place + 1);
        }
        write!(f, "{number}{}", suffixes[place])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::json;

    #[test]
    fn amounts_print_as_the_server_prints_them() {
        let of = |text: &str| ResourceAmount::of(&json!(text)).unwrap();
        for (given, printed) in
            [("2048Mi", "2Gi"), ("1.5Gi", "1536Mi"), ("1.5", "1500m"), ("1000", "1k"), ("0Gi", "0"), ("1Ei", "1Ei")]
        {
            assert_eq!(of(given).to_string(), printed);
        }
        assert_eq!(of("2000M").plus(of("48Mi"), 1).to_string(), "2050331648");
        assert_eq!([of("30E8"), of("3e9").plus(of("3G"), 1)].map(|it| it.to_string()), ["3e9", "6e9"]);
        assert_eq!(of("0").plus(of("512Mi"), 2).to_string(), "1Gi");
    }
}
