//! Helm releases that could not be read, and that may hold an API version which the change takes away.
//!
//! A live object shows the server's preferred version. Only the release's record has the one that Helm will ask for.

use std::collections::{BTreeMap, BTreeSet};

use super::switched_on;
use crate::model::addons::helm::{self, HelmReleaseName};
use crate::model::cluster::world::World;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::result::finding::{Code, Evidence, Finding, ManagedBy, ManagingTool, Role, Stage};
use crate::rehearse::api_changes::ApiChange;
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::text::shell::quoted;

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let api_changes = context.apis;
    let world = context.today;
    let losses = api_changes.losses(|version| switched_on::is_shown(context, api_changes, version));
    let api_change =
        |(version, resource): &(String, &str)| Some((version.clone(), api_changes.of_resource(version, resource)?));
    let going = Vec::from_iter(losses.iter().filter_map(api_change));
    let Some((_, any_loss)) = going.first() else { return };

    // Without Helm's records only the objects show a release, so a failed list of a kind that goes hides one.
    if helm::STORES.iter().any(|store| world.lacks(store)) {
        for (version, api_change) in &going {
            world.objects.note_read(&ObjectKey::new(version, &api_change.kind, "", "").group, &api_change.kind);
        }
    }
    let mut deployed: BTreeMap<HelmReleaseName, Vec<&Object>> = BTreeMap::new();
    // Controllers copy their annotations to what they make.
    for object in world.objects.all().filter(|it| it.owner.is_none() && it.mentions(helm::RELEASE_NAME)) {
        if let Some(release) = HelmReleaseName::marked_on(&object.field("metadata")) {
            deployed.entry(release).or_default().push(object);
        }
    }
    for (release, why) in unread(world, &deployed) {
        let Some(objects) = deployed.get(&release) else {
            out.findings.push(unknown(&release, "the input does not show what it manages", &why, any_loss));
            continue;
        };
        let at_stake = objects.iter().find_map(|object| {
            let (_, api_change) = going.iter().find(|(version, api_change)| is_of(&object.key, version, api_change))?;
            Some((object, api_change))
        });
        if let Some((object, api_change)) = at_stake {
            let finding = unknown(&release, &format!("it manages {}", object.key), &why, api_change);
            out.findings.push(Finding { evidence: vec![Evidence::at(object, "")], ..finding });
        }
    }
}

/// The releases that could not be read, each with the reason.
fn unread(world: &World, deployed: &BTreeMap<HelmReleaseName, Vec<&Object>>) -> BTreeMap<HelmReleaseName, String> {
    let mut unread = BTreeMap::new();
    let why_unseen = match world.unlisted.iter().rfind(|it| helm::STORES.contains(&it.resource.as_str())) {
        Some(store) => Some(format!("{} could not be listed: {}", store.resource, store.reason())),
        // With every record listed, there is no such release.
        None if world.is_listed => None,
        None => Some("its record is not in the input".into()),
    };
    if let Some(why) = why_unseen {
        let read = BTreeSet::from_iter(world.releases.iter().map(|it| it.full_name()));
        for (release, objects) in deployed {
            if !read.contains(release) && objects.iter().any(|it| it.from_server) {
                unread.insert(release.clone(), why.clone());
            }
        }
    }
    for record in world.unreadable_releases.iter() {
        unread.insert(record.release.clone(), format!("its record cannot be decoded: {}", record.description));
    }
    unread
}

/// A live object of a kind that has changed its group is in the new one.
fn is_of(object: &ObjectKey, version: &str, api_change: &ApiChange) -> bool {
    let is_in = |version: &str| ObjectKey::new(version, &api_change.kind, "", "").group == object.group;
    *object.kind == *api_change.kind && (is_in(version) || api_change.successor.as_deref().is_some_and(is_in))
}

fn unknown(release: &HelmReleaseName, holding: &str, why: &str, api_change: &ApiChange) -> Finding {
    let HelmReleaseName { namespace, name } = release;
    let message = format!("this Helm release may hold a removed API version: {holding}, and {why}");
    let object = ObjectKey::built_in("Release", namespace, name);
    let fact = format!("helm-release:{release}");
    let finding = Finding::unknown(Code::HelmReleaseUnread, Stage::Api, &object, fact, message);
    let managed_by = vec![ManagedBy::new(ManagingTool::Helm, name, Some(namespace))];
    let name = quoted(name);
    let namespace = quoted(namespace);
    Finding { step: api_change.step, managed_by, ..finding }
        .because(Role::After, &api_change.cause)
        .so("if it does, Helm can no longer upgrade the release")
        .fixed_by(format!(
            "check the output of `helm get manifest {name} -n {namespace}`; or let its record be read, with the \
             role in deploy/rbac-secrets.yaml or by adding it to the input"
        ))
}
