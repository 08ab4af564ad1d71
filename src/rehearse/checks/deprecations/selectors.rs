//! Finds where an object selects a node label, going by the names of its fields, since its schema is not known.

use crate::json::Value;

/// A label's name selects nothing under these fields, or under one with such a word in its name.
const IDLE_FIELDS: [&str; 7] = ["comment", "managedFields", "message", "metadata", "notes", "status", "summary"];
const IDLE_WORDS: [&str; 4] = ["annotations", "description", "taint", "toleration"];
const SELECTING_WORDS: [&str; 3] = ["affinity", "match", "selector"];

/// How much an object depends on a node label, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LabelReliance {
    /// It sets or prefers the label, or the new one stands in for it.
    Slight,
    Avoids,
    Requires,
}

/// A place in an object that names the label.
pub(super) struct LabelMention {
    pub(super) pointer: String,
    pub(super) reliance: LabelReliance,
}

/// What the fields above a value say about how it is used.
#[derive(Clone, Default)]
struct SelectorContext<'a> {
    pointer: String,
    is_in_selector: bool,
    is_optional: bool,
    /// The nearest list of which a node must meet one item.
    terms: &'a [Value],
    /// The nearest list of which it must meet all.
    requirements: &'a [Value],
}

/// The first mention of the label that depends on it the most. `instead` is the label that takes its place.
pub(super) fn worst(value: &Value, label: &str, instead: Option<&str>) -> Option<LabelMention> {
    let mut search = LabelSearch { label, instead, found: Vec::new() };
    search.visit(value, &SelectorContext::default());
    search.found.into_iter().rev().max_by_key(|it| it.reliance)
}

pub(super) fn requires(value: &Value, label: &str) -> bool {
    worst(value, label, None).is_some_and(|it| it.reliance == LabelReliance::Requires)
}

pub(super) fn is_selecting(field: &str) -> bool {
    has_any(field, &SELECTING_WORDS)
}

pub(super) fn is_idle(field: &str) -> bool {
    IDLE_FIELDS.contains(&field) || has_any(field, &IDLE_WORDS)
}

pub(super) fn below(pointer: &str, field: &str) -> String {
    format!("{pointer}/{}", field.replace('~', "~0").replace('/', "~1"))
}

fn has_any(field: &str, words: &[&str]) -> bool {
    let field = field.to_ascii_lowercase();
    words.iter().any(|word| field.contains(word))
}

/// Walks an object, and collects the places that name one label.
struct LabelSearch<'a> {
    label: &'a str,
    instead: Option<&'a str>,
    found: Vec<LabelMention>,
}

impl LabelSearch<'_> {
    fn visit<'v>(&mut self, value: &'v Value, place: &SelectorContext<'v>) {
        match value {
            Value::String(text) => {
                for (reliance, selector) in in_text(text, self.label, place.is_in_selector) {
                    let is_alike = |new| in_text(selector, new, true).any(|(other, _)| other == reliance);
                    let is_all_of = selector.contains("&&") && !selector.contains("||");
                    let is_ready =
                        self.instead.is_some_and(is_alike) && (reliance == LabelReliance::Avoids || !is_all_of);
                    self.record(if is_ready { LabelReliance::Slight } else { reliance }, &place.pointer, place);
                }
            }
            Value::Array(items) => {
                let is_all_of = place.pointer.rsplit('/').next().is_some_and(|field| has_any(field, &["expressions"]));
                let list = if is_all_of {
                    SelectorContext { requirements: items, ..place.clone() }
                } else if place.is_in_selector {
                    SelectorContext { terms: items, requirements: &[], ..place.clone() }
                } else {
                    place.clone()
                };
                for (index, item) in items.iter().enumerate() {
                    self.visit(
                        item,
                        &SelectorContext { pointer: format!("{}/{index}", place.pointer), ..list.clone() },
                    );
                }
            }
            // A taint or a toleration, whatever its list is called.
            _ if value["effect"].is_string() => {}
            _ if value["key"] == self.label => self.record(reliance_of(value), &below(&place.pointer, "key"), place),
            _ => {
                for (name, field) in value.entries() {
                    self.visit_field(name, field, place);
                }
            }
        }
    }

    fn visit_field<'v>(&mut self, name: &str, field: &'v Value, place: &SelectorContext<'v>) {
        if name == self.label {
            let sets_it = !place.is_in_selector && place.pointer.to_ascii_lowercase().ends_with("labels");
            self.record(if sets_it { LabelReliance::Slight } else { LabelReliance::Requires }, &place.pointer, place);
        } else if !is_idle(name) {
            let inner = SelectorContext {
                pointer: below(&place.pointer, name),
                is_in_selector: place.is_in_selector || is_selecting(name),
                is_optional: place.is_optional || name.starts_with("preferred"),
                ..*place
            };
            self.visit(field, &inner);
        }
    }

    fn record(&mut self, reliance: LabelReliance, pointer: &str, place: &SelectorContext<'_>) {
        let stands_in = |new: &str| match reliance {
            LabelReliance::Avoids => {
                place.requirements.iter().any(|it| it["key"] == new && reliance_of(it) == reliance)
            }
            _ => place.terms.iter().any(|term| requires(term, new) && !requires(term, self.label)),
        };
        let is_slight = place.is_optional || self.instead.is_some_and(stands_in);
        self.found.push(LabelMention {
            pointer: pointer.into(),
            reliance: if is_slight { LabelReliance::Slight } else { reliance },
        });
    }
}

fn reliance_of(requirement: &Value) -> LabelReliance {
    match requirement["operator"].text() {
        "DoesNotExist" | "NotIn" => LabelReliance::Avoids,
        _ => LabelReliance::Requires,
    }
}

/// Each use of the label in an expression, a command or embedded YAML, with the text of the selector around it.
fn in_text<'a>(text: &'a str, label: &'a str, is_selector: bool) -> impl Iterator<Item = (LabelReliance, &'a str)> {
    let is_name = |it: char| it.is_ascii_alphanumeric() || "-_./".contains(it);
    text.match_indices(label).filter_map(move |(offset, _)| {
        let head = &text[..offset];
        let tail = &text[offset + label.len()..];
        let line = head.rsplit('\n').next().unwrap_or_default().trim_start();
        if head.ends_with(is_name) || tail.starts_with(is_name) || line.starts_with('#') {
            return None;
        }
        let marks = [' ', '"', '\''];
        let before = line.trim_end_matches(marks);
        let after = tail.trim_start_matches(marks);
        let is_written_as_one = text.trim() == label
            || ["has(", "!", " -l", "selector", "selector=", "key:", "key\":"].iter().any(|it| before.ends_with(it))
            || ["=", "!=", ": ", ":\n", ":\"", "in (", "in {", "notin ("].iter().any(|it| after.starts_with(it));
        let (selector, is_idle) = around(text, offset);
        let is_negated = before.trim_end_matches("has(").trim_end().ends_with('!')
            || ["!=", "notin", "not in"].iter().any(|it| after.starts_with(it));
        let reliance = if is_negated { LabelReliance::Avoids } else { LabelReliance::Requires };
        ((is_selector || is_written_as_one) && !is_idle).then_some((reliance, selector))
    })
}

/// The stretch between the words that head a selector or a toleration, and whether it is the latter's.
fn around(text: &str, offset: usize) -> (&str, bool) {
    const HEADINGS: [(&str, bool); 4] =
        [("selector", false), ("affinity", false), ("taint", true), ("toleration", true)];
    let lower = text.to_ascii_lowercase();
    let above = HEADINGS.iter().filter_map(|(word, is_idle)| Some((lower[..offset].rfind(word)?, *is_idle))).max();
    let end =
        HEADINGS.iter().filter_map(|(word, _)| lower[offset..].find(word)).min().map_or(text.len(), |it| offset + it);
    let (start, is_idle) = above.unwrap_or_default();
    (&text[start..end], is_idle)
}
