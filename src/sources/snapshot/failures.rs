//! What a snapshot says of a request that failed. A server's, a proxy's or a library's words may hold any address.

use std::sync::LazyLock;

use regex::Regex;

/// Our own words, with which `sources/cluster/` starts a cause: what was asked for, and then how it failed.
const SUBJECT: &str = r"(discovery of [\w./-]+ failed|the facts of node [\w.-]+): ";
const MANNERS: [&str; 7] = [
    r"\d{3} [A-Za-z -]+",
    r"no answer in [\w.]+",
    r"the answer is not (JSON|a list)",
    r"the server gave the same page twice",
    r"discovery leaves them out, though every cluster has them",
    r"not asked for, as \d+ nodes in a row gave no answer",
    r"the log of pod [\w.-]+ holds no \w+ of [\w/-]+",
];

pub(super) fn of_list(cause: &str) -> String {
    static OWN_WORDS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(&format!("^(?<subject>{SUBJECT})?(?<manner>{})?", MANNERS.join("|"))).ok());
    let found = OWN_WORDS.as_ref().and_then(|pattern| pattern.captures(cause));
    let part = |name| Some(found.as_ref()?.name(name)?.as_str());
    format!("{}{}", part("subject").unwrap_or_default(), part("manner").unwrap_or("the request failed"))
}

/// `sources/images/registry/` starts with the host that it asked, and puts others' words after a colon.
pub(super) fn of_image(cause: &str, mirror: Option<&str>) -> String {
    let own_words = cause.split(": ").next().unwrap_or_default();
    match mirror.and_then(|host| own_words.strip_prefix(host)) {
        Some(rest) => format!("the mirror{rest}"),
        None => own_words.into(),
    }
}

#[test]
fn only_our_own_words_stay() {
    for (cause, stored) in [
        ("500 Internal Server Error: dial tcp 192.0.2.1:2379", "500 Internal Server Error"),
        ("discovery of apps/v1 failed: no answer in 1.5s", "discovery of apps/v1 failed: no answer in 1.5s"),
        ("the facts of node a.example: not valid for b.example", "the facts of node a.example: the request failed"),
    ] {
        assert_eq!(of_list(cause), stored);
    }
    assert_eq!(of_image("m:5000 is unreachable: proxy p", Some("m:5000")), "the mirror is unreachable");
}
