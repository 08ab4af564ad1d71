//! Runs a kubeconfig's credential plugin, by the protocol of `client.authentication.k8s.io`.
//!
//! `kube` can too, but it calls a plugin interactive where there is no terminal, and hides the prompts of one that is not.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use tracing::info;

use crate::json::{Value, json};
use crate::sources::files;
use crate::sources::network::root_cause;

/// Lets one plugin at a time read the terminal, when a fleet runs several.
static TERMINAL: Mutex<()> = Mutex::new(());

/// The token or client certificate that a plugin printed. It is deliberately not `Debug`.
pub(super) struct ExecCredential {
    pub(super) token: Option<String>,
    /// A client certificate and its key, in PEM.
    pub(super) identity: Option<(String, String)>,
    pub(super) expires: Option<Timestamp>,
}

/// Runs the plugin, which may wait on a person, or for ever. No error quotes its arguments, environment or output.
pub(super) async fn ask(plugin: &ExecConfig, patience: Duration) -> Result<ExecCredential, String> {
    let plugin = plugin.clone();
    match tokio::time::timeout(patience, tokio::task::spawn_blocking(move || run(&plugin))).await {
        Ok(Ok(result)) => result,
        _ => Err(format!("the credential plugin gave no answer in {patience:?}")),
    }
}

fn run(plugin: &ExecConfig) -> Result<ExecCredential, String> {
    let program = plugin.command.as_deref().filter(|program| !program.is_empty());
    let program = program.ok_or("the kubeconfig's credential plugin has no command")?;
    // Arguments that were put there by mistake may hold a secret.
    let name = program.find(" -").map_or(program, |end| &program[..end]);
    let has_terminal = io::stdin().is_terminal();
    let is_interactive = match plugin.interactive_mode {
        Some(ExecInteractiveMode::Never) => false,
        Some(ExecInteractiveMode::Always) if !has_terminal => {
            return Err(format!(
                "the credential plugin {name} has `interactiveMode: Always`, and standard input is not a terminal"
            ));
        }
        _ => has_terminal,
    };
    let _turn = is_interactive.then(|| TERMINAL.lock().unwrap_or_else(PoisonError::into_inner));
    let start = Instant::now();
    let output = command(program, plugin, is_interactive).output().map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => missing(name, plugin),
        _ => format!("cannot run the credential plugin {name}: {}", root_cause(&cause)),
    })?;
    info!("credential plugin {name}, interactive {is_interactive}: {} in {:.0?}", output.status, start.elapsed());
    if !output.status.success() {
        return Err(format!("the credential plugin {name} failed ({})", output.status));
    }
    credential(&String::from_utf8_lossy(&output.stdout))
        .ok_or_else(|| format!("the credential plugin {name} printed no valid ExecCredential"))
}

/// The plugin's command line. Its standard error is ours even with no terminal, since that is where it gives the
/// address of a login page.
fn command(program: &str, plugin: &ExecConfig, is_interactive: bool) -> Command {
    let mut request =
        json!({"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": {"interactive": is_interactive}});
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = Value::encode(cluster);
    }
    let variables = plugin.env.iter().flatten().filter_map(|variable| variable.get("name").zip(variable.get("value")));
    let mut command = Command::new(program);
    command.args(plugin.args.iter().flatten()).envs(variables).env("KUBERNETES_EXEC_INFO", request.to_string());
    command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() }).stderr(Stdio::inherit());
    command
}

fn missing(name: &str, plugin: &ExecConfig) -> String {
    let hint = Vec::from_iter(plugin.install_hint.iter().flat_map(|hint| hint.split_whitespace())).join(" ");
    let hint = if hint.is_empty() { "Install it, or put it on PATH" } else { &hint };
    format!("the kubeconfig's credential plugin {name} was not found. {hint}")
}

fn credential(output: &str) -> Option<ExecCredential> {
    let answer = files::parse_yaml(output).ok()?.pop()?;
    let field = |name: &str| answer["status"][name].as_str().filter(|text| !text.is_empty()).map(String::from);
    let credential = ExecCredential {
        token: field("token"),
        identity: field("clientCertificateData").zip(field("clientKeyData")),
        expires: field("expirationTimestamp").map(|time| time.parse()).transpose().ok()?,
    };
    (credential.token.is_some() || credential.identity.is_some()).then_some(credential)
}
