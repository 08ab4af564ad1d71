//! Parses a piece, and says what is wrong with one that cannot be parsed.

use std::sync::Arc;

use super::piece::{InputPiece, ListType, PieceKind, TextFormat, count_lines};
use super::plain_scalar;
use super::to_json::{self, YamlDocument, YamlError};
use crate::error::Error;
use crate::json::Value;

pub(crate) const UNRENDERED: &str =
    "this is an unrendered template; render it first, as with `helm template`, and check the output";

pub(crate) const TEXT_BEFORE_JSON: &str = "there is text before the JSON; remove it";

/// troubleshoot.sh writes this over what it redacts, with no quotes, so YAML takes it for an alias.
const HIDDEN: &str = "***HIDDEN***";
/// The same as a plain scalar.
const PLAIN_HIDDEN: &str = "___HIDDEN___";

const HOLDS_NUL: &str =
    "this line holds a NUL byte; is the file binary, or UTF-16 with no byte order mark? Save it as UTF-8";

/// Parses a piece. `None` for one that is no JSON or YAML, but is plainly meant for another tool.
pub(crate) fn parse(piece: &InputPiece) -> Result<Option<Vec<YamlDocument>>, Error> {
    let line_at = |offset: usize| 1 + count_lines(&piece.text[..offset]);
    if let Some(at) = memchr::memchr(0, &piece.text) {
        return Err(piece.error(line_at(at), HOLDS_NUL));
    }
    let may_be_ours = || {
        let mentions = |word: &str| memchr::memmem::find(&piece.text, word.as_bytes()).is_some();
        matches!(piece.role, PieceKind::Item(_))
            || piece.cut.is_some()
            || ["apiVersion", "gitVersion", "kind:", ".Values", " include "].into_iter().any(mentions)
    };
    let text = match std::str::from_utf8(&piece.text) {
        Ok(text) => text,
        Err(_) if !may_be_ours() => return Ok(None),
        Err(error) => {
            return Err(piece.error(line_at(error.valid_up_to()), super::encoding::NOT_UTF8));
        }
    };
    let parsed = match piece.format {
        TextFormat::Json => parse_json(piece, text),
        TextFormat::Yaml if is_named(piece, &[".json", ".jsonl", ".ndjson"]) => {
            to_json::parse(text).or_else(|_| parse_json(piece, text))
        }
        TextFormat::Yaml => to_json::parse(text),
    };
    let parsed = match parsed {
        Err(_) if piece.format == TextFormat::Yaml && text.contains(HIDDEN) => parse_redacted(text),
        parsed => parsed,
    };
    match parsed {
        Ok(documents) => Ok(Some(documents)),
        Err(fault) if !may_be_ours() && (text.contains("{{") || has_json_comment(piece, text, &fault)) => Ok(None),
        Err(fault) => Err(explain(piece, &fault)),
    }
}

fn parse_json(piece: &InputPiece, text: &str) -> Result<Vec<YamlDocument>, YamlError> {
    let error = match serde_json::from_str::<Value>(text) {
        Ok(mut value) => {
            make_numbers_whole(&mut value);
            return Ok(vec![YamlDocument {
                value,
                line: 1,
                item_lines: Vec::new(),
                unconvertible: None,
                aliased_bytes: 0,
            }]);
        }
        Err(error) => error,
    };
    if is_named(piece, &[".yaml", ".yml"])
        && let Ok(documents) = to_json::parse(text)
    {
        return Ok(documents);
    }
    let message = error.to_string();
    let cause = match message.rsplit_once(" at line ") {
        _ if error.is_eof() => "the file ends in the middle of an object; is it cut short?",
        _ if text.trim_start().starts_with(char::is_alphabetic) && text.contains("\n{") => TEXT_BEFORE_JSON,
        Some(("recursion limit exceeded", _)) => "nesting is over the limit of 127 levels",
        Some((cause, _)) => cause,
        None => &message,
    };
    Err(YamlError { line: error.line(), cause: format!("invalid JSON: {cause}") })
}

fn parse_redacted(text: &str) -> Result<Vec<YamlDocument>, YamlError> {
    let mut documents = to_json::parse(&text.replace(HIDDEN, PLAIN_HIDDEN))?;
    for document in &mut documents {
        restore_redactions(&mut document.value);
    }
    Ok(documents)
}

fn restore_redactions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(restore_redactions),
        Value::Object(fields) => fields.values_mut().for_each(restore_redactions),
        Value::String(text) if text.contains(PLAIN_HIDDEN) => *value = text.replace(PLAIN_HIDDEN, HIDDEN).into(),
        _ => {}
    }
}

fn is_named(piece: &InputPiece, extensions: &[&str]) -> bool {
    extensions.iter().any(|extension| piece.file.ends_with(extension))
}

pub(super) fn make_numbers_whole(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_numbers_whole),
        Value::Object(fields) => fields.values_mut().for_each(make_numbers_whole),
        Value::Number(number) if number.is_f64() => {
            *value = plain_scalar::whole_if_possible(number.as_f64().unwrap_or_default())
        }
        _ => {}
    }
}

/// Whether it is JSON with comments or trailing commas, as editors' settings such as
/// `tsconfig.json` are.
fn has_json_comment(piece: &InputPiece, text: &str, fault: &YamlError) -> bool {
    let is_comment = |line: &str| line.trim_start().starts_with("//") || line.contains(" // ") || line.contains("/* ");
    piece.file.ends_with(".json") && (fault.cause.contains("trailing comma") || text.lines().any(is_comment))
}

/// The error for a piece that cannot be parsed. It blames a template action at or just above that
/// line, if there is one.
pub(crate) fn explain(piece: &InputPiece, fault: &YamlError) -> Error {
    let text = String::from_utf8_lossy(&piece.text);
    let opens_action =
        |line: &str| ["{{", "{%"].iter().any(|mark| line.trim_start_matches([' ', '-']).starts_with(mark));
    let blamed = text.lines().zip(1..=fault.line + 1).find(|&(line, number)| {
        let is_value = line.contains(": {{") || (number == fault.line && line.contains("{{"));
        (opens_action(line) || is_value)
            && (number + 2 >= fault.line || line.contains(".Values") || line.contains("{{-"))
    });
    match blamed {
        Some((_, number)) => piece.error(number, UNRENDERED),
        None => piece.error(fault.line, &fault.cause),
    }
}

/// The type of a list whose items are about to start, if the lines above them give it.
pub(crate) fn list_type_so_far(head: &InputPiece) -> Option<Arc<ListType>> {
    let mut head = head.clone();
    if head.format == TextFormat::Json {
        head.text.push(b'}');
    }
    let documents = parse(&head).ok()??;
    documents.last().filter(|document| is_typed(&document.value)).map(|document| Arc::new(list_type(&document.value)))
}

pub(crate) fn list_type(list: &Value) -> ListType {
    ListType { api_version: list["apiVersion"].text().into(), kind: list["kind"].text().into() }
}

pub(crate) fn is_typed(value: &Value) -> bool {
    !value["apiVersion"].text().is_empty() && !value["kind"].text().is_empty()
}
