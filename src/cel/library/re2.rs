//! Compiles a pattern in Go's syntax, where it differs from that of the `regex` crate.

use regex::{Regex, RegexBuilder};
use regex_syntax::ast::{ErrorKind, parse::Parser};

use crate::cel::errors::EvalError;

const LARGEST: usize = 1 << 20;
const MOST_REPEATS: usize = 1000;

pub(super) fn compile(pattern: &str) -> Result<Regex, EvalError> {
    let refusal = |what: &str| EvalError::error(format!("error parsing regexp: {what}"));
    let translated = translated(pattern).ok_or_else(unsupported)?;
    // Its compiler recurses, with large frames when it is not optimised.
    let built = stacker::grow(16 << 20, || {
        RegexBuilder::new(&translated).size_limit(LARGEST).dfa_size_limit(LARGEST / 4).build()
    });
    built.map_err(|_| match Parser::new().parse(&translated).as_ref().map_err(|fault| fault.kind()) {
        Err(ErrorKind::GroupUnclosed) => refusal(&format!("missing closing ): `{pattern}`")),
        Err(ErrorKind::GroupUnopened) => refusal(&format!("unexpected ): `{pattern}`")),
        Err(ErrorKind::ClassUnclosed) => refusal("missing closing ]"),
        Err(ErrorKind::RepetitionMissing) if pattern.starts_with('*') => {
            refusal("missing argument to repetition operator: `*`")
        }
        Err(ErrorKind::UnsupportedLookAround) if !pattern.contains("(?<") => {
            refusal("invalid or unsupported Perl syntax")
        }
        _ => unsupported(),
    })
}

fn unsupported() -> EvalError {
    EvalError::unsupported("this regular expression")
}

/// The pattern in the `regex` crate's syntax. `None` for what has no sure translation, and for what
/// only Go refuses.
fn translated(pattern: &str) -> Option<String> {
    let (mut written, mut rest, mut repeats) = (String::new(), pattern, 0);
    while let Some(c) = take(&mut rest) {
        let count = if c == '{' { counted(rest) } else { None };
        // Go has no repetition of a repetition, but for the `?` that makes one lazy.
        repeats = match c {
            '?' if repeats == 1 => 2,
            _ if "*+?".contains(c) || count.is_some() => (repeats == 0).then_some(1)?,
            _ => 0,
        };
        match c {
            '\\' if rest.starts_with('Q') => {
                let (literal, after) = rest[1..].split_once("\\E").unwrap_or((&rest[1..], ""));
                written += &regex::escape(literal);
                rest = after;
            }
            '\\' if rest.starts_with(['b', 'B']) => written += &format!("(?-u:\\{})", take(&mut rest)?),
            '\\' if rest.starts_with(['A', 'z']) => written.extend(['\\', take(&mut rest)?]),
            '\\' => written += &escape(&mut rest)?,
            '[' => written += &class(&mut rest)?,
            '{' => match count {
                Some((_, most)) if most > MOST_REPEATS => return None,
                Some((length, _)) => {
                    written.extend(["{", &rest[..length]]);
                    rest = &rest[length..];
                }
                None => written += "\\{",
            },
            '(' if rest.starts_with('?') => {
                if rest[1..].trim_start_matches(['i', 'm', 's', 'U', '-']).starts_with(['x', 'u', 'R']) {
                    return None;
                }
                written.extend(['(', take(&mut rest)?]);
            }
            _ => written.push(c),
        }
    }
    Some(written)
}

fn take(rest: &mut &str) -> Option<char> {
    let c = rest.chars().next()?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

/// The length of a count such as `2,5}`, and its largest number. Any other brace stands for itself.
fn counted(rest: &str) -> Option<(usize, usize)> {
    let end = rest.find(|c: char| c != ',' && !c.is_ascii_digit()).filter(|end| rest[*end..].starts_with('}'))?;
    let number = |text: &str| text.parse::<usize>().ok().filter(|_| text == "0" || !text.starts_with('0'));
    let (least, most) = rest[..end].split_once(',').unwrap_or((&rest[..end], ""));
    Some((end + 1, number(least)?.max(if most.is_empty() { 0 } else { number(most)? })))
}

/// Translates an escape. Go's shorthand classes are ASCII.
fn escape(rest: &mut &str) -> Option<String> {
    Some(match take(rest)? {
        'd' => "[0-9]".into(),
        'D' => "[^0-9]".into(),
        'w' => "[0-9A-Za-z_]".into(),
        'W' => "[^0-9A-Za-z_]".into(),
        's' => r"[\t\n\f\r ]".into(),
        'S' => r"[^\t\n\f\r ]".into(),
        c @ ('a' | 'f' | 'n' | 'r' | 't' | 'v') => format!("\\{c}"),
        c @ ('p' | 'P' | 'x') => {
            let length = if rest.starts_with('{') { rest.find('}')? + 1 } else { 1 + usize::from(c == 'x') };
            let (name, after) = rest.split_at_checked(length)?;
            *rest = after;
            format!("\\{c}{name}")
        }
        c if c.is_ascii() && !c.is_ascii_alphanumeric() => literal(c),
        _ => return None,
    })
}

fn literal(c: char) -> String {
    regex::escape(c.encode_utf8(&mut [0; 4]))
}

/// Translates a character class. Go's have no nesting, and no operators such as `&&` and `--`.
fn class(rest: &mut &str) -> Option<String> {
    let mut written = String::from('[');
    if rest.starts_with('^') {
        written.push(take(rest)?);
    }
    let opening = written.len();
    let member = |rest: &mut &str| match take(rest)? {
        '\\' => escape(rest),
        c => Some(literal(c)),
    };
    while !rest.is_empty() {
        if rest.starts_with(']') && written.len() > opening {
            written.push(take(rest)?);
            break;
        }
        if let Some(end) = rest.strip_prefix("[:").and_then(|name| name.find(":]")) {
            let (named, after) = rest.split_at(end + 4);
            regex_syntax::ast::ClassAsciiKind::from_name(named[2..end + 2].trim_start_matches('^'))?;
            written += named;
            *rest = after;
            continue;
        }
        let is_set = rest.strip_prefix('\\').is_some_and(|it| it.starts_with(['d', 'D', 'w', 'W', 's', 'S', 'p', 'P']));
        written += &member(rest)?;
        if !is_set && rest.starts_with('-') && rest.len() > 1 && !rest.starts_with("-]") {
            written.push(take(rest)?);
            written += &member(rest).filter(|last| !last.starts_with('['))?;
        }
    }
    Some(written)
}
