//! Edits a file of manifests in place, and leaves alone every byte that need not change.
//!
//! The parser's spans say where each value is written, and an edit splices text there. No result is trusted until the
//! loader's own reader has found in it exactly what was asked for.

mod align;
mod block;
mod comments;
mod edit;
mod emit;
mod file;
mod flow;
mod layout;
mod moved_text;
mod moves;
mod objects;
mod scalar;
mod section;
mod source;
pub(crate) mod tree;

use std::collections::BTreeMap;
use std::path::Path;

pub(crate) use self::emit::to_yaml;
use self::file::FileOnDisk;
use self::layout::Indentation;
use self::objects::ObjectPosition;
use self::section::FileSection;
use self::source::SourceText;
use super::syntax;
use crate::disk::NewFile;
use crate::error::Error;
use crate::json::Value;

/// A file of manifests, as it was when it was opened for editing.
pub(crate) struct ManifestFile {
    name: String,
    saved: FileOnDisk,
    sections: Vec<FileSection>,
    objects: Vec<WrittenObject>,
    addresses: Vec<ObjectPosition>,
}

/// An object as its file has it, with nothing filled in: a document, or an item of a List.
#[derive(Clone, Debug)]
pub(crate) struct WrittenObject {
    /// The line that the loader gives as the object's origin.
    pub(crate) line: usize,
    pub(crate) value: Value,
}

pub(crate) fn open(path: &Path) -> Result<ManifestFile, Error> {
    let name = path.display().to_string();
    let saved = FileOnDisk::read(path)?;
    let sections = section::read(&name, saved.format, &saved.text)?;
    let (objects, addresses) = objects::find(&saved.text, &sections).into_iter().unzip();
    Ok(ManifestFile { name, saved, sections, objects, addresses })
}

impl ManifestFile {
    /// The file's text, decoded and without its byte order mark.
    pub(crate) fn text(&self) -> &str {
        &self.saved.text
    }

    /// Every document, whether it is an object or not.
    pub(crate) fn documents(&self) -> impl Iterator<Item = &Value> {
        self.sections.iter().flat_map(|section| &section.values)
    }

    pub(crate) fn objects(&self) -> &[WrittenObject] {
        &self.objects
    }

    /// The text once each of these `objects` has its new value.
    pub(crate) fn edited(&self, changes: &[(usize, Value)]) -> Result<String, Error> {
        let wanted = self.wanted(changes)?;
        let usual = Indentation::default().as_in(&self.sections);
        let (source, mut text, mut at) = (SourceText(self.text()), String::new(), 0);
        for (index, section) in self.sections.iter().enumerate() {
            if let Some(values) = wanted.get(&index) {
                text += source.get(at..section.range.start);
                text += &section.edited(values, usual.as_in([section]))?;
                at = section.range.end;
            }
        }
        text += source.after(at);
        let meant = self.sections.iter().enumerate().flat_map(|(at, it)| wanted.get(&at).unwrap_or(&it.values));
        let sections = section::read(&self.name, self.saved.format, &text)?;
        if !sections.iter().flat_map(|section| &section.values).eq(meant) {
            return Err(Error::at_line(&self.name, 1, section::WOULD_CHANGE_MORE));
        }
        Ok(text)
    }

    /// Puts each comment that an edited text lacks at the end of its document. Returns the lines that those were on.
    pub(crate) fn keeping_comments(&self, edited: String) -> Result<(String, Vec<usize>), Error> {
        let sections = section::read(&self.name, self.saved.format, &edited)?;
        let (source, mut text, mut at, mut lines) = (SourceText(&edited), String::new(), 0, Vec::new());
        for (old, new) in self.sections.iter().zip(&sections).filter(|(old, new)| old.text != new.text) {
            text += source.get(at..new.range.end);
            at = new.range.end;
            for (line, comment) in comments::lost(old, new) {
                let ending = source.line_break(at);
                text += &[if text.ends_with('\n') { "" } else { ending }, comment, ending].concat();
                lines.push(line);
            }
        }
        text += source.after(at);
        let Some(&first) = lines.first() else { return Ok((edited, lines)) };
        let again = section::read(&self.name, self.saved.format, &text)?;
        let is_right = again.iter().map(|it| &it.values).eq(sections.iter().map(|it| &it.values));
        is_right.then_some((text, lines)).ok_or_else(|| Error::at_line(&self.name, first, section::WOULD_CHANGE_MORE))
    }

    /// Writes a draft with the new text, or gives `None` if the file has this text already.
    pub(crate) fn draft(&self, text: &str) -> std::io::Result<Option<NewFile>> {
        self.saved.draft(text)
    }

    /// Fails if the file has changed since it was opened.
    pub(crate) fn check_unchanged(&self) -> Result<(), Error> {
        self.saved.check_unchanged().map_err(|cause| Error::in_file(&self.name, cause))
    }

    /// The documents that each changed section is to hold.
    fn wanted(&self, changes: &[(usize, Value)]) -> Result<BTreeMap<usize, Vec<Value>>, Error> {
        let mut wanted = BTreeMap::new();
        for (index, value) in changes {
            let missing = || Error::in_file(&self.name, format!("there is no object number {index}"));
            let (object, address) = self.objects.get(*index).zip(self.addresses.get(*index)).ok_or_else(missing)?;
            if !value.is_object() {
                return Err(Error::at_line(&self.name, object.line, "an object can only become another object"));
            }
            let section = self.sections.get(address.section).ok_or_else(missing)?;
            let values = wanted.entry(address.section).or_insert_with(|| section.values.clone());
            let slot = values.get_mut(address.document).and_then(|root| root.pointer_mut(&address.pointer));
            let slot = slot.ok_or_else(missing)?;
            slot.clone_from(value);
            syntax::make_numbers_whole(slot);
        }
        Ok(wanted)
    }
}

#[cfg(test)]
mod tests;
