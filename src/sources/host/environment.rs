//! Variables, as systemd's environment files set them and as commands refer to them.

/// The variables in an environment file. Quotes count only at the start of a value, and may span
/// lines.
pub(super) fn parse_file(text: &str) -> Vec<(String, String)> {
    let mut rest = text;
    let mut variables = Vec::new();
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let Some((name, _)) = line.split_once('=').filter(|(name, _)| is_name(name.trim())) else {
            rest = next;
            continue;
        };
        let mut letters = rest[name.len() + 1..].trim_start_matches([' ', '\t']).chars();
        let mut value = String::new();
        let mut quote = None;
        let mut may_quote = true;
        while let Some(letter) = letters.next() {
            match (letter, quote) {
                ('\n', None) => break,
                ('"' | '\'', None) if may_quote => quote = Some(letter),
                _ if quote == Some(letter) => quote = None,
                ('\\', None | Some('"')) => match letters.next() {
                    Some('\n') | None => {}
                    Some(kept) if quote.is_none() || "\"\\`$".contains(kept) => value.push(kept),
                    Some(kept) => value.extend(['\\', kept]),
                },
                _ => {
                    may_quote &= quote.is_some();
                    value.push(letter);
                }
            }
        }
        variables.push((name.trim().into(), value.trim_end().into()));
        rest = letters.as_str();
    }
    variables
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_letter)
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

/// Replaces `${NAME}`, `$(NAME)` and `$NAME`. `value_of` gets the bracket, and leaves a reference by giving `None`.
pub(super) fn expand<'a>(text: &str, value_of: impl Fn(&str, Option<char>) -> Option<&'a str>) -> String {
    /// Linux passes no longer argument, and values that refer to each other could grow without end.
    const LONGEST: usize = 128 << 10;
    let mut expanded = String::new();
    let mut rest = text;
    while expanded.len() < LONGEST
        && let Some((before, after)) = rest.split_once('$')
    {
        expanded += before;
        let bracket = after.chars().next().filter(|first| matches!(first, '{' | '('));
        let inside = &after[bracket.map_or(0, char::len_utf8)..];
        let (name, tail) = inside.split_at(inside.find(|letter| !is_name_letter(letter)).unwrap_or(inside.len()));
        let tail = if bracket.is_some() { tail.strip_prefix(['}', ')']) } else { Some(tail) };
        let value = tail.filter(|_| !name.is_empty()).and_then(|tail| Some((value_of(name, bracket)?, tail)));
        let (value, tail) = value.unwrap_or(("$", after.strip_prefix('$').unwrap_or(after)));
        expanded += value;
        rest = tail;
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_systemd_reads_them() {
        let text = "# A=no\nB = \"x \\\n y \\\"z\\\"\"\nexport C=no\nD=--a=\"b c\" \r\nE='1\n2'";
        let found = Vec::from_iter(parse_file(text).into_iter().map(|(name, value)| format!("{name}:{value}")));
        assert_eq!(found, ["B:x  y \"z\"", "D:--a=\"b c\"", "E:1\n2"]);
    }

    #[test]
    fn unknown_references_stay() {
        assert_eq!(expand("${A}/$(A)/$A/$(B)/$$A/${A", |name, _| (name == "A").then_some("é")), "é/é/é/$(B)/$A/${A");
    }
}
