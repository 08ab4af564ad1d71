//! Holds the evaluator to a real server's answers.

#[path = "../../tests/cel/table.rs"]
mod table;

use super::{AccessReview, Activation, CelError, CelInput, Expression};
use crate::json::Value;

#[test]
fn the_answers_are_a_real_servers() {
    let variables: Vec<Value> = serde_json::from_str(table::VARIABLES).unwrap();
    let variable =
        |it: &Value| (it["name"].as_str().unwrap().into(), Expression::new(it["expression"].as_str().unwrap()));
    let variables = Vec::from_iter(variables.iter().map(variable));
    let administrator = |question: &AccessReview| Some(question.service_account.is_none());
    let scope = Activation::new()
        .bind("object", CelInput::of(&serde_json::from_str(table::POD).unwrap()))
        .bind("oldObject", CelInput::of(&Value::Null))
        .variables(&variables)
        .authorizer(&administrator);
    let mut differences = Vec::new();
    for (expression, mark, answer) in table::rows() {
        let ours = scope.evaluate(&Expression::new(&table::shown(expression)));
        let agrees = match (mark, &ours) {
            ("=", Ok(shown)) => *shown == format!("[{answer}]"),
            ("=", Err(CelError::Error(words))) => answer == format!("error: {words}"),
            ("~", Err(CelError::Error(_))) => answer.starts_with("error: "),
            ("?", Err(CelError::Unknown(_))) => true,
            _ => false,
        };
        if !agrees {
            differences.push(format!("{expression}\n  server {answer}\n  ours   {ours:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
