//! Charts, kustomizations and GitOps resources whose output is not in the input.

use std::cell::LazyCell;
use std::sync::Arc;

use super::renderers::{self, Rendered};
use super::{Inputs, on_file};
use crate::model::finding::{Code, Evidence, Finding, Stage};
use crate::model::object::Object;
use crate::sources::left_out::LeftOut;

pub(super) fn findings(inputs: &Inputs<'_>) -> Vec<Finding> {
    let objects = &inputs.world.objects;
    let mut findings = Vec::new();
    // A cluster that has stored such a resource has its workloads too.
    let is_manifest =
        |it: &&Arc<Object>| renderers::of(&it.key).is_some() && !objects.definitions(&it.key).any(|it| it.from_server);
    let resources = Vec::from_iter(objects.custom().filter(is_manifest).flat_map(|it| objects.definitions(&it.key)));
    let left_out = inputs.of_cluster;
    let needs_marks = !resources.is_empty() || !left_out.charts.is_empty();
    let all = if needs_marks { Vec::from_iter(objects.all()) } else { Vec::new() };
    findings.extend(of_resources(&resources, &all, left_out, inputs.namespace));
    findings.extend(of_files(left_out, &all));
    findings.extend(without_images(inputs));

    // What the cluster has is the output of the resource as it is today.
    let is_changed =
        |it: &&Arc<Object>| objects.definitions(&it.key).all(|today| today.field("spec") != it.field("spec"));
    let applied = Vec::from_iter(&inputs.change.apply);
    let resources =
        Vec::from_iter(applied.iter().copied().filter(|it| renderers::of(&it.key).is_some()).filter(is_changed));
    findings.extend(of_resources(&resources, &applied, inputs.of_apply, inputs.namespace));
    findings.extend(of_files(inputs.of_apply, &applied));

    let deleted = Vec::from_iter(inputs.deleted);
    findings.extend(of_resources(&deleted, &deleted, inputs.of_delete, inputs.namespace));
    findings.extend(of_files(inputs.of_delete, &deleted));
    findings
}

/// Those of `resources` whose output is not among `objects`.
fn of_resources(
    resources: &[&Arc<Object>],
    objects: &[&Arc<Object>],
    left_out: &LeftOut,
    scope: Option<&str>,
) -> Vec<Finding> {
    let rendered = LazyCell::new(|| Rendered::among(objects));
    let mut findings = Vec::new();
    for object in resources {
        let Some(renderer) = renderers::of(&object.key) else { continue };
        let (key, resource) = (&object.key, object.value());
        let is_elsewhere = scope.zip(renderer.target(&resource)).is_some_and(|(scope, target)| scope != target);
        if is_elsewhere || renderer.has_output_in(&resource, &rendered, &left_out.files) {
            continue;
        }
        let message = format!("this {} was not rendered, so what it installs was not judged", key.kind);
        let finding = Finding::unknown(Code::NotRendered, Stage::Input, key, format!("rendering:{key}"), message)
            .fixed_by(format!("check its objects in its place, from {}", renderer.render));
        findings.push(Finding { evidence: vec![Evidence::at(object, "/kind")], ..finding });
    }
    findings
}

/// `objects` are those of the same input.
pub(super) fn of_files(left_out: &LeftOut, objects: &[&Arc<Object>]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for kustomization in left_out.kustomizations.iter().filter(|it| !it.is_component()) {
        if let Some(why) = kustomization.unrendered(&left_out.files) {
            let message = format!("this kustomization was not rendered, and {why}");
            let fix = "check the output of `kubectl kustomize` in place of its folder";
            findings.push(on_file(Code::NotRendered, &kustomization.origin, message).fixed_by(fix));
        }
    }
    let rendered = LazyCell::new(|| Rendered::among(objects));
    for chart in left_out.charts.iter().filter(|chart| !rendered.has_chart(&chart.name)) {
        let message = "this Helm chart is an unrendered template, so what it installs was not judged".into();
        let fix = "check the output of `helm template` in place of its folder";
        findings.push(on_file(Code::NotRendered, &chart.origin, message).fixed_by(fix));
    }
    for origin in &left_out.helmfiles {
        let message = "this helmfile was not rendered, so what it installs was not judged".into();
        let fix = "check the output of `helmfile template` in its place";
        findings.push(on_file(Code::NotRendered, origin, message).fixed_by(fix));
    }
    findings
}

/// Workloads that are whole but for an image, and that patch no other definition.
fn without_images(inputs: &Inputs<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for patch in inputs.of_cluster.patches.iter().filter(|it| it.lacks_only_image) {
        let key = &patch.key;
        let is_elsewhere = inputs.namespace.is_some_and(|scope| *scope != *key.namespace);
        if is_elsewhere || inputs.world.objects.of_kind(&key.kind).any(|it| it.key.name == key.name) {
            continue;
        }
        let message = "a container has no image, so this workload was not judged".into();
        let finding = Finding::unknown(Code::NotRendered, Stage::Input, key, format!("rendering:{key}"), message)
            .fixed_by("check it as it is applied, with its image filled in");
        let evidence = Evidence { object: key.clone(), pointer: "/kind".into(), origin: Some(patch.origin.clone()) };
        findings.push(Finding { evidence: vec![evidence], ..finding });
    }
    findings
}
