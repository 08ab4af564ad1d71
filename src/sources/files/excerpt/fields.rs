//! Picks the fields of an object that a finding is about.
//!
//! Evidence often points at a whole pod spec. The cluster's message is more exact, as it names the fields that it
//! objects to, so those are looked for below the pointer. Failing that, the cause or the fix may name one.

use std::collections::HashSet;
use std::ops::Range;

use super::{field, key_name, scalar};
use crate::model::result::finding::{Finding, Role};
use crate::yaml::rewrite::tree::{EntryKey, YamlEntry, YamlNode};

/// The field names that messages use as plain words, or on the way to another field.
const VAGUE: [&str; 16] = [
    "add",
    "containers",
    "drop",
    "exec",
    "key",
    "metadata",
    "name",
    "path",
    "port",
    "ports",
    "securityContext",
    "spec",
    "template",
    "type",
    "value",
    "volumes",
];
/// A plain word too, so the field is meant only where the message quotes its value.
const HOST: &str = "host";
/// The fields that are never to blame when they are `false`.
const PRIVILEGES: [&str; 4] = ["privileged", "hostNetwork", "hostPID", "hostIPC"];
const CONTAINER_LISTS: [&str; 3] = ["containers", "initContainers", "ephemeralContainers"];

/// The parts of a manifest's text that an excerpt shows.
pub(super) struct ShownFields {
    /// Where the field that is most to blame starts.
    pub(super) start: usize,
    /// The byte ranges to show, the most telling first.
    pub(super) shown: Vec<Range<usize>>,
}

pub(super) fn at(finding: &Finding, pointer: &str, object: &YamlNode, text: &str) -> ShownFields {
    let (mut reached, mut node) = (None, object);
    let unshown = |entry: Option<&YamlEntry>| ShownFields {
        start: entry.map_or(object.range.start, |it| it.start),
        shown: vec![],
    };
    for step in pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")) {
        let item = || node.entries.get(step.parse::<usize>().ok()?).filter(|entry| entry.key == EntryKey::Item);
        let Some(entry) = field(node, &step).or_else(item) else { return unshown(reached) };
        (reached, node) = (Some(entry), &entry.value);
    }
    let Some(reached) = reached else { return unshown(None) };
    if key_name(reached) != "spec" {
        return ShownFields { start: reached.start, shown: vec![reached.range()] };
    }
    let mut search = FieldSearch::of(finding, text, &finding.message, node);
    let explanation;
    if search.fields.is_empty() {
        let causes = finding.caused_by.iter().filter(|cause| cause.role == Role::After).map(|it| it.summary.as_str());
        explanation = Vec::from_iter(causes.chain(finding.fix.iter().map(|fix| fix.summary.as_str()))).join(" ");
        search = FieldSearch::of(finding, text, &explanation, node);
    }
    let shown = [search.fields, search.containers].concat();
    ShownFields { start: shown.first().map_or(reached.start, |range| range.start), shown }
}

/// A search of a pod spec for the fields that a finding's words name.
struct FieldSearch<'a> {
    finding: &'a Finding,
    text: &'a str,
    words: HashSet<&'a str>,
    fields: Vec<Range<usize>>,
    /// The `name` of each container that is blamed.
    containers: Vec<Range<usize>>,
}

impl<'a> FieldSearch<'a> {
    /// Searches for the fields of `spec` that `sentences` name.
    fn of(finding: &'a Finding, text: &'a str, sentences: &'a str, spec: &YamlNode) -> Self {
        // A name such as "cni-operator" is one word, and no field's.
        let words = sentences.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let words = words.filter(|word| !word.is_empty() && !VAGUE.contains(word)).collect();
        let mut search = Self { finding, text, words, fields: Vec::new(), containers: Vec::new() };
        search.below(spec);
        search
    }

    fn below(&mut self, node: &YamlNode) {
        for entry in &node.entries {
            if CONTAINER_LISTS.contains(&key_name(entry)) {
                self.among_containers(&entry.value);
            } else if PRIVILEGES.contains(&key_name(entry)) && scalar(&entry.value, self.text) == "false" {
                continue;
            } else if self.words.contains(key_name(entry)) && (key_name(entry) != HOST || self.is_quoted(&entry.value))
            {
                let values = self.quoted_values(&entry.value);
                self.fields.push(if values.is_empty() { entry.range() } else { entry.start..entry.start });
                self.fields.extend(values);
            } else {
                self.below(&entry.value);
            }
        }
    }

    /// The values in a field that the message quotes. Of a long field, these are the lines that
    /// matter.
    fn quoted_values(&self, node: &YamlNode) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        node.walk(&mut |inner| {
            found.extend((inner.entries.is_empty() && self.is_quoted(inner)).then(|| inner.range.clone()));
        });
        found
    }

    fn is_quoted(&self, value: &YamlNode) -> bool {
        self.finding.message.contains(&format!("{:?}", scalar(value, self.text)))
    }

    fn among_containers(&mut self, list: &YamlNode) {
        for (index, container) in list.entries.iter().enumerate() {
            let Some(name) = field(&container.value, "name") else { continue };
            let is_blamed = match &self.finding.container {
                Some(blamed) => *blamed == scalar(&name.value, self.text),
                None => self.is_quoted(&name.value) || self.finding.message.contains(&format!("ontainers[{index}]")),
            };
            if is_blamed {
                self.containers.push(name.range());
                self.below(&container.value);
            }
        }
    }
}
