//! All the requests to one registry. Once it proves unreachable or rate-limited, it is not asked again.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use oci_client::Client;
use oci_client::client::{Certificate, ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::secrets::RegistryAuth;
use tracing::info;

use super::credentials::{self, RegistryLogin};
use super::image::{self, RemoteImage};
use super::route::ImageRoute;
use super::{ImageQuery, logging, proxy};
use crate::error::FailureCause;
use crate::model::cluster::image::ImageProblem;
use crate::sources::network::{ProgressMessage, ProgressReporter, root_cause};

/// The client tries twice for each request, once to learn how to log in, so a silent host costs twice this.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const IMAGE_TIMEOUT: Duration = Duration::from_secs(90);
const LAYERS_TIMEOUT: Duration = Duration::from_secs(600);

/// The work to do on one image, once there is a client and a login for it.
pub(super) trait ImageTask<T>: AsyncFn(&RemoteImage<'_>, &ImageQuery) -> image::Result<T> {}

impl<T, F: AsyncFn(&RemoteImage<'_>, &ImageQuery) -> image::Result<T>> ImageTask<T> for F {}

/// The clients, the user's login and the state of one registry.
pub(super) struct RegistrySession<'a> {
    host: String,
    authorities: &'a [Certificate],
    progress: &'a ProgressReporter,
    own_login: Result<Option<RegistryLogin>, String>,
    /// A client holds one login for a registry, so each login has its own. The flag is for plain HTTP.
    clients: Mutex<HashMap<(Option<RegistryLogin>, bool), Client>>,
    given_up: OnceLock<FailureCause>,
}

/// Why one attempt to read an image failed.
enum RegistryError {
    NotFound,
    Denied,
    /// A failure of this image alone.
    Image(FailureCause),
    /// A failure of the whole registry.
    Registry(FailureCause),
}

impl<'a> RegistrySession<'a> {
    pub(super) async fn open(host: String, authorities: &'a [Certificate], progress: &'a ProgressReporter) -> Self {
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
        route: &ImageRoute,
        question: &ImageQuery,
        work: &impl ImageTask<T>,
    ) -> Result<T, ImageProblem> {
        if !route.is_valid() {
            return Err(ImageProblem::Unreadable(FailureCause::own("this is not a valid image name")));
        }
        let from_secrets = question.pull_secrets.iter().flat_map(|secret| secret.logins(route));
        let mut logins: Vec<RegistryLogin> = from_secrets.chain(self.own_login.clone().ok().flatten()).collect();
        logins.dedup();
        let has_login = !logins.is_empty();
        let mut is_missing = false;
        let mut is_denied = false;
        // A stale login must not hide a public image, so the last try is anonymous.
        for login in logins.into_iter().map(Some).chain([None]) {
            if let Some(cause) = self.given_up.get() {
                return Err(self.problem_with_host(cause, route));
            }
            let is_trusted = login.is_some() || !(question.is_private || has_login || self.own_login.is_err());
            match self.attempt(login, route, question, work).await {
                Ok(facts) => return Ok(facts),
                Err(RegistryError::NotFound) => is_missing |= is_trusted,
                Err(RegistryError::Denied) => is_denied = true,
                Err(RegistryError::Image(cause)) => return Err(ImageProblem::Unreadable(cause)),
                Err(RegistryError::Registry(cause)) => return Err(self.problem_with_host(self.give_up(cause), route)),
            }
        }
        if is_missing {
            return Err(ImageProblem::Gone);
        }
        let cause = if !is_denied {
            FailureCause::own("shows no such image to a stranger, but may to a login; try --use-pull-secrets")
        } else if has_login {
            FailureCause::own("refused the login")
        } else if let Err(cause) = &self.own_login {
            FailureCause::own(format!("needs a login, and {cause}"))
        } else {
            FailureCause::own("needs a login").with_detail("use `docker login` or --use-pull-secrets")
        };
        Err(self.problem_with_host(&cause, route))
    }

    /// Puts the host before what it did. A mirror's address is the user's own, so no snapshot stores it.
    fn problem_with_host(&self, cause: &FailureCause, route: &ImageRoute) -> ImageProblem {
        let host = format!("{} ", self.host);
        ImageProblem::Unreadable(cause.after_private(&host, if route.is_mirrored { "the mirror " } else { &host }))
    }

    /// Stops asking this registry, and returns the first cause for doing so.
    fn give_up(&self, cause: FailureCause) -> &FailureCause {
        self.given_up.get_or_init(|| {
            self.progress.tell(ProgressMessage::Event(&format!("warning: {} {cause}", self.host)));
            cause
        })
    }

    async fn attempt<T>(
        &self,
        login: Option<RegistryLogin>,
        route: &ImageRoute,
        question: &ImageQuery,
        work: &impl ImageTask<T>,
    ) -> Result<T, RegistryError> {
        let auth =
            login.clone().map_or(RegistryAuth::Anonymous, |login| RegistryAuth::Basic(login.user, login.password));
        let client = self.client(login, route.plain_http).map_err(|error| {
            RegistryError::Registry(FailureCause::own("cannot be asked").with_detail(root_cause(&error)))
        })?;
        let image = RemoteImage { client: &client, auth: &auth, route, authorities: self.authorities };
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
            Err(_) => Err(RegistryError::Registry(FailureCause::own(format!("took over {patience:?} for one image")))),
        }
    }

    fn client(&self, login: Option<RegistryLogin>, plain_http: bool) -> Result<Client, OciDistributionError> {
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

/// Classifies an error, in our own words: a registry's may echo the request, token and all.
fn classify(error: OciDistributionError) -> RegistryError {
    let limited = || RegistryError::Registry(FailureCause::own("is rate-limiting requests"));
    match error {
        _ if image::is_missing(&error) => RegistryError::NotFound,
        OciDistributionError::UnauthorizedError { .. } | OciDistributionError::AuthenticationFailure(_) => {
            RegistryError::Denied
        }
        OciDistributionError::RegistryError { envelope, .. } => {
            match envelope.errors.first().map(|error| &error.code) {
                Some(OciErrorCode::Unauthorized | OciErrorCode::Denied) => RegistryError::Denied,
                Some(OciErrorCode::Toomanyrequests) => limited(),
                _ => RegistryError::Image(FailureCause::own("the registry refused the request")),
            }
        }
        OciDistributionError::ServerError { code: 403, .. } => RegistryError::Denied,
        OciDistributionError::ServerError { code: 429, .. } => limited(),
        OciDistributionError::ServerError { code, .. } => {
            RegistryError::Image(FailureCause::own(format!("the registry answered with status {code}")))
        }
        OciDistributionError::RequestError(error) if error.is_timeout() => {
            RegistryError::Registry(FailureCause::own("does not answer"))
        }
        OciDistributionError::RequestError(error) => {
            RegistryError::Registry(unreachable(&root_cause(&error.without_url())))
        }
        OciDistributionError::DigestError(_) => {
            RegistryError::Image(FailureCause::own("its content does not match its digest"))
        }
        OciDistributionError::IoError(error) if error.to_string().contains("igest") => {
            RegistryError::Image(FailureCause::own("its content does not match its digest"))
        }
        OciDistributionError::IoError(error) => {
            RegistryError::Image(FailureCause::own("a download failed").with_detail(root_cause(&error)))
        }
        // The library puts what it quotes after a colon.
        OciDistributionError::GenericError(Some(cause)) => RegistryError::Image(match cause.split_once(": ") {
            Some((words, quoted)) => FailureCause::own(words).with_detail(quoted),
            None => FailureCause::own(cause),
        }),
        _ => RegistryError::Image(FailureCause::own("the registry's answer is not valid")),
    }
}

fn unreachable(cause: &str) -> FailureCause {
    let hint = match cause {
        _ if cause.contains("corrupt message") => " (if it serves plain HTTP, pass --plain-http)",
        _ if cause.contains("UnknownIssuer") => " (for a private CA, pass --registry-ca)",
        _ => "",
    };
    FailureCause::own("is unreachable").with_detail(format!("{cause}{hint}"))
}
