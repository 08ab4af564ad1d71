//! Strings, whose positions count characters.

use std::fmt::Write;

use super::{FunctionCall, FunctionLibrary, OverloadResult};
use crate::cel::cost_limit::text_cost;
use crate::cel::errors::EvalError;
use crate::cel::value::Value;
use crate::cel::value::Value::{Hidden, Int, List, String as Text};

pub(super) const LIBRARY: FunctionLibrary = FunctionLibrary {
    signatures: ".contains/1 .startsWith/1 .endsWith/1 .charAt/1 .indexOf/1 .indexOf/2 .lastIndexOf/1 .lastIndexOf/2 \
        .lowerAscii/0 .upperAscii/0 .trim/0 .replace/2 .replace/3 .split/1 .split/2 .substring/1 .substring/2 \
        .join/0 .join/1 strings.quote/1 jsonpatch.escapeKey/1",
    answer,
};

fn answer(call: &FunctionCall<'_>) -> OverloadResult {
    Ok(Some(match (call.name, call.arguments) {
        ("contains", [Text(text), Text(part)]) => {
            call.cost_limit.spend(text_cost(text.len()).saturating_mul(text_cost(part.len())))?;
            text.contains(&**part).into()
        }
        ("startsWith", [Text(text), Text(start)]) => {
            call.cost_limit.spend_on_text(text.len().max(start.len()))?;
            text.starts_with(&**start).into()
        }
        ("startsWith", [name @ Hidden(_), Text(start)]) => match name.known_start() {
            Some(known) if known.starts_with(&**start) => true.into(),
            Some(known) if !start.starts_with(known) => false.into(),
            _ => return Err(EvalError::hidden()),
        },
        ("endsWith", [Text(text), Text(end)]) => text.ends_with(&**end).into(),
        ("charAt", [Text(text), Int(at)]) => String::from_iter(text[offset(text, *at)?..].chars().next()).into(),
        ("indexOf", [Text(text), Text(part)]) => position(text, text.find(&**part)),
        ("lastIndexOf", [Text(text), Text(part)]) => position(text, text.rfind(&**part)),
        ("indexOf" | "lastIndexOf", [Text(text), Text(part), Int(from)]) => match offset(text, *from) {
            Err(stop) if *from < 0 && !part.is_empty() => return Err(stop),
            Ok(start) if start < text.len() && call.name == "indexOf" => {
                position(text, text[start..].find(&**part).map(|found| start + found))
            }
            Ok(start) if start < text.len() => {
                position(text, text[..text.floor_char_boundary(start + part.len())].rfind(&**part))
            }
            // An error in some releases, and -1 in others.
            _ => return Err(EvalError::unsupported("a search from outside the string")),
        },
        ("lowerAscii", [Text(text)]) => text.to_ascii_lowercase().into(),
        ("upperAscii", [Text(text)]) => text.to_ascii_uppercase().into(),
        ("trim", [Text(text)]) => text.trim().into(),
        ("replace", [Text(text), Text(old), Text(new), most @ ..]) => {
            let Some(most) = limit(most) else { return Ok(None) };
            let added = text.matches(&**old).take(most).count().saturating_mul(new.len());
            call.cost_limit.spend_on_text(text.len().saturating_add(added))?;
            text.replacen(&**old, new, most).into()
        }
        ("split", [Text(text), Text(separator), most @ ..]) => {
            let Some(most) = limit(most) else { return Ok(None) };
            call.cost_limit.spend(text_cost(text.len()) + text.matches(&**separator).take(most).count())?;
            split(text, separator, most)
        }
        ("substring", [Text(text), Int(start)]) => text[offset(text, *start)?..].into(),
        ("substring", [Text(_), Int(start), Int(end)]) if start > end => {
            return Err(EvalError::error(format!("invalid substring range. start: {start}, end: {end}")));
        }
        ("substring", [Text(text), Int(start), Int(end)]) => text[offset(text, *start)?..offset(text, *end)?].into(),
        ("join", [List(list)]) => return join(call, list.in_order()?, ""),
        ("join", [List(list), Text(separator)]) => return join(call, list.in_order()?, separator),
        ("strings.quote", [Text(text)]) => quoted(text, |_| true).into(),
        ("jsonpatch.escapeKey", [Text(key)]) => key.replace('~', "~0").replace('/', "~1").into(),
        _ => return Ok(None),
    }))
}

/// An optional last argument, in which a negative number is no limit.
pub(super) fn limit(arguments: &[Value]) -> Option<usize> {
    match arguments {
        [] => Some(usize::MAX),
        [Int(most)] => Some((*most).try_into().unwrap_or(usize::MAX)),
        _ => None,
    }
}

fn offset(text: &str, position: i64) -> Result<usize, EvalError> {
    let mut offsets = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    let found = usize::try_from(position).ok().and_then(|position| offsets.nth(position));
    found.ok_or_else(|| EvalError::error(format!("index out of range: {position}")))
}

fn position(text: &str, offset: Option<usize>) -> Value {
    offset.map_or(Int(-1), |offset| Value::count(text[..offset].chars().count()))
}

fn split(text: &str, separator: &str, most: usize) -> Value {
    if !separator.is_empty() {
        return text.splitn(most, separator).collect();
    }
    let pieces = text.char_indices().take(most).enumerate();
    pieces.map(|(count, (at, c))| if count + 1 == most { &text[at..] } else { &text[at..at + c.len_utf8()] }).collect()
}

fn join(call: &FunctionCall<'_>, items: &[Value], separator: &str) -> OverloadResult {
    let mut texts = Vec::new();
    for item in items {
        match item {
            Text(text) => texts.push(&**text),
            // The server picks an overload by the first item.
            _ if texts.is_empty() => return Ok(None),
            other => {
                return Err(EvalError::error(format!("join: invalid input: {}", crate::cel::operators::shown(other))));
            }
        }
    }
    call.cost_limit.spend_on_text(texts.iter().map(|text| 2 * (text.len() + separator.len())).sum())?;
    Ok(Some(texts.join(separator).into()))
}

/// Go's `%q`.
pub(super) fn go_quoted(text: &str) -> String {
    quoted(text, |c| c == ' ' || !(c.is_control() || c.is_whitespace()))
}

fn quoted(text: &str, is_printable: fn(char) -> bool) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".chars().zip("abfnrtv\\\"".chars()).find(|(special, _)| *special == c) {
            Some((_, letter)) => write!(quoted, "\\{letter}"),
            None if is_printable(c) => write!(quoted, "{c}"),
            None if c.is_ascii() => write!(quoted, "\\x{:02x}", u32::from(c)),
            None => write!(quoted, "\\u{:04x}", u32::from(c)),
        }
        .ok();
    }
    quoted + "\""
}
