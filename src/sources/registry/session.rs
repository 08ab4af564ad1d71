//! All the requests to one registry. Once it proves unreachable or rate-limited, it is not asked again.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use oci_client::Client;
use oci_client::client::{Certificate, ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::secrets::RegistryAuth;
use tracing::info;

use super::credentials::{self, Login};
use super::image::{self, Image};
use super::route::Route;
use super::{Question, logging, proxy};
use crate::model::image::Problem;
use crate::sources::network::{Note, Progress, root_cause};

/// The client tries twice for each request, once to learn how to log in, so a silent host costs twice this.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const IMAGE_TIMEOUT: Duration = Duration::from_secs(90);
const LAYERS_TIMEOUT: Duration = Duration::from_secs(600);

pub(super) trait Work<T>: AsyncFn(&Image<'_>, &Question) -> image::Result<T> {}

impl<T, F: AsyncFn(&Image<'_>, &Question) -> image::Result<T>> Work<T> for F {}

pub(super) struct Session<'a> {
    host: String,
    authorities: &'a [Certificate],
    progress: &'a Progress,
    own_login: Result<Option<Login>, String>,
    /// A client holds one login for a registry, so each login has its own. The flag is for plain HTTP.
    clients: Mutex<HashMap<(Option<Login>, bool), Client>>,
    given_up: OnceLock<String>,
}

enum Fault {
    NotFound,
    Denied,
    /// About this image alone.
    Image(String),
    /// About the whole registry.
    Registry(String),
}

impl<'a> Session<'a> {
    pub(super) async fn open(host: String, authorities: &'a [Certificate], progress: &'a Progress) -> Self {
        let own_login = credentials::from_docker(&host).await;
        let login = match &own_login {
            Ok(Some(_)) => "Docker has a login for it",
            Ok(None) => "Docker has no login for it",
            Err(cause) => cause,
        };
        info!("registry {host}: {login}; {}", logging::proxies());
        Self { host, authorities, progress, own_login, clients: Mutex::default(), given_up: OnceLock::new() }
    }

    /// Tries `work` with each login that may fit.
    pub(super) async fn answer<T>(
        &self,
        route: &Route,
        question: &Question,
        work: &impl Work<T>,
    ) -> Result<T, Problem> {
        if !route.is_valid() {
            return Err(Problem::Unreadable("this is not a valid image name".into()));
        }
        let from_secrets = question.pull_secrets.iter().flat_map(|secret| secret.logins(route));
        let mut logins: Vec<Login> = from_secrets.chain(self.own_login.clone().ok().flatten()).collect();
        logins.dedup();
        let has_login = !logins.is_empty();
        let (mut is_missing, mut is_denied) = (false, false);
        // A stale login must not hide a public image, so the last try is anonymous.
        for login in logins.into_iter().map(Some).chain([None]) {
            if let Some(cause) = self.given_up.get() {
                return Err(Problem::Unreadable(cause.clone()));
            }
            let is_trusted = login.is_some() || !(question.is_private || has_login || self.own_login.is_err());
            match self.attempt(login, route, question, work).await {
                Ok(facts) => return Ok(facts),
                Err(Fault::NotFound) => is_missing |= is_trusted,
                Err(Fault::Denied) => is_denied = true,
                Err(Fault::Image(cause)) => return Err(Problem::Unreadable(cause)),
                Err(Fault::Registry(cause)) => return Err(Problem::Unreadable(self.give_up(&cause))),
            }
        }
        Err(match (is_missing, has_login, &self.own_login) {
            (true, ..) => Problem::Gone,
            _ if !is_denied => Problem::Unreadable(format!(
                "{} shows no such image to a stranger, but may to a login; try --use-pull-secrets",
                self.host
            )),
            (false, true, _) => Problem::Unreadable(format!("{} refused the login", self.host)),
            (false, false, Err(cause)) => Problem::Unreadable(format!("{} needs a login, and {cause}", self.host)),
            (false, false, Ok(_)) => {
                Problem::Unreadable(format!("{} needs a login: use `docker login` or --use-pull-secrets", self.host))
            }
        })
    }

    fn give_up(&self, cause: &str) -> String {
        let given_up = self.given_up.get_or_init(|| {
            self.progress.tell(Note::Event(&format!("warning: {} {cause}", self.host)));
            format!("{} {cause}", self.host)
        });
        given_up.clone()
    }

    async fn attempt<T>(
        &self,
        login: Option<Login>,
        route: &Route,
        question: &Question,
        work: &impl Work<T>,
    ) -> Result<T, Fault> {
        let auth =
            login.clone().map_or(RegistryAuth::Anonymous, |login| RegistryAuth::Basic(login.user, login.password));
        let client = self
            .client(login, route.plain_http)
            .map_err(|error| Fault::Registry(format!("cannot be asked: {}", root_cause(&error))))?;
        let image = Image { client: &client, auth: &auth, route, authorities: self.authorities };
        let with_one_retry = async {
            match work(&image, question).await {
                Err(OciDistributionError::ServerError { code: 500.., .. }) => {
                    info!("{}: trying once more in {RETRY_PAUSE:?}", question.image);
                    tokio::time::sleep(RETRY_PAUSE).await;
                    work(&image, question).await
                }
                result => result,
            }
        };
        let patience = if question.wants_contents { LAYERS_TIMEOUT } else { IMAGE_TIMEOUT };
        match tokio::time::timeout(patience, with_one_retry).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(error)) => {
                info!("{}: not read: {}", question.image, logging::failure(&error));
                Err(classify(error))
            }
            Err(_) => Err(Fault::Registry(format!("took over {patience:?} for one image"))),
        }
    }

    fn client(&self, login: Option<Login>, plain_http: bool) -> Result<Client, OciDistributionError> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (login, plain_http);
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let client = Client::try_from(ClientConfig {
            protocol: if plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
            extra_root_certificates: self.authorities.to_vec(),
            connect_timeout: Some(SILENCE_TIMEOUT),
            read_timeout: Some(SILENCE_TIMEOUT),
            user_agent: concat!("kube-rehearse/", env!("CARGO_PKG_VERSION")),
            ..proxy::settings(&self.host)
        })?;
        Ok(clients.entry(key).or_insert(client).clone())
    }
}

/// In our own words: a registry's may echo the request, token and all.
fn classify(error: OciDistributionError) -> Fault {
    let limited = || Fault::Registry("is rate-limiting requests".into());
    match error {
        _ if image::is_missing(&error) => Fault::NotFound,
        OciDistributionError::UnauthorizedError { .. } | OciDistributionError::AuthenticationFailure(_) => {
            Fault::Denied
        }
        OciDistributionError::RegistryError { envelope, .. } => {
            match envelope.errors.first().map(|error| &error.code) {
                Some(OciErrorCode::Unauthorized | OciErrorCode::Denied) => Fault::Denied,
                Some(OciErrorCode::Toomanyrequests) => limited(),
                _ => Fault::Image("the registry refused the request".into()),
            }
        }
        OciDistributionError::ServerError { code: 403, .. } => Fault::Denied,
        OciDistributionError::ServerError { code: 429, .. } => limited(),
        OciDistributionError::ServerError { code, .. } => {
            Fault::Image(format!("the registry answered with status {code}"))
        }
        OciDistributionError::RequestError(error) if error.is_timeout() => Fault::Registry("does not answer".into()),
        OciDistributionError::RequestError(error) => Fault::Registry(unreachable(&root_cause(&error.without_url()))),
        OciDistributionError::DigestError(_) => Fault::Image("its content does not match its digest".into()),
        OciDistributionError::IoError(error) if error.to_string().contains("igest") => {
            Fault::Image("its content does not match its digest".into())
        }
        OciDistributionError::IoError(error) => Fault::Image(format!("a download failed: {}", root_cause(&error))),
        OciDistributionError::GenericError(Some(cause)) => Fault::Image(cause),
        _ => Fault::Image("the registry's answer is not valid".into()),
    }
}

fn unreachable(cause: &str) -> String {
    let hint = match cause {
        _ if cause.contains("corrupt message") => " (if it serves plain HTTP, pass --plain-http)",
        _ if cause.contains("UnknownIssuer") => " (for a private CA, pass --registry-ca)",
        _ => "",
    };
    format!("is unreachable: {cause}{hint}")
}
