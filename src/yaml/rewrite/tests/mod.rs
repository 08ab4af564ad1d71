mod edits;
mod files;
mod generate;
mod origins;
mod properties;

use super::*;

fn opened_as(name: &str, text: &str) -> ManifestFile {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    open(&path).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn opened(text: &str) -> ManifestFile {
    opened_as("test.yaml", text)
}

fn values(manifests: &ManifestFile) -> Vec<Value> {
    manifests.objects().iter().map(|object| object.value.clone()).collect()
}

fn edited(manifests: &ManifestFile, wanted: &[Value]) -> Result<String, Error> {
    manifests.edited(&wanted.iter().cloned().enumerate().collect::<Vec<_>>())
}
