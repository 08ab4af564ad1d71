//! A count for each topology domain, with the smallest at hand.
//!
//! A data structure: it follows nothing upstream.

use super::counts::SparseCounts;

/// How many pods, or nodes, each topology domain has.
#[derive(Clone, Default)]
pub(super) struct DomainCounts {
    by_domain: SparseCounts,
    domains_by_count: SparseCounts,
}

impl DomainCounts {
    pub(super) fn count(&self, domain: usize) -> u64 {
        self.by_domain.of(domain) as u64
    }

    /// How many domains have a count.
    pub(super) fn domains(&self) -> usize {
        self.by_domain.len()
    }

    /// The smallest count, where there are this many domains in all.
    pub(super) fn least_of(&self, domains: usize) -> u64 {
        let least = self.domains_by_count.lowest_number().filter(|_| self.domains() >= domains);
        least.unwrap_or(0) as u64
    }

    pub(super) fn add(&mut self, domain: usize, step: i64) {
        let (old, new) = self.by_domain.add(domain, step as i32);
        for (count, step) in [(old, -1), (new, 1)].into_iter().filter(|(count, _)| *count > 0) {
            self.domains_by_count.add(count, step);
        }
    }
}
