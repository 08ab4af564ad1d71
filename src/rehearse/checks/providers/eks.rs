//! The PodSecurityPolicy that EKS may or may not create as it turns that plugin on.

use crate::change::eks;
use crate::model::k8s::object::ObjectKey;
use crate::model::release::distro::Distro;
use crate::model::result::finding::{Code, Finding, Outcome, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { before, after, .. } = *context;
    let is_due = before.distro == Distro::Eks && eks::turns_psp_on(before.version, after.version);
    let policy = ObjectKey::built_in("PodSecurityPolicy", "", eks::DEFAULT_POLICY);
    if !is_due || before.objects.get(&policy).is_some() {
        return;
    }
    let message = "EKS 1.13 turns PodSecurityPolicy on and is assumed to create eks.privileged only if no policy exists, \
                   but users have seen this both ways";
    let finding = Finding::new(Code::EksDefaultPolicy, Outcome::AtRisk, Stage::ControlPlane, policy, message.into());
    out.findings.push(finding.fixed_by(eks::REMEDY));
}
