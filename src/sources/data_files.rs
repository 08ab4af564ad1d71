//! Reads the user's own rows for the data tables.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::files;
use crate::error::Error;
use crate::model::data::{DataFile, FORMAT};

/// The format number of a data file. It is read before the rest, which a later format may spell
/// differently.
#[derive(Deserialize)]
#[serde(expecting = "a data file")]
struct DataFileHeader {
    format: Spanned<u32>,
}

/// Reads one file, or each `.toml` file of a folder in the order of their names.
pub(crate) fn read(path: &Path) -> Result<Vec<(PathBuf, DataFile)>, Error> {
    let mut paths = vec![path.to_owned()];
    if path.is_dir() {
        let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        paths = entries.map_err(|cause| Error::in_file(path.display(), cause))?;
        let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        paths.retain(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) && !is_hidden(path));
        paths.sort();
    }
    if paths.is_empty() {
        return Err(Error::in_file(path.display(), "this folder has no .toml file"));
    }
    paths.into_iter().map(|path| Ok((path.clone(), file(&path)?))).collect()
}

fn file(path: &Path) -> Result<DataFile, Error> {
    let text = files::read_text(path)?;
    let at = |offset: usize, cause: &str| Error::at_offset(&path.display().to_string(), &text, offset, cause);
    let unreadable = |fault: toml::de::Error| at(fault.span().map_or(0, |span| span.start), fault.message());
    let DataFileHeader { format } = toml::from_str(&text).map_err(unreadable)?;
    if *format.get_ref() != FORMAT {
        return Err(at(format.span().start, &format!("this release of kube-rehearse reads format {FORMAT}")));
    }
    let file: DataFile = toml::from_str(&text).map_err(unreadable)?;
    file.fault().map_or(Ok(file), |(offset, cause)| Err(at(offset, &cause)))
}
