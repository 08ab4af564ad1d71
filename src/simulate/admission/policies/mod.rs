//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy: which bindings select a request, and with what parameters.

mod mutating;
mod params;
mod validating;

use self::mutating::PolicyMutation;
use self::params::PolicyParams;
use self::validating::PolicyValidation;
use super::request::{AdmissionRequest, RuleMatch, expressions};
use crate::cel::Expression;
use crate::json::{self, Value};
use crate::model::cluster::world::World;
use crate::model::k8s::object::{Object, ObjectKey};

pub(crate) const VALIDATING: &str = "ValidatingAdmissionPolicy";
pub(crate) const MUTATING: &str = "MutatingAdmissionPolicy";

pub(super) struct AdmissionPolicies {
    validating: Vec<AdmissionPolicy<PolicyValidation>>,
    mutating: Vec<AdmissionPolicy<PolicyMutation>>,
}

struct AdmissionPolicy<Rule> {
    key: ObjectKey,
    spec: Value,
    conditions: Vec<Expression>,
    variables: Vec<(String, Expression)>,
    rules: Vec<Rule>,
    bindings: Vec<PolicyBinding>,
}

struct PolicyBinding {
    key: ObjectKey,
    spec: Value,
    params: PolicyParams,
    /// Of the binding, its policy and its parameters.
    digest: u64,
}

/// What one binding makes of a request, unless it simply passes it.
#[derive(Clone, Debug)]
pub(crate) struct BindingDecision {
    pub(crate) policy: ObjectKey,
    pub(crate) binding: ObjectKey,
    pub(crate) verdict: PolicyAction,
    /// The expression that it turns on, which is empty if the binding itself is at fault.
    pub(crate) expression: String,
    pub(crate) digest: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum PolicyAction {
    /// These two are in the server's words.
    Denies(String),
    Warns(String),
    Mutates,
    Unknown(String),
}

impl AdmissionPolicies {
    pub(super) fn new(world: &World) -> Self {
        Self {
            validating: AdmissionPolicy::all(world, VALIDATING, "validations", PolicyValidation::read),
            mutating: AdmissionPolicy::all(world, MUTATING, "mutations", PolicyMutation::read),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.validating.is_empty() && self.mutating.is_empty()
    }
}

/// Each binding of a kind of policy, with the key of the policy that it names.
pub(crate) fn bindings<'a>(world: &'a World, kind: &'a str) -> impl Iterator<Item = (&'a Object, ObjectKey)> {
    let of_kind =
        if kind == VALIDATING { "ValidatingAdmissionPolicyBinding" } else { "MutatingAdmissionPolicyBinding" };
    let with_policy =
        move |it: &'a Object| (it, ObjectKey::built_in(kind, "", it.value()["spec"]["policyName"].text()));
    world.objects.of_kind(of_kind).map(move |binding| with_policy(binding))
}

impl<Rule> AdmissionPolicy<Rule> {
    /// A policy with no binding has no effect.
    fn all(world: &World, kind: &str, field: &str, read: fn(&Value) -> Rule) -> Vec<Self> {
        let bindings: Vec<_> = bindings(world, kind).collect();
        let policy = |object: &Object| {
            let spec = object.value()["spec"].take();
            let bind = |binding: &Object| {
                let own = binding.value()["spec"].take();
                let params = PolicyParams::of(world, &binding.key, &spec["paramKind"], &own["paramRef"]);
                let digest = json::digest(&(&spec, &own, params.digest));
                PolicyBinding { key: binding.key.clone(), spec: own, params, digest }
            };
            let names = spec["variables"].items().iter().map(|it| it["name"].text().to_owned());
            Self {
                key: object.key.clone(),
                bindings: bindings.iter().filter(|(_, named)| *named == object.key).map(|(it, _)| bind(it)).collect(),
                conditions: expressions(&spec["matchConditions"]),
                variables: names.zip(expressions(&spec["variables"])).collect(),
                rules: spec[field].items().iter().map(read).collect(),
                spec,
            }
        };
        world.objects.of_kind(kind).map(|it| policy(it)).filter(|it| !it.bindings.is_empty()).collect()
    }

    fn fails_closed(&self) -> bool {
        self.spec["failurePolicy"] != "Ignore"
    }

    /// The bindings that select the request.
    fn selecting<'a>(
        &'a self,
        request: &'a AdmissionRequest<'_>,
    ) -> impl Iterator<Item = (&'a PolicyBinding, RuleMatch)> {
        let own = selects(&self.spec["matchConstraints"], request, None);
        let bindings = own.into_iter().flat_map(move |own| self.bindings.iter().map(move |it| (it, own)));
        bindings.filter_map(|(binding, own)| {
            selects(&binding.spec["matchResources"], request, Some(own)).map(|_| (binding, own))
        })
    }

    fn decision(&self, binding: &PolicyBinding, expression: &str, verdict: PolicyAction) -> BindingDecision {
        let (policy, digest) = (self.key.clone(), binding.digest);
        BindingDecision { policy, binding: binding.key.clone(), verdict, expression: expression.into(), digest }
    }
}

/// A binding that lists no rules takes whatever its policy does, which is `inherited`.
fn selects(constraints: &Value, request: &AdmissionRequest<'_>, inherited: Option<RuleMatch>) -> Option<RuleMatch> {
    let selected = match constraints["resourceRules"].items() {
        [] => inherited.filter(|_| request.has_labels_for(constraints)),
        _ => request.selected_by(constraints, &constraints["resourceRules"], false),
    };
    selected.filter(|_| request.selected_by(constraints, &constraints["excludeResourceRules"], false).is_none())
}
