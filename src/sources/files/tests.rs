use std::io::BufReader;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::json::{Value, json};

fn read(text: &str) -> Result<InputInventory, Error> {
    load(&[Input::Text { name: "test".into(), text: text.into() }], InputPurpose::Cluster.into())
}

fn converted(text: &str) -> Value {
    to_json::parse(text).unwrap().remove(0).value
}

/// The expected values are what kubectl 1.34 printed for the same text.
#[test]
fn scalars_are_read_as_kubectl_reads_them() {
    for (texts, expected) in [
        ("y Y yes Yes YES on On ON true True TRUE", json!(true)),
        ("n N off NO", json!(false)),
        ("~ null Null NULL", json!(null)),
        ("0644 0o644 0O644", json!(420)),
        ("0x1F 0X1f", json!(31)),
        ("0b101 +5 5.", json!(5)),
        ("1_000 1e3 1E3", json!(1000)),
        ("1.0 1_", json!(1)),
        ("-0b11", json!(-3)),
        ("089", json!(89)),
        (".5 +.5", json!(0.5)),
    ] {
        texts.split(' ').for_each(|text| assert_eq!(converted(text), expected, "{text}"));
    }
    for text in "yEs tRue nULL 1:30 2001-12-14 1e400 0x _1 1.2.3 = 1e".split(' ') {
        assert_eq!(converted(text), text);
    }
    assert_eq!(
        converted("[!!str 12, !!int '12', !!float 1, !foo 12, !!bool 'yes', ! 12, 'no']"),
        json!(["12", 12, 1, "12", true, "12", "no"])
    );
    assert_eq!(
        converted("{1: a, yes: b, 0644: c, twice: 1, twice: 2, empty: }"),
        json!({"1": "a", "true": "b", "420": "c", "twice": 2, "empty": null})
    );
    assert_eq!(
        converted("[&b {a: 1, b: 2}, {a: 0, <<: *b, b: 3}, {<<: [{a: 5}, *b]}, {'<<': 1}]"),
        json!([{"a": 1, "b": 2}, {"a": 1, "b": 3}, {"a": 5, "b": 2}, {"<<": 1}])
    );
}

#[test]
fn a_file_that_starts_as_json_may_go_on_as_yaml() {
    let [a, b, c] = objects(vec![json!(1); 3]).try_into().unwrap();
    let block = "apiVersion: a.example/v1\nkind: Thing\nmetadata: {name: block}\n";
    let found = read(&format!("{a}\n# {b}\n---\n# Source: {{chart}}\n{c}\n---\n{block}---\n{b}\n")).unwrap().objects;
    let found = Vec::from_iter(found.iter().map(|it| (&*it.key.name, it.origin.as_ref().unwrap().line)));
    assert_eq!(found, [("n0", 1), ("n2", 5), ("block", 7), ("n1", 11)]);
    for rest in [block, "- kind: Thing\n"] {
        let fault = read(&format!("{a}\n{rest}")).err().unwrap().to_string();
        assert_eq!(fault, "test:2: expected another JSON object or the end of the file");
    }
}

#[test]
fn a_yaml_list_that_is_cut_among_its_items_is_an_error() {
    let text = yaml_list(&objects(vec![json!(1); 2]), "");
    for (end, _) in text.match_indices('\n').skip(1).filter(|(end, _)| end + 1 < text.len()) {
        assert!(read(&text[..=end]).is_err(), "{}", &text[..=end]);
    }
}

fn awkward_value() -> impl Strategy<Value = Value> {
    let text = prop_oneof![r#"[\[\]{}"\\,: &*#\n-]{0,8}"#, Just("items".to_owned()), Just("a: &b c".to_owned())];
    prop_oneof![text.clone().prop_map(Value::from), any::<i32>().prop_map(Value::from)].prop_recursive(
        3,
        12,
        3,
        move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::btree_map(text.clone(), inner, 0..3).prop_map(Value::from_iter),
            ]
        },
    )
}

fn objects(specs: Vec<Value>) -> Vec<Value> {
    let object = |(index, spec)| json!({"apiVersion": "a.example/v1", "kind": "Thing", "metadata": {"name": format!("n{index}")}, "spec": spec});
    specs.into_iter().enumerate().map(object).collect()
}

fn yaml_list(objects: &[Value], indent: &str) -> String {
    let item = |object: &Value| {
        let fields = object.as_object().unwrap().iter().map(|(key, value)| format!("{key}: {value}\n"));
        format!("{indent}- {}# note\n\n", fields.collect::<Vec<_>>().join(&format!("{indent}  ")))
    };
    format!("apiVersion: v1\nitems:\n{}kind: List\n", objects.iter().map(item).collect::<String>())
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn cutting_up_a_list_keeps_every_item_and_its_line(specs in prop::collection::vec(awkward_value(), 1..5)) {
        let objects = objects(specs);
        let list = json!({"apiVersion": "v1", "items": objects, "kind": "List"});
        for (text, start) in [(format!("{list:#}"), "    {"), (yaml_list(&objects, ""), "- "), (yaml_list(&objects, "  "), "  - ")] {
            let read = read(&text).unwrap().objects;
            prop_assert_eq!(&read.iter().map(|object| object.value()).collect::<Vec<_>>(), &objects);
            let starts = (1..).zip(text.lines()).filter(|(_, line)| line.starts_with(start)).map(|(number, _)| number);
            prop_assert_eq!(Vec::from_iter(read.iter().map(|object| object.origin.as_ref().unwrap().line)), Vec::from_iter(starts));
        }
    }

    #[test]
    fn where_a_buffer_ends_makes_no_difference(specs in prop::collection::vec(awkward_value(), 1..4), size in prop_oneof![1_usize..9, 60_usize..200]) {
        let objects = objects(specs);
        let text = format!("{:#}", json!({"items": objects}));
        let blank = InputPiece::blank("test".into(), TextFormat::Json);
        let mut pieces: Vec<Value> = Vec::new();
        let split = split_json::split(BufReader::with_capacity(size, text.as_bytes()), blank, &mut |piece| {
            pieces.push(serde_json::from_slice(&piece.text).unwrap());
            Ok(())
        });
        prop_assert!(split.is_ok());
        prop_assert_eq!(pieces, [objects, vec![json!({"items": []})]].concat());
    }

    #[test]
    fn a_damaged_list_is_read_or_refused_by_its_line(
        specs in prop::collection::vec(awkward_value(), 1..4),
        damage in prop::collection::vec((any::<prop::sample::Index>(), r#"[\[\]{}"\\,: &*#\n\r\té-]{0,3}"#), 1..4),
    ) {
        let objects = objects(specs);
        for mut text in [format!("{:#}", json!({"apiVersion": "v1", "items": objects, "kind": "List"})), yaml_list(&objects, "")] {
            for (at, other) in &damage {
                let at = text.floor_char_boundary(at.index(text.len()));
                text.replace_range(at..text.ceil_char_boundary(at + 1), other);
            }
            if let Err(error) = read(&text) {
                let line = error.to_string().split(':').nth(1).and_then(|it| it.parse::<usize>().ok());
                prop_assert!(line.is_some_and(|line| (1..=text.split(['\n', '\r']).count() + 1).contains(&line)), "{}", error);
            }
        }
    }

    #[test]
    fn a_json_list_that_is_cut_short_is_always_an_error(specs in prop::collection::vec(awkward_value(), 1..4), at: prop::sample::Index) {
        let text = format!("{:#}", json!({"apiVersion": "v1", "items": objects(specs), "kind": "List"}));
        prop_assert!(read(&text[..1 + at.index(text.len() - 1)]).is_err());
    }
}
