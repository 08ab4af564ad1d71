//! What selects a node label that goes, or does not tolerate a taint that comes.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::selectors::{self, LabelMention, LabelReliance};
use crate::change::node_labels::{self, NodeLabelMove, TABLE};
use crate::json::{Value, json};
use crate::model::cluster::workload::Workload;
use crate::model::k8s::crd::Crd;
use crate::model::k8s::node::Node;
use crate::model::k8s::object::{self, Object, ObjectKey};
use crate::model::release::apis;
use crate::model::release::distro::Distro;
use crate::model::result::finding::{Code, Evidence, Finding, Outcome, Role, Stage};
use crate::model::result::report::{NotChecked, NotCheckedCode};
use crate::rehearse::checks::{CheckContext, CheckOutput};
use crate::rehearse::findings::on_workload;
use crate::simulate::scheduler::NodeConstraints;

pub(in crate::rehearse) fn check(context: &CheckContext<'_>, out: &mut CheckOutput) {
    let moves = node_labels::moves(context.before, context.after.version);
    let gone: Vec<&String> = moves.iter().filter_map(|it| it.remove_label.as_ref()).collect();
    if !moves.is_empty() {
        let nodes = [context.before, context.after].map(|world| Node::all(&world.objects));
        out.findings.extend(context.workloads.iter().filter_map(|workload| shut_out(workload, &nodes, &moves)));
    }
    let all = context.after.objects.all().chain(context.after.fetched.all());
    let customs = Vec::from_iter(all.filter(|it| is_searched(&it.key)));
    let customs = || customs.iter();
    for (old, new) in moves.iter().filter_map(|it| it.with_taint.as_ref().zip(it.add_taint.as_ref())) {
        let nodes = Node::all(&context.before.objects);
        if nodes.is_empty() || nodes.iter().flat_map(|node| &node.taints).any(|taint| taint["key"] == **old) {
            out.findings.extend(customs().filter_map(|it| repelled(it, old, new)));
        }
    }
    for (label, deprecation) in TABLE.deprecated.iter().filter(|(_, it)| it.since <= context.after.version.minor) {
        let remedy = format!("select {} instead", deprecation.instead);
        if gone.contains(&label) {
            out.findings.extend(
                customs().filter_map(|it| custom(it, label, &deprecation.instead, true)).map(|it| it.fixed_by(&remedy)),
            );
        } else if context.is_last_step()
            && (context.after.distro != Distro::Openshift || !label.starts_with("node-role"))
        {
            let advice = |workload: &Workload| {
                let message = format!("{label} is deprecated since v1.{}", deprecation.since);
                let finding = on_workload(workload, Code::LabelDeprecated, Outcome::Advice, Stage::Scheduling, message);
                selectors::worst(&workload.template()["spec"], label, None).map(|_| finding.identified_by(None, label))
            };
            let workloads =
                context.workloads.par_iter().filter(|it| it.mentions(label)).filter_map(advice).collect::<Vec<_>>();
            let others = customs().filter_map(|it| custom(it, label, &deprecation.instead, false));
            out.findings.extend(workloads.into_iter().chain(others).map(|it| it.fixed_by(&remedy)));
        }
    }
    let is_unlisted =
        |it: &Crd| context.after.is_listed && !gone.is_empty() && !context.after.fetched_for.contains(&it.key);
    let unlisted = Crd::all(&context.after.objects).filter(is_unlisted).map(|it| it.key.name.to_string());
    let message = "selectors on the old node label in objects that were not listed";
    out.not_checked.extend(NotChecked::listing(NotCheckedCode::CustomResources, message, unlisted));
}

/// Custom resources, and the two built-in kinds that may select nodes for pods that we do not see.
fn is_searched(key: &ObjectKey) -> bool {
    let is_kubernetes = || apis::ApiLifecycle::shipped().any(|it| apis::group_of(&it.version) == &*key.group);
    // Karpenter copies a node's labels to its NodeClaim.
    let is_custom = || !["", object::OWN_GROUP].contains(&&*key.group) && &*key.kind != "NodeClaim" && !is_kubernetes();
    key.is("ConfigMap") || is_runtime_class(key) || is_custom()
}

fn is_runtime_class(key: &ObjectKey) -> bool {
    (&*key.group, &*key.kind) == ("node.k8s.io", "RuntimeClass")
}

fn shut_out(workload: &Workload, [before, after]: &[Vec<Node>; 2], moves: &[&NodeLabelMove]) -> Option<Finding> {
    if !workload.mentions("node-role.kubernetes.io/") {
        return None;
    }
    let spec = workload.template()["spec"].take();
    let reach = NodeConstraints::of(&spec);
    let lost = before.iter().zip(after).find(|(old, new)| reach.can_land_on(old) && !reach.can_land_on(new));
    let removed = moves.iter().find_map(|it| it.remove_label.as_ref());
    let is_by_label = match lost {
        Some((_, node)) => !reach.selects(node),
        None if before.is_empty() && spec["nodeSelector"][removed?].is_string() => true,
        None => return None,
    };
    let (message, cause, remedy) = if is_by_label {
        (
            "node(s) didn't match Pod's node affinity/selector".into(),
            format!("the upgrade takes the label {} off the nodes", removed?),
            format!("select {} instead, and tolerate the taint of that name", TABLE.deprecated.get(removed?)?.instead),
        )
    } else {
        let taint = moves.iter().find_map(|it| it.add_taint.as_ref())?;
        let cause = format!("the upgrade puts the taint {taint} on the control plane's nodes");
        (format!("node(s) had untolerated taint {{{taint}: }}"), cause, format!("tolerate {taint} as well"))
    };
    let (outcome, impact) = match (after.iter().any(|node| reach.can_land_on(node)), workload.id.source.is("DaemonSet"))
    {
        (false, true) => (Outcome::Breaks, "it has no node left to run on, and no pod shows as Pending"),
        (false, false) => (Outcome::Breaks, "its next pod stays Pending"),
        (true, true) => (Outcome::Changes, "it creates no more pods for the control plane's nodes"),
        (true, false) => return None,
    };
    Some(
        on_workload(workload, Code::NodeLabelMoves, outcome, Stage::Scheduling, message)
            .because(Role::After, cause)
            .so(impact)
            .fixed_by(remedy),
    )
}

/// Merges the drain's findings on the same pods into this check's. The drain has the scheduler's whole message, and
/// this check the cause.
pub(in crate::rehearse) fn explain_unschedulable(findings: &mut Vec<Finding>) {
    drop_repeated_advice(findings);
    let shut_out: Vec<ObjectKey> = findings
        .iter()
        .filter(|it| it.code == Code::NodeLabelMoves && it.outcome == Outcome::Breaks)
        .map(|it| it.object.clone())
        .collect();
    let is_repeat = |it: &mut Finding| it.code == Code::PodUnschedulable && shut_out.contains(&it.object);
    let unschedulable = findings.extract_if(.., is_repeat).filter(|it| it.outcome == Outcome::Breaks);
    let messages: HashMap<ObjectKey, String> = unschedulable.map(|it| (it.object, it.message)).collect();
    for finding in findings.iter_mut().filter(|it| it.code == Code::NodeLabelMoves) {
        finding.message = messages.get(&finding.object).unwrap_or(&finding.message).clone();
    }
}

/// The last step advises on every deprecated label, though an earlier one may have spoken of it.
fn drop_repeated_advice(findings: &mut Vec<Finding>) {
    let moved = findings.iter().filter(|it| it.code == Code::NodeLabelMoves);
    let moved: HashSet<ObjectKey> = moved.map(|it| it.object.clone()).collect();
    let mut reported = HashSet::new();
    findings.retain(|it| {
        it.code != Code::LabelDeprecated || (!moved.contains(&it.object) && reported.insert(it.fingerprint.clone()))
    });
}

fn custom(object: &Object, label: &str, instead: &str, is_gone: bool) -> Option<Finding> {
    if !object.mentions(label) {
        return None;
    }
    let value = object.value();
    let LabelMention { pointer, reliance } = selectors::worst(&value, label, Some(instead))?;
    if !is_gone || reliance == LabelReliance::Slight {
        let message = format!("{pointer} names the label {label}, which is deprecated");
        return Some(
            on_field(object, pointer, Code::LabelDeprecated, Outcome::Advice, message).identified_by(None, label),
        );
    }
    let (outcome, impact) = match reliance {
        LabelReliance::Avoids => {
            (Outcome::Changes, "a selector against it no longer leaves out the control plane's nodes")
        }
        _ => (Outcome::Breaks, "a selector on it matches no node"),
    };
    let message = format!("{pointer} names the label {label}, which the upgrade takes off the nodes");
    Some(unsimulated(object, pointer, outcome, message).identified_by(None, label).so(impact))
}

/// It asks for the control plane's nodes, and tolerates only the taint that they have had so far.
fn repelled(object: &Object, old: &str, new: &str) -> Option<Finding> {
    if !object.mentions(old) {
        return None;
    }
    let pointer = stale_tolerations(&object.value(), "", [old, new])?;
    let message =
        format!("{pointer} does not tolerate the taint {new}, which the upgrade puts on the nodes it selects");
    let finding = unsimulated(object, pointer, Outcome::Breaks, message).identified_by(None, new);
    Some(finding.so("its next pod stays Pending").fixed_by(format!("tolerate {new} as well")))
}

/// The pointer to tolerations that cover the old taint and not the new. Each of the two names is a taint's and a
/// label's.
fn stale_tolerations(value: &Value, pointer: &str, names: [&str; 2]) -> Option<String> {
    let in_field = |(name, field): (&str, &Value)| {
        let lower = name.to_ascii_lowercase();
        let Some(prefix) = lower.strip_suffix("tolerations") else {
            if selectors::is_idle(name) {
                return None;
            }
            return stale_tolerations(field, &selectors::below(pointer, name), names);
        };
        let reach = NodeConstraints::of(&json!({"tolerations": field}));
        let tolerated = names.map(|key| reach.tolerates(&json!({"key": key, "effect": "NoSchedule"})));
        // `controlPlaneTolerations` goes with `controlPlaneNodeSelector`.
        let is_beside = |other: &str| selectors::is_selecting(other) && other.to_ascii_lowercase().starts_with(prefix);
        let beside: Value =
            value.entries().filter(|(other, _)| is_beside(other)).map(|(k, v)| (k, v.clone())).collect();
        (tolerated == [true, false] && names.iter().any(|label| selectors::requires(&beside, label)))
            .then(|| selectors::below(pointer, name))
    };
    let mut items = value.items().iter().enumerate();
    let in_items = items.find_map(|(index, item)| stale_tolerations(item, &format!("{pointer}/{index}"), names));
    in_items.or_else(|| value.entries().find_map(in_field))
}

/// For a move that reaches pods only by way of a program that we do not run.
fn unsimulated(object: &Object, pointer: String, outcome: Outcome, message: String) -> Finding {
    let (outcome, uncertainty) = match &object.key {
        key if key.is("ConfigMap") => (Outcome::AtRisk, "what reads that text is not known"),
        key if is_runtime_class(key) => (outcome, "that holds for the pods that name this class, if there are any"),
        _ => (outcome, "what its controller does with that is not simulated"),
    };
    on_field(object, pointer, Code::NodeLabelMoves, outcome, message).uncertain(uncertainty)
}

fn on_field(object: &Object, pointer: String, code: Code, outcome: Outcome, message: String) -> Finding {
    let evidence = vec![Evidence::at(object, pointer)];
    Finding { evidence, ..Finding::new(code, outcome, Stage::Api, object.key.clone(), message) }
}
