//! Spells a scalar so that kubectl and a YAML 1.2 reader both take it for what it is.

use crate::json::Value;
use crate::yaml::plain_scalar;

/// YAML allows 1024 characters in a key that has no `?` before it.
const LONGEST_KEY: usize = 1000;

/// How a string is quoted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quoting {
    Plain,
    /// Plain, among brackets and commas.
    Flow,
    Single,
    Double,
}

/// Writes a scalar on one line, with the quoting asked for if that can hold the value.
pub(super) fn inline(value: &Value, quoting: Quoting) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| string(text, quoting))
}

pub(super) fn string(text: &str, quoting: Quoting) -> String {
    match quoting {
        Quoting::Plain if is_plain(text) => text.into(),
        Quoting::Flow if is_plain(text) && !text.contains([',', '[', ']', '{', '}', ':', '?']) => text.into(),
        Quoting::Single if text.chars().all(is_printable) => format!("'{}'", text.replace('\'', "''")),
        // JSON's escapes are YAML's too, but JSON lets through characters that YAML does not.
        _ => {
            let escape = |it: char| if is_printable(it) { it.into() } else { format!("\\u{:04x}", u32::from(it)) };
            Value::from(text).to_string().chars().map(escape).collect()
        }
    }
}

/// Writes a key with its colon. `gap` parts a long key from the colon.
pub(super) fn key(name: &str, quoting: Quoting, gap: &str) -> String {
    let key = string(name, quoting);
    if key.len() > LONGEST_KEY { format!("? {key}{gap}:") } else { format!("{key}:") }
}

/// The header and lines of a block scalar, for text that needs no indentation or keep indicator.
pub(super) fn block(text: &str, mark: char, column: usize) -> Option<(String, String)> {
    let (body, chomp) = text.strip_suffix('\n').map_or((text, "-"), |body| (body, ""));
    let fits = body.starts_with(|first: char| !first.is_whitespace())
        && body.rsplit('\n').next().is_some_and(|last| !last.trim().is_empty())
        && body.chars().all(|it| is_printable(it) || matches!(it, '\n' | '\t'));
    let indent = |line: &str| if line.is_empty() { "\n".into() } else { format!("{:column$}{line}\n", "") };
    fits.then(|| (format!("{mark}{chomp}"), body.split('\n').map(indent).collect()))
}

fn is_printable(character: char) -> bool {
    !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn is_plain(text: &str) -> bool {
    let is_syntax = text.starts_with(|first| "?:,[]{}#&*!|>'\"%@`".contains(first))
        || ["- ", "---", "..."].iter().any(|mark| text.starts_with(mark))
        || matches!(text, "-" | "<<" | "=")
        || text.ends_with(':')
        || text.contains(": ")
        || text.contains(" #");
    !is_syntax
        && text.trim() == text
        && text.chars().all(is_printable)
        && plain_scalar::resolve(text).is_some_and(|value| value.is_string())
        && !is_typed_elsewhere(text)
}

/// Whether another reader would take it for no string: a number too large for kubectl, one in base
/// 60, or a date.
fn is_typed_elsewhere(text: &str) -> bool {
    let digits = text.trim_start_matches(['+', '-']).replace('_', "");
    let is_date = matches!(text.as_bytes(), [b'0'..=b'9', _, _, b'0'..=b'9', b'-', b'0'..=b'9', ..]);
    let is_base_60 = digits.contains(':') && digits.chars().all(|it| it.is_ascii_digit() || ":.".contains(it));
    let has_radix = ["0x", "0o", "0b"].iter().any(|prefix| digits.starts_with(prefix));
    let is_float = digits.contains(|it: char| it.is_ascii_digit()) && digits.parse::<f64>().is_ok();
    is_date || is_base_60 || has_radix || is_float
}
