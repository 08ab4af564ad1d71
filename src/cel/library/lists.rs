//! Lists: Kubernetes' functions, those of the extension, and sets.

use std::cmp::Ordering;

use super::{FunctionCall, FunctionLibrary, OverloadResult};
use crate::cel::compare::{any, equal, has_order, is_among, order};
use crate::cel::cost_limit::CostLimit;
use crate::cel::errors::EvalError;
use crate::cel::operators::CelOperator;
use crate::cel::value::Value::{Double, Duration, Int, List, Uint};
use crate::cel::value::{self, EvalResult, Value};

pub(super) const LIBRARY: FunctionLibrary = FunctionLibrary {
    signatures: ".isSorted/0 .sum/0 .min/0 .max/0 .indexOf/1 .lastIndexOf/1 .slice/2 .flatten/0 .flatten/1 .sort/0 \
        .distinct/0 .reverse/0 lists.range/1 sets.contains/2 sets.intersects/2 sets.equivalent/2",
    answer,
};

/// The server's sort keeps equal items in order only up to this length.
const LONGEST_STABLE_SORT: usize = 12;

fn answer(call: &FunctionCall<'_>) -> OverloadResult {
    let (name, cost_limit) = (call.name, call.cost_limit);
    Ok(Some(match (name, call.arguments) {
        ("isSorted" | "min" | "max", [List(list)]) if !list.items.first().is_none_or(has_order) => return Ok(None),
        ("isSorted" | "min" | "max", [List(list)]) if !is_uniform(&list.items) => return Err(mixed()),
        ("isSorted", [List(list)]) => {
            list.in_order()?.is_sorted_by(|a, b| order(a, b).is_ok_and(Ordering::is_le)).into()
        }
        ("min" | "max", [List(list)]) => {
            let better = if name == "min" { Ordering::Less } else { Ordering::Greater };
            let best = list.items.iter().reduce(|best, it| if order(it, best) == Ok(better) { it } else { best });
            best.cloned().ok_or_else(|| EvalError::error(format!("{name} called on empty list")))?
        }
        ("sum", [List(list)]) => match &list.items[..] {
            [] => Int(0),
            [first @ (Int(_) | Uint(_) | Double(_) | Duration(_)), rest @ ..] => {
                rest.iter().try_fold(first.clone(), |sum, item| CelOperator::Add.binary(&sum, item, cost_limit))?
            }
            _ => return Ok(None),
        },
        ("indexOf", [List(list), wanted]) => find(wanted, list.in_order()?.iter().enumerate(), cost_limit)?,
        ("lastIndexOf", [List(list), wanted]) => find(wanted, list.in_order()?.iter().enumerate().rev(), cost_limit)?,
        ("slice", [List(list), Int(start), Int(end)]) => {
            cost_limit.spend(list.items.len() + 11)?;
            slice(list.in_order()?, *start, *end)?
        }
        ("flatten", [List(_), Int(..0)]) => return Err(EvalError::error("level must be non-negative")),
        ("flatten", [List(list)]) => flattened(list, 1, cost_limit)?,
        ("flatten", [List(list), Int(levels)]) => flattened(list, *levels, cost_limit)?,

        ("sort", [List(list)]) => {
            let mut items = list.items.clone();
            sort(&mut items, |item| item, cost_limit)?;
            Value::list(items, false)
        }
        ("distinct", [List(list)]) => {
            cost_limit.spend(list.items.len().saturating_pow(2).saturating_mul(2))?;
            let mut kept = Vec::new();
            for item in &list.items {
                if !is_among(item, &kept, cost_limit)? {
                    kept.push(item.clone());
                }
            }
            Value::list(kept, list.is_shuffled)
        }
        // A later version of the strings extension has it.
        ("reverse", [Value::String(_)]) => return Err(EvalError::unsupported("reversing a string")),
        ("reverse", [List(list)]) => {
            cost_limit.spend(list.items.len() + 11)?;
            Value::list(list.items.iter().rev().cloned().collect(), list.is_shuffled)
        }
        ("lists.range", [Int(count)]) => {
            cost_limit.spend(usize::try_from(*count).unwrap_or(0).saturating_add(11))?;
            (0..*count).map(Int).collect()
        }
        ("sets.contains" | "sets.intersects" | "sets.equivalent", [List(left), List(right)]) => {
            let (left, right) = (&left.items[..], &right.items[..]);
            let lacks = |all, some: &[Value]| any(some.iter().map(|it| is_among(it, all, cost_limit).map(|has| !has)));
            cost_limit.spend(left.len().saturating_mul(right.len()).max(left.len() + right.len()))?;
            match name {
                "sets.contains" => !lacks(left, right)?,
                "sets.intersects" => any(left.iter().map(|it| is_among(it, right, cost_limit)))?,
                _ => !any([lacks(left, right), lacks(right, left)].into_iter())?,
            }
            .into()
        }
        _ => return Ok(None),
    }))
}

fn mixed() -> EvalError {
    EvalError::unsupported("ordering a list of mixed types")
}

fn is_uniform(items: &[Value]) -> bool {
    items.iter().all(|item| order(item, &items[0]).is_ok())
}

fn find<'a>(wanted: &Value, items: impl Iterator<Item = (usize, &'a Value)>, cost_limit: &CostLimit) -> EvalResult {
    for (at, item) in items {
        if equal(item, wanted, cost_limit)? {
            return Ok(Value::count(at));
        }
    }
    Ok(Int(-1))
}

fn slice(items: &[Value], start: i64, end: i64) -> EvalResult {
    let why = match (usize::try_from(start), usize::try_from(end)) {
        (Ok(start), Ok(end)) if start > end => "start index must be less than or equal to end index".into(),
        (Ok(_), Ok(end)) if end > items.len() => format!("list is length {}", items.len()),
        (Ok(start), Ok(end)) => return Ok(items[start..end].iter().cloned().collect()),
        _ => "negative indexes not supported".into(),
    };
    Err(EvalError::error(format!("cannot slice({start}, {end}), {why}")))
}

fn flattened(list: &value::List, levels: i64, cost_limit: &CostLimit) -> EvalResult {
    fn gather(list: &value::List, levels: i64, items: &mut Vec<Value>) -> bool {
        let mut is_shuffled = list.is_shuffled;
        for item in &list.items {
            match item {
                List(inner) if levels > 0 => is_shuffled |= gather(inner, levels - 1, items),
                other => items.push(other.clone()),
            }
        }
        is_shuffled
    }
    cost_limit.spend(list.items.len().saturating_mul(levels.try_into().unwrap_or(usize::MAX)))?;
    let mut items = Vec::new();
    let is_shuffled = gather(list, levels, &mut items);
    Ok(Value::list(items, is_shuffled))
}

fn sort<T>(items: &mut [T], key: fn(&T) -> &Value, cost_limit: &CostLimit) -> Result<(), EvalError> {
    // The server prices a sort as if it compared each pair.
    cost_limit.spend(items.len().saturating_pow(2).saturating_mul(3))?;
    for item in items.iter().map(key) {
        cost_limit.spend(item.summary().weight)?;
        if item.summary().hides {
            return Err(EvalError::hidden());
        }
        if item.kind() != key(&items[0]).kind() {
            return Err(EvalError::error("list elements must have the same type"));
        }
        if !has_order(item) {
            return Err(EvalError::error("list elements must be comparable"));
        }
        order(item, item).map_err(|_| EvalError::unsupported("sorting NaN"))?;
    }
    items.sort_by(|left, right| order(key(left), key(right)).unwrap_or(Ordering::Equal));
    Ok(())
}

/// Sorts items by their keys, for `sortBy`. Each pair is an item and its key.
pub(in crate::cel) fn sorted_by(
    mut pairs: Vec<(Value, Value)>,
    is_shuffled: bool,
    cost_limit: &CostLimit,
) -> EvalResult {
    sort(&mut pairs, |(_, key)| key, cost_limit)?;
    let has_ties = pairs.windows(2).any(|pair| order(&pair[0].1, &pair[1].1) == Ok(Ordering::Equal));
    let is_shuffled = has_ties && (is_shuffled || pairs.len() > LONGEST_STABLE_SORT);
    Ok(Value::list(pairs.into_iter().map(|(item, _)| item).collect(), is_shuffled))
}
