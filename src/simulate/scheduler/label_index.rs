//! Finds the pod shapes that a selector selects, without trying it on each one.

use foldhash::HashMap;

use crate::json::Value;
use crate::model::k8s::selector;

pub(crate) struct LabelIndex<'a> {
    labels: Vec<&'a Value>,
    namespaces: HashMap<&'a str, NamespaceIndex<'a>>,
}

#[derive(Default)]
struct NamespaceIndex<'a> {
    all: Vec<usize>,
    by_label: HashMap<(&'a str, &'a str), Vec<usize>>,
}

impl<'a> LabelIndex<'a> {
    /// From each shape's namespace and labels.
    pub(crate) fn new(shapes: impl Iterator<Item = (&'a str, &'a Value)>) -> Self {
        let mut index = Self { labels: Vec::new(), namespaces: HashMap::default() };
        for (number, (namespace, labels)) in shapes.enumerate() {
            let namespace = index.namespaces.entry(namespace).or_default();
            namespace.all.push(number);
            labels
                .entries()
                .for_each(|(key, value)| namespace.by_label.entry((key, value.text())).or_default().push(number));
            index.labels.push(labels);
        }
        index
    }

    pub(crate) fn namespaces(&self) -> impl Iterator<Item = &'a str> {
        self.namespaces.keys().copied()
    }

    /// In order. A missing selector selects nothing, and an empty one everything.
    pub(crate) fn select<'s>(&'s self, namespace: &str, selector: &'s Value) -> Vec<usize> {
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
        let mut selected: Vec<usize> = candidates.filter(|&it| selector::selects(selector, self.labels[it])).collect();
        selected.sort_unstable();
        selected.dedup();
        selected
    }
}
