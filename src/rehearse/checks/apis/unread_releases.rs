//! Helm releases that could not be read, and that may hold an API version which the change takes away.
//!
//! A live object shows the server's preferred version. Only the release's record has the one that Helm will ask for.

use std::collections::{BTreeMap, BTreeSet};

use super::switched_on;
use crate::model::finding::{Code, Evidence, Finding, Manager, Role, Stage, Tool};
use crate::model::helm::{self, ReleaseName};
use crate::model::object::{Key, Object};
use crate::model::shell::quoted;
use crate::model::world::World;
use crate::rehearse::api_changes::Prospect;
use crate::rehearse::checks::{Context, Output};

pub(in crate::rehearse) fn check(context: &Context<'_>, out: &mut Output) {
    let outlook = context.apis;
    let world = context.today;
    let losses = outlook.losses(|version| switched_on::is_shown(context, outlook, version));
    let prospect =
        |(version, resource): &(String, &str)| Some((version.clone(), outlook.of_resource(version, resource)?));
    let going = Vec::from_iter(losses.iter().filter_map(prospect));
    let Some((_, any_loss)) = going.first() else { return };

    // Without Helm's records only the objects show a release, so a failed list of a kind that goes hides one.
    if helm::STORES.iter().any(|store| world.lacks(store)) {
        for (version, prospect) in &going {
            world.objects.note_read(&Key::new(version, &prospect.kind, "", "").group, &prospect.kind);
        }
    }
    let mut deployed: BTreeMap<ReleaseName, Vec<&Object>> = BTreeMap::new();
    // Controllers copy their annotations to what they make.
    for object in world.objects.all().filter(|it| it.owner.is_none() && it.mentions(helm::RELEASE_NAME)) {
        if let Some(release) = ReleaseName::marked_on(&object.field("metadata")) {
            deployed.entry(release).or_default().push(object);
        }
    }
    for (release, why) in unread(world, &deployed) {
        let Some(objects) = deployed.get(&release) else {
            out.findings.push(unknown(&release, "the input does not show what it manages", &why, any_loss));
            continue;
        };
        let at_stake = objects.iter().find_map(|object| {
            let (_, prospect) = going.iter().find(|(version, prospect)| is_of(&object.key, version, prospect))?;
            Some((object, prospect))
        });
        if let Some((object, prospect)) = at_stake {
            let finding = unknown(&release, &format!("it manages {}", object.key), &why, prospect);
            out.findings.push(Finding { evidence: vec![Evidence::at(object, "")], ..finding });
        }
    }
}

/// Each with the reason.
fn unread(world: &World, deployed: &BTreeMap<ReleaseName, Vec<&Object>>) -> BTreeMap<ReleaseName, String> {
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
        unread.insert(ReleaseName::of_unreadable(record), format!("its record cannot be decoded: {record}"));
    }
    unread
}

/// A live object of a kind that has changed its group is in the new one.
fn is_of(object: &Key, version: &str, prospect: &Prospect) -> bool {
    let is_in = |version: &str| Key::new(version, &prospect.kind, "", "").group == object.group;
    *object.kind == *prospect.kind && (is_in(version) || prospect.successor.as_deref().is_some_and(is_in))
}

fn unknown(release: &ReleaseName, holding: &str, why: &str, prospect: &Prospect) -> Finding {
    let ReleaseName { namespace, name } = release;
    let message = format!("this Helm release may hold an API version that goes: {holding}, and {why}");
    let (object, gap) = (Key::built_in("Release", namespace, name), format!("helm-release:{release}"));
    let finding = Finding::unknown(Code::HelmReleaseUnread, Stage::Api, &object, gap, message);
    let managed_by = vec![Manager::new(Tool::Helm, name, Some(namespace))];
    let (name, namespace) = (quoted(name), quoted(namespace));
    Finding { step: prospect.step, managed_by, ..finding }
        .because(Role::After, &prospect.cause)
        .so("if it does, Helm can no longer upgrade the release")
        .fixed_by(format!(
            "check the output of `helm get manifest {name} -n {namespace}`; or let its record be read, with the \
             role in deploy/rbac-secrets.yaml or by adding it to the input"
        ))
}
