//! Certificates' names and dates, read so that no private key is decoded.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use x509_parser::pem::parse_x509_pem;
use x509_parser::x509::AttributeTypeAndValue;

use super::kubelet::KubeletSettings;
use super::root::{HostRoot, is_key, join};
use crate::model::cluster::node_facts::{CertificateFacts, ClientIdentity};
use crate::text::linux_path::parent;

const FOLDERS: [&str; 5] =
    ["/etc/kubernetes/pki", "/etc/kubernetes/ssl", "/etc/etcd", "/etc/ssl/etcd", "/var/lib/kubernetes"];
const LARGEST_FILE: u64 = 256 << 10;

/// A certificate's facts, and the user and groups that it stands for.
pub(super) struct ParsedCertificate {
    certificate: CertificateFacts,
    pub(super) identity: ClientIdentity,
}

pub(super) fn all(root: &HostRoot, kubelet: &KubeletSettings) -> Vec<CertificateFacts> {
    let is_certificate = |path: &String| [".crt", ".pem"].iter().any(|it| path.ends_with(it)) && !is_key(path);
    let mut files = BTreeSet::from_iter(root.walk(&FOLDERS).into_iter().filter(is_certificate));
    // Rotation leaves its expired certificates in this folder, so only those in use are read.
    let serving = ["kubelet-server-current.pem", "kubelet.crt"].map(|name| join(&kubelet.certificate_folder, name));
    let given = kubelet.flags.value("tls-cert-file").or(kubelet.config["tlsCertFile"].as_str());
    files.extend(given.map(String::from).into_iter().chain(serving).find(|path| root.has(path)));

    let is_kubeconfig = |path: &String| path.ends_with(".conf") || path.ends_with("kubeconfig");
    let mut kubeconfigs = BTreeSet::from_iter(root.list("/etc/kubernetes").into_iter().filter(is_kubeconfig));
    if let Some(rotated) = kubelet.rotated_certificate(root) {
        kubeconfigs.remove(&kubelet.kubeconfig);
        files.insert(rotated);
    } else {
        kubeconfigs.insert(kubelet.kubeconfig.clone());
    }
    let found = files.iter().flat_map(|path| in_file(root, path));
    let found = found.chain(kubeconfigs.iter().flat_map(|path| in_kubeconfig(root, path)));
    let mut certificates = Vec::from_iter(found.map(|found| found.certificate));
    let key = |it: &CertificateFacts| (it.path.clone(), it.subject.clone(), it.not_after.clone());
    certificates.sort_by_key(key);
    certificates.dedup_by_key(|it| key(it));
    certificates
}

pub(super) fn in_file(root: &HostRoot, path: &str) -> Vec<ParsedCertificate> {
    // A larger buffer would read ahead, into the key.
    let reader = root.open(path).map(|file| BufReader::with_capacity(1, file.take(LARGEST_FILE)));
    reader.map(|reader| chain(root, path, reader)).unwrap_or_default()
}

/// The client certificate of the current context's user.
pub(super) fn in_kubeconfig(root: &HostRoot, path: &str) -> Vec<ParsedCertificate> {
    if !root.has(path) {
        return Vec::new();
    }
    let Some(config) = root.yaml(path) else { return Vec::new() };
    let contexts = config["contexts"].items();
    let users = config["users"].items();
    let context = contexts.iter().find(|it| it["name"] == config["current-context"]);
    let user = context.and_then(|context| users.iter().find(|it| it["name"] == context["context"]["user"]));
    let Some(user) = user.or(users.first()).map(|entry| &entry["user"]) else { return Vec::new() };
    match (user["client-certificate-data"].text(), user["client-certificate"].text()) {
        ("", "") => Vec::new(),
        ("", file) => in_file(root, &join(parent(path), file)),
        (data, _) => {
            let pem = BASE64_STANDARD.decode(String::from_iter(data.split_whitespace())).unwrap_or_default();
            chain(root, path, pem.as_slice())
        }
    }
}

fn chain(root: &HostRoot, path: &str, reader: impl BufRead) -> Vec<ParsedCertificate> {
    let blocks = root.noting(path, blocks(reader)).unwrap_or_default();
    if blocks.is_empty() {
        root.note(path, "no certificate comes before its end or its private key");
    }
    blocks.iter().filter_map(|block| root.or_note(parse(path, block), path, "a certificate is damaged")).collect()
}

/// Each certificate's PEM text, up to the first line that announces a key.
fn blocks(reader: impl BufRead) -> io::Result<Vec<String>> {
    let mut blocks = Vec::<String>::new();
    let mut is_inside = false;
    for line in reader.split(b'\n') {
        let line = String::from_utf8_lossy(&line?).trim().to_owned();
        if line.contains("PRIVATE KEY") {
            break;
        }
        if line == "-----BEGIN CERTIFICATE-----" {
            blocks.push(String::new());
            is_inside = true;
        }
        if is_inside && let Some(block) = blocks.last_mut() {
            block.extend([&line, "\n"]);
        }
        is_inside &= !line.starts_with("-----END");
    }
    Ok(blocks)
}

fn parse(path: &str, block: &str) -> Option<ParsedCertificate> {
    let (_, pem) = parse_x509_pem(block.as_bytes()).ok()?;
    let parsed = pem.parse_x509().ok()?;
    let text = |part: &AttributeTypeAndValue<'_>| part.as_str().ok().map(String::from);
    let identity = ClientIdentity {
        user: parsed.subject().iter_common_name().filter_map(text).last().unwrap_or_default(),
        groups: parsed.subject().iter_organization().filter_map(text).collect(),
    };
    // "Never" is written as the end of the year 9999, which is just past the last timestamp.
    let end = parsed.validity().not_after.timestamp().min(jiff::Timestamp::MAX.as_second());
    let certificate = CertificateFacts {
        path: path.into(),
        subject: parsed.subject().to_string(),
        is_authority: parsed.is_ca(),
        not_after: super::rfc3339(jiff::Timestamp::from_second(end).ok()?),
    };
    Some(ParsedCertificate { certificate, identity })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_stops_short_of_the_key() {
        let mut rest =
            &b"-----BEGIN CERTIFICATE-----\nAA\n-----END CERTIFICATE-----\n-----BEGIN EC PRIVATE KEY-----\nkey"[..];
        assert_eq!(blocks(BufReader::with_capacity(1, &mut rest)).unwrap().len(), 1);
        assert_eq!(rest, b"key");
    }
}
