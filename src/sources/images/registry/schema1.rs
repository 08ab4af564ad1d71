//! Recognises a signed manifest of Docker's first format.
//!
//! Its digest leaves the signatures out, so the client takes it for corrupt and hides it. Only its media type tells
//! the two apart, and that takes a request of our own.

use http::header::{ACCEPT, CONTENT_TYPE};
use oci_client::RegistryOperation;
use oci_client::secrets::RegistryAuth;
use reqwest::{Certificate, NoProxy, Proxy};

use super::image::{RemoteImage, Result};
use super::proxy;

pub(super) const MEDIA_TYPE: &str = "application/vnd.docker.distribution.manifest.v1+prettyjws";

impl RemoteImage<'_> {
    pub(super) async fn is_signed_schema_1(&self, digest: &str) -> Result<bool> {
        let reference = self.at(digest)?;
        let authorities = self.authorities.iter().map(|it| Certificate::from_der(&it.data));
        let mut client = reqwest::Client::builder().tls_certs_merge(authorities.collect::<reqwest::Result<Vec<_>>>()?);
        let settings = proxy::settings(&self.route.host);
        for proxy in settings.http_proxy.iter().map(Proxy::http).chain(settings.https_proxy.iter().map(Proxy::https)) {
            client = client.proxy(proxy?.no_proxy(settings.no_proxy.as_deref().and_then(NoProxy::from_string)));
        }
        let scheme = if self.route.plain_http { "http" } else { "https" };
        let url =
            format!("{scheme}://{}/v2/{}/manifests/{digest}", reference.resolve_registry(), reference.repository());
        let request = client.build()?.head(url).header(ACCEPT, MEDIA_TYPE);
        let request = match (self.client.auth(&reference, self.auth, RegistryOperation::Pull).await?, self.auth) {
            (Some(token), _) => request.bearer_auth(token),
            (None, RegistryAuth::Basic(user, password)) => request.basic_auth(user, Some(password)),
            (None, _) => request,
        };
        let answer = self.logged("HEAD schema 1 manifest", digest, async { Ok(request.send().await?) }).await?;
        Ok(answer.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(MEDIA_TYPE.as_bytes())))
    }
}
