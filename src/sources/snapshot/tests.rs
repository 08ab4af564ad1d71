//! Redaction takes nothing that the simulation reads.

use std::path::Path;

use super::line;
use crate::Check;
use crate::json::Value;
use crate::json::redacted::REDACTED;
use crate::model::k8s::pod;
use crate::sources::files::{parse_yaml, read_text};

/// The findings, with each object of the recorded cluster written as `write` has it.
fn findings(recording: &Path, write: fn(Value) -> String) -> Vec<Value> {
    let mut check = Check::new();
    for entry in recording.join("cluster").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() || path.ends_with("version.json") {
            check = check.path(path);
            continue;
        }
        let documents = parse_yaml(&read_text(&path).unwrap()).unwrap();
        let objects = documents.into_iter().flat_map(|it| it["items"].as_array().cloned().unwrap_or(vec![it]));
        let lines = Vec::from_iter(objects.filter(Value::is_object).map(write));
        check = check.text(format!("{}.jsonl", path.display()), lines.join("\n"));
    }
    let case: Value = serde_json::from_str(&read_text(&recording.join("case.json")).unwrap()).unwrap();
    for pair in case["args"].items().chunks(2) {
        let value = pair[1].text();
        check = match pair[0].text() {
            "--from" => check.from(value),
            "--to" => check.to(value),
            "--distro" => check.distro(value),
            "--merge" => check.merge(value),
            "--drain" => check.drain(value),
            "--apply" => check.apply(recording.join(value)),
            "--delete" => check.delete(recording.join(value)),
            other => panic!("{other}"),
        };
    }
    check.run().unwrap().findings.iter().map(Value::encode).collect()
}

/// The one documented limit: a snapshot has no commands to follow a start-up by.
fn hide_commands(value: &mut Value) {
    if pod::component(value).is_some() {
        return;
    }
    value.items_mut().iter_mut().for_each(hide_commands);
    for (name, field) in value.entries_mut() {
        match name {
            "command" | "args" => field.items_mut().fill(REDACTED.into()),
            _ => hide_commands(field),
        }
    }
}

#[test]
fn every_recording_gives_the_same_findings_when_it_is_redacted() {
    let mut compared = 0;
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings").read_dir().unwrap() {
        let recording = entry.unwrap().path();
        if !recording.join("case.json").exists() {
            continue;
        }
        let whole = findings(&recording, |mut object| {
            hide_commands(&mut object);
            object.to_string()
        });
        let redacted = findings(&recording, line);
        for (whole, redacted) in whole.iter().zip(&redacted) {
            assert_eq!(whole, redacted, "{}", recording.display());
        }
        assert_eq!(whole.len(), redacted.len(), "{}", recording.display());
        compared += whole.len();
    }
    assert!(compared > 100, "{compared}");
}
