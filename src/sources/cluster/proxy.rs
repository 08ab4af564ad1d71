//! Picks the proxy for the API server by kubectl's rules, which are Go's.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;
use tracing::info;

use super::connect;
use crate::error::Error;

/// The proxy to reach `server` through, if any. `named` is the kubeconfig's `proxy-url`, to which no exemption applies.
pub(super) fn choose(server: &Uri, named: Option<&str>) -> Result<Option<Uri>, Error> {
    if let Some(named) = named.filter(|url| !url.is_empty()) {
        info!("the kubeconfig names a proxy");
        return parse(named, "the kubeconfig's proxy-url").map(Some);
    }
    let variable = |name: &str| {
        [name, &name.to_lowercase()].iter().find_map(|name| std::env::var(name).ok().filter(|text| !text.is_empty()))
    };
    let Some(url) = variable("HTTPS_PROXY") else { return Ok(None) };
    if server.scheme_str() == Some("http") || is_exempt(server, &variable("NO_PROXY").unwrap_or_default()) {
        info!("HTTPS_PROXY is not for {}, which is plain HTTP, loopback or in NO_PROXY", connect::address(server));
        return Ok(None);
    }
    info!("HTTPS_PROXY names a proxy");
    parse(&url, "HTTPS_PROXY").map(Some)
}

/// Reads a proxy's URL. The error never quotes the URL, which may hold a password.
fn parse(url: &str, source: &str) -> Result<Uri, Error> {
    let is_supported = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https" | "socks5" | "socks5h"));
    let url = connect::url(url, "http").filter(is_supported);
    url.ok_or_else(|| Error::new(format!("{source} is not an http, https or socks5 URL")))
}

/// Whether the server is reached directly: it is local, or `NO_PROXY` covers it.
fn is_exempt(server: &Uri, no_proxy: &str) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let address = host.parse::<IpAddr>().ok();
    let covers = |entry: &str| {
        if let Ok(network) = entry.parse::<IpNet>() {
            return address.is_some_and(|address| network.contains(&address));
        }
        let (name, port) = match entry.rsplit_once(':') {
            Some((name, port)) if entry.parse::<IpAddr>().is_err() => (name.trim_matches(['[', ']']), Some(port)),
            _ => (entry, None),
        };
        let is_host = match (address, name.strip_prefix("*.").or(name.strip_prefix('.'))) {
            (Some(address), _) => name.parse() == Ok(address),
            (None, Some(domain)) => host.ends_with(&format!(".{domain}")),
            (None, None) => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
        };
        entry == "*" || is_host && port.is_none_or(|port| port.parse() == Ok(server.port_u16().unwrap_or(443)))
    };
    host == "localhost"
        || address.is_some_and(|address| address.is_loopback())
        || no_proxy.to_lowercase().split(',').map(str::trim).any(covers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exemptions_are_read_as_go_reads_them() {
        for (server, no_proxy, exempt) in [
            ("127.0.0.1:6443", "", true),
            ("localhost:6443", "", true),
            ("[::1]:6443", "", true),
            ("k.example", "", false),
            ("k.example", "*", true),
            ("k.example", ",<local>, K.example,", true),
            ("k.example", "example", true),
            ("k.example", "*.example:443", true),
            ("k.example", ".k.example", false),
            ("k.example", "ample,k.example:80", false),
            ("192.0.2.1:6443", "192.0.2.1:6443", true),
            ("192.0.2.1:6443", "192.0.2.1:443,2.1", false),
            ("192.0.2.1", "192.0.2.0/24", true),
            ("192.0.2.1", "192.0.2.128/25,192.0.2.1/33,::/0", false),
            ("[2001:db8::1]", "2001:db8::1", true),
            ("[2001:db8::1]", "[2001:db8::1]:443", true),
            ("[2001:db8::1]", "2001:db8::/32", true),
        ] {
            let url = format!("https://{server}").parse::<Uri>();
            assert_eq!(url.ok().map(|url| is_exempt(&url, no_proxy)), Some(exempt), "{server} {no_proxy}");
        }
    }

    #[test]
    fn a_proxy_needs_no_scheme_and_is_never_quoted() {
        let parsed = |url| parse(url, "it").map(|url| url.to_string()).map_err(|error| error.to_string());
        assert_eq!(parsed("p.example:3128"), Ok("http://p.example:3128/".into()));
        assert_eq!(parsed("ftp://u:secret@p.example"), Err("it is not an http, https or socks5 URL".into()));
    }
}
