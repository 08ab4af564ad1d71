//! Decides what each parsed document is: an object, a list, a version, or none of ours.

use std::sync::Arc;

use super::Reading;
use super::kustomize::{self, Kustomization};
use super::pages::Page;
use super::piece::{Format, ListType, Piece, Role};
use super::stencil::{self, OwnField, Stencil};
use super::syntax;
use super::unread::{Cause, Sops, Unread};
use super::yaml::{self, Document, Expansion};
use crate::error::Error;
use crate::model::apis::Api;
use crate::model::configuration::Configuration;
use crate::model::json::Value;
use crate::model::node_facts;
use crate::model::object::{self, Key, Origin};
use crate::model::shape;
use crate::model::workload::Kind;
use crate::sources::entry::{self, Entry, Purpose};
use crate::sources::left_out::Patch;

/// The API server's own configuration files, which have no name.
const SERVER_CONFIGURATION: [&str; 2] = ["AdmissionConfiguration", "PodSecurityConfiguration"];

pub(super) enum Decoded {
    Item(Vec<Entry>),
    Kindless(Piece),
    Document(Vec<Entry>, ListType),
}

/// What all the pieces of one input share.
pub(super) struct Pass<'a> {
    reading: Reading<'a>,
    expansion: Expansion,
}

impl<'a> From<Reading<'a>> for Pass<'a> {
    fn from(reading: Reading<'a>) -> Self {
        Self { reading, expansion: Expansion::default() }
    }
}

/// `last` is of the last pod that was parsed.
pub(super) fn piece(piece: Piece, pass: &Pass<'_>, last: &mut Option<Stencil>) -> Result<Decoded, Error> {
    if let Some(replica) = last.as_ref().and_then(|stencil| stencil.read(&piece)) {
        // It would show the same about its images as that pod did.
        return Ok(Decoded::Item(vec![Entry::Pod(replica, Vec::new())]));
    }
    let (mut decoder, mut list) = (Decoder::new(&piece, pass), None);
    match &piece.role {
        Role::Unread(cause) => decoder.unread(*cause, 1),
        Role::Example => decoder.entries.push(Entry::Unrelated(decoder.origin(1))),
        Role::Item(Some(list)) => decoder.items_of(list)?,
        Role::Item(None) => {
            let items = decoder.cut_out_items()?;
            if !items.iter().all(|(_, item)| is_typed(item)) {
                return Ok(Decoded::Kindless(piece));
            }
            items.into_iter().try_for_each(|(place, item)| decoder.value(item, &place, &[]))?;
        }
        Role::Document => {
            let Some(documents) = decoder.parse()? else {
                return Ok(Decoded::Document(vec![Entry::Unrelated(decoder.origin(1))], ListType::default()));
            };
            list = Some(documents.first().map(|document| list_type(&document.value)).unwrap_or_default());
            for document in documents {
                decoder.check_converted(&document)?;
                decoder.value(
                    document.value,
                    &Place { line: document.line, path: Vec::new() },
                    &document.item_lines,
                )?;
            }
        }
    }
    let Decoder { entries, own_fields, .. } = decoder;
    if let [Entry::Pod(pod, _)] = &entries[..] {
        *last = Stencil::cut(piece, pod, &own_fields);
    }
    Ok(match list {
        Some(list) => Decoded::Document(entries, list),
        None => Decoded::Item(entries),
    })
}

pub(super) fn list_item(piece: &Piece, list: &ListType, pass: &Pass<'_>) -> Result<Vec<Entry>, Error> {
    let mut decoder = Decoder::new(piece, pass);
    decoder.items_of(list)?;
    Ok(decoder.entries)
}

/// The type of a list whose items are about to start, if the lines above them give it.
pub(super) fn list_type_so_far(head: &Piece) -> Option<Arc<ListType>> {
    let mut head = head.clone();
    if head.format == Format::Json {
        head.text.push(b'}');
    }
    let documents = syntax::parse(&head).ok()??;
    documents.last().filter(|document| is_typed(&document.value)).map(|document| Arc::new(list_type(&document.value)))
}

fn list_type(list: &Value) -> ListType {
    ListType { api_version: list["apiVersion"].text().into(), kind: list["kind"].text().into() }
}

fn is_typed(value: &Value) -> bool {
    !value["apiVersion"].text().is_empty() && !value["kind"].text().is_empty()
}

/// Where a value is in its piece.
struct Place {
    line: usize,
    path: Vec<String>,
}

struct Decoder<'a> {
    piece: &'a Piece,
    reading: Reading<'a>,
    expansion: &'a Expansion,
    entries: Vec<Entry>,
    /// Of the last pod among them.
    own_fields: Vec<OwnField>,
}

impl<'a> Decoder<'a> {
    fn new(piece: &'a Piece, pass: &'a Pass<'a>) -> Self {
        Self { piece, reading: pass.reading, expansion: &pass.expansion, entries: Vec::new(), own_fields: Vec::new() }
    }

    fn origin(&self, line: usize) -> Origin {
        Origin { file: self.piece.file.clone(), line: self.piece.file_line(line) }
    }

    fn unread(&mut self, cause: Cause, line: usize) {
        let origin = self.origin(line);
        self.entries.push(match self.reading.purpose {
            // A snapshot has an empty file for each kind with no objects. Anything else in one is damage.
            Purpose::Snapshot if cause == Cause::Empty => return,
            Purpose::Snapshot => Entry::Unrelated(origin),
            Purpose::Cluster | Purpose::Change => Entry::Unread(Unread { origin, cause }),
        });
    }

    fn error_in(&self, place: &Place, field: &[String], cause: impl std::fmt::Display) -> Error {
        let line = yaml::line_of(&String::from_utf8_lossy(&self.piece.text), &[&place.path, field].concat());
        self.piece.error(line.max(place.line), cause)
    }

    fn parse(&self) -> Result<Option<Vec<Document>>, Error> {
        let check = || self.expansion.check(&self.piece.text).map_err(|cause| self.piece.error(1, cause));
        // The other pieces of a batch are still decoded after one has failed.
        check()?;
        let documents = syntax::parse(self.piece)?;
        documents.iter().flatten().for_each(|document| self.expansion.add(document, &self.piece.text));
        check().map(|()| documents)
    }

    fn check_converted(&self, document: &Document) -> Result<(), Error> {
        let is_ours = |value: &Value| value.get("apiVersion").is_some() && value.get("kind").is_some();
        match &document.unconvertible {
            Some(fault) if is_ours(&document.value) || document.value.items().iter().any(is_ours) => {
                Err(syntax::explain(self.piece, fault))
            }
            _ => Ok(()),
        }
    }

    /// A YAML item still has its dash, which makes it a sequence of one.
    fn cut_out_items(&self) -> Result<Vec<(Place, Value)>, Error> {
        let mut items = Vec::new();
        for document in self.parse()?.into_iter().flatten() {
            self.check_converted(&document)?;
            match (self.piece.format, document.value) {
                (Format::Yaml, Value::Array(elements)) => {
                    items.extend(elements.into_iter().map(|item| (Place { line: 1, path: vec!["0".into()] }, item)));
                }
                (_, item) => items.push((Place { line: 1, path: Vec::new() }, item)),
            }
        }
        Ok(items)
    }

    fn items_of(&mut self, list: &ListType) -> Result<(), Error> {
        self.cut_out_items()?.into_iter().try_for_each(|(place, item)| self.item(item, list, &place))
    }

    fn item(&mut self, mut item: Value, list: &ListType, place: &Place) -> Result<(), Error> {
        match list.kind.strip_suffix("List") {
            _ if is_typed(&item) || item.is_null() => {}
            Some("") => return Err(self.piece.error(place.line, "this item of a List needs an apiVersion and a kind")),
            Some(kind) if item.is_object() => {
                *item.slot(&["kind"]) = kind.into();
                *item.slot(&["apiVersion"]) = list.api_version.as_str().into();
            }
            _ => {}
        }
        self.value(item, place, &[])
    }

    fn value(&mut self, mut value: Value, place: &Place, item_lines: &[usize]) -> Result<(), Error> {
        let is_list = value["kind"].text().ends_with("List") && value.get("items").is_some();
        let implied = self.piece.defaults.as_ref().and_then(|it| it.list.as_ref()).filter(|_| value["kind"].is_null());
        let is_list = is_list || (implied.is_some() && value.get("items").is_some());
        if let Some(list) = implied.filter(|_| value["metadata"]["name"].is_string()) {
            self.item(value, list, place)
        } else if is_list || value.is_array() {
            let count = value["items"].items().len() + self.piece.cut.map_or(0, |cut| cut.items);
            self.entries.extend(Page::of(&value, count, self.origin(place.line)).map(Entry::Page));
            let list = list_type(&value);
            let mut path = place.path.clone();
            path.extend(is_list.then(|| "items".to_owned()));
            let mut items = value.remove(&["items"]).unwrap_or(value);
            if !items.is_array() && !items.is_null() {
                return Err(self.error_in(place, &["items".into()], "items must be a list"));
            }
            for (index, item) in items.items_mut().iter_mut().enumerate() {
                let line = item_lines.get(index).copied().unwrap_or(place.line);
                self.item(item.take(), &list, &Place { line, path: [&path[..], &[index.to_string()]].concat() })?;
            }
            Ok(())
        } else if !is_typed(&value) {
            self.untyped(&value, place)
        } else {
            match Sops::of(&value) {
                Sops::Readable => return self.object(value, place),
                // Its items have been seen to, one by one.
                Sops::Unreadable if self.piece.cut.is_some() => {}
                Sops::Unreadable => self.unread(Cause::Encrypted("SOPS"), place.line),
                Sops::Secret => self.entries.push(Entry::Unrelated(self.origin(place.line))),
            }
            Ok(())
        }
    }

    fn untyped(&mut self, value: &Value, place: &Place) -> Result<(), Error> {
        let origin = self.origin(place.line);
        // A support bundle keeps the server's answer under `info`.
        let server =
            if value["gitCommit"].is_string() { value } else { value.get("info").unwrap_or(&value["serverVersion"]) };
        let is_document = matches!(self.piece.role, Role::Document) && place.path.is_empty();
        let half_typed = value["apiVersion"].is_string() || value["kind"].is_string();
        if let Some(version) = server["gitVersion"].as_str() {
            self.entries.push(Entry::ServerVersion(version.into(), origin));
        } else if let Some(kustomization) = Kustomization::of(value, origin.clone()) {
            self.entries.push(Entry::Kustomization(kustomization));
        } else if value["releases"].items().iter().any(|release| release["chart"].is_string()) {
            self.entries.push(Entry::Helmfile(origin));
        } else if half_typed && value["metadata"]["name"].is_string() {
            return Err(self.piece.error(place.line, "this object needs both an apiVersion and a kind"));
        } else if value["apiVersion"].is_string() && value.get("items").is_some() {
            // kubectl writes a List's kind after its items.
            return Err(self.piece.error(place.line, "this List has no kind; is it cut short?"));
        } else if value.text().contains("\"apiVersion\"") {
            // To YAML, a line of text and the compact JSON after it are one long string.
            return Err(self.piece.error(place.line, syntax::TEXT_BEFORE_JSON));
        } else if let Some(cause) = Cause::of_document(value, self.piece).filter(|_| is_document) {
            self.unread(cause, place.line);
        } else if !value.is_null() {
            self.entries.push(Entry::Unrelated(origin));
        }
        Ok(())
    }

    fn object(&mut self, mut value: Value, place: &Place) -> Result<(), Error> {
        let is_unplaced = value["metadata"].is_object() && value["metadata"]["namespace"].text().is_empty();
        let namespace = self.piece.defaults.as_ref().and_then(|it| it.namespace.as_deref()).or(self.reading.namespace);
        if let Some(namespace) = namespace.filter(|_| is_unplaced && value["kind"] != node_facts::KIND) {
            *value.slot(&["metadata", "namespace"]) = namespace.into();
        }
        Configuration::of(&Key::of(&value)).into_iter().for_each(|kind| kind.name(&mut value));
        let (key, origin) = (Key::of(&value), self.origin(place.line));
        if key.is("Status") && (value["status"] == "Failure" || value["code"].as_u64() >= Some(400)) {
            self.unread(Cause::Status, place.line);
            return Ok(());
        } else if &*key.group == kustomize::GROUP {
            self.entries.extend(Kustomization::of(&value, origin).map(Entry::Kustomization));
            return Ok(());
        }
        self.validate(&key, &value, place)?;
        if self.reading.purpose == Purpose::Change {
            // An export is sent to the server like any other manifest, so it must not pass for a stored object.
            object::SERVER_MARKS.iter().for_each(|field| drop(value.remove(&["metadata", field])));
        }
        let is_patch =
            || self.reading.purpose == Purpose::Cluster && Kind::of(&key).is_some_and(|kind| !kind.is_whole(&value));
        if key.name.is_empty() && !SERVER_CONFIGURATION.iter().any(|kind| key.is(kind)) {
            self.entries.extend(entry::api_uses(&key, &value, Some(&origin)));
            self.entries.push(Entry::Unrelated(origin));
        } else if is_patch() {
            self.entries.extend(entry::api_uses(&key, &value, Some(&origin)));
            let spec = &value["spec"];
            let has_selector = spec["selector"].is_object() && spec["template"]["spec"].is_object();
            self.entries.push(Entry::Patch(Patch { key, origin, has_selector }));
        } else {
            let is_placed_by_default = Kind::of(&key).is_some() && value["metadata"]["namespace"].text().is_empty();
            self.entries.extend(is_placed_by_default.then_some(Entry::DefaultNamespace));
            if key.is("Pod") {
                self.own_fields = stencil::own_fields(&value);
            }
            self.entries.extend(entry::of(value, Some(origin), self.reading.purpose));
        }
        Ok(())
    }

    fn validate(&self, key: &Key, value: &Value, place: &Place) -> Result<(), Error> {
        let kind = Kind::of(key);
        // A server may well have stored `{{ .Values.image }}`, and that is then the truth about the cluster.
        if value["metadata"]["uid"].is_null()
            && let Some(field) = syntax::templated_field(value, kind.map(|kind| kind.template))
        {
            return Err(self.error_in(place, &field, syntax::UNRENDERED));
        }
        shape::check(key, value).map_err(|mismatch| {
            let cause = format!("{key}: {} must be {}", mismatch.path.join("."), mismatch.expected);
            self.error_in(place, &mismatch.path, cause)
        })?;
        let cause = if let Some(fault) = Api::misspelling(value["apiVersion"].text(), &key.kind) {
            fault
        } else if let Some(fault) = node_facts::fault(key, value) {
            fault
        } else if key.name.is_empty()
            && key.group.is_empty()
            && (kind.is_some() || value.get("metadata").is_some())
            && !SERVER_CONFIGURATION.contains(&&*key.kind)
        {
            format!("this {} has no metadata.name", key.kind)
        } else {
            return Ok(());
        };
        Err(self.piece.error(place.line, cause))
    }
}
