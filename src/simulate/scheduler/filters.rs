//! Models the scheduler's default filter plugins, in its order.
//!
//! Follows the list in `pkg/scheduler/apis/config/v1/default_plugins.go`, and each plugin's Filter step under
//! `pkg/scheduler/framework/plugins/`, such as `podtopologyspread/filtering.go` and `interpodaffinity/filtering.go`.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::catalog::{ShapeDemand, SpreadConstraint};
use super::ids::{NodeId, ShapeId};
use super::{NodeAvailability, NodeInfo, Scheduler};
use crate::model::release::kubernetes::Behaviour;

/// Why a pod does not fit a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FilterFailure {
    Cordon,
    /// It does not tolerate the taint at this position on the node.
    Taint(usize),
    NodeAffinity,
    HostPort,
    Resources,
    AttachLimit,
    VolumeAffinity,
    VolumeZone,
    /// The node lacks the label that the pod is spread by. This and those below hold their topology key.
    SpreadLabel(usize),
    Spread(usize),
    PodAffinity(usize),
    AntiAffinity(usize),
    OthersAntiAffinity(usize),
}

/// One of the scheduler's filters.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum FilterPlugin {
    Cordon,
    Taints,
    NodeAffinity,
    Ports,
    Resources,
    AttachLimit,
    VolumeAffinity,
    VolumeZone,
    Spread,
    PodAffinity,
    /// The last part of `PodAffinity`, which old schedulers ran first.
    OthersAntiAffinity,
}

pub(super) const FILTERS: [FilterPlugin; 10] = {
    use FilterPlugin::*;
    [Cordon, Taints, NodeAffinity, Ports, Resources, AttachLimit, VolumeAffinity, VolumeZone, Spread, PodAffinity]
};

impl Scheduler<'_> {
    /// The first filter that keeps a pod of this shape off the node, if any does.
    pub(crate) fn obstacle(&self, shape: ShapeId, node: NodeId) -> Option<FilterFailure> {
        FILTERS.into_iter().find_map(|filter| self.failure(filter, shape, node))
    }

    #[inline]
    pub(super) fn failure(&self, filter: FilterPlugin, shape: ShapeId, node: NodeId) -> Option<FilterFailure> {
        let (demand, host) = (&self.catalog.demands[shape], &self.hosts[node]);
        let (reach, mut volumes) = (&self.catalog.reaches[demand.reach], demand.traits.volumes.iter());
        match filter {
            FilterPlugin::Cordon => {
                (host.standing != NodeAvailability::Open && !reach.tolerates_cordon).then_some(FilterFailure::Cordon)
            }
            FilterPlugin::Taints => reach.repelled_by(&host.node).map(FilterFailure::Taint),
            FilterPlugin::NodeAffinity => (!reach.selects(&host.node)).then_some(FilterFailure::NodeAffinity),
            FilterPlugin::Ports => self.lacks_a_port(demand, host).then_some(FilterFailure::HostPort),
            FilterPlugin::Resources => shortages(demand, host).next().map(|_| FilterFailure::Resources),
            FilterPlugin::AttachLimit => self.is_over_attach_limit(demand, host).then_some(FilterFailure::AttachLimit),
            FilterPlugin::VolumeAffinity => {
                volumes.any(|it| !it.can_reach(&host.node)).then_some(FilterFailure::VolumeAffinity)
            }
            FilterPlugin::VolumeZone => {
                volumes.any(|it| !it.is_in_zone_of(&host.node)).then_some(FilterFailure::VolumeZone)
            }
            FilterPlugin::Spread => demand.spreads.iter().find_map(|spread| self.skew(spread, host)),
            FilterPlugin::PodAffinity => (self.missing_company(demand, host).map(FilterFailure::PodAffinity))
                .or_else(|| self.unwanted_company(&demand.avoids, host).map(FilterFailure::AntiAffinity))
                .or_else(|| self.unwanted_company(&demand.avoided_by, host).map(FilterFailure::OthersAntiAffinity)),
            FilterPlugin::OthersAntiAffinity => {
                self.unwanted_company(&demand.avoided_by, host).map(FilterFailure::OthersAntiAffinity)
            }
        }
    }

    fn neighbours<'a>(&'a self, host: &'a NodeInfo<'_>) -> impl Iterator<Item = &'a ShapeDemand> {
        host.bound_pods().map(|bound_pod| &self.catalog.demands[bound_pod.shape])
    }

    fn lacks_a_port(&self, demand: &ShapeDemand, host: &NodeInfo<'_>) -> bool {
        let taken = || self.neighbours(host).flat_map(|neighbour| &neighbour.traits.ports);
        demand.traits.ports.iter().any(|port| taken().any(|other| port.clashes_with(other)))
    }

    fn is_over_attach_limit(&self, demand: &ShapeDemand, host: &NodeInfo<'_>) -> bool {
        fn handles<'a>(demand: &'a ShapeDemand, driver: &'a str) -> impl Iterator<Item = &'a str> {
            let attachments = demand.traits.volumes.iter().filter_map(|volume| volume.attachment.as_ref());
            attachments.filter(move |(its, _)| **its == *driver).map(|(_, handle)| &**handle)
        }
        let mut limits = host.node.attach_limits.iter().filter(|(driver, _)| handles(demand, driver).next().is_some());
        limits.any(|(driver, &limit)| {
            let mut attached: BTreeSet<&str> = self.neighbours(host).flat_map(|it| handles(it, driver)).collect();
            let before = attached.len();
            attached.extend(handles(demand, driver));
            attached.len() > before.max(limit)
        })
    }

    fn skew(&self, spread: &SpreadConstraint, host: &NodeInfo<'_>) -> Option<FilterFailure> {
        let key = self.catalog.tallies[spread.tally].key;
        let Some(domain) = host.domains[key] else { return Some(FilterFailure::SpreadLabel(key)) };
        let (tally, domains) = (&self.tallies[spread.tally], self.scopes[spread.scope].domains());
        let least = tally.least_of(domains.max(spread.min_domains));
        let with_it = tally.count(domain) + u64::from(spread.counts_itself);
        (with_it > least.saturating_add(spread.max_skew)).then_some(FilterFailure::Spread(key))
    }

    /// The topology key of a pod affinity term that is not met.
    fn missing_company(&self, demand: &ShapeDemand, host: &NodeInfo<'_>) -> Option<usize> {
        // The first of a group that must stay together has nobody to join.
        let is_first = demand.joins_itself && demand.joins.iter().all(|&tally| self.tallies[tally].domains() == 0);
        let is_met = |tally: usize| self.company(tally, host).is_some_and(|count| count > 0 || is_first);
        demand.joins.iter().find(|&&tally| !is_met(tally)).map(|&tally| self.catalog.tallies[tally].key)
    }

    fn unwanted_company(&self, tallies: &[usize], host: &NodeInfo<'_>) -> Option<usize> {
        tallies.iter().find(|&&tally| self.company(tally, host) > Some(0)).map(|&tally| self.catalog.tallies[tally].key)
    }

    /// How many of a tally's pods are in the node's domain. `None` where the node lacks the topology key.
    fn company(&self, tally: usize, host: &NodeInfo<'_>) -> Option<u64> {
        host.domains[self.catalog.tallies[tally].key].map(|domain| self.tallies[tally].count(domain))
    }

    /// Whether taking pods off the node might remove the obstacle.
    pub(super) fn is_resolvable(&self, shape: ShapeId, node: NodeId, obstacle: FilterFailure) -> bool {
        use FilterFailure::*;
        match obstacle {
            Resources => {
                !(self.version.has(Behaviour::OversizedPodsSkipPreemption) && self.exceeds_allocatable(shape, node))
            }
            HostPort | AttachLimit | Spread(_) | AntiAffinity(_) | OthersAntiAffinity(_) => true,
            Cordon | Taint(_) | NodeAffinity | VolumeAffinity | VolumeZone | SpreadLabel(_) | PodAffinity(_) => false,
        }
    }

    fn exceeds_allocatable(&self, shape: ShapeId, node: NodeId) -> bool {
        let mut requests = self.catalog.demands[shape].requests.iter();
        requests.any(|&(resource, amount)| resource > 0 && amount > self.hosts[node].allocatable[resource])
    }
}

/// The resources that the node has too little of.
pub(super) fn shortages<'a>(demand: &'a ShapeDemand, host: &'a NodeInfo<'_>) -> impl Iterator<Item = usize> + 'a {
    let is_short = |&&(resource, amount): &&(usize, i64)| {
        let allocatable = host.allocatable[resource];
        allocatable < i64::MAX && host.used[resource] + i128::from(amount) > i128::from(allocatable)
    };
    demand.requests.iter().filter(is_short).map(|(resource, _)| *resource)
}
