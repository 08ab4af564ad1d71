//! One request to the API server, and its whole answer.

use std::time::{Duration, Instant};

use http::request::Builder;
use http::{Request, StatusCode, Uri, header};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
use tracing::{debug, info};

use super::connect::{self, AuthenticatedClient};
use crate::error::FailureCause;
use crate::json::Value;
use crate::sources::network::{causes, root_cause};

const LARGEST_ANSWER: usize = 1 << 30;

/// The API server's answer, with its whole body.
pub(crate) struct HttpResponse {
    pub(crate) status: StatusCode,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) body: Vec<u8>,
}

/// Why a request got no answer.
struct TransportError {
    cause: FailureCause,
    /// Every cause from the outermost in, for the log.
    chain: String,
}

impl TransportError {
    fn of(error: &(dyn std::error::Error + 'static)) -> Self {
        Self { cause: FailureCause::foreign(root_cause(error)), chain: causes(error) }
    }
}

/// Sends one request, with the login's token. An error means that there was no answer.
pub(crate) async fn exchange(
    client: &AuthenticatedClient,
    request: Builder,
    body: Option<&Value>,
    timeout: Duration,
) -> Result<HttpResponse, FailureCause> {
    let mut request = request
        .header(header::USER_AGENT, concat!("kube-rehearse/", env!("CARGO_PKG_VERSION")))
        .body(body.map_or_else(Body::empty, |it| it.to_string().into_bytes().into()))
        .map_err(|cause| FailureCause::foreign(cause.to_string()))?;
    if let Some(token) = client.login.header().await.map_err(FailureCause::foreign)? {
        request.headers_mut().insert(header::AUTHORIZATION, token);
    }
    let name = format!("{} {}{}", request.method(), client.server, target(request.uri()));
    let start = Instant::now();
    debug!("{name}: sending");
    let silence = |_| {
        let cause = format!("no answer in {timeout:?}");
        Err(TransportError { chain: cause.clone(), cause: FailureCause::own(cause) })
    };
    match tokio::time::timeout(timeout, send(client, request)).await.unwrap_or_else(silence) {
        Ok(answer) => {
            info!("{name}: {} in {:.0?}, {} bytes", answer.status, start.elapsed(), answer.body.len());
            Ok(answer)
        }
        Err(failure) => {
            info!("{name}: failed after {:.0?}: {}", start.elapsed(), failure.chain);
            Err(failure.cause)
        }
    }
}

async fn send(client: &AuthenticatedClient, request: Request<Body>) -> Result<HttpResponse, TransportError> {
    let unsent = |error: kube::Error| match connect::login_failure(&error) {
        Some(cause) => TransportError { chain: cause.clone(), cause: FailureCause::foreign(cause) },
        None => TransportError::of(&error),
    };
    let (head, body) = client.transport.send(request).await.map_err(unsent)?.into_parts();
    let seconds = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.trim().parse().ok());
    let body = Limited::new(body, LARGEST_ANSWER).collect().await;
    let body = body.map_err(|error| TransportError::of(&*error))?;
    Ok(HttpResponse {
        status: head.status,
        retry_after: seconds.map(Duration::from_secs),
        body: body.to_bytes().into(),
    })
}

/// The path and query, but for a list's continue token, which is long and says nothing.
fn target(uri: &Uri) -> String {
    let whole = uri.path_and_query().map_or("/", |it| it.as_str());
    whole.split_once("&continue=").map_or_else(|| whole.into(), |(start, _)| format!("{start}&continue=…"))
}
