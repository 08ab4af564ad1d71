use std::sync::Arc;

use super::*;
use crate::json::{Value, json};
use crate::model::k8s::object::Object;

pub(crate) fn policies(objects: &[Value]) -> Vec<EnginePolicy> {
    let mut all = Objects::default();
    objects.iter().for_each(|it| drop(all.insert(Arc::new(Object::new(it.clone(), None)))));
    EnginePolicy::all(&all)
}

fn only(objects: &[Value]) -> EnginePolicy {
    let [policy] = policies(objects).try_into().unwrap();
    policy
}

pub(crate) fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let (namespace, name) = name.split_once('/').unwrap_or(("", name));
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

/// Sets the field at a dotted path, in which a number is a place in a list.
pub(crate) fn with(mut object: Value, path: &str, value: Value) -> Value {
    *path.split('.').fold(&mut object, |it, step| match step.parse::<usize>() {
        Ok(index) => &mut it.items_mut()[index],
        Err(_) => &mut it[step],
    }) = value;
    object
}

pub(crate) fn pod(name: &str) -> Value {
    let pod = object("v1", "Pod", name, json!({"containers": [{"name": "app", "image": "app:1"}]}));
    with(pod, "metadata.labels", json!({"app": "web"}))
}

fn deployment() -> Value {
    object("apps/v1", "Deployment", "shop/web", json!({}))
}

pub(crate) fn cluster_policy(name: &str) -> Value {
    let rule = json!({"name": "team", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
        "validate": {"message": "name a team", "pattern": {"metadata": {"labels": {"team": "?*"}}}}});
    object("kyverno.io/v1", "ClusterPolicy", name, json!({"validationFailureAction": "Enforce", "rules": [rule]}))
}

pub(crate) fn cel_policy(name: &str, expression: &str) -> Value {
    let pods = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let spec = json!({"validationActions": ["Deny"], "matchConstraints": {"resourceRules": [pods]},
        "validations": [{"expression": expression, "message": "no"}]});
    object("policies.kyverno.io/v1", "ValidatingPolicy", name, spec)
}

pub(crate) fn template(rego: &str) -> Value {
    let spec = json!({"crd": {"spec": {"names": {"kind": "Team"}}}, "targets": [{"rego": rego}]});
    object("templates.gatekeeper.sh/v1", "ConstraintTemplate", "team", spec)
}

pub(crate) fn constraint(name: &str) -> Value {
    let spec = json!({"match": {"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}]}});
    object("constraints.gatekeeper.sh/v1beta1", "Team", name, spec)
}

pub(crate) fn scoped(point: &str) -> Value {
    let actions = json!([{"action": "deny", "enforcementPoints": [{"name": point}]}]);
    with(with(constraint("c"), "spec.enforcementAction", json!("scoped")), "spec.scopedEnforcementActions", actions)
}

pub(crate) fn exception(policy: &str) -> Value {
    let spec = json!({"exceptions": [{"policyName": policy, "ruleNames": ["team"]}],
        "match": {"any": [{"resources": {"kinds": ["Pod"], "namespaces": ["lab"]}}]}});
    object("kyverno.io/v2", "PolicyException", "lab/spare", spec)
}

fn config(process: &str) -> Value {
    let spec = json!({"match": [{"excludedNamespaces": ["sh*"], "processes": [process]}]});
    object("config.gatekeeper.sh/v1alpha1", "Config", "gatekeeper-system/config", spec)
}

#[test]
fn reports_belong_to_no_engine() {
    for (api_version, kind, engine) in [
        ("kyverno.io/v2", "PolicyException", Some(PolicyEngine::Kyverno)),
        ("constraints.gatekeeper.sh/v1beta1", "Anything", Some(PolicyEngine::Gatekeeper)),
        ("kyverno.io/v2", "UpdateRequest", None),
        ("status.gatekeeper.sh/v1beta1", "ConstraintPodStatus", None),
        ("other.example/v1", "Policy", None),
    ] {
        assert_eq!(PolicyEngine::of(&ObjectKey::new(api_version, kind, "", "a")), engine, "{kind}");
    }
}

#[test]
fn only_what_can_refuse_or_mutate_counts() {
    let audit = || with(cluster_policy("p"), "spec.validationFailureAction", json!("Audit"));
    let overrides = json!([{"action": "Enforce", "namespaces": ["shop"]}]);
    for (policy, counts) in [
        (cluster_policy("p"), true),
        (audit(), false),
        (with(audit(), "spec.rules.0.mutate", json!({})), false),
        (with(audit(), "spec.rules.0.mutate.patchesJson6902", json!("[]")), true),
        (with(audit(), "spec.rules.0.validate.failureAction", json!("Enforce")), true),
        (with(audit(), "spec.rules.0.validate.failureActionOverrides", overrides.clone()), true),
        (with(audit(), "spec.validationFailureActionOverrides", overrides), true),
        (with(cluster_policy("p"), "spec.rules.0.validate.failureAction", json!("Audit")), false),
        (with(cluster_policy("p"), "spec.admission", json!(false)), false),
        (with(cel_policy("p", "true"), "spec.validationActions", Value::Null), true),
        (with(cel_policy("p", "true"), "spec.validationActions", json!(["Audit", "Warn"])), false),
        (with(cel_policy("p", "true"), "spec.evaluation.admission.enabled", json!(false)), false),
        (constraint("c"), true),
        (with(constraint("c"), "spec.enforcementAction", json!("dryrun")), false),
        (scoped("validation.gatekeeper.sh"), true),
        (scoped("audit.gatekeeper.sh"), false),
    ] {
        assert_eq!(policies(std::slice::from_ref(&policy)).len(), usize::from(counts), "{policy}");
    }
}

#[test]
fn the_digest_follows_what_bears_on_the_answer() {
    let digest = |objects: &[Value]| only(objects).digest;
    let plain = digest(&[cluster_policy("p")]);
    let stored = with(cluster_policy("p"), "spec.rules.0.skipBackgroundRequests", json!(true));
    let stored = with(with(stored, "status.ready", json!(true)), "metadata.annotations.note", json!("a"));
    assert_eq!(digest(&[stored, exception("other")]), plain);
    assert_ne!(digest(&[cluster_policy("p"), exception("p")]), plain);
    assert_ne!(digest(&[with(cluster_policy("p"), "metadata.annotations", json!({kyverno::AUTOGEN: "none"}))]), plain);

    let plain = digest(&[constraint("c"), template("a")]);
    assert_eq!(digest(&[constraint("c"), template("a"), config("audit")]), plain);
    assert_ne!(digest(&[constraint("c"), template("a"), config("webhook")]), plain);
    assert_ne!(digest(&[constraint("c"), template("b")]), plain);
}

#[test]
fn a_kyverno_policy_that_looks_outside_the_request_has_an_obstacle() {
    let rule = |path: &str, value| with(cluster_policy("p"), &format!("spec.rules.0.{path}"), value);
    let context = |source: &str| json!([{"name": "a", source: {"service": {}}}]);
    let condition = |key: &str| rule("preconditions.all", json!([{"key": key}]));
    for (policy, expected) in [
        (rule("context", context("variable")), ""),
        (rule("context", context("apiCall")), "network"),
        (rule("context", context("somethingNew")), "network"),
        (rule("validate.foreach", json!([{"context": context("imageRegistry")}])), "network"),
        (rule("context", context("configMap")), "cluster state"),
        (rule("verifyImages", json!([{}])), "network"),
        (rule("validate.manifests.attestors", json!([{}])), "network"),
        (rule("exclude.any", json!([{"clusterRoles": ["admin"]}])), "user"),
        (rule("validate.message", json!("<redacted>")), "redacted"),
        (rule("mutate.patchesJson6902", json!("[]")), "mutates"),
        (condition("{{ is_external_url(request.object.spec.hostname) }}"), "host names"),
        (condition("{{ serviceAccountName }}"), "user"),
        (condition("{{ request.object.spec.serviceAccountName }}"), ""),
        (with(cluster_policy("p"), "kind", json!("Policy")), "no namespace"),
        (cel_policy("p", "http.Get('a').ok"), "network"),
        (cel_policy("p", "[http].all(it, it . // why\n Post ('a', {}).ok)"), "network"),
        (cel_policy("p", "image.GetMetadata('a').ok"), "network"),
        (cel_policy("p", "resource.List('v1', 'pods', '').items == []"), "cluster state"),
        (cel_policy("p", "request.userInfo.username == 'a'"), "user"),
        (cel_policy("p", "object.spec.containers.all(it, it.ports[0].name == 'http')"), ""),
    ] {
        let obstacle = only(std::slice::from_ref(&policy)).obstacle.unwrap_or_default();
        assert!(obstacle.contains(expected) && obstacle.is_empty() == expected.is_empty(), "{obstacle}: {policy}");
    }
    let for_admins = with(exception("p"), "spec.match.any.0.roles", json!(["admin"]));
    assert!(only(&[cluster_policy("p"), for_admins]).obstacle.is_some());
}

#[test]
fn a_template_that_looks_outside_the_request_is_an_obstacle() {
    for (rego, has_one) in [
        ("input.review.object.spec.hostPID", false),
        ("input.review.operation == \"UPDATE\"", false),
        ("input.review.operation == \"CREATE\"", true),
        ("input.review.operation != \"DELETE\"", true),
        ("http.send({})", true),
        ("http[\"send\"]({})", true),
        ("external_data({})", true),
        ("data.inventory.cluster", true),
        ("input.review.userInfo.username", true),
    ] {
        assert_eq!(only(&[constraint("c"), template(rego)]).obstacle.is_some(), has_one, "{rego}");
    }
    assert!(only(&[constraint("c")]).obstacle.unwrap().contains("not in the input"));
}

/// Whether it may match a pod and a Deployment in `shop`, which is labelled `tier=prod`.
fn reach(objects: &[Value]) -> [bool; 2] {
    [pod("shop/web"), deployment()].map(|it| only(objects).may_match(&it, &json!({"tier": "prod"})))
}

#[test]
fn rules_match_and_exclude() {
    let [both, pods, neither] = [[true, true], [true, false], [false, false]];
    for (path, value, expected) in [
        ("match.any.0.resources.kinds", json!(["v1/Pod"]), both),
        ("match.any.0.resources.kinds", json!(["*"]), both),
        ("match.any.0.resources.kinds", json!(["apps/v1/Deployment"]), [false, true]),
        ("match.any.0.resources.kinds", json!(["Service", "Pod/exec"]), neither),
        ("match.any.0.resources.namespaces", json!(["s?o*"]), both),
        ("match.any.0.resources.namespaces", json!(["lab"]), neither),
        ("match.any.0.resources.operations", json!(["DELETE"]), neither),
        ("match.any.0.resources.names", json!(["other"]), pods),
        ("match.any.0.resources.selector.matchLabels", json!({"app": "w*"}), pods),
        ("match.any.0.resources.selector.matchLabels", json!({"app": "db"}), neither),
        ("match.any.0.resources.namespaceSelector.matchLabels", json!({"tier": "dev"}), neither),
        ("exclude.resources", json!({}), both),
        ("exclude.resources", json!({"namespaces": ["shop"]}), neither),
        ("exclude.resources", json!({"namespaces": ["shop"], "names": ["web"]}), pods),
        ("exclude.any", json!([{"resources": {"namespaces": ["shop"]}, "roles": ["a"]}]), both),
        ("exclude.all", json!([{"resources": {"namespaces": ["shop"]}}, {"resources": {"kinds": ["Job"]}}]), both),
        ("validate.failureActionOverrides", json!([{"action": "Audit", "namespaces": ["shop"]}]), neither),
    ] {
        let policy = with(cluster_policy("p"), &format!("spec.rules.0.{path}"), value);
        assert_eq!(reach(std::slice::from_ref(&policy)), expected, "{policy}");
    }
    assert_eq!(reach(&[with(cluster_policy("p"), "metadata.annotations", json!({kyverno::AUTOGEN: "none"}))]), pods);
    assert_eq!(reach(&[with(cluster_policy("lab/p"), "kind", json!("Policy"))]), neither);
    assert_eq!(reach(&[cluster_policy("lab/p")]), both);
}

#[test]
fn cel_policies_match_and_exclude() {
    let everything = json!([{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]}]);
    for (path, value, expected) in [
        ("matchConditions", json!([{"expression": "false"}]), [true, true]),
        ("autogen.podControllers.controllers", json!(["jobs"]), [true, false]),
        ("matchConstraints.objectSelector.matchLabels", json!({"app": "web"}), [true, false]),
        ("matchConstraints.resourceRules.0.resources", json!(["pods/exec"]), [false, false]),
        ("matchConstraints.excludeResourceRules", everything, [false, false]),
    ] {
        assert_eq!(reach(&[with(cel_policy("p", "true"), &format!("spec.{path}"), value)]), expected, "{path}");
    }
}

#[test]
fn constraints_and_mutators_match_and_exclude() {
    for (field, value, expected) in [
        ("kinds", Value::Null, [true, true]),
        ("namespaces", json!(["*op"]), [true, false]),
        ("name", json!("other"), [true, false]),
        ("excludedNamespaces", json!(["shop"]), [false, false]),
        ("namespaceSelector", json!({"matchLabels": {"tier": "dev"}}), [false, false]),
        ("scope", json!("Cluster"), [false, false]),
    ] {
        assert_eq!(reach(&[with(constraint("c"), &format!("spec.match.{field}"), value)]), expected, "{field}");
    }
    assert_eq!(reach(&[constraint("c"), config("*")]), [false, false]);
    let spec = json!({"applyTo": [{"groups": [""], "kinds": ["Pod"]}]});
    let mutator = object("mutations.gatekeeper.sh/v1", "Assign", "m", spec);
    assert_eq!(reach(&[mutator.clone(), config("webhook")]), [true, false]);
    assert!(only(&[mutator]).mutates);
}
