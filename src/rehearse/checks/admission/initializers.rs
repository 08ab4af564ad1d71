//! Initializers, from 1.7 to 1.13: a new object stays hidden and pending until each one's controller has seen to it.

use std::collections::BTreeSet;

use crate::json::{self, Value};
use crate::model::cluster::workload::{self, Workload};
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::release::kubernetes::Behaviour;
use crate::model::result::finding::{Cause, Code, Finding, Outcome, Role, Stage};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::state::SimulatedWorld;
use crate::text::plural::derived_resource;

const TIMEOUT: &str = "timed out while waiting for resource to be initialized";

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let CheckContext { fates_today: today, fates_after: after, .. } = *context;
    if !today.world.version.has(Behaviour::Initializers) {
        return;
    }
    out.findings.extend(stuck(after));
    for configuration in after.world.objects.of_kind("InitializerConfiguration") {
        for initializer in configuration.value()["initializers"].items() {
            if !after.world.version.has(Behaviour::Initializers) {
                out.findings.push(dropped(configuration, initializer));
            } else if today.world.objects.get(&configuration.key).is_none() {
                out.findings.push(added(configuration, initializer));
            } else {
                out.findings.extend(abandoned(today, after, initializer));
            }
        }
    }
}

/// The objects that are waiting today. A pod is reported on its owner.
fn stuck(state: &SimulatedWorld) -> Vec<Finding> {
    let world = &state.world;
    let pods = world.pods.iter().filter(|pod| pod.shape.contains("\"initializers\":{")).map(|pod| {
        let position = workload::position_of(pod, &state.workloads, &world.objects);
        (
            position.map_or_else(|| (*pod.owner).clone(), |it| state.workloads[it].owner.clone()),
            json::expand(&pod.shape),
        )
    });
    let others =
        world.objects.all().filter(|it| it.mentions("\"initializers\":{")).map(|it| (it.key.clone(), it.value()));
    let first_pending =
        |object: &Value| object["metadata"]["initializers"]["pending"][0]["name"].as_str().map(String::from);
    let waiting: BTreeSet<(ObjectKey, String)> =
        pods.chain(others).filter_map(|(key, it)| Some((key, first_pending(&it)?))).collect();
    let finding = |(key, name): (ObjectKey, String)| {
        let message = format!("it waits for initializer {name:?}, and ordinary lists do not show it");
        let finding = Finding::new(Code::InitializerPending, Outcome::AlreadyBroken, Stage::Admission, key, message);
        finding
            .identified_by(None, &name)
            .fixed_by("start that initializer's controller, or take its name out of metadata.initializers")
    };
    waiting.into_iter().map(finding).collect()
}

/// The workloads that stay pending because an initializer loses its controller. Nothing ties an initializer to its
/// controller, so that is taken to be the workload that has its name.
fn abandoned(today: &SimulatedWorld, after: &SimulatedWorld, initializer: &Value) -> Vec<Finding> {
    let name = initializer["name"].text();
    let is_controller = |workload: &Workload| {
        let own = &*workload.id.source.name;
        let stem = name.split('.').next().unwrap_or_default();
        (workload.mentions(name) && !workload.mentions("\"initializers\":{"))
            || own == stem
            || (own.contains(stem) && own.contains("initializer"))
    };
    let controllers: Vec<_> = today
        .iter()
        .filter(|(workload, fate)| is_controller(workload) && (workload.runs_today() || !fate.is_refused()))
        .collect();
    let is_lost = |workload: &Workload| {
        after.find(&workload.id).is_none_or(|(kept, fate)| fate.is_refused() || kept.scaled_to_zero)
    };
    let has_successor = after.iter().any(|(it, fate)| is_controller(it) && !fate.is_refused() && !it.scaled_to_zero);
    let covers = |resource: &str| initializer["rules"].items().iter().any(|it| it["resources"].covers(resource));
    let Some((controller, _)) =
        controllers.first().filter(|(it, _)| is_lost(it) && !it.scaled_to_zero && !has_successor)
    else {
        return Vec::new();
    };
    let is_held = |workload: &Workload| {
        covers("pods")
            || (workload.edited
                && today.find(&workload.id).is_none()
                && covers(&derived_resource(&workload.id.source.kind)))
    };
    let finding_on = |workload: &Workload| {
        let finding = Finding::new(
            Code::InitializerPending,
            Outcome::Breaks,
            Stage::Admission,
            workload.owner.clone(),
            format!("Timeout: {TIMEOUT}"),
        );
        let cause = Cause::new(Role::Upstream, format!("{} cannot keep any pod running", controller.owner))
            .by(Some(controller.owner.clone()));
        Finding { caused_by: vec![cause], short_message: Some(TIMEOUT.into()), ..finding.identified_by(None, name) }
            .because(
                Role::After,
                format!("initializer {name:?} is left with no controller, so new objects stay pending and hidden"),
            )
            .uncertain("its controller is known only by its name")
            .fixed_by("keep the initializer's controller running, or delete its InitializerConfiguration first")
    };
    after
        .iter()
        .filter(|(workload, fate)| !fate.is_refused() && is_held(workload))
        .map(|(it, _)| finding_on(it))
        .collect()
}

fn added(configuration: &Object, initializer: &Value) -> Finding {
    let name = initializer["name"].text();
    let message = format!(
        "new objects stay pending and hidden until initializer {name:?} has processed them, and what it does is not simulated"
    );
    Finding::unknown(Code::NotSimulated, Stage::Admission, &configuration.key, format!("initializer:{name}"), message)
        .fixed_by("start its controller first, and try it on a test cluster")
}

fn dropped(configuration: &Object, initializer: &Value) -> Finding {
    let name = initializer["name"].text();
    let resources =
        Vec::from_iter(initializer["rules"].items().iter().flat_map(|rule| rule["resources"].texts())).join(", ");
    let message = format!("1.14 has no initializers, so new {resources} are created without {name:?}, with no warning");
    Finding::new(Code::InitializerDropped, Outcome::Changes, Stage::Admission, configuration.key.clone(), message)
        .identified_by(None, name)
        .so("whatever it adds to them or refuses is no longer done")
        .fixed_by("move its work to an admission webhook before the upgrade")
}
