//! Webhooks and admission policies whose rules name a resource only in a version that goes.
//!
//! `matchPolicy: Equivalent` converts a request only to a version that is still served.

use super::references::on;
use crate::model::apis::group_of;
use crate::model::finding::Outcome;
use crate::model::json::Value;
use crate::rehearse::api_changes::Prospect;
use crate::rehearse::checks::{Context, Output};

const WEBHOOKS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
/// Each with the place of its rules.
const POLICIES: [(&str, &str); 4] = [
    ("MutatingAdmissionPolicy", "/spec/matchConstraints/resourceRules"),
    ("MutatingAdmissionPolicyBinding", "/spec/matchResources/resourceRules"),
    ("ValidatingAdmissionPolicy", "/spec/matchConstraints/resourceRules"),
    ("ValidatingAdmissionPolicyBinding", "/spec/matchResources/resourceRules"),
];

/// A resource that loses one version and lives on in others.
struct Loss<'a> {
    version: String,
    resource: &'a str,
    heirs: Vec<String>,
    prospect: Prospect,
}

pub(in crate::rehearse) fn check(context: &Context<'_>, out: &mut Output) {
    let Context { applied: world, apis: outlook, .. } = *context;
    let losses = outlook.losses(|_| true).into_iter().filter_map(|(version, resource)| {
        let prospect = outlook.of_resource(&version, resource)?;
        let heirs = outlook.heirs(&version, resource, &prospect);
        (!heirs.is_empty()).then_some(Loss { version, resource, heirs, prospect })
    });
    let losses: Vec<Loss<'_>> = losses.collect();
    let first_lost = |rules: &Value| losses.iter().find(|loss| loss.slips_out_of(rules));
    for object in WEBHOOKS.into_iter().flat_map(|kind| world.objects.of_kind(kind)) {
        for (index, webhook) in object.value()["webhooks"].items().iter().enumerate() {
            let Some(Loss { version, resource, prospect, .. }) = first_lost(&webhook["rules"]) else { continue };
            let name = &webhook["name"];
            let message =
                format!("webhook {name} is no longer called for {resource}, which it names only in {version}");
            let finding = on(object, Outcome::Changes, &format!("/webhooks/{index}/rules"), message, prospect);
            out.findings.push(finding.fixed_by(prospect.remedy("its rule, and its server,")));
        }
    }
    for (kind, pointer) in POLICIES {
        out.findings.extend(world.objects.of_kind(kind).filter_map(|object| {
            let Loss { version, resource, prospect, .. } = first_lost(object.value().pointer(pointer)?)?;
            let message = format!("it no longer applies to {resource}, which it names only in {version}");
            Some(on(object, Outcome::Changes, pointer, message, prospect).fixed_by(prospect.remedy("its rule")))
        }));
    }
}

impl Loss<'_> {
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
