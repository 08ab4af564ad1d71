//! Reads the user of each image in an OCI image layout.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use rayon::prelude::*;
use serde_json::Value;

use crate::error::Error;
use crate::model::image::{ImageUser, Images};
use crate::model::json::Fields;

const LARGEST_DOCUMENT: u64 = 16 << 20;
const DEEPEST_INDEX: usize = 3;
/// containerd keeps only the tag under the standard key, and the full reference under its own.
const NAME_KEYS: [&str; 2] = ["io.containerd.image.name", "org.opencontainers.image.ref.name"];

/// An image whose blobs are left out of the layout stays unknown, and is named where it matters.
pub(super) fn read(layout: &Path, images: &mut Images) -> Result<(), Error> {
    let index_path = layout.join("index.json");
    let index = read_json(&index_path)?
        .ok_or_else(|| Error::in_file(index_path.display(), "the image layout lacks this file"))?;
    let entries = index["manifests"]
        .as_array()
        .ok_or_else(|| Error::in_file(index_path.display(), "manifests must be a list"))?;
    let users: Vec<_> = entries.par_iter().map(|entry| users(layout, entry, 0)).collect();
    for (entry, users) in entries.iter().zip(users) {
        let digest = entry["digest"].text();
        let name = NAME_KEYS.iter().find_map(|key| entry["annotations"][key].as_str());
        let mut users = users?;
        users.dedup();
        // Where platforms disagree we cannot say which one a node would pull.
        if let [user] = &users[..] {
            images.record_config(name.unwrap_or(digest), Some(digest), user.clone());
        }
    }
    Ok(())
}

/// The user on each Linux platform.
fn users(layout: &Path, descriptor: &Value, depth: usize) -> Result<Vec<ImageUser>, Error> {
    let is_linux = descriptor["platform"]["os"].as_str().is_none_or(|os| os == "linux");
    let path = blob_path(layout, descriptor)?;
    if depth > DEEPEST_INDEX {
        return Err(Error::in_file(path.display(), format!("indexes nest past the limit of {DEEPEST_INDEX}")));
    }
    let Some(manifest) = read_json(&path)?.filter(|_| is_linux) else { return Ok(Vec::new()) };
    if let Some(platforms) = manifest["manifests"].as_array() {
        let each: Result<Vec<_>, _> = platforms.iter().map(|platform| users(layout, platform, depth + 1)).collect();
        return Ok(each?.concat());
    }
    let Some(config) = read_json(&blob_path(layout, &manifest["config"])?)? else { return Ok(Vec::new()) };
    let user = match ImageUser::from_config(config["config"]["User"].text()) {
        ImageUser::Name(name, None) => {
            let id = passwd(layout, manifest["layers"].items()).and_then(|passwd| id_of(&name, &passwd));
            ImageUser::Name(name, id)
        }
        user => user,
    };
    Ok(vec![user])
}

fn blob_path(layout: &Path, descriptor: &Value) -> Result<PathBuf, Error> {
    let is_plain = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
    match descriptor["digest"].text().split_once(':') {
        Some((algorithm, hash)) if is_plain(algorithm) && is_plain(hash) => {
            Ok(layout.join("blobs").join(algorithm).join(hash))
        }
        _ => Err(Error::in_file(layout.display(), format!("{} is not a digest", descriptor["digest"]))),
    }
}

fn read_json(path: &Path) -> Result<Option<Value>, Error> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(LARGEST_DOCUMENT + 1).read_to_end(&mut bytes)) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        Err(cause) => return Err(Error::in_file(path.display(), cause)),
        Ok(size) if size as u64 > LARGEST_DOCUMENT => {
            return Err(Error::in_file(path.display(), format!("over the limit of {} MiB", LARGEST_DOCUMENT >> 20)));
        }
        Ok(_) => {}
    }
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .map(Some)
        .map_err(|cause| Error::at_line(&path.display().to_string(), cause.line(), format!("invalid JSON: {cause}")))
}

/// `/etc/passwd` from the top layer that has one. `None` if a layer above it cannot be read.
fn passwd(layout: &Path, layers: &[Value]) -> Option<String> {
    for layer in layers.iter().rev() {
        let mut file = BufReader::new(File::open(blob_path(layout, layer).ok()?).ok()?);
        let is_gzip = file.fill_buf().ok()?.starts_with(&[0x1f, 0x8b]);
        let stream: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
        for entry in tar::Archive::new(stream).entries().ok()? {
            let entry = entry.ok()?;
            if entry.path().ok()?.to_str().map(|path| path.trim_start_matches(['.', '/'])) == Some("etc/passwd") {
                return std::io::read_to_string(entry.take(LARGEST_DOCUMENT)).ok();
            }
        }
    }
    None
}

fn id_of(name: &str, passwd: &str) -> Option<i64> {
    passwd.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.split(':').nth(1)?.parse().ok())
}
