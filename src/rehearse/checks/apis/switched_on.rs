//! The signs that a cluster serves an API version which is off by default.

use crate::model::cluster::api_calls::METRICS_KIND;
use crate::model::k8s::object::{self, ObjectKey};
use crate::model::release::apis::ApiLifecycle;
use crate::rehearse::api_changes::ApiChanges;
use crate::rehearse::checks::CheckContext;

/// The server's flag turns on a whole version, so one of its kinds speaks for the rest.
pub(super) fn is_shown(context: &CheckContext<'_>, api_changes: &ApiChanges<'_>, version: &str) -> bool {
    let world = context.today;
    let is_in_use = |ApiLifecycle { kind, .. }: &ApiLifecycle| {
        let group = ObjectKey::new(version, kind, "", "").group;
        let mut rendered = world.releases.iter().flat_map(|release| &release.objects);
        world.objects.for_hints(&group, kind).any(|it| it.value()["apiVersion"] == version)
            || world.api_uses.iter().any(|it| it.version == version && *it.key.kind == **kind)
            || rendered.any(|it| it.api_version == version && it.kind == *kind)
    };
    let level = if version.contains("alpha") { "api/alpha" } else { "api/beta" };
    let turns_it_on = |setting: &str| {
        let (name, value) = setting.split_once('=').unwrap_or((setting, "true"));
        value == "true" && [version, level, "api/all"].contains(&name)
    };
    let mut servers = context.hosts.today.iter().filter_map(|host| host.programs.get("kube-apiserver"));
    api_changes.all().filter(|it| it.version == version && it.off_by_default).any(is_in_use)
        || servers.any(|it| it.flags.list("runtime-config").any(turns_it_on))
        || world.objects.of_group(object::OWN_GROUP, METRICS_KIND).any(|it| it.mentions(&format!("\"{version}\"")))
}
