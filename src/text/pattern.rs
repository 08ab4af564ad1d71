//! Patterns for names.

/// Whether `text` fits a pattern in which `*` stands for any run of characters.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1))).is_some()
}

/// Whether `text` fits one of the patterns, and none that starts with `!`. If there are only those,
/// all else is admitted.
pub(crate) fn admits(patterns: &[String], text: &str) -> bool {
    let mut wanted = patterns.iter().filter(|pattern| !pattern.starts_with('!')).peekable();
    (wanted.peek().is_none() || wanted.any(|pattern| fits(pattern, text)))
        && !patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(|pattern| fits(pattern, text))
}

#[test]
fn a_star_stands_for_any_run() {
    for (pattern, text, expected) in [
        ("a", "a", true),
        ("a", "ab", false),
        ("*", "", true),
        ("a*", "ab", true),
        ("a*a", "a", false),
        ("*b*d", "abcd", true),
        ("*c*b*", "abcd", false),
    ] {
        assert_eq!(fits(pattern, text), expected, "{pattern} {text}");
    }
}
