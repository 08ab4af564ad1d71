//! Webhooks and admission policies whose rules name a resource only in a version that goes.
//!
//! `matchPolicy: Equivalent` converts a request only to a version that is still served.

use super::references::on;
use crate::json::Value;
use crate::model::release::apis::group_of;
use crate::model::result::finding::Outcome;
use crate::rehearse::api_changes::ApiChange;
use crate::rehearse::checks::{CheckContext, CheckOutput};

const WEBHOOKS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
/// The policy kinds, each with the JSON pointer to its rules.
const POLICIES: [(&str, &str); 4] = [
    ("MutatingAdmissionPolicy", "/spec/matchConstraints/resourceRules"),
    ("MutatingAdmissionPolicyBinding", "/spec/matchResources/resourceRules"),
    ("ValidatingAdmissionPolicy", "/spec/matchConstraints/resourceRules"),
    ("ValidatingAdmissionPolicyBinding", "/spec/matchResources/resourceRules"),
];

/// A resource that loses one version and lives on in others.
struct LostVersion<'a> {
    version: String,
    resource: &'a str,
    heirs: Vec<String>,
    api_change: ApiChange,
}

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { applied: world, apis: api_changes, .. } = *context;
    let losses = api_changes.losses(|_| true).into_iter().filter_map(|(version, resource)| {
        let api_change = api_changes.of_resource(&version, resource)?;
        let heirs = api_changes.heirs(&version, resource, &api_change);
        (!heirs.is_empty()).then_some(LostVersion { version, resource, heirs, api_change })
    });
    let losses: Vec<LostVersion<'_>> = losses.collect();
    let first_lost = |rules: &Value| losses.iter().find(|loss| loss.slips_out_of(rules));
    for object in WEBHOOKS.into_iter().flat_map(|kind| world.objects.of_kind(kind)) {
        for (index, webhook) in object.value()["webhooks"].items().iter().enumerate() {
            let Some(LostVersion { version, resource, api_change, .. }) = first_lost(&webhook["rules"]) else {
                continue;
            };
            let name = &webhook["name"];
            let message =
                format!("webhook {name} is no longer called for {resource}, which it names only in {version}");
            let finding = on(object, Outcome::Changes, &format!("/webhooks/{index}/rules"), message, api_change);
            out.findings.push(finding.fixed_by(api_change.remedy("its rule, and its server,")));
        }
    }
    for (kind, pointer) in POLICIES {
        out.findings.extend(world.objects.of_kind(kind).filter_map(|object| {
            let LostVersion { version, resource, api_change, .. } = first_lost(object.value().pointer(pointer)?)?;
            let message = format!("it no longer applies to {resource}, which it names only in {version}");
            Some(on(object, Outcome::Changes, pointer, message, api_change).fixed_by(api_change.remedy("its rule")))
        }));
    }
}

impl LostVersion<'_> {
    fn slips_out_of(&self, rules: &Value) -> bool {
        // A subresource goes with its resource.
        let is_it = |named: &str| named.split('/').next().is_some_and(|it| it == "*" || it == self.resource);
        let sees = |version: &String| {
            rules.items().iter().any(|rule| {
                rule["apiGroups"].covers(group_of(version))
                    && rule["apiVersions"].covers(version.rsplit('/').next().unwrap_or_default())
                    && rule["resources"].texts().any(is_it)
            })
        };
        sees(&self.version) && !self.heirs.iter().any(sees)
    }
}
