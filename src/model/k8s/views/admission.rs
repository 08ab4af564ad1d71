//! The kinds of `admissionregistration.k8s.io`: admission policies, their bindings, and webhook configurations.

use serde::{Deserialize, Serialize};

use super::labels::LabelSelector;
use crate::json::Text;

/// A ValidatingAdmissionPolicy or a MutatingAdmissionPolicy.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Policy {
    pub(crate) spec: PolicySpec,
}

/// Which requests a policy takes, and the CEL that it runs on them.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PolicySpec {
    pub(crate) param_kind: Option<ParamKind>,
    pub(crate) match_constraints: MatchResources,
    pub(crate) match_conditions: Vec<NamedExpression>,
    pub(crate) variables: Vec<NamedExpression>,
    pub(crate) failure_policy: Option<FailurePolicy>,
    pub(crate) validations: Vec<Validation>,
    pub(crate) mutations: Vec<Mutation>,
    pub(crate) reinvocation_policy: ReinvocationPolicy,
}

/// The kind of object that a policy takes as its parameters.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ParamKind {
    pub(crate) api_version: Text,
    pub(crate) kind: Text,
}

/// A match condition, a variable, or the body of a mutation, which has no name.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct NamedExpression {
    pub(crate) name: String,
    pub(crate) expression: String,
}

/// An expression that must be true, and what the server says if it is not.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Validation {
    pub(crate) expression: String,
    pub(crate) message: Option<String>,
    pub(crate) message_expression: Option<String>,
}

/// An expression that gives a change to the object, in the field that `patch_type` names.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Mutation {
    pub(crate) patch_type: PatchType,
    pub(crate) apply_configuration: NamedExpression,
    pub(crate) json_patch: NamedExpression,
}

/// The form in which a mutation gives its change.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum PatchType {
    ApplyConfiguration,
    #[serde(rename = "JSONPatch")]
    JsonPatch,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// What becomes of a request when a policy or a webhook fails to give an answer.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum FailurePolicy {
    Fail,
    Ignore,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// Whether a mutating policy runs again after something else has changed the object.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum ReinvocationPolicy {
    Never,
    IfNeeded,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// A ValidatingAdmissionPolicyBinding or a MutatingAdmissionPolicyBinding.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Binding {
    pub(crate) spec: BindingSpec,
}

/// Which policy a binding turns on, for which requests, and with what parameters.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct BindingSpec {
    pub(crate) policy_name: Text,
    pub(crate) param_ref: Option<ParamRef>,
    pub(crate) match_resources: MatchResources,
    pub(crate) validation_actions: Vec<ValidationAction>,
}

/// Picks a binding's parameters, by name or by labels.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ParamRef {
    pub(crate) name: Text,
    /// Empty for the request's namespace.
    pub(crate) namespace: Text,
    pub(crate) selector: LabelSelector,
    pub(crate) parameter_not_found_action: ParameterNotFoundAction,
}

/// Whether a request passes when its binding finds no parameters.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum ParameterNotFoundAction {
    Allow,
    Deny,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// What the server does about a failed validation.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum ValidationAction {
    Deny,
    Warn,
    Audit,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// The requests that a policy, a binding or a webhook selects.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct MatchResources {
    pub(crate) namespace_selector: LabelSelector,
    pub(crate) object_selector: LabelSelector,
    pub(crate) resource_rules: Vec<RuleWithOperations>,
    pub(crate) exclude_resource_rules: Vec<RuleWithOperations>,
    pub(crate) match_policy: Option<MatchPolicy>,
}

/// Whether a rule also takes a request in another version of the same resource.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum MatchPolicy {
    Exact,
    Equivalent,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// Some operations on some resources. In each list but that of the names, `*` stands for all.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RuleWithOperations {
    pub(crate) operations: Vec<Operation>,
    pub(crate) api_groups: Vec<Text>,
    pub(crate) api_versions: Vec<Text>,
    pub(crate) resources: Vec<Text>,
    /// Empty for every name.
    pub(crate) resource_names: Vec<Text>,
    pub(crate) scope: RuleScope,
}

/// What a request does to an object.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Operation {
    Create,
    Update,
    Delete,
    Connect,
    #[serde(rename = "*")]
    All,
    #[serde(other, rename = "")]
    Unknown,
}

/// Whether a rule takes namespaced resources, cluster-wide ones, or both.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(crate) enum RuleScope {
    Cluster,
    Namespaced,
    #[serde(rename = "*")]
    All,
    #[default]
    #[serde(other, rename = "")]
    Unknown,
}

/// One webhook of a ValidatingWebhookConfiguration or a MutatingWebhookConfiguration. Its defaults depend on the API version.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WebhookSpec {
    pub(crate) name: String,
    pub(crate) client_config: ClientConfig,
    pub(crate) rules: Vec<RuleWithOperations>,
    pub(crate) namespace_selector: LabelSelector,
    pub(crate) object_selector: LabelSelector,
    pub(crate) match_conditions: Vec<NamedExpression>,
    pub(crate) match_policy: Option<MatchPolicy>,
    pub(crate) failure_policy: Option<FailurePolicy>,
    pub(crate) timeout_seconds: Option<i64>,
}

/// How the server reaches a webhook.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ClientConfig {
    /// `None` for one that is called by URL.
    pub(crate) service: Option<ServiceReference>,
}

/// The Service in front of a webhook.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ServiceReference {
    pub(crate) namespace: Text,
    pub(crate) name: Text,
    pub(crate) path: Option<Text>,
    pub(crate) port: Option<i64>,
}
