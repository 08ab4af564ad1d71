//! Finds the comments that an edit has taken away with their fields.

use std::collections::HashMap;
use std::ops::Range;

use super::section::FileSection;
use super::source::SourceText;
use super::tree::{NodeStyle, YamlNode};
use crate::yaml::piece::count_lines;

/// The comments of `old` that `new` lacks, each with its line in the old file.
pub(super) fn lost<'a>(old: &'a FileSection, new: &FileSection) -> Vec<(usize, &'a str)> {
    let mut left: HashMap<&str, usize> = HashMap::new();
    all(new).into_iter().for_each(|(_, text)| *left.entry(text).or_default() += 1);
    let mut lost = Vec::new();
    for (at, text) in all(old) {
        match left.get_mut(text) {
            Some(count @ 1..) => *count -= 1,
            _ => lost.push((old.piece.line + count_lines(SourceText(&old.text).get(0..at).as_bytes()), text)),
        }
    }
    lost
}

fn all(section: &FileSection) -> Vec<(usize, &str)> {
    let source = SourceText(&section.text);
    let mut scalars: Vec<Range<usize>> = Vec::new();
    let mut note = |node: &YamlNode| match node.form {
        NodeStyle::Scalar(_) => scalars.push(node.range.clone()),
        NodeStyle::BlockScalar => scalars.push(source.next_line(node.range.start)..node.range.end),
        _ => {}
    };
    section.roots.iter().for_each(|root| root.walk(&mut note));
    let (mut comments, mut end) = (Vec::new(), 0);
    for (at, _) in section.text.match_indices('#') {
        let is_in_a_scalar = scalars.get(scalars.partition_point(|it| it.end <= at)).is_some_and(|it| it.contains(&at));
        if at >= end && !is_in_a_scalar && source.get(0..at).chars().next_back().is_none_or(char::is_whitespace) {
            end = source.line_end(at);
            comments.push((at, source.get(at..end).trim_end()));
        }
    }
    comments
}
