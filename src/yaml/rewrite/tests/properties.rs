use super::generate::{Generator, Line};
use super::*;
use crate::json::json;

const CASES: u64 = 500;

/// What one edit is allowed to disturb.
struct Edit {
    /// The field that is set or removed, or the collection that gains an entry.
    field: String,
    is_addition: bool,
    /// The collection that an entry is added to or removed from.
    holder: Option<String>,
}

fn pointers(value: &Value, path: String, all: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            let step = |key: &str| key.replace('~', "~0").replace('/', "~1");
            fields.iter().for_each(|(key, child)| pointers(child, format!("{path}/{}", step(key)), all));
        }
        Value::Array(items) => {
            items.iter().zip(0..).for_each(|(it, index)| pointers(it, format!("{path}/{index}"), all))
        }
        _ => {}
    }
    all.push(path);
}

fn change(generator: &mut Generator, root: &mut Value) -> Edit {
    let mut all = Vec::new();
    pointers(root, String::new(), &mut all);
    let field = generator.rng.choice(all).unwrap();
    let (new, key, action) = (generator.value(2), generator.word("added"), generator.rng.u8(..3));
    let (holder, step) = field.rsplit_once('/').unwrap_or_default();
    let is_only_field = holder.is_empty() && root.as_object().unwrap().len() == 1;
    let added = Edit { field: field.clone(), is_addition: true, holder: Some(field.clone()) };
    match root.pointer_mut(&field).unwrap() {
        Value::Object(fields) if action == 0 || field.is_empty() => *fields.slot(&key) = new,
        Value::Array(items) if action == 0 => items.insert(generator.rng.usize(..=items.len()), new),
        _ if action == 1 && !is_only_field => {
            match root.pointer_mut(holder).unwrap() {
                Value::Array(items) => drop(items.remove(step.parse().unwrap())),
                fields => drop(fields.as_object_mut().unwrap().remove(step)),
            }
            return Edit { holder: Some(holder.into()), is_addition: false, ..added };
        }
        slot => {
            // A new name, or nothing left in common, would make an item another item.
            *slot = if step == "name" || slot.get("name").is_some() { json!(key) } else { new };
            let is_name = step == "name";
            return Edit {
                field: if is_name { holder.into() } else { field.clone() },
                is_addition: false,
                holder: None,
            };
        }
    }
    added
}

fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Edit {
    /// Whether the line is one of the edited field's own, or holds that field among others.
    fn owns(&self, line: &Line) -> bool {
        let Some(field) = &line.field else { return false };
        !self.is_addition && (is_within(field, &self.field) || (line.is_flow && is_within(&self.field, field)))
    }

    /// A collection's own line also changes when it starts or stops being empty, and a dash moves to its first entry.
    fn may_change(&self, line: &Line) -> bool {
        let Some((field, holder)) = line.field.as_ref().zip(self.holder.as_ref()) else { return self.owns(line) };
        self.owns(line) || field == holder || (line.is_flow && is_within(holder, field))
    }

    fn may_move_dash(&self, line: &Line) -> bool {
        line.field.as_ref().zip(self.holder.as_ref()).is_some_and(|(field, holder)| is_within(field, holder))
    }
}

/// Edits `text`, and checks that the result means `wanted`, has the same line endings, and needs no more edits.
fn rewritten(seed: u64, text: &str, wanted: &[Value]) -> String {
    let after = edited(&opened(text), wanted).unwrap_or_else(|error| panic!("{seed}: {error}\n{text}\n{wanted:?}"));
    let again = opened(&after);
    assert_eq!(values(&again), wanted, "{seed}");
    assert_eq!(edited(&again, wanted).unwrap(), after, "{seed}");
    let returns = if text.contains('\r') { after.matches('\n').count() } else { 0 };
    assert_eq!(after.matches("\r\n").count(), returns, "{seed}");
    after
}

fn joined(generator: &mut Generator) -> String {
    let ending = if generator.one_in(3) { "\r\n" } else { "\n" };
    generator.unowned("# end".into());
    let lines: Vec<_> = generator.lines.iter().map(|line| line.text.as_str()).collect();
    lines.join(ending) + if generator.one_in(4) { "" } else { ending }
}

#[test]
fn an_edit_alters_nothing_but_its_field() {
    for seed in 0..CASES {
        let mut generator = Generator::new(seed);
        let (mut documents, mut edits) = (Vec::new(), Vec::new());
        for _ in 0..generator.rng.usize(1..3) {
            generator.unowned("---".into());
            let mut value = generator.block(false, String::new(), "", 3);
            edits.push((change(&mut generator, &mut value), generator.lines.len()));
            documents.push(value);
        }
        let text = joined(&mut generator);
        let after = rewritten(seed, &text, &documents);
        let context = format!("seed {seed}\n{text}\n=====\n{after}");
        assert_eq!(text.ends_with('\n'), after.ends_with('\n'), "{context}");

        let mut remaining = after.lines();
        for (index, line) in generator.lines.iter().enumerate() {
            let (edit, _) = edits.iter().find(|(_, end)| index < *end).unwrap_or(&edits[0]);
            if let Some((_, note)) = line.text.split_once("# note").filter(|_| !edit.owns(line)) {
                assert!(after.contains(&format!("# note{note}")), "lost note{note} in {context}");
            }
            let undashed = |text: &str| text.trim_start_matches([' ', '-']).to_owned();
            let is_it = |text: &str| {
                text == line.text
                    || (edit.may_move_dash(line)
                        && text.len() == line.text.len()
                        && undashed(text) == undashed(&line.text))
            };
            assert!(edit.may_change(line) || remaining.any(is_it), "changed {:?} in {context}", line.text);
        }
        let notes = after.split("# note").skip(1).map(|rest| rest.split(';').next().unwrap());
        assert!(notes.clone().all(|note| notes.clone().filter(|it| *it == note).count() == 1), "{context}");
    }
}

#[test]
fn many_edits_at_once_reach_their_target_through_anchors_and_json() {
    for seed in 0..CASES {
        let mut generator = Generator::new(seed);
        generator.anchors = generator.rng.bool().then(Vec::new);
        let mut value = generator.block(false, String::new(), "", 3);
        let text = match generator.rng.u8(..8) {
            0 => format!("{value}\n"),
            1 => format!("{value:#}\n"),
            _ => joined(&mut generator),
        };
        (0..generator.rng.usize(1..6)).for_each(|_| drop(change(&mut generator, &mut value)));
        let after = rewritten(seed, &text, std::slice::from_ref(&value));
        if text.starts_with('{') {
            assert_eq!(serde_json::from_str::<Value>(&after).unwrap(), value, "{seed}");
        }
    }
}

#[test]
fn any_value_is_read_back_as_it_was_written() {
    let long = "k".repeat(2000);
    let values = (0..CASES * 5).map(|seed| Generator::new(seed).value(4));
    for value in values.chain([json!([{&long: {&long: [1]}}])]) {
        let text = to_yaml(&value);
        let documents = crate::yaml::to_json::parse(&text).unwrap_or_else(|fault| panic!("{fault:?}\n{text}"));
        assert_eq!(documents[0].value, value, "{text}");
    }
}
