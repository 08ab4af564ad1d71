//! Finds the objects that meet defects' conditions.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::defects::PresentDefect;
use crate::json::redacted::REDACTED;
use crate::json::{Value, json};
use crate::model::cluster::image::{ImageContents, InodeKind};
use crate::model::cluster::workload::Workload;
use crate::model::data::condition::ConditionVariables;
use crate::model::k8s::object::{Object, ObjectKey};
use crate::model::k8s::pod;
use crate::model::result::finding::{Evidence, Outcome};
use crate::model::result::report::{NotChecked, NotCheckedCode};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::evidence_of;
use crate::simulate::scheduler::EligibleNodes;

/// A snapshot does not have the values of these fields.
const FREE_TEXT: [&str; 3] = [".value", ".command", ".args"];
const BATCH: usize = 256;

/// Evaluates known defects' conditions on the cluster's objects.
pub(super) struct DefectSearch<'a> {
    pub(super) context: &'a CheckContext<'a>,
    pub(super) eligible: &'a EligibleNodes<'a>,
}

/// An object that meets a defect's condition.
pub(super) struct AffectedObject {
    pub(super) object: ObjectKey,
    pub(super) container: Option<String>,
    pub(super) evidence: Vec<Evidence>,
    /// The machine group that has the defect, or `None` for a defect that is not about nodes.
    pub(super) place: Option<usize>,
    /// It has no node to go to that is free of the defect.
    pub(super) is_everywhere: bool,
}

/// What a defect's condition says of an object that it does not rule out.
enum ConditionResult {
    Met(AffectedObject),
    WantsConfig(String),
    WantsFiles(String),
    Undecided(String),
}

impl DefectSearch<'_> {
    /// The affected objects of each defect, in the same order.
    pub(super) fn run(&self, defects: &[PresentDefect<'_>], out: &mut CheckOutput) -> Vec<Vec<AffectedObject>> {
        let mut answers: Vec<(usize, ConditionResult)> = Vec::new();
        let kinds: BTreeSet<&String> = defects.iter().flat_map(|it| &it.defect.kinds).collect();
        for kind in kinds {
            let mut open: Vec<_> =
                defects.iter().enumerate().filter(|(_, it)| it.defect.kinds.contains(kind)).collect();
            let (group, name) = kind.rsplit_once('/').unwrap_or(("", kind));
            let key = ObjectKey::new(&format!("{group}/v1"), name, "", "");
            let can_break = open.iter().any(|(_, it)| it.early_fix.is_none() && it.defect.outcome == Outcome::Breaks);
            let objects: Vec<_> = if can_break {
                self.context.applied.objects.of_group(&key.group, name).collect()
            } else {
                self.context.applied.objects.for_hints(&key.group, name).collect()
            };
            let count = if kind == "Pod" { self.context.workloads.len() } else { objects.len() };
            // One hit is enough for advice on the patch to take, so the rest is spared that search.
            for start in (0..count).step_by(BATCH) {
                let batch = (start..count.min(start + BATCH)).into_par_iter().map_init(
                    ConditionVariables::new,
                    |root, index| match kind.as_str() {
                        "Pod" => self.of_workload(&open, &self.context.workloads[index], root),
                        _ => self.of_object(&open, objects[index], root),
                    },
                );
                let found: Vec<_> = batch.flatten_iter().collect();
                let is_met =
                    |number: usize| found.iter().any(|(of, it)| *of == number && matches!(it, ConditionResult::Met(_)));
                open.retain(|(number, it)| it.early_fix.is_none() || !is_met(*number));
                answers.extend(found);
                if open.is_empty() {
                    break;
                }
            }
        }
        let mut hits = Vec::from_iter(defects.iter().map(|_| Vec::new()));
        let mut undecided = Vec::new();
        for (number, answer) in answers {
            let why = match answer {
                ConditionResult::Met(hit) => {
                    hits[number].push(hit);
                    continue;
                }
                _ if defects[number].early_fix.is_some() => continue,
                ConditionResult::WantsConfig(image) => {
                    out.wanted_images.configs.insert(image);
                    "the image's config was not read: run without --offline".into()
                }
                ConditionResult::WantsFiles(image) => {
                    out.wanted_images.contents.insert(image);
                    "the image's layers were not read: run without --offline".into()
                }
                ConditionResult::Undecided(why) => why,
            };
            undecided.push(format!("{} ({why})", defects[number].defect.id));
        }
        out.not_checked.extend(NotChecked::listing(NotCheckedCode::Defects, "known defects", undecided));
        hits
    }

    fn of_object(
        &self,
        open: &[(usize, &PresentDefect<'_>)],
        object: &Object,
        root: &ConditionVariables<'_>,
    ) -> Vec<(usize, ConditionResult)> {
        let mut value = object.value();
        *value.slot(&["metadata", "managedFields"]) = object.managers().unwrap_or_default();
        let bindings = root.with(&[("object", &value)]);
        let has_it = |index: &usize| !object.key.is("Node") || self.eligible.groups[*index].has_host(&object.key.name);
        let answer = |present: &PresentDefect<'_>| {
            let place = *present.places.keys().find(|place| place.as_ref().is_none_or(has_it))?;
            let evidence = vec![Evidence::at(object, "")];
            let hit =
                AffectedObject { object: object.key.clone(), container: None, evidence, place, is_everywhere: true };
            match present.defect.when.is_met(&bindings) {
                Ok(true) => Some(ConditionResult::Met(hit)),
                Ok(false) => None,
                Err(why) => Some(ConditionResult::Undecided(why)),
            }
        };
        open.iter().filter_map(|(number, present)| Some((*number, answer(present)?))).collect()
    }

    fn of_workload(
        &self,
        open: &[(usize, &PresentDefect<'_>)],
        workload: &Workload,
        root: &ConditionVariables<'_>,
    ) -> Vec<(usize, ConditionResult)> {
        let pod = workload.template();
        let images = &self.context.applied.images;
        let of_pod = root.with(&[("object", &pod)]);
        let containers: Vec<_> = pod::containers(&pod).map(|it| (it, of_pod.with(&[("container", it.json)]))).collect();
        let is_about_nodes = open.iter().any(|(_, present)| !present.places.contains_key(&None));
        let reached = if is_about_nodes { self.eligible.groups_for(&pod) } else { Vec::new() };
        let mut answers = Vec::new();
        for &(number, present) in open {
            let when = &present.defect.when;
            let places = &present.places;
            let Some(&place) = places.keys().find(|place| place.is_none_or(|index| reached.contains(&index))) else {
                continue;
            };
            let is_everywhere = place.is_none()
                || workload.id.source.is("DaemonSet")
                || reached.iter().all(|index| places.contains_key(&Some(*index)));
            let judge = |bindings: &ConditionVariables<'_>, container: Option<&str>| match when.is_met(bindings) {
                Ok(true) => Some(ConditionResult::Met(AffectedObject {
                    object: workload.owner.clone(),
                    container: container.map(String::from),
                    evidence: evidence_of(workload),
                    place,
                    is_everywhere,
                })),
                Ok(false) if FREE_TEXT.iter().any(|field| when.mentions(field)) && workload.mentions(REDACTED) => {
                    Some(ConditionResult::Undecided("a snapshot lacks the values".into()))
                }
                Ok(false) => None,
                Err(why) => Some(ConditionResult::Undecided(why)),
            };
            if !when.reads("container") && !when.reads("image") {
                answers.extend(judge(&of_pod, None).map(|it| (number, it)));
                continue;
            }
            for (container, bindings) in &containers {
                let name = Some(container.name());
                let image = container.image();
                let facts = match (when.reads("image"), when.mentions("image.links")) {
                    (false, _) => Ok(None),
                    (true, true) => match images.contents(image) {
                        Some(Ok(contents)) => Ok(Some(json!({"links": links(contents)}))),
                        _ => Err(ConditionResult::WantsFiles(image.into())),
                    },
                    (true, false) => images
                        .runtimes(image)
                        .map(|it| Some(json!(it)))
                        .ok_or_else(|| ConditionResult::WantsConfig(image.into())),
                };
                let answer = match facts {
                    Ok(None) => judge(bindings, name),
                    Ok(Some(facts)) => judge(&bindings.with(&[("image", &facts)]), name),
                    // The rest of the condition may rule it out, whatever the image is.
                    Err(want) => when.is_met(bindings).map_or(Some(want), |_| judge(bindings, name)),
                };
                answers.extend(answer.map(|it| (number, it)));
            }
        }
        answers
    }
}

/// `/etc` and the links in it, each with its target.
fn links(contents: &ImageContents) -> Value {
    let link = |path| match &contents.files.get(path)?.kind {
        InodeKind::Link(target) => Some((path, Value::from(&**target))),
        _ => None,
    };
    contents.beneath("/etc").chain(["/etc"]).filter_map(link).collect()
}
