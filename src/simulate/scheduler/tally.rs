//! A count for each topology domain, with the smallest at hand.

use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Default)]
pub(super) struct Tally {
    /// Domains with a count of zero are left out of both.
    by_domain: HashMap<usize, u64>,
    domains_by_count: BTreeMap<u64, usize>,
}

impl Tally {
    pub(super) fn count(&self, domain: usize) -> u64 {
        self.by_domain.get(&domain).copied().unwrap_or(0)
    }

    /// How many domains have a count.
    pub(super) fn domains(&self) -> usize {
        self.by_domain.len()
    }

    /// The smallest count, where there are this many domains in all.
    pub(super) fn least_of(&self, domains: usize) -> u64 {
        let least = self.domains_by_count.keys().next().filter(|_| self.domains() >= domains);
        least.copied().unwrap_or(0)
    }

    pub(super) fn add(&mut self, domain: usize, step: i64) {
        let old = self.count(domain);
        let new = old.saturating_add_signed(step);
        if let Some(domains) = self.domains_by_count.get_mut(&old) {
            *domains -= 1;
            if *domains == 0 {
                self.domains_by_count.remove(&old);
            }
        }
        if new == 0 {
            self.by_domain.remove(&domain);
        } else {
            self.by_domain.insert(domain, new);
            *self.domains_by_count.entry(new).or_default() += 1;
        }
    }
}
