//! A container's variables and command line, from its image and its pod.
//!
//! Follows kubernetes/kubernetes `pkg/kubelet/kubelet_pods.go` and `third_party/forked/golang/expansion/expand.go`,
//! and containerd/containerd `internal/cri/opts/spec_opts.go`.

use std::collections::HashMap;

use super::ContainerContext;
use crate::json::Value;
use crate::json::redacted::REDACTED;

/// A variable's value or a command's word. `None` where it is not known.
pub(super) type MaybeText = Option<String>;

/// The kubelet, the runtime or the shell sets variables with these in their names.
const SET_BY_OTHERS: [&str; 12] =
    ["_PORT", "_SERVICE_", "BASH", "HOME", "HOSTNAME", "IFS", "LINENO", "OPT", "OSTYPE", "PID", "RANDOM", "SECONDS"];
const CREDENTIALS: [&str; 9] = ["AUTH", "CRED", "DSN", "KEY", "PASS", "PW", "SECRET", "TOKEN", "URL"];
/// A script can double a value in each turn of a loop.
const LONGEST_VALUE: usize = 1 << 16;

/// The variables of a process, as far as they are known.
#[derive(Clone, Default)]
pub(super) struct Environment {
    /// Each variable's value, and whether it is exported.
    values: HashMap<String, (MaybeText, bool)>,
    /// Any other variable may be set as well.
    pub(super) is_open: bool,
}

impl Environment {
    pub(super) fn of(context: &ContainerContext<'_>) -> Self {
        let mut variables = Self::default();
        for (name, value) in context.image.config["Env"].texts().filter_map(|pair| pair.split_once('=')) {
            variables.take_in(name, Some(value.into()));
        }
        for source in context.container.json["envFrom"].items() {
            match source["configMapRef"]["name"].as_str().and_then(|name| context.config_map(name)) {
                Some(object) => {
                    for (key, value) in object["data"].entries() {
                        variables.take_in(&format!("{}{key}", source["prefix"].text()), known(value));
                    }
                }
                None => variables.make_all_unknown(),
            }
        }
        for variable in context.container.json["env"].items() {
            let reference = &variable["valueFrom"]["configMapKeyRef"];
            let value = match (variable["valueFrom"].is_object(), &variable["value"]) {
                (true, _) => reference["name"]
                    .as_str()
                    .and_then(|name| known(&context.config_map(name)?["data"][reference["key"].text()])),
                (false, Value::Null) => Some(String::new()),
                (false, value) => variables.substitute(value),
            };
            variables.take_in(variable["name"].text(), value);
        }
        variables
    }

    /// A variable's value. The outer `None` is for one that is certainly unset.
    pub(super) fn get(&self, name: &str) -> Option<MaybeText> {
        let may_be_set = || self.is_open || SET_BY_OTHERS.iter().any(|part| name.contains(part));
        self.values.get(name).map(|(value, _)| value.clone()).or_else(|| may_be_set().then_some(None))
    }

    pub(super) fn set(&mut self, name: &str, value: MaybeText) {
        self.values.entry(name.into()).or_default().0 = value.filter(|value| value.len() <= LONGEST_VALUE);
    }

    pub(super) fn export(&mut self, name: &str, value: MaybeText) {
        self.values.insert(name.into(), (None, true));
        self.set(name, value);
    }

    /// Forgets the values, since something that is not followed may have set any. `PATH` stays, since few
    /// scripts would shorten it.
    pub(super) fn make_all_unknown(&mut self) {
        self.is_open = true;
        for (name, (value, _)) in &mut self.values {
            if name != "PATH" {
                *value = None;
            }
        }
    }

    /// Exports a variable. A value that may be a credential is left unknown, so that no part of it can show in a path.
    fn take_in(&mut self, name: &str, value: MaybeText) {
        let words = name.to_uppercase();
        let is_a_place = ["DIR", "FILE", "PATH"].iter().any(|end| words.ends_with(end));
        let may_be_secret = !is_a_place && CREDENTIALS.iter().any(|part| words.contains(part));
        self.export(name, if may_be_secret { None } else { value });
    }

    pub(super) fn unset(&mut self, name: &str) {
        self.values.remove(name);
    }

    /// Puts one variable back as `earlier` had it.
    pub(super) fn restore(&mut self, name: &str, earlier: &Self) {
        self.unset(name);
        self.values.extend(earlier.values.get_key_value(name).map(|(name, value)| (name.clone(), value.clone())));
    }

    /// The variables that a child process gets.
    pub(super) fn inherited(&self) -> Self {
        let mut inherited = self.clone();
        inherited.values.retain(|_, (_, is_exported)| *is_exported);
        inherited
    }

    /// The kubelet's own expansion, of `$(NAME)` and `$$`.
    fn substitute(&self, value: &Value) -> MaybeText {
        let text = known(value)?;
        let mut result = String::new();
        let mut rest = text.as_str();
        while result.len() <= LONGEST_VALUE * 4
            && let Some((before, after)) = rest.split_once('$')
        {
            result += before;
            let reference = after.strip_prefix('(').and_then(|it| it.split_once(')'));
            let (value, remainder) =
                match reference.and_then(|(name, rest)| Some((self.values.get(name)?.0.as_deref(), rest))) {
                    // A shell makes the same unknown of the reference itself.
                    Some((Some(value), remainder)) => (value, remainder),
                    Some((None, _)) if !text.contains(' ') => return None,
                    _ => ("$", after.strip_prefix('$').unwrap_or(after)),
                };
            result += value;
            rest = remainder;
        }
        Some(result + rest)
    }

    /// The command that the container runs. A pod's `command` sets aside both the image's entrypoint and its arguments.
    pub(super) fn command_line(&self, context: &ContainerContext<'_>) -> Vec<MaybeText> {
        let own = context.container.json;
        let image = &context.image.config;
        let given = |field: &str| Vec::from_iter(own[field].items().iter().map(|word| self.substitute(word)));
        let built = |field: &str| Vec::from_iter(image[field].items().iter().map(known));
        match (given("command"), given("args")) {
            (command, arguments) if !command.is_empty() => [command, arguments].concat(),
            (_, arguments) if !arguments.is_empty() => [built("Entrypoint"), arguments].concat(),
            _ => [built("Entrypoint"), built("Cmd")].concat(),
        }
    }
}

fn known(value: &Value) -> MaybeText {
    value.as_str().filter(|text| *text != REDACTED).map(String::from)
}
