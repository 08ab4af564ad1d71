//! Images whose user is known without a registry, from `data/images.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use super::ImageUser;
use crate::model::embedded;

/// The contents of `data/images.toml`.
#[derive(Deserialize)]
struct WellKnownImages {
    images: Vec<WellKnownImage>,
}

/// Images that run as one user, under any of several registries and names.
#[derive(Deserialize)]
#[serde(expecting = "a family of images")]
struct WellKnownImage {
    registries: Vec<String>,
    names: Vec<String>,
    user: String,
}

pub(super) fn user(repository: &str) -> Option<ImageUser> {
    static TABLE: LazyLock<WellKnownImages> =
        LazyLock::new(|| embedded::table(include_str!("../../../../data/images.toml")));
    let (registry, name) = repository.rsplit_once('/')?;
    let name = name.trim_end_matches("-amd64").trim_end_matches("-arm64");
    let has = |list: &[String], item: &str| list.iter().any(|listed| listed == item);
    let image = TABLE.images.iter().find(|row| has(&row.registries, registry) && has(&row.names, name))?;
    Some(ImageUser::from_config(&image.user))
}
