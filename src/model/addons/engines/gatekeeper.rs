//! Gatekeeper's constraints and mutators.

use super::document::{EngineObject, with_role};
use super::subject::{MatchTarget, allows};
use super::{PolicyAnalysis, obstacles};
use crate::json::Value;
use crate::model::k8s::policy_engine_kinds::EngineKindRole;
use crate::model::k8s::selector;
use crate::text::pattern;

/// The webhooks do not select a namespace that has this label.
const IGNORE: &str = "admission.gatekeeper.sh/ignore";
/// The enforcement points at which a request can be refused.
const ADMISSION: [&str; 3] = ["*", "validation.gatekeeper.sh", "vap.k8s.io"];

pub(super) fn read<'a>(policy: &'a EngineObject, all: &'a [EngineObject]) -> Option<PolicyAnalysis<'a>> {
    let spec = policy.spec();
    let mutates = policy.role == EngineKindRole::Mutator;
    if !mutates && !denies(spec) {
        return None;
    }
    let defines_it = |it: &&EngineObject| it.spec()["crd"]["spec"]["names"]["kind"] == *policy.key.kind;
    let template = if mutates { None } else { with_role(all, EngineKindRole::Template).find(defines_it) };
    let is_for_expansions = spec["match"]["source"] == "Generated";
    let obstacle = match template {
        _ if mutates => None,
        None => Some("its ConstraintTemplate is not in the input"),
        Some(_) if is_for_expansions => Some("it judges what an ExpansionTemplate generates"),
        Some(_) if !["", "scoped"].contains(&spec["enforcementAction"].text()) => {
            Some("its enforcementAction is not one that Gatekeeper knows")
        }
        Some(_) => None,
    };

    let mentions = |word| obstacles::mentions(template.unwrap_or(policy).spec(), word);
    let specs_if = |role, bears: bool| with_role(all, role).filter(move |_| bears).map(EngineObject::spec);
    let background = specs_if(EngineKindRole::Expansion, is_for_expansions)
        .chain(specs_if(EngineKindRole::Provider, mentions("external_data") || mentions("externalData")))
        .chain(specs_if(EngineKindRole::Sync, mentions("inventory")))
        .chain(specs_if(EngineKindRole::Config, mentions("inventory")));
    Some(PolicyAnalysis {
        mutates,
        obstacle,
        companions: template.into_iter().collect(),
        background: background.collect(),
        excluded: excluded(all, if mutates { "mutation-webhook" } else { "webhook" }),
    })
}

fn denies(spec: &Value) -> bool {
    let at_admission =
        |it: &Value| it["enforcementPoints"].items().iter().any(|it| ADMISSION.contains(&it["name"].text()));
    match spec["enforcementAction"].text() {
        "dryrun" | "warn" => false,
        "scoped" => {
            spec["scopedEnforcementActions"].items().iter().any(|it| it["action"] == "deny" && at_admission(it))
        }
        _ => true,
    }
}

fn excluded(all: &[EngineObject], process: &str) -> Vec<String> {
    // Gatekeeper reads no Config of another name.
    let configs = with_role(all, EngineKindRole::Config).filter(|it| &*it.key.name == "config");
    let entries = configs.flat_map(|it| it.spec()["match"].items());
    let entries = entries.filter(|it| it["processes"].covers(process));
    let mut patterns: Vec<String> = entries.flat_map(|it| it["excludedNamespaces"].texts()).map(String::from).collect();
    patterns.sort();
    patterns
}

pub(super) fn may_match(policy: &Value, excluded: &[String], subject: MatchTarget<'_>) -> bool {
    let wanted = &policy["spec"]["match"];
    let is_here = |pattern: &str| pattern::fits(pattern, subject.namespace);
    let has_kind = |entries: &Value, groups: &str| {
        let has_it = |it: &Value| allows(&it[groups], subject.group) && allows(&it["kinds"], subject.kind);
        entries.items().is_empty() || entries.items().iter().any(has_it)
    };
    has_kind(&wanted["kinds"], "apiGroups")
        && has_kind(&policy["spec"]["applyTo"], "groups")
        && wanted["scope"] != "Cluster"
        && (wanted["namespaces"].items().is_empty() || wanted["namespaces"].texts().any(is_here))
        && !wanted["excludedNamespaces"].texts().chain(excluded.iter().map(String::as_str)).any(is_here)
        && subject.namespace_labels[IGNORE].is_null()
        && selector::selects(&wanted["labelSelector"], subject.labels)
        && selector::selects(&wanted["namespaceSelector"], subject.namespace_labels)
}
