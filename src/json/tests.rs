//! Our tree against `serde_json`'s, which it stands in for.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value as Theirs;

use super::{Value, expand, expand_field, json};

/// Text, since a tree can hold no repeated or unordered keys.
fn document() -> impl Strategy<Value = String> {
    let scalar = r#"null|true|-?[1-9][0-9]{0,19}|[0-9]\.[0-9]|"(a|é|\\n|~){0,40}""#;
    scalar.prop_recursive(3, 100, 40, |inner| {
        let entry = ("[a0é/~]{0,3}|a{23,26}", inner.clone()).prop_map(|(key, value)| format!("\"{key}\":{value}"));
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(|items| format!("[{}]", items.join(","))),
            prop::collection::vec(entry, 0..40).prop_map(|entries| format!("{{{}}}", entries.join(","))),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn it_is_read_searched_edited_and_written_alike(
        text in document(),
        key in "[a0é/~]{0,3}",
        pointer in "(/?(a|0|00|\\+0|1|~0|~1|~01)?){0,3}",
    ) {
        let (mut ours, mut theirs) = (expand(&text), serde_json::from_str::<Theirs>(&text).unwrap());
        assert_eq!(format!("{ours} {ours:#}"), format!("{theirs} {theirs:#}"));
        assert_eq!((Value::from(theirs.clone()), Theirs::from(&ours)), (ours.clone(), theirs.clone()));
        assert_eq!(ours[&key].to_string(), theirs[&key].to_string());
        assert_eq!(expand_field(&ours.to_string(), &key), ours[&key]);
        assert_eq!(ours.pointer(&pointer).map(Theirs::from).as_ref(), theirs.pointer(&pointer));
        if let Some(fields) = theirs.as_object_mut() {
            assert_eq!(ours.remove(&["a"]).as_ref().map(Theirs::from), fields.remove("a"));
            fields.insert(key.clone(), 1.into());
            *ours.slot(&[&key]) = 1.into();
            assert_eq!(ours.to_string(), theirs.to_string());
        }
    }
}

#[test]
fn a_field_can_be_set_in_anything() {
    let mut value = json!({"a": [1], "b": "text"});
    value["a"]["x"] = true.into();
    value["b"]["y"] = 2.into();
    assert_eq!(value, json!({"a": {"x": true}, "b": {"y": 2}}));
}
