//! Plurals of nouns and of kinds, and lists.

use std::fmt::Display;

pub(crate) fn plural(noun: &str, count: usize) -> String {
    format!("{noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {}", plural(noun, count))
}

/// A duration in whole days, hours or minutes.
pub(crate) fn time_span(span: jiff::SignedDuration) -> String {
    match usize::try_from(span.as_mins()).unwrap_or(0) {
        minutes @ ..60 => counted(minutes, "minute"),
        minutes @ ..1440 => counted(minutes / 60, "hour"),
        minutes => counted(minutes / 1440, "day"),
    }
}

/// Joins up to `most` items with commas, and counts the rest.
pub(crate) fn listed(items: impl ExactSizeIterator<Item = impl Display>, most: usize) -> String {
    let hidden = items.len().saturating_sub(most);
    let names = items.take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if hidden == 0 { names } else { format!("{names} and {hidden} more") }
}

/// A kind's resource name as Kubernetes guesses it, which gives `gatewaies`.
pub(crate) fn derived_resource(kind: &str) -> String {
    match kind.to_lowercase() {
        kind if kind == "endpoints" => kind,
        kind if kind.ends_with('s') => kind + "es",
        kind => kind.strip_suffix('y').map_or(format!("{kind}s"), |stem| format!("{stem}ies")),
    }
}

/// A kind's resource name as the author of a CustomResourceDefinition would write it.
pub(crate) fn likely_resource(kind: &str) -> String {
    let kind = kind.to_lowercase();
    if ["ay", "ey", "oy"].iter().any(|end| kind.ends_with(end)) { kind + "s" } else { derived_resource(&kind) }
}
