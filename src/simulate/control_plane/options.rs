//! A component checks its flags, feature gates, admission plugins and configuration version as it starts.
//!
//! Follows kubernetes/kubernetes `staging/src/k8s.io/component-base/featuregate/feature_gate.go`,
//! `cmd/kubelet/app/server.go` and `pkg/kubeapiserver/options/plugins.go`. `data/options/` says which release removed
//! or locked what.

use std::collections::BTreeMap;

use crate::json::Value;
use crate::model::k8s::flags::{self, ComponentFlags};
use crate::model::release::options::{Component, ComponentOption, OPTIONS};
use crate::model::release::version::Version;

/// The first release whose kubelet says what it was doing in the error itself.
const KUBELET_WRAPS_ERRORS: u16 = 24;
/// The first release whose control plane gathers its gates, by component, before it checks them.
const GATES_BY_COMPONENT: u16 = 31;
/// The first release whose kubelet checks its file's gates before flags can override them.
const KUBELET_CHECKS_FILE_ALONE: u16 = 32;
/// The first release that says why it has no built-in cloud provider.
const NO_CLOUD_PROVIDERS: u16 = 32;

const PLUGIN_FLAGS: [&str; 3] = ["enable-admission-plugins", "disable-admission-plugins", "admission-control"];

/// An option with which a component does not start.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RefusedOption {
    pub(crate) setting: ComponentOption,
    /// The error, in the binary's own words.
    pub(crate) message: String,
    pub(crate) certain: bool,
    pub(crate) instead: Option<String>,
}

/// Every option that `release` refuses, though the real component stops at the first.
/// `config` is the component's configuration object, or null.
pub(crate) fn refusals(
    component: Component,
    flags: &ComponentFlags,
    config: &Value,
    release: Version,
) -> Vec<RefusedOption> {
    let start = ComponentStart { component, flags, config, release };
    let gates = start.gates();
    let all = (flags.iter().filter_map(|(name, _)| start.flag(name)))
        .chain(start.config_version())
        .chain(start.cloud_provider())
        .chain(gates.iter().filter_map(|gate| start.gate(gate)))
        .chain(PLUGIN_FLAGS.into_iter().flat_map(|flag| start.plugins(flag)));
    let mut refusals: Vec<RefusedOption> = Vec::new();
    for refusal in all {
        if refusals.iter().all(|earlier| earlier.setting != refusal.setting) {
            refusals.push(refusal);
        }
    }
    refusals
}

/// One component as it starts at one release, with its flags and configuration.
struct ComponentStart<'a> {
    component: Component,
    flags: &'a ComponentFlags,
    config: &'a Value,
    release: Version,
}

/// A feature gate that a flag or the configuration file sets.
struct FeatureGate<'a> {
    name: &'a str,
    value: Option<bool>,
    /// The whole value of the flag that sets it, unless the file does.
    flag: Option<&'a str>,
}

impl<'a> ComponentStart<'a> {
    fn removed(&self, setting: ComponentOption, message: impl FnOnce() -> String) -> Option<RefusedOption> {
        let removal = OPTIONS.removal(self.component, &setting, self.release)?;
        let instead = removal.instead.map(String::from);
        Some(RefusedOption { setting, message: message(), certain: removal.certain, instead })
    }

    fn is_kubelet_since(&self, minor: u16) -> bool {
        self.component == Component::Kubelet && self.release.minor >= minor
    }

    fn checks_gates_while_parsing(&self) -> bool {
        !matches!(self.component, Component::Kubelet | Component::Kubeadm) && self.release.minor < GATES_BY_COMPONENT
    }

    fn flag(&self, name: &str) -> Option<RefusedOption> {
        let doing = if self.is_kubelet_since(KUBELET_WRAPS_ERRORS) { "failed to parse kubelet flag: " } else { "" };
        self.removed(ComponentOption::Flag(name.into()), || format!("{doing}unknown flag: --{name}"))
    }

    fn plugins(&self, flag: &'a str) -> impl Iterator<Item = RefusedOption> {
        let names = self.flags.list(flag).filter(|_| self.component == Component::ApiServer);
        names.filter_map(move |it| {
            self.removed(ComponentOption::Plugin(it.into()), || format!("{flag} plugin {it:?} is unknown"))
        })
    }

    fn cloud_provider(&self) -> Option<RefusedOption> {
        let name = self.flags.list("cloud-provider").last()?;
        self.removed(ComponentOption::Cloud(name.into()), || {
            if self.release.minor < NO_CLOUD_PROVIDERS {
                format!("unknown cloud provider {name:?}")
            } else {
                format!("cloud provider {name:?} was specified, but built-in cloud providers are disabled")
            }
        })
    }

    /// Refuses a removed `apiVersion`. The real errors go on to name a source line or a release, which we leave out.
    fn config_version(&self) -> Option<RefusedOption> {
        let version = self.config["apiVersion"].as_str()?;
        self.removed(ComponentOption::Config(version.into()), || {
            let usual = match self.component {
                Component::Kubeadm => return format!("your configuration file uses an old API spec: {version:?}"),
                Component::Kubelet => "KubeletConfiguration",
                _ => "KubeSchedulerConfiguration",
            };
            format!("no kind {:?} is registered for version {version:?}", self.config["kind"].as_str().unwrap_or(usual))
        })
    }

    /// The feature gates that get checked. One that is overridden first does not.
    fn gates(&self) -> Vec<FeatureGate<'a>> {
        let in_file = self.config["featureGates"].entries();
        let mut pending = BTreeMap::from_iter(
            in_file.map(|(name, value)| (name, FeatureGate { name, value: value.as_bool(), flag: None })),
        );
        let mut checked = Vec::new();
        if self.is_kubelet_since(KUBELET_CHECKS_FILE_ALONE) {
            checked.extend(std::mem::take(&mut pending).into_values());
        }
        for list in self.flags.iter().filter(|(name, _)| *name == "feature-gates").filter_map(|(_, value)| value) {
            for (name, value) in list.split(',').filter_map(|pair| pair.split_once('=')) {
                let name = name.trim().trim_start_matches("kube:");
                pending.insert(name, FeatureGate { name, value: flags::boolean(value), flag: Some(list) });
            }
            if self.checks_gates_while_parsing() {
                checked.extend(pending.extract_if(.., |_, gate| gate.flag.is_some()).map(|(_, gate)| gate));
            }
        }
        checked.extend(pending.into_values());
        checked
    }

    fn gate(&self, gate: &FeatureGate<'_>) -> Option<RefusedOption> {
        let name = gate.name;
        let setting = ComponentOption::Gate(name.into());
        let removed = self.removed(setting.clone(), || match self.component {
            Component::Kubeadm => format!("{name} is not a valid feature name."),
            _ => self.gate_error(gate, &format!("unrecognized feature gate: {name}")),
        });
        let lock = OPTIONS.lock(self.component, name, self.release).filter(|lock| gate.value == Some(!lock.to));
        let locked = lock.map(|lock| {
            let error = format!("cannot set feature gate {name} to {}, feature is locked to {}", !lock.to, lock.to);
            // Emulating an older release lifts the locks that came after it.
            let certain = lock.certain && !self.flags.has("emulated-version");
            RefusedOption { setting, message: self.gate_error(gate, &error), certain, instead: None }
        });
        match (removed, locked) {
            // Whether the gate has gone or is still locked, this value is refused.
            (Some(removed), Some(locked)) if !removed.certain && locked.certain => Some(locked),
            (removed, locked) => removed.or(locked),
        }
    }

    fn gate_error(&self, gate: &FeatureGate<'_>, error: &str) -> String {
        match gate.flag {
            Some(list) if self.checks_gates_while_parsing() => {
                format!("invalid argument {list:?} for \"--feature-gates\" flag: {error}")
            }
            None if self.is_kubelet_since(KUBELET_CHECKS_FILE_ALONE) => {
                format!(
                    "failed to merge global and in-flight KubeletConfiguration while setting defaults, error: {error}"
                )
            }
            _ if self.is_kubelet_since(KUBELET_WRAPS_ERRORS) => {
                format!("failed to set feature gates from initial flags-based config: {error}")
            }
            _ => error.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Component::{ApiServer, Kubeadm, Kubelet, Scheduler};
    use super::*;
    use crate::json::json;

    fn refused(component: Component, line: &str, config: &Value, minor: u16) -> Vec<RefusedOption> {
        refusals(component, &ComponentFlags::parse(line.split_whitespace()).redacted(), config, Version::minor(minor))
    }

    fn messages(component: Component, line: &str, minor: u16) -> Vec<String> {
        refused(component, line, &Value::Null, minor).into_iter().map(|it| it.message).collect()
    }

    #[test]
    fn a_flag_is_refused_once_by_the_component_that_lost_it() {
        let line = "--network-plugin=cni --network_plugin=cni --vendors-own=1";
        assert_eq!(messages(Kubelet, line, 24), ["failed to parse kubelet flag: unknown flag: --network-plugin"]);
        assert!(messages(Kubelet, line, 23).is_empty() && messages(ApiServer, line, 24).is_empty());
    }

    #[test]
    fn a_gate_is_free_then_locked_then_gone() {
        let line = "--feature-gates=TTLAfterFinished=false";
        let error = |it| format!(r#"invalid argument "TTLAfterFinished=false" for "--feature-gates" flag: {it}"#);
        assert!(messages(ApiServer, line, 22).is_empty());
        let locked = "cannot set feature gate TTLAfterFinished to false, feature is locked to true";
        assert_eq!(messages(ApiServer, line, 23), [error(locked)]);
        assert!(messages(ApiServer, "--feature-gates=TTLAfterFinished=true", 23).is_empty());
        assert_eq!(messages(ApiServer, line, 25), [error("unrecognized feature gate: TTLAfterFinished")]);
        assert!(messages(Kubeadm, line, 25).is_empty());
    }

    #[test]
    fn emulation_puts_locks_in_doubt_but_not_removals() {
        let line = "--feature-gates=kube:SidecarContainers=false,kube:TTLAfterFinished=true,other:DryRun=true";
        let certainty =
            |line: &str| Vec::from_iter(refused(ApiServer, line, &Value::Null, 33).iter().map(|it| it.certain));
        assert_eq!(certainty(line), [true, true]);
        assert_eq!(certainty(&format!("{line} --emulated-version=1.32")), [false, true]);
    }

    #[test]
    fn a_later_value_saves_a_gate_only_if_the_first_goes_unchecked() {
        let twice = "--feature-gates=KMSv2=false --feature-gates=KMSv2=true";
        assert_eq!([30, 31].map(|minor| messages(ApiServer, twice, minor).len()), [1, 0]);
        let config = json!({"featureGates": {"AppArmor": false}});
        assert_eq!(refused(Kubelet, "", &config, 31).len(), 1);
        assert_eq!([31, 32].map(|it| refused(Kubelet, "--feature-gates=AppArmor=true", &config, it).len()), [0, 1]);
    }

    #[test]
    fn a_removed_plugin_cannot_even_be_disabled() {
        let line = "--disable-admission-plugins=Priority,PodSecurityPolicy";
        assert_eq!(
            messages(ApiServer, line, 25),
            [r#"disable-admission-plugins plugin "PodSecurityPolicy" is unknown"#]
        );
        assert!(messages(ApiServer, line, 24).is_empty());
    }

    #[test]
    fn a_built_in_cloud_provider_goes_and_an_external_one_stays() {
        assert_eq!(messages(Kubelet, "--cloud-provider=gce", 31), [r#"unknown cloud provider "gce""#]);
        assert!(messages(Kubelet, "--cloud-provider gce", 32)[0].ends_with("built-in cloud providers are disabled"));
        assert!(messages(Kubelet, "--cloud-provider=gce", 30).is_empty());
        assert!(messages(Kubelet, "--cloud-provider=external", 33).is_empty());
    }

    #[test]
    fn an_old_configuration_comes_with_advice() {
        for (component, version) in
            [(Scheduler, "kubescheduler.config.k8s.io/v1beta2"), (Kubeadm, "kubeadm.k8s.io/v1beta2")]
        {
            let config = json!({"apiVersion": version});
            assert!(refused(component, "", &config, 25).is_empty());
            let found = refused(component, "", &config, 29);
            assert_eq!(found[0].setting.to_string(), version);
            assert!(found[0].certain && found[0].instead.is_some());
        }
    }
}
