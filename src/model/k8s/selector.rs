//! Label selectors.

use crate::json::{Value, json};

/// Whether a `LabelSelector` selects `labels`. An empty or missing one selects everything.
pub(crate) fn selects(selector: &Value, labels: &Value) -> bool {
    has_all(labels, &selector["matchLabels"])
        && selector["matchExpressions"].items().iter().all(|it| allows(it, labels[it["key"].text()].as_str()))
}

/// Whether one requirement allows its label to have this value, or none.
pub(crate) fn allows(expression: &Value, value: Option<&str>) -> bool {
    let listed = value.is_some_and(|value| expression["values"].lists(value));
    match expression["operator"].text() {
        "In" => listed,
        "NotIn" => !listed,
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        operator @ ("Gt" | "Lt" | "Gte" | "Lte") => {
            let numbers =
                value.and_then(|it| it.parse::<i64>().ok()).zip(expression["values"][0].text().parse::<i64>().ok());
            numbers.is_some_and(|(label, bound)| match operator {
                "Gt" => label > bound,
                "Lt" => label < bound,
                // These two are Karpenter's own.
                "Gte" => label >= bound,
                _ => label <= bound,
            })
        }
        _ => false,
    }
}

pub(crate) fn is_empty(selector: &Value) -> bool {
    selector["matchLabels"].entries().next().is_none() && selector["matchExpressions"].items().is_empty()
}

pub(crate) fn has_all(labels: &Value, wanted: &Value) -> bool {
    wanted.entries().all(|(key, value)| labels.get(key).is_some_and(|label| label.text() == value.text()))
}

/// A `LabelSelector` as a list request takes it.
pub(crate) fn text(selector: &Value) -> String {
    let equalities = selector["matchLabels"].entries().map(|(key, value)| format!("{key}={}", value.text()));
    let others =
        selector["matchExpressions"].items().iter().map(|it| match (it["key"].text(), it["operator"].text()) {
            (key, "Exists") => key.into(),
            (key, "DoesNotExist") => format!("!{key}"),
            (key, operator) => {
                format!("{key} {} ({})", operator.to_lowercase(), Vec::from_iter(it["values"].texts()).join(","))
            }
        });
    Vec::from_iter(equalities.chain(others)).join(",")
}

/// Reads a selector as kubectl's `-l` takes it: `a=b,c!=d,e in (f,g),h,!i`.
pub(crate) fn parse(text: &str) -> Result<Value, String> {
    let mut depth = 0;
    let parts = text.split(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    });
    let expressions: Option<Vec<Value>> = parts.map(|part| requirement(part.trim())).collect();
    let expressions =
        expressions.ok_or_else(|| format!("{text:?} is not a label selector such as app=web,tier!=db"))?;
    Ok(json!({"matchExpressions": expressions}))
}

fn requirement(text: &str) -> Option<Value> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    let (negated, text) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest.trim_start()));
    let (key, rest) = text.split_at(text.find(|c| !is_name(c)).unwrap_or(text.len()));
    let rest = rest.trim_start();
    let set = |word: &str| {
        Some(rest.strip_prefix(word)?.trim_start().strip_prefix('(')?.strip_suffix(')')?.split(',').collect())
    };
    let single = |sign: &str| Some(vec![rest.strip_prefix(sign)?]);
    let (operator, values): (_, Vec<&str>) = match (negated, rest) {
        (true, "") => ("DoesNotExist", Vec::new()),
        (false, "") => ("Exists", Vec::new()),
        (true, _) => return None,
        (false, _) => match single("!=").or_else(|| set("notin")) {
            Some(values) => ("NotIn", values),
            None => ("In", single("==").or_else(|| single("=")).or_else(|| set("in"))?),
        },
    };
    let values: Vec<&str> = values.into_iter().map(str::trim).collect();
    let is_valid = !key.is_empty() && values.iter().all(|value| value.chars().all(is_name));
    is_valid.then(|| json!({"key": key, "operator": operator, "values": values}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_treat_a_missing_label_as_kubernetes_does() {
        for (operator, with_label, without) in
            [("In", true, false), ("NotIn", false, true), ("Exists", true, false), ("DoesNotExist", false, true)]
        {
            let selector = json!({"matchExpressions": [{"key": "a", "operator": operator, "values": ["b"]}]});
            assert_eq!(selects(&selector, &json!({"a": "b"})), with_label, "{operator}");
            assert_eq!(selects(&selector, &Value::Null), without, "{operator}");
        }
    }

    #[test]
    fn kubectls_syntax_is_read() {
        let labels = json!({"app": "web", "a.example/tier": "1"});
        for (text, selected) in [
            ("app=web", true),
            ("app == web, a.example/tier in (1, 2)", true),
            ("app!=web", false),
            ("app notin (a,b),!gone", true),
            ("app,gone", false),
        ] {
            assert_eq!(selects(&parse(text).unwrap(), &labels), selected, "{text}");
        }
        for text in ["", "=a", "a=b=c", "a in b", "!a=b", "a,,b", "a in (b"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_empty_value_needs_the_label() {
        assert!(!has_all(&json!({}), &json!({"a": ""})));
        assert!(has_all(&json!({"a": ""}), &json!({"a": ""})));
    }
}
