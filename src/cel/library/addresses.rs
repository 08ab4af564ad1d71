//! `ip('…')`, `cidr('…')` and their methods.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use super::strings::go_quoted;
use super::{FunctionCall, FunctionLibrary, OverloadResult, is_valid};
use crate::cel::errors::EvalError;
use crate::cel::value::Value::{Cidr, Int, Ip, String as Text};

pub(super) const LIBRARY: FunctionLibrary = FunctionLibrary {
    signatures: "ip/1 isIP/1 ip.isCanonical/1 .family/0 .isUnspecified/0 .isLoopback/0 .isLinkLocalMulticast/0 \
        .isLinkLocalUnicast/0 .isGlobalUnicast/0 cidr/1 isCIDR/1 .containsIP/1 .containsCIDR/1 .ip/0 .masked/0 \
        .prefixLength/0",
    answer,
};

fn answer(call: &FunctionCall<'_>) -> OverloadResult {
    Ok(Some(match (call.name, call.arguments) {
        ("ip", [Text(text)]) => Ip(address(text)?),
        ("isIP", [Text(text)]) => is_valid(address(text))?,
        ("ip.isCanonical", [Text(text)]) => (address(text)?.to_string() == **text).into(),
        ("family", [Ip(it)]) => Int(if it.is_ipv4() { 4 } else { 6 }),
        ("isUnspecified", [Ip(it)]) => it.is_unspecified().into(),
        ("isLoopback", [Ip(it)]) => it.is_loopback().into(),
        ("isLinkLocalMulticast", [Ip(IpAddr::V4(it))]) => matches!(it.octets(), [224, 0, 0, _]).into(),
        ("isLinkLocalMulticast", [Ip(IpAddr::V6(it))]) => (it.segments()[0] & 0xff0f == 0xff02).into(),
        ("isLinkLocalUnicast", [Ip(it)]) => is_link_local(it).into(),
        ("isGlobalUnicast", [Ip(it)]) => {
            let is_local = it.is_unspecified() || it.is_loopback() || is_link_local(it);
            (!is_local && !it.is_multicast() && *it != Ipv4Addr::BROADCAST).into()
        }
        ("cidr", [Text(text)]) => Cidr(network(text)?),
        ("isCIDR", [Text(text)]) => is_valid(network(text))?,
        ("containsIP", [Cidr(all), Ip(one)]) => all.contains(one).into(),
        ("containsIP", [Cidr(all), Text(one)]) => {
            all.contains(&address(one).map_err(|_| EvalError::no_overload())?).into()
        }
        ("containsCIDR", [Cidr(all), Cidr(some)]) => all.contains(some).into(),
        ("containsCIDR", [Cidr(all), Text(some)]) => all.contains(&network(some)?).into(),
        ("ip", [Cidr(it)]) => Ip(it.addr()),
        ("masked", [Cidr(it)]) => Cidr(it.trunc()),
        ("prefixLength", [Cidr(it)]) => Int(it.prefix_len().into()),
        _ => return Ok(None),
    }))
}

fn is_link_local(address: &IpAddr) -> bool {
    match address {
        IpAddr::V4(it) => it.is_link_local(),
        IpAddr::V6(it) => it.is_unicast_link_local(),
    }
}

fn address(text: &str) -> Result<IpAddr, EvalError> {
    let quoted = || go_quoted(text);
    Err(EvalError::Error(match text.parse::<IpAddr>() {
        Ok(address) if address.to_canonical() == address => return Ok(address),
        Ok(_) => format!("IPv4-mapped IPv6 address {} is not allowed", quoted()),
        Err(_) if text.split_once('%').is_some_and(|(it, _)| it.parse::<std::net::Ipv6Addr>().is_ok()) => {
            format!("IP address {} with zone value is not allowed", quoted())
        }
        Err(_) => format!("IP Address {0} parse error during conversion from string: ParseAddr({0})", quoted()),
    }))
}

/// Reads a CIDR strictly. `ipnet`'s own parser allows leading zeros.
fn network(text: &str) -> Result<IpNet, EvalError> {
    let parsed = text.split_once('/').and_then(|(start, length)| {
        IpNet::new(address(start).ok()?, length.parse().ok().filter(|it: &u8| it.to_string() == length)?).ok()
    });
    parsed.ok_or_else(|| EvalError::error("network address parse error during conversion from string"))
}
