//! Collects a policy's objections, worded as the API server words field errors.

use std::fmt::Display;

#[derive(Default)]
pub(super) struct Objections(pub(super) Vec<String>);

impl Objections {
    pub(super) fn invalid(&mut self, field: impl Display, value: impl Display, detail: impl Display) {
        self.0.push(format!("{field}: Invalid value: {value}: {detail}").trim_end_matches(": ").into());
    }

    pub(super) fn forbidden(&mut self, field: impl Display, detail: impl Display) {
        self.0.push(format!("{field}: Forbidden: {detail}"));
    }
}
