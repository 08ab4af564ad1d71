//! The servers that the API server itself calls on: aggregated APIs and conversion webhooks.

use super::backends::{self, BackendHealth, CascadeStart};
use crate::json::Value;
use crate::model::cluster::host::Host;
use crate::model::k8s::crd::Crd;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::release::kubernetes::Behaviour;
use crate::model::result::finding::{Cause, Code, Evidence, Finding, Outcome, Role, Stage};
use crate::rehearse::checks::CheckContext;
use crate::rehearse::findings::FailureOnset;
use crate::rehearse::state::{ReplacedPods, SimulatedWorld};
use crate::simulate::admission::webhooks::UnreachableCause;

const UNABLE: &str = "the server is currently unable to handle the request";
/// The group that serves each type of an autoscaler's metric.
const METRICS: [(&str, &[&str]); 3] = [
    ("metrics.k8s.io", &["Resource", "ContainerResource"]),
    ("custom.metrics.k8s.io", &["Pods", "Object"]),
    ("external.metrics.k8s.io", &["External"]),
];

/// The API server's calls to those servers, today and after a step.
struct ApiExtensions<'a> {
    today: &'a SimulatedWorld,
    after: &'a SimulatedWorld,
    replacing: &'a ReplacedPods,
    hosts: &'a [Host],
}

/// Why a backend cannot be reached.
struct BackendOutage {
    fails_today: bool,
    error: String,
    causes: Vec<Cause>,
    remedy: &'static str,
}

/// The aggregated APIs and conversion webhooks that cannot be reached after a step, and the autoscalers that read them.
pub(in crate::rehearse) fn outages(context: &CheckContext<'_>) -> Vec<Finding> {
    let CheckContext { fates_today: today, fates_after: after, replacing, .. } = *context;
    let extensions = ApiExtensions { today, after, replacing, hosts: &context.hosts.today };
    let objects = &after.world.objects;
    let apis = objects.of_group("apiregistration.k8s.io", "APIService");
    let mut findings = Vec::from_iter(apis.flat_map(|it| extensions.aggregated(it)));
    findings.extend(extensions.deleted());
    findings.extend(Crd::all(objects).filter_map(|it| extensions.converter(&it)));
    // What is down today bears only on an upgrade.
    findings.retain(|it| context.change.to.is_some() || it.outcome != Outcome::AlreadyBroken);
    findings
}

impl ApiExtensions<'_> {
    /// The autoscalers whose metrics API the change deletes. Nothing else is affected by an API that is removed whole.
    fn deleted(&self) -> Vec<Finding> {
        let apis = |state: &SimulatedWorld| {
            Vec::from_iter(state.world.objects.of_group("apiregistration.k8s.io", "APIService").cloned())
        };
        let group = |object: &Object| object.value()["spec"]["group"].take();
        let left: Vec<Value> = apis(self.after).iter().map(|it| group(it)).collect();
        let outage = BackendOutage {
            fails_today: false,
            error: String::new(),
            causes: Vec::new(),
            remedy: "keep an API that serves those metrics",
        };
        let error = "the server could not find the requested resource";
        let gone = apis(self.today).into_iter().filter(|it| !left.contains(&group(it)));
        gone.flat_map(|it| self.affected_autoscalers(&it, &outage, "is deleted", error)).collect()
    }

    fn aggregated(&self, object: &Object) -> Vec<Finding> {
        let value = object.value();
        // The reason is what kubectl prints, and all that a snapshot keeps.
        let reported = Some(value.condition("Available")).filter(|it| it["status"] == "False").map(|it| {
            BackendOutage::of_today(
                it["reason"].text(),
                "bring its backend up, or delete the APIService if that is gone for good",
            )
        });
        let Some(outage) = reported.or_else(|| self.outage(&value["spec"])) else { return Vec::new() };
        let namespaces = self.after.world.objects.of_kind("Namespace").filter(|it| it.mentions("\"Terminating\""));
        let stuck: String = namespaces.map(|it| format!("; {} is stuck on it", it.key)).collect();
        let finding = outage.on(object, Code::AggregatedApiDown, format!("{UNABLE}: {}", outage.error));
        let finding = finding.so(format!("discovery fails (unable to retrieve the complete list of server APIs), and no namespace finishes deleting{stuck}"));
        [finding].into_iter().chain(self.affected_autoscalers(object, &outage, "is down", UNABLE)).collect()
    }

    /// A finding for each HorizontalPodAutoscaler that reads metrics from this APIService.
    fn affected_autoscalers(&self, object: &Object, outage: &BackendOutage, state: &str, error: &str) -> Vec<Finding> {
        let value = object.value();
        let types =
            METRICS.iter().find(|(group, _)| value["spec"]["group"] == *group).map_or(&[][..], |(_, types)| types);
        let reads_it = |autoscaler: &Value| match autoscaler["spec"]["metrics"].items() {
            [] => types.contains(&"Resource"),
            metrics => metrics.iter().any(|metric| types.contains(&metric["type"].text())),
        };
        let autoscalers = self
            .after
            .world
            .objects
            .of_group("autoscaling", "HorizontalPodAutoscaler")
            .filter(|it| reads_it(&it.value()));
        let findings = autoscalers.map(|autoscaler| {
            let message = format!("the HPA was unable to compute the replica count: {error}");
            let cause = Cause::new(Role::Upstream, format!("{} {state}", object.key)).by(Some(object.key.clone()));
            let finding = outage.on(autoscaler, Code::AutoscalerBlind, message);
            Finding { caused_by: vec![cause], ..finding }.so("it stops scaling on those metrics")
        });
        findings.collect()
    }

    fn converter(&self, definition: &Crd) -> Option<Finding> {
        let versions = definition.versions();
        let is_in_use =
            |name: &&&str| definition.serves(name) || definition.json["status"]["storedVersions"].lists(name);
        let converter = definition.converter().filter(|_| versions.iter().filter(is_in_use).count() > 1)?;
        let outage = self.outage(converter)?;
        let stored = versions.iter().find(|name| definition.version(name)["storage"].is_true())?;
        let message = format!(
            "conversion webhook for {}/{stored}, Kind={} failed: {}",
            definition.group(),
            definition.kind(),
            outage.error
        );
        let finding = outage.on(self.after.world.objects.get(&definition.key)?, Code::ConversionWebhookDown, message);
        Some(finding.so("its objects cannot be read in another version than they are stored in"))
    }

    /// Why a backend cannot be reached, if it cannot. `client` has the `service` and the `caBundle`.
    fn outage(&self, client: &Value) -> Option<BackendOutage> {
        let service = backends::service_of(client)?;
        let Self { today, after, replacing, .. } = *self;
        let serving = backends::of(after, Some(&service));
        let start = CascadeStart::After { today, replacing };
        let health = backends::health(after, start, Some(&service), &serving);
        let before = backends::health(today, CascadeStart::Today, Some(&service), &backends::of(today, Some(&service)));
        let remedy = "keep its backend running";
        let error = |loss: &UnreachableCause| loss.error(Some(&service));
        Some(match (health, backends::standing_loss(after, start, client, &serving)) {
            (BackendHealth::Down(loss), _) if matches!(before, BackendHealth::Down(_)) => {
                BackendOutage::of_today(&error(&loss), remedy)
            }
            (BackendHealth::Down(loss), _) => {
                let cause = |key: &ObjectKey| {
                    Cause::new(Role::Upstream, format!("{key} no longer serves it")).by(Some(key.clone()))
                };
                let causes = loss.objects().iter().map(cause).collect();
                BackendOutage { fails_today: false, error: error(&loss), causes, remedy }
            }
            (_, Some(loss @ UnreachableCause::Certificate)) => {
                BackendOutage::of_today(&error(&loss), "renew its certificate, and put the new CA in caBundle")
            }
            (_, Some(loss)) => BackendOutage::of_today(&error(&loss), remedy),
            _ if self.loses_its_tunnel() => {
                let cause = Cause::new(
                    Role::After,
                    "the API server reaches pods through SSH tunnels, which 1.22 drops, and has no egress selector",
                );
                let uncertainty =
                    Cause::new(Role::Doubt, "the control plane may have a route to the pods' network as well");
                let remedy = "set up Konnectivity, and give the API server --egress-selector-config-file";
                BackendOutage {
                    fails_today: false,
                    error: "error trying to reach service".into(),
                    causes: vec![cause, uncertainty],
                    remedy,
                }
            }
            _ => return None,
        })
    }

    fn loses_its_tunnel(&self) -> bool {
        let mut servers = self.hosts.iter().filter_map(|host| host.programs.get("kube-apiserver"));
        self.today.world.version.has(Behaviour::SshTunnels)
            && !self.after.world.version.has(Behaviour::SshTunnels)
            && servers.any(|it| it.flags.has("ssh-user") && !it.flags.has("egress-selector-config-file"))
    }
}

impl BackendOutage {
    fn of_today(error: &str, remedy: &'static str) -> Self {
        Self { fails_today: true, error: error.into(), causes: Vec::new(), remedy }
    }

    fn on(&self, object: &Object, code: Code, message: String) -> Finding {
        let evidence = vec![Evidence::at(object, "/spec")];
        let outcome = FailureOnset { fails_today: self.fails_today, is_triggered: false }.outcome();
        let finding = Finding::new(code, outcome, Stage::Api, object.key.clone(), message);
        let certain = self.causes.iter().all(|cause| cause.role != Role::Doubt);
        Finding { evidence, certain, caused_by: self.causes.clone(), ..finding }.fixed_by(self.remedy)
    }
}
