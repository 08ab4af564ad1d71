//! Kyverno's CEL kinds, which match as a ValidatingAdmissionPolicy does.

use super::document::{EngineObject, with_role};
use super::subject::{MatchTarget, allows};
use super::{PolicyAnalysis, kyverno, obstacles};
use crate::json::Value;
use crate::model::k8s::policy_engine_kinds::EngineKindRole;
use crate::model::k8s::selector;

pub(super) fn read<'a>(policy: &'a EngineObject, all: &'a [EngineObject]) -> Option<PolicyAnalysis<'a>> {
    let spec = policy.spec();
    let evaluation = &spec["evaluation"];
    let is_on = evaluation["admission"]["enabled"] != false && ["", "Kubernetes"].contains(&evaluation["mode"].text());
    let verifies = policy.role == EngineKindRole::ImageValidating;
    let mutates = policy.role == EngineKindRole::Mutating
        || (verifies && spec["validationConfigurations"]["mutateDigest"] != false);
    if !is_on || !(mutates || allows(&spec["validationActions"], "Deny")) {
        return None;
    }
    let is_it = |it: &Value| it["name"] == *policy.key.name && it["kind"] == *policy.key.kind;
    let exceptions =
        with_role(all, EngineKindRole::Exception).filter(|it| it.spec()["policyRefs"].items().iter().any(is_it));
    Some(PolicyAnalysis {
        mutates,
        obstacle: verifies.then_some(obstacles::SIGNATURES),
        companions: exceptions.collect(),
        background: kyverno::global_context(spec, all),
        ..PolicyAnalysis::default()
    })
}

pub(super) fn may_match(policy: &Value, subject: MatchTarget<'_>) -> bool {
    let spec = &policy["spec"];
    let constraints = &spec["matchConstraints"];
    let targets = &spec["targetMatchConstraints"];
    let is_target = |rule: &Value| names_resource(rule, subject);
    matches(constraints, subject)
        || (extends_to(spec, subject) && matches(constraints, subject.as_pod()))
        || targets["resourceRules"].items().iter().any(is_target)
        || kyverno::is_set(&targets["expression"])
}

/// Whether Kyverno may apply a policy for pods to this controller's template.
fn extends_to(spec: &Value, subject: MatchTarget<'_>) -> bool {
    let listed = &spec["autogen"]["podControllers"]["controllers"];
    selector::is_empty(&spec["matchConstraints"]["objectSelector"])
        && (subject.is_pod_controller() && listed.items().is_empty()
            || listed.texts().any(|it| subject.is_served_as(it)))
}

fn matches(constraints: &Value, subject: MatchTarget<'_>) -> bool {
    let covers = |rule: &Value| names_resource(rule, subject) && allows(&rule["operations"], "CREATE");
    let excludes = |rule: &Value| {
        covers(rule)
            && ["operations", "apiGroups", "apiVersions"].iter().all(|field| kyverno::is_set(&rule[field]))
            && allows(&rule["apiVersions"], subject.version)
            && rule["resourceNames"].items().is_empty()
            && rule["scope"] != "Cluster"
    };
    let rules = constraints["resourceRules"].items();
    (rules.is_empty() || rules.iter().any(covers))
        && !constraints["excludeResourceRules"].items().iter().any(excludes)
        && selector::selects(&constraints["objectSelector"], subject.labels)
        && selector::selects(&constraints["namespaceSelector"], subject.namespace_labels)
}

fn names_resource(rule: &Value, subject: MatchTarget<'_>) -> bool {
    let mut resources = rule["resources"].texts().map(|it| it.strip_suffix("/*").unwrap_or(it));
    allows(&rule["apiGroups"], subject.group) && resources.any(|it| it == "*" || subject.is_served_as(it))
}
