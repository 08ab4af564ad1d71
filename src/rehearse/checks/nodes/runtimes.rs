//! Pods that rely on how their node runs them: as PID 1, or with a FlexVolume driver.

use crate::json::{self, Value};
use crate::model::cluster::component_config;
use crate::model::cluster::workload::Workload;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::pod::{self, Container};
use crate::model::release::kubernetes::Behaviour;
use crate::model::result::finding::{Code, Finding, Outcome, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::on_workload;
use crate::rehearse::hosts::HostsAt;

/// They refuse to start, or cease to reap, unless they are PID 1.
const INITS: [&str; 4] = ["init", "systemd", "s6-svscan", "tini"];

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let state = context.hosts_after();
    let shares_all = state.upgraded_to.is_some_and(|it| it.has(Behaviour::DockerSharesProcesses))
        && state.hosts.iter().any(|host| state.kubelet(host).uses_dockershim());
    let as_pid_1 =
        context.workloads.iter().filter(|it| shares_all || starts_sharing(context, it)).filter_map(first_process);
    out.findings.extend(as_pid_1.chain(flex_volumes(state, context)));
}

fn starts_sharing(context: &CheckContext<'_>, workload: &Workload) -> bool {
    let shares = |pod: &Value| ["shareProcessNamespace", "hostPID"].iter().any(|field| pod["spec"][field].is_true());
    let old = || {
        let stored = context
            .today
            .objects
            .get(&workload.id.source)
            .and_then(|it| it.value().pointer(workload.template_pointer()).cloned());
        stored.or_else(|| workload.running.as_deref().map(json::expand))
    };
    workload.edited && shares(&workload.template()) && old().is_some_and(|old| !shares(&old))
}

fn first_process(workload: &Workload) -> Option<Finding> {
    let pod = workload.template();
    let (container, sign) = pod::containers(&pod).find_map(|container| Some((container, sign_of_pid_1(container)?)))?;
    let message = format!("it {sign}, and in a shared process namespace it is no longer PID 1");
    let finding = on_workload(workload, Code::NoLongerPid1, Outcome::AtRisk, Stage::Runtime, message);
    Some(
        finding
            .identified_by(Some(container.name()), "")
            .fixed_by("do not share the process namespace, or find the process by its name"),
    )
}

fn sign_of_pid_1(container: Container<'_>) -> Option<String> {
    let program = container.json["command"][0].text().rsplit('/').next().filter(|program| INITS.contains(program));
    let hooks = ["/lifecycle/preStop", "/lifecycle/postStart", "/livenessProbe", "/readinessProbe", "/startupProbe"];
    let hooks = hooks.iter().filter_map(|hook| container.json.pointer(hook)).map(|hook| &hook["exec"]["command"]);
    let lines = [&container.json["command"], &container.json["args"]].into_iter().chain(hooks);
    let mut lines = lines.map(|words| words.texts().collect::<Vec<_>>().join(" "));
    let addresses_it = |command: &str| {
        let words: Vec<&str> = command.split_whitespace().collect();
        command.contains("/proc/1/")
            || (words.iter().any(|word| word.rsplit('/').next() == Some("kill")) && words.last() == Some(&"1"))
    };
    let named = lines.any(|line| line.split([';', '&', '|', '\n']).any(addresses_it));
    program.map(|program| format!("runs {program}")).or(named.then(|| "addresses process 1".into()))
}

/// Only drivers that attach need the controller manager, and nothing shows which those are.
fn flex_volumes(state: HostsAt<'_>, context: &CheckContext<'_>) -> Option<Finding> {
    let release = state.kubeadm_upgrade()?;
    let is_due = !release.has(Behaviour::KubeadmMountsFlexDrivers)
        && state.world.version.has(Behaviour::KubeadmMountsFlexDrivers);
    let is_kept = state
        .kubeadm
        .is_some_and(|it| component_config::extra_flags(it, "kube-controller-manager").has("flex-volume-plugin-dir"));
    if !is_due || is_kept {
        return None;
    }
    let mut volumes = state.world.objects.of_kind("PersistentVolume");
    let volume = volumes.find(|volume| volume.value()["spec"]["flexVolume"].is_object()).map(|volume| &volume.key);
    let user =
        volume.or_else(|| context.workloads.iter().find(|it| it.mentions(r#""flexVolume":{"#)).map(|it| &it.owner))?;
    let message = format!(
        "kubeadm no longer mounts flex volume drivers into the controller manager, and {user} has such a volume"
    );
    let finding =
        Finding::new(Code::FlexDriversUnmounted, Outcome::AtRisk, Stage::ControlPlane, ObjectKey::cluster(), message);
    let remedy = "move to a CSI driver, or give the controller manager extraVolumes, --flex-volume-plugin-dir and an image with a shell";
    Some(finding.so("a driver that attaches volumes stops working").fixed_by(remedy))
}
