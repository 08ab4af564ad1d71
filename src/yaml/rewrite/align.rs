//! Decides which item of a list becomes which.

use std::mem::discriminant;

use crate::json::Value;

/// Above this many comparisons, items are paired by position.
const MOST_COMPARISONS: usize = 1 << 20;
/// More than any run of mere likenesses is worth.
const SAME: u64 = 1 << 20;

/// For each new item, the old one that it is written over. The order of the old ones is kept.
pub(super) fn origins(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let is_same =
        |(old, new): &(&Value, &Value)| old == new || (old.get("metadata").is_some() && is_namesake(old, new));
    let head = old.iter().zip(new).take_while(is_same).count();
    let (old, new) = (old.get(head..).unwrap_or_default(), new.get(head..).unwrap_or_default());
    let middle = if old.len().saturating_mul(new.len()) > MOST_COMPARISONS {
        (0..new.len()).map(|index| (index < old.len()).then_some(index)).collect()
    } else {
        best_pairs(old, new)
    };
    (0..head).map(Some).chain(middle.into_iter().map(|origin| Some(head + origin?))).collect()
}

/// The longest common subsequence, weighted by likeness.
fn best_pairs(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let width = new.len() + 1;
    let mut best = vec![0; (old.len() + 1) * width];
    let at = |best: &[u64], row: usize, column: usize| best.get(row * width + column).copied().unwrap_or_default();
    for (row, before) in old.iter().enumerate().rev() {
        for (column, after) in new.iter().enumerate().rev() {
            let paired = likeness(before, after) + at(&best, row + 1, column + 1);
            let score = paired.max(at(&best, row + 1, column)).max(at(&best, row, column + 1));
            if let Some(cell) = best.get_mut(row * width + column) {
                *cell = score;
            }
        }
    }
    let (mut origins, mut row) = (Vec::new(), 0);
    while let Some((before, after)) = old.get(row).zip(new.get(origins.len())) {
        let (column, likeness) = (origins.len(), likeness(before, after));
        if likeness > 0 && at(&best, row, column) == likeness + at(&best, row + 1, column + 1) {
            origins.push(Some(row));
            row += 1;
        } else if at(&best, row, column) == at(&best, row + 1, column) {
            row += 1;
        } else {
            origins.push(None);
        }
    }
    origins.resize(new.len(), None);
    origins
}

fn name(item: &Value) -> Option<&Value> {
    item.get("name").or_else(|| item.get("metadata")?.get("name"))
}

fn is_namesake(old: &Value, new: &Value) -> bool {
    name(old).is_some() && name(old) == name(new)
}

fn likeness(old: &Value, new: &Value) -> u64 {
    let shared = old.entries().filter(|(key, value)| new.get(key) == Some(value)).count();
    if old == new {
        SAME + 1
    } else if is_namesake(old, new) {
        SAME
    } else if name(old).is_some() && name(new).is_some() {
        // Another name is another item, unless the rest shows that it was only renamed.
        shared as u64
    } else {
        1 + u64::from(discriminant(old) == discriminant(new)) + shared as u64
    }
}
