//! Whether the folder that a GitOps resource names is in the repository that was read, or in someone else's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::renderers;
use crate::json::Value;
use crate::model::k8s::object::Object;
use crate::sources::files::read_text;

/// The repositories that an input's GitOps resources take their folders from.
pub(super) struct GitOpsRepositories {
    /// The address of each Flux GitRepository, by its name.
    git_repositories: BTreeMap<String, String>,
    /// The names of the repositories in which each path is asked for.
    by_path: BTreeMap<String, BTreeSet<String>>,
}

impl GitOpsRepositories {
    pub(super) fn among(resources: &[&Arc<Object>], objects: &[&Arc<Object>]) -> Self {
        let mut known = Self { git_repositories: BTreeMap::new(), by_path: BTreeMap::new() };
        for object in objects.iter().filter(|it| &*it.key.kind == "GitRepository") {
            known.git_repositories.insert(object.key.name.to_string(), object.field("spec")["url"].text().into());
        }
        for object in resources {
            let Some(renderer) = renderers::of(&object.key) else { continue };
            for source in renderer.sources_of(&object.value()) {
                if let Some(name) = known.name_of(source) {
                    known.by_path.entry(path_of(source).into()).or_default().insert(name);
                }
            }
        }
        known
    }

    /// Whether `source` means `folder`, the one in the input that has its path. Without a Git
    /// remote to go by, it does unless several repositories name that path.
    pub(super) fn is_source_of(&self, source: &Value, folder: &Path) -> bool {
        if source["sourceRef"]["kind"].as_str().is_some_and(|kind| kind != "GitRepository") {
            return false;
        }
        let Some(name) = self.name_of(source) else { return true };
        let remotes = remote_names(folder);
        if remotes.is_empty() {
            return self.by_path.get(path_of(source)).is_none_or(|names| names.len() == 1);
        }
        remotes.contains(&name)
    }

    fn name_of(&self, source: &Value) -> Option<String> {
        let by_reference = self.git_repositories.get(source["sourceRef"]["name"].text()).map(String::as_str);
        source["repoURL"].as_str().or(by_reference).map(repository_name)
    }
}

fn path_of(source: &Value) -> &str {
    source["path"].text().trim_start_matches("./").trim_matches('/')
}

/// The last part of a repository's address, which a fork or a mirror shares.
fn repository_name(address: &str) -> String {
    let path = address.trim().trim_end_matches('/').trim_end_matches(".git");
    path.rsplit(['/', ':']).next().unwrap_or(path).to_lowercase()
}

fn remote_names(folder: &Path) -> Vec<String> {
    let config = folder.ancestors().map(|it| it.join(".git/config")).find(|file| file.is_file());
    let config = config.and_then(|file| read_text(&file).ok()).unwrap_or_default();
    let settings = config.lines().filter_map(|line| line.split_once('='));
    settings.filter(|(key, _)| key.trim() == "url").map(|(_, address)| repository_name(address)).collect()
}
