//! Tells manifests from what kubectl and Helm print around them: log lines, warnings, errors, and the header, values
//! and notes of `helm install --dry-run` and `helm get all`.

use std::sync::LazyLock;

use anstream::adapter::strip_bytes;
use regex::bytes::RegexSet;

use super::encoding::BOM;

/// What one line of a YAML stream is: a part of a manifest, or something that a tool printed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum LineKind {
    Content,
    /// A log line or a warning, which may interrupt a document.
    Message,
    Error,
    /// An error, unless it is one key among others in a document that is no object.
    PossibleError,
    /// A part of Helm's output that is no manifest. It ends the document above it.
    Frame,
    /// The first line of an object that a chart's notes show as an example.
    Example,
}

/// The log lines and progress messages that tools print. No YAML has such lines.
const MESSAGES: &str = r#"(?x-u)^(
    [IWEF]\d{4}\ \d\d:\d\d:\d\d\.\d+\ +\d+\s
    | \w+\.go:\d+:\s
    | (time=\S+\ )?level=\w+\s
    | \d{4}/\d\d/\d\d\ \d\d:\d\d:\d\d\s
    | No\ resources\ found | Flag\ --\S+\ has\ been\ deprecated | To\ learn\ more,\ consult\s
    | Release\ "\S+"\ (has\ been\ upgraded|does\ not\ exist)
    | Hang\ tight\ while | \.\.\.Successfully\ got\ an\ update | Update\ Complete\. | Getting\ updates\ for\ unmanaged
    | Saving\ \d+\ charts | Downloading\ \S+\ from\ repo | Deleting\ outdated\ charts
)"#;
const ERRORS: &str = r"(?x-u)^(
    Error\ from\ server | Error\ in\ configuration | Error:\ (INSTALLATION|UPGRADE)\ FAILED
    | The\ connection\ to\ the\ server\s | Unable\ to\ connect\ to\ the\ server
    | -?(/\S+/)?(ba|da|z)?sh:\ .*not\ found | (kubectl|oc|helm)(\.exe)?\ :\s
)";
/// These could be the keys of a mapping too.
const KEYED_MESSAGES: &str = r"(?-u)^(Warning|WARNING|warning|Pulled|Digest|NAME): +[^\s|>&]";
const KEYED_ERRORS: &str = r#"(?-u)^(error|Error|ERROR|fatal|curl|[45]\d\d|Forbidden|Unauthorized): +[^\s|>&'"]"#;

/// This much of a line tells what it is, however long it goes on.
const TELLING_BYTES: usize = 256;
/// How nearly every line of a manifest starts, which spares it the patterns.
const USUAL_STARTS: [&str; 6] = ["apiVersion:", "kind:", "metadata:", "spec:", "status:", "data:"];

/// What a line is if it is a message or an error. `may_be_key` is set inside a document of some other tool's.
fn printed(line: &[u8], may_be_key: bool) -> Option<LineKind> {
    static PATTERNS: LazyLock<RegexSet> =
        LazyLock::new(|| RegexSet::new([MESSAGES, ERRORS, KEYED_MESSAGES, KEYED_ERRORS]).unwrap_or_default());
    let line = &line[..line.len().min(TELLING_BYTES)];
    let is_usual =
        matches!(line, [] | [b' ' | b'\t' | b'\r' | b'\n' | b'#' | b'{' | b'[', ..] | [b'-', b' ' | b'-', ..]);
    if is_usual || starts_with_any(line, &USUAL_STARTS) || !line.contains(&b' ') {
        return None;
    }
    // Warnings are coloured where a CI job runs its commands on a terminal.
    match PATTERNS.matches(&strip_bytes(line).into_vec()).iter().next()? {
        0 => Some(LineKind::Message),
        1 => Some(LineKind::Error),
        _ if may_be_key => None,
        2 => Some(LineKind::Message),
        _ => Some(LineKind::PossibleError),
    }
}

/// What a line above or between JSON documents is, if it is a message or an error.
pub(super) fn beside_json(line: &[u8]) -> Option<LineKind> {
    printed(line.strip_prefix(BOM).unwrap_or(line), false)
}

/// Classifies the lines of a YAML stream, one after another.
#[derive(Default)]
pub(super) struct LineClassifier {
    part: HelmOutputPart,
    document: DocumentKind,
    /// Whether an object or a release's header has gone by, so that `NOTES:` is Helm's.
    expects_notes: bool,
    follows_name: bool,
    namespace: Option<String>,
}

/// The section of Helm's output that a line is in.
#[derive(Clone, Copy, Default, PartialEq)]
enum HelmOutputPart {
    #[default]
    Manifests,
    Header,
    Values,
    Notes(HelmNotesPart),
}

/// What the last lines of a chart's notes were.
#[derive(Clone, Copy, PartialEq)]
enum HelmNotesPart {
    Prose,
    /// The last line of prose leads up to something, as one that ends in a colon does.
    LeadIn,
    Examples,
}

/// What the lines of a document have shown it to be so far.
#[derive(Clone, Copy, Default, PartialEq)]
enum DocumentKind {
    #[default]
    Nothing,
    Object,
    Other,
}

impl LineClassifier {
    /// The namespace of the release whose manifests these are.
    pub(super) fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// Classifies the next line, which must have no byte order mark.
    pub(super) fn read(&mut self, line: &[u8]) -> LineKind {
        if self.part == HelmOutputPart::Manifests && line.first() == Some(&b' ') {
            return LineKind::Content;
        }
        let follows_name = std::mem::replace(&mut self.follows_name, line.starts_with(b"NAME: "));
        if line.starts_with(b"LAST DEPLOYED: ") || (follows_name && line.starts_with(b"NAMESPACE: ")) {
            (self.part, self.expects_notes) = (HelmOutputPart::Header, true);
        }
        let heading = line.trim_ascii_end();
        match self.part {
            HelmOutputPart::Notes(notes) => self.in_notes(notes, line),
            _ if heading == b"NOTES:" && self.expects_notes && self.document != DocumentKind::Other => {
                self.namespace = None;
                self.enter(HelmOutputPart::Notes(HelmNotesPart::Prose))
            }
            _ if matches!(heading, b"HOOKS:" | b"MANIFEST:") && self.document != DocumentKind::Other => {
                self.enter(HelmOutputPart::Manifests)
            }
            HelmOutputPart::Manifests => self.in_manifests(line),
            _ if line.starts_with(b"---") => self.resume(line),
            HelmOutputPart::Header if starts_object(line) => self.resume(line),
            HelmOutputPart::Header if heading.ends_with(b" VALUES:") => self.enter(HelmOutputPart::Values),
            HelmOutputPart::Header => {
                if let Some(name) = heading.strip_prefix(b"NAMESPACE: ") {
                    self.namespace = Some(String::from_utf8_lossy(name.trim_ascii()).into());
                }
                self.document = DocumentKind::Nothing;
                error_or_frame(line)
            }
            HelmOutputPart::Values => error_or_frame(line),
        }
    }

    fn enter(&mut self, part: HelmOutputPart) -> LineKind {
        (self.part, self.document) = (part, DocumentKind::Nothing);
        LineKind::Frame
    }

    fn resume(&mut self, line: &[u8]) -> LineKind {
        self.part = HelmOutputPart::Manifests;
        self.in_manifests(line)
    }

    fn in_manifests(&mut self, line: &[u8]) -> LineKind {
        if let Some(printed) = printed(line, self.document == DocumentKind::Other) {
            return printed;
        }
        if starts_object(line) {
            (self.document, self.expects_notes) = (DocumentKind::Object, true);
        } else if line.starts_with(b"---") {
            self.document = DocumentKind::Nothing;
        } else if self.document == DocumentKind::Nothing && !is_blank_or_comment(line) {
            self.document = DocumentKind::Other;
        }
        LineKind::Content
    }

    /// Classifies a line in a chart's notes. Nothing marks their end, and a script may have put
    /// more manifests after them.
    fn in_notes(&mut self, notes: HelmNotesPart, line: &[u8]) -> LineKind {
        if line.starts_with(b"# Source: ") || (notes == HelmNotesPart::Prose && starts_object(line)) {
            return self.resume(line);
        }
        if starts_object(line) {
            self.part = HelmOutputPart::Notes(HelmNotesPart::Examples);
            return if line.starts_with(b"kind:") { LineKind::Frame } else { LineKind::Example };
        }
        if notes != HelmNotesPart::Examples && !is_blank_or_comment(line) && !line.starts_with(b"---") {
            let prose = line.trim_ascii();
            let leads_in = prose.ends_with(b":") || prose.starts_with(b"```") || prose.windows(2).any(|it| it == b"<<");
            self.part = HelmOutputPart::Notes(if leads_in { HelmNotesPart::LeadIn } else { HelmNotesPart::Prose });
        }
        error_or_frame(line)
    }
}

fn error_or_frame(line: &[u8]) -> LineKind {
    if printed(line, true) == Some(LineKind::Error) { LineKind::Error } else { LineKind::Frame }
}

fn starts_object(line: &[u8]) -> bool {
    starts_with_any(line, &["apiVersion:", "kind:", "{\"apiVersion\"", "{\"kind\""])
}

fn starts_with_any(line: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| line.starts_with(start.as_bytes()))
}

pub(super) fn is_blank_or_comment(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'#', ..])
}
