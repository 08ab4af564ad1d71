//! What no server can be asked: unknown values, our limits, and what only some policies may use.

use std::sync::Mutex;

use super::*;
use crate::json::redacted::REDACTED;
use crate::json::{Value, json};

fn evaluate(text: &str) -> Result<Value, CelError> {
    let object = json!({"secret": REDACTED, "name": format!("web-{UNKNOWN}"), "uid": UNKNOWN, "args": ["-v", REDACTED],
        "labels": {"a": "1", "b": "2"}, "ratio": 0.5});
    Activation::new().bind("object", CelInput::of(&object)).evaluate(&Expression::new(text))
}

#[track_caller]
fn assert_unknown(text: &str, reason: &str) {
    let outcome = evaluate(text);
    assert!(matches!(&outcome, Err(CelError::Unknown(why)) if why.contains(reason)), "{text:.200}: {outcome:?}");
}

/// With a stack the size of a rayon thread's.
fn on_a_small_stack(test: fn()) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn what_a_hidden_value_cannot_change_is_decided() {
    for text in [
        "has(object.secret) && 'uid' in object && object.?secret.hasValue() && size(object.args) == 2",
        "object.secret == 'a' || true",
        "!(object.secret == 'a' && false)",
        "object.args.exists(it, it == '-v') && '-v' in object.args && sets.contains(object.args, ['-v'])",
        "object.args != ['-q', 'a'] && object.args != ['-v']",
        "object.name != 'db-0' && !(object.name in ['db-0']) && object.name.startsWith('we')",
        "!object.name.startsWith('db') && object.ratio < 1",
    ] {
        assert_eq!(evaluate(text), Ok(json!(true)), "{text}");
    }
}

#[test]
fn any_other_use_of_a_hidden_value_is_unknown() {
    for text in [
        "object.secret == '<redacted>'",
        "object.secret == object.secret",
        "size(object.secret)",
        "object.secret + 'a'",
        "has(object.uid.a)",
        "object.labels[object.secret]",
        "object.secret in object.labels",
        "'-q' in object.args",
        "object.args.join()",
        "object.args.filter(it, it.matches('a'))",
        "object.args.sortBy(it, it)",
        "'%s'.format([object])",
        "object.name == 'web-0'",
        "object.name.startsWith('web-0')",
        "object.name.endsWith('0')",
        "object.missing || object.secret == 'a'",
        "object.secret == 'a' && object.missing",
        "object.args.all(it, it == '-v' ? object.missing : it == 'a')",
    ] {
        assert_unknown(text, "redacted");
    }
}

#[test]
fn the_order_of_keys_is_unknown() {
    for tail in ["[0]", ".join()", " == ['a', 'b']", ".first()", ".all(i, k, i == 0)"] {
        assert_unknown(&format!("object.labels.map(k, k){tail}"), "order");
    }
    assert_eq!(evaluate("object.labels.map(k, k).sort().join()"), Ok(json!("ab")));
}

#[test]
fn a_name_that_some_server_may_have_is_unknown() {
    for text in ["object.novel()", "novel(1)", "params.a", "'a'.trim(1)", "object.missing || novel.f()", "Novel{}"] {
        assert_unknown(text, "not supported");
    }
    assert_unknown("variables.absent", "not defined");
}

#[test]
fn mutations_are_plain_json() {
    let patch = "[JSONPatch{op: 'add', path: '/labels/' + jsonpatch.escapeKey('a/b~'), value: object.name}]";
    assert_eq!(evaluate(patch), Ok(json!([{"op": "add", "path": "/labels/a~1b~0", "value": "web-<unknown>"}])));
    let object = "Object{spec: Object.spec{args: object.args, ?gone: object.?missing, n: null}}";
    assert_eq!(evaluate(object), Ok(json!({"spec": {"args": ["-v", REDACTED], "n": null}})));
}

/// Release 1.34 runs it in a stored policy, but takes no new one with it, so the table cannot hold these.
#[test]
fn the_lists_extension_works() {
    for (text, words) in [
        ("[1].slice(0, 2)", "cannot slice(0, 2), list is length 1"),
        ("[[1]].flatten(-1)", "level must be non-negative"),
        ("[dyn(1), dyn('a')].sort()", "list elements must have the same type"),
        ("[dyn({})].sort()", "list elements must be comparable"),
    ] {
        assert_eq!(evaluate(text), Err(CelError::Error(words.into())), "{text}");
    }
    for (text, value) in [
        ("[[1, 2, 3].slice(1, 3), [1, 2].reverse(), [2, 1, 2].distinct()]", json!([[2, 3], [2, 1], [2, 1]])),
        ("[[3, 1].sort(), lists.range(2), [[1], [2, 3]].flatten()]", json!([[1, 3], [0, 1], [1, 2, 3]])),
        ("['b1', 'a1', 'c'].sortBy(s, size(s))", json!(["c", "b1", "a1"])),
    ] {
        assert_eq!(evaluate(text), Ok(value), "{text}");
    }
}

#[test]
fn a_variable_is_worked_out_once_and_only_if_needed() {
    let asked = Mutex::new(Vec::new());
    let authorizer = |question: &AccessReview| {
        asked.lock().unwrap().push(question.clone());
        (question.verb == "get").then_some(true)
    };
    let variables = [
        ("may", "authorizer.serviceAccount('a', 'b').group('g').resource('r').name('n').check('get').allowed()"),
        ("unused", "authorizer.path('/').check('get').allowed()"),
        ("circular", "variables.circular"),
    ];
    let variables = variables.map(|(name, text)| (name.to_owned(), Expression::new(text)));
    let scope = Activation::new().variables(&variables).authorizer(&authorizer);
    let evaluate = |text| scope.evaluate(&Expression::new(text));
    assert_eq!([evaluate("variables.may"), evaluate("!variables.may")], [Ok(json!(true)), Ok(json!(false))]);
    assert!(matches!(evaluate("variables.circular"), Err(CelError::Unknown(_))));
    assert!(matches!(evaluate("authorizer.requestResource.check('use').allowed()"), Err(CelError::Unknown(_))));
    let first = AccessReview {
        service_account: Some(("a".into(), "b".into())),
        group: "g".into(),
        resource: "r".into(),
        name: "n".into(),
        verb: "get".into(),
        ..AccessReview::default()
    };
    let second = AccessReview { is_request_resource: true, verb: "use".into(), ..AccessReview::default() };
    assert_eq!(*asked.lock().unwrap(), [first, second]);
}

#[test]
fn an_expression_tells_what_it_reads_and_whether_it_parses() {
    let expression = Expression::new("[1].all(params, params > 0) && authorizer.requestResource == variables.a");
    assert_eq!(["params", "authorizer", "variables"].map(|name| expression.reads(name)), [false, true, true]);
    assert_eq!((expression.syntax_error(), &expression.text()[..3]), (None, "[1]"));
    for text in ["", "a.", "a ==", "'é", "has(a)", "a.all(1, true)", "a b", "1 +* 2"] {
        assert!(Expression::new(text).syntax_error().is_some(), "{text}");
        assert_unknown(text, "not CEL");
    }
}

#[test]
fn costly_expressions_are_cut_short() {
    let doubled = |start: &str, twice: &str| format!("[{start}]{}", format!(".map(x, {twice})").repeat(60));
    for text in [
        "lists.range(999).all(a, lists.range(999).all(b, true)) || true".into(),
        "lists.range(9223372036854775807)".into(),
        "lists.range(9999).all(n, !'a'.matches('a{9}' + string(n)))".into(),
        doubled("'ab'", "x + x"),
        doubled("[1]", "x + x"),
        doubled("'ab'", "x.replace('', x)"),
        doubled("1", "[x, x]"),
        doubled("1", "[x, x]") + ".all(x, x == x)",
        doubled("1", "[x, x]") + ".flatten(99)",
    ] {
        assert_unknown(&text, "cost limit");
    }
}

#[test]
fn large_expressions_fit_a_threads_stack() {
    on_a_small_stack(|| {
        for text in [
            format!("{}true{}", "(".repeat(200), ")".repeat(200)),
            format!("{}true{}", "[1].all(x, ".repeat(100), ")".repeat(100)),
            format!("true{}", " && has(object.name)".repeat(2000)),
            format!("{}true", "false ? false : ".repeat(200)),
            format!("0{} == 200", " + 1".repeat(200)),
            format!("'a'.matches('{}a{}')", "(".repeat(200), ")".repeat(200)),
        ] {
            assert_eq!(evaluate(&text), Ok(json!(true)), "{text:.60}");
        }
    });
}

#[test]
fn larger_ones_are_unknown() {
    on_a_small_stack(|| {
        for text in ["(".repeat(999) + "1" + &")".repeat(999), "a".to_owned() + &".a".repeat(9999), " ".repeat(200_000)]
        {
            assert_eq!(Expression::new(&text).syntax_error(), None);
            assert_unknown(&text, "the limits are");
        }
        let link = |at: usize| (format!("v{}", at + 1), Expression::new(&format!("[variables.v{at}]")));
        let chain = Vec::from_iter([("v0".into(), Expression::new("1"))].into_iter().chain((0..2000).map(link)));
        let outcome = Activation::new().variables(&chain).evaluate(&Expression::new("variables.v2000"));
        assert_eq!(outcome, Err(CelError::Unknown("it builds a value more than 200 levels deep".into())));
    });
}
