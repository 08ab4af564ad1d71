//! The only way to the API server. It can GET, and ask for a dry run.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use http::{Request, StatusCode, header};
use tracing::info;

use super::connect::{self, AuthenticatedClient, ClusterConnection, ConnectionOptions};
use super::exchange::{HttpResponse, exchange};
use crate::error::{Error, FailureCause, without_logins};
use crate::json::Value;
use crate::sources::network::{ProgressMessage, ProgressReporter};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MOST_ATTEMPTS: u32 = 5;
const MOST_ATTEMPTS_AT_A_NODE: u32 = 2;
/// A server that names a pause is sharing out its capacity, and is worth more patience.
const MOST_ATTEMPTS_WHEN_TOLD: u32 = 10;
/// When this many requests in a row fail for good, the server is of no use, whatever `/version` says.
const MOST_FAILURES_IN_A_ROW: u32 = 6;
const JSON: &str = "application/json";
/// The `Accept` header for metadata alone. It has no fallback, so that a server which lacks it sends no content.
const METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// A read-only client for the API server, which retries what may pass and gives up on a dead server.
pub(super) struct ApiClient {
    client: AuthenticatedClient,
    pub(super) context: String,
    pub(super) server: String,
    proxy: Option<String>,
    timeout: Duration,
    failures_in_a_row: AtomicU32,
    pub(super) progress: ProgressReporter,
}

/// Why a request to the API server gave no result.
pub(super) enum ApiError {
    /// The server answered, with this status and message.
    Refused(StatusCode, String),
    /// This request went wrong, but the server is there.
    Failed(FailureCause),
    /// There is no point in going on.
    Fatal(Error),
}

impl ApiError {
    pub(super) fn is(&self, status: StatusCode) -> bool {
        matches!(self, Self::Refused(answered, _) if *answered == status)
    }

    /// A failure of one request, in our own words.
    pub(super) fn failed(words: impl Into<String>) -> Self {
        Self::Failed(FailureCause::own(words))
    }

    /// The cause of a failure that the run can outlive, or the error that ends it.
    pub(super) fn survivable(self) -> Result<FailureCause, Error> {
        match self {
            Self::Refused(status, message) if message.is_empty() => Ok(FailureCause::own(status.to_string())),
            Self::Refused(status, message) => Ok(FailureCause::own(status.to_string()).with_detail(message)),
            Self::Failed(cause) => Ok(cause),
            Self::Fatal(error) => Err(error),
        }
    }
}

/// What a request asks for: an object or list, metadata alone, or a dry run of a creation.
#[derive(Clone, Copy)]
enum RequestKind<'a> {
    Get,
    Metadata,
    DryRun(&'a Value),
}

impl ApiClient {
    pub(super) async fn connect(connection: &ConnectionOptions, progress: ProgressReporter) -> Result<Self, Error> {
        let ClusterConnection { client, context, server, proxy } = connect::client(connection).await?;
        let timeout = connection.timeout();
        Ok(Self { client, context, server, proxy, timeout, failures_in_a_row: AtomicU32::new(0), progress })
    }

    pub(super) async fn json(&self, path: &str) -> Result<Value, ApiError> {
        serde_json::from_slice(&self.get(path).await?).map_err(|_| ApiError::failed("the answer is not JSON"))
    }

    pub(super) async fn get(&self, path: &str) -> Result<Vec<u8>, ApiError> {
        let result = self.with_retries(path, RequestKind::Get, MOST_ATTEMPTS).await;
        let cause = match &result {
            Err(ApiError::Failed(cause)) => cause.to_string(),
            Err(ApiError::Refused(status, _)) if status.is_server_error() => status.to_string(),
            _ => {
                self.failures_in_a_row.store(0, Ordering::Relaxed);
                return result;
            }
        };
        if self.failures_in_a_row.fetch_add(1, Ordering::Relaxed) + 1 >= MOST_FAILURES_IN_A_ROW {
            return Err(ApiError::Fatal(Error::source_failed(format!(
                "the API server at {} fails every request: {cause}",
                self.server
            ))));
        }
        result
    }

    /// A GET that the server passes to a kubelet, so that its failure says nothing of the server's health.
    pub(super) async fn get_from_node(&self, path: &str) -> Result<Vec<u8>, ApiError> {
        self.with_retries(path, RequestKind::Get, MOST_ATTEMPTS_AT_A_NODE).await
    }

    /// A list with only the objects' metadata.
    pub(super) async fn metadata(&self, path: &str) -> Result<Vec<u8>, ApiError> {
        self.with_retries(path, RequestKind::Metadata, MOST_ATTEMPTS).await
    }

    /// The object as the server would store it. A webhook's failure says nothing of the server's health either.
    pub(super) async fn dry_run(&self, path: &str, object: &Value) -> Result<Value, ApiError> {
        let body = self.with_retries(path, RequestKind::DryRun(object), MOST_ATTEMPTS_AT_A_NODE).await?;
        serde_json::from_slice(&body).map_err(|_| ApiError::failed("the answer is not JSON"))
    }

    async fn with_retries(&self, path: &str, ask: RequestKind<'_>, most_attempts: u32) -> Result<Vec<u8>, ApiError> {
        let mut attempts = 0;
        loop {
            attempts += 1;
            let answer = match self.send(path, ask, self.timeout).await {
                Ok(answer) if answer.status.is_success() => return Ok(answer.body),
                Ok(answer) => answer,
                Err(cause) => {
                    self.confirm_alive(&cause).await?;
                    if attempts > 1 {
                        return Err(ApiError::Failed(cause));
                    }
                    info!("{}: trying once more", shown(path));
                    continue;
                }
            };
            let pause = answer.retry_after.unwrap_or(FIRST_PAUSE * 2_u32.pow(attempts - 1));
            let is_passing = answer.status == StatusCode::TOO_MANY_REQUESTS || answer.status.is_server_error();
            let most = if answer.retry_after.is_some() { MOST_ATTEMPTS_WHEN_TOLD } else { most_attempts };
            if !is_passing || attempts >= most || pause > LONGEST_PAUSE {
                let fault = self.refusal(&answer, ask);
                // The refusal of a pod may quote its values.
                if let (ApiError::Refused(_, message), RequestKind::Get | RequestKind::Metadata) = (&fault, ask) {
                    info!("{}: given up after attempt {attempts}: {message}", shown(path));
                }
                return Err(fault);
            }
            info!("{}: attempt {} of {most} follows in {pause:?}", shown(path), attempts + 1);
            self.progress
                .tell(ProgressMessage::Count(&format!("the server answered {}; waiting {pause:?}", answer.status)));
            tokio::time::sleep(pause).await;
        }
    }

    fn refusal(&self, answer: &HttpResponse, ask: RequestKind<'_>) -> ApiError {
        if answer.status == StatusCode::UNAUTHORIZED {
            return ApiError::Fatal(Error::source_failed(format!(
                "{} does not accept the kubeconfig's credentials (401 Unauthorized)",
                self.server
            )));
        }
        let status: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
        let longest = if matches!(ask, RequestKind::DryRun(_)) { 4000 } else { 300 };
        ApiError::Refused(answer.status, without_logins(status["message"].text()).chars().take(longest).collect())
    }

    /// Tells one slow or broken request from a server that has gone, so that the rest do not each wait in turn.
    async fn confirm_alive(&self, cause: &FailureCause) -> Result<(), ApiError> {
        tokio::time::sleep(FIRST_PAUSE).await;
        match self.send("/version", RequestKind::Get, self.timeout.min(PROBE_TIMEOUT)).await {
            Ok(_) => Ok(()),
            Err(_) => Err(ApiError::Fatal(Error::source_failed(format!(
                "cannot reach the API server at {}{}: {cause}",
                self.server,
                self.proxy.as_ref().map(|proxy| format!(" through the proxy {proxy}")).unwrap_or_default()
            )))),
        }
    }

    async fn send(&self, path: &str, ask: RequestKind<'_>, timeout: Duration) -> Result<HttpResponse, FailureCause> {
        let (request, body) = match ask {
            RequestKind::DryRun(object) => {
                (Request::post(format!("{path}?dryRun=All")).header(header::CONTENT_TYPE, JSON), Some(object))
            }
            _ => (Request::get(path), None),
        };
        let request =
            request.header(header::ACCEPT, if matches!(ask, RequestKind::Metadata) { METADATA } else { JSON });
        exchange(&self.client, request, body, timeout).await
    }
}

/// A path without its query, for the log.
fn shown(path: &str) -> &str {
    path.split('?').next().unwrap_or_default()
}
