//! Certificates that have expired, or soon will.

use jiff::{SignedDuration, Timestamp};

use crate::model::cluster::host::Host;
use crate::model::cluster::node_facts::CertificateFacts;
use crate::model::result::finding::{Code, Finding, Likelihood, Outcome, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::on_host;

const SOON: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Self-signed, and clients seldom verify it.
const KUBELETS_OWN: &str = "/kubelet.crt";

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let hosts = &context.hosts.edited;
    let now = context.change.now;
    for (host, facts) in hosts.iter().filter_map(|host| Some((host, host.facts.as_ref()?))) {
        let dated = facts.certificates.iter().filter_map(|it| Some((it.not_after.parse::<Timestamp>().ok()?, it)));
        let mut due: Vec<_> = dated.filter(|(end, _)| now.duration_until(*end) < SOON).collect();
        due.sort_by_key(|(end, _)| *end);
        let (expired, others): (Vec<_>, Vec<_>) =
            due.into_iter().partition(|(end, it)| *end <= now && !it.path.ends_with(KUBELETS_OWN));
        out.findings.extend(finding(host, &expired, Outcome::AlreadyBroken));
        let is_verified = others.iter().any(|(_, it)| !it.path.ends_with(KUBELETS_OWN));
        let soon = finding(host, &others, Outcome::Advice);
        out.findings.extend(soon.map(|it| if is_verified { it.at_risk(Likelihood::Likely) } else { it }));
    }
}

fn finding(host: &Host, due: &[(Timestamp, &CertificateFacts)], outcome: Outcome) -> Option<Finding> {
    let (end, earliest) = due.first()?;
    let more = if due.len() > 1 { format!(", and {} more within 30 days", due.len() - 1) } else { String::new() };
    let message = match outcome {
        Outcome::Advice => format!("{} is valid only until {end}{more}", earliest.path),
        _ => {
            let paths: Vec<&str> = due.iter().map(|(_, it)| it.path.as_str()).collect();
            format!("x509: certificate has expired or is not yet valid: {} since {end}", paths.join(", "))
        }
    };
    let stage = if host.programs.is_empty() { Stage::Node } else { Stage::ControlPlane };
    let remedy = if due.iter().any(|(_, it)| it.is_authority) {
        "rotate the certificate authority, which no upgrade does"
    } else if stage == Stage::Node {
        "renew the kubelet's certificate, and turn on rotateCertificates"
    } else {
        "renew them before the change, as `kubeadm certs renew all` does"
    };
    Some(
        Finding { outcome, ..on_host(host, Code::CertificateExpires, stage, outcome.name(), message) }.fixed_by(remedy),
    )
}
