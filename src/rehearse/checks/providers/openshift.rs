//! What OpenShift's own operators hold against an update.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::preconditions::on_object;
use crate::json::redacted::REDACTED;
use crate::json::{Value, json};
use crate::model::cluster::world::World;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::pod;
use crate::model::release::dotted_version::DottedVersion;
use crate::model::release::openshift::{OPENSHIFT, OPERATOR_PROPERTIES};
use crate::model::release::version::Version;
use crate::model::result::finding::{Code, Finding, Outcome, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};

const CONFIG: &str = "config.openshift.io";
const REFUSED: &str = "the cluster-version operator does not accept the release";
const REQUIRED_POOL: &str = "operator.machineconfiguration.openshift.io/required-for-upgrade";

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let world = context.applied;
    let releases = context.releases();
    if releases.is_empty() {
        return;
    }
    let objects = &world.objects;
    // Each step to another minor, with the release that it leaves.
    let starts = [world.version].into_iter().chain(releases.iter().copied());
    let steps: Vec<(Version, Version)> =
        starts.zip(releases.iter().copied()).filter(|(from, to)| from.minor < to.minor).collect();
    let operators =
        objects.of_group("operators.coreos.com", "ClusterServiceVersion").filter_map(|it| past_its_maximum(it, &steps));
    let pools = objects.of_group("machineconfiguration.openshift.io", "MachineConfigPool").filter_map(|it| pool(it));
    let degraded = objects.of_group(CONFIG, "ClusterOperator").filter_map(|it| cluster_operator(it));
    let mut findings: Vec<Finding> = operators
        .chain(pools)
        .chain(degraded)
        .chain(steps.iter().flat_map(|&(from, to)| gates(world, from, to)))
        .collect();
    // A ClusterVersion repeats what its operators hold against an update.
    if !steps.is_empty() && objects.of_group(CONFIG, "ClusterVersion").next().is_none() {
        findings.extend(objects.of_group(CONFIG, "ClusterOperator").filter_map(|it| not_upgradeable(it, &it.value())));
    }
    for object in objects.of_group(CONFIG, "ClusterVersion") {
        findings.extend(cluster_version(object, !steps.is_empty(), &findings));
    }
    out.findings.extend(findings);
}

fn condition<'a>(object: &'a Value, kind: &str, status: &str) -> Option<&'a Value> {
    Some(object.condition(kind)).filter(|it| it["status"] == status)
}

/// A condition's message. A snapshot keeps only its reason.
fn message_of(condition: &Value) -> &str {
    condition["message"].as_str().filter(|it| !it.is_empty() && *it != REDACTED).unwrap_or(condition["reason"].text())
}

fn not_upgradeable(object: &Object, value: &Value) -> Option<Finding> {
    let state = condition(value, "Upgradeable", "False")?;
    let message = format!(
        "Precondition \"ClusterVersionUpgradeable\" failed because of {}: {}",
        state["reason"],
        message_of(state)
    );
    let finding = on_object(object, Code::UpgradeBlocked, Outcome::Breaks, message).identified_by(None, "upgradeable");
    Some(finding.so(REFUSED).fixed_by("clear that condition; `oc adm upgrade` has its full text"))
}

/// It sums up what other objects show in more detail, where the input has them.
fn cluster_version(object: &Object, is_minor: bool, reported: &[Finding]) -> Option<Finding> {
    let value = object.value();
    let blocked =
        |message, cause| on_object(object, Code::UpgradeBlocked, Outcome::Breaks, message).identified_by(None, cause);
    let is_reported = |reason: &str| {
        let code = match reason {
            "AdminAckRequired" => Code::AdminAckRequired,
            "DegradedPool" => Code::MachineConfigPoolStuck,
            "IncompatibleOperatorsInstalled" => Code::OperatorMaxVersion,
            _ => return false,
        };
        reported.iter().any(|it| it.code == code && it.outcome == Outcome::Breaks)
    };
    if condition(&value, "Upgradeable", "False").is_some_and(|it| is_minor && !is_reported(it["reason"].text())) {
        return not_upgradeable(object, &value);
    }
    let (start, state) = [
        ("Failing", "the cluster is experiencing an error reconciling"),
        ("Progressing", "the cluster is already upgrading"),
    ]
    .into_iter()
    .find_map(|(kind, start)| Some((start, condition(&value, kind, "True")?)))?;
    let finding = blocked(format!("{start}: {}", message_of(state)), "busy")
        .so("`oc adm upgrade` refuses to start another update");
    Some(finding.fixed_by("let the cluster settle at its present release first"))
}

/// The cluster shows only the gates of its present release, so those of later steps are from our table.
fn gates(world: &World, from: Version, to: Version) -> Vec<Finding> {
    let data = |namespace, name| world.objects.find("ConfigMap", namespace, name).map(|it| it.value()["data"].take());
    let own = data("openshift-config-managed", "admin-gates");
    let acks = data("openshift-config", "admin-acks");
    let is_first = from == world.version;
    let Some(series) = DottedVersion::leading(&from.to_string()).filter(|_| from.is_openshift()) else {
        return Vec::new();
    };
    let prefix = format!("ack-{}-", DottedVersion::of(series.series().iter().copied()));
    let names: Vec<&str> = match &own {
        Some(own) if is_first => own.entries().map(|(name, _)| name).collect(),
        // The ClusterVersion's own condition speaks for the first step.
        None if is_first && world.objects.of_group(CONFIG, "ClusterVersion").any(|it| it.from_server) => Vec::new(),
        _ => OPENSHIFT.admin_gates.iter().map(String::as_str).collect(),
    };
    let open = names
        .into_iter()
        .filter(|name| name.starts_with(&prefix) && acks.as_ref().is_none_or(|acks| acks[name] != "true"));
    let finding = |name: &str| {
        let outcome = if is_first && own.is_some() && acks.is_some() { Outcome::Breaks } else { Outcome::Advice };
        let message = format!("AdminAckRequired: the update to {to} waits for {name}");
        let patch = json!({"data": {name: "true"}}).to_string();
        let patch = shlex::try_quote(&patch).unwrap_or_default();
        let finding = Finding::new(Code::AdminAckRequired, outcome, Stage::ControlPlane, ObjectKey::cluster(), message);
        Finding { step: Some(to), ..finding.identified_by(None, name) }
            .fixed_by(format!("once nothing uses what that gate is about, run: oc -n openshift-config patch cm admin-acks --type=merge --patch {patch}"))
    };
    open.map(finding).collect()
}

fn pool(object: &Object) -> Option<Finding> {
    let value = object.value();
    let name = &object.key.name;
    let stuck = |outcome, message| Finding {
        stage: Stage::Node,
        ..on_object(object, Code::MachineConfigPoolStuck, outcome, message)
    };
    if let Some(state) = condition(&value, "Degraded", "True") {
        let message = "One or more machine config pools are degraded, please see `oc get mcp` for further details and resolve before upgrading";
        let finding =
            stuck(Outcome::Breaks, message.into()).so(format!("the update does not finish: {}", message_of(state)));
        return Some(finding.fixed_by("fix the MachineConfigPool's degraded nodes first"));
    }
    if !value["spec"]["paused"].is_true() || value["status"]["machineCount"] == 0 {
        return None;
    }
    let is_required = &**name == "master" || value["metadata"]["labels"][REQUIRED_POOL].is_string();
    let finding = if is_required {
        stuck(
            Outcome::Breaks,
            format!("required MachineConfigPool {name} is paused and cannot sync until it is unpaused"),
        )
        .so("the update stalls")
    } else {
        stuck(Outcome::AtRisk, format!("Pool {name} is paused and will not update."))
            .so("the update finishes, and these nodes stay on the old release")
    };
    Some(finding.fixed_by("set spec.paused: false"))
}

fn cluster_operator(object: &Object) -> Option<Finding> {
    let value = object.value();
    let (state, unready_reason) = [("Available", "False", "is not available"), ("Degraded", "True", "is degraded")]
        .into_iter()
        .find_map(|(kind, status, unready_reason)| Some((condition(&value, kind, status)?, unready_reason)))?;
    let message = format!("Cluster operator {} {unready_reason}", object.key.name);
    let finding = on_object(object, Code::ControlPlaneUnhealthy, Outcome::Breaks, message);
    Some(finding.so(format!("the update stalls at this operator: {}", message_of(state))).fixed_by("fix it first"))
}

fn past_its_maximum(object: &Object, steps: &[(Version, Version)]) -> Option<Finding> {
    let value = Some(object.value()).filter(|it| it["metadata"]["labels"]["olm.copiedFrom"].is_null())?;
    let most = maximum(&value)?;
    let (_, to) = steps.iter().find(|(_, to)| {
        to.is_openshift() && DottedVersion::leading(&to.to_string()).is_some_and(|it| it.series() > most.series())
    })?;
    let message = format!("maximum supported OCP version for {}/{} is {most}", object.key.namespace, object.key.name);
    let finding = Finding { step: Some(*to), ..on_object(object, Code::OperatorMaxVersion, Outcome::Breaks, message) };
    Some(finding.so(REFUSED).fixed_by(format!("update the operator before the step to {to}, or remove it")))
}

/// The value may be a number, in which 4.20 must not become 4.2.
fn maximum(operator: &Value) -> Option<DottedVersion> {
    type Fields<'a> = BTreeMap<&'a str, &'a RawValue>;
    let [list, wrapped] = OPERATOR_PROPERTIES.map(|key| pod::annotations(operator)[key].text());
    let wrapped = serde_json::from_str::<Fields<'_>>(wrapped).ok().and_then(|it| it.get("properties").copied());
    let properties: Vec<Fields<'_>> = serde_json::from_str(wrapped.map_or(list, RawValue::get)).ok()?;
    let property =
        properties.iter().find(|it| it.get("type").is_some_and(|it| it.get() == r#""olm.maxOpenShiftVersion""#))?;
    DottedVersion::leading(property.get("value")?.get().trim_matches('"'))
}
