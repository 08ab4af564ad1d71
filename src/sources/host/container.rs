//! What a static pod's container sees of the host.

use std::collections::BTreeMap;
use std::path::Path;

use super::environment::expand;
use super::root::join;
use crate::json::{Value, json};
use crate::model::k8s::flags::ComponentFlags;
use crate::model::k8s::pod;

/// One container of a static pod, with its environment variables expanded.
pub(super) struct StaticPodContainer<'a> {
    pod: &'a Value,
    pub(super) spec: &'a Value,
    pub(super) environment: BTreeMap<String, String>,
}

impl<'a> StaticPodContainer<'a> {
    pub(super) fn all(pod: &'a Value) -> impl Iterator<Item = Self> {
        pod["spec"]["containers"].items().iter().map(move |spec| {
            let mut container = Self { pod, spec, environment: BTreeMap::new() };
            for variable in spec["env"].items().iter().filter(|it| it["value"].is_string()) {
                let value = container.expanded(variable["value"].text());
                container.environment.insert(variable["name"].text().into(), value);
            }
            container
        })
    }

    fn expanded(&self, text: &str) -> String {
        expand(text, |name, _| self.environment.get(name).map(String::as_str))
    }

    /// The program's flags, with the variables' values filled in.
    pub(super) fn flags(&self, program: &str, spelling: fn(&str) -> String) -> ComponentFlags {
        let words = ["command", "args"].into_iter().flat_map(|field| self.spec[field].texts());
        let words = Vec::from_iter(words.map(|word| spelling(&self.expanded(word))));
        ComponentFlags::of_container(&json!({"command": words}), program)
    }

    pub(super) fn working_folder(&self) -> &str {
        self.spec["workingDir"].text()
    }

    /// Where a path in the container is on the host, or `None` if the innermost mount above it is
    /// no `hostPath`.
    pub(super) fn host_path(&self, path: &str) -> Option<String> {
        let path = join(self.working_folder(), path);
        let above = self.spec["volumeMounts"].items().iter().filter_map(|mount| {
            Some((mount, Path::new(&path).strip_prefix(join("", mount["mountPath"].text())).ok()?.to_str()?))
        });
        let (mount, rest) = above.min_by_key(|(_, rest)| rest.len())?;
        let volume = pod::volumes(self.pod).iter().find(|volume| volume["name"] == mount["name"])?;
        let inner = mount["subPath"].as_str().map_or_else(|| self.expanded(mount["subPathExpr"].text()), String::from);
        Some(join("", &format!("{}/{inner}/{rest}", volume["hostPath"]["path"].as_str()?)))
    }
}
