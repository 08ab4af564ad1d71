//! Recognises input that stands in the place of objects, and holds none that we can read.

use std::path::Path;

use crate::json::Value;
use crate::model::k8s::object::FileLocation;
use crate::model::k8s::resources;
use crate::yaml::piece::{InputPiece, UnreadCause};

/// A place in the input that should hold objects and cannot be read, and why.
#[derive(Clone, Debug)]
pub(crate) struct UnreadInput {
    pub(crate) origin: FileLocation,
    pub(crate) cause: UnreadCause,
}

/// How each encryption tool's output starts.
const CIPHERS: [(&[u8], &str); 7] = [
    (b"$ANSIBLE_VAULT;", "ansible-vault"),
    (b"\0GITCRYPT\0", "git-crypt"),
    (b"age-encryption.org/", "age"),
    (b"-----BEGIN AGE ENCRYPTED FILE-----", "age"),
    (b"-----BEGIN PGP MESSAGE-----", "PGP"),
    (b"Salted__", "OpenSSL"),
    (b"U2FsdGVkX1", "OpenSSL"),
];
/// The first byte of a PGP packet that holds a session key, in the old format and the new.
const PGP_PACKETS: [u8; 5] = [0x84, 0x85, 0x8c, 0xc1, 0xc3];
const SOPS_VALUE: &str = "ENC[";
/// What is encrypted under these keys decides no fate.
const SECRET_KEYS: [&str; 7] = ["sops", "data", "stringData", "annotations", "env", "args", "command"];
const ERROR_KEYS: [&str; 3] = ["error", "errors", "message"];
const KEYS_BESIDE_ERRORS: [&str; 5] = ["code", "status", "reason", "error_description", "documentation_url"];

impl UnreadInput {
    /// Whether it is an empty file that no failed export left. A chart's values are often empty,
    /// and no export is saved under such a name or as a hidden file.
    pub(super) fn is_harmless(&self) -> bool {
        let path = Path::new(&*self.origin.file);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.cause == UnreadCause::Empty && (name.contains("values") || name.starts_with('.'))
    }
}

impl UnreadCause {
    /// Why a file cannot be read, going by its first bytes.
    pub(super) fn of_file(head: &[u8]) -> Option<Self> {
        let head = head.trim_ascii_start();
        if let Some((_, tool)) = CIPHERS.iter().find(|(mark, _)| head.starts_with(mark)) {
            return Some(Self::Encrypted(tool));
        }
        match head {
            [first, second, ..] if PGP_PACKETS.contains(first) && str::from_utf8(&[*first, *second]).is_err() => {
                Some(Self::Encrypted("PGP"))
            }
            [b'<', b'!' | b'?' | b'a'..=b'z' | b'A'..=b'Z', ..] => Some(Self::WebPage),
            _ if head.starts_with(b"version https://git-lfs.github.com/spec/") => Some(Self::LfsPointer),
            _ => None,
        }
    }

    /// Why a whole document that is no object counts as unread, if it does.
    pub(super) fn of_document(document: &Value, piece: &InputPiece) -> Option<Self> {
        let keys = || document.entries().map(|(key, _)| key);
        let is_error = keys().any(|key| ERROR_KEYS.contains(&key))
            && keys().all(|key| ERROR_KEYS.contains(&key) || KEYS_BESIDE_ERRORS.contains(&key));
        let start = piece.text.trim_ascii_start();
        // YAML takes a line with a colon for a mapping.
        let is_no_json = piece.file.ends_with(".json")
            && start.first().is_some_and(u8::is_ascii_alphanumeric)
            && document.is_object();
        if start.starts_with(b"//") || start.starts_with(b"/*") {
            // Editors' settings are JSON with comments.
            None
        } else if document.is_string() || is_no_json {
            Some(Self::Text)
        } else if document["manifest"].is_string() && document["info"].is_object() {
            Some(Self::HelmRelease)
        } else if document["sops"].is_object() && keys().eq(["data", "sops"]) && document["data"].is_string() {
            // This is how SOPS stores a file that it took for binary.
            Some(Self::Encrypted("SOPS"))
        } else if is_error && document["errors"].entries().next().is_none() && !document["message"].is_object() {
            Some(Self::SavedError)
        } else {
            None
        }
    }

    /// The finding's message. It never quotes the input, since an error may repeat a token.
    pub(crate) fn message(self) -> String {
        match self {
            Self::Empty => "this file is empty, as a failed export leaves it".into(),
            Self::OnlyMessages => "this file holds a tool's messages and no objects".into(),
            Self::SavedError => "this is a command's error message, saved in place of objects".into(),
            Self::Status => "this is an error from the API server, saved in place of objects".into(),
            Self::WebPage => "this is HTML or XML, such as a login or error page, saved in place of objects".into(),
            Self::Text => "this is plain text, such as an error or a table, saved in place of objects".into(),
            Self::LfsPointer => "this is a Git LFS pointer, and not the file that it stands for".into(),
            Self::Encrypted(tool) => format!("this is encrypted with {tool}, so its objects cannot be read"),
            Self::PartialList => "this is one page of a List, and the input lacks some of the others".into(),
            Self::HelmRelease => {
                "this is a Helm release printed as JSON or YAML, whose manifests are one string".into()
            }
        }
    }

    pub(crate) fn fix(self) -> &'static str {
        match self {
            Self::Empty => "export it again, or delete it if it is meant to be empty",
            Self::OnlyMessages | Self::SavedError | Self::Status | Self::WebPage => {
                "read the file, fix the error that it shows, and export again"
            }
            Self::Text => "export it again with `-o yaml` or `-o json`",
            Self::LfsPointer => "run `git lfs pull`",
            Self::Encrypted(_) => "check a decrypted copy, or ignore this finding if the file holds only Secrets",
            Self::PartialList => "export it with `kubectl get`, which fetches every page",
            Self::HelmRelease => "run the `helm` command without --output",
        }
    }
}

/// What SOPS has left of an object to read.
pub(super) enum SopsState {
    /// It is not encrypted, or only where no fate is decided.
    Readable,
    /// Its kind is encrypted, and its keys are those of a Secret.
    Secret,
    Unreadable,
}

impl SopsState {
    pub(super) fn of(object: &Value) -> Self {
        let kind = object["kind"].text();
        if kind.starts_with(SOPS_VALUE) {
            let has = |key| object.get(key).is_some();
            let is_secret =
                (!has("spec") && (has("data") || has("stringData"))) || object["spec"]["encryptedData"].is_object();
            return if is_secret { Self::Secret } else { Self::Unreadable };
        }
        let is_simulated = || resources::all().iter().any(|it| it.kind == kind);
        match object.get("sops") {
            Some(_) if is_simulated() && has_encrypted_field(object) => Self::Unreadable,
            _ => Self::Readable,
        }
    }
}

fn has_encrypted_field(value: &Value) -> bool {
    value.text().starts_with(SOPS_VALUE)
        || value.items().iter().any(has_encrypted_field)
        || value.entries().any(|(key, field)| !SECRET_KEYS.contains(&key) && has_encrypted_field(field))
}
