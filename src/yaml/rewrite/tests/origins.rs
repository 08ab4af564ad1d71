use super::*;
use crate::sources::entry::InputPurpose;
use crate::sources::files::{Input, load};

#[test]
fn each_object_has_the_line_that_the_loader_gives_it() {
    let object = r#"{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "NAME"}}"#;
    for layout in [
        "# c\n\n@\n---\n---\n# c\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: NAME}\n--- @\n",
        "apiVersion: v1\nitems:\n# c\n- @\n- # c\n  @\n- &a\n  @\n-\n  @\nkind: List\n",
        "kind: List\napiVersion: v1\nitems: [\n  @,\n\n  @]\n---\n-\n  @\n",
        "kind: List\napiVersion: v1\nitems:\n- kind: List\n  apiVersion: v1\n  items:\n  - @\n",
        "\n@\n---\n{\"kind\": \"List\", \"apiVersion\": \"v1\",\n\"items\": [\n@,\n\n@]}\n[\n@]",
    ] {
        let text = layout.replace('@', object);
        let text = (0..9).fold(text, |text, number| text.replacen("NAME", &format!("a{number}"), 1));
        let inventory =
            load(&[Input::Text { name: "test.yaml".into(), text: text.clone() }], InputPurpose::Cluster.into());
        let objects = inventory.unwrap().objects;
        let expected: Vec<_> = objects.iter().map(|object| object.origin.as_ref().unwrap().line).collect();
        assert!(!expected.is_empty());
        assert_eq!(opened(&text).objects().iter().map(|object| object.line).collect::<Vec<_>>(), expected, "{text}");
    }
}
