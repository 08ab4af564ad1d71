//! Takes the logins of URLs out of a message. A mirror, a proxy or a server may be given with one.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const HIDDEN: &str = "<redacted>@";

/// Hides the logins in any text. A login is what lies between `://` and the last `@` of a word, or
/// `USER:PASSWORD@` with no scheme.
pub(crate) fn without_logins(text: &str) -> String {
    static LOGIN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"(?:(?<scheme>[a-zA-Z][\w+.-]*://)\S*|[^\s"'`=:]+:/?[^\s/]\S*)@(?<digest>sha\d+:)?"#).ok()
    });
    if !text.contains('@') {
        return text.into();
    }
    let Some(pattern) = LOGIN.as_ref() else { return text.into() };
    let hidden = |found: &Captures<'_>| match (found.name("scheme"), found.name("digest")) {
        // It is an image with a tag and a digest.
        (None, Some(_)) if found[0].matches('@').count() == 1 => found[0].to_owned(),
        (scheme, _) => format!("{}{HIDDEN}", scheme.map_or("", |it| it.as_str())),
    };
    pattern.replace_all(text, hidden).into()
}

/// Hides the logins in a parser's error, which quotes a value whole. A password in one may hold
/// spaces and quotes.
pub(crate) fn without_quoted_logins(complaint: &str) -> String {
    static LOGIN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"(["'`])[^"'`\n]*:.*@"#).ok());
    match LOGIN.as_ref() {
        Some(pattern) => pattern.replace_all(complaint, format!("${{1}}{HIDDEN}")).into(),
        None => complaint.into(),
    }
}

#[test]
fn a_login_goes_however_it_is_spelt() {
    for (text, shown) in [
        ("at https://ann:a/b@c#@h.example/v2: gone", "at https://<redacted>@h.example/v2: gone"),
        ("\"socks5://token@h:1\" fails", "\"socks5://<redacted>@h:1\" fails"),
        ("docker.io=ann:a=b@h: no such file", "docker.io=<redacted>@h: no such file"),
        ("a.yaml:3: web:1@sha256:ab of admin@prod", "a.yaml:3: web:1@sha256:ab of admin@prod"),
    ] {
        assert_eq!(without_logins(text), shown);
    }
    let complaint = r#"invalid type: string "a=https://ann:a \"b@h", expected a list"#;
    assert_eq!(without_quoted_logins(complaint), r#"invalid type: string "<redacted>@h", expected a list"#);
}
