//! Turns a kubeconfig's context into a client's settings. `kube` can too, but it gives up on a `NO_PROXY` that
//! kubectl accepts, such as one with a stray comma.

use std::fmt::Display;

use kube::Config;
use kube::config::{ExecAuthCluster, Kubeconfig};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use super::{connect, proxy};
use crate::error::Error;
use crate::sources::network::root_cause;

pub(super) fn config(kubeconfig: &Kubeconfig, chosen: Option<&str>) -> Result<(Config, String), Error> {
    let names = Vec::from_iter(kubeconfig.contexts.iter().map(|context| context.name.as_str())).join(", ");
    let name = chosen
        .or(kubeconfig.current_context.as_deref())
        .filter(|name| !name.is_empty())
        .ok_or_else(|| Error::new(format!("the kubeconfig has no current context; pass --context, one of: {names}")))?;
    let context = kubeconfig.contexts.iter().find(|it| it.name == name).and_then(|it| it.context.as_ref());
    let context =
        context.ok_or_else(|| Error::new(format!("the kubeconfig has no context {name:?}, only: {names}")))?;
    let cluster = kubeconfig.clusters.iter().find(|it| it.name == context.cluster).and_then(|it| it.cluster.as_ref());
    let cluster = cluster.ok_or_else(|| unusable(format!("it has no cluster {:?}", context.cluster)))?;
    let user = kubeconfig.auth_infos.iter().find(|it| Some(&it.name) == context.user.as_ref());

    let server = cluster.server.as_deref().and_then(|server| connect::url(server, "https"));
    let mut config = Config::new(server.ok_or_else(|| unusable("its cluster has no valid server URL"))?);
    // This reads the certificate authority, whether it is inline or in a file.
    let loaded = ExecAuthCluster::try_from(cluster)
        .map_err(|error| unusable(format!("its certificate authority cannot be read: {}", root_cause(&error))))?;
    config.root_cert = loaded.certificate_authority_data.as_deref().map(certificates).transpose()?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    config.disable_compression = cluster.disable_compression.unwrap_or_default();
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    config.proxy_url = proxy::choose(&config.cluster_url, cluster.proxy_url.as_deref())?;
    config.auth_info = user.and_then(|user| user.auth_info.clone()).unwrap_or_default();
    if let Some(plugin) = config.auth_info.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        plugin.cluster = Some(loaded);
    }
    Ok((config, name.into()))
}

fn certificates(pem: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).map(|der| der.map(|der| der.to_vec())).collect();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| unusable("its certificate authority is not in PEM"))
}

fn unusable(cause: impl Display) -> Error {
    Error::new(format!("cannot use the kubeconfig: {cause}"))
}
