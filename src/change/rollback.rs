//! `kubectl rollout undo`.

use crate::error::Error;
use crate::model::cluster::revisions::RevisionHistories;
use crate::model::cluster::target::NamedObject;
use crate::model::cluster::world::World;
use crate::model::k8s::object::Object;

const KINDS: [&str; 3] = ["DaemonSet", "Deployment", "StatefulSet"];

/// A request to roll one workload back to an earlier revision.
#[derive(Clone, Debug)]
pub(crate) struct Rollback {
    target: NamedObject,
    /// The revision to go back to. `None` for the one before the newest.
    revision: Option<u64>,
}

impl Rollback {
    /// From `KIND/NAME[@REVISION]`.
    pub(crate) fn parse(text: &str, namespace: Option<String>) -> Result<Self, Error> {
        let (named, number) = text.split_once('@').map_or((text, None), |(named, it)| (named, Some(it.parse::<u64>())));
        match (NamedObject::parse(named, namespace), number.transpose()) {
            (Some(target), Ok(revision)) => Ok(Self { target, revision: revision.filter(|number| *number > 0) }),
            _ => Err(Error::new(format!("{text:?} is not KIND/NAME or KIND/NAME@REVISION, such as daemonset/agent@3"))),
        }
    }

    /// The workload as the undo leaves it, with a sentence on that.
    pub(crate) fn resolve(&self, world: &World) -> Result<(Object, String), Error> {
        let NamedObject { kind, name, .. } = &self.target;
        let found: Vec<_> =
            KINDS.iter().flat_map(|kind| world.objects.of_kind(kind)).filter(|it| self.target.is(&it.key)).collect();
        let owner = match found[..] {
            [only] => only,
            [] => {
                return Err(Error::new(format!(
                    "the input has no {kind}/{name}; only a Deployment, DaemonSet or StatefulSet can be rolled back"
                )));
            }
            _ => {
                let all = Vec::from_iter(found.iter().map(|it| it.key.to_string())).join(", ");
                return Err(Error::new(format!("write KIND/NAMESPACE/NAME to choose among {all}")));
            }
        };
        let key = &owner.key;
        if owner.value()["spec"]["paused"].is_true() {
            return Err(Error::new(format!("{key} is paused, and kubectl will not roll it back until it is resumed")));
        }
        let revisions = RevisionHistories::of(&world.objects).revisions(key);
        let chosen = match self.revision {
            Some(number) => revisions.iter().find(|revision| revision.number == number),
            None => revisions.iter().nth_back(1),
        };
        let Some(revision) = chosen else {
            let wanted = self.revision.map_or("earlier revision".into(), |number| format!("revision {number}"));
            let known = match &revisions[..] {
                [] => "the input has none of its ReplicaSets or ControllerRevisions".into(),
                all => format!("it has {}", Vec::from_iter(all.iter().map(|it| it.number.to_string())).join(", ")),
            };
            return Err(Error::new(format!("{key} has no {wanted}: {known}")));
        };
        Ok((revision.restored(owner), format!("{key} is rolled back to revision {}", revision.number)))
    }
}
