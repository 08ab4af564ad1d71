//! Where to ask for an image, once mirrors are taken into account.

use std::str::FromStr;

use super::RegistrySettings;
use crate::model::k8s::image_reference::ImageReference;

/// A mirror, given as `FROM=TO`: images under FROM, or under any host for `*`, are asked for at TO.
#[derive(Clone, Debug)]
pub(crate) struct RegistryMirror {
    from: String,
    to: String,
    plain_http: bool,
}

impl FromStr for RegistryMirror {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (from, to) = text.split_once('=').unwrap_or_default();
        let bare = |side: &str| {
            side.trim().trim_start_matches("https://").trim_start_matches("http://").trim_end_matches('/').to_owned()
        };
        let mirror = Self {
            from: bare(from).replace("index.docker.io", "docker.io"),
            to: bare(to),
            plain_http: to.trim().starts_with("http://"),
        };
        if mirror.from.is_empty() || mirror.to.is_empty() || text.contains('@') {
            return Err(
                "a mirror is FROM=TO with no password, such as docker.io=mirror.example/hub or *=http://localhost:5000"
                    .into(),
            );
        }
        Ok(mirror)
    }
}

impl RegistryMirror {
    /// What is left of a repository's name after FROM.
    fn rest<'a>(&self, repository: &'a str) -> Option<&'a str> {
        match self.from.as_str() {
            "*" => repository.find('/').map(|slash| &repository[slash..]),
            from => repository.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with('/')),
        }
    }
}

/// The host, repository and tag or digest at which an image is asked for.
#[derive(Debug, PartialEq)]
pub(super) struct ImageRoute {
    pub(super) host: String,
    pub(super) path: String,
    pub(super) tag: String,
    pub(super) digest: Option<String>,
    pub(super) plain_http: bool,
    /// Whether `host` is not the image's own.
    pub(super) is_mirrored: bool,
}

impl ImageRoute {
    pub(super) fn to(image: &str, settings: &RegistrySettings) -> Self {
        let reference = ImageReference::parse(image);
        let matching = settings.mirrors.iter().filter_map(|mirror| Some((mirror, mirror.rest(&reference.repository)?)));
        let closest = matching.max_by_key(|(mirror, _)| mirror.from.len());
        let repository =
            closest.map_or_else(|| reference.repository.clone(), |(mirror, rest)| format!("{}{rest}", mirror.to));
        let (host, path) = repository.split_once('/').unwrap_or((&repository, ""));
        Self {
            host: host.into(),
            is_mirrored: reference.repository.split('/').next() != Some(host),
            path: path.into(),
            tag: reference.tag.into(),
            digest: reference.digest.map(String::from),
            plain_http: closest.is_some_and(|(mirror, _)| mirror.plain_http)
                || settings.plain_http.iter().any(|plain| plain == host),
        }
    }

    /// Whether each part is well formed. An image name is the user's text, and goes into a URL only
    /// if it is really a name.
    pub(super) fn is_valid(&self) -> bool {
        let is_made_of = |text: &str, others: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
        };
        is_made_of(&self.host, ".-:[]")
            && self.path.split('/').all(|part| is_made_of(part, "._-") && !part.starts_with('.'))
            && is_made_of(&self.tag, "._-")
            && !self.tag.starts_with('.')
            && self.digest.as_deref().is_none_or(crate::model::k8s::image_reference::is_digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_matching_mirror_wins() {
        let mirrors = ["*=http://any:5000", "docker.io=hub.example/cache", "docker.io/team=https://team.example/"];
        let settings = RegistrySettings {
            mirrors: mirrors.map(|mirror| mirror.parse().unwrap()).into(),
            ..RegistrySettings::default()
        };
        for (image, host, path, plain_http) in [
            ("nginx", "hub.example", "cache/library/nginx", false),
            ("team/app:1", "team.example", "app", false),
            ("teamwork/app:1", "hub.example", "cache/teamwork/app", false),
            ("quay.io/a/b", "any:5000", "a/b", true),
        ] {
            let route = ImageRoute::to(image, &settings);
            assert_eq!((&*route.host, &*route.path, route.plain_http), (host, path, plain_http));
        }
    }

    #[test]
    fn text_that_is_no_image_name_makes_no_request() {
        for image in [
            "a.example/../x",
            "a.example/x?y",
            "${IMAGE}",
            "a.example/x@sha256:../y",
            "u:p@a.example/x",
            "a.example/x:",
            " ",
        ] {
            assert!(!ImageRoute::to(image, &RegistrySettings::default()).is_valid(), "{image}");
        }
    }
}
