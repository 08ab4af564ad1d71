//! Helm releases that could not be read, and that may hold an API version which the change takes away.
//!
//! A live object shows the server's preferred version. Only the release's record has the one that Helm will ask for.

use std::collections::{BTreeMap, BTreeSet};

use super::outlook::{Outlook, Prospect};
use super::switched_on;
use crate::model::finding::{Code, Evidence, Finding, Manager, Role, Stage, Tool};
use crate::model::helm::{self, ReleaseName};
use crate::model::object::Key;
use crate::model::world::World;
use crate::rehearse::subject::Subject;

pub(super) fn findings(subject: &Subject<'_>, outlook: &Outlook<'_>) -> Vec<Finding> {
    let world = subject.today;
    let losses = outlook.losses(|version| switched_on::is_shown(subject, outlook, version));
    let mut going: BTreeMap<(String, String), Prospect> = BTreeMap::new();
    for (version, resource) in &losses {
        let Some(prospect) = outlook.of_resource(version, resource) else { continue };
        let kind = Key::new(version, &prospect.kind, "", "");
        let heir = prospect.successor.as_ref().filter(|it| !it.contains(' '));
        // A live object of a kind that has changed its group is in the new one.
        let moved = heir.map(|heir| Key::new(heir, &prospect.kind, "", "")).filter(|it| it.group != kind.group);
        going.extend(moved.zip(outlook.of_resource(version, resource)).map(|(it, again)| (names(&it), again)));
        going.insert(names(&kind), prospect);
    }
    let Some(any_loss) = going.values().next() else { return Vec::new() };

    let read = BTreeSet::from_iter(world.releases.iter().map(|it| it.full_name()));
    let mut damaged =
        BTreeMap::from_iter(world.unreadable_releases.iter().map(|it| (ReleaseName::of_unreadable(it), it)));
    let mut findings: BTreeMap<ReleaseName, Finding> = BTreeMap::new();
    let mut shown = BTreeSet::new();
    for object in world.objects.all().filter(|it| it.mentions(helm::RELEASE_NAME) && it.owner.is_none()) {
        let prospect = going.get(&names(&object.key));
        if prospect.is_none() && damaged.is_empty() {
            continue;
        }
        let Some(release) = ReleaseName::marked_on(&object.field("metadata")) else { continue };
        shown.insert(release.clone());
        let why = match damaged.get(&release) {
            Some(record) => format!("its record cannot be decoded: {record}"),
            None if read.contains(&release) || !object.from_server => continue,
            None if let Some(why) = why_unseen(world) => why,
            None => continue,
        };
        if let Some(prospect) = prospect {
            let finding = unknown(&release, &format!("it manages {}", object.key), &why, prospect);
            findings.entry(release).or_insert(Finding { evidence: vec![Evidence::at(object, "")], ..finding });
        }
    }
    // Files need not hold what a release has deployed.
    damaged.retain(|release, _| !world.is_listed && !shown.contains(release));
    for (release, record) in damaged {
        let why = format!("its record cannot be decoded: {record}");
        let finding = unknown(&release, "the input does not show what it manages", &why, any_loss);
        findings.insert(release, finding);
    }
    findings.into_values().collect()
}

fn names(key: &Key) -> (String, String) {
    (key.group.to_string(), key.kind.to_string())
}

/// `None` if all of Helm's records were listed, so that there is no such release.
fn why_unseen(world: &World) -> Option<String> {
    match world.unlisted.iter().filter(|it| helm::STORES.contains(&it.resource.as_str())).next_back() {
        Some(store) => Some(format!("{} could not be listed: {}", store.resource, store.reason())),
        None => (!world.is_listed).then(|| "its record is not in the input".into()),
    }
}

fn unknown(release: &ReleaseName, holding: &str, why: &str, prospect: &Prospect) -> Finding {
    let ReleaseName { namespace, name } = release;
    let message = format!("Helm release {release} may hold an API version that goes: {holding}, and {why}");
    let gap = format!("helm-release:{release}");
    let finding = Finding::unknown(Code::HelmReleaseUnread, Stage::Api, &Key::cluster(), gap, message);
    let managed_by = vec![Manager::new(Tool::Helm, name, Some(namespace))];
    Finding { step: prospect.step, managed_by, ..finding }
        .because(Role::After, &prospect.cause)
        .so("if it does, Helm can no longer upgrade the release")
        .fixed_by(format!(
            "check the output of `helm get manifest {name} -n {namespace}`; or let its record be read, with the \
             role in deploy/rbac-secrets.yaml or by adding it to the input"
        ))
}
