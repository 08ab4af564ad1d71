//! Learns how a file indents, so that new lines look like its own.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::section::FileSection;
use super::source::SourceText;
use super::tree::{EntryKey, NodeStyle, YamlNode};

/// How far a file indents each kind of nesting.
#[derive(Clone, Copy)]
pub(super) struct Indentation {
    /// The columns from a key to the keys under it.
    pub(super) mapping: usize,
    /// The columns from a key to the dashes under it.
    pub(super) list: usize,
    /// The columns from a dash to its item.
    pub(super) item: usize,
    /// Whether a string of several lines may be written with `|`.
    pub(super) block_scalars: bool,
}

impl Default for Indentation {
    fn default() -> Self {
        Self { mapping: 2, list: 0, item: 2, block_scalars: true }
    }
}

impl Indentation {
    /// What these sections do most often. Where they give no example, `self` stands.
    pub(super) fn as_in<'a>(self, sections: impl IntoIterator<Item = &'a FileSection>) -> Self {
        let [mut mapping, mut list, mut item] = [const { BTreeMap::<usize, usize>::new() }; 3];
        for section in sections {
            let source = SourceText(&section.text);
            let mut count = |node: &YamlNode| {
                for entry in node.entries.iter().filter(|entry| entry.value.form == NodeStyle::Block) {
                    let Some(first) = entry.value.entries.first() else { continue };
                    let (tally, least) = match (&entry.key, &first.key) {
                        (EntryKey::Item, _) => (&mut item, 2),
                        (_, EntryKey::Item) => (&mut list, 0),
                        _ => (&mut mapping, 1),
                    };
                    let step = source.column(first.start).saturating_sub(source.column(entry.start));
                    *tally.entry(step.max(least)).or_default() += 1;
                }
            };
            section.roots.iter().for_each(|root| root.walk(&mut count));
        }
        let usual = |tally: BTreeMap<usize, usize>, otherwise| {
            tally.into_iter().min_by_key(|(_, count)| Reverse(*count)).map_or(otherwise, |(step, _)| step)
        };
        Self {
            mapping: usual(mapping, self.mapping),
            list: usual(list, self.list),
            item: usual(item, self.item),
            ..self
        }
    }
}
