//! The pods of a roll, by number.

use crate::model::cluster::live_pod::PodPhase;

/// What becomes of a pod's replacement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ReplacementStart {
    Ready,
    /// Like the pod that it replaces, it runs and is not ready.
    Unready,
    /// It gets a node, and never starts there.
    Stuck,
    /// Admission refuses it.
    Refused,
}

/// A pod, and then each of its replacements in turn.
#[derive(Clone, Copy, Debug)]
pub(super) struct DrainPod {
    pub(super) shape: usize,
    pub(super) pod_group: usize,
    pub(super) start: ReplacementStart,
    pub(super) place: PodLocation,
    pub(super) phase: PodPhase,
    pub(super) is_ready: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum PodLocation {
    On(usize),
    Unscheduled,
    /// On a node that the input does not show.
    Elsewhere,
    Gone,
}

/// Packed, since each playing has a copy.
#[derive(Default)]
pub(super) struct DrainPods(Vec<PackedPod>);

struct PackedPod {
    shape: u32,
    pod_group: u32,
    /// A node's number, or one of the three below.
    place: u32,
    start: ReplacementStart,
    phase: PodPhase,
    is_ready: bool,
}

const UNSCHEDULED: u32 = u32::MAX;
const ELSEWHERE: u32 = u32::MAX - 1;
const GONE: u32 = u32::MAX - 2;

impl DrainPods {
    pub(super) fn with_capacity(count: usize) -> Self {
        Self(Vec::with_capacity(count))
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn get(&self, number: usize) -> DrainPod {
        let PackedPod { shape, pod_group, place, start, phase, is_ready } = self.0[number];
        let place = match place {
            UNSCHEDULED => PodLocation::Unscheduled,
            ELSEWHERE => PodLocation::Elsewhere,
            GONE => PodLocation::Gone,
            node => PodLocation::On(node as usize),
        };
        DrainPod { shape: shape as usize, pod_group: pod_group as usize, start, place, phase, is_ready }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = DrainPod> {
        (0..self.len()).map(|number| self.get(number))
    }

    pub(super) fn set(&mut self, number: usize, pod: DrainPod) {
        self.0[number] = pod.into();
    }

    pub(super) fn push(&mut self, pod: DrainPod) {
        self.0.push(pod.into());
    }
}

impl From<DrainPod> for PackedPod {
    fn from(DrainPod { shape, pod_group, start, place, phase, is_ready }: DrainPod) -> Self {
        let place = match place {
            PodLocation::Unscheduled => UNSCHEDULED,
            PodLocation::Elsewhere => ELSEWHERE,
            PodLocation::Gone => GONE,
            PodLocation::On(node) => node as u32,
        };
        Self { shape: shape as u32, pod_group: pod_group as u32, place, start, phase, is_ready }
    }
}
