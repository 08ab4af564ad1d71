use super::*;
use crate::json::json;

/// Asks for what each second text means, and expects that very text, with either line ending.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for ((before, after), ending) in cases.iter().flat_map(|case| [(case, "\n"), (case, "\r\n")]) {
        let (before, after) = (before.replace('\n', ending), after.replace('\n', ending));
        let got = edited(&opened(&before), &values(&opened(&after))).unwrap_or_else(|error| error.to_string());
        if got != after {
            wrong.push(format!("{before:?}\n   gave {got:?}\n    not {after:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_scalar_keeps_its_quotes_and_its_comment() {
    check(&[
        ("é: old   # why\n", "é: new   # why\n"),
        ("a: 'x'\n\"b\": \"x\"\n", "a: 'it''s'\n\"b\": \"z\"\n"),
        ("a: x\nb: '1'\n", "a: \"yes\"\nb: 1\n"),
        ("mode: 0644\non: yes\nb: 1\n", "mode: 0644\non: yes\nb: 2\n"),
        ("a: !!str 1\nb: !!str 1\n", "a: !!str x\nb: 2\n"),
        ("a: one\n  two # c\nb:\n  x\n", "a: z # c\nb:\n  z\n"),
        ("? a\n: 1\n", "? a\n: 2\n"),
        ("a: 1\na: 2\n", "a: 1\na: 3\n"),
    ]);
}

#[test]
fn new_lines_are_indented_as_the_file_is() {
    check(&[
        ("a:\n    b:\n      -   c: 1\n", "a:\n    b:\n      -   c: 1\nd:\n    e:\n      -   name: x\n          f: 1\n"),
        ("a:\n- x\n", "a:\n- x\nb:\n- z\n"),
        ("a:\n   b: 1\n---\nc: 1\n", "a:\n   b: 1\n---\nc: 1\nd:\n   e: 1\n"),
        ("a:\n  b: 1\n  # c: 2\n\n# on e\ne: 1\n", "a:\n  b: 1\n  d: 1\n  # c: 2\n\n# on e\ne: 1\n"),
        ("a:\n  b: 1\n  # c: 2\n", "a:\n  b: 1\n  # c: 2\nd: 1\n"),
    ]);
}

#[test]
fn empty_values_gain_and_lose_content() {
    check(&[
        ("a: {} # c\nb: []\n", "a: # c\n  x: 1\nb:\n- 1\n"),
        ("a:\nb: ~ # c\nc: null\nd:  # e\n", "a:\n  x: 1\nb: # c\n- 1\nc: 1\nd: 1  # e\n"),
        ("a: # c\n  # d\n  x: 1\nb:\n- 1\n", "a: {} # c\n  # d\nb: []\n"),
        ("a:\n-   x\n", "a:\n- b: 1\n  c: 2\n"),
        ("a:\n- {}\n-\n- x: 1\n", "a:\n- b: 1\n  c: 2\n- d: 1\n- {}\n"),
    ]);
}

#[test]
fn a_removed_key_takes_only_its_own_lines() {
    check(&[
        (
            "# head\na: 1 # mine\n\n# above\nb:\n  # inner\n  c: 1\n# below\nd: 1\n",
            "# head\n\n# above\n# below\nd: 1\n",
        ),
        ("l:\n- a: 1\n  b: 2 # c\n", "l:\n- b: 2 # c\n"),
        ("l:\n- a: 1\n  # c\n  b: 2\n", "l:\n-\n  # c\n  b: 2\n"),
        ("a: |\n  # text\n\n# c\nb: 1\n", "\n# c\nb: 1\n"),
        ("a: 1\nb: 1\na: 2\n", "b: 1\n"),
    ]);
}

#[test]
fn items_are_matched_by_name() {
    check(&[
        (
            "l:\n# on a\n- name: a # 1\n  v: 1\n- name: b # 2\n  v: 2\n- name: c # 3\n",
            "l:\n- name: new\n# on a\n- name: a # 1\n  v: 2\n- name: c # 3\n  v: 2\n",
        ),
        ("l:\n- name: a # 1\n  v: 1\n", "l:\n- name: b # 1\n  v: 1\n"),
        ("l:\n- 'a' # 1\n- 'c' # 3\n", "l:\n- 'a' # 1\n- 'b'\n- 'c' # 3\n"),
        ("l:\n- - a\n  - b\n", "l:\n- - z\n  - a\n  - b\n"),
    ]);
}

#[test]
fn block_scalars_stay_blocks() {
    check(&[
        ("a: | # c\n     one\n     two\n\nb: 1\n", "a: | # c\n     one\n\n     2\n\nb: 1\n"),
        ("a: >-\n  one\n", "a: >-\n  two\n"),
        ("a: |+\n  one\n\n", "a: |+\n  one\n\nb: 1\n"),
        ("a: x # c\n", "a: |- # c\n  one\n  two\n"),
        ("a: x\n      # c\n", "a: \"one\\ntwo\"\n      # c\n"),
    ]);
}

#[test]
fn flow_style_stays_flow() {
    check(&[
        ("a: { b: 1, c: 2 } # c\n", "a: { b: 1, c: 2, d: {e: [\"x,y\"]} } # c\n"),
        ("a: [1, 2, 3, 4]\nb: [1, 2]\nc: [\"x\"]\n", "a: [2, 4]\nb: [0, 1]\nc: [\"x\", \"z\"]\n"),
        ("a: [\n  1, # one\n  2 # two\n]\n", "a: [\n  1, # one\n  2, # two\n  3\n]\n"),
        ("a: {b, c: , d: {}}\n", "a: {b: 1, c: 2 , d: {e: 1}}\n"),
        ("a: [b: 1]\n", "a: [{b: 1, c: 2}]\n"),
    ]);
}

#[test]
fn json_keeps_its_order_and_indentation() {
    check(&[
        (
            "{\n\t\"z\": {},\n\t\"a\": \"\\ud83d\\ude00\\/\",\n\t\"b\": 1.0\n}",
            "{\n\t\"z\": {\n\t\t\"k\": [\n\t\t\t\"v\"\n\t\t]\n\t},\n\t\"a\": \"\\ud83d\\ude00\\/\"\n}",
        ),
        ("{\"a\":1}\n{\"b\":[1]}\n", "{\"a\":2}\n{\"b\":[1,2],\"c\":{\"d\":null}}\n"),
    ]);
}

#[test]
fn documents_and_lists_are_edited_apart() {
    check(&[
        (
            "%YAML 1.1\n--- # c\na: 1\n...\n---\n# none\n\u{feff}---\nkind: List\nitems:\n- a: 1\n- a: 2\n",
            "%YAML 1.1\n--- # c\na: 1\nb: 1\n...\n---\n# none\n\u{feff}---\nkind: List\nitems:\n- a: 2\n- a: 3\n",
        ),
        ("z: 0\na: 1", "z: 0\na: 1\nb: 2"),
        ("a: 1\nb: 2", "a: 1"),
        ("a: 1\nb: |\n  x", "a: 2\nb: |\n  x"),
        ("a: |\n  x", "a: |\n  x\nb: 1"),
    ]);
}

#[test]
fn an_edit_does_not_travel_through_an_anchor() {
    check(&[
        ("a: &x\n  k: 1\nb: *x # c\n", "a: &x\n  k: 1\nb: # c\n  k: 2\n"),
        ("a: &x\n  k: 1\nb: *x\n", "a: &x\n  k: 2\nb:\n  k: 1\n"),
        ("a: &x\n  k: 1\nb: *x\n", "a: &x\n  k: 2\nb: *x\n"),
        ("a: &x {k: 1}\nb:\n  k: 0\n  <<: *x\n", "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"),
        ("a: &x 1\nb: [*x]\n", "b: [1]\n"),
        ("a: &x {k: 1, j: 1}\nb:\n  <<: *x\n", "a: &x {k: 1, j: 1}\nb:\n  <<: *x\n  k: 2\n"),
        ("a: &x {k: 1, j: 1}\nb:\n  <<: [*x]\n", "a: &x {k: 2, j: 1}\nb:\n  <<: [*x]\n  k: 1\n"),
        ("a: &x {k: 1, j: 1}\nb:\n  <<: *x\n", "a: &x {k: 1, j: 1}\nb:\n  j: 1\n"),
    ]);
}

#[test]
fn a_refusal_names_file_line_and_cause() {
    for (text, wanted, expected) in [
        ("---\n---\na: |\n  x\nb: 1\n  # c\n", json!({"a": "x\n"}), "test.yaml:5: this cannot be edited in place"),
        ("a: 1\rb: 1\r", json!({"b": 1}), "test.yaml:1: lines that end in a carriage return"),
        ("\na: 1\n", json!(null), "test.yaml:2: an object can only become"),
    ] {
        let error = edited(&opened(text), &[wanted]).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert!(opened("a: 1\n").edited(&[(1, json!({}))]).is_err());
}

#[test]
fn new_documents_read_like_manifests() {
    let value = json!({
        "data": {"a": "1e999", "b": "2001-01-01", "c": "1:30", "d": "100m", "e": "x\ny\n", "f": "\u{1b}\u{85}", "no": {}},
        "spec": [{"args": ["--x=1", "*"], "name": "c"}],
        "metadata": {"labels": {}, "name": "m", "namespace": "s"}, "kind": "K", "apiVersion": "v1",
    });
    let expected = "apiVersion: v1\nkind: K\nmetadata:\n  name: m\n  namespace: s\n  labels: {}\ndata:\n  a: \"1e999\"\n  \
        b: \"2001-01-01\"\n  c: \"1:30\"\n  d: 100m\n  e: |\n    x\n    y\n  f: \"\\u001b\\u0085\"\n  \"no\": {}\n\
        spec:\n- name: c\n  args:\n  - --x=1\n  - \"*\"\n";
    assert_eq!(to_yaml(&value), expected);
}

#[test]
fn a_field_that_moves_takes_its_text_along() {
    check(&[
        ("# on a\na: 'x' # c\nz: 1\n", "# on a\nb: 'x' # c\nz: 1\n"),
        (
            "- old: \"x\" # c\n  # on n\n  num: 80 # d\n  z: 1\n",
            "- s:\n    name: \"x\" # c\n    p:\n      # on n\n      number: 80 # d\n  z: 1\n",
        ),
        (
            "v:\n  # c\n  z: ['1']\n  t: >\n    text\n  # d\nl:\n- name: a\n- name: b\n",
            "l:\n- name: a\n  s:\n    # c\n    z: ['1']\n    t: >\n      text\n    # d\n\
             - name: b\n  s:\n    # c\n    z: ['1']\n    t: >\n      text\n    new: 1\n    # d\n",
        ),
        ("a: {v: {z: 'x', b: 1}, k: 1}\n", "a: {l: [{s: {z: 'x', b: 1}}], k: 1}\n"),
        ("v:\n  z: &x one\n  b: 2\nk: *x\n", "w:\n  z: &x one\n  b: 2\nk: one\n"),
    ]);
}

#[test]
fn a_comment_whose_field_goes_ends_its_document() {
    let manifests = opened("a: '# no'\nb: 1 # why\nc: 2\n---\nd: 1 # stays\n");
    let text = edited(&manifests, &[json!({"c": 2}), json!({"d": 1})]).unwrap();
    assert_eq!(manifests.keeping_comments(text).unwrap(), ("c: 2\n# why\n---\nd: 1 # stays\n".into(), vec![2]));
}
