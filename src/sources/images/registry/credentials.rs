//! Logins for a registry. Each is offered only to the host that it was stored for.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use docker_credential::{CredentialRetrievalError, DockerCredential};

use super::route::ImageRoute;
use crate::json::Value;

const HELPER_TIMEOUT: Duration = Duration::from_secs(15);
/// Registries that issue identity tokens, as Azure's does, take one as the password of this user.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

/// A user name and password for a registry. It is not `Debug`, so that it cannot be logged.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RegistryLogin {
    pub(super) user: String,
    pub(super) password: String,
}

/// The logins in one of the cluster's pull secrets, by the registry that each is for.
#[derive(Clone)]
pub(crate) struct PullSecret(Arc<[(String, RegistryLogin)]>);

impl PullSecret {
    /// Reads a Secret's `data`, in either of Docker's formats.
    pub(crate) fn from_data(data: &Value) -> Option<Self> {
        let file = |key: &str| serde_json::from_slice::<Value>(&STANDARD.decode(data[key].as_str()?).ok()?).ok();
        let entries = file(".dockerconfigjson")
            .and_then(|mut config| config.remove(&["auths"]))
            .or_else(|| file(".dockercfg"))?;
        let login = |entry: &Value| {
            let joined = STANDARD
                .decode(entry["auth"].text())
                .ok()
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .unwrap_or_default();
            let (user, password) =
                joined.split_once(':').or_else(|| entry["username"].as_str().zip(entry["password"].as_str()))?;
            Some(RegistryLogin { user: user.into(), password: password.into() })
        };
        Some(Self(
            entries.entries().filter_map(|(registry, entry)| Some((registry.to_owned(), login(entry)?))).collect(),
        ))
    }

    pub(super) fn logins(&self, route: &ImageRoute) -> impl Iterator<Item = RegistryLogin> {
        self.0.iter().filter(|(registry, _)| covers(registry, route)).map(|(_, login)| login.clone())
    }
}

/// Whether a login for `registry` is for this image. As in the kubelet, `*` stands for one label of
/// the host, and a path is a prefix.
fn covers(registry: &str, route: &ImageRoute) -> bool {
    let bare = registry.trim_start_matches("https://").trim_start_matches("http://");
    let (host, path) = bare.split_once('/').unwrap_or((bare, ""));
    let host = if matches!(host, "index.docker.io" | "registry-1.docker.io") { "docker.io" } else { host };
    let wanted = host.split('.');
    let given = route.host.split('.');
    let path = path.trim_end_matches('/');
    wanted.clone().count() == given.clone().count()
        && wanted.zip(given).all(|(wanted, given)| wanted == "*" || wanted == given)
        && (matches!(path, "v1" | "v2") || route.path.starts_with(path))
}

/// The user's own login, from Docker's config file or its credential helper. An error never quotes either.
pub(super) async fn from_docker(host: &str) -> Result<Option<RegistryLogin>, String> {
    let server = if host == "docker.io" { "https://index.docker.io/v1/" } else { host }.to_owned();
    let lookup = tokio::task::spawn_blocking(move || docker_credential::get_credential(&server));
    let Ok(Ok(found)) = tokio::time::timeout(HELPER_TIMEOUT, lookup).await else {
        return Err(format!("Docker's credential helper gave no answer in {HELPER_TIMEOUT:?}"));
    };
    match found {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(Some(RegistryLogin { user, password })),
        Ok(DockerCredential::IdentityToken(password)) => Ok(Some(RegistryLogin { user: TOKEN_USER.into(), password })),
        Err(CredentialRetrievalError::NoCredentialConfigured | CredentialRetrievalError::ConfigNotFound) => Ok(None),
        Err(CredentialRetrievalError::HelperFailure { stdout, .. }) if stdout.contains("not found") => Ok(None),
        Err(CredentialRetrievalError::HelperFailure { .. } | CredentialRetrievalError::HelperCommunicationError) => {
            Err("Docker's credential helper failed".into())
        }
        // The crate gives one error for a config file that is missing and for one that is broken.
        Err(CredentialRetrievalError::ConfigReadError) if !config_file_exists() => Ok(None),
        Err(_) => Err("Docker's config file, or its helper's answer, cannot be read".into()),
    }
}

fn config_file_exists() -> bool {
    let folder =
        std::env::var_os("DOCKER_CONFIG").map(Into::into).or_else(|| Some(std::env::home_dir()?.join(".docker")));
    folder.is_some_and(|folder: std::path::PathBuf| folder.join("config.json").exists())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sources::images::registry::RegistrySettings;

    #[test]
    fn a_login_covers_only_its_own_registry() {
        for (registry, image, covered) in [
            ("https://index.docker.io/v1/", "team/app", true),
            ("r.example", "r.example/app", true),
            ("r.example", "r.example:5000/app", false),
            ("r.example", "r.example.other/app", false),
            ("*.example", "r.example/app", true),
            ("*.example", "a.r.example/app", false),
            ("r.example/team", "r.example/team/app", true),
            ("r.example/team", "r.example/other/app", false),
        ] {
            assert_eq!(
                covers(registry, &ImageRoute::to(image, &RegistrySettings::default())),
                covered,
                "{registry} {image}"
            );
        }
    }
}
