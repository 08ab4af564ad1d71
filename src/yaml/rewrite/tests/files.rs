use std::fs;

use super::*;
use crate::json::json;

fn names_in(folder: &Path) -> Vec<std::ffi::OsString> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name()).collect()
}

fn save(manifests: &ManifestFile, text: &str) {
    NewFile::place_all(manifests.draft(text).unwrap().as_slice()).unwrap();
}

#[test]
fn the_encoding_and_its_mark_are_kept() {
    let encoders: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.yaml");
    for (encode, bom) in encoders.into_iter().map(|encode| (encode, "\u{feff}")).chain([(encoders[0], "")]) {
        fs::write(&path, encode(&format!("{bom}a: 1 # é😀\r\n"))).unwrap();
        let manifests = open(&path).unwrap();
        assert_eq!(manifests.text(), "a: 1 # é😀\r\n");
        save(&manifests, &edited(&manifests, &[json!({"a": 2})]).unwrap());
        assert_eq!(fs::read(&path).unwrap(), encode(&format!("{bom}a: 2 # é😀\r\n")));
    }
    assert_eq!(names_in(folder.path()), ["a.yaml"]);
}

#[cfg(unix)]
#[test]
fn a_link_and_a_mode_are_kept_and_the_same_text_is_not_written() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let (target, link) = (folder.path().join("target.yaml"), folder.path().join("link.yaml"));
    fs::write(&target, "a: 1\n").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("target.yaml", &link).unwrap();
    let (manifests, inode) = (open(&link).unwrap(), fs::metadata(&target).unwrap().ino());
    save(&manifests, "a: 1\n");
    assert_eq!(fs::metadata(&target).unwrap().ino(), inode);
    save(&manifests, "a: 2\n");
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&target).unwrap(), "a: 2\n");
    assert_eq!(fs::metadata(&target).unwrap().mode() & 0o777, 0o640);
}

#[test]
fn a_file_that_has_changed_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.yaml");
    fs::write(&path, "a: 1\n").unwrap();
    let manifests = open(&path).unwrap();
    fs::write(&path, "a: 7\n").unwrap();
    assert!(manifests.check_unchanged().unwrap_err().to_string().contains("a.yaml: this file has changed"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "a: 7\n");
    assert_eq!(names_in(folder.path()), ["a.yaml"]);
}

#[test]
fn what_cannot_be_written_back_is_not_opened() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.yaml");
    for (bytes, expected) in [
        (&b"\x1f\x8b\x08"[..], "a.yaml: this file is compressed"),
        (b"a: 1\nb: caf\xe9\n", "a.yaml:2: this line is not UTF-8"),
        (b"\xef\xbb\xbfa: caf\xe9\n", "a.yaml:1: this line is not UTF-8"),
        (b"\xff\xfea\0\n\0\0\xd8b\0", "a.yaml:2: this line is not UTF-16LE"),
        (b"a\0:\0 \x001\0\n\0", "UTF-16 with no byte order mark"),
        (b"a: 1\n---\nkind: [\n", "a.yaml:3: "),
    ] {
        fs::write(&path, bytes).unwrap();
        let error = open(&path).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert!(open(folder.path()).err().unwrap().to_string().contains("not a regular file"));
}
