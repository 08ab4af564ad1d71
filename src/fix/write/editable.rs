//! The files that `--write` must leave alone, each with what to do instead.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Access, access};

use crate::json::Value;
use crate::yaml::rewrite::ManifestFile;

/// How SOPS starts each value that it encrypts, its signature too.
pub(super) const CIPHERTEXT: &str = "ENC[AES256_GCM,";

/// Why a file must not be replaced by an edited copy, or `None` if it may be.
pub(super) fn obstacle(path: &Path, manifests: &ManifestFile) -> Option<String> {
    let file = path.metadata().ok()?;
    let name = path.to_string_lossy();
    let name = shlex::try_quote(&name).unwrap_or_default();
    if manifests.documents().any(is_signed) {
        Some(format!(
            "SOPS signs this file's clear values too, so an edit would stop it decrypting; \
            run without --write to see the change, and make it with `sops edit {name}`"
        ))
    } else if file.permissions().readonly() || access(path, Access::WRITE_OK).is_err() {
        // Root may write to any file, and whoever may write in its folder may replace one.
        Some("this file is read-only; make it writable, or use --out".into())
    } else if file.nlink() > 1 {
        Some(
            "this file has other hard links, which would keep the old text; replace it with a copy, or use --out"
                .into(),
        )
    } else {
        None
    }
}

fn is_signed(document: &Value) -> bool {
    document["sops"]["mac"].is_string()
}
