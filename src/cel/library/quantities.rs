//! `quantity('500m')` and its methods.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{FunctionCall, FunctionLibrary, OverloadResult};
use crate::cel::errors::EvalError;
use crate::cel::value::Value;
use crate::cel::value::Value::{Double, Int, String as Text};
use crate::quantity::multiplier;

pub(super) const LIBRARY: FunctionLibrary = FunctionLibrary {
    signatures: "quantity/1 isQuantity/1 sign/1 .isInteger/0 .asInteger/0 .asApproximateFloat/0 .add/1 .sub/1 \
        .isGreaterThan/1 .isLessThan/1 .compareTo/1",
    answer,
};

const NANO: i32 = -9;
const MALFORMED: &str = "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'";

#[derive(Clone, Copy, Debug)]
pub(in crate::cel) struct Quantity {
    pub(in crate::cel) nanos: i128,
    /// The power of ten that the server counts it in, if it keeps it in 64 bits. It shows: `1000m` is no integer.
    scale: Option<i32>,
}

fn answer(call: &FunctionCall<'_>) -> OverloadResult {
    let value = |it| Value::Quantity(Arc::new(it));
    let sign = if call.name == "sub" { -1 } else { 1 };
    Ok(Some(match (call.name, call.arguments) {
        ("quantity", [Text(text)]) => value(Quantity::parse(text)?),
        ("isQuantity", [Text(text)]) => super::is_valid(Quantity::parse(text))?,
        ("sign", [Value::Quantity(it)]) => Int(it.nanos.signum() as i64),
        ("isInteger", [Value::Quantity(it)]) => it.integer().is_some().into(),
        ("asInteger", [Value::Quantity(it)]) => {
            Int(it.integer().ok_or_else(|| EvalError::error("cannot convert value to integer"))?)
        }
        ("asApproximateFloat", [Value::Quantity(it)]) => Double(it.approximately()),
        ("add" | "sub", [Value::Quantity(left), Value::Quantity(right)]) => value(left.plus(**right, sign)?),
        ("add" | "sub", [Value::Quantity(left), Int(right)]) => {
            value(left.plus(Quantity { nanos: i128::from(*right) * unit(0), scale: Some(0) }, sign)?)
        }
        (name, [Value::Quantity(left), Value::Quantity(right)]) => compared(name, left.nanos.cmp(&right.nanos)),
        _ => return Ok(None),
    }))
}

pub(super) fn compared(method: &str, order: Ordering) -> Value {
    match method {
        "isGreaterThan" => order.is_gt().into(),
        "isLessThan" => order.is_lt().into(),
        _ => Int(order as i64),
    }
}

fn too_large() -> EvalError {
    EvalError::unsupported("a quantity of so many digits")
}

/// Ten to this power, in nanos.
fn unit(scale: i32) -> i128 {
    10_i128.saturating_pow(scale.abs_diff(NANO))
}

impl Quantity {
    fn parse(text: &str) -> Result<Self, EvalError> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let digits = |text: &str| text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
        let (whole, rest) = unsigned.split_at(digits(unsigned));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), |rest| rest.split_at(digits(rest)));
        let power = suffix.trim_start_matches(|c| "eEinumkKMGTP".contains(c));
        let power = power.strip_prefix(['+', '-']).unwrap_or(power);
        if text.is_empty() || digits(power) < power.len() {
            return Err(EvalError::error(MALFORMED));
        }
        if power.len() > 4 {
            return Err(too_large());
        }
        let (doublings, exponent) =
            multiplier(suffix).ok_or_else(|| EvalError::error("unable to parse quantity's suffix"))?;
        let whole = whole.trim_start_matches('0');
        let length = whole.len().max(1) + fraction.len();
        let scale = exponent.saturating_sub_unsigned(fraction.len().try_into().unwrap_or(u32::MAX));
        let number: i128 = format!("0{whole}{fraction}").parse().map_err(|_| too_large())?;
        let number = number.checked_mul(1 << doublings).ok_or_else(too_large)?;
        let mut nanos = match scale < NANO {
            true => number.unsigned_abs().div_ceil(unit(scale).unsigned_abs()) as i128,
            false => number.checked_mul(unit(scale)).filter(|it| *it < i128::MAX).ok_or_else(too_large)?,
        };
        let is_compact = match doublings {
            0 => length <= 18 && scale >= NANO,
            _ => fraction.is_empty() && length + doublings as usize * 3 / 10 <= 14,
        };
        if doublings > 0 {
            nanos = nanos.min(i128::from(i64::MAX) * unit(0));
        }
        Ok(Self { nanos: if text.starts_with('-') { -nanos } else { nanos }, scale: is_compact.then_some(scale) })
    }

    fn integer(&self) -> Option<i64> {
        self.scale.filter(|scale| *scale >= 0).and_then(|_| (self.nanos / unit(0)).try_into().ok())
    }

    /// By the server's steps, since they round.
    fn approximately(&self) -> f64 {
        let scale = self.scale.unwrap_or(NANO);
        (self.nanos / unit(scale)) as f64 * format!("1e{scale}").parse().unwrap_or(1.0)
    }

    fn plus(self, other: Self, sign: i128) -> Result<Self, EvalError> {
        let nanos = other.nanos.checked_mul(sign).and_then(|it| it.checked_add(self.nanos)).ok_or_else(too_large)?;
        let scale = self.scale.zip(other.scale).map(|(left, right)| match (self.nanos, other.nanos) {
            (_, 0) => left,
            (0, _) => right,
            _ => left.min(right),
        });
        Ok(Self { nanos, scale: scale.filter(|scale| i64::try_from(nanos / unit(*scale)).is_ok()) })
    }
}
