//! The LimitRanger plugin: default requests and limits, and bounds on them.
//!
//! Follows kubernetes/kubernetes `plugin/pkg/admission/limitranger/admission.go`.

use std::collections::HashMap;

use super::field_errors::aggregate;
use crate::json::{self, Value, json};
use crate::model::cluster::world::World;
use crate::model::k8s::object::ObjectKey;
use crate::model::k8s::pod::{self, LIMIT_RANGER};
use crate::model::k8s::resource_amounts::{self, ResourceAmounts};
use crate::model::k8s::views;
use crate::model::k8s::views::resource_limits::{LimitRange, LimitRangeItem, LimitType};
use crate::model::release::kubernetes::Behaviour;
use crate::model::release::version::Version;
use crate::model::result::finding::Stage;
use crate::quantity::Quantity;
use crate::simulate::fate::{FatePath, RefusalReason};

/// The items of each LimitRange in a World, by namespace.
pub(super) struct LimitRanges<'a> {
    by_namespace: HashMap<&'a str, Vec<(&'a ObjectKey, Vec<LimitRangeItem>)>>,
    version: Version,
}

impl<'a> LimitRanges<'a> {
    pub(super) fn new(world: &'a World) -> Self {
        let mut by_namespace: HashMap<_, Vec<_>> = HashMap::new();
        for range in world.objects.of_kind("LimitRange") {
            let mut limits = views::read::<LimitRange>(&range.value()).spec.limits;
            // The server takes missing defaults from the bounds as it stores a range.
            for limit in limits.iter_mut().filter(|limit| limit.r#type == LimitType::Container) {
                json::fill(&mut limit.default.0, limit.max.0.clone());
                json::fill(&mut limit.default_request.0, limit.default.0.clone());
                json::fill(&mut limit.default_request.0, limit.min.0.clone());
            }
            by_namespace.entry(&*range.key.namespace).or_default().push((&range.key, limits));
        }
        Self { by_namespace, version: world.version }
    }

    fn of(&self, namespace: &str) -> &[(&'a ObjectKey, Vec<LimitRangeItem>)] {
        self.by_namespace.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// Gives each container the requests and limits that it lacks, and notes them in an annotation.
    pub(super) fn fill(&self, namespace: &str, pod: &mut Value, path: &mut FatePath) {
        for (key, limits) in self.of(namespace) {
            let mut defaults = json!({});
            let mut notes = Vec::new();
            for limit in limits.iter().rev().filter(|limit| limit.r#type == LimitType::Container) {
                json::fill(&mut defaults["requests"], limit.default_request.0.clone());
                json::fill(&mut defaults["limits"], limit.default.0.clone());
            }
            for (list, noun) in [("containers", "container"), ("initContainers", "init container")] {
                let containers = pod.slot(&["spec"]).get_mut(list).into_iter().flat_map(Value::items_mut);
                for (index, container) in containers.enumerate() {
                    let name = container["name"].text().to_owned();
                    for (side, word) in [("requests", "request"), ("limits", "limit")] {
                        let mut filled = Vec::new();
                        for (resource, amount) in defaults[side].entries() {
                            let own = container.slot(&["resources", side, resource]);
                            if own.is_null() {
                                *own = amount.clone();
                                filled.push(resource);
                            }
                        }
                        if !filled.is_empty() {
                            notes.push(format!("{} {word} for {noun} {name}", filled.join(", ")));
                        }
                        if side != "limits" {
                            continue;
                        }
                        for error in filled.iter().filter_map(|it| self.request_over_limit(&container["resources"], it))
                        {
                            let reason = RefusalReason::LimitRange { range: (*key).clone(), is_by_default: true };
                            path.refuse(reason, format!("spec.{list}[{index}].resources.requests: {error}"));
                        }
                    }
                }
            }
            if !notes.is_empty() {
                path.trace_log.note(Stage::Admission, || format!("{key} sets {}", notes.join("; ")));
                *pod.slot(&["metadata", "annotations", LIMIT_RANGER]) = format!("{PREFIX}{}", notes.join("; ")).into();
            }
        }
    }

    fn request_over_limit(&self, resources: &Value, name: &str) -> Option<String> {
        let request = Quantity::of(&resources["requests"][name])?;
        let limit = Quantity::of(&resources["limits"][name])?;
        let amount =
            if self.version.has(Behaviour::LimitErrorNamesLimit) { format!(" of {limit}") } else { String::new() };
        let error = format!("Invalid value: \"{request}\": must be less than or equal to {name} limit{amount}");
        request.exceeds(limit).then_some(error)
    }

    /// A pod's requests or limits in all, as this release adds them up.
    fn total(&self, pod: &Value, side: &str) -> ResourceAmounts {
        if !self.version.has(Behaviour::PodRangeNeedsEveryContainer) {
            return resource_amounts::of_pod(pod, side);
        }
        let amounts = |list: &str| {
            Vec::from_iter(pod["spec"][list].items().iter().map(|it| Quantity::all(&it["resources"][side])))
        };
        let of_containers = amounts("containers");
        let mut total = ResourceAmounts::new();
        for amounts in &of_containers {
            resource_amounts::add(&mut total, amounts, 1);
        }
        total.retain(|name, _| of_containers.iter().all(|amounts| amounts.contains_key(name)));
        for sum in total.values_mut() {
            *sum = sum.in_decimal();
        }
        for (name, amount) in amounts("initContainers").into_iter().flatten() {
            if total.get(&name).is_none_or(|sum| amount.exceeds(*sum)) {
                total.insert(name, amount);
            }
        }
        total
    }

    pub(super) fn validate(&self, namespace: &str, pod: &Value, path: &mut FatePath) {
        for (key, limits) in self.of(namespace) {
            let mut errors = Vec::new();
            for limit in limits {
                match limit.r#type {
                    LimitType::Container => {
                        let lists = ["containers", "initContainers"].map(|list| pod["spec"][list].items());
                        for resources in lists.into_iter().flatten().map(|container| &container["resources"]) {
                            errors.extend(breaches(
                                limit,
                                &["requests", "limits"].map(|it| Quantity::all(&resources[it])),
                            ));
                        }
                    }
                    LimitType::Pod => {
                        errors.extend(breaches(limit, &["requests", "limits"].map(|it| self.total(pod, it))))
                    }
                    _ => {}
                }
            }
            let end = if self.version.has(Behaviour::LimitRangeErrorsEndBare) { "" } else { "." };
            if let Some(message) = aggregate(errors.into_iter().map(|error| error + end).collect()) {
                path.refuse(RefusalReason::LimitRange { range: (*key).clone(), is_by_default: false }, message);
            }
        }
    }
}

/// How the plugin's annotation starts.
const PREFIX: &str = "LimitRanger plugin set: ";

/// How a container's or a pod's amounts break one item of a range, in the server's words.
fn breaches(limit: &LimitRangeItem, amounts: &[ResourceAmounts; 2]) -> Vec<String> {
    let [requests, limits] = amounts;
    let per = if limit.r#type == LimitType::Pod { "Pod" } else { "Container" };
    let mut errors = Vec::new();
    let bounds = [
        (&limit.min, "minimum", [("request", requests), ("limit", limits)]),
        (&limit.max, "maximum", [("limit", limits), ("request", requests)]),
    ];
    for (list, word, sides) in bounds {
        for (name, bound) in Quantity::all(&list.0) {
            let is_outside = |it: &&Quantity| if word == "minimum" { bound.exceeds(**it) } else { it.exceeds(bound) };
            let outside = sides.iter().find_map(|(side, all)| Some((side, all.get(&name).filter(is_outside)?)));
            let (needed, given) = sides[0];
            let fault = if given.contains_key(&name) {
                outside.map(|(side, amount)| format!(", but {side} is {amount}"))
            } else {
                Some(format!(".  No {needed} is specified"))
            };
            errors.extend(fault.map(|fault| format!("{word} {name} usage per {per} is {bound}{fault}")));
        }
    }
    for (name, most) in Quantity::all(&limit.max_limit_request_ratio.0) {
        let fault = match [requests, limits].map(|all| all.get(&name).map_or(0, |it| it.thousandths()) as f64) {
            [0.0, _] => "no request is specified or request is 0".into(),
            [_, 0.0] => "no limit is specified or limit is 0".into(),
            [request, limit] if limit / request * 1000.0 > most.thousandths() as f64 => {
                format!("provided ratio is {:.6}", limit / request)
            }
            _ => continue,
        };
        errors.push(format!("{name} max limit to request ratio per {per} is {most}, but {fault}"));
    }
    errors
}

/// Takes out of a stored pod what its annotation says that a range filled in.
pub(super) fn undo(pod: &mut Value) {
    let Some(note) = pod.remove(&["metadata", "annotations", LIMIT_RANGER]) else { return };
    for part in note.text().strip_prefix(PREFIX).into_iter().flat_map(|parts| parts.split("; ")) {
        let sides = [(" request for ", "requests"), (" limit for ", "limits")];
        let found = sides.iter().find_map(|(words, side)| Some((part.split_once(words)?, side)));
        let Some(((resources, container), side)) = found else { continue };
        for container in pod::containers_mut(pod).filter(|it| container.rsplit(' ').next() == it["name"].as_str()) {
            for resource in resources.split(", ") {
                container.remove(&["resources", side, resource]);
            }
        }
    }
}
