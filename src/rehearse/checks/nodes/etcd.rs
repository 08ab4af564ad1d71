//! Restarts etcd's members one at a time, in the order of their nodes' names.

use super::options::IN_KUBEADMS_CONFIGURATION;
use crate::change::hosts;
use crate::model::cluster::host::{ControlPlaneComponent, Host};
use crate::model::k8s::object::ObjectKey;
use crate::model::release::etcd::{ETCD, EtcdVersion};
use crate::model::result::finding::{Code, Finding, FixAdvice, Likelihood, Outcome, Role, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::{FailureOnset, lacks_node_facts, on_host};
use crate::rehearse::hosts::HostsAt;
use crate::rehearse::step_findings::WorstFindings;
use crate::simulate::control_plane::etcd;
use crate::text::shell::quoted;

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { hosts, steps, change, .. } = *context;
    let mut members = EtcdCluster::of(hosts.at_start(), hosts.at_step(steps, 0), change.etcd);
    let mut findings = WorstFindings::default();
    for (index, &release) in steps.iter().enumerate() {
        for finding in members.restart(hosts.at_step(steps, index)) {
            findings.add(finding.at_step(release));
        }
    }
    out.findings.extend(findings.into_findings());
}

/// The etcd members, as they stand between two restarts.
struct EtcdCluster<'a> {
    members: Vec<EtcdMember<'a>>,
    /// The user's own choice, which takes the place of the distribution's.
    stated: Option<EtcdVersion>,
}

/// One member: its host, the version that it runs, and whether a restart has left it down.
struct EtcdMember<'a> {
    host: &'a Host,
    program: &'a ControlPlaneComponent,
    version: Option<EtcdVersion>,
    is_down: bool,
}

impl<'a> EtcdCluster<'a> {
    fn of(today: HostsAt<'_>, after: HostsAt<'a>, stated: Option<EtcdVersion>) -> Self {
        let member = |host: &'a Host| {
            let program = host.programs.get("etcd")?;
            let old = today.hosts.iter().find(|old| old.name == host.name).and_then(|old| old.programs.get("etcd"));
            Some(EtcdMember { host, program, version: old.and_then(version_of), is_down: false })
        };
        Self { members: after.hosts.iter().filter_map(member).collect(), stated }
    }

    fn restart(&mut self, state: HostsAt<'_>) -> Vec<Finding> {
        let mut findings = self.unknowns();
        let count = self.members.len();
        let needed = etcd::quorum(count);
        for index in 0..count {
            let member = &self.members[index];
            let rewrite = state.kubeadm_rewrite().filter(|_| member.program.is_static_pod);
            let shipped = rewrite.and_then(|_| hosts::kubeadms_etcd(state.kubeadm, member.version, state.upgraded_to));
            // kubeadm's own releases lead up to the user's choice.
            let is_due =
                |it: &EtcdVersion| state.is_last_step || shipped.is_none_or(|shipped| shipped.minor >= it.minor);
            let chosen = self.stated.or(version_of(member.program).filter(|_| member.program.is_edited)).filter(is_due);
            let Some(target) = chosen.or(shipped).or(member.version) else { continue };
            let is_restarted = member.version != Some(target)
                || member.program.is_edited
                || (rewrite.is_some() && state.is_kubeadm_edited);
            let mut own: Vec<Finding> = member.folders(target, is_restarted).into_iter().collect();
            if is_restarted {
                own.extend(member.flags(state, target));
                own.extend(member.jump(target, chosen.is_some()));
            }
            let stops = |it: &Finding| it.certain && matches!(it.outcome, Outcome::Breaks | Outcome::AlreadyBroken);
            let was_up = self.members.iter().filter(|member| !member.is_down).count();
            let member = &mut self.members[index];
            let goes_down = !member.is_down && own.iter().any(stops);
            member.version = Some(target);
            member.is_down |= goes_down;
            let up = was_up - usize::from(goes_down);
            let quorum = match (was_up >= needed, up >= needed) {
                (_, true) => "quorum holds",
                (true, false) => "quorum is lost here, and the API server with it",
                (false, false) => "quorum is already lost",
            };
            let impact =
                format!("member {} of the {count} in the input stays down, which leaves {up}: {quorum}", index + 1);
            findings.extend(own.into_iter().map(|it| if stops(&it) { it.so(&impact) } else { it }));
        }
        findings
    }

    fn unknowns(&self) -> Vec<Finding> {
        let Some(stated) = self.stated else { return Vec::new() };
        let mut findings = Vec::new();
        if self.members.is_empty() {
            findings.push(
                lacks_node_facts(&Host::default(), Stage::ControlPlane, "etcd", "the input shows no etcd member")
                    .fixed_by(
                        "run `kube-rehearse node` as root on each member's host, and add its output to the input",
                    ),
            );
        }
        if stated.minor > ETCD.newest.minor {
            let message =
                format!("etcd {stated} is newer than {}, the last release that this build knows", ETCD.newest);
            findings.push(
                Finding::unknown(
                    Code::ReleaseUnknown,
                    Stage::ControlPlane,
                    &ObjectKey::cluster(),
                    "etcd-release".into(),
                    message,
                )
                .fixed_by("update kube-rehearse"),
            );
        }
        findings
    }
}

fn version_of(program: &ControlPlaneComponent) -> Option<EtcdVersion> {
    program.version.as_ref()?.parse().ok()
}

impl EtcdMember<'_> {
    fn finding(&self, code: Code, cause: &str, message: impl Into<String>) -> Finding {
        on_host(self.host, code, Stage::ControlPlane, cause, message)
    }

    fn folders(&self, target: EtcdVersion, is_restarted: bool) -> Option<Finding> {
        let facts = self
            .host
            .facts
            .as_ref()
            .and_then(|facts| facts.etcd.iter().find(|it| it.path == self.program.place).or(facts.etcd.first()));
        let Some(folders) = facts.map(|member| &member.folders).filter(|folders| !folders.is_empty()) else {
            let message =
                format!("etcd {target} starts only if its folders have the mode 0700, and theirs are not in the input");
            return (is_restarted && target.refuses_open_folders())
                .then(|| lacks_node_facts(self.host, Stage::ControlPlane, "etcd", message));
        };
        let open = etcd::open_folders(target, folders)?;
        let outcome = if target.refuses_open_folders() {
            let fails_today = self.version.is_some_and(EtcdVersion::refuses_open_folders);
            FailureOnset { fails_today, is_triggered: is_restarted && self.program.is_running }.outcome()
        } else if is_restarted {
            Outcome::Advice
        } else {
            return None;
        };
        let modes: Vec<String> = open.folders.iter().map(|it| format!("{} is {}", it.host_path, it.mode)).collect();
        let paths: Vec<String> = open.folders.iter().map(|it| quoted(&it.host_path)).collect();
        let mut fix = FixAdvice::new(format!("on the host, run: chmod 700 {}", paths.join(" ")));
        let mut rule = "only warns of any mode but 0700";
        if target.refuses_open_folders() {
            fix = fix.or("choose a later patch release of etcd, which only warns");
            rule = "demands exactly 0700";
        }
        let finding = Finding { outcome, fix: Some(fix), ..self.finding(Code::EtcdFolderMode, "", open.message) };
        Some(finding.because(Role::After, format!("etcd {target} {rule}, and {}", modes.join(", "))))
    }

    fn flags(&self, state: HostsAt<'_>, target: EtcdVersion) -> Vec<Finding> {
        let rewritten = state.kubeadm_rewrite().filter(|_| self.program.is_static_pod && !self.program.is_edited);
        let (flags, place) = match rewritten {
            Some(release) => {
                (hosts::kept_by_kubeadm("etcd", self.program, state.kubeadm, release), IN_KUBEADMS_CONFIGURATION)
            }
            None => (self.program.flags.clone(), self.program.place.as_str()),
        };
        let is_new = |name: &str| {
            self.program.is_edited
                || state.is_kubeadm_edited
                || self.version.is_none_or(|today| !today.refuses_flag(name))
        };
        let report = |(name, message): (&str, String)| {
            self.finding(Code::OptionRemoved, &format!("etcd --{name}"), message)
                .because(Role::After, format!("etcd {target} does not start with --{name}"))
                .fixed_by(format!("take --{name} out of {place}, or give it its new name"))
        };
        etcd::refused_flags(target, &flags).filter(|(name, _)| is_new(name)).map(report).collect()
    }

    /// etcd asks for a certain patch first, and kubeadm's own path does without it.
    fn jump(&self, target: EtcdVersion, is_chosen: bool) -> Option<Finding> {
        let today = self.version?;
        if let Some(message) = etcd::refused_downgrade(today, target) {
            let finding = self.finding(Code::EtcdStepUnsupported, "downgrade", message);
            return Some(
                finding
                    .fixed_by("follow etcd's downgrade procedure, or restore a snapshot that the older release took"),
            );
        }
        let unenforced = "etcd does not check this as it starts";
        if target.minor > today.minor.saturating_add(1) {
            let message = format!("etcd {today} → {target} skips a minor release, which etcd does not support");
            let finding = self.finding(Code::EtcdStepUnsupported, "skip", message).uncertain(unenforced);
            return Some(finding.fixed_by(format!("upgrade every member to the newest 3.{} first", today.minor + 1)));
        }
        let row = ETCD.prerequisite.iter().find(|row| row.minor.minor == target.minor && today < row.needs)?;
        let message = format!("etcd {today} should go to {} or later before {}", row.needs, row.minor);
        let finding =
            self.finding(Code::EtcdStepUnsupported, &row.needs.to_string(), message).because(Role::After, &row.why);
        let finding = finding.fixed_by(format!("upgrade every member to {} first", row.needs));
        Some(if is_chosen { finding.uncertain(unenforced) } else { finding.at_risk(Likelihood::Remote) })
    }
}
