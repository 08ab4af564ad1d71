//! Charts, kustomizations and GitOps resources whose output is not in the input.

use std::cell::LazyCell;
use std::path::Path;
use std::sync::Arc;

use super::renderers::{self, RenderedByMarks};
use super::repositories::GitOpsRepositories;
use super::{CheckInputs, is_workload, on_file};
use crate::model::k8s::custom_workload::{borrowed_template, is_rollout};
use crate::model::k8s::object::Object;
use crate::model::result::finding::{Code, Evidence, Finding, Stage};
use crate::sources::left_out::LeftOutInput;

pub(super) fn findings(inputs: &CheckInputs<'_>) -> Vec<Finding> {
    let objects = &inputs.world.objects;
    let mut findings = Vec::new();
    // A cluster that has stored such a resource has its workloads too.
    let is_manifest =
        |it: &&Arc<Object>| renderers::of(&it.key).is_some() && !objects.definitions(&it.key).any(|it| it.from_server);
    let resources = Vec::from_iter(objects.custom().filter(is_manifest).flat_map(|it| objects.definitions(&it.key)));
    let left_out = inputs.of_cluster;
    let needs_marks = !resources.is_empty() || !left_out.charts.is_empty();
    let definitions = objects.all().flat_map(|it| objects.definitions(&it.key));
    let all = if needs_marks { Vec::from_iter(definitions) } else { Vec::new() };
    findings.extend(of_resources(&resources, &all, left_out, inputs.namespace));
    findings.extend(of_files(left_out, &all));
    findings.extend(without_images(inputs));
    findings.extend(rollouts_without_pods(inputs));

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

/// A finding for each of `resources` whose output is not among `objects`.
fn of_resources(
    resources: &[&Arc<Object>],
    objects: &[&Arc<Object>],
    left_out: &LeftOutInput,
    scope: Option<&str>,
) -> Vec<Finding> {
    let rendered = LazyCell::new(|| RenderedByMarks::among(objects));
    let repositories = LazyCell::new(|| GitOpsRepositories::among(resources, objects));
    let mut findings = Vec::new();
    for object in resources {
        let Some(renderer) = renderers::of(&object.key) else { continue };
        let key = &object.key;
        let resource = object.value();
        let is_elsewhere = scope.zip(renderer.target(&resource)).is_some_and(|(scope, target)| scope != target);
        // Marks do not tell one environment's output from another's, so then only what is beside it counts.
        let is_other_environment = |it: &&Arc<Object>| it.key == *key && it.field("spec") != resource["spec"];
        let has_output = if resources.iter().any(is_other_environment) {
            renderer.has_marked(&resource, &RenderedByMarks::among(&beside(object, objects)))
        } else {
            renderer.has_marked(&resource, &rendered)
        };
        if is_elsewhere
            || has_output
            || renderer.has_plain_sources(&resource, &rendered, &left_out.files, &repositories)
        {
            continue;
        }
        let message = format!("this {} was not rendered, so what it installs was not judged", key.kind);
        let finding = Finding::unknown(Code::NotRendered, Stage::Input, key, format!("rendering:{key}"), message)
            .fixed_by(format!("check its objects in its place, from {}", renderer.render));
        findings.push(Finding { evidence: vec![Evidence::at(object, "/kind")], ..finding });
    }
    findings
}

fn file_of(object: &Object) -> Option<&Path> {
    object.origin.as_ref().map(|origin| Path::new(&*origin.file))
}

/// The objects in the folder of `resource`, and under it.
fn beside<'a>(resource: &Object, objects: &[&'a Arc<Object>]) -> Vec<&'a Arc<Object>> {
    let Some(folder) = file_of(resource).and_then(Path::parent) else { return Vec::new() };
    objects.iter().copied().filter(|it| file_of(it).is_some_and(|file| file.starts_with(folder))).collect()
}

/// A finding for each unrendered kustomization, chart and helmfile. `objects` are those of the same
/// input.
pub(super) fn of_files(left_out: &LeftOutInput, objects: &[&Arc<Object>]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for kustomization in left_out.kustomizations.iter().filter(|it| !it.is_component()) {
        if let Some(why) = kustomization.unrendered(&left_out.files) {
            let message = format!("this kustomization was not rendered, and {why}");
            let fix = "check the output of `kubectl kustomize` in place of its folder";
            findings.push(on_file(Code::NotRendered, &kustomization.origin, message).fixed_by(fix));
        }
    }
    // A template with no action in it is read as it stands, and says nothing of the others.
    let templates =
        Vec::from_iter(left_out.charts.iter().map(|it| Path::new(&*it.origin.file).with_file_name("templates")));
    let is_output =
        |it: &&Arc<Object>| !file_of(it).is_some_and(|file| templates.iter().any(|it| file.starts_with(it)));
    let rendered = LazyCell::new(|| RenderedByMarks::among(&Vec::from_iter(objects.iter().copied().filter(is_output))));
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

/// Workloads with a selector and no whole container, that patch no other definition.
fn without_images(inputs: &CheckInputs<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for patch in inputs.of_cluster.patches.iter().filter(|it| it.has_selector) {
        let key = &patch.key;
        let is_elsewhere = inputs.namespace.is_some_and(|scope| *scope != *key.namespace);
        if is_elsewhere || inputs.world.objects.of_kind(&key.kind).any(|it| it.key.name == key.name) {
            continue;
        }
        let message = "it has no containers, or one with no image, so this workload was not judged".into();
        let finding = Finding::unknown(Code::NotRendered, Stage::Input, key, format!("rendering:{key}"), message)
            .fixed_by("check it as it is applied, with its image filled in");
        let evidence = Evidence { object: key.clone(), pointer: "/kind".into(), origin: Some(patch.origin.clone()) };
        findings.push(Finding { evidence: vec![evidence], ..finding });
    }
    findings
}

/// Argo Rollouts in manifests whose pod template is not whole, or is that of a Deployment which the input lacks.
fn rollouts_without_pods(inputs: &CheckInputs<'_>) -> Vec<Finding> {
    let objects = &inputs.world.objects;
    let mut findings = Vec::new();
    for rollout in objects.custom().filter(|it| is_rollout(&it.key)) {
        let key = &rollout.key;
        let is_elsewhere = inputs.namespace.is_some_and(|scope| *scope != *key.namespace);
        if is_elsewhere || objects.definitions(key).any(|it| it.from_server || is_workload(it)) {
            continue;
        }
        let (message, fix) = match borrowed_template(rollout) {
            Some(lender) if objects.get(&lender).is_some() => continue,
            Some(lender) => (format!("its workloadRef names {lender}, which the input lacks"), "add that to the input"),
            None => (
                "it has no containers, or one with no image".into(),
                "check it as it is applied, with its image filled in",
            ),
        };
        let message = format!("{message}, so this workload was not judged");
        let finding = Finding::unknown(Code::NotRendered, Stage::Input, key, format!("rendering:{key}"), message);
        findings.push(Finding { evidence: vec![Evidence::at(rollout, "/kind")], ..finding.fixed_by(fix) });
    }
    findings
}
