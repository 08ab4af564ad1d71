//! Reads objects from files, folders and standard input.
//!
//! One thread cuts the input into pieces, each a document or one item of a List, while the others
//! decode them. No tree of a whole file is ever built.

mod decode;
mod piece;
mod split_json;
mod split_yaml;
mod syntax;
mod text;
mod walk;
mod yaml;
mod yaml_scalar;

use std::io::Read;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};

use rayon::prelude::*;

pub(crate) use self::decode::Purpose;
use self::decode::{Decoded, Entry};
use self::piece::{Format, Piece, Role, Stop};
use super::inventory::Inventory;
use super::oci_layout;
use crate::error::Error;

const BATCH_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub(crate) enum Input {
    /// A file or a folder, or `-` for standard input.
    Path(PathBuf),
    Text {
        name: String,
        text: String,
    },
}

impl Input {
    pub(crate) fn is_standard_input(&self) -> bool {
        matches!(self, Self::Path(path) if path.as_os_str() == "-")
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Path(_) if self.is_standard_input() => "standard input".into(),
            Self::Path(path) => path.display().to_string(),
            Self::Text { name, .. } => name.clone(),
        }
    }
}

pub(crate) fn load(inputs: &[Input], purpose: Purpose) -> Result<Inventory, Error> {
    let mut inventory = Inventory::default();
    let mut files = Vec::new();
    for input in inputs {
        match input {
            Input::Path(path) if path.is_dir() => {
                let found = walk::folder(path)?;
                files.extend(found.manifests.into_iter().map(Input::Path));
                inventory.other_files.extend(found.others.iter().map(|path| path.display().to_string()));
                for layout in found.image_layouts {
                    oci_layout::read(&layout, &mut inventory.images)?;
                }
            }
            _ => files.push(input.clone()),
        }
    }
    std::thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel(4);
        scope.spawn(move || split_all(&files, &sender));
        // Items of a typed list have no kind of their own, and the list's may come after them.
        let mut kindless = Vec::new();
        for batch in batches {
            let decoded: Vec<_> = batch?.into_par_iter().map(|piece| decode::piece(piece, purpose)).collect();
            for piece in decoded {
                let entries: Vec<Entry> = match piece? {
                    Decoded::Kindless(piece) => {
                        kindless.push(piece);
                        continue;
                    }
                    Decoded::Item(entries) => entries,
                    Decoded::Document(entries, list) => {
                        let items = kindless.par_drain(..).map(|item| decode::list_item(&item, &list, purpose));
                        let items: Vec<_> = items.collect();
                        items.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().chain(entries).collect()
                    }
                };
                entries.into_iter().try_for_each(|entry| entry.add_to(&mut inventory))?;
            }
        }
        Ok(())
    })?;
    Ok(inventory)
}

fn split_all(files: &[Input], sender: &mpsc::SyncSender<Result<Vec<Piece>, Error>>) {
    let (mut batch, mut size) = (Vec::new(), 0);
    let mut emit = |piece: Piece| {
        size += piece.text.len() + size_of::<Piece>();
        batch.push(piece);
        if size >= BATCH_BYTES {
            size = 0;
            sender.send(Ok(std::mem::take(&mut batch))).map_err(|_| Stop::NotWanted)?;
        }
        Ok(())
    };
    let result = files.iter().try_for_each(|file| split(file, &mut emit));
    // The pieces before a fault go first, since one of them may hold its real cause.
    if sender.send(Ok(batch)).is_ok()
        && let Err(Stop::Failed(error)) = result
    {
        sender.send(Err(error)).ok();
    }
}

fn split(input: &Input, emit: &mut dyn FnMut(Piece) -> Result<(), Stop>) -> Result<(), Stop> {
    let file: Arc<str> = input.name().into();
    let raw: Box<dyn Read + '_> = match input {
        Input::Text { text, .. } => Box::new(text.as_bytes()),
        Input::Path(_) if input.is_standard_input() => Box::new(std::io::stdin().lock()),
        Input::Path(path) => Box::new(std::fs::File::open(path).map_err(|cause| Error::in_file(&file, cause))?),
    };
    let (format, reader) = text::open(raw).map_err(|cause| Error::in_file(&file, cause))?;
    let blank = Piece { file, format, role: Role::Document, line: 1, cut: None, text: Vec::new() };
    match format {
        Format::Json => split_json::split(reader, blank, emit),
        Format::Yaml => split_yaml::split(reader, blank, emit),
    }
}

#[cfg(test)]
mod tests;
