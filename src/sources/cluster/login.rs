//! The token that each request carries, from a kubeconfig's user. No message from here may quote one.
//!
//! `kube` is left with certificates, passwords and auth providers. It sends a token as it is written, and panics at one
//! that ends in a line break.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, AuthProviderConfig, ExecConfig};
use secrecy::ExposeSecret;
use tokio::sync::Mutex;
use tracing::info;

use super::plugin;
use crate::sources::network::root_cause;

/// A request must reach the server before its token expires.
const MARGIN: SignedDuration = SignedDuration::from_secs(10);

/// Supplies the bearer token for each request, and renews it when it changes or expires.
pub(super) struct TokenProvider {
    source: TokenSource,
    latest: Mutex<BearerToken>,
}

/// Where a newer token comes from.
enum TokenSource {
    /// Nowhere: the token never changes, or there is none.
    Fixed,
    /// A token file, which the kubelet may rotate.
    File(String),
    /// A credential plugin, and how long it may take.
    Plugin(Box<ExecConfig>, Duration),
}

/// The latest token, as the value of `Authorization`, and when it expires.
#[derive(Default)]
struct BearerToken {
    header: Option<HeaderValue>,
    expires: Option<Timestamp>,
}

impl TokenProvider {
    /// Takes the sources of tokens out of `user`. As with kubectl, a file that can be read wins over a token, and a
    /// plugin runs only for a user with no token or password.
    pub(super) async fn take_from(user: &mut AuthInfo, patience: Duration) -> Result<Self, String> {
        let written = user.token.take().filter(|token| !token.expose_secret().trim().is_empty());
        let written = written.map(|token| bearer(token.expose_secret(), "the kubeconfig's token"));
        let file = user.token_file.take().filter(|path| !path.is_empty());
        let plugin = user.exec.take();
        let mut token = BearerToken::default();
        let source = if let Some(provider) = &mut user.auth_provider {
            info!("logging in with the auth provider {}", provider.name);
            tidy(provider)?;
            TokenSource::Fixed
        } else if let Some(path) = file {
            info!("logging in with the token in {path}");
            token.header = Some(read(&path).or_else(|cause| written.unwrap_or(Err(cause)))?);
            TokenSource::File(path)
        } else if let Some(header) = written {
            info!("logging in with the kubeconfig's token");
            token.header = Some(header?);
            TokenSource::Fixed
        } else if let Some(plugin) = plugin
            && user.username.is_none()
        {
            let credential = plugin::ask(&plugin, patience).await?;
            if let Some((certificate, key)) = &credential.identity {
                user.client_certificate_data = Some(STANDARD.encode(certificate));
                user.client_key_data = Some(STANDARD.encode(key).into());
            }
            token = BearerToken::of(&credential)?;
            TokenSource::Plugin(Box::new(plugin), patience)
        } else {
            let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
            info!(
                "logging in with no token; client certificate {has_certificate}, password {}",
                user.password.is_some()
            );
            TokenSource::Fixed
        };
        Ok(Self { source, latest: Mutex::new(token) })
    }

    /// The value of `Authorization` for a request that is sent now.
    pub(super) async fn header(&self) -> Result<Option<HeaderValue>, String> {
        let mut latest = self.latest.lock().await;
        match &self.source {
            TokenSource::File(path) => latest.header = read(path).ok().or(latest.header.take()),
            TokenSource::Plugin(plugin, patience) if latest.is_expiring() => {
                *latest = BearerToken::of(&plugin::ask(plugin, *patience).await?)?;
            }
            TokenSource::Plugin(..) | TokenSource::Fixed => {}
        }
        Ok(latest.header.clone())
    }
}

impl BearerToken {
    fn of(credential: &plugin::ExecCredential) -> Result<Self, String> {
        let header = credential.token.as_ref().map(|token| bearer(token, "the credential plugin's token"));
        Ok(Self { header: header.transpose()?, expires: credential.expires })
    }

    fn is_expiring(&self) -> bool {
        self.header.is_some() && self.expires.is_some_and(|time| time.duration_since(Timestamp::now()) < MARGIN)
    }
}

fn read(path: &str) -> Result<HeaderValue, String> {
    // The path is left out, in case it is a token in the wrong field.
    let unread = |cause| format!("cannot read the kubeconfig's tokenFile: {}", root_cause(&cause));
    match std::fs::read_to_string(path).map_err(unread)?.trim() {
        "" => Err(format!("the token file {path} is empty")),
        token => bearer(token, &format!("the token in {path}")),
    }
}

fn bearer(token: &str, name: &str) -> Result<HeaderValue, String> {
    let header = HeaderValue::try_from(format!("Bearer {}", token.trim()));
    let mut header = header.map_err(|_| format!("{name} has a line break or a control character inside it"))?;
    header.set_sensitive(true);
    Ok(header)
}

/// Leaves an auth provider with no way to a token that cannot be sent.
fn tidy(provider: &mut AuthProviderConfig) -> Result<(), String> {
    for (name, token) in provider.config.iter_mut().filter(|(name, _)| name.ends_with("-token")) {
        bearer(token, &format!("the auth provider's {name}"))?;
        *token = token.trim().into();
    }
    // These are kubectl's defaults. Without them, the command's whole output would be the token.
    if provider.config.contains_key("cmd-path") {
        for (name, path) in [("token-key", "{.access_token}"), ("expiry-key", "{.token_expiry}")] {
            provider.config.entry(name.into()).or_insert(path.into());
        }
    }
    Ok(())
}
