//! A count for each number that has one. A drain keeps several for each workload, and most hold a few numbers.
//!
//! A data structure: it follows nothing upstream.

/// Pairs of a number and its count, sorted by number. A count of zero is left out.
#[derive(Clone, Default)]
pub(in crate::simulate) struct SparseCounts(Vec<(u32, u32)>);

impl SparseCounts {
    fn place(&self, number: usize) -> Result<usize, usize> {
        self.0.binary_search_by_key(&(number as u32), |(own, _)| *own)
    }

    pub(in crate::simulate) fn of(&self, number: usize) -> usize {
        self.place(number).map_or(0, |at| self.0[at].1 as usize)
    }

    pub(in crate::simulate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn lowest_number(&self) -> Option<usize> {
        self.0.first().map(|&(number, _)| number as usize)
    }

    /// Changes a number's count by `step`. Returns the old count and the new.
    pub(in crate::simulate) fn add(&mut self, number: usize, step: i32) -> (usize, usize) {
        let place = self.place(number);
        let old = place.map_or(0, |at| self.0[at].1);
        let new = old.saturating_add_signed(step);
        match (place, new) {
            (Ok(at), 0) => drop(self.0.remove(at)),
            (Ok(at), _) => self.0[at].1 = new,
            (Err(_), 0) => {}
            (Err(at), _) => self.0.insert(at, (number as u32, new)),
        }
        (old as usize, new as usize)
    }
}
