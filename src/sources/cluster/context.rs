//! Turns a kubeconfig's context into a client's settings, with `kube`'s loader. Only the choice of proxy is our own.

use std::fmt::Display;

use kube::Config;
use kube::config::{Cluster, ExecAuthCluster, Kubeconfig, KubeconfigError};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use super::{connect, proxy};
use crate::error::Error;
use crate::sources::network::root_cause;

const NO_SERVER: &str = "its cluster has no valid server URL";
const NOT_PEM: &str = "its certificate authority is not in PEM";

/// The settings of the chosen context, or else of the current one, and its name.
pub(super) fn config(mut kubeconfig: Kubeconfig, chosen: Option<&str>) -> Result<(Config, String), Error> {
    let names = Vec::from_iter(kubeconfig.contexts.iter().map(|context| context.name.as_str())).join(", ");
    let name = chosen.or(kubeconfig.current_context.as_deref()).unwrap_or_default().to_owned();
    if name.is_empty() {
        return Err(Error::new(format!("the kubeconfig has no current context; pass --context, one of: {names}")));
    }
    kubeconfig.current_context = Some(name.clone());
    let context = kubeconfig.contexts.iter().find(|it| it.name == name).and_then(|it| it.context.clone());
    let context =
        context.ok_or_else(|| Error::new(format!("the kubeconfig has no context {name:?}, only: {names}")))?;
    let cluster = kubeconfig.clusters.iter_mut().find(|it| it.name == context.cluster);
    let cluster = cluster.and_then(|it| it.cluster.as_mut());
    let cluster = cluster.ok_or_else(|| unusable(format!("it has no cluster {:?}", context.cluster)))?;
    let server = cluster.server.as_deref().and_then(|server| connect::url(server, "https"));
    let server = server.ok_or_else(|| unusable(NO_SERVER))?;
    // kubectl takes a server with no scheme, and `kube` does not.
    cluster.server = Some(server.to_string().trim_end_matches('/').into());
    let cluster = cluster.clone();
    let user = kubeconfig.auth_infos.iter().find(|it| Some(&it.name) == context.user.as_ref());
    let user = user.and_then(|it| it.auth_info.clone()).unwrap_or_default();

    let mut config = match Config::try_from(kubeconfig) {
        Err(KubeconfigError::ParseNoProxy(_) | KubeconfigError::ParseProxyUrl(_)) => {
            let mut config = Config::new(server);
            config.auth_info = user;
            despite_proxy_settings(config, &cluster)?
        }
        loaded => loaded.map_err(not_loaded)?,
    };
    if config.root_cert.as_ref().is_some_and(Vec::is_empty) {
        return Err(unusable(NOT_PEM));
    }
    config.proxy_url = proxy::choose(&config.cluster_url, cluster.proxy_url.as_deref())?;
    Ok((config, name))
}

/// Stands in for `kube`'s loader where that gives up on proxy settings that kubectl accepts, such as a `NO_PROXY`
/// with a stray comma. The loader reads the environment itself, so it cannot be given tidier ones.
fn despite_proxy_settings(mut config: Config, cluster: &Cluster) -> Result<Config, Error> {
    // This reads the certificate authority, whether it is inline or in a file.
    let loaded = ExecAuthCluster::try_from(cluster).map_err(not_loaded)?;
    if let Some(pem) = &loaded.certificate_authority_data {
        let certificates = CertificateDer::pem_slice_iter(pem).map(|der| der.map(|der| der.to_vec()));
        config.root_cert = Some(certificates.collect::<Result<_, _>>().map_err(|_| unusable(NOT_PEM))?);
    }
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    config.disable_compression = cluster.disable_compression.unwrap_or_default();
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    if let Some(plugin) = config.auth_info.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        plugin.cluster = Some(loaded);
    }
    Ok(config)
}

/// Our words for the loader's error, whose own may quote the kubeconfig.
fn not_loaded(error: KubeconfigError) -> Error {
    match error {
        KubeconfigError::LoadCertificateAuthority(cause) => {
            unusable(format!("its certificate authority cannot be read: {}", root_cause(&cause)))
        }
        KubeconfigError::ParseCertificates(_) => unusable(NOT_PEM),
        KubeconfigError::MissingClusterUrl | KubeconfigError::ParseClusterUrl(_) => unusable(NO_SERVER),
        _ => unusable("its context cannot be loaded"),
    }
}

fn unusable(cause: impl Display) -> Error {
    Error::new(format!("cannot use the kubeconfig: {cause}"))
}
