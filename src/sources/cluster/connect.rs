//! Finds the cluster as kubectl does. No message from here may quote a kubeconfig or a plugin's output.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kube::client::AuthError;
use kube::config::{Kubeconfig, KubeconfigError};
use kube::{Client, Config};

use super::{context, proxy};
use crate::error::Error;
use crate::sources::network::root_cause;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const LOGIN_TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Clone, Debug, Default)]
pub(crate) struct Connection {
    pub(crate) kubeconfig: Option<PathBuf>,
    pub(crate) context: Option<String>,
    pub(crate) as_user: Option<String>,
    pub(crate) as_groups: Vec<String>,
    /// Zero means no limit, as it does to kubectl.
    pub(crate) request_timeout: Option<Duration>,
}

impl Connection {
    pub(crate) fn timeout(&self) -> Duration {
        self.timeout_or(REQUEST_TIMEOUT)
    }

    fn timeout_or(&self, usual: Duration) -> Duration {
        self.request_timeout.map_or(usual, |given| if given.is_zero() { Duration::MAX } else { given })
    }
}

pub(crate) struct Connected {
    pub(crate) client: Client,
    /// The kubeconfig's context, or `in-cluster` for a pod's own service account.
    pub(crate) context: String,
    /// The addresses of the server and the proxy.
    pub(crate) server: String,
    pub(crate) proxy: Option<String>,
}

pub(crate) async fn client(connection: &Connection) -> Result<Connected, Error> {
    let (mut config, context) = config(connection)?;
    if connection.as_user.is_some() {
        config.auth_info.impersonate.clone_from(&connection.as_user);
        config.auth_info.impersonate_groups = Some(connection.as_groups.clone()).filter(|groups| !groups.is_empty());
    }
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    config.read_timeout = None;
    config.default_retry = false;
    let (server, proxy) = (address(&config.cluster_url), config.proxy_url.as_ref().map(address));
    // This runs the credential plugin, which may wait on a person or for ever.
    let patience = connection.timeout_or(LOGIN_TIMEOUT);
    let login = tokio::task::spawn_blocking(|| Client::try_from(config).map_err(|error| cause(&error)));
    let client = match tokio::time::timeout(patience, login).await {
        Ok(Ok(result)) => result,
        Ok(Err(_)) => Err("the kubeconfig's settings cannot be used".into()),
        Err(_) => Err(format!("the credential plugin gave no answer in {patience:?}")),
    };
    let client = client.map_err(|cause| Error::source_failed(format!("cannot log in to {server}: {cause}")))?;
    Ok(Connected { client, context, server, proxy })
}

/// With no password in it.
fn address(url: &http::Uri) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}", url.scheme_str().unwrap_or("https"), url.host().unwrap_or_default())
}

/// With the name of its context.
fn config(connection: &Connection) -> Result<(Config, String), Error> {
    let Some(kubeconfig) = kubeconfig(connection)? else {
        let mut config = Config::incluster().ok().filter(|_| connection.context.is_none()).ok_or_else(|| {
            Error::new(
                "found no kubeconfig; set KUBECONFIG, pass --kubeconfig, or name files that hold the cluster's objects",
            )
        })?;
        config.proxy_url = proxy::choose(&config.cluster_url, None)?;
        return Ok((config, "in-cluster".into()));
    };
    context::config(&kubeconfig, connection.context.as_deref())
}

pub(crate) fn contexts(connection: &Connection) -> Result<BTreeSet<String>, Error> {
    let names = BTreeSet::from_iter(kubeconfig(connection)?.into_iter().flat_map(|it| it.contexts).map(|it| it.name));
    if names.is_empty() {
        Err(Error::new("found no kubeconfig with a context; set KUBECONFIG or pass --kubeconfig"))
    } else {
        Ok(names)
    }
}

fn kubeconfig(connection: &Connection) -> Result<Option<Kubeconfig>, Error> {
    let files: Vec<PathBuf> = match &connection.kubeconfig {
        Some(named) => vec![named.clone()],
        None => usual_files().into_iter().filter(|file| file.exists()).collect(),
    };
    let mut merged = Kubeconfig::default();
    for file in &files {
        merged = merged.merge(read(file)?).map_err(|cause| Error::in_file(file.display(), cause))?;
    }
    Ok((!files.is_empty()).then_some(merged))
}

fn usual_files() -> Vec<PathBuf> {
    match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
        Some(list) => std::env::split_paths(&list).collect(),
        None => std::env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    }
}

fn read(file: &Path) -> Result<Kubeconfig, Error> {
    Kubeconfig::read_from(file).map_err(|error| match error {
        KubeconfigError::ReadConfig(cause, _) => Error::in_file(file.display(), cause),
        KubeconfigError::Parse(fault) => {
            let line = fault.location().map_or(1, |location| location.line() as usize);
            Error::at_line(&file.display().to_string(), line, "this is not a valid kubeconfig")
        }
        other => Error::in_file(file.display(), other),
    })
}

/// A plugin's standard output is its credential, so only its own complaint is passed on.
pub(crate) fn cause(error: &kube::Error) -> String {
    let mut chain = std::iter::successors(Some(error as &(dyn std::error::Error + 'static)), |error| error.source());
    match chain.find_map(|error| error.downcast_ref::<AuthError>()) {
        Some(AuthError::AuthExecRun { out, .. }) => {
            let complaint = String::from_utf8_lossy(&out.stderr);
            format!("the credential plugin failed ({}) {}", out.status, complaint.trim()).trim_end().into()
        }
        Some(AuthError::AuthExecStart(cause)) => {
            format!("cannot run the kubeconfig's credential plugin: {}", root_cause(cause))
        }
        Some(AuthError::AuthExecParse(_) | AuthError::ExecPluginFailed) => {
            "the credential plugin printed no valid ExecCredential".into()
        }
        Some(AuthError::AuthExec(_)) => "the kubeconfig's auth provider failed".into(),
        _ => root_cause(error),
    }
}
