//! Whether a namespace's quotas have room: for a replacement, for more replicas, and for a rollout's surge.
//!
//! A pod that is replaced gives back its share first. It counts until it has stopped, but its controller tries again.

use std::collections::HashMap;
use std::sync::Arc;

use super::backends::Start;
use super::state::State;
use crate::model::json;
use crate::model::live_pod::Phase;
use crate::model::measure::{Measure, Measures, add};
use crate::model::node::Node;
use crate::model::rollout::Strategy;
use crate::model::workload::{self, Workload};
use crate::simulate::admission::quota::{Charge, EVERY_POD, Quota, Quotas};
use crate::simulate::fate::{Reason, Shortage};
use crate::simulate::scheduler::Reach;

/// No more of a workload's pods are presumed to run.
const MOST_PRESUMED: u64 = 10_000;
const PRESUMED: &str = "the input has no pods, so every replica is taken to run";
const SHARED: &str = "several workloads grow, and whichever comes last finds no room";
const PASSING: &str = "other pods may have ended by the time that it runs";

/// The pods of one namespace.
#[derive(Default)]
struct Holdings {
    /// By workload.
    pods: HashMap<usize, Vec<Arc<Charge>>>,
    finished: Vec<Arc<Charge>>,
    /// Those whose owner the change deletes.
    deleted: Vec<Arc<Charge>>,
}

/// One workload under one quota.
struct Tenant<'a> {
    index: usize,
    /// The pods that it keeps once it is scaled down, and what they take in all.
    pods: Vec<&'a Measures>,
    taken: Measures,
    /// What its next pod asks for, and how many such pods it is to have.
    asks: Measures,
    wanted: usize,
    /// It gets its new pods as part of the change.
    is_renewed: bool,
}

enum Verdict {
    NoRoom(Shortage, String),
    NoSurge(String),
}

pub(super) fn settle(state: &mut State, start: Start<'_>) {
    let quotas = Quotas::new(&state.world);
    if quotas.by_namespace.is_empty() {
        return;
    }
    let mut verdicts = Vec::new();
    let (holdings, members) = (holdings(state, start, &quotas), members(state));
    for (namespace, quota) in
        quotas.by_namespace.iter().flat_map(|(namespace, all)| all.iter().map(move |it| (namespace, it)))
    {
        let (Some(members), none) = (members.get(&**namespace), Holdings::default()) else { continue };
        let found = judge(state, start, quota, (members, holdings.get(&**namespace).unwrap_or(&none)));
        verdicts.extend(found.into_iter().map(|(index, verdict)| (index, &quota.key, verdict)));
    }
    for (index, quota, verdict) in verdicts {
        for path in &mut state.fates[index].paths {
            match &verdict {
                Verdict::NoRoom(shortage, words) => {
                    path.refuse(Reason::Quota(quota.clone(), shortage.clone()), words.clone())
                }
                Verdict::NoSurge(words) => path.no_surge = Some((quota.clone(), words.clone()).into()),
            }
        }
    }
}

fn members(state: &State) -> HashMap<&str, Vec<usize>> {
    let mut members: HashMap<_, Vec<_>> = HashMap::new();
    // Of several definitions of one workload, only one can be in a cluster.
    let is_in_force = |workload: &Workload| {
        workload
            .definition
            .as_ref()
            .is_none_or(|own| state.world.objects.get(&own.key).is_some_and(|it| Arc::ptr_eq(it, own)))
    };
    for (index, workload) in state.workloads.iter().enumerate().filter(|(_, it)| is_in_force(it)) {
        members.entry(workload.namespace()).or_default().push(index);
    }
    members
}

fn has_no_pods(state: &State) -> bool {
    state.world.pods.is_empty() && !state.world.has_listed("Pod")
}

fn replicas(workload: &Workload) -> Option<u64> {
    workload.is_scaled().then(|| workload.replicas.unwrap_or(1))
}

/// How many pods a workload that has none asks for.
fn first_pods(state: &State, workload: &Workload) -> usize {
    let spec = workload.definition.as_ref().map(|it| it.value()["spec"].take()).unwrap_or_default();
    if spec["suspend"].is_true() {
        return 0;
    }
    if !workload.id.source.is("DaemonSet") || state.world.objects.count("Node") == 0 {
        return 1;
    }
    let reach = Reach::of(&workload.template()["spec"]);
    Node::all(&state.world.objects).iter().filter(|node| reach.can_land_on(node)).count()
}

fn holdings<'a>(state: &'a State, start: Start<'_>, quotas: &Quotas) -> HashMap<&'a str, Holdings> {
    let mut all: HashMap<&str, Holdings> = HashMap::new();
    let mut known = HashMap::new();
    for pod in
        state.world.pods.iter().filter(|it| !it.is_terminating && quotas.by_namespace.contains_key(&it.owner.namespace))
    {
        let namespace = &*pod.owner.namespace;
        let (charge, position) = known.entry((Arc::as_ptr(&pod.owner), Arc::as_ptr(&pod.shape))).or_insert_with(|| {
            let charge = quotas.charge(namespace, &json::expand(&pod.shape)).map(Arc::new);
            (charge, workload::position_of(pod, &state.workloads, &state.world.objects))
        });
        let holdings = all.entry(namespace).or_default();
        match position {
            _ if pod.phase == Phase::Finished => &mut holdings.finished,
            Some(index) => holdings.pods.entry(*index).or_default(),
            None => &mut holdings.deleted,
        }
        .extend(charge.clone());
    }
    for (index, (workload, fate)) in state.iter().enumerate().filter(|_| has_no_pods(state)) {
        let before = match start {
            Start::Today => Some((workload, fate)),
            Start::After { today, .. } => today.find(&workload.id),
        };
        let Some((before, earlier)) = before.filter(|(before, earlier)| before.runs_today() || !earlier.is_refused())
        else {
            continue;
        };
        let charge = earlier.path().charge.iter().chain(&fate.path().charge).next().map(|it| it.amounts.clone());
        let charge = charge
            .zip(fate.path().charge.as_ref())
            .map(|(amounts, now)| Arc::new(Charge { amounts, quotas: now.quotas.clone() }));
        let count = replicas(before).unwrap_or(u64::from(before.id.source.is("DaemonSet"))).min(MOST_PRESUMED);
        let pods = charge.into_iter().flat_map(|charge| std::iter::repeat_n(charge, count as usize));
        all.entry(workload.namespace()).or_default().pods.insert(index, pods.collect());
    }
    all
}

fn judge(
    state: &State,
    start: Start<'_>,
    quota: &Quota,
    (members, holdings): (&[usize], &Holdings),
) -> Vec<(usize, Verdict)> {
    let under = |charges| under(quota, charges);
    let (mut used, mut released) = (Measures::new(), Measures::new());
    add(&mut used, &[(EVERY_POD.into(), Measure::ONE)].into(), under(&holdings.finished).len() as i64);
    under(&holdings.deleted).into_iter().for_each(|pod| add(&mut released, pod, 1));
    let mut tenants = Vec::new();
    for &index in members {
        let (workload, mut pods) =
            (&state.workloads[index], holdings.pods.get(&index).map_or(Vec::new(), |it| under(it)));
        let (is_rescaled, is_replaced) = match start {
            Start::Today => (false, false),
            Start::After { today, replacing } => (
                today.find(&workload.id).is_none_or(|(before, _)| before.replicas != workload.replicas),
                replacing.all_of(workload),
            ),
        };
        let is_yet_to_start = pods.is_empty() && workload.is_undeployed();
        let stated = replicas(workload).filter(|count| is_rescaled || is_yet_to_start || *count == 0);
        let wanted = stated.map_or_else(
            || if pods.is_empty() { first_pods(state, workload) } else { pods.len() },
            |count| count as usize,
        );
        pods.drain(wanted.min(pods.len())..).for_each(|pod| add(&mut released, pod, 1));
        let mut taken = Measures::new();
        pods.iter().for_each(|pod| add(&mut taken, pod, 1));
        add(&mut used, &taken, 1);
        let charge = state.fates[index].path().charge.as_ref().filter(|it| it.quotas.contains(&quota.key));
        let asks = charge.map(|it| it.amounts.clone()).unwrap_or_default();
        tenants.push(Tenant {
            index,
            pods,
            taken,
            asks,
            wanted,
            is_renewed: workload.edited || is_rescaled || is_replaced,
        });
    }
    // Its status knows of the pods that the input leaves out.
    if !state.world.has_listed("Pod") {
        used.extend(
            quota
                .used
                .iter()
                .map(|(name, it)| (name.clone(), it.plus(released.get(name).copied().unwrap_or_default(), -1))),
        );
    }
    let is_edited = |tenant: &&Tenant<'_>| state.workloads[tenant.index].edited;
    tenants.iter().filter(is_edited).for_each(|tenant| add(&mut used, &tenant.saving(), -1));
    let doubt = (has_no_pods(state) && quota.used.is_empty()).then_some(PRESUMED);

    let (mut verdicts, mut growing, mut grown) = (Vec::new(), Vec::new(), used.clone());
    for tenant in &tenants {
        let workload = &state.workloads[tenant.index];
        let mut others = used.clone();
        add(&mut others, &tenant.saving(), workload.edited.into());
        add(&mut others, &tenant.taken, -1);
        let doubt = doubt.or((tenant.pods.is_empty() && workload.id.source.is("CronJob")).then_some(PASSING));
        let verdict = tenant.lacks_room(quota, &others, (workload.edited, doubt));
        if verdict.is_none() && tenant.is_renewed && !workload.id.source.is("CronJob") {
            add(&mut grown, &tenant.growth(), 1);
            growing.push(tenant);
        }
        verdicts.extend(verdict.or_else(|| tenant.lacks_surge(quota, others, workload)).map(|it| (tenant.index, it)));
    }
    for tenant in growing {
        let growth = tenant.growth();
        let asks = tenant
            .asks
            .clone()
            .into_iter()
            .filter(|(name, _)| growth.get(name).is_some_and(|it| it.thousandths > 0))
            .collect();
        let mut used = grown.clone();
        add(&mut used, &asks, -1);
        let shortage = Shortage::Room { fit: tenant.wanted, wanted: tenant.wanted, doubt: Some(SHARED) };
        verdicts.extend(quota.refusal(&used, &asks).map(|words| (tenant.index, Verdict::NoRoom(shortage, words))));
    }
    verdicts
}

fn under<'a>(quota: &Quota, charges: &'a [Arc<Charge>]) -> Vec<&'a Measures> {
    charges.iter().filter(|charge| charge.quotas.contains(&quota.key)).map(|charge| &charge.amounts).collect()
}

impl Tenant<'_> {
    /// How much less it takes, and how much more, once all of its pods are new.
    fn saving(&self) -> Measures {
        let mut saving = self.taken.clone();
        add(&mut saving, &self.asks, -(self.wanted as i64));
        saving
    }

    fn growth(&self) -> Measures {
        let mut growth = Measures::new();
        add(&mut growth, &self.asks, self.wanted as i64);
        add(&mut growth, &self.taken, -1);
        growth
    }

    fn lacks_room(
        &self,
        quota: &Quota,
        others: &Measures,
        (is_edited, doubt): (bool, Option<&'static str>),
    ) -> Option<Verdict> {
        let room = |(name, hard): (&String, &Measure)| {
            let left = hard.plus(others.get(name).copied().unwrap_or_default(), -1).thousandths;
            left.checked_div(self.asks.get(name)?.thousandths)
        };
        let fit = quota.hard.iter().filter_map(room).min().filter(|fit| *fit < self.wanted as i128)? as usize;
        let (mut at_first, mut at_last) = (others.clone(), others.clone());
        self.pods.iter().skip(1).for_each(|pod| add(&mut at_first, pod, 1));
        add(&mut at_last, &self.asks, fit as i64);
        let words =
            quota.refusal(&at_first, &self.asks).filter(|_| !is_edited).or(quota.refusal(&at_last, &self.asks))?;
        Some(Verdict::NoRoom(Shortage::Room { fit, wanted: self.wanted, doubt }, words))
    }

    /// Plays a rolling update for as long as there are old pods.
    fn lacks_surge(&self, quota: &Quota, mut used: Measures, workload: &Workload) -> Option<Verdict> {
        let Strategy::Rolling { surge, unavailable } =
            Strategy::of(&workload.definition.as_ref()?.value(), self.wanted)?
        else {
            return None;
        };
        add(&mut used, &self.taken, 1);
        let (mut old, mut new) = (self.pods.clone(), 0);
        while new < self.wanted && !old.is_empty() {
            let count = old.len() + new;
            if count + unavailable > self.wanted {
                add(&mut used, old.pop()?, -1);
            } else if let Some(words) = quota.refusal(&used, &self.asks).filter(|_| count < self.wanted + surge) {
                return Some(Verdict::NoSurge(words));
            } else {
                // Replicas that it never had are added in one go.
                let more = (self.wanted - unavailable).saturating_sub(count).max(1);
                add(&mut used, &self.asks, more as i64);
                new += more;
            }
        }
        None
    }
}
