//! What it costs that a list failed.

use crate::model::finding::{Code, Finding, Stage};
use crate::model::object::Key;
use crate::model::report::{Gap, GapCode};
use crate::model::resources::{Failure, Unlisted};
use crate::model::world::World;

/// Helm's releases only say where to make a change, so no fate hangs on them.
const HELM_STORES: [&str; 2] = ["secrets", "configmaps"];

/// `psp` says whether PodSecurityPolicy admission is on at any point of the rehearsal.
pub(super) fn judge(world: &World, psp: bool, drains: bool) -> (Vec<Finding>, Vec<Gap>) {
    let (needed, rest): (Vec<_>, Vec<_>) = world.unlisted.iter().partition(|it| it.is_needed(psp, drains));
    let (helm, rest): (Vec<_>, Vec<_>) = rest.into_iter().partition(|it| HELM_STORES.contains(&it.resource.as_str()));
    let named =
        |list: Vec<&Unlisted>| Vec::from_iter(list.into_iter().map(|it| format!("{} ({})", it.resource, it.reason())));
    let gaps = [
        Gap::listing(GapCode::Unlisted, "resources that were not listed", named(rest)),
        Gap::listing(GapCode::Helm, "Helm releases", named(helm)),
    ];
    (needed.into_iter().map(finding).collect(), gaps.into_iter().flatten().collect())
}

fn finding(unlisted: &Unlisted) -> Finding {
    let message = format!("{} could not be listed: {}", unlisted.resource, unlisted.reason());
    let fix = match unlisted.cause {
        Failure::Forbidden => "grant that permission; the ClusterRole in deploy/rbac.yaml has all that are needed",
        _ => "run again, with a longer --request-timeout if the server is slow",
    };
    Finding::unknown(Code::ListFailed, Stage::Api, &Key::cluster(), format!("list:{}", unlisted.resource), message)
        .fixed_by(fix)
}
