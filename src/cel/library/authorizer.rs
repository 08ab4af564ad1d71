//! `authorizer.group('apps').resource('deployments').check('create').allowed()`.

use std::sync::Arc;

use super::{FunctionCall, FunctionLibrary, OverloadResult};
use crate::cel::errors::EvalError;
use crate::cel::value::Value;
use crate::cel::value::Value::String as Text;

pub(super) const LIBRARY: FunctionLibrary = FunctionLibrary {
    signatures: ".path/1 .group/1 .serviceAccount/2 .resource/1 .subresource/1 .namespace/1 .name/1 .fieldSelector/1 \
        .labelSelector/1 .check/1 .allowed/0 .reason/0 .errored/0 .error/0",
    answer,
};

/// The server's price, which allows two checks in an expression.
const CHECK_COST: usize = 350_000;

/// A callback that answers an access review, or gives `None` where it cannot tell.
pub(in crate::cel) type AuthorizerFn<'a> = &'a (dyn Fn(&AccessReview) -> Option<bool> + Sync);

/// An authorization check, as in a SubjectAccessReview. Selectors are left out, since RBAC ignores
/// them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct AccessReview {
    /// The namespace and name of the ServiceAccount to check. If `None`, it is whoever makes the
    /// request.
    pub(crate) service_account: Option<(String, String)>,
    /// The URL path, for a non-resource request.
    pub(crate) path: Option<String>,
    /// Whether it is about the request's own resource. If so, the fields below are the request's
    /// where they are empty.
    pub(crate) is_request_resource: bool,
    pub(crate) group: String,
    pub(crate) resource: String,
    pub(crate) subresource: String,
    pub(crate) namespace: String,
    pub(crate) name: String,
    pub(crate) verb: String,
}

/// An access review that a chain of calls on `authorizer` is filling in.
#[derive(Clone, Debug, Default)]
pub(in crate::cel) struct AccessReviewBuilder {
    question: AccessReview,
    stage: BuilderState,
    has_selector: bool,
}

/// How far the chain of calls has got, which decides what may be called next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum BuilderState {
    #[default]
    Principal,
    Path,
    Group,
    Resource,
    Decided(Option<bool>),
}

pub(in crate::cel) fn root() -> Value {
    AccessReviewBuilder::default().into()
}

impl From<AccessReviewBuilder> for Value {
    fn from(check: AccessReviewBuilder) -> Self {
        Self::Check(Arc::new(check))
    }
}

impl AccessReviewBuilder {
    pub(in crate::cel) fn field(&self, name: &Value) -> Option<Value> {
        let question = AccessReview { is_request_resource: true, ..AccessReview::default() };
        let is_it = self.stage == BuilderState::Principal && matches!(name, Text(name) if &**name == "requestResource");
        is_it.then(|| Self { question, stage: BuilderState::Resource, has_selector: false }.into())
    }
}

fn answer(call: &FunctionCall<'_>) -> OverloadResult {
    let [Value::Check(check), arguments @ ..] = call.arguments else { return Ok(None) };
    let mut next = AccessReviewBuilder::clone(check);
    let question = &mut next.question;
    match (check.stage, call.name, arguments) {
        (BuilderState::Principal, "serviceAccount", [Text(namespace), Text(name)]) => {
            question.service_account = Some((namespace.to_string(), name.to_string()));
        }
        (BuilderState::Principal, "path", [Text(it)]) | (BuilderState::Group, "resource", [Text(it)])
            if it.trim().is_empty() =>
        {
            return Err(EvalError::error(format!("{} must not be empty", call.name)));
        }
        (BuilderState::Principal, "path", [Text(it)]) => {
            (question.path, next.stage) = (Some(it.to_string()), BuilderState::Path)
        }
        (BuilderState::Principal, "group", [Text(it)]) => {
            (question.group, next.stage) = (it.to_string(), BuilderState::Group)
        }
        (BuilderState::Group, "resource", [Text(it)]) => {
            (question.resource, next.stage) = (it.to_string(), BuilderState::Resource)
        }
        (BuilderState::Resource, "subresource" | "namespace" | "name", [Text(it)])
            if it.is_empty() && question.is_request_resource =>
        {
            return Err(EvalError::unsupported("clearing a part of authorizer.requestResource"));
        }
        (BuilderState::Resource, "subresource", [Text(it)]) => question.subresource = it.to_string(),
        (BuilderState::Resource, "namespace", [Text(it)]) => question.namespace = it.to_string(),
        (BuilderState::Resource, "name", [Text(it)]) => question.name = it.to_string(),
        (BuilderState::Resource, "fieldSelector" | "labelSelector", [Text(_)]) => next.has_selector = true,
        (BuilderState::Path | BuilderState::Resource, "check", [Text(verb)]) => {
            call.cost_limit.spend(CHECK_COST)?;
            question.verb = verb.to_string();
            next.stage = BuilderState::Decided(call.authorizer.and_then(|ask| ask(question)));
        }
        (BuilderState::Decided(None), _, []) => {
            return Err(EvalError::Unknown("it depends on what a user is allowed".into()));
        }
        (BuilderState::Decided(Some(is_allowed)), "allowed", []) => return Ok(Some(is_allowed.into())),
        // A selector that does not parse is an error.
        (BuilderState::Decided(_), "errored", []) if !check.has_selector => return Ok(Some(false.into())),
        (BuilderState::Decided(_), "error", []) if !check.has_selector => return Ok(Some("".into())),
        (BuilderState::Decided(_), _, []) => {
            return Err(EvalError::Unknown("it depends on the authorizer's own message".into()));
        }
        _ => return Ok(None),
    }
    Ok(Some(next.into()))
}
