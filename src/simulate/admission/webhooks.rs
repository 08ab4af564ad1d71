//! Admission webhooks: which ones a pod must pass, and what the server says when one cannot be reached.
//!
//! What a live webhook would answer is not in the input.

use std::sync::Arc;

use serde_json::Value;

use super::Creation;
use crate::model::finding::Stage;
use crate::model::json::Fields;
use crate::model::object::Key;
use crate::model::releases::Behaviour;
use crate::model::selector;
use crate::model::version::Version;
use crate::model::workload::Workload;
use crate::model::world::Objects;
use crate::simulate::fate::Path;

#[derive(Debug)]
pub(crate) struct Webhook {
    pub(crate) name: String,
    pub(crate) configuration: Key,
    pub(crate) mutating: bool,
    pub(crate) fails_closed: bool,
    /// `None` for one that is called by URL.
    pub(crate) service: Option<Key>,
    json: Value,
    old_defaults: bool,
}

pub(crate) struct Webhooks(Vec<Arc<Webhook>>);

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
                        service: service.map(|it| Key::new("v1", "Service", it["namespace"].text(), it["name"].text())),
                        json: json.clone(),
                        old_defaults,
                    })
                }));
            }
        }
        Self(webhooks)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Arc<Webhook>> {
        self.0.iter()
    }

    pub(super) fn select(&self, creation: &Creation<'_>, workload: &Workload, pod: &Value, path: &mut Path) {
        // A CronJob makes a Job before there can be a pod.
        let job =
            workload.definition.as_ref().filter(|it| it.key.is("CronJob") && !self.0.is_empty()).map(|it| it.value());
        for webhook in &self.0 {
            let on_job = |cron: &Value| webhook.intercepts("batch", "jobs", &cron["spec"]["jobTemplate"]);
            if webhook.covers(&creation.namespace_labels)
                && (webhook.intercepts("", "pods", pod) || job.as_ref().is_some_and(on_job))
            {
                path.trail.note(Stage::Admission, || {
                    let policy = if webhook.fails_closed { "closed" } else { "open" };
                    format!("webhook {:?} is called, and fails {policy}", webhook.name)
                });
                path.webhooks.push(webhook.clone());
            }
        }
    }
}

impl Webhook {
    pub(crate) fn covers(&self, namespace_labels: &Value) -> bool {
        selector::selects(&self.json["namespaceSelector"], namespace_labels)
    }

    /// Its object selector is held against the Eviction, which has no labels.
    pub(crate) fn intercepts_evictions(&self) -> bool {
        self.intercepts("", "pods/eviction", &Value::Null)
    }

    fn intercepts(&self, group: &str, resource: &str, object: &Value) -> bool {
        fn parts(resource: &str) -> (&str, &str) {
            resource.split_once('/').unwrap_or((resource, ""))
        }
        let matches = |rule: &Value| {
            let covers = |field: &str, wanted: &str| rule[field].lists("*") || rule[field].lists(wanted);
            // `pods/*` takes in the pod itself as well as its subresources.
            let is_resource = |listed: &str| {
                let ((main, sub), (our_main, our_sub)) = (parts(listed), parts(resource));
                [our_main, "*"].contains(&main) && [our_sub, "*"].contains(&sub)
            };
            covers("operations", "CREATE")
                && covers("apiGroups", group)
                && covers("apiVersions", "v1")
                && rule["resources"].texts().any(is_resource)
                && rule["scope"] != "Cluster"
        };
        self.json["rules"].items().iter().any(matches)
            && selector::selects(&self.json["objectSelector"], &object["metadata"]["labels"])
    }

    /// Whether expressions that we cannot evaluate decide if it is called.
    pub(crate) fn is_conditional(&self) -> bool {
        !self.json["matchConditions"].items().is_empty()
    }

    pub(crate) fn unreachable_message(&self, version: Version, service_exists: bool) -> String {
        let client = &self.json["clientConfig"]["service"];
        let (name, namespace, path) =
            (client["name"].text(), client["namespace"].text(), client["path"].as_str().unwrap_or("/"));
        let port = client["port"].as_i64().unwrap_or(443);
        let timeout = self.json["timeoutSeconds"].as_i64().unwrap_or(if self.old_defaults { 30 } else { 10 });
        let call = if version.has(Behaviour::WebhookErrorNamesCall) { "failed to call webhook: " } else { "" };
        let cause = match service_exists {
            true => format!("no endpoints available for service {name:?}"),
            false => format!("service {name:?} not found"),
        };
        format!(
            "Internal error occurred: failed calling webhook {:?}: {call}\
             Post \"https://{name}.{namespace}.svc:{port}{path}?timeout={timeout}s\": {cause}",
            self.name
        )
    }
}
