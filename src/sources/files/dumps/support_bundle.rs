//! The layout of a troubleshoot.sh support bundle, as its `clusterResources` and `clusterInfo` collectors write it.
//!
//! `cluster-resources/` has `NAME.json` or `NAME/NAMESPACE.json` for each resource, and `NAME-errors.json` where listing
//! it failed. Older collectors saved lists and their items with no kind.

use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{DumpFileUse, mentions};
use crate::error::{Error, FailureCause};
use crate::json::Value;
use crate::model::embedded;
use crate::model::k8s::resources::{ListFailure, ListFailureCause};
use crate::model::release::apis::group_of;
use crate::sources::files;

const RESOURCES: &str = "cluster-resources";
const CUSTOM_RESOURCES: &str = "custom-resources";
const VERSION: &str = "cluster-info/cluster_version.json";
const ERRORS: &str = "-errors.json";

/// The contents of `data/support-bundle.toml`.
#[derive(Deserialize)]
struct BundleLayout {
    lists: Vec<BundleList>,
    left_out: Vec<String>,
}

/// One list in a support bundle: its file's name, and the resource and kind that it holds.
#[derive(Deserialize)]
pub(in crate::sources) struct BundleList {
    name: String,
    resource: String,
    pub(in crate::sources) api_version: String,
    pub(in crate::sources) kind: String,
}

static LAYOUT: LazyLock<BundleLayout> =
    LazyLock::new(|| embedded::table(include_str!("../../../../data/support-bundle.toml")));

pub(super) fn is_at(folder: &Path) -> bool {
    let resources = folder.join(RESOURCES);
    resources.is_dir()
        && (mentions(&folder.join("version.yaml"), "SupportBundle")
            || mentions(&folder.join(VERSION), "gitVersion")
            || resources.join("auth-cani-list").is_dir()
            || LAYOUT.lists.iter().any(|list| resources.join(format!("{}{ERRORS}", list.name)).is_file()))
}

/// The list that a file holds, going by its path alone.
pub(in crate::sources) fn list_in(file: &Path) -> Option<&'static BundleList> {
    let entry = file.ancestors().take(2).find(|it| it.parent().is_some_and(|parent| parent.ends_with(RESOURCES)))?;
    LAYOUT.lists.iter().find(|list| entry.file_stem().is_some_and(|stem| stem == list.name.as_str()))
}

/// What becomes of a file in a bundle, or `None` for one that some other collector, or a person,
/// has added.
pub(super) fn use_of(bundle: &Path, file: &Path) -> Option<DumpFileUse> {
    if file == Path::new(VERSION) {
        return Some(DumpFileUse::Objects);
    } else if file == Path::new("version.yaml") {
        return Some(DumpFileUse::LeftOut);
    }
    let inside = file.strip_prefix(RESOURCES).ok()?;
    let is_errors = inside.to_string_lossy().strip_suffix(ERRORS).is_some_and(|name| {
        !name.contains('/') || Path::new(name) == Path::new(CUSTOM_RESOURCES).join(CUSTOM_RESOURCES)
    });
    if is_errors || LAYOUT.left_out.iter().any(|name| inside.starts_with(name)) {
        Some(DumpFileUse::LeftOut)
    } else if inside.starts_with(CUSTOM_RESOURCES) {
        let json = file.with_extension("json");
        let is_copy = json != file && bundle.join(json).is_file();
        Some(if is_copy { DumpFileUse::LeftOut } else { DumpFileUse::Objects })
    } else {
        list_in(file).map(|_| DumpFileUse::Objects)
    }
}

/// The lists that failed, and those that this collector never asked for.
pub(super) fn unlisted(bundle: &Path) -> Result<Vec<ListFailure>, Error> {
    let resources = bundle.join(RESOURCES);
    let mut unlisted = Vec::new();
    for list in &LAYOUT.lists {
        let file = resources.join(format!("{}{ERRORS}", list.name));
        let is_saved =
            || resources.join(&list.name).is_dir() || resources.join(format!("{}.json", list.name)).is_file();
        let errors = read_errors(&file)?;
        let cause = match errors.entries().map(|(_, error)| error).chain(errors.items()).next() {
            Some(error) => failure(error, &file),
            None if is_saved() => continue,
            None => ListFailureCause::NotSaved,
        };
        unlisted.push(ListFailure {
            resource: list.resource.clone(),
            group: group_of(&list.api_version).into(),
            cause,
        });
    }
    let file = resources.join(CUSTOM_RESOURCES).join(format!("{CUSTOM_RESOURCES}{ERRORS}"));
    for (definition, error) in read_errors(&file)?.entries() {
        // Each is under its definition's name, and its namespace if it has one.
        if let Some((resource, group)) = definition.split('/').next().and_then(|name| name.split_once('.')) {
            unlisted.push(ListFailure { resource: resource.into(), group: group.into(), cause: failure(error, &file) });
        }
    }
    Ok(unlisted)
}

/// Reads an errors file, which has a list of messages, or one for each namespace.
fn read_errors(file: &Path) -> Result<Value, Error> {
    if !file.is_file() {
        return Ok(Value::Null);
    }
    files::parse_one(&file.display().to_string(), &files::read_text(file)?)
}

/// Why a list failed. The message is not quoted, since it may hold an address with a token.
fn failure(error: &Value, file: &Path) -> ListFailureCause {
    match error.text().contains("is forbidden") {
        true => ListFailureCause::Forbidden,
        false => ListFailureCause::Error(FailureCause::own(format!(
            "the support bundle has an error in their place; see {}",
            file.display()
        ))),
    }
}
