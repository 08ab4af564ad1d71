//! Reaches a registry on this machine directly, as Docker does. The client alone would ask the proxy for it.

use std::net::IpAddr;

use http::uri::Authority;
use oci_client::client::ClientConfig;

pub(super) fn settings(host: &str) -> ClientConfig {
    let is_local = |name: &str| {
        name == "localhost" || name.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
    };
    if !host.parse().is_ok_and(|authority: Authority| is_local(authority.host())) {
        return ClientConfig::default();
    }
    let variable = |name: &str| {
        let names = [name, &name.to_lowercase(), "ALL_PROXY", "all_proxy"];
        names.iter().find_map(|name| std::env::var(name).ok().filter(|text| !text.is_empty()))
    };
    let exempt = std::env::var("NO_PROXY").or_else(|_| std::env::var("no_proxy")).unwrap_or_default();
    // The registry may still send us elsewhere for a token or a blob.
    ClientConfig {
        http_proxy: variable("HTTP_PROXY"),
        https_proxy: variable("HTTPS_PROXY"),
        no_proxy: Some(format!("localhost,127.0.0.0/8,::1,{exempt}")),
        ..ClientConfig::default()
    }
}
