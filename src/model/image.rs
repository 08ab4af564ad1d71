//! What is known about container images.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::data;

/// The user that an image runs as when the pod names none.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ImageUser {
    Unset,
    Id(i64),
    /// With its number, if the image's `/etc/passwd` could be read.
    Name(String, Option<i64>),
    /// Some number other than 0: a pod passed the kubelet's check with it.
    NonRoot,
}

impl ImageUser {
    /// Reads the `User` of an image config: empty, `uid`, `name`, or either with `:group`.
    pub(crate) fn from_config(user: &str) -> Self {
        match user.split(':').next().unwrap_or_default() {
            "" => Self::Unset,
            "root" => Self::Name("root".into(), Some(0)),
            user => user.parse().map_or_else(|_| Self::Name(user.into(), None), Self::Id),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Images {
    inspected: HashMap<String, ImageUser>,
    /// `None` where pods disagree, as they do when a tag has moved.
    observed: HashMap<String, Option<ImageUser>>,
}

impl Images {
    pub(crate) fn record_config(&mut self, reference: &str, digest: Option<&str>, user: ImageUser) {
        if let Some(digest) = digest {
            self.inspected.insert(digest.into(), user.clone());
        }
        self.inspected.insert(Reference::parse(reference).identity(), user);
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.inspected.extend(other.inspected);
    }

    pub(crate) fn record_observation(&mut self, reference: &str, user: ImageUser) {
        let known = self.observed.entry(Reference::parse(reference).identity()).or_insert_with(|| Some(user.clone()));
        known.take_if(|known| *known != user);
    }

    pub(crate) fn user(&self, reference: &str) -> Option<ImageUser> {
        let reference = Reference::parse(reference);
        let identity = reference.identity();
        let known = self.inspected.get(&identity).or_else(|| self.observed.get(&identity)?.as_ref());
        known.cloned().or_else(|| well_known_user(&reference.repository))
    }
}

/// An image reference with Docker's short names written out.
pub(crate) struct Reference<'a> {
    pub(crate) repository: String,
    pub(crate) tag: &'a str,
    digest: Option<&'a str>,
}

impl<'a> Reference<'a> {
    pub(crate) fn parse(text: &'a str) -> Self {
        let (named, digest) = text.split_once('@').map_or((text, None), |(named, digest)| (named, Some(digest)));
        let (name, tag) = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((named, "latest"));
        let repository = match name.split_once('/') {
            Some(("docker.io" | "index.docker.io", path)) => on_docker_hub(path),
            Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => name.into(),
            _ => on_docker_hub(name),
        };
        Self { repository, tag, digest }
    }

    /// A digest names the content wherever it is stored, and the tag beside it counts for nothing.
    fn identity(&self) -> String {
        self.digest.map_or_else(|| format!("{}:{}", self.repository, self.tag), String::from)
    }
}

fn on_docker_hub(path: &str) -> String {
    format!("docker.io/{}{path}", if path.contains('/') { "" } else { "library/" })
}

#[derive(Deserialize)]
struct WellKnown {
    images: Vec<Family>,
}

#[derive(Deserialize)]
struct Family {
    registries: Vec<String>,
    names: Vec<String>,
    user: String,
}

fn well_known_user(repository: &str) -> Option<ImageUser> {
    static TABLE: LazyLock<WellKnown> = LazyLock::new(|| data::table(include_str!("../../data/images.toml")));
    let (registry, name) = repository.rsplit_once('/')?;
    let name = name.trim_end_matches("-amd64").trim_end_matches("-arm64");
    let has = |list: &[String], item: &str| list.iter().any(|listed| listed == item);
    let family = TABLE.images.iter().find(|row| has(&row.registries, registry) && has(&row.names, name))?;
    Some(ImageUser::from_config(&family.user))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_find_their_full_reference() {
        let mut images = Images::default();
        images.record_config("docker.io/library/nginx:latest", Some("sha256:aa"), ImageUser::Id(101));
        images.record_config("localhost:5000/app", None, ImageUser::Id(7));
        for same in ["nginx", "nginx:latest", "library/nginx", "index.docker.io/nginx", "nginx:1@sha256:aa"] {
            assert_eq!(images.user(same), Some(ImageUser::Id(101)), "{same}");
        }
        for other in ["nginx:1", "quay.io/nginx", "nginx:latest@sha256:bb"] {
            assert_eq!(images.user(other), None, "{other}");
        }
        assert_eq!(images.user("localhost:5000/app:latest"), Some(ImageUser::Id(7)));
    }

    #[test]
    fn pods_that_disagree_prove_nothing() {
        let mut images = Images::default();
        for user in [ImageUser::NonRoot, ImageUser::Unset, ImageUser::NonRoot] {
            images.record_observation("app:1", user);
        }
        assert_eq!(images.user("app:1"), None);
    }

    #[test]
    fn the_group_is_no_part_of_the_user() {
        assert_eq!(ImageUser::from_config("1000:0"), ImageUser::Id(1000));
        assert_eq!(ImageUser::from_config(":1000"), ImageUser::Unset);
        assert_eq!(ImageUser::from_config("app:1000"), ImageUser::Name("app".into(), None));
    }
}
