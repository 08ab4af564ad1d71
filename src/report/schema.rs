//! Generates `docs/report.schema.json`. It is compiled for tests alone, so the binary and its API stay free of it.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, json};

use crate::json::Value;
use crate::model::release::etcd::EtcdVersion;
use crate::model::release::version::Version;
use crate::model::result::finding::{Code, Outcome, Role, Stage, Verdict};
use crate::model::result::report::Report;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/report.schema.json");

/// Gives a schema to each type that serializes itself as a string.
macro_rules! strings {
    ($($name:ident: $examples:expr),* $(,)?) => {$(
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "examples": $examples})
            }
        }
    )*};
}

strings! {
    Code: Code::ALL,
    Outcome: Outcome::ALL,
    Role: Role::ALL,
    Stage: Stage::ALL,
    Verdict: Verdict::ALL,
    Version: ["1.25", "1.24.3"],
    EtcdVersion: ["3.5.21"],
}

/// Turns an enum's values into examples, since a later release may add one.
fn open_enums(schema: &mut Schema) {
    let variants = schema.remove("oneOf").or_else(|| Some(json!([{"enum": schema.remove("enum")?}])));
    let (mut names, mut properties) = (Vec::new(), Map::new());
    for variant in Value::from(variants).items() {
        names.extend(variant["enum"].items().iter().chain(variant["const"].present()).cloned());
        properties.extend(variant["properties"].entries().map(|(name, it)| (name.to_owned(), it.into())));
    }
    if !names.is_empty() {
        schema.insert("type".into(), "string".into());
        schema.insert("examples".into(), json!(names));
    }
    if let Some(serde_json::Value::Object(own)) = schema.get_mut("properties") {
        own.extend(properties);
    }
}

/// Removes `format`, where Rust's integer types stand, which other validators do not know.
fn drop_formats(schema: &mut Schema) {
    schema.remove("format");
}

#[test]
fn the_published_schema_is_current() {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let settings =
        settings.with_transform(RecursiveTransform(open_enums)).with_transform(RecursiveTransform(drop_formats));
    let schema = settings.into_generator().into_root_schema_for::<Report>();
    let text = serde_json::to_string_pretty(&schema).unwrap().replace("`None`", "Null") + "\n";
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(PATH, &text).unwrap();
    }
    let published = std::fs::read_to_string(PATH).unwrap();
    assert!(published.lines().eq(text.lines()), "{PATH} is stale; INSTA_UPDATE=always cargo test --lib rewrites it");
}
