//! Admission webhooks: which ones a pod must pass, and what the server says when one cannot be reached.

use std::collections::HashMap;
use std::sync::Arc;

use super::request::{self, AdmissionRequest};
use crate::cel::{CelError, Expression};
use crate::json::Value;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::objects::Objects;
use crate::model::k8s::selector;
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;
use crate::model::result::finding::Stage;
use crate::simulate::fate::{FatePath, RefusalReason};

#[derive(Debug)]
pub(crate) struct Webhook {
    pub(crate) name: String,
    pub(crate) configuration: ObjectKey,
    pub(crate) mutating: bool,
    pub(crate) fails_closed: bool,
    /// `None` for one that is called by URL.
    pub(crate) service: Option<ObjectKey>,
    json: Value,
    conditions: Vec<Expression>,
    old_defaults: bool,
}

pub(crate) struct Webhooks {
    all: Vec<Arc<Webhook>>,
    /// The positions of those that want a label on the namespace, by one such label and its value; and of the others.
    by_label: HashMap<String, HashMap<String, Vec<usize>>>,
    others: Vec<usize>,
}

impl Webhooks {
    pub(crate) fn new(objects: &Objects) -> Self {
        let mut webhooks = Vec::new();
        for (kind, mutating) in [("MutatingWebhookConfiguration", true), ("ValidatingWebhookConfiguration", false)] {
            for configuration in objects.of_kind(kind) {
                let value = configuration.value();
                let old_defaults = value["apiVersion"].text().ends_with("/v1beta1");
                webhooks.extend(value["webhooks"].items().iter().map(|json| {
                    let service = json["clientConfig"]["service"].present();
                    Arc::new(Webhook {
                        name: json["name"].text().into(),
                        configuration: configuration.key.clone(),
                        mutating,
                        fails_closed: json["failurePolicy"].as_str().map_or(!old_defaults, |policy| policy == "Fail"),
                        service: service
                            .map(|it| ObjectKey::new("v1", "Service", it["namespace"].text(), it["name"].text())),
                        json: json.clone(),
                        conditions: request::expressions(&json["matchConditions"]),
                        old_defaults,
                    })
                }));
            }
        }
        let mut index = Self { all: webhooks, by_label: HashMap::new(), others: Vec::new() };
        for (at, webhook) in index.all.iter().enumerate() {
            match webhook.json["namespaceSelector"]["matchLabels"].entries().next() {
                Some((key, value)) => {
                    index.by_label.entry(key.into()).or_default().entry(value.text().into()).or_default().push(at);
                }
                None => index.others.push(at),
            }
        }
        index
    }

    /// Those that may select a namespace, in order.
    fn candidates(&self, namespace_labels: Option<&Value>) -> Vec<usize> {
        let Some(labels) = namespace_labels else { return Vec::from_iter(0..self.all.len()) };
        let wanting = labels.entries().filter_map(|(key, value)| self.by_label.get(key)?.get(value.text()));
        let mut positions = Vec::from_iter(wanting.flatten().chain(&self.others).copied());
        positions.sort_unstable();
        positions
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Webhook>> {
        self.all.iter()
    }

    /// Those of one phase whose rules select a request, each with whether its match conditions hold.
    pub(super) fn calls(&self, request: &AdmissionRequest<'_>, mutating: bool) -> Vec<WebhookCall> {
        let call = |webhook: &Arc<Webhook>| {
            request.selected_by(&webhook.json, &webhook.json["rules"], webhook.old_defaults)?;
            let conditions = &webhook.conditions;
            let fault = match conditions.is_empty() {
                true => None,
                false => request.judge((None, &[]), |judge| judge.meets(conditions)).map_or_else(
                    |fault| (webhook.fails_closed || matches!(fault, CelError::Unknown(_))).then_some(Some(fault)),
                    |is_met| is_met.then_some(None),
                )?,
            };
            Some(WebhookCall { webhook: webhook.clone(), fault })
        };
        let candidates = self.candidates(request.namespace_labels).into_iter().map(|at| &self.all[at]);
        candidates.filter(|webhook| webhook.mutating == mutating).filter_map(call).collect()
    }
}

pub(crate) struct WebhookCall {
    pub(crate) webhook: Arc<Webhook>,
    /// Of its match conditions.
    pub(crate) fault: Option<CelError>,
}

impl WebhookCall {
    pub(super) fn record(self, path: &mut FatePath) {
        let Self { webhook, fault } = self;
        if let Some(CelError::Error(words)) = fault {
            return path.refuse(RefusalReason::WebhookRefuses { webhook, is_by_condition: true }, words);
        }
        if path.webhooks.iter().any(|known| known.is(&webhook)) {
            return;
        }
        path.trace_log.note(Stage::Admission, || {
            let policy = if webhook.fails_closed { "closed" } else { "open" };
            let called = if fault.is_some() { "may be called" } else { "is called" };
            format!("webhook {:?} {called}, and fails {policy}", webhook.name)
        });
        path.perhaps_skipped.extend(fault.map(|_| webhook.name.clone()));
        path.webhooks.push(webhook);
    }
}

impl Webhook {
    pub(crate) fn covers(&self, namespace_labels: &Value) -> bool {
        selector::selects(&self.json["namespaceSelector"], namespace_labels)
    }

    /// Each World has its own copy.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.configuration == other.configuration && self.name == other.name
    }

    pub(crate) fn client(&self) -> &Value {
        &self.json["clientConfig"]
    }

    /// Its object selector is held against the Eviction, which has no labels.
    pub(crate) fn intercepts_evictions(&self) -> bool {
        self.json["rules"].items().iter().any(|rule| request::covers(rule, "CREATE", ("v1", "pods/eviction"), false))
            && selector::selects(&self.json["objectSelector"], &Value::Null)
    }

    pub(crate) fn is_conditional(&self) -> bool {
        !self.conditions.is_empty()
    }

    pub(crate) fn unreachable_message(&self, version: Version, loss: &UnreachableCause) -> String {
        let client = &self.json["clientConfig"]["service"];
        let (name, namespace, path) =
            (client["name"].text(), client["namespace"].text(), client["path"].as_str().unwrap_or("/"));
        let port = client["port"].as_i64().unwrap_or(443);
        let timeout = self.json["timeoutSeconds"].as_i64().unwrap_or(if self.old_defaults { 30 } else { 10 });
        let call = if version.has(Behaviour::WebhookErrorNamesCall) { "failed to call webhook: " } else { "" };
        let is_worded = *loss == UnreachableCause::Certificate && version.has(Behaviour::TlsErrorNamesVerification);
        let cause = format!(
            "{}{}",
            if is_worded { "tls: failed to verify certificate: " } else { "" },
            loss.error(self.service.as_ref())
        );
        // A URL may hold a credential.
        let post = self
            .service
            .as_ref()
            .map(|_| format!("Post \"https://{name}.{namespace}.svc:{port}{path}?timeout={timeout}s\": "));
        format!(
            "Internal error occurred: failed calling webhook {:?}: {call}{}{cause}",
            self.name,
            post.unwrap_or_default()
        )
    }
}

/// Why the API server cannot reach a backend.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum UnreachableCause {
    /// The objects that fail or are deleted.
    Backends(Vec<ObjectKey>),
    /// None of these workloads' pods is ready today.
    Unready(Vec<ObjectKey>),
    Service(ObjectKey),
    Certificate,
    Deadlock(WebhookDeadlock),
}

/// A drain takes a webhook's last replica, and there can be no new one until the webhook answers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WebhookDeadlock {
    pub(crate) backends: Vec<ObjectKey>,
    pub(crate) node: String,
    /// The network plugin that it guards, where it is that which keeps a new replica from starting.
    pub(crate) network: Option<ObjectKey>,
    pub(crate) uncertainty: Option<&'static str>,
}

impl WebhookDeadlock {
    /// Where the pods are that the webhook must not guard.
    pub(crate) fn trapped_namespace(&self) -> &str {
        self.network.iter().chain(&self.backends).next().map_or("", |key| &key.namespace)
    }
}

impl UnreachableCause {
    pub(crate) fn error(&self, service: Option<&ObjectKey>) -> String {
        let name = service.map_or("", |service| &service.name);
        match self {
            Self::Service(_) => format!("service {name:?} not found"),
            Self::Certificate => "x509: certificate has expired or is not yet valid".into(),
            _ => format!("no endpoints available for service {name:?}"),
        }
    }

    pub(crate) fn objects(&self) -> &[ObjectKey] {
        match self {
            Self::Backends(keys) | Self::Unready(keys) | Self::Deadlock(WebhookDeadlock { backends: keys, .. }) => keys,
            Self::Service(key) => std::slice::from_ref(key),
            Self::Certificate => &[],
        }
    }

    pub(crate) fn uncertainty(&self) -> Option<&'static str> {
        match self {
            Self::Unready(_) => Some("its backend may only have been starting when the pods were listed"),
            Self::Deadlock(deadlock) => deadlock.uncertainty,
            _ => None,
        }
    }
}
