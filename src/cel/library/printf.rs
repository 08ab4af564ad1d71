//! `'%s'.format([…])`, in the version of the strings extension that Kubernetes pins.

use super::strings::go_quoted;
use super::{FunctionCall, FunctionLibrary, OverloadResult, conversions};
use crate::cel::errors::EvalError;
use crate::cel::value::Value;
use crate::cel::value::Value::{String as Text, *};
use std::string::String;

pub(super) const LIBRARY: FunctionLibrary = FunctionLibrary { signatures: ".format/1", answer };

const MOST_DECIMALS: usize = 100;

fn answer(call: &FunctionCall<'_>) -> OverloadResult {
    let [Text(template), List(arguments)] = call.arguments else { return Ok(None) };
    let (mut written, mut rest) = (String::new(), &**template);
    let (arguments, mut used) = (arguments.in_order()?, 0);
    while let Some((plain, clause)) = rest.split_once('%') {
        written += plain;
        if let Some(after) = clause.strip_prefix('%') {
            written.push('%');
            rest = after;
            continue;
        }
        let argument = arguments.get(used).ok_or_else(|| EvalError::error(format!("index {used} out of range")))?;
        let (precision, after) = clause.split_at(clause.find(|c: char| c != '.' && !c.is_ascii_digit()).unwrap_or(0));
        let decimals =
            if precision.is_empty() { Some(6) } else { precision.strip_prefix('.').and_then(|it| it.parse().ok()) };
        let mut letters = after.chars();
        let (Some(verb), Some(decimals @ ..=MOST_DECIMALS)) = (letters.next(), decimals) else {
            return Err(unsupported());
        };
        let piece = formatted(verb, decimals, argument)?;
        call.cost_limit.spend_on_text(piece.len())?;
        written += &piece;
        (rest, used) = (letters.as_str(), used + 1);
    }
    Ok(Some((written + rest).into()))
}

fn unsupported() -> EvalError {
    EvalError::unsupported("this clause of a format")
}

fn formatted(verb: char, decimals: usize, value: &Value) -> Result<String, EvalError> {
    let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    let refusal =
        |words: &str| EvalError::error(format!("error during formatting: {words}, was given {}", value.kind()));
    Ok(match (verb, value) {
        ('s', List(_) | Map(_) | Null | Type(_)) => nested(value)?,
        ('s', Bytes(bytes)) => str::from_utf8(bytes).map_err(|_| unsupported())?.into(),
        ('s', Text(_) | Bool(_) | Int(_) | Uint(_) | Double(_) | Duration(_) | Timestamp(..))
        | ('d', Int(_) | Uint(_)) => conversions::text(value).unwrap_or_default(),
        ('s', _) => {
            return Err(refusal(
                "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, and timestamps",
            ));
        }
        ('d', _) => return Err(refusal("decimal clause can only be used on integers")),
        ('f', Double(it)) if it.is_finite() => grouped(&format!("{it:.decimals$}")),
        ('f', Int(_) | Uint(_)) => return Err(refusal("fixed-point clause can only be used on doubles")),
        ('b', Bool(it)) => u8::from(*it).to_string(),
        ('X', _) => formatted('x', decimals, value)?.to_uppercase(),
        ('x', Text(text)) => hex(text.as_bytes()),
        ('x', Bytes(bytes)) => hex(bytes),
        (_, Int(it)) => format!("{}{}", if *it < 0 { "-" } else { "" }, formatted(verb, 0, &Uint(it.unsigned_abs()))?),
        ('b', Uint(it)) => format!("{it:b}"),
        ('o', Uint(it)) => format!("{it:o}"),
        ('x', Uint(it)) => format!("{it:x}"),
        _ => return Err(unsupported()),
    })
}

/// Groups a number's digits with commas, as in American English.
fn grouped(number: &str) -> String {
    let (mut grouped, mut at) = (number.to_owned(), number.find('.').unwrap_or(number.len()));
    while at > 3 + usize::from(number.starts_with('-')) {
        at -= 3;
        grouped.insert(at, ',');
    }
    grouped
}

fn nested(value: &Value) -> Result<String, EvalError> {
    let plain = || conversions::text(value).unwrap_or_default();
    Ok(match value {
        Null => "null".into(),
        Type(name) => (*name).into(),
        Bool(_) | Int(_) | Uint(_) => plain(),
        Double(it) if it.is_finite() => format!("{it:.6}"),
        Double(_) => go_quoted(&plain()),
        Text(text) => go_quoted(text),
        Bytes(bytes) => format!("b{}", go_quoted(str::from_utf8(bytes).map_err(|_| unsupported())?)),
        Duration(_) => format!("duration({:?})", plain()),
        Timestamp(..) => format!("timestamp({:?})", plain()),
        List(list) => format!("[{}]", list.in_order()?.iter().map(nested).collect::<Result<Vec<_>, _>>()?.join(", ")),
        Map(map) => {
            let pairs = map.entries().iter().map(|(key, it)| Ok((nested(&key.value())?, nested(it)?)));
            let mut pairs = pairs.collect::<Result<Vec<_>, EvalError>>()?;
            pairs.sort();
            format!("{{{}}}", Vec::from_iter(pairs.iter().map(|(key, it)| format!("{key}:{it}"))).join(", "))
        }
        _ => return Err(unsupported()),
    })
}
