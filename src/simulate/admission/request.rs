//! A request as webhooks and admission policies see it, and whether their rules select it.

use std::cell::OnceCell;

use crate::cel::{AccessReview, Activation, CelError, CelInput, Expression, UNKNOWN};
use crate::json::{Value, json};
use crate::model::cluster::redact::scrubbed;
use crate::model::cluster::world::World;
use crate::model::k8s::selector;
use crate::model::release::apis::group_of;
use crate::simulate::apiserver::rbac::{RbacAuthorizer, ServiceAccount};
use crate::simulate::control_plane::controllers::UID;

pub(crate) struct AdmissionRequest<'a> {
    pub(super) world: &'a World,
    pub(super) authorizer: &'a RbacAuthorizer<'a>,
    pub(super) resource: RequestResource<'a>,
    /// Empty for a cluster-wide object.
    pub(super) namespace: &'a str,
    /// `None` where no namespace selector applies.
    pub(super) namespace_labels: Option<&'a Value>,
    /// `None` for a deletion, which has no new object.
    pub(super) labels: Option<&'a Value>,
    /// `None` for a person, or a controller that we do not know.
    pub(super) creator: Option<ServiceAccount<'a>>,
    /// The stored object, for an update.
    pub(super) old: Option<&'a Value>,
    /// Makes the whole object, which most requests never need.
    pub(super) serve: &'a dyn Fn() -> Value,
    pub(super) served: OnceCell<RequestVariables>,
}

#[derive(Clone, Copy)]
pub(super) struct RequestResource<'a> {
    pub(super) api_version: &'a str,
    pub(super) name: &'a str,
    /// The other versions in which the server has it.
    pub(super) equivalents: &'a [String],
    /// Whether we know every field that the server fills in.
    pub(super) has_defaults: bool,
}

pub(super) const PODS: RequestResource<'static> =
    RequestResource { api_version: "v1", name: "pods", equivalents: &[], has_defaults: true };

pub(super) struct RequestVariables {
    object: Value,
    variables: [(&'static str, CelInput); 4],
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub(super) enum RuleMatch {
    /// It would be converted to the version that the rule names.
    InAnotherVersion,
    AsItIs,
}

impl AdmissionRequest<'_> {
    pub(super) fn object(&self) -> &Value {
        &self.served().object
    }

    fn served(&self) -> &RequestVariables {
        self.served.get_or_init(|| {
            let object = (self.serve)();
            let variables = [
                ("object", CelInput::of(&object)),
                ("oldObject", CelInput::of(self.old.unwrap_or(&Value::Null))),
                ("request", CelInput::of(&self.attributes(&object))),
                ("namespaceObject", CelInput::of(&self.namespace_object())),
            ];
            RequestVariables { object, variables }
        })
    }

    fn operation(&self) -> &'static str {
        match (self.old, self.labels) {
            (None, _) => "CREATE",
            (_, None) => "DELETE",
            _ => "UPDATE",
        }
    }

    fn attributes(&self, object: &Value) -> Value {
        let (group, version) = split(self.resource.api_version);
        let (name, part) = self.resource.name.split_once('/').map_or((self.resource.name, None), |(a, b)| (a, Some(b)));
        let object = object.present().or(self.old).unwrap_or(object);
        let kind = json!({"group": group, "version": version, "kind": object["kind"]});
        let resource = json!({"group": group, "version": version, "resource": name});
        let user = match self.creator {
            Some(account) => json!({"username": account.username(), "uid": UID, "extra": UNKNOWN, "groups":
                ["system:serviceaccounts", format!("system:serviceaccounts:{}", account.namespace), "system:authenticated"]}),
            None => json!({"username": UNKNOWN, "uid": UNKNOWN, "groups": UNKNOWN, "extra": UNKNOWN}),
        };
        json!({"kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource, "userInfo": user,
            "name": object["metadata"]["name"], "namespace": Some(self.namespace).filter(|it| !it.is_empty()),
            "subResource": part, "requestSubResource": part, "operation": self.operation(), "dryRun": false, "uid": "", "options": UNKNOWN})
    }

    fn namespace_object(&self) -> Value {
        if self.namespace.is_empty() {
            return Value::Null;
        }
        let Some(stored) = self.world.objects.find("Namespace", "", self.namespace) else {
            let metadata = json!({"name": self.namespace, "labels": UNKNOWN, "annotations": UNKNOWN});
            return json!({"metadata": metadata, "spec": UNKNOWN, "status": {"phase": "Active"}});
        };
        let mut namespace = stored.value();
        *namespace.slot(&["metadata", "labels"]) = self.namespace_labels.cloned().unwrap_or_default();
        crate::json::fill(&mut namespace, json!({"spec": {}, "status": {"phase": "Active"}}));
        namespace
    }

    /// Evaluates expressions on this request.
    pub(super) fn judge<T>(
        &self,
        (params, variables): (Option<&CelInput>, &[(String, Expression)]),
        work: impl FnOnce(&ExpressionEvaluator<'_>) -> T,
    ) -> T {
        let served = self.served();
        let (authorizer, creator, resource, namespace) = (self.authorizer, self.creator, self.resource, self.namespace);
        let authorize = move |asked: &AccessReview| {
            let named = asked.service_account.as_ref().map(|(namespace, name)| ServiceAccount { namespace, name });
            let name = served.object["metadata"]["name"].text();
            let request = match asked.is_request_resource {
                true => [group_of(resource.api_version), resource.name, namespace, name],
                false => [&asked.group, &asked.resource, &asked.namespace, &asked.name].map(String::as_str),
            };
            authorizer.allows(
                named.or(creator).filter(|_| asked.path.is_none())?,
                &asked.verb,
                request,
                &asked.subresource,
            )
        };
        let scope = served.variables.iter().fold(Activation::new(), |scope, (name, it)| scope.bind(name, it.clone()));
        let params = params.cloned().unwrap_or_else(|| CelInput::of(&Value::Null));
        let scope = scope.bind("params", params).variables(variables).authorizer(&authorize);
        work(&ExpressionEvaluator { scope: &scope, object: &served.object, has_defaults: self.resource.has_defaults })
    }

    /// `holder` has the selectors and the match policy. With no `rules`, they select nothing.
    pub(super) fn selected_by(&self, holder: &Value, rules: &Value, is_exact_by_default: bool) -> Option<RuleMatch> {
        let is_exact = holder["matchPolicy"].as_str().map_or(is_exact_by_default, |policy| policy == "Exact");
        let in_version = |version: &str| rules.items().iter().any(|rule| self.meets(rule, version));
        let selected = match in_version(self.resource.api_version) {
            true => RuleMatch::AsItIs,
            false if !is_exact && self.resource.equivalents.iter().any(|it| in_version(it)) => {
                RuleMatch::InAnotherVersion
            }
            false => return None,
        };
        self.has_labels_for(holder).then_some(selected)
    }

    pub(super) fn has_labels_for(&self, holder: &Value) -> bool {
        let mut labels = self.labels.into_iter().chain(self.old.map(|old| &old["metadata"]["labels"]));
        self.namespace_labels.is_none_or(|labels| selector::selects(&holder["namespaceSelector"], labels))
            && labels.any(|labels| selector::selects(&holder["objectSelector"], labels))
    }

    fn meets(&self, rule: &Value, api_version: &str) -> bool {
        let names = &rule["resourceNames"];
        covers(rule, self.operation(), (api_version, self.resource.name), self.namespace.is_empty())
            && (names.items().is_empty() || names.lists(self.object()["metadata"]["name"].text()))
    }
}

fn split(api_version: &str) -> (&str, &str) {
    api_version.rsplit_once('/').unwrap_or(("", api_version))
}

pub(super) fn covers(
    rule: &Value,
    operation: &str,
    (api_version, resource): (&str, &str),
    is_cluster_wide: bool,
) -> bool {
    fn parts(resource: &str) -> (&str, &str) {
        resource.split_once('/').unwrap_or((resource, ""))
    }
    let (group, version) = split(api_version);
    // `pods/*` takes in the pod itself as well as its subresources.
    let is_resource = |listed: &str| {
        let ((main, sub), (our_main, our_sub)) = (parts(listed), parts(resource));
        [our_main, "*"].contains(&main) && [our_sub, "*"].contains(&sub)
    };
    rule["operations"].covers(operation)
        && rule["apiGroups"].covers(group)
        && rule["apiVersions"].covers(version)
        && rule["resources"].texts().any(is_resource)
        && rule["scope"] != if is_cluster_wide { "Namespaced" } else { "Cluster" }
}

pub(super) struct ExpressionEvaluator<'a> {
    scope: &'a Activation<'a>,
    object: &'a Value,
    has_defaults: bool,
}

impl ExpressionEvaluator<'_> {
    /// An error comes in the server's words.
    pub(super) fn evaluate(&self, expression: &Expression) -> Result<Value, CelError> {
        self.scope.evaluate(expression).map_err(|fault| match fault {
            CelError::Error(words) if !self.has_defaults && words.contains("no such key") => {
                CelError::Unknown("it reads a field that the server may fill in".into())
            }
            CelError::Error(words) => CelError::Error(format!(
                "expression '{}' resulted in error: {}",
                expression.text(),
                self.quoted(&words)
            )),
            unknown => unknown,
        })
    }

    pub(super) fn quoted(&self, words: &str) -> String {
        scrubbed(words, self.object)
    }

    /// Whether match conditions hold. One that is false settles it, whatever becomes of the others.
    pub(super) fn meets(&self, conditions: &[Expression]) -> Result<bool, CelError> {
        let (mut errors, mut unknown) = (Vec::new(), None);
        for condition in conditions {
            match self.evaluate(condition) {
                Ok(Value::Bool(false)) => return Ok(false),
                Ok(_) => {}
                Err(CelError::Error(words)) => errors.push(words),
                Err(fault) => unknown = Some(fault),
            }
        }
        unknown.or(super::field_errors::aggregate(errors).map(CelError::Error)).map_or(Ok(true), Err)
    }
}

pub(super) fn expressions(list: &Value) -> Vec<Expression> {
    list.items().iter().map(|it| Expression::new(it["expression"].text())).collect()
}
