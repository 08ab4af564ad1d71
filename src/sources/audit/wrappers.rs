//! Finds the events inside whatever a log service has wrapped them in, without holding a list of them.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::event::AuditEvent;

/// A receiver for events, which also notes what else there was.
pub(super) struct AuditEventSink<'a> {
    take: &'a mut dyn FnMut(AuditEvent),
    events: u64,
    /// Wrapped messages that start as events and cannot be parsed, as where a log service has shortened them.
    pub(super) malformed: u64,
    pub(super) has_empty_list: bool,
    /// Whether the text broke off inside a list, so that there is no telling how many events are
    /// missing.
    pub(super) has_open_list: bool,
}

impl<'a> AuditEventSink<'a> {
    pub(super) fn new(take: &'a mut dyn FnMut(AuditEvent)) -> Self {
        Self { take, events: 0, malformed: 0, has_empty_list: false, has_open_list: false }
    }

    fn add(&mut self, event: AuditEvent) {
        self.events += 1;
        (self.take)(event);
    }
}

/// What one line of a log turned out to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LogLineKind {
    Audit,
    /// Sound JSON, with nothing of an audit log in it.
    Foreign,
    Broken,
}

/// A field of an audit event. Each has the API server's name for it, then Azure's and Google's.
#[derive(Deserialize)]
#[serde(field_identifier)]
enum EventField {
    #[serde(rename = "requestURI", alias = "RequestUri", alias = "resourceName")]
    Uri,
    #[serde(rename = "verb", alias = "Verb", alias = "methodName")]
    Verb,
    #[serde(rename = "stage", alias = "Stage")]
    Stage,
    #[serde(rename = "userAgent", alias = "UserAgent", alias = "callerSuppliedUserAgent")]
    Agent,
    #[serde(rename = "requestReceivedTimestamp", alias = "RequestReceivedTime", alias = "timestamp")]
    Time,
    #[serde(rename = "user", alias = "User", alias = "authenticationInfo")]
    User,
    #[serde(rename = "impersonatedUser", alias = "ImpersonatedUser")]
    Impersonated,
    #[serde(rename = "responseStatus", alias = "ResponseStatus", alias = "status")]
    Status,
    /// More fields of the same event.
    #[serde(rename = "protoPayload", alias = "requestMetadata")]
    Part,
    /// A field that wraps events: an EventList's, CloudWatch's, Azure's or Cloud Logging's.
    #[serde(
        rename = "items",
        alias = "events",
        alias = "logEvents",
        alias = "results",
        alias = "message",
        alias = "@message",
        alias = "value"
    )]
    #[serde(alias = "records", alias = "properties", alias = "log", alias = "log_s", alias = "entries")]
    Wrapped,
    #[serde(other)]
    Other,
}

/// Reads the events in one line. Exports put a time or a host before the event.
pub(super) fn line(line: &[u8], found: &mut AuditEventSink<'_>) -> LogLineKind {
    let start = memchr::memchr(b'{', line).unwrap_or(line.len());
    if let Some((time, fields)) = String::from_utf8_lossy(&line[..start]).split_once(" AUDIT:") {
        if !fields.trim_end().ends_with('"') {
            return LogLineKind::Broken;
        }
        if let Some(event) = AuditEvent::of_text(time, fields) {
            found.add(event);
        }
        return LogLineKind::Audit;
    }
    let before = found.events;
    match walk(serde_json::Deserializer::from_slice(&line[start..]), found) {
        Ok(()) if found.events > before => LogLineKind::Audit,
        Ok(()) if start < line.len() => LogLineKind::Foreign,
        _ => LogLineKind::Broken,
    }
}

/// Reads the events in any number of JSON values in a row.
pub(super) fn walk<'de, R: serde_json::de::Read<'de>>(
    mut json: serde_json::Deserializer<R>,
    found: &mut AuditEventSink<'_>,
) -> serde_json::Result<()> {
    while json.end().is_err() {
        EventVisitor { found: &mut *found, event: None }.deserialize(&mut json)?;
    }
    Ok(())
}

/// A serde visitor that finds events at any depth of a JSON value.
struct EventVisitor<'a, 'f> {
    found: &'a mut AuditEventSink<'f>,
    /// The event that this value is a part of.
    event: Option<&'a mut AuditEvent>,
}

impl<'de> DeserializeSeed<'de> for EventVisitor<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

/// A string, or nothing for a value of another type.
#[derive(Deserialize)]
#[serde(untagged)]
enum StringOrOther {
    Is(String),
    Other(IgnoredAny),
}

impl<'de> Visitor<'de> for EventVisitor<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("audit events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let was_open = std::mem::replace(&mut self.found.has_open_list, true);
        let mut is_empty = true;
        while items.next_element_seed(EventVisitor { found: &mut *self.found, event: None })?.is_some() {
            is_empty = false;
        }
        self.found.has_empty_list |= is_empty && !was_open;
        self.found.has_open_list = was_open;
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut own = AuditEvent::default();
        let is_whole = self.event.is_none();
        let event = self.event.unwrap_or(&mut own);
        while let Some(field) = fields.next_key()? {
            let text = match field {
                EventField::Uri => &mut event.uri,
                EventField::Verb => &mut event.verb,
                EventField::Stage => &mut event.stage,
                EventField::Agent => &mut event.agent,
                EventField::Time => &mut event.time,
                other => {
                    match other {
                        EventField::User => event.user = fields.next_value()?,
                        EventField::Impersonated => event.impersonated = fields.next_value()?,
                        EventField::Status => event.status = fields.next_value()?,
                        EventField::Part => {
                            fields.next_value_seed(EventVisitor { found: &mut *self.found, event: Some(event) })?
                        }
                        EventField::Wrapped => {
                            fields.next_value_seed(EventVisitor { found: &mut *self.found, event: None })?
                        }
                        _ => {
                            fields.next_value::<IgnoredAny>()?;
                        }
                    }
                    continue;
                }
            };
            if let StringOrOther::Is(value) = fields.next_value()? {
                *text = value;
            }
        }
        if is_whole && !own.uri.is_empty() && !own.verb.is_empty() {
            self.found.add(own);
        }
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        // A service wraps its own fields, and other programs' logs, in the same way.
        let is_meant =
            || text.trim_start().starts_with('{') || text.contains("audit.k8s.io") || text.contains(" AUDIT:");
        let was_open = self.found.has_open_list;
        let is_malformed = line(text.as_bytes(), self.found) == LogLineKind::Broken && is_meant();
        self.found.malformed += u64::from(is_malformed);
        self.found.has_open_list = was_open;
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }
}
