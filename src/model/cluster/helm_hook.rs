//! Jobs and pods that a chart holds, and that Helm runs only at certain moments.

use super::workload::Workload;

const ANNOTATION: &str = "helm.sh/hook";
const TEST: &str = "test";
/// Each of Helm's commands, with the word that the names of its events have.
const COMMANDS: [(&str, &str); 5] =
    [("install", "install"), ("upgrade", "upgrade"), ("rollback", "rollback"), ("uninstall", "delete"), (TEST, TEST)];

/// The Helm commands that run a chart's Job or pod as a hook.
pub(crate) struct HelmHook {
    commands: Vec<&'static str>,
}

impl HelmHook {
    /// The hook that a manifest defines. One that a server holds is running now, and is a workload like any other.
    pub(crate) fn of(workload: &Workload) -> Option<Self> {
        let object = workload.definition.as_ref().filter(|it| !it.from_server && it.mentions(ANNOTATION))?;
        if !object.key.is("Job") && !object.key.is("Pod") {
            return None;
        }
        let value = object.value();
        let events = value["metadata"]["annotations"][ANNOTATION].text();
        let commands =
            Vec::from_iter(COMMANDS.iter().filter(|(_, word)| events.contains(word)).map(|(command, _)| *command));
        (!commands.is_empty()).then_some(Self { commands })
    }

    /// Whether only `helm test` runs it, so that no release depends on it.
    pub(crate) fn is_only_a_test(&self) -> bool {
        self.commands == [TEST]
    }

    pub(crate) fn impact(&self) -> String {
        let commands = Vec::from_iter(self.commands.iter().map(|command| format!("`helm {command}`")));
        format!("it is a chart's hook, so the next {} fails", commands.join(" or "))
    }
}
