//! Finds the pod shapes that a selector selects, without trying it on each one.
//!
//! A data structure: it follows nothing upstream.

use foldhash::HashMap;

use super::ids::{IdVec, ShapeId};
use crate::json::Value;
use crate::model::k8s::selector;

/// The pod shapes, by namespace and label.
pub(crate) struct LabelIndex<'a> {
    labels: IdVec<ShapeId, &'a Value>,
    namespaces: HashMap<&'a str, NamespaceIndex<'a>>,
}

/// The pod shapes of one namespace, by label.
#[derive(Default)]
struct NamespaceIndex<'a> {
    all: Vec<ShapeId>,
    by_label: HashMap<(&'a str, &'a str), Vec<ShapeId>>,
}

impl<'a> LabelIndex<'a> {
    /// Indexes each shape's namespace and labels, which come in the order of their ids.
    pub(crate) fn new(shapes: impl Iterator<Item = (&'a str, &'a Value)>) -> Self {
        let mut index = Self { labels: IdVec::default(), namespaces: HashMap::default() };
        for (namespace, labels) in shapes {
            let number = index.labels.push(labels);
            let namespace = index.namespaces.entry(namespace).or_default();
            namespace.all.push(number);
            labels
                .entries()
                .for_each(|(key, value)| namespace.by_label.entry((key, value.text())).or_default().push(number));
        }
        index
    }

    pub(crate) fn namespaces(&self) -> impl Iterator<Item = &'a str> {
        self.namespaces.keys().copied()
    }

    /// The shapes that a selector selects, in order. A missing selector selects nothing, and an empty one everything.
    pub(crate) fn select<'s>(&'s self, namespace: &str, selector: &'s Value) -> Vec<ShapeId> {
        let Some(namespace) = self.namespaces.get(namespace).filter(|_| !selector.is_null()) else {
            return Vec::new();
        };
        let having =
            |key: &'s str, value: &'s str| namespace.by_label.get(&(key, value)).map_or(&[][..], Vec::as_slice);
        let exact = selector["matchLabels"].entries().map(|(key, value)| vec![having(key, value.text())]);
        let listed = selector["matchExpressions"].items().iter().filter(|it| it["operator"] == "In");
        let listed = listed.map(|it| it["values"].texts().map(|value| having(it["key"].text(), value)).collect());
        let fewest = exact.chain(listed).min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let candidates = fewest.unwrap_or_else(|| vec![&namespace.all]).into_iter().flatten().copied();
        let mut selected: Vec<ShapeId> =
            candidates.filter(|&it| selector::selects(selector, self.labels[it])).collect();
        selected.sort_unstable();
        selected.dedup();
        selected
    }
}
