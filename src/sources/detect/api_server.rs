//! What the kube-apiserver pod shows, on clusters that have one.

use crate::model::image::Reference;
use crate::model::json::Fields;
use crate::model::pod;
use crate::model::version::Version;
use crate::model::world::Objects;

pub(super) struct ApiServer {
    arguments: Vec<String>,
    pub(super) version: Option<Version>,
    pub(super) annotation_keys: Vec<String>,
}

impl ApiServer {
    pub(super) fn find(objects: &Objects) -> Option<Self> {
        let system = objects.of_kind("Pod").filter(|pod| pod.key.namespace.contains("kube-"));
        system.map(|pod| pod.value()).find_map(|pod| {
            let container = pod::containers(&pod).find(|container| pod::is_api_server(container.json))?;
            // Some installers wrap the whole command in one `sh -c` string.
            let words = ["command", "args"]
                .iter()
                .flat_map(|field| container.json[field].texts())
                .flat_map(str::split_whitespace);
            Some(Self {
                arguments: words.map(String::from).collect(),
                annotation_keys: pod::annotations(&pod).entries().map(|(key, _)| key.into()).collect(),
                version: Reference::parse(container.image()).tag.parse().ok(),
            })
        })
    }

    /// The comma-separated values of a flag, however often and in whichever form it is given.
    pub(super) fn flag(&self, name: &str) -> impl Iterator<Item = &str> {
        let values = self.arguments.iter().enumerate().filter_map(move |(index, argument)| {
            match argument.strip_prefix("--")?.strip_prefix(name)? {
                "" => self.arguments.get(index + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        });
        values.flat_map(|list| list.trim_matches(['"', '\'']).split(','))
    }

    /// `None` if the flags are somewhere that we cannot see.
    pub(super) fn runs_psp(&self) -> Option<bool> {
        let mut enabled = self.flag("enable-admission-plugins").chain(self.flag("admission-control"));
        let has_flags = self.arguments.iter().any(|argument| argument.starts_with("--"));
        has_flags.then(|| enabled.any(|plugin| plugin == "PodSecurityPolicy"))
    }

    pub(super) fn runs_pod_security(&self) -> Option<bool> {
        if self.flag("disable-admission-plugins").any(|plugin| plugin == "PodSecurity") {
            return Some(false);
        }
        self.flag("feature-gates").find_map(|gate| gate.strip_prefix("PodSecurity=")?.parse().ok())
    }
}
