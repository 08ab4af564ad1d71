//! Values that may be absent.

use super::{FunctionCall, FunctionLibrary, OverloadResult};
use crate::cel::errors::EvalError;
use crate::cel::value::Value;
use crate::cel::value::Value::*;

pub(super) const LIBRARY: FunctionLibrary = FunctionLibrary {
    signatures: "optional.of/1 optional.ofNonZeroValue/1 optional.none/0 optional.unwrap/1 .unwrapOpt/0 .hasValue/0 \
        .value/0 .first/0 .last/0",
    answer,
};

fn answer(call: &FunctionCall<'_>) -> OverloadResult {
    Ok(Some(match (call.name, call.arguments) {
        ("optional.of", [value]) => Value::optional(Some(value.clone())),
        ("optional.ofNonZeroValue", [Hidden(_)]) => return Err(EvalError::hidden()),
        ("optional.ofNonZeroValue", [value]) => Value::optional((!is_zero(value)).then(|| value.clone())),
        ("optional.none", []) => Optional(None),
        ("hasValue", [Optional(inner)]) => inner.is_some().into(),
        ("value", [Optional(inner)]) => {
            inner.as_deref().cloned().ok_or_else(|| EvalError::error("optional.none() dereference"))?
        }
        ("first", [List(list)]) => Value::optional(list.in_order()?.first().cloned()),
        ("last", [List(list)]) => Value::optional(list.in_order()?.last().cloned()),
        ("optional.unwrap" | "unwrapOpt", [List(list)]) => {
            let present = list.items.iter().filter_map(|item| match item {
                Optional(inner) => inner.as_deref().cloned().map(Ok),
                _ => Some(Err(EvalError::no_overload())),
            });
            Value::list(present.collect::<Result<_, _>>()?, list.is_shuffled)
        }
        _ => return Ok(None),
    }))
}

fn is_zero(value: &Value) -> bool {
    match value {
        Null | Bool(false) | Int(0) | Uint(0) | Duration(0) => true,
        Double(it) => *it == 0.0,
        String(it) => it.is_empty(),
        Bytes(it) => it.is_empty(),
        List(it) => it.items.is_empty(),
        Map(it) => it.entries().is_empty(),
        Timestamp(at, _) => at.as_second() == super::time::YEAR_ONE && at.subsec_nanosecond() == 0,
        _ => false,
    }
}
