//! Why a pod is not ready, as far as its status may be quoted.

use std::sync::LazyLock;

use regex::Regex;

/// How the kubelet's and the scheduler's own messages start, where they hold nothing but names. What follows, and any
/// other message, may quote a command, a log or a signed URL.
const HARMLESS: [&str; 7] = [
    r"couldn't find key [\w.-]+ in (ConfigMap|Secret) [\w./-]+",
    r#"(configmap|secret) "[\w.-]+" not found"#,
    r"container has runAsNonRoot and image (will run as root|has non-numeric user \([\w.$-]*\))",
    r"container's runAsUser breaks non-root policy",
    r#"Back-off pulling image "[\w./:@-]+""#,
    r#"Container image "[\w./:@-]+" is not present with pull policy of Never"#,
    r"0/\d+ nodes are available: ([^.]|\.\S)*",
];

/// The part of a status message that a report or a snapshot may hold.
pub(crate) fn quotable(message: &str) -> Option<&str> {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(&format!("^({})", HARMLESS.join("|"))).ok());
    Some(PATTERN.as_ref()?.find(message)?.as_str())
}

#[test]
fn only_the_harmless_start_of_a_message_is_quoted() {
    let pull = r#"Back-off pulling image "a.example/web:1""#;
    let full = "0/3 nodes are available: 3 node(s) had untolerated taint {a.example/gpu: yes}";
    for (message, kept) in [
        (format!("{pull}: ErrImagePull: GET https://a.example/?signature=hunter2"), Some(pull)),
        (format!("{full}. preemption: 0/3 nodes are available"), Some(full)),
        (r#"exec: "login --password=hunter2": not found"#.into(), None),
    ] {
        assert_eq!(quotable(&message), kept);
        assert_eq!(kept.and_then(quotable), kept);
    }
}
