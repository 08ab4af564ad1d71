//! Edits the user's own files. Every file is written in full before the first is replaced.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{editable, file_name};
use crate::change::remedy_edits;
use crate::disk::NewFile;
use crate::error::Error;
use crate::json::Value;
use crate::model::cluster::world::World;
use crate::model::result::fix_plan::{FixPlan, ObjectEdit};
use crate::model::result::remedy::RemedyEdit;
use crate::yaml::rewrite::{self, ManifestFile, to_yaml};

pub(in crate::fix) fn file_of(edit: &RemedyEdit) -> Option<&Path> {
    edit.origin.as_ref().map(|origin| Path::new(&*origin.file)).filter(|path| path.is_file())
}

/// Edits the files, and writes each new object to a file of its own in `home`. Returns the lines
/// that tell the user what was written.
pub(crate) fn write(plan: &FixPlan, applied: &World, home: &Path) -> Result<Vec<String>, Error> {
    let mut by_file: BTreeMap<&Path, Vec<&ObjectEdit>> = BTreeMap::new();
    let mut new: Vec<(PathBuf, String)> = Vec::new();
    for (object_edit, after) in plan.object_edits.iter().filter_map(|it| Some((it, it.after.as_ref()?))) {
        match object_edit.edits.iter().find_map(file_of) {
            Some(file) => by_file.entry(file).or_default().push(object_edit),
            // A live object, which follows its file.
            None if object_edit.before.is_some() => {}
            None => new.push((home.join(file_name(object_edit)), to_yaml(after))),
        }
    }
    new.retain(|(path, text)| !std::fs::read_to_string(path).is_ok_and(|found| found == *text));
    let edited = by_file.into_iter().map(|(path, object_edits)| {
        let manifests = rewrite::open(path)?;
        let changes: Result<Vec<_>, Error> =
            object_edits.into_iter().map(|it| change(path, &manifests, it, applied)).collect();
        Ok((path, manifests.keeping_comments(manifests.edited(&changes?)?)?, manifests))
    });
    let edited = edited.collect::<Result<Vec<_>, Error>>()?;
    let changed = edited.iter().filter(|(_, (text, _), manifests)| text != manifests.text());
    let obstacles = changed.filter_map(|(path, _, manifests)| {
        Some(format!("{}: {}", path.display(), editable::obstacle(path, manifests)?))
    });
    let obstacles = Vec::from_iter(obstacles);
    if !obstacles.is_empty() {
        return Err(Error::new(format!("{}. Nothing was written", obstacles.join(". "))));
    }
    let mut drafts = Vec::new();
    let mut told = Vec::new();
    let unwritten = |path: &Path, cause| Error::in_file(path.display(), format!("{cause}; nothing was written"));
    for (path, (text, strays), manifests) in &edited {
        drafts.extend(manifests.draft(text).map_err(|cause| unwritten(path, cause))?);
        told.push(format!("edited {}", path.display()));
        told.extend(strays.iter().map(|line| {
            format!("{}: the comment from line {line} has lost its field, and now ends its document", path.display())
        }));
    }
    for (path, text) in &new {
        drafts.push(NewFile::write(path, text.as_bytes()).map_err(|cause| unwritten(path, cause))?);
        told.push(format!("created {}", path.display()));
    }
    // As late as can be, to leave an editor the least time to save in between.
    for (.., manifests) in &edited {
        manifests.check_unchanged()?;
    }
    if let Some((taken, _)) = new.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(Error::in_file(taken.display(), "a new manifest would replace this file; nothing was written"));
    }
    NewFile::place_all(&drafts).map(|()| told)
}

/// An object's index in its file, and its edited value. The edits are made to the object as it is
/// written, which may lack what we filled in as we read it.
fn change(
    path: &Path,
    manifests: &ManifestFile,
    object_edit: &ObjectEdit,
    applied: &World,
) -> Result<(usize, Value), Error> {
    let line = object_edit.edits.iter().find_map(|edit| edit.origin.as_ref()).map_or(0, |origin| origin.line);
    let key = &object_edit.key;
    let is_it = |value: &Value| {
        let metadata = &value["metadata"];
        [metadata["name"].text(), metadata["generateName"].text()].contains(&&*key.name)
            && [&*key.kind, ""].contains(&value["kind"].text())
            && (key.namespace.is_empty() || [&*key.namespace, ""].contains(&metadata["namespace"].text()))
    };
    let found = manifests.objects().iter().enumerate().find(|(_, it)| it.line == line && is_it(&it.value));
    let edited = found.and_then(|(index, written)| {
        Some((
            index,
            object_edit
                .edits
                .iter()
                .try_fold(written.value.clone(), |it, edit| remedy_edits::edited(edit, it, &applied.objects))?,
        ))
    });
    edited.ok_or_else(|| {
        Error::at_line(&path.display().to_string(), line, format!("{key} is no longer here; nothing was written"))
    })
}
