//! An input with no workloads, where its other objects show that there should be some.

use super::{CheckInputs, differences, is_workload, renderers};
use crate::model::cluster::{node_facts, workload};
use crate::model::k8s::object::{self, Object, ObjectKey};
use crate::model::result::finding::{Code, Evidence, Finding, Stage};
use crate::text::plural::listed;

const MOST_NAMED: usize = 3;

pub(super) fn finding(inputs: &CheckInputs<'_>) -> Option<Finding> {
    let CheckInputs { world, change, .. } = inputs;
    let objects = &*world.objects;
    let has_workloads = || {
        workload::definitions(objects).next().is_some()
            || objects.custom().chain(&change.apply).any(|it| is_workload(it))
    };
    let is_about_hosts = !change.drains() && !change.has_manifests();
    if world.is_listed || !world.pods.is_empty() || is_about_hosts || has_workloads() {
        return None;
    }
    let patches = inputs.of_cluster.patches.iter().map(|patch| Evidence {
        object: patch.key.clone(),
        pointer: "/spec".into(),
        origin: Some(patch.origin.clone()),
    });
    // A webhook's Service is a part of that policy.
    let backends = differences::backends(objects);
    let others =
        objects.all().chain(&change.apply).filter(|it| implies_pods(it, inputs) && !backends.contains(&it.key));
    let templates = inputs.of_cluster.templates.iter().map(|origin| Evidence {
        object: ObjectKey::built_in("File", "", &origin.file),
        pointer: String::new(),
        origin: Some(origin.clone()),
    });
    let evidence = Vec::from_iter(patches.chain(others.map(|it| Evidence::at(it, "/kind"))).chain(templates));
    let signs = listed(evidence.iter().map(|it| &it.object), MOST_NAMED);
    let message = match (&inputs.of_cluster.patches[..], &evidence[..]) {
        (_, []) => return None,
        ([], _) => format!("the input has no workloads or pods, though it has {signs}"),
        _ => format!(
            "the input's only workloads have no containers or no image, so they were taken for patches: {signs}"
        ),
    };
    let finding = Finding::unknown(Code::NoWorkloads, Stage::Input, &ObjectKey::cluster(), "workloads".into(), message)
        .fixed_by("add the workloads' rendered manifests, or take a `kube-rehearse snapshot` of the cluster");
    Some(Finding { evidence, ..finding })
}

/// Whether an object is a sign that the cluster has pods.
fn implies_pods(object: &Object, inputs: &CheckInputs<'_>) -> bool {
    let objects = &inputs.world.objects;
    match (&*object.key.group, &*object.key.kind) {
        ("", "PodDisruptionBudget") => object.field("spec")["selector"].is_object(),
        ("", "ControllerRevision")
        | ("autoscaling", "HorizontalPodAutoscaler")
        | ("autoscaling.k8s.io", "VerticalPodAutoscaler")
        | ("keda.sh", "ScaledObject") => true,
        ("", "Service") => object.field("spec")["selector"].entries().next().is_some(),
        ("", "Endpoints") | ("discovery.k8s.io", "EndpointSlice") => object.mentions(r#""kind":"Pod""#),
        // Beside node facts, it is there for a check of the hosts.
        ("", "Node") => objects.of_group(object::OWN_GROUP, node_facts::KIND).next().is_none(),
        _ if renderers::of(&object.key).is_some() => object.from_server,
        // A change to its definition can be judged without the pods that its operator makes.
        _ => inputs.change.drains() && object.may_ask_for_pods(),
    }
}
