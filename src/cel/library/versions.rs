//! `semver('1.2.3')` and its methods.

use std::sync::Arc;

use semver::Version;

use super::quantities::compared;
use super::{FunctionCall, FunctionLibrary, OverloadResult, is_valid};
use crate::cel::errors::EvalError;
use crate::cel::value::Value::{Bool, Int, Semver, String as Text};

pub(super) const LIBRARY: FunctionLibrary = FunctionLibrary {
    signatures: "semver/1 semver/2 isSemver/1 isSemver/2 .major/0 .minor/0 .patch/0 .isGreaterThan/1 .isLessThan/1 \
        .compareTo/1",
    answer,
};

fn answer(call: &FunctionCall<'_>) -> OverloadResult {
    let parsed = match call.arguments {
        [Text(text)] | [Text(text), Bool(false)] => Some(parse(text)),
        [Text(text), Bool(true)] => Some(normalized(text).and_then(|text| parse(&text))),
        _ => None,
    };
    Ok(Some(match (call.name, call.arguments, parsed) {
        ("semver", _, Some(parsed)) => Semver(Arc::new(parsed?)),
        ("isSemver", _, Some(parsed)) => is_valid(parsed)?,
        ("major", [Semver(it)], _) => Int(it.major as i64),
        ("minor", [Semver(it)], _) => Int(it.minor as i64),
        ("patch", [Semver(it)], _) => Int(it.patch as i64),
        (name, [Semver(left), Semver(right)], _) => compared(name, left.cmp_precedence(right)),
        _ => return Ok(None),
    }))
}

fn parse(text: &str) -> Result<Version, EvalError> {
    Version::parse(text).map_err(|fault| EvalError::Error(complaint(text).unwrap_or_else(|| fault.to_string())))
}

/// The server's words for the common mistakes.
fn complaint(text: &str) -> Option<String> {
    let [major, minor, rest] = Vec::from_iter(text.splitn(3, '.'))[..] else {
        return Some(
            if text.is_empty() { "Version string empty" } else { "No Major.Minor.Patch elements found" }.into(),
        );
    };
    [("Major", major), ("Minor", minor), ("Patch", rest.split(['-', '+']).next()?)].into_iter().find_map(
        |(name, number)| {
            if number.contains(|c: char| !c.is_ascii_digit()) {
                return Some(format!("Invalid character(s) found in {} number {number:?}", name.to_lowercase()));
            }
            (number.len() > 1 && number.starts_with('0'))
                .then(|| format!("{name} number must not contain leading zeroes {number:?}"))
        },
    )
}

/// The version without a `v` or leading zeros, and with all three numbers.
fn normalized(text: &str) -> Result<String, EvalError> {
    let parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(|part| {
        let rest = part.trim_start_matches('0');
        if rest.starts_with(|c: char| c.is_ascii_digit()) || part.len() < 2 {
            if rest.is_empty() { part } else { rest }.to_owned()
        } else {
            format!("0{rest}")
        }
    });
    let mut parts: Vec<_> = parts.collect();
    if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
        return Err(EvalError::error("short version cannot contain PreRelease/Build meta data"));
    }
    parts.resize(3, "0".into());
    Ok(parts.join("."))
}
