//! The checks on a user's row for an API version. A name that no server could have would match nothing, unnoticed.

use super::DataRow;
use crate::model::release::apis::ApiLifecycle;

impl DataRow for ApiLifecycle {
    fn name(&self) -> String {
        format!("{:?} in {:?}", self.kind, self.version)
    }

    fn fault(&self) -> Option<String> {
        let is_kind = |kind: &str| is_name(&kind.to_ascii_lowercase());
        let checks = [
            (is_version(&self.version), "version must be an apiVersion, such as example.com/v1"),
            (is_kind(&self.kind), "kind must be a name, such as Widget"),
            (self.resource.is_empty() || is_name(&self.resource), "resource must be a plural, such as widgets"),
            (self.replacement.as_deref().is_none_or(is_version), "replacement must be an apiVersion"),
            (self.replacement_kind.as_deref().is_none_or(is_kind), "replacement_kind must be a name, such as Widget"),
            (
                self.removed.is_some() || self.deprecated.is_some() || self.introduced > 0,
                "it needs one of introduced, deprecated and removed",
            ),
            (self.removed.is_none_or(|removed| self.introduced < removed), "removed must come after introduced"),
        ];
        checks.into_iter().find(|(holds, _)| !holds).map(|(_, cause)| cause.into())
    }
}

/// Only the core group goes without a name, and it has one version.
fn is_version(text: &str) -> bool {
    text.split_once('/').map_or(text == "v1", |(group, version)| group.split('.').all(is_label) && is_name(version))
}

fn is_name(text: &str) -> bool {
    is_label(text) && text.starts_with(|it: char| it.is_ascii_lowercase())
}

fn is_label(text: &str) -> bool {
    let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-';
    (1..=63).contains(&text.len()) && text.chars().all(is_allowed) && text.trim_matches('-') == text
}

#[test]
fn the_shipped_rows_pass() {
    for api in ApiLifecycle::shipped().filter(|it| it.removed.is_some()) {
        assert_eq!(api.fault(), None, "{}", api.name());
    }
}
