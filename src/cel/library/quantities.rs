//! `quantity('500m')` and its methods.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{FunctionCall, FunctionLibrary, OverloadResult};
use crate::cel::errors::EvalError;
use crate::cel::value::Value;
use crate::cel::value::Value::{Double, Int, String as Text};
use crate::quantity::{Quantity, QuantityError};

pub(super) const LIBRARY: FunctionLibrary = FunctionLibrary {
    signatures: "quantity/1 isQuantity/1 sign/1 .isInteger/0 .asInteger/0 .asApproximateFloat/0 .add/1 .sub/1 \
        .isGreaterThan/1 .isLessThan/1 .compareTo/1",
    answer,
};

const MALFORMED: &str = "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'";

fn answer(call: &FunctionCall<'_>) -> OverloadResult {
    let value = |it| Value::Quantity(Arc::new(it));
    let sign = if call.name == "sub" { -1 } else { 1 };
    Ok(Some(match (call.name, call.arguments) {
        ("quantity", [Text(text)]) => value(parse(text)?),
        ("isQuantity", [Text(text)]) => super::is_valid(parse(text))?,
        ("sign", [Value::Quantity(it)]) => Int(it.sign()),
        ("isInteger", [Value::Quantity(it)]) => it.as_integer().is_some().into(),
        ("asInteger", [Value::Quantity(it)]) => {
            Int(it.as_integer().ok_or_else(|| EvalError::error("cannot convert value to integer"))?)
        }
        ("asApproximateFloat", [Value::Quantity(it)]) => Double(it.as_float()),
        ("add" | "sub", [Value::Quantity(left), Value::Quantity(right)]) => {
            value(left.checked_plus(**right, sign).ok_or_else(too_large)?)
        }
        ("add" | "sub", [Value::Quantity(left), Int(right)]) => {
            value(left.checked_plus(Quantity::from_integer(*right), sign).ok_or_else(too_large)?)
        }
        (name, [Value::Quantity(left), Value::Quantity(right)]) => compared(name, left.cmp(right)),
        _ => return Ok(None),
    }))
}

/// The result of `isGreaterThan`, `isLessThan` or `compareTo`.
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

fn parse(text: &str) -> Result<Quantity, EvalError> {
    text.parse().map_err(|error| match error {
        QuantityError::Malformed => EvalError::error(MALFORMED),
        QuantityError::UnknownSuffix => EvalError::error("unable to parse quantity's suffix"),
        QuantityError::TooManyDigits(_) => too_large(),
    })
}
