//! Label selectors.

use serde_json::Value;

use super::json::Fields;

/// Whether a `LabelSelector` selects `labels`. An empty or missing one selects everything.
pub(crate) fn selects(selector: &Value, labels: &Value) -> bool {
    has_all(labels, &selector["matchLabels"])
        && selector["matchExpressions"].items().iter().all(|expression| {
            let value = labels[expression["key"].text()].as_str();
            let listed = value.is_some_and(|value| expression["values"].lists(value));
            match expression["operator"].text() {
                "In" => listed,
                "NotIn" => !listed,
                "Exists" => value.is_some(),
                "DoesNotExist" => value.is_none(),
                _ => false,
            }
        })
}

pub(crate) fn has_all(labels: &Value, wanted: &Value) -> bool {
    wanted.entries().all(|(key, value)| labels.get(key).is_some_and(|label| label.text() == value.text()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
    fn an_empty_value_needs_the_label() {
        assert!(!has_all(&json!({}), &json!({"a": ""})));
        assert!(has_all(&json!({"a": ""}), &json!({"a": ""})));
    }
}
