//! How one workload's failure spreads to others, through the Services that the API server calls.
//!
//! A webhook that fails closed refuses other pods once its backend is gone, perhaps another webhook's backend.

pub(crate) mod api_extensions;
pub(crate) mod backends;
pub(crate) mod cluster_services;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use self::backends::{BackendHealth, CascadeStart};
use super::state::SimulatedWorld;
use crate::model::k8s::object::ObjectKey;
use crate::model::release::version::Version;
use crate::model::result::finding::Stage;
use crate::simulate::admission::webhooks::{UnreachableCause, Webhook, WebhookDeadlock};
use crate::simulate::fate::{Fate, MissingFact, RefusalReason};

#[derive(Clone)]
pub(super) struct WebhookOutage {
    webhook: Arc<Webhook>,
    health: BackendHealth,
}

/// A webhook's health, given the fates of its backend as they stand.
pub(super) fn health(
    state: &SimulatedWorld,
    start: CascadeStart<'_>,
    webhook: &Webhook,
    serving: &[usize],
) -> BackendHealth {
    match backends::health(state, start, webhook.service.as_ref(), serving) {
        down @ BackendHealth::Down(_) => down,
        other => backends::standing_loss(state, start, webhook.client(), serving).map_or(other, BackendHealth::Down),
    }
}

pub(super) fn settle(state: &mut SimulatedWorld, start: CascadeStart<'_>) {
    let mut seen = HashSet::new();
    let called = state.fates.iter().flat_map(Fate::webhooks);
    let guards = Vec::from_iter(called.filter(|it| it.fails_closed && seen.insert(Arc::as_ptr(it))).cloned());
    let callers = callers(state);
    let guard = |webhook: Arc<Webhook>| {
        let known = state.outages.iter().rfind(|outage| outage.webhook.is(&webhook));
        (
            backends::of(state, webhook.service.as_ref()),
            known.map_or(BackendHealth::Up, |it| it.health.clone()),
            webhook,
        )
    };
    let mut guards: Vec<_> = guards.into_iter().map(guard).collect();
    let mut by_namespace: HashMap<Arc<str>, Vec<usize>> = HashMap::new();
    for (at, (.., webhook)) in guards.iter().enumerate() {
        webhook.service.iter().for_each(|service| by_namespace.entry(service.namespace.clone()).or_default().push(at));
    }
    let mut open = BTreeSet::from_iter(0..guards.len());
    // Health only ever gets worse, so this ends.
    while !open.is_empty() {
        let mut worse = Vec::new();
        for at in std::mem::take(&mut open) {
            let (serving, known, webhook) = &mut guards[at];
            if matches!(known, BackendHealth::Down(_)) {
                continue;
            }
            let health = health(state, start, webhook, serving);
            if health != BackendHealth::Up && health != *known {
                known.clone_from(&health);
                worse.push(WebhookOutage { webhook: webhook.clone(), health });
            }
        }
        for outage in worse {
            let struck = callers.get(&name_of(&outage.webhook)).map_or(&[][..], Vec::as_slice);
            struck.iter().for_each(|&index| outage.strike(&mut state.fates[index], state.world.version));
            // A webhook's health hangs only on the fates in its Service's namespace.
            let namespaces: HashSet<&str> = struck.iter().map(|&index| state.workloads[index].namespace()).collect();
            open.extend(namespaces.into_iter().filter_map(|namespace| by_namespace.get(namespace)).flatten());
            state.outages.push(outage);
        }
    }
}

fn name_of(webhook: &Webhook) -> (ObjectKey, String) {
    (webhook.configuration.clone(), webhook.name.clone())
}

/// For each webhook, the positions of the fates in which it is called.
fn callers(state: &SimulatedWorld) -> HashMap<(ObjectKey, String), Vec<usize>> {
    let mut callers: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, fate) in state.fates.iter().enumerate() {
        for webhook in fate.paths.iter().flat_map(|path| &path.webhooks) {
            let known = callers.entry(name_of(webhook)).or_default();
            known.extend((known.last() != Some(&index)).then_some(index));
        }
    }
    callers
}

/// Starts the cascade again from the moment at which a roll has taken these webhooks' last replicas.
pub(super) fn lock(
    state: &mut SimulatedWorld,
    start: CascadeStart<'_>,
    deadlocks: Vec<(Arc<Webhook>, WebhookDeadlock)>,
) {
    for (webhook, deadlock) in deadlocks {
        let loss = UnreachableCause::Deadlock(deadlock.clone());
        WebhookOutage { webhook: webhook.clone(), health: BackendHealth::Down(loss.clone()) }.befall(state);
        let Some(network) = &deadlock.network else { continue };
        let refusal = webhook.unreachable_message(state.world.version, &loss);
        let message = format!("no node can take it, since new nodes get no pod of {network}: {refusal}");
        for index in backends::of(state, webhook.service.as_ref()) {
            for path in state.fates[index].paths.iter_mut().filter(|path| path.refusals.is_empty()) {
                path.refuse(RefusalReason::WebhookDown(webhook.clone(), loss.clone()), message.clone());
            }
        }
    }
    settle(state, start);
}

impl WebhookOutage {
    fn befall(self, state: &mut SimulatedWorld) {
        state.fates.iter_mut().for_each(|fate| self.strike(fate, state.world.version));
        state.outages.push(self);
    }

    pub(super) fn strike(&self, fate: &mut Fate, version: Version) {
        let webhook = &self.webhook;
        for path in fate.paths.iter_mut().filter(|path| path.webhooks.iter().any(|called| called.is(webhook))) {
            match &self.health {
                BackendHealth::Down(loss) if !path.perhaps_skipped.contains(&webhook.name) => {
                    let message = webhook.unreachable_message(version, loss);
                    path.refuse(RefusalReason::WebhookDown(webhook.clone(), loss.clone()), message);
                }
                _ => {
                    path.trace_log.note(Stage::Admission, || {
                        format!("UNKNOWN: webhook {:?} may refuse it for want of a backend", webhook.name)
                    });
                    path.note_missing(MissingFact::Webhook(webhook.name.clone()));
                }
            }
        }
    }
}
