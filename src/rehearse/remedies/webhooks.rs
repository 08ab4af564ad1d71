//! A webhook that has to answer before its own backend can start.

use std::collections::{BTreeMap, BTreeSet};

use super::RemedyContext;
use crate::json::{Value, json};
use crate::model::k8s::object::ObjectKey;
use crate::model::release::kubernetes::Behaviour;
use crate::model::result::finding::Finding;
use crate::model::result::remedy::{EditAction, Remedy, RemedyEdit};
use crate::simulate::admission::webhooks::UnreachableCause;
use crate::simulate::fate::RefusalReason;

/// Exempts the backend's namespace. Every webhook that traps the workload has to let it go, or the next one traps it
/// still.
pub(super) fn exemption(context: &RemedyContext<'_>, finding: &Finding) -> Option<Remedy> {
    if !context.today.world.version.has(Behaviour::NamespaceNameLabel) {
        return None;
    }
    let (_, fate) = context.workload(finding)?;
    let mut traps: BTreeMap<(&ObjectKey, &str), BTreeSet<&str>> = BTreeMap::new();
    for refusal in &fate.path().refusals {
        if let RefusalReason::WebhookDown(webhook, UnreachableCause::Deadlock(deadlock)) = &refusal.reason {
            traps.entry((&webhook.configuration, &webhook.name)).or_default().insert(deadlock.trapped_namespace());
        }
    }
    let edits = traps.iter().map(|((configuration, name), spared)| exempting(context, configuration, name, spared));
    let edits: Vec<RemedyEdit> = edits.collect::<Option<_>>()?;
    let namespaces = Vec::from_iter(BTreeSet::from_iter(traps.values().flatten().copied())).join(" and ");
    let (whose, sees) = match edits.len() {
        0 => return None,
        1 => ("the webhook's namespaceSelector".into(), "the webhook then sees"),
        count => (format!("the namespaceSelector of {count} webhooks"), "they then see"),
    };
    let summary = format!("exempt namespace {namespaces} in {whose}");
    Some(Remedy::new(summary, edits).weakening(format!("{sees} nothing in {namespaces}")))
}

fn exempting(
    context: &RemedyContext<'_>,
    configuration: &ObjectKey,
    name: &str,
    spared: &BTreeSet<&str>,
) -> Option<RemedyEdit> {
    let configuration = context.editable(configuration)?;
    let stored = configuration.value()["webhooks"].take();
    let own = stored.items().iter().find(|it| it["name"] == name)?;
    let others = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": spared});
    let expressions: Value =
        own["namespaceSelector"]["matchExpressions"].items().iter().cloned().chain([others]).collect();
    let patch = json!({"webhooks": [{"name": name, "namespaceSelector": {"matchExpressions": expressions}}]});
    Some(RemedyEdit::of(configuration, EditAction::Patch(patch.into())))
}
