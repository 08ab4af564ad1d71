//! Whether a container can still start with other privileges: another user, fewer capabilities or a read-only root.
//!
//! Its start-up command is followed twice over the image's file table, with the old privileges and with the new.
//! Only what goes wrong with the new ones alone counts. Nothing from the image is run.
//!
//! The comparison is our own. Each module names the upstream files, standard or man pages that it follows.

mod environment;
mod kernel;
mod mounts;
mod process;
mod programs;
mod shell;
mod tree;

use std::cell::RefCell;
use std::collections::BTreeSet;

pub(crate) use self::kernel::{Errno, FileDenial};
pub(crate) use self::process::Privileges;
use self::process::ProcessCredentials;
use self::shell::{ExitStatus, ScriptEnd, ScriptRun};
use crate::json::Value;
use crate::model::cluster::image::ImageContents;
use crate::model::cluster::world::World;
use crate::model::k8s::capabilities::Capabilities;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::pod::Container;

/// One container, with the image and the World that it starts in.
pub(crate) struct ContainerContext<'a> {
    world: &'a World,
    namespace: &'a str,
    container: Container<'a>,
    image: &'a ImageContents,
    /// The ConfigMaps that were looked for in vain.
    pub(crate) missed: RefCell<BTreeSet<ObjectKey>>,
}

/// Something that start-up tries and cannot do.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StartupFailure {
    /// The error, as the container would log it.
    pub(crate) message: String,
    pub(crate) obstacle: StartupObstacle,
}

/// What is in the way of a container's start-up.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum StartupObstacle {
    /// A file or folder that may not be read, entered or written.
    File(FileDenial),
    /// A program that may not be run.
    Program(FileDenial),
    /// A program's file asks for capabilities that the container lacks.
    FileCapabilities(String, Capabilities),
    /// A program that changes to another user.
    Switch(String),
    /// The script looks at its user or its files, and gives up.
    ScriptGivesUp,
}

/// What goes wrong at a container's start-up with its new privileges, and not with its old ones.
#[derive(Debug, Default)]
pub(crate) struct StartupResult {
    /// What ends the container.
    pub(crate) crash: Option<StartupFailure>,
    /// What fails and may not end it, and what could not be decided.
    pub(crate) unknowns: Vec<String>,
}

impl<'a> ContainerContext<'a> {
    pub(crate) fn new(
        world: &'a World,
        namespace: &'a str,
        container: Container<'a>,
        image: &'a ImageContents,
    ) -> Self {
        Self { world, namespace, container, image, missed: RefCell::default() }
    }

    fn config_map(&self, name: &str) -> Option<Value> {
        let key = ObjectKey::built_in("ConfigMap", self.namespace, name);
        let found = self.world.objects.get(&key).map(|object| object.value());
        if found.is_none() {
            self.missed.borrow_mut().insert(key);
        }
        found
    }

    /// Follows start-up with both sets of privileges. `None` if the image lacks the user that it names.
    pub(crate) fn compare(&self, old: &Privileges, new: &Privileges) -> Option<StartupResult> {
        let old_process = ProcessCredentials::new(old, self.image)?;
        let new_process = ProcessCredentials::new(new, self.image)?;
        let differs_on_files = old_process != new_process || old.has_read_only_root != new.has_read_only_root;
        let before = shell::follow(self, old, old_process);
        let after = shell::follow(self, new, new_process);
        if matches!(before.ending, ScriptEnd::Exits(ExitStatus::Failure(_))) && before.is_certain {
            return Some(StartupResult::default());
        }
        if let Some(crash) = self.crash(&before, &after) {
            return Some(StartupResult { crash: Some(crash), unknowns: Vec::new() });
        }
        let mut unknowns = Vec::new();
        for (failure, _) in after.failures {
            if before.failures.iter().all(|(old, _)| old.message != failure.message) {
                unknowns.push(failure.message);
            }
        }
        if differs_on_files {
            unknowns.extend(after.undecided);
        }
        Some(StartupResult { crash: None, unknowns })
    }

    fn crash(&self, before: &ScriptRun, after: &ScriptRun) -> Option<StartupFailure> {
        let runs_to_completion = !self.container.lasts()
            || matches!(self.container.pod["spec"]["restartPolicy"].text(), "Never" | "OnFailure");
        let misses_a_program = after.programs < before.programs;
        // What follows a server's last program happens only as it shuts down.
        if !after.is_certain || !(runs_to_completion || misses_a_program || after.programs == 0) {
            return None;
        }
        let last_failure =
            || after.failures.iter().rfind(|(_, is_certain)| *is_certain).map(|(failure, _)| failure.clone());
        let gives_up = || StartupFailure {
            message: "its start-up script exits with an error".into(),
            obstacle: StartupObstacle::ScriptGivesUp,
        };
        match after.ending {
            ScriptEnd::Exits(ExitStatus::Failure(Some(index))) => Some(after.failures[index].0.clone()),
            ScriptEnd::Exits(ExitStatus::Failure(None)) => last_failure().or_else(|| Some(gives_up())),
            ScriptEnd::Exits(ExitStatus::Success) if !runs_to_completion && misses_a_program => last_failure(),
            _ => None,
        }
    }
}
